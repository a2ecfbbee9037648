-- The query of examples/science/muons.lua, on events that bench/peers/events.py makes the same way.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local query = require "examples.lib.muon_query"
local work = require "bench.workloads.work"

local function uniform(count, seed)
  local i = cuda.range(1, count)
  return (((i + seed) * i // 7 * seed % 1000003 + 0.5) / 1000003):astype "float32"
end

---@param results bench.Results
return function(results)
  local events = work.sizes.list
  local counts = (uniform(events, 3) * 5):astype "int64"
  local total = counts:sum()
  local muons = {
    pt = cuda.unflatten(5 - 25 * uniform(total, 101):log(), counts),
    eta = cuda.unflatten(uniform(total, 211) * 5 - 2.5, counts),
    phi = cuda.unflatten(uniform(total, 307) * 2 * math.pi, counts),
    charge = cuda.unflatten(uniform(total, 401):gt(0.5), counts),
  }
  local missing = uniform(events, 503) * 150
  local function run()
    return missing:filter(query(muons)):histogram(100, { low = 0, high = 150 }):sum()
  end
  results:answer("muon query", "lua-cuda", run())
  measure.warm("muon query", run)
  results:versus_peers("muon query", nil, measure.seconds(run))
end
