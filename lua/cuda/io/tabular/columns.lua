-- What the formats of tables share in loading: which columns, and making one array of each.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local is_proxy = require "cuda.io.is_proxy"
local source = require "cuda.io.source"
local tables = require "cuda.internal.tables"

local cuda = core.public

local columns = {}

---@class (private) cuda.Column
---@field name string|integer
---@field dtype string? that the script has asked for
---@field filler any what it has given for missing values

---Some rows of a column.
---@class (private) cuda.ColumnPart
---@field values any
---@field offsets any
---@field missing any

---@param name string|integer
---@return string
function columns.about(name)
  return type(name) == "string" and ("column '%s': "):format(source.shown(name))
    or ("column %s: "):format(name)
end

---How the script would give an option for one column.
---@param name string|integer
---@return string
function columns.hint(option, name, value)
  local key = type(name) == "string" and name:find "^[%a_][%w_]*$" and name
    or ("[%q]"):format(type(name) == "string" and source.shown(name) or name)
  return ("%s = { %s = %s }"):format(option, key, value)
end

---Checks the options that are about columns and rows, and gives the columns that they pick.
---@generic T: cuda.Column
---@param all T[] in the file's order
---@param options table
---@return T[]
function columns.pick(all, options)
  local named, picked, rows = {}, {}, options.rows
  local fillers = type(options.missing) == "table" and options.missing
  check.that(not rows or #rows == 2 and rows[1] >= 1 and rows[2] >= rows[1] - 1, 4,
    "{ first, last } expected, counting from 1")
  check.that(not (is_proxy(options.dtypes or {}) or is_proxy(fillers or {})), 0,
    "plain tables expected")
  for _, column in ipairs(all) do
    source.require(not named[column.name], "%sthere are two of that name",
      columns.about(column.name))
    named[column.name] = column
    if not fillers then
      column.filler = options.missing
    end
  end
  local function find(name)
    source.require(named[name], "%sthere is none; cuda.contents lists them", columns.about(name))
    return named[name]
  end
  for name, dtype in next, options.dtypes or {} do
    check.that(dtype == "string" or dtypes.facts[dtype], 5, "a dtype or 'string' expected, got %s",
      tostring(dtype))
    find(name).dtype = dtype
  end
  for name, filler in next, fillers or {} do
    check.that(math.type(filler) or type(filler) == "boolean" or type(filler) == "string", 6,
      "numbers, booleans or strings expected")
    find(name).filler = filler
  end
  local is_picked = {}
  for _, name in ipairs(options.names or {}) do
    picked[#picked + 1], is_picked[name] = not is_picked[name] and find(name) or nil, true
  end
  return options.names and picked or all
end

-- Lets go of the arrays, so that only one column is ever there twice.
---@return any
local function concat(arrays)
  if not arrays[2] then
    return arrays[1]
  end
  local whole = cuda.concat(arrays)
  for _, array in ipairs(arrays) do
    core.close(array)
  end
  return whole
end

---@param column cuda.Column
---@param parts cuda.ColumnPart[] at least one
---@return cuda.ColumnPart
function columns.join(column, parts)
  local values, offsets, missing, items, has_missing = {}, {}, {}, 0, false
  for i, part in ipairs(parts) do
    has_missing = has_missing or part.missing
    if part.offsets then
      offsets[i] = i == 1 and part.offsets or part.offsets:slice(2) + items
      core.close(i > 1 and part.offsets)
    end
    items = items + #part.values
  end
  for _, part in ipairs(parts) do
    if #part.values > 0 then
      local inner = table.concat((values[1] or part.values).shape, " ", 2)
      source.require(table.concat(part.values.shape, " ", 2) == inner,
        "%sits inner lists have different lengths", columns.about(column.name))
      values[#values + 1] = part.values
      missing[#values] = has_missing and (part.missing or part.values:zeros_like "bool") or nil
    end
  end
  return {
    values = concat(values) or parts[1].values, offsets = concat(offsets),
    missing = concat(missing),
  }
end

---Nil if a value would change.
---@param dtype cuda.Dtype
---@return any
function columns.exactly(values, dtype)
  local converted = dtypes.cast(values, dtype)
  return (converted == values or (converted:astype(values.dtype):eq(values) & converted:eq(values)
    | values:ne(values) & converted:ne(converted)):all()) and converted or nil
end

---@param filler number|boolean
---@param dtype cuda.Dtype
---@return boolean
local function fits(filler, dtype)
  local kind = dtypes.facts[dtype].kind
  if kind == "bool" or type(filler) == "boolean" then
    return kind == "bool" and (type(filler) == "boolean" or filler == 0 or filler == 1)
  end
  local whole = kind == "integer" and math.tointeger(filler)
  return kind ~= "integer" or whole and whole >= cuda.iinfo(dtype).min
    and (dtype == "uint64" or whole <= cuda.iinfo(dtype).max) or false
end

---Gives the values their dtype, and fills in the missing ones.
---@param column cuda.Column
---@param part cuda.ColumnPart
---@return any
function columns.settle(column, part)
  local about, values, dtype = columns.about(column.name), part.values, column.dtype
  local filler, hint = column.filler, columns.hint("missing", column.name, "VALUE")
  if dtype then
    -- A float that large may have been rounded in reading.
    local is_sure = values.dtype ~= "float64" or not values:abs():ge(2 ^ 53):any()
    values = dtypes.fractional(dtype) == dtype and dtypes.cast(values, dtype)
      or is_sure and columns.exactly(values, dtype)
    source.require(values, "%s%s cannot hold all its values", about, dtype)
  end
  if not part.missing then
    return values
  elseif filler == nil then
    filler = math.abs(0 / 0)
  end
  source.require(type(filler) ~= "string", "%sa string cannot stand for its missing values", about)
  if not dtype and math.type(filler) == "float" and dtypes.kind(values) == "integer"
    and not fits(filler, values.dtype) then
    values = columns.exactly(values, "float64")
    source.require(values, "%sit has missing values, and float64 would round the others; give %s",
      about, hint)
  end
  source.require(fits(filler, values.dtype), "%sit has missing values, and %s has no %s; give %s",
    about, values.dtype, filler ~= filler and "NaN" or filler, hint)
  if values.dtype == "bool" then
    filler = filler == true or filler == 1
  end
  return cuda.where(part.missing, cuda.full({}, filler, values.dtype), values)
end

---@param offsets any or false
---@return any
function columns.with_rows(values, offsets)
  return offsets and core.with_offsets(values, offsets) or values
end

---Puts the filler in the place of false.
---@param column cuda.Column
---@param texts (string|false)[]
---@return (string|false)[]
function columns.fill_texts(column, texts)
  for i = 1, type(column.filler) == "string" and #texts or 0 do
    texts[i] = texts[i] or column.filler
  end
  return texts
end

---The table that `load` gives, which remembers the order of its columns.
---@param picked cuda.Column[]
---@param values table<cuda.Column, any>
---@return table
function columns.collect(picked, values)
  local result, order = {}, {}
  for i, column in ipairs(picked) do
    result[column.name], order[i] = values[column], column.name
  end
  tables.orders[result] = order
  return result
end

define.composed("core.host_push_arrow(nothing: any, request: address)", function(_, request)
  local values, offsets, missing = core.host_read_arrow(nil, request)
  local settled, message =
    source.attempt("", columns.settle, { name = 1 }, { values = values, missing = missing })
  check.that(settled, 0, "%s", message and message:match "it has[^;]*")
  return columns.with_rows(settled, offsets)
end)

return columns
