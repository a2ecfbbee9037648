-- What `x[key]` and `#x` give, as typed code, for an array, its shape, and a table.
local arrays = require "cuda.compiler.arrays"
local Code = require "cuda.compiler.code"
local core = require "cuda.core"
local numbers = require "cuda.compiler.numbers"
local values = require "cuda.compiler.values"

local CODES = core.parameter_codes()
local ADDRESS, LENGTH = 1, 2 -- a list's slots
local INTEGERS, FLOATS = 1, 2 -- as in binding/kernel/number_list.h

local indexing = {}

---@param value cuda.Known
---@return string? kind
local function kind_of(value)
  return type(value.form) == "table" and value.form.kind or nil
end

-- The forms of shapes, by their length. A shape's slots are its numbers.
local shapes = {}

---@param code cuda.Code
---@param array cuda.Known
---@return cuda.Known
local function shape_of(code, array)
  local lengths = arrays.lengths(code, array)
  shapes[#lengths] = shapes[#lengths] or { what = "a shape", kind = "shape" }
  local shape = values.of(shapes[#lengths], table.unpack(lengths))
  shape.name = array.name and array.name .. ".shape"
  return shape
end

---@type cuda.Reader
local function read_length(code, shape, index, is_inside)
  local length = shape[1]
  for axis = 2, #shape do
    length = code:choose(code:emit("ieq", index, code:number(axis)), shape[axis], length)
  end
  local item = values.of_slot(length)
  item.truth = is_inside
  return item
end

-- A constant axis gives the array's own slot, so that a loop up to it needs no checks.
---@param code cuda.Code
---@param shape cuda.Known
---@param key cuda.Known
---@return cuda.Known
local function shape_item(code, shape, key)
  values.demand(code, shape, "array")
  local axis = values.constant_number(key)
  if axis and shape[axis] then
    return values.of_slot(shape[axis])
  end
  return arrays.item(code, shape, key, code:number(#shape), read_length)
end

---@type cuda.Reader
local function read_number(code, list, index, is_inside)
  local types = list.form.number_types
  local stride = code:number(types == INTEGERS | FLOATS and 16 or 8)
  local function read(name, address, dtype)
    return code:emit(name, address, index, stride, code:number(dtype), is_inside)
  end
  local integer, real =
    read("get_int", list[ADDRESS], CODES.int64), read("get_real", list[ADDRESS], CODES.float64)
  local is_integer = types == FLOATS and Code.FALSE or Code.TRUE
  if types == INTEGERS | FLOATS then
    local tags = code:emit("item", list[ADDRESS], code:number(2), code:number(8))
    is_integer = code:emit("ine", read("get_int", tags, CODES.int64), code:number(0))
  end
  local item = numbers.join(is_integer, integer, code:choose(is_integer, code:real(integer), real))
  item.truth = is_inside
  return item
end

local LIST_NEEDED = "; that takes a list of numbers, or an array"

-- A variable may look constant until its loop has settled, so it always reads a list as a whole.
---@param inputs cuda.Inputs
---@param object cuda.Known
---@param key cuda.Known
---@param is_literal boolean
---@return cuda.Known
local function table_item(inputs, object, key, is_literal)
  local code = inputs.code
  values.demand(code, object, "array")
  if not key.form and key.boolean == Code.FALSE then
    return arrays.nothing_at(object, key)
  end
  local list, flaw
  if not (key.text or is_literal) then
    list, flaw = inputs:list(object.form)
  end
  if list then
    return arrays.item(code, list, key, list[LENGTH], read_number)
  end
  local constant = values.is_present(code, key) == Code.TRUE and key.text
    or values.constant_number(key)
  if not constant then
    code:refuse("indexes %s with what is not a constant%s" .. LIST_NEEDED, values.describe(object),
      flaw and ", and it " .. flaw or "")
  end
  return inputs:field(object.form, constant)
end

---@param inputs cuda.Inputs
---@param object cuda.Known
---@param key cuda.Known
---@param is_literal boolean the key is part of the instruction
---@return cuda.Known
function indexing.get(inputs, object, key, is_literal)
  local code, kind = inputs.code, kind_of(object)
  if arrays.is_one(object) then
    local is_shape = key.text == "shape" and values.is_present(code, key) == Code.TRUE
    return is_shape and shape_of(code, object) or arrays.read(code, object, key)
  elseif kind == "shape" then
    return shape_item(code, object, key)
  elseif kind ~= "table" then
    values.refuse(code, object, "array", "indexes %s")
  end
  return table_item(inputs, object, key, is_literal)
end

---@param inputs cuda.Inputs
---@param object cuda.Known
---@return cuda.Slot
function indexing.length(inputs, object)
  local code, kind = inputs.code, kind_of(object)
  if arrays.is_one(object) then
    return arrays.length(code, object)
  elseif kind ~= "shape" and kind ~= "table" then
    values.refuse(code, object, "array",
      "takes the length of %s; only arrays, shapes and lists have one here")
  end
  values.demand(code, object, "array")
  if kind == "shape" then
    return code:number(#object)
  end
  local list, flaw = inputs:list(object.form)
  if not list then
    code:refuse("takes the length of %s, and it %s" .. LIST_NEEDED, values.describe(object), flaw)
  end
  ---@cast list -nil
  return list[LENGTH]
end

return indexing
