-- Timing, and measurements made by other processes. bench/peers/measure.py times the same way.
local cuda = require "cuda"
local shell = require "tools.shell"

local BATCH_SECONDS = 0.015

local measure = {}

local function batch(fn, calls)
  for _ = 1, calls do
    fn()
  end
end

---Seconds a call: the median over batches that each end by waiting for the device.
---@param fn function
---@param calls integer? in a batch; by default, enough to fill BATCH_SECONDS
---@return number
function measure.seconds(fn, calls)
  cuda.time(batch, fn, calls or 1)
  calls = calls or 1
  local times = { (cuda.time(batch, fn, calls)) }
  while times[1] < BATCH_SECONDS do
    calls = calls * 2
    times[1] = cuda.time(batch, fn, calls)
  end
  for i = 2, times[1] > 3 * BATCH_SECONDS and 3 or 5 do
    times[i] = cuda.time(batch, fn, calls)
  end
  table.sort(times)
  return times[(#times + 1) // 2] / calls
end

local warmed = {}

local function is_compiling()
  local _, status = shell.run { "sh", "-c", "grep -qs '(nvrtc-worker) [RD]' /proc/[0-9]*/stat" }
  return status == 0
end

---Calls `fn` until nothing more is being compiled, the first time that it is named.
---@param name string
---@param fn function
function measure.warm(name, fn)
  local quiet_rounds = 0
  while not warmed[name] and cuda.device() ~= "cpu" and quiet_rounds < 3 do
    local seconds, compilations = 0, cuda.counters().compilations
    while seconds < 0.08 do
      seconds = seconds + cuda.time(fn)
    end
    local is_quiet = cuda.counters().compilations == compilations and not is_compiling()
    quiet_rounds = is_quiet and quiet_rounds + 1 or 0
  end
  warmed[name] = true
end

---Gives a function that times `operation(...)`, once warm, against the peers' work of that name.
---@param results bench.Results
---@return fun(name: string, target: number?, operation: function, ...)
function measure.comparer(results)
  return function(name, target, operation, ...)
    local arguments = { ... }
    local function call()
      return operation(table.unpack(arguments))
    end
    measure.warm(name, call)
    results:versus_peers(name, target, measure.seconds(call))
  end
end

---Runs a command, given word by word. Returns its output and whether it succeeded.
---@param words string[]
---@return string, boolean
function measure.run(words)
  local output, status = shell.run(words)
  return output, status == 0
end

---The number that a command prints, or nil and what it printed instead.
---@param words string[]
---@return number?, string
function measure.number_from(words)
  local output, ok = measure.run(words)
  return ok and tonumber(output) or nil, output
end

local function probe(eager, cache, ...)
  local result, output = measure.number_from {
    "env", "CUDA_CACHE_DISABLE=1", "LUA_CUDA_DEVICE=" .. cuda.device(), "LUA_CUDA_EAGER=" .. eager,
    "LUA_CUDA_CACHE=" .. cache, os.getenv "LUA" or "lua5.4", "bench/harness/probe.lua", ...
  }
  return result or error(output, 0)
end

---The result of one of the probes in probe.lua, from a new process with no compiler cache.
---@param name string
---@param ... string|integer
---@return number
function measure.probe(name, ...)
  return probe(0, 0, name, ...)
end

---The same with this process's disk cache, which has all that it has compiled.
---@param name string
---@param ... string|integer
---@return number
function measure.cached_probe(name, ...)
  return probe(0, os.getenv "LUA_CUDA_CACHE" or "", name, ...)
end

---The same with no cache, and nothing deferred.
---@param name string
---@param ... string|integer
---@return number
function measure.eager_probe(name, ...)
  return probe(1, 0, name, ...)
end

return measure
