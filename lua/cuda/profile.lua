-- cuda.profile. csrc/device/profiler.c counts and times the commands.
local core = require "cuda.core"
local define = require "cuda.internal.define"

local cuda = core.public

local MOST_LINES, BUSY = 20, 0.8

local Report = {}

---@param bytes integer
---@return string
local function bytes_text(bytes)
  return bytes < 1e4 and ("%d B"):format(bytes) or bytes < 1e7 and ("%.0f kB"):format(bytes / 1e3)
    or bytes < 1e10 and ("%.0f MB"):format(bytes / 1e6) or ("%.0f GB"):format(bytes / 1e9)
end

function Report:__tostring()
  local lines, busy = { "        ms  share  launches     bytes  waits  where" }, 0
  for i, line in ipairs(self) do
    busy = busy + line.seconds
    if i <= MOST_LINES then
      lines[i + 1] = ("%10.3f %5.0f%% %9d %9s %6d  %s"):format(1e3 * line.seconds,
        100 * line.seconds / self.elapsed, line.launches, bytes_text(line.bytes), line.waits,
        line.where)
    end
  end
  lines[#lines + 1] = #self > MOST_LINES and ("and %d more lines"):format(#self - MOST_LINES) or nil
  lines[#lines + 1] = ("The device was busy for %.3f of %.3f ms, so the %s was the limit.")
    :format(1e3 * busy, 1e3 * self.elapsed, busy >= BUSY * self.elapsed and "device" or "host")
  return table.concat(lines, "\n")
end

local Stopping = {
  __close = function()
    core.stop_profiler()
  end,
}

---@return boolean
local function costs_more(a, b)
  return a.seconds > b.seconds or a.seconds == b.seconds and a.where < b.where
end

define.plain("cuda.profile(fn: callable, ...: any)", function(fn, ...)
  local stopping = setmetatable({}, Stopping)
  cuda.synchronize()
  core.start_profiler()
  local _ <close> = stopping
  local start = core.now()
  local results = table.pack(fn(...))
  core.start_work()
  local lines = core.stop_profiler()
  cuda.synchronize()
  local report = setmetatable({ elapsed = core.now() - start }, Report)
  for _, line in ipairs(lines) do
    report[#report + 1] = line.launches + line.bytes + line.waits + line.seconds > 0 and line or nil
  end
  table.sort(report, costs_more)
  return report, table.unpack(results, 1, results.n)
end)
