-- tostring for shapes, and for the tables that the module gives. They stay plain otherwise.
local arrays = require "cuda.format.arrays"
local core = require "cuda.core"
local tables = require "cuda.internal.tables"

local MOST_LINES, MOST_ITEMS, LONGEST_TEXT, DEEPEST = 60, 10, 40, 8

local Printable = core.printable()

---@param value any
---@param longest integer?
---@return string
local function leaf_text(value, longest)
  if core.dtype_of(value) or core.public.type(value) == "freed" then
    return (arrays.heading(value))
  elseif type(value) == "string" then
    local last = math.min(#value, longest or LONGEST_TEXT)
    while last < #value and last > 0 and value:byte(last + 1) & 0xC0 == 0x80 do
      last = last - 1
    end
    return ("%q"):format(value:sub(1, last)):gsub("\\\n", "\\n") .. (last < #value and "..." or "")
  end
  return tostring(value)
end

-- One line for a list of Lua values, or else nil.
---@param t table
---@return string?
local function list_text(t)
  local count, items = rawlen(t), {}
  for key, item in next, t do
    if math.type(key) ~= "integer" or key < 1 or key > count or type(item) == "table"
      or type(item) == "userdata" then
      return nil
    end
  end
  local width = 0
  while #items < count and #items < MOST_ITEMS and (math.type(t[1]) or width < LONGEST_TEXT) do
    items[#items + 1] = leaf_text(rawget(t, #items + 1))
    width = width + #items[#items] + 2
  end
  items[#items + 1] = count > #items and ("... %d in all"):format(count) or nil
  return count == 0 and "{}" or "{ " .. table.concat(items, ", ") .. " }"
end

---@param lines string[]
---@param t table
---@param depth integer
local function add_entries(lines, t, depth)
  local keys = tables.keys(t)
  for place = 1, #keys do
    local indent, key = ("  "):rep(depth), keys[place]
    local value = rawget(t, key)
    if #lines >= MOST_LINES then
      lines[#lines + 1] = ("%s... %d more"):format(indent, #keys - place + 1)
      return
    end
    local name = type(key) == "string" and key:find "^[%a_][%w_]*$" and key
      or "[" .. leaf_text(key, 5 * LONGEST_TEXT) .. "]"
    local text = type(value) ~= "table" and leaf_text(value) or list_text(value)
      or depth == DEEPEST and "{ ... }"
    lines[#lines + 1] = ("%s%s = %s"):format(indent, name, text or "{")
    if not text then
      add_entries(lines, value, depth + 1)
      lines[#lines + 1] = indent .. "}"
    end
  end
end

function Printable.__tostring(t)
  local lines = { list_text(t) }
  if not lines[1] then
    lines[1] = "{"
    core.untracked(add_entries, lines, t, 1)
    lines[#lines + 1] = "}"
  end
  return table.concat(lines, "\n")
end

return Printable
