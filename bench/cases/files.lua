-- From a file to the device. The files stay in the build folder, where the peers read them too.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local EVENTS, CSV_ROWS, ENTRIES = 10000000, 2250000, 100

local function events(count)
  local lengths = cuda.randint(0, 4, count)
  local pt = cuda.unflatten(work.random(lengths:sum()), lengths)
  return { id = cuda.range(1, count), met = work.random(count), pt = pt, eta = pt * 3 - 1 }
end

-- Six decimals each, and 200 MB in all.
local function numbers()
  local t = {}
  for i = 1, 10 do
    t["x" .. i] = (cuda.random(CSV_ROWS) * 1e6):round() / 1e6
  end
  return t
end

-- Smooth, with a little noise, as a photograph is.
local function picture()
  local y, x = cuda.range(1, 3000):reshape { -1, 1, 1 }, cuda.range(1, 4000):reshape { -1, 1 }
  local waves = (x * cuda.array { 0.003, 0.005, 0.011 } + y * 0.002):sin() * (y * 0.007):cos()
  return 0.49 + 0.45 * waves + 0.03 * cuda.random(waves.shape)
end

local function weights()
  local t = {}
  for i = 1, ENTRIES do
    t["layer" .. i] = work.random(work.sizes.weights // ENTRIES)
  end
  return t
end

local function path_of(name, make, ...)
  local path = work.directory .. "/" .. name
  local old <close> = io.open(path)
  assert(old or cuda.save(path, make(...)))
  return path
end

local function seconds_to_load(path)
  return measure.seconds(function()
    local loaded = assert(cuda.load(path))
    for _, array in pairs(cuda.type(loaded) and { loaded } or loaded) do
      array:free()
    end
  end)
end

---@param results bench.Results
return function(results)
  local function host_memory(name, limit, path)
    results:under("host memory, " .. name, limit, measure.probe("load_memory", path), "bytes")
  end
  local archive = path_of(work.sizes.weights .. ".safetensors", weights)
  results:versus_peers("safetensors load", 1, seconds_to_load(archive))
  host_memory("safetensors load", 64 << 20, archive)
  results:versus_peers("PNG load", 1, seconds_to_load(path_of("picture.png", picture)))
  results:versus_peers("JPEG load", 1, seconds_to_load(path_of("picture.jpg", picture)))

  local csv = seconds_to_load(path_of("numbers.csv", numbers))
  results:versus_peers("CSV load", work.on_gpu and 1 or 0.7, csv)
  results:versus_peers("CSV load, by pyarrow", nil, csv)
  local parquet = path_of("events.parquet", events, EVENTS)
  results:versus_peers("Parquet load", 1, seconds_to_load(parquet))
  if work.on_gpu then
    host_memory("Parquet load", 512 << 20, parquet)
    host_memory("ten times the rows", 512 << 20, path_of("more.parquet", events, 10 * EVENTS))
  end
end
