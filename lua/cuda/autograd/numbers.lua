-- Arrays of shape {} that stand for Lua numbers, since those cannot be tracked.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local dtype_of = core.dtype_of

local numbers = {}

---@param value any
---@return boolean?
function numbers.is(value)
  local _, is_number = dtype_of(value)
  return is_number
end

---What stands for the one value of a new array. An integer or a boolean is a constant, and waits.
---@param array any
---@return any
function numbers.from(array)
  local kind = dtypes.kind(array)
  if kind ~= "float" and kind ~= "complex" then
    return array:item()
  end
  return core.mark_number(dtypes.cast(array, kind == "float" and "float64" or "complex128"))
end

---The same once its tape has closed, when it is a Lua number unless another tracks it.
---@param array any
---@return any
function numbers.settle(array)
  return tape.tracks(array) and numbers.from(array:reshape {}) or array:item()
end

---A complex value becomes an array if a part of it is one, and else a copy that the tape can keep.
---@param value any
---@return any
function numbers.operand(value)
  if not dtypes.is_complex_value(value) then
    return value
  end
  return cuda.complex(cuda.real(value), cuda.imag(value))
end

---@param array any
---@param device string
---@return any
function numbers.to(array, device)
  return array.device == device and array or array:to(device)
end

local DEEPEST = 10

---What `make` makes of a nested list, in which some numbers are arrays.
---@param make function cuda.array or cuda.jagged
---@param list table
---@param dtype cuda.Dtype?
---@return any
function numbers.from_list(make, list, dtype)
  local places, items, count = {}, {}, 0
  local function without_arrays(value, depth)
    if dtypes.is_list(value) and depth < DEEPEST then
      local copy = {}
      for key, item in next, value do
        copy[key] = item
      end
      for i, item in ipairs(copy) do
        copy[i] = without_arrays(item, depth + 1)
      end
      return copy
    end
    value, count = numbers.operand(value), count + 1
    if not numbers.is(value) then
      return value
    end
    places[#places + 1], items[#items + 1] = count, numbers.to(value, cuda.device())
    return dtypes.kind(value) == "complex" and { re = 0 } or 0.0
  end
  local array = core.untracked(make, without_arrays(list, 0), dtype)
  if items[1] then
    numbers.check_fits(array.dtype)
    shapes.flat(array.values or array):put(places, cuda.stack(items))
  end
  return array
end

---@param dtype cuda.Dtype
function numbers.check_fits(dtype)
  check.that(dtypes.fractional(dtype) == dtype, 0,
    "a tracked number does not fit %s; use detach and item for a constant", dtype)
end

return numbers
