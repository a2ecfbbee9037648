-- tostring for shapes, and for the tables that the module gives. They stay plain otherwise.
local arrays = require "cuda.format.arrays"
local core = require "cuda.core"
local tables = require "cuda.internal.tables"

local MOST_LINES, MOST_ITEMS, LONGEST_TEXT, DEEPEST = 60, 10, 40, 8

local Printable = core.printable()

---@param value any
---@return string
local function leaf_text(value)
  if core.dtype_of(value) or core.public.type(value) == "freed" then
    return (arrays.heading(value))
  elseif type(value) == "string" then
    local last = #value > LONGEST_TEXT and LONGEST_TEXT or #value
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
  for i = 1, math.min(count, MOST_ITEMS) do
    items[i] = leaf_text(rawget(t, i))
  end
  items[#items + 1] = count > MOST_ITEMS and ("... %d in all"):format(count) or nil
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
    local name = type(key) == "string" and key:find "^[%a_][%w_]*$" and key or "[" .. leaf_text(key) .. "]"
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
