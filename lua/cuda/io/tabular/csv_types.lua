-- What a CSV file's columns hold, by the tallies of all their cells. csrc/io/cells.h has the kinds.
local columns = require "cuda.io.tabular.columns"
local dtypes = require "cuda.internal.dtypes"
local source = require "cuda.io.source"

local csv_types = {}

---@alias (private) cuda.Tally { count: integer, row: integer, text: string }

---@class (private) cuda.CsvColumn: cuda.Column
---@field place integer
---@field tallies table<string, cuda.Tally>
---@field digits integer of its seconds
---@field parts table[]? unless it has text

local NUMBERS = "integer wide unsigned huge real point comma point_group comma_group"
local OTHERS = "boolean date moment time text"
local UNITS = { [0] = "s", [3] = "ms", [6] = "us", [9] = "ns" }

---How many cells of these kinds there are, and the first.
---@param column cuda.CsvColumn
---@param kinds string
---@return integer, cuda.Tally
function csv_types.count(column, kinds)
  local count, first = 0, nil
  for kind in kinds:gmatch "%S+" do
    local tally = column.tallies[kind]
    count = count + (tally and tally.count or 0)
    first = tally and not (first and first.row < tally.row) and tally or first
  end
  return count, first
end
local count = csv_types.count

---@param column cuda.CsvColumn
---@param tally cuda.Tally
---@param cause string
local function refuse(column, tally, cause, ...)
  source.require(false, "%s'%s' in row %d " .. cause, columns.about(column.name),
    source.shown(tally.text), tally.row, ...)
end

---The decimal mark, where the script has given none.
---@param all cuda.CsvColumn[]
---@param separator string
---@return string
function csv_types.find_decimal(all, separator)
  local shown = {}
  for _, column in ipairs(all) do
    for _, kind in ipairs { "point", "comma", "point_group" } do
      shown[kind] = shown[kind]
        or column.tallies[kind] and count(column, NUMBERS) > count(column, OTHERS) and column
    end
  end
  if separator ~= "," and shown.comma and not shown.point then
    return ","
  elseif separator == ";" and shown.point_group and not shown.point then
    refuse(shown.point_group, shown.point_group.tallies.point_group,
      'has a point that could be decimal or group thousands; if it is decimal, give decimal = "."')
  end
  return "."
end

---@param column cuda.CsvColumn
---@param decimal string
---@return "number"|"boolean"|"time"|"text"
function csv_types.decide(column, decimal)
  local as_text = columns.hint("dtypes", column.name, '"string"')
  local foreign = decimal == "." and "comma comma_group" or "point point_group"
  local numbers, others = count(column, NUMBERS .. " formatted"), count(column, OTHERS)
  local bad, first = count(column, ("%s formatted %s"):format(foreign, OTHERS))
  if column.dtype == "string" or column.tallies.padded and not column.dtype then
    return "text"
  elseif bad == 0 then
    return "number"
  elseif numbers == 0 and count(column, "boolean") == others then
    return "boolean"
  elseif numbers == 0
    and (count(column, "date moment") == others or count(column, "time") == others) then
    return "time"
  elseif numbers <= others and not column.dtype then
    return "text"
  elseif first == select(2, count(column, foreign)) then
    refuse(column, first,
      'is no number with a decimal "%s"; if its mark is decimal, give decimal = "%s", '
      .. "if it groups digits, save it without, or else give %s", decimal,
      decimal == "." and "," or ".", as_text)
  elseif first == column.tallies.formatted then
    refuse(column, first, "has groups of digits or symbols; save it without them, or give %s",
      as_text)
  end
  refuse(column, first, "is no number, though %s. If it stands for a missing one, give na = %q; "
    .. "if it is the header, skip; to have text, %s", column.dtype and "it must be" or "most are",
    first.text, as_text)
  return "text"
end

---@param column cuda.CsvColumn
---@return cuda.ColumnPart
function csv_types.numbers(column)
  local tallies = column.tallies
  local is_real = count(column, "huge real point comma point_group comma_group") > 0
    or tallies.unsigned and tallies.negative
  local _, rounded = count(column, "wide unsigned huge")
  local takes_rounding = column.dtype and dtypes.fractional(column.dtype) == column.dtype
  if is_real and rounded and not takes_rounding then
    refuse(column, rounded, "would be rounded as a float64; give %s to allow that, or \"string\"",
      columns.hint("dtypes", column.name, '"float64"'))
  end
  local is_empty = count(column, NUMBERS) == 0
  for _, part in ipairs(column.parts) do
    part.values = dtypes.cast(part.values,
      (is_real or is_empty) and "float64" or tallies.unsigned and "uint64" or "int64")
  end
  return columns.join(column, column.parts)
end

---Gives the unit too.
---@param column cuda.CsvColumn
---@return cuda.ColumnPart, string
function csv_types.times(column)
  local are_days, scale = count(column, "moment time") == 0, 10 ^ column.digits // 1 | 0
  for _, part in ipairs(column.parts) do
    source.require(scale < 1e9 or part.values:abs():lt(math.maxinteger // scale):all(),
      "%snanoseconds reach only from 1678 to 2261; give %s", columns.about(column.name),
      columns.hint("dtypes", column.name, '"string"'))
    part.values = are_days and part.values // 86400
      or part.values * scale + (part.nanoseconds and part.nanoseconds // (1000000000 // scale) or 0)
  end
  return columns.join(column, column.parts), are_days and "days" or UNITS[column.digits]
end

return csv_types
