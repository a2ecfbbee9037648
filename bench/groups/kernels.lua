-- Fused functions, launches of CUDA C and graphs.
local cuda = require "cuda"
local measure = require "bench.measure"
local work = require "bench.work"

local ADDS_IN_GRAPH = 100

local function fused(n)
  local formula = cuda.fuse(work.formula)
  local a, b, c = work.random(n), work.random(n), work.random(n)
  return measure.seconds(function()
    return formula(a, b, c)
  end)
end

local function launch(n)
  local file <close> = assert(io.open "bench/increment.cu")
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
  results:versus_peers("fused formula, large", 1 / 1.03, fused(work.sizes.large))
  results:versus_peers("fused formula, small", 2.5, fused(small))
  results:under("fused formula, first call", 0.3, measure.probe "first_fused_call", "seconds")
  results:versus_peers("small add in a graph", 1.2, add_in_graph(small))
  if work.on_gpu then
    results:versus_peers("kernel launch", 1.8, launch(small))
  end
end
