-- Argument checks for composed operations. The errors name the operation that is running.
local check = require "cuda.check"
local core = require "cuda.core"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local arguments = {}

---@param condition any
---@param position integer
---@param cause string a format
---@param ... any
function arguments.that(condition, position, cause, ...)
  if not condition then
    core.refuse(nil, position, cause:format(...))
  end
end

---@param condition any
---@param position integer
---@param value any
---@param wanted string
function arguments.expect(condition, position, value, wanted)
  if not condition then
    check.refuse(nil, position, value, wanted)
  end
end

---@param position integer
---@param value any
function arguments.array(position, value)
  arguments.expect(dtypes.is_array(value), position, value, "array")
end

---@param position integer
---@param value any
function arguments.dense(position, value)
  arguments.expect(core.public.type(value) == "array", position, value, "dense array")
end

---@param position integer
---@param value any
function arguments.vector(position, value)
  arguments.dense(position, value)
  if value.ndim ~= 1 then
    arguments.that(false, position, "1-D array expected, got shape %s", shapes.text(value.shape))
  end
end

---A matrix, or a batch of them.
---@param position integer
---@param value any
function arguments.matrix(position, value)
  arguments.dense(position, value)
  if value.ndim < 2 then
    arguments.that(false, position, "matrix expected, got shape %s", shapes.text(value.shape))
  end
end

---@param position integer
---@param value any
function arguments.jagged(position, value)
  arguments.expect(core.public.type(value) == "jagged", position, value, "jagged array")
end

---@param position integer
---@param value any
function arguments.operand(position, value)
  arguments.expect(dtypes.of(value), position, value, "array or number")
end

---@param position integer
---@param value any
function arguments.real(position, value)
  local cause = "real numbers expected, got complex ones; take real, imag or abs first"
  arguments.that(dtypes.kind(value) ~= "complex", position, cause)
end

---@param position integer
---@param value any
---@return integer
function arguments.integer(position, value)
  arguments.expect(math.type(value), position, value, "integer")
  local integer = math.tointeger(value)
  arguments.that(integer, position, "number has no integer representation")
  return integer --[[@as integer]]
end

---@param position integer
---@param value any
---@return integer
function arguments.count(position, value)
  local count = arguments.integer(position, value)
  arguments.that(count >= 0, position, "%d is negative", count)
  return count
end

---@param position integer
---@param value any
---@return cuda.Dtype
function arguments.dtype(position, value)
  arguments.expect(type(value) == "string", position, value, "dtype")
  core.promote(value, value)
  return value
end

---@param position integer
---@param value any
function arguments.text(position, value)
  check.text(nil, position, value)
end

---@param position integer
---@param value any
---@param what string
function arguments.cpp_name(position, value, what)
  arguments.text(position, value)
  arguments.that(#value <= 1000, position, "name is too long")
  arguments.that(value:find "^[%a_][%w_:<>, *%[%]-]*$", position, "not %s", what)
end

---A plain copy of a list, read raw.
---@param position integer
---@param value any
---@return any[]
function arguments.list(position, value)
  arguments.expect(type(value) == "table", position, value, "list")
  local list = {}
  for _ in next, value do
    local item = rawget(value, #list + 1)
    arguments.that(item ~= nil, position, "list expected, with no holes or named keys")
    list[#list + 1] = item
  end
  arguments.that(list[1] ~= nil or not getmetatable(value), position, "plain list expected")
  return list
end

---One integer, or a list of them, as a list.
---@param position integer
---@param value any
---@param each? fun(position: integer, value: any): integer
---@return integer[]
function arguments.integers(position, value, each)
  arguments.expect(value ~= nil, position, value, "integer or list")
  local list = type(value) == "table" and arguments.list(position, value) or { value }
  for i, item in ipairs(list) do
    list[i] = (each or arguments.integer)(position, item)
  end
  return list
end

---An array of integers, which a Lua list or integer is made into.
---@param position integer
---@param value any
---@return any
function arguments.indices(position, value)
  if type(value) == "table" or math.type(value) then
    return core.public.array(value, "int64")
  end
  arguments.dense(position, value)
  arguments.that(
    dtypes.kind(value) == "integer",
    position,
    "integers expected, got %s",
    value.dtype
  )
  return value
end

---An axis of so many, counted from 1.
---@param position integer
---@param value any
---@param ndim integer
---@return integer
function arguments.axis(position, value, ndim)
  local axis = arguments.integer(position, value)
  local cause = "axis %d is out of range for %d dimensions; axes count from 1, or back from -1"
  arguments.that(axis ~= 0 and -ndim <= axis and axis <= ndim, position, cause, axis, ndim)
  return axis < 0 and ndim + 1 + axis or axis
end

---The axis that an array is worked along: by default the last, or within jagged rows.
---@param position integer
---@param value any
---@param a any
---@return integer
function arguments.axis_along(position, value, a)
  local has_rows = core.public.type(a) == "jagged"
  local axis = arguments.axis(position, value == nil and (has_rows and 2 or -1) or value, a.ndim)
  arguments.that(
    axis > 1 or not has_rows,
    position,
    "jagged arrays work along axis 2 and inner axes only"
  )
  return axis
end

---A 1-D array of so many bools, which a Lua list is made into.
---@param position integer
---@param mask any
---@param count integer
---@return any
function arguments.mask(position, mask, count)
  mask = type(mask) == "table" and core.public.array(mask, "bool") or mask
  arguments.dense(position, mask)
  arguments.that(mask.dtype == "bool", position, "bool expected, got %s", mask.dtype)
  arguments.that(
    mask.ndim == 1 and #mask == count,
    position,
    "%d values expected, one for each item along axis 1, got shape %s",
    count,
    shapes.text(mask.shape)
  )
  return mask
end

---One axis or several different ones, or for nil all; as a list, and as a set.
---@param position integer
---@param value any
---@param ndim integer
---@return integer[], table<integer, true>
function arguments.axes(position, value, ndim)
  local list, set = value == nil and {} or arguments.integers(position, value), {}
  for i = 1, value == nil and ndim or #list do
    list[i] = arguments.axis(position, list[i] or i, ndim)
    arguments.that(not set[list[i]], position, "axis %d is repeated", list[i])
    set[list[i]] = true
  end
  return list, set
end

---A plain copy of an optional table. `known` gives each option's Lua type, or "any".
---@param position integer
---@param value any
---@param known table<string, string>
---@return table
function arguments.options(position, value, known)
  arguments.expect(value == nil or type(value) == "table", position, value, "table of options")
  local options = {}
  for key, given in next, value or options do
    if not known[key] then
      local names = {}
      for name in pairs(known) do
        names[#names + 1] = name
      end
      table.sort(names)
      local cause = type(key) == "string" and ("unknown option '%s'"):format(key:sub(1, 40))
      cause = cause or "options go by name"
      arguments.that(false, position, "%s; use %s", cause, table.concat(names, ", "))
    end
    local wanted = ("option '%s': %s"):format(key, known[key])
    arguments.expect(known[key] == "any" or type(given) == known[key], position, given, wanted)
    options[key] = given
  end
  return options
end

---Options of which the one called `name` may also stand bare in front of the others.
---@param position integer
---@param name string
---@param known table<string, string>
---@param first any
---@param second any
---@return table
function arguments.bare(position, name, known, first, second)
  if type(first) == "table" and rawget(first, 1) == nil then
    arguments.that(second == nil, position + 1, "give the options in one table")
    return arguments.options(position, first, known)
  end
  local options = arguments.options(position + 1, second, known)
  if first ~= nil then
    arguments.that(options[name] == nil, position + 1, "the %s is given twice", name)
    options[name] = first
  end
  return options
end

---@param position integer
---@param a any
---@param b any
function arguments.same_device(position, a, b)
  arguments.that(a.device == b.device, position,
    "operands are on different devices; move one with 'to'")
end

---For where another library would take an option.
---@param position integer
---@param value any
function arguments.nothing(position, value)
  arguments.that(value == nil, position, "one argument too many; there are no options")
end

---What a table has under a name that the script chose.
---@param position integer
---@param choices table
---@param name any
---@param listed string the names, for an error
---@return any
function arguments.choice(position, choices, name, listed)
  arguments.that(choices[name] ~= nil, position, "%s expected", listed)
  return choices[name]
end

local ONLY_AXIS = { axis = "any" }

---What stands for `axis?`: the axis itself, or a table that may have it.
---@param position integer
---@param value any
---@param default any
---@return any
function arguments.given_axis(position, value, default)
  local axis = arguments.bare(position, "axis", ONLY_AXIS, value).axis
  if axis == nil then
    return default
  end
  return axis
end

return arguments
