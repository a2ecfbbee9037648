-- tostring for arrays and jagged arrays, and cuda.set_print.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"

local SHOWN_WHOLE = 1000 -- values; past this, only each axis's ends are fetched
local LINE_WIDTH = 100
local GAP = "..."
local FORMATS = { float32 = "%.7g", float64 = "%.14g", complex64 = "%.7g", complex128 = "%.14g" }

---@type { digits: integer?, edge: integer }
local settings = { edge = 3 }

-- The fewest digits that tell a half from its neighbours, since 0.1 would else read 0.09998.
---@param value number
---@param dtype cuda.Dtype
---@return string
local function half_text(value, dtype)
  local facts = dtypes.facts[dtype]
  local exponent =
    math.max(math.ceil(math.log(math.abs(value), 2)), 3 - (1 << facts.exponent_bits - 1))
  local reach, digits = 2.0 ^ (exponent - facts.digits - 1), 0
  repeat
    digits = digits + 1
  until digits == 5 or math.abs(tonumber(("%." .. digits .. "g"):format(value)) - value) < reach
  return ("%." .. digits .. "g"):format(value)
end

---@param value any
---@param dtype cuda.Dtype
---@return string
local function value_text(value, dtype)
  if type(value) == "table" then
    local im = value_text(value.im, dtype)
    return ("%s%s%si"):format(value_text(value.re, dtype), im:find "^-" and "" or "+", im)
  elseif value ~= value then
    return "nan"
  elseif math.type(value) == "float" then
    local whole = value % 1 == 0 and math.abs(value) < 1e14 or math.abs(value) == math.huge
    local format = whole and "%.14g" or settings.digits and ("%%.%dg"):format(settings.digits)
      or FORMATS[dtype]
    return format and format:format(value) or half_text(value, dtype)
  elseif dtype == "uint64" and value < 0 then
    local tens = (value >> 1) // 5
    return tens .. value - tens * 10
  end
  return tostring(value)
end

-- The array as nested lists, with GAP in place of the middle of each long axis.
---@param array any
---@return any
local function ends_of(array)
  if not core.public.type(array) then
    return array
  end
  local length, list, edge = #array, {}, settings.edge
  local cut = length > 2 * edge
  for place = 1, cut and 2 * edge + 1 or length do
    if cut and place == edge + 1 then
      list[place] = GAP
    else
      local entry = array[cut and place > edge and length + place - 2 * edge - 1 or place]
      list[place] = ends_of(entry)
      core.close(entry)
    end
  end
  return list
end

-- Turns the values into text in place, and gives the greatest width.
---@param list table
---@param dtype cuda.Dtype
---@return integer
local function to_text(list, dtype)
  local width = 0
  for i, item in ipairs(list) do
    if type(item) == "table" and not item.re then
      width = math.max(width, to_text(item, dtype))
    elseif item ~= GAP then
      list[i] = value_text(item, dtype)
      width = math.max(width, #list[i])
    end
  end
  return width
end

---@param lines string[]
---@param cells string[]
---@param width integer
---@param indent string before the lines that continue a long row
local function add_row(lines, cells, width, indent)
  local per_line = math.max(1, (LINE_WIDTH - #indent + 2) // (width + 2))
  for i, cell in ipairs(cells) do
    cells[i] = (" "):rep(width - #cell) .. cell
  end
  for first = 1, #cells, per_line do
    local line = table.concat(cells, "  ", first, math.min(first + per_line - 1, #cells))
    lines[#lines + 1] = first > 1 and indent .. line or line
  end
  lines[#lines + 1] = #cells == 0 and "(empty)" or nil
end

---@param lines string[]
---@param list table
---@param ndim integer
---@param width integer
local function add_rows(lines, list, ndim, width)
  for i, item in ipairs(list) do
    lines[#lines + 1] = ndim > 2 and i > 1 and "" or nil
    if item == GAP then
      lines[#lines + 1] = GAP
    elseif ndim > 2 and item[1] then
      add_rows(lines, item, ndim - 1, width)
    else
      add_row(lines, item, width, (" "):rep(width + 2))
    end
  end
end

---The first line, and how many values and rows there are to show.
---@param array any
---@return string, integer
local function heading(array)
  local kind = core.public.type(array)
  if kind == "freed" then
    return "array (freed)", 0
  end
  local size, extent = array.size, array.ndim == 0 and "{}" or table.concat(array.shape, "x")
  if kind == "jagged" then
    local values <close> = array.values
    size = #array + math.max(#values, size)
    extent =
      ("%d row%s, %s"):format(#array, #array == 1 and "" or "s", table.concat(values.shape, "x"))
  end
  return ("%s %s %s on %s"):format(kind, extent, array.dtype, array.device), size
end

---@param array any
---@return string
local function to_string(array)
  local first, size = heading(array)
  local lines = { first }
  if size > 0 then
    local dtype, ndim = array.dtype, array.ndim
    local list = size > SHOWN_WHOLE and ends_of(array) or array:totable()
    list = ndim == 0 and { list } or list
    local width = to_text(list, dtype)
    if ndim < 2 then
      add_row(lines, list, width, "")
    else
      add_rows(lines, list, ndim, width)
    end
  end
  return table.concat(lines, "\n")
end

define.plain(":__tostring(a: array|freed)", function(array)
  local _, is_number = core.dtype_of(array)
  if is_number then
    local value = core.untracked(array.item, array)
    return math.type(value) and tostring(value) or value_text(value, "complex128")
  end
  return core.untracked(to_string, array)
end)

define.plain("cuda.set_print({digits: count, edge: count})", function(digits, edge)
  check.that(not digits or digits >= 1 and digits <= 17, 0, "option 'digits' must be from 1 to 17")
  check.that(not edge or edge >= 1 and edge <= 1000, 0, "option 'edge' must be from 1 to 1000")
  local before = settings
  settings = { digits = digits, edge = edge or 3 }
  return before
end)

return { heading = heading }
