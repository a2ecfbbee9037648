-- Fused functions, launches of CUDA C and graphs.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local ADDS_IN_GRAPH = 100

local function formula(results, size, target)
  local name, n = "fused formula, " .. size, work.sizes[size]
  local a, b, c = work.random(n), work.random(n), work.random(n)
  for _, form in ipairs { { "fused", cuda.fuse(work.formula) }, { "plain", work.formula } } do
    local label = form[1] .. " formula, " .. size
    local function run()
      return form[2](a, b, c)
    end
    if size == "large" then
      measure.warm(label, run)
    end
    results:versus_peers(label, target, measure.seconds(run), name)
  end
end

local function launch(n)
  local file <close> = assert(io.open "bench/workloads/increment.cu")
  local kernel <close> = cuda.kernel(file:read "a")
  local x, shape = work.random(n), { grid = n // 256, block = 256 }
  return measure.seconds(function()
    kernel:launch(shape, x, n)
  end)
end

local function add_in_graph(n)
  local x, y = work.random(n), work.random(n)
  local graph <close> = cuda.graph(function()
    for _ = 1, ADDS_IN_GRAPH do
      x:add(y, x)
    end
  end)
  return measure.seconds(graph) / ADDS_IN_GRAPH
end

---@param results bench.Results
return function(results)
  local small = work.sizes.small
  formula(results, "large", 0.97)
  formula(results, "small", 2)
  results:under("fused formula, first call", 0.3, measure.probe "first_fused_call", "seconds")
  local whole_process = cuda.time(measure.probe, "first_fused_call")
  results:versus_peers("start to a formula's result", nil, whole_process)
  results:versus_peers("small add in a graph", 1.2, add_in_graph(small))
  if work.on_gpu then
    results:versus_peers("kernel launch", 1.8, launch(small))
  end
end
