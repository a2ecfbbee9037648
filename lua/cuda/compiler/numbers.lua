-- Numbers, as typed code. One that is an integer on some paths and a float on others has the form
-- "number" and three slots: its value as a float, its value as an integer, and whether it is that
-- integer. Most code reads only the first, and `tidy` then drops the others.
local Code = require "cuda.compiler.code"
local values = require "cuda.compiler.values"

local TRUE, FALSE = Code.TRUE, Code.FALSE

local numbers = {}

---Ends the call with an error unless the value is a number.
---@param code cuda.Code
---@param value cuda.Known
---@return cuda.Known
function numbers.demand(code, value)
  if not values.is_number(value) then
    values.refuse(code, value, "number", "uses %s where it needs a number")
  end
  values.demand(code, value, "number")
  return value
end

---@param code cuda.Code
---@param value cuda.Known
---@return cuda.Slot
function numbers.real(code, value)
  return code:real(numbers.demand(code, value)[1])
end

---The integer means nothing where the number is a float.
---@param code cuda.Code
---@param number cuda.Known
---@return cuda.Slot is_integer, cuda.Slot integer
function numbers.split(code, number)
  return values.part(code, number, "number", 3, "B"), values.part(code, number, "number", 2, "I")
end

---@param is_integer cuda.Slot
---@param integer cuda.Slot
---@param real cuda.Slot
---@return cuda.Known
function numbers.join(is_integer, integer, real)
  return is_integer == TRUE and values.of_slot(integer)
    or is_integer == FALSE and values.of_slot(real)
    or values.of("number", real, integer, is_integer)
end

---Whether a float is sure to hold it.
---@param number cuda.Known
---@return boolean
function numbers.is_exact(number)
  return number.form == "float" or number.low ~= nil
end

---@param code cuda.Code
---@param number cuda.Known
---@param test string? the step that asks whether a float converts, by default to an int64
---@param conversion string?
---@return cuda.Slot converts, cuda.Slot integer
function numbers.to_integer(code, number, test, conversion)
  if number.form == "integer" then
    return TRUE, number[1]
  end
  local converts, converted =
    code:emit(test or "is_whole", number[1]), code:emit(conversion or "integer", number[1])
  if numbers.is_exact(number) and not test then
    return converts, converted
  end
  local is_integer, integer = numbers.split(code, number)
  return code:either(is_integer, converts), code:choose(is_integer, integer, converted)
end

---@param code cuda.Code
---@param value cuda.Known
---@return cuda.Slot
function numbers.integer(code, value)
  local converts, integer = numbers.to_integer(code, numbers.demand(code, value))
  code:check(converts, "integer")
  return integer
end

---Compares an integer with a float exactly, as Lua does.
---@param code cuda.Code
---@param name "eq"|"lt"|"le"
---@param a cuda.Known
---@param b cuda.Known
---@return cuda.Slot
function numbers.compare(code, name, a, b)
  local compare, of_slot = numbers.compare, values.of_slot
  if a.form == "integer" and b.form == "integer" then
    return code:emit("i" .. name, a[1], b[1])
  elseif numbers.is_exact(a) and numbers.is_exact(b) then
    return code:emit(name, code:real(a[1]), code:real(b[1]))
  elseif a.form == "number" and not a.low then
    return code:choose(a[3], compare(code, name, of_slot(a[2]), b),
      compare(code, name, of_slot(a[1]), b))
  elseif b.form == "number" and not b.low then
    return code:choose(b[3], compare(code, name, a, of_slot(b[2])),
      compare(code, name, a, of_slot(b[1])))
  elseif a.form == "integer" then
    return code:emit(name, code:emit("order", a[1], b[1]), code:number(0.0))
  end
  return code:emit(name, code:number(0.0), code:emit("order", b[1], a[1]))
end

return numbers
