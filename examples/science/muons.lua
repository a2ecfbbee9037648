-- A query in the manner of the IRIS-HEP ADL benchmarks: the missing energy of the events that have
-- an opposite-charge muon pair with a mass from 60 to 120 GeV.
--
--   lua5.4 muons.lua [events.parquet]
--
-- The columns are named as in CMS's NanoAOD. With no file, it makes one of generated events.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local check = require "check"
local cuda = require "cuda"
local query = require "muon_query"

local CHECKED, BINS, BIN_WIDTH = 2000, 10, 15
local NAMES = { "Muon_pt", "Muon_eta", "Muon_phi", "Muon_charge", "MET_pt" }

local function generate(count)
  cuda.randomseed(1)
  local counts = cuda.randint(0, 4, count)
  local total = counts:sum()
  return {
    Muon_pt = cuda.unflatten(5 - 25 * (1 - cuda.random(total)):log(), counts),
    Muon_eta = cuda.unflatten(1.2 * cuda.randn(total), counts),
    Muon_phi = cuda.unflatten(2 * math.pi * cuda.random(total), counts),
    Muon_charge = cuda.unflatten(2 * cuda.randint(0, 1, total, "int8") - 1, counts),
    MET_pt = 30 * cuda.hypot(cuda.randn(count), cuda.randn(count)),
  }
end

local function load_generated()
  local base = os.tmpname()
  check(cuda.save(base .. ".parquet", generate(100000)))
  local events = check(cuda.load(base .. ".parquet"))
  assert(os.remove(base .. ".parquet") and os.remove(base))
  return events
end

local events = arg[1] and check(cuda.load(arg[1], { names = NAMES })) or load_generated()
local muons = {
  pt = events.Muon_pt, eta = events.Muon_eta, phi = events.Muon_phi, charge = events.Muon_charge,
}

local passed = query(muons)
local bars = events.MET_pt[passed]:histogram(BINS, { low = 0, high = BINS * BIN_WIDTH }):totable()
print(("%d of %d events pass. Their missing energy:"):format(passed:sum(), #passed))
for bin, count in ipairs(bars) do
  local bar = ("#"):rep(50 * count // math.max(1, table.unpack(bars)))
  print(("%3d to %3d GeV %7d %s"):format((bin - 1) * BIN_WIDTH, bin * BIN_WIDTH, count, bar))
end

-- The first events again, in plain Lua and from four-momenta.
local lists = {}
for name, values in pairs(muons) do
  lists[name] = values:slice(1, CHECKED):totable()
end

local function momentum(event, i)
  local pt, eta, phi = lists.pt[event][i], lists.eta[event][i], lists.phi[event][i]
  local x, y, z = pt * math.cos(phi), pt * math.sin(phi), pt * (math.exp(eta) - math.exp(-eta)) / 2
  return math.sqrt(x * x + y * y + z * z), x, y, z
end

for event, expected in ipairs(passed:slice(1, CHECKED):totable()) do
  local charges, found, is_close = lists.charge[event], false, false
  for i = 1, #charges do
    for k = i + 1, #charges do
      local e1, x1, y1, z1 = momentum(event, i)
      local e2, x2, y2, z2 = momentum(event, k)
      local mass = math.sqrt((e1 + e2) ^ 2 - (x1 + x2) ^ 2 - (y1 + y2) ^ 2 - (z1 + z2) ^ 2)
      found = found or charges[i] ~= charges[k] and mass >= 60 and mass <= 120
      is_close = is_close or math.abs(math.abs(mass - 90) - 30) < 1e-3 -- for a file in float32
    end
  end
  assert(found == expected or is_close)
end
