-- Runs the specs once for each device, and meanwhile on the delayed back end, then prints totals.
--
--   lua5.4 tools/test.lua BUILD [files or folders]
--
-- LUA_CUDA_DEVICE names a device that must be there. `make test` sets up the search paths.
local cuda = require "cuda"
local shell = require "tools.shell"

local build = table.remove(arg, 1)
local totals = { passed = 0, failed = 0, skipped = 0 }

-- Each file gets a process, because every spec collects the whole heap, and busted's only grows.
local EACH_FILE = [[
files=$(find "$@" -maxdepth 0 ! -type d && find "$@" -mindepth 1 -name '*_spec.lua') || exit
for file in $(echo "$files" | sort); do
  "$LUA" tools/busted.lua "$file"
  printf '\nended %s %d\n' "$file" $?
done]]

---@param device string
---@param cpath string
---@return fun(): string, integer finish
local function start(device, cpath)
  return shell.start {
    "env", "LUA_CUDA_DEVICE=" .. device, "LUA_CPATH=" .. cpath,
    "LUA_CUDA_HOST=" .. build .. "/host",
    "sh", "-c", EACH_FILE, "sh", table.unpack(arg[1] and arg or { "spec" }),
  }
end

-- A pending spec's name ends with what it needs. One line for each need is enough.
---@param needs table<string, integer>
local function print_needs(needs)
  local lines = {}
  for need, count in pairs(needs) do
    lines[#lines + 1] = ("%d pending: %s\n"):format(count, need)
  end
  table.sort(lines)
  io.write(table.concat(lines))
end

---@param device string
---@param title string
---@param finish fun(): string, integer
local function report(device, title, finish)
  print(("== %s (%s)"):format(device, title))
  local all, status = finish()
  local needs = {}
  for printed, file, code in all:gmatch "(.-)\nended (%S+) (%d+)\n" do
    local output = printed:gsub("\nPending %-> [^\n]*\n[^\n]*%((needs [^\n]*)%)\n", function(need)
      needs[need] = (needs[need] or 0) + 1
      return ""
    end)
    local passed, failures, errors, pending =
      output:match "(%d+) succ%a+ / (%d+) %a+ / (%d+) %a+ / (%d+) pending"
    local failed = math.max(passed and failures + errors or 1, code == "0" and 0 or 1)
    print(("%s: %s"):format(file, failed > 0 and output or passed .. " passed"))
    totals.passed = totals.passed + (passed or 0)
    totals.failed = totals.failed + failed
    totals.skipped = totals.skipped + (pending or 0)
  end
  print_needs(needs)
  if status ~= 0 then
    totals.failed = totals.failed + 1
    print(all)
  end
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
os.exit(totals.failed == 0 and totals.passed > 0)
