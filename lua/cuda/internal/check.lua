-- What a signature cannot say: how a composed operation's arguments must suit each other, and what
-- they hold. A slot is a parameter's place in the signature, with the options after the others.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local check = {}

---@param condition any
---@param slot integer or 0 to name none
---@param cause string a format
---@param ... any of which a table is a shape; a value that is still unchecked needs `tostring`
function check.that(condition, slot, cause, ...)
  if condition then
    return
  end
  local values = table.pack(...)
  for i = 1, values.n do
    values[i] = type(values[i]) == "table" and shapes.text(values[i]) or values[i]
  end
  core.refuse(slot, cause:format(table.unpack(values, 1, values.n)))
end

---Checks a value against a type of a signature, and gives it as a body would get it.
---@type fun(slot: integer, value: any, type: string): any
check.value = core.check

---A plain copy of a list, read raw.
---@param slot integer
---@param value table
---@return any[]
function check.list(slot, value)
  local list = {}
  for _ in next, value do
    local item = rawget(value, #list + 1)
    check.that(item ~= nil, slot, "list expected, with no holes or named keys")
    list[#list + 1] = item
  end
  check.that(list[1] ~= nil or not getmetatable(value), slot, "plain list expected")
  return list
end

---A dense array of integers, which a Lua list or integer is made into.
---@param slot integer
---@param value any
---@return any
function check.indices(slot, value)
  if not dtypes.is_array(value) then
    return cuda.array(value, "int64")
  end
  check.value(slot, value, "dense")
  check.that(dtypes.kind(value) == "integer", slot, "integers expected, got %s", value.dtype)
  return value
end

---A 1-D array of so many bools, which a Lua list is made into.
---@param slot integer
---@param mask any
---@param count integer
---@return any
function check.mask(slot, mask, count)
  mask = check.value(slot, type(mask) == "table" and cuda.array(mask, "bool") or mask, "dense")
  check.that(mask.dtype == "bool", slot, "bool expected, got %s", mask.dtype)
  check.that(mask.ndim == 1 and #mask == count, slot,
    "%d values expected, one for each item along axis 1, got shape %s", count,
    mask.shape)
  return mask
end

---An axis of so many, counted from 1.
---@param slot integer
---@param axis integer
---@param ndim integer
---@return integer
function check.axis(slot, axis, ndim)
  local cause = "axis %d is out of range for %d dimensions; axes count from 1, or back from -1"
  check.that(axis ~= 0 and -ndim <= axis and axis <= ndim, slot, cause, axis, ndim)
  return axis < 0 and ndim + 1 + axis or axis
end

---The axis that an array is worked along: by default the last, or within jagged rows.
---@param slot integer
---@param axis integer?
---@param a any
---@return integer
function check.axis_along(slot, axis, a)
  local has_rows = cuda.type(a) == "jagged"
  axis = check.axis(slot, axis or has_rows and 2 or -1, a.ndim)
  check.that(axis > 1 or not has_rows, slot, "jagged arrays work along axis 2 and inner axes only")
  return axis
end

---Different axes, by default all; as a list, and as a set.
---@param slot integer
---@param given integer[]|false|nil
---@param ndim integer
---@return integer[], table<integer, true>
function check.axes(slot, given, ndim)
  local list, set = {}, {}
  for i = 1, given and #given or ndim do
    list[i] = given and check.axis(slot, given[i], ndim) or i
    check.that(not set[list[i]], slot, "axis %d is repeated", list[i])
    set[list[i]] = true
  end
  return list, set
end

---@param slot integer
---@param a any
---@param b any
function check.same_device(slot, a, b)
  check.that(a.device == b.device, slot, "operands are on different devices; move one with 'to'")
end

---What a message about a tracked value ends with.
check.INSTEAD = "use detach for a constant, or custom_grad to give it a gradient"

---@param slot integer
---@param a any
function check.untracked(slot, a)
  check.that(not core.node_of(a), slot, "this call has no rule for a tracked value; %s",
    check.INSTEAD)
end

---@param slot integer
---@param name string
---@param what string
function check.cpp_name(slot, name, what)
  check.that(#name <= 1000, slot, "name is too long")
  check.that(name:find "^[%a_][%w_:<>, *%[%]-]*$", slot, "not %s", what)
end

return check
