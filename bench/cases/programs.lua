-- Large programs: once warm against the peers, and in a new process on the way there.
local measure = require "bench.harness.measure"
local programs = require "bench.workloads.programs"

local starts_timed = false

---@param results bench.Results
return function(results)
  local best, by_steps = {}, {}
  for i, program in ipairs(programs) do
    local run = program.prepare(program.steps)
    measure.warm(program.name, run)
    local seconds = measure.seconds(run) / program.steps
    best[i] = results:versus_peers(program.name, 0.7, seconds)
    by_steps[i] = results:versus_peers(program.name .. ", a step to a call", nil, seconds)
    results:answer(program.name, "ours", run(), program.tolerance)
    collectgarbage()
  end
  results:mean_of("the programs, geometric mean", 1, best)
  results:mean_of("the programs, a step to a call, geometric mean", nil, by_steps)

  for i, program in ipairs(starts_timed and {} or programs) do
    local ours, eager = measure.probe("first_run", i), measure.eager_probe("first_run", i)
    results:versus(program.name .. ", first run", 1 / 1.2, ours, "eager", eager)
    local warm = best[i].ours * program.steps
    results:versus_start(program.name .. ", time to full speed",
      measure.probe("full_speed", i, warm), best[i])
    results:versus_start(program.name .. ", the same from the disk cache",
      measure.cached_probe("full_speed", i, warm), best[i])
  end
  starts_timed = true
end
