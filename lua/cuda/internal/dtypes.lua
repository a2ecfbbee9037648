-- What the Lua layer knows of dtypes, and how it moves arrays between them.
local core = require "cuda.core"

local dtype_of = core.dtype_of

local dtypes = {}

---@class (private) cuda.DtypeFacts
---@field kind "bool"|"integer"|"float"|"complex"
---@field native cuda.Dtype what arithmetic on it, or on its parts, is done in
---@field width integer
---@field digits integer
---@field exponent_bits integer
---@field is_signed boolean

---@type table<any, cuda.DtypeFacts>
dtypes.facts = core.dtypes()

local KINDS = { bool = 1, integer = 2, float = 3, complex = 4 }
local OF_VALUES = { boolean = "bool", integer = "int64", float = "float64" }

---@param value any
---@return boolean
function dtypes.is_array(value)
  return dtype_of(value) ~= nil
end

---@param value any
---@return boolean
function dtypes.is_complex_value(value)
  return type(value) == "table" and (rawget(value, "re") or rawget(value, "im")) ~= nil
end

---@param value any
---@return boolean
function dtypes.is_list(value)
  return type(value) == "table" and not dtypes.is_complex_value(value)
end

---Whether it is a Lua value, or an array that stands for one under `grad`.
---@param value any
---@return boolean
function dtypes.is_value(value)
  local dtype, is_number = dtype_of(value)
  return is_number or not dtype and not dtypes.is_list(value)
end

---The dtype of an array or a Lua value; nil for anything else.
---@param value any
---@return any
function dtypes.of(value)
  return dtype_of(value)
    or dtypes.is_complex_value(value) and "complex128"
    or OF_VALUES[math.type(value) or type(value)]
end

---@param value any an array or a Lua value
---@return string?
function dtypes.kind(value)
  local facts = dtypes.facts[dtypes.of(value)]
  return facts and facts.kind
end

---@param dtype cuda.Dtype
---@return boolean
function dtypes.is_half(dtype)
  return dtypes.facts[dtype].kind == "float" and dtypes.facts[dtype].width == 2
end

---Arrays and dtypes promote each other. A Lua value counts only where it is of a higher kind.
---@param ... any
---@return cuda.Dtype
function dtypes.common(...)
  local strong, weak = "bool", "bool"
  for _, item in ipairs { ... } do
    local dtype, is_number = dtype_of(item)
    if dtype and not is_number or type(item) == "string" then
      strong = core.promote(strong, dtype or item)
    else
      weak = core.promote(weak, dtypes.of(item))
    end
  end
  local kind = dtypes.facts[strong].kind
  if KINDS[dtypes.facts[weak].kind] <= KINDS[kind] then
    return strong
  end
  return kind == "float" and core.promote(strong, "complex64") or weak
end

---Like astype, but an array of that dtype, or a Lua value, is left as it is.
---@param value any
---@param dtype cuda.Dtype
---@return any
function dtypes.cast(value, dtype)
  return (dtype_of(value) or dtype) ~= dtype and value:astype(dtype) or value
end

---Halves become float32.
---@param value any
---@return any
function dtypes.widen(value)
  local dtype = dtype_of(value)
  return dtype and dtypes.is_half(dtype) and value:astype "float32" or value
end

---Like conj, but a real array is left as it is.
---@param array any
---@return any
function dtypes.conjugate(array)
  return dtypes.kind(array) == "complex" and core.public.conj(array) or array
end

---The dtype of a fraction of such values.
---@param dtype cuda.Dtype
---@return cuda.Dtype
function dtypes.fractional(dtype)
  return dtypes.facts[dtype].exponent_bits > 0 and dtype or "float64"
end

---An array in the dtype that fractions of its values are computed in.
---@param array any
---@return any
function dtypes.as_float(array)
  return dtypes.widen(dtypes.cast(array, dtypes.fractional(dtype_of(array) or array.dtype)))
end

---@param dtype cuda.Dtype
---@return false|integer
function dtypes.zero(dtype)
  return dtype ~= "bool" and 0
end

return dtypes
