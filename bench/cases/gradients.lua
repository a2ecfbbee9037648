-- A value and its gradient together: the time, and the memory beyond what the inputs take.
local cuda = require "cuda"
local gradients = require "bench.workloads.gradients"
local measure = require "bench.harness.measure"

local TRAINING_STEPS = 100

---@param results bench.Results
---@param objective bench.Objective
---@param target number?
---@return bench.Row plain, bench.Row recorded
local function compare(results, objective, target)
  local name, fn, point = "gradient of " .. objective.name, objective.prepare()
  local gradient = cuda.grad(fn)
  local function once(fetch)
    local all, answer = gradient(point), 0
    for _, g in ipairs(all) do
      answer = answer + (fetch and g:abs():sum() or 0)
      g:free()
    end
    return answer
  end
  measure.warm(name, once)
  local row = results:versus_peers(name, target, measure.seconds(once))
  results:answer(name, "ours", once(true))
  collectgarbage()
  cuda.trim() -- or garbage would fill whatever earlier work has left in the cache
  local before = cuda.memory({ reset = true }).used
  cuda.time(once)
  results:versus_memory(name .. ", memory", 1 / 1.3, cuda.memory().peak - before, row)
  local graph <close> = cuda.graph(function()
    return cuda.grad(function(p)
      return cuda.full({}, fn(p))
    end)(point)
  end)
  measure.warm(name .. ", in a graph", graph)
  return row, results:versus_peers(name .. ", in a graph", nil, measure.seconds(graph), name)
end

---@param results bench.Results
return function(results)
  local rows, recorded = {}, {}
  for i, objective in ipairs(gradients.programs) do
    rows[i], recorded[i] = compare(results, objective)
  end
  results:mean_of("the gradients, geometric mean", 0.9, rows)
  results:mean_of("the gradients in a graph, geometric mean", nil, recorded)
  for _, objective in ipairs(gradients.jagged) do
    compare(results, objective, 1.5)
  end
  local name, train = "training a small network", gradients.train(TRAINING_STEPS)
  measure.warm(name, train)
  results:answer(name, "ours", train())
  results:versus_peers(name, 2, measure.seconds(train) / TRAINING_STEPS)
end
