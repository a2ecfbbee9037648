-- Whole programs: once warm against the peers, and on their first run against eager code.
local measure = require "bench.measure"
local programs = require "bench.programs"

local first_runs_timed = false

---@param results bench.Results
return function(results)
  local rows = {}
  for i, program in ipairs(programs) do
    local run = program.prepare(program.steps)
    measure.warm(program.name, run, 2)
    local seconds = measure.seconds(run) / program.steps
    rows[i] = results:versus_peers(program.name, program.target, seconds)
    results:answer(program.name, "ours", run())
    collectgarbage()
  end
  results:mean_of("the seven, geometric mean", 1.5, rows)

  for i, program in ipairs(first_runs_timed and {} or programs) do
    local ours, eager = measure.probe("first_run", i), measure.eager_probe("first_run", i)
    results:versus(program.name .. ", first run", 1 / 1.2, ours, "eager", eager)
  end
  first_runs_timed = true
end
