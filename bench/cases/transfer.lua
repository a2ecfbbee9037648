-- Getting data to the device and back, and getting started at all.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local HOST_LIMIT = 64 << 20

local function lists(results)
  local list = work.random_list(work.sizes.list)
  results:versus_peers("list to device", 2.5, measure.seconds(function()
    cuda.array(list, "float32"):free() -- as Python does, when it drops the result
  end))
  local array = work.random(work.sizes.list)
  results:versus_peers("device to list", 2, measure.seconds(function()
    return array:totable()
  end))
end

local function uneven_rows(results)
  local rows = {}
  for i = 1, work.sizes.rows do
    rows[i] = work.random_list(1 + i % 31)
  end
  local seconds = measure.seconds(function()
    cuda.jagged(rows, "float32"):free()
  end)
  results:versus_peers("jagged upload", 1.5, seconds)

  if not work.on_gpu then
    return
  end
  local program = work.directory .. "/per_row_upload"
  local per_row, output = measure.number_from { program, tostring(#rows) }
  results:versus("jagged upload", 40, seconds, "C, row by row", per_row)
  if not per_row then
    results:note("C, row by row: " .. output)
  end
end

local function host_memory(results)
  results:under("host memory, list to device", HOST_LIMIT, measure.probe "upload_memory", "bytes")

  local path = work.directory .. "/load.npy"
  assert(cuda.save(path, work.random(work.sizes.medium)))
  local bytes = measure.probe("load_memory", path)
  os.remove(path)
  results:under("host memory, .npy load", HOST_LIMIT, bytes, "bytes")
end

---@param results bench.Results
return function(results)
  uneven_rows(results)
  lists(results)
  host_memory(results)
  results:versus_peers("start to first result", 4, measure.seconds(function()
    measure.probe "first_result"
  end))
end
