-- Elementwise operations that only compose others.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local parts = require "cuda.complex.parts"

local cuda = core.public
local mul, where = cuda.mul, cuda.where

---An operation on one or two operands and an optional `out`. `fn` gets halves as float32.
---@param name string
---@param parameters string
---@param fn function
local function elementwise(name, parameters, fn)
  local is_binary = parameters:find ","
  define.composed(("%s(%s, out?: out, {out})"):format(name, parameters), function(a, b, out)
    if not is_binary then
      b, out = nil, b
    end
    local dtype = dtypes.common(a, b)
    local wide = dtypes.is_half(dtype) and "float32" or dtype
    if dtypes.fractional(dtype) == dtype then
      wide = deliver.dtype_for(wide, out)
    end
    if wide ~= dtype then
      a, b = dtypes.cast(a, wide), dtypes.cast(b, wide)
    end
    local result = fn(a, b)
    local is_rounded = not out and dtypes.is_half(dtype) and dtypes.kind(result) == "float"
    return deliver.to(is_binary and 3 or 2, out, is_rounded and result:astype(dtype) or result)
  end)
end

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

define.composed("positive(a: operand, out?: out, {out})", function(a, out)
  return mul(a, 1, out)
end)

define.composed("square(a: operand, out?: out, {out})", function(a, out)
  return mul(a, a, out)
end)

define.composed("reciprocal(a: operand, out?: out, {out})", function(a, out)
  return cuda.div(1, a, out)
end)

elementwise("rsqrt", "a: operand", function(a)
  return cuda.div(1, cuda.sqrt(a))
end)

-- Far to the left, exp(-a) would overflow while the result is still a subnormal number.
elementwise("sigmoid", "a: real operand", function(a)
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

elementwise("sign", "a: operand", function(a)
  if dtypes.kind(a) == "complex" then
    return direction(a)
  end
  local positive = where(cuda.gt(a, 0), 1, cuda.abs(a))
  return where(cuda.lt(a, 0), dtypes.facts[dtypes.of(a)].is_signed and -1 or 0, positive)
end)

elementwise("logaddexp", "a: real operand, b: real operand", function(a, b)
  local dtype = dtypes.fractional(dtypes.common(a, b))
  a, b = fraction(dtypes.cast(a, dtype)), fraction(dtypes.cast(b, dtype))
  local gap = where(cuda.eq(a, b), 0, cuda.abs(cuda.sub(a, b))) -- equal infinities have none
  return cuda.maximum(a, b) + cuda.log1p(cuda.exp(-gap))
end)

for name, on_bits in pairs { logical_and = "band", logical_or = "bor", logical_xor = "bxor" } do
  elementwise(name, "a: operand, b: operand", function(a, b)
    return cuda[on_bits](truth(a), truth(b))
  end)
end

elementwise("logical_not", "a: operand", function(a)
  return cuda.bnot(truth(a))
end)

-- Neighbouring floats of one sign have neighbouring bits.
define.composed("nextafter(a: real operand, b: real operand, out?: out, {out})", function(a, b, out)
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
  return deliver.to(3, out, has_array and result or result:item())
end)

-- Lua's own comparisons, which the binding lets through for single values.
for name, compare in pairs { __lt = cuda.lt, __le = cuda.le } do
  core.define(define.named(name), "plain", function(a, b)
    local holds = compare(a, b)
    return holds == true or holds and holds:item()
  end)
end

define.fallback("clamp", function(a, low, high, out)
  if low ~= nil then
    return cuda.maximum(a, low, { out = out })
  end
  return cuda.minimum(a, high == nil and a or high, { out = out })
end)
