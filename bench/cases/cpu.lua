-- The CPU back end beside NumPy, on one thread, and then on two beside itself. Each needs a process
-- of its own, which is bench/workloads/cpu.lua.
local measure = require "bench.harness.measure"

local WITH_NUMEXPR = 5 -- the first so many programs
local TARGETS = { sort = 0.25, ["sort, against a stable one"] = 1 }

---@param threads integer
---@param ... string
---@return fun(): string?, string?, string?, string? lines each kind, name, value and tolerance
local function measured(threads, ...)
  local output, ok = measure.run {
    "env", "LUA_CUDA_DEVICE=cpu", "OPENBLAS_NUM_THREADS=1", "LUA_CUDA_THREADS=" .. threads,
    os.getenv "LUA" or "lua5.4", "bench/workloads/cpu.lua", ...
  }
  return assert(ok and output, output):gmatch "(%a+)\t([^\t]+)\t(%S+)\t?(%S*)"
end

---@param results bench.Results
return function(results)
  local programs, alone = {}, {}
  for kind, work, text, tolerance in measured(1) do
    local name, value = "CPU: " .. work, tonumber(text) --[[@as number]]
    if kind == "answer" then
      results:answer(name, "ours", value, tonumber(tolerance))
    elseif kind == "program" then
      alone[work], programs[#programs + 1] = value, results:versus_peers(name, 0.7, value)
      if #programs <= WITH_NUMEXPR then
        results:versus_peers(name .. ", numexpr", nil, value)
      end
    else
      results:versus_peers(name, TARGETS[work:match "^%S+ (.*)"] or 0.5, value)
    end
  end
  results:mean_of("CPU: the programs, geometric mean", 2, programs)
  for kind, work, text in measured(2, "option prices", "n bodies") do
    if kind == "program" then
      results:versus(("CPU: %s, two threads"):format(work), 1.6, tonumber(text) --[[@as number]],
        "one thread", alone[work])
    end
  end
end
