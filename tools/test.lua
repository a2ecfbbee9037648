-- Runs the specs once for each device, and meanwhile on the delayed back end, then prints totals.
--
--   lua5.4 tools/test.lua BUILD [busted's arguments]
--
-- LUA_CUDA_DEVICE names a device that must be there. `make test` sets up the search paths.
local cuda = require "cuda"
local shell = require "tools.shell"

local build = table.remove(arg, 1)
local totals = { passed = 0, failed = 0, skipped = 0 }

-- A pending spec's name ends with what it needs. One line for each need is enough.
---@param output string
---@return string
local function with_pending_counted(output)
  local needs, counts = {}, {}
  output = output:gsub("\nPending %-> [^\n]*\n[^\n]*%((needs [^\n]*)%)\n", function(need)
    needs[#needs + 1] = not counts[need] and need or nil
    counts[need] = (counts[need] or 0) + 1
    return ""
  end)
  for _, need in ipairs(needs) do
    output = ("%s%d pending: %s\n"):format(output, counts[need], need)
  end
  return output
end

---@param device string
---@param cpath string
---@return fun(): string, integer finish
local function start(device, cpath)
  return shell.start {
    "env", "LUA_CUDA_DEVICE=" .. device, "LUA_CPATH=" .. cpath,
    "LUA_CUDA_HOST=" .. build .. "/host",
    os.getenv "LUA", "tools/busted.lua", table.unpack(arg),
  }
end

---@param device string
---@param title string
---@param finish fun(): string, integer
local function report(device, title, finish)
  print(("== %s (%s)"):format(device, title))
  local output, status = finish()
  print(with_pending_counted(output))
  local passed, failures, errors, pending =
    output:match "(%d+) succ%a+ / (%d+) %a+ / (%d+) %a+ / (%d+) pending"
  local failed = passed and failures + errors or 0
  totals.passed = totals.passed + (passed or 0)
  totals.failed = totals.failed + math.max(failed, status == 0 and passed and 0 or 1)
  totals.skipped = totals.skipped + (pending or 0)
end

if (os.getenv "LUA_CUDA_DEVICE" or "") ~= "" then
  cuda.device()
end
-- Real devices take turns, since some specs fill a device's memory.
local delayed = start("delayed:0", build .. "/delayed/?.so;" .. package.cpath)
for _, device in ipairs(cuda.devices()) do
  report(device.name, device.model, start(device.name, package.cpath))
end
report("delayed:0", "for the specs only", delayed)

print(("%d passed, %d failed, %d skipped"):format(totals.passed, totals.failed, totals.skipped))
os.exit(totals.failed == 0)
