-- Fails on an include that goes up a layer of csrc/, or on a circle of includes.
--
--   lua5.4 tools/layers.lua FILE ...
--
-- A header and the source of the same name count as one file.
local LAYERS = {
  binding = 8, distributed = 7, ops = 6, kernel = 6, io = 6, fusion = 5, array = 4, device = 3,
  base = 2, shared = 1, cuda = 3, cpu = 3,
}
local BACK_ENDS = { cuda = true, cpu = true }
local SEEN_BY_BACK_ENDS = { ["device/backend.h"] = true, ["device/command.h"] = true }

local faults, uses, names = {}, {}, {}

---@param folder string
---@param header string
---@return boolean
local function may_include(folder, header)
  local other = header:match "^(%w+)/"
  if other == folder or other == "shared" or other == "base" and LAYERS[folder] > LAYERS.base then
    return true
  elseif BACK_ENDS[folder] then
    return SEEN_BY_BACK_ENDS[header] or false
  end
  return LAYERS[other] ~= nil and not BACK_ENDS[other] and LAYERS[other] <= LAYERS[folder]
end

for _, path in ipairs(arg) do
  local name, folder = path:match "csrc/((%w+)/[^.]+)%.%w+$"
  local number = 0
  assert(LAYERS[folder], path .. " is in no layer")
  names[#names + 1] = name
  uses[name] = uses[name] or {}
  for line in io.lines(path) do
    number = number + 1
    local header = line:match '^%s*#%s*include%s*"(.-)"'
    if header and not may_include(folder, header) then
      faults[#faults + 1] = ("%s:%d: %s/ may not include %s"):format(path, number, folder, header)
    elseif header and header:match "^[^.]*" ~= name then
      table.insert(uses[name], header:match "^[^.]*")
    end
  end
end

local trail, place_on_trail, finished = {}, {}, {}

---@param name string
local function visit(name)
  if finished[name] then
    return
  elseif place_on_trail[name] then
    local circle = table.concat(trail, " -> ", place_on_trail[name])
    faults[#faults + 1] = ("a circle: %s -> %s"):format(circle, name)
    return
  end
  table.insert(trail, name)
  place_on_trail[name] = #trail
  for _, used in ipairs(uses[name] or {}) do
    visit(used)
  end
  finished[table.remove(trail)] = true
end

for _, name in ipairs(names) do
  visit(name)
end
for _, fault in ipairs(faults) do
  print(fault)
end
os.exit(#faults == 0)
