-- What cuda.profile adds to loops that the device limits, and how its seconds compare with theirs.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local programs = require "bench.workloads.programs"
local work = require "bench.workloads.work"

-- The host nearly limits the last two.
local CHOSEN = {
  Adam = true, ["long rows"] = true, ["split step"] = true, stencil = true,
  ["lattice Boltzmann"] = true,
}

---@param results bench.Results
return function(results)
  for _, program in ipairs(work.on_gpu and programs or {}) do
    if CHOSEN[program.name] then
      local run, counted = program.prepare(program.steps), 0
      measure.warm(program.name, run)
      local plain = measure.seconds(run)
      local profiled = measure.seconds(function()
        counted = 0
        for _, line in ipairs((cuda.profile(run))) do
          counted = counted + line.seconds
        end
      end)
      results:under("profile's cost, " .. program.name, 0.1, profiled / plain - 1, "share")
      results:under("profile's error, " .. program.name, 0.1, math.abs(counted / plain - 1),
        "share")
    end
  end
end
