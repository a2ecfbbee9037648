-- Programs that the host limits, in plain code and with the whole loop as a graph.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local programs = require "bench.workloads.small_programs"

---@param results bench.Results
return function(results)
  for _, program in ipairs(programs) do
    local name = program.name
    local function seconds_a_step(form, run)
      measure.warm(name .. form, run)
      results:answer(name, "ours" .. form, run())
      return measure.seconds(run) / program.steps
    end
    local plain = seconds_a_step("", program.prepare(program.steps))
    results:versus_peers(name .. ", a step to a call", 2, plain)
    results:versus_peers(name, nil, plain)
    local graph <close> = cuda.graph(program.loop(program.steps))
    results:versus_peers(name .. ", in a graph", 1, seconds_a_step(", in a graph", function()
      return graph():item()
    end), name)
  end
end
