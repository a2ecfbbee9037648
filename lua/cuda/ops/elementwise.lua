-- Elementwise operations that only compose others.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local parts = require "cuda.complex.parts"

local cuda = core.public
local mul, where = cuda.mul, cuda.where

---@param a any
---@return any
local function fraction(a)
  return dtypes.kind(a) == "integer" and mul(a, 1.0) or a
end

---@param a any
---@return any
local function truth(a)
  return dtypes.kind(a) == "bool" and a or dtypes.kind(a) ~= "bool" and cuda.ne(a, 0)
end

define.elementwise("positive", 1, function(a)
  return mul(a, 1)
end)

define.elementwise("square", 1, function(a)
  return mul(a, a)
end)

define.elementwise("reciprocal", 1, function(a)
  return cuda.div(1, a)
end)

define.elementwise("rsqrt", 1, function(a)
  return cuda.div(1, cuda.sqrt(a))
end)

-- Far to the left, exp(-a) would overflow while the result is still a subnormal number.
define.elementwise("sigmoid", 1, function(a)
  arguments.real(1, a)
  local small = cuda.exp(-cuda.abs(fraction(a)))
  return where(cuda.lt(a, 0), small, 1) / (1 + small)
end)

-- Scaled first, since the size may overflow where its parts do not.
---@param z any
---@return any
local function direction(z)
  local re, im = parts.of(1, z)
  local larger = cuda.maximum(cuda.abs(re), cuda.abs(im))
  local function scaled(part)
    return where(
      cuda.isinf(part),
      cuda.copysign(1, part),
      part / where(cuda.eq(larger, 0), 1, larger)
    )
  end
  re, im = scaled(re), scaled(im)
  local size = cuda.maximum(cuda.hypot(re, im), 1)
  return parts.join(re / size, im / size)
end

define.elementwise("sign", 1, function(a)
  if dtypes.kind(a) == "complex" then
    return direction(a)
  end
  local positive = where(cuda.gt(a, 0), 1, cuda.abs(a))
  return where(cuda.lt(a, 0), dtypes.facts[dtypes.of(a)].is_signed and -1 or 0, positive)
end)

define.elementwise("logaddexp", 2, function(a, b)
  arguments.real(1, a)
  arguments.real(2, b)
  local dtype = dtypes.fractional(dtypes.common(a, b))
  a, b = fraction(dtypes.cast(a, dtype)), fraction(dtypes.cast(b, dtype))
  local gap = where(cuda.eq(a, b), 0, cuda.abs(cuda.sub(a, b))) -- equal infinities have none
  return cuda.maximum(a, b) + cuda.log1p(cuda.exp(-gap))
end)

for name, on_bits in pairs { logical_and = "band", logical_or = "bor", logical_xor = "bxor" } do
  define.elementwise(name, 2, function(a, b)
    return cuda[on_bits](truth(a), truth(b))
  end)
end

define.elementwise("logical_not", 1, function(a)
  return cuda.bnot(truth(a))
end)

-- Neighbouring floats of one sign have neighbouring bits.
define.method("nextafter", function(a, b, out)
  for position = 1, 2 do
    local operand = select(position, a, b)
    arguments.expect(operand and dtypes.of(operand), position, operand, "array or number")
    arguments.real(position, operand)
  end
  local dtype = dtypes.fractional(dtypes.common(a, b))
  local function as_array(x)
    return dtypes.is_array(x) and dtypes.cast(x, dtype) or cuda.full({}, x, dtype)
  end
  local from, to = as_array(a), as_array(b)
  local start = where(from:eq(0), cuda.copysign(0, to), from)
  local bits = start:reinterpret("int" .. 8 * dtypes.facts[dtype].width)
  local moved = where(from:lt(to):ne(start:signbit()), bits + 1, bits - 1):reinterpret(dtype)
  local result = where(from:lt(to) | from:gt(to), moved, where(from:eq(to), to, from + to))
  local has_array = dtypes.is_array(a) or dtypes.is_array(b)
  return define.deliver(3, out, has_array and result or result:item())
end)

define.further("clamp", function(a, low, high, out)
  arguments.operand(1, a)
  if low ~= nil then
    return cuda.maximum(a, low, out)
  end
  return cuda.minimum(a, high == nil and a or high, out)
end)
