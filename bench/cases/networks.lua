-- Attention, whole networks and training, in plain code and with a step under cuda.graph.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local networks = require "bench.workloads.networks"
local work = require "bench.workloads.work"

local STEPS = work.on_gpu and 10 or 1

-- A name, its target, its workload, and that one's arguments.
local CASES = {
  { "attention over 1,024", 0.85, "attention", "bfloat16", 1024 },
  { "attention over 1,024, with its gradient", 0.85, "attention", "bfloat16", 1024, true },
  { "attention over 8,192", 0.85, "attention", "bfloat16", 8192 },
  { "attention over 8,192, with its gradient", 0.85, "attention", "bfloat16", 8192, true },
  { "sentence encoder, float32", 1.5, "encoder", "float32" },
  { "sentence encoder, bfloat16", 1.5, "encoder", "bfloat16" },
  { "ResNet-18, float32", 0.9, "resnet", "float32" },
  { "ResNet-18, bfloat16", 0.8, "resnet", "bfloat16" },
  { "GPT step, float32", 0.9, "gpt", "float32" },
  { "GPT step, bfloat16", 0.8, "gpt", "bfloat16" },
  { "Adam step", 1, "adam", "float32" },
}

local function repeated(step)
  return function()
    for _ = 2, STEPS do
      step()
    end
    return step():astype("float32"):abs():sum()
  end
end

---@param results bench.Results
local function compare(results, name, target, kind, dtype, ...)
  local step = networks[kind](dtype, ...)
  local answer = step():astype("float32"):abs():sum()
  results:answer(name, "ours", answer, dtype == "bfloat16" and 0.02 or nil)
  measure.warm(name, repeated(step))
  local row = results:versus_peers(name, target, measure.seconds(repeated(step)) / STEPS)
  if kind == "gpt" then
    collectgarbage()
    local before = cuda.memory({ reset = true }).used
    cuda.time(step)
    results:versus_memory(name .. ", memory", 1 / 1.3, cuda.memory().peak - before, row)
  end
  if kind ~= "encoder" then
    local graph <close> = cuda.graph(step)
    measure.warm(name .. ", in a graph", repeated(graph))
    results:versus_peers(name .. ", in a graph", nil, measure.seconds(repeated(graph)) / STEPS,
      name)
  end
end

---@param results bench.Results
return function(results)
  for _, case in ipairs(CASES) do
    compare(results, table.unpack(case))
    collectgarbage()
  end
end
