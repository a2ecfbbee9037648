-- The derivatives of elementwise operations.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local operands = require "cuda.autograd.operands"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local chain, divisor, identity, link = core.chain, operands.divisor, tape.identity, tape.link
local eq, sqrt, where, widen = cuda.eq, cuda.sqrt, cuda.where, dtypes.widen

for name in ("eq ne lt le gt ge"):gmatch "%S+" do
  operands.define(name, 2, nil, true)
end
for name in ("idiv band bor bxor shl shr"):gmatch "%S+" do
  operands.define(name, 2)
end
for name in ("floor ceil round trunc signbit isnan isinf isfinite bnot scale_for"):gmatch "%S+" do
  operands.define(name, 1)
end

-- The recurrence takes x past 10, where the asymptotic series has all the digits of a float64.
---@param x any
---@return any
local function digamma(x)
  local is_left = x:lt(0.5)
  local z, angle = where(is_left, 1 - x, x), math.pi * (x - x:round())
  local total = where(is_left, -math.pi * angle:cos() / angle:sin(), 0)
  for k = 0, 9 do
    total = total - 1 / (z + k)
  end
  local w, series = 1 / (z + 10), 0
  for _, term in ipairs { 1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12 } do
    series = (series + term) * (w * w)
  end
  return total - w:log() - w / 2 - series
end

---@param z any
---@return boolean
local function is_complex(z)
  return dtypes.kind(z) == "complex"
end

---@type table<string, fun(x: any): any>
local BY_INPUT = {
  expm1 = cuda.exp,
  log = function(x) return 1 / x end,
  log2 = function(x) return 1 / math.log(2) / x end,
  log10 = function(x) return 1 / math.log(10) / x end,
  log1p = function(x) return 1 / (1 + x) end,
  sin = cuda.cos,
  cos = function(x) return -x:sin() end,
  sinh = cuda.cosh,
  cosh = cuda.sinh,
  asin = function(x) return 1 / (sqrt(1 - x) * sqrt(1 + x)) end,
  acos = function(x) return -1 / (sqrt(1 - x) * sqrt(1 + x)) end,
  atan = function(x) return 1 / (1 + x * x) end,
  asinh = function(x) return 1 / (is_complex(x) and sqrt(1 + x * x) or x:hypot(1)) end,
  acosh = function(x) return 1 / (sqrt(x - 1) * sqrt(x + 1)) end,
  atanh = function(x) return 1 / ((1 - x) * (1 + x)) end,
  erf = function(x) return 2 / math.sqrt(math.pi) * cuda.exp(-(x * x)) end,
  erfc = function(x) return -2 / math.sqrt(math.pi) * cuda.exp(-(x * x)) end,
  lgamma = digamma,
}

---@type table<string, fun(y: any): any>
local BY_RESULT = {
  sqrt = function(y) return 0.5 / y end,
  exp = identity,
  tan = function(y) return 1 + y * y end,
  tanh = function(y) return 1 - y * y end,
  sigmoid = function(y) return y * (1 - y) end,
}

for _, derivatives in ipairs { BY_INPUT, BY_RESULT } do
  for name, derivative in pairs(derivatives) do
    local function pull(g, saved)
      return chain(g, derivative(widen(saved)))
    end
    operands.define(name, 1, function(y, x)
      link(y, x, pull, derivatives == BY_INPUT and x or y)
    end)
  end
end

local function by_sign(g, x)
  return is_complex(x) and chain(g, x:sign():conj()) or where(x:eq(0), 0, where(x:lt(0), -g, g))
end

operands.define("abs", 1, function(y, x)
  link(y, x, by_sign, x)
end)

-- A complex sign only turns.
local function turn_sign(g, y, z)
  return (g - y * (y:conj() * g):real()) / divisor(z:abs())
end

operands.define("sign", 1, function(y, x)
  link(y, is_complex(x) and x, turn_sign, y, x)
end)

operands.define("neg", 1, function(y, x)
  link(y, x, cuda.neg)
end)

operands.define("add", 2, function(y, a, b)
  link(y, a, identity)
  link(y, b, identity)
end)

operands.define("sub", 2, function(y, a, b)
  link(y, a, identity)
  link(y, b, cuda.neg)
end)

operands.define("mul", 2, function(y, a, b)
  link(y, a, chain, b)
  link(y, b, chain, a)
end)

local function by_cotangent(g, derivative) return chain(g, dtypes.conjugate(derivative)) end
local function by_derivative(g, cotangent) return dtypes.conjugate(chain(g, cotangent)) end

operands.define("chain", 2, function(y, cotangent, derivative)
  link(y, cotangent, by_cotangent, derivative)
  link(y, derivative, by_derivative, cotangent)
end)

-- An operand as precise as the cotangent, and complex if that is.
---@return any
local function like(g, operand)
  return dtypes.cast(operand, dtypes.is_half(g.dtype) and "float32" or g.dtype)
end

local function by_dividend(g, b) return chain(g, cuda.div(1, like(g, b))) end
local function by_divisor(g, b, y) return chain(g, -widen(y) / b) end

operands.define("div", 2, function(y, a, b)
  link(y, a, by_dividend, b)
  link(y, b, by_divisor, b, y)
end)

local function by_modulus(g, a, b) return chain(g, -cuda.idiv(like(g, a), like(g, b))) end

operands.define("mod", 2, function(y, a, b)
  link(y, a, identity)
  link(y, b, by_modulus, a, b)
end)

local function by_base(g, a, b)
  a, b = like(g, a), like(g, b)
  return chain(g, b == 2 and a + a or by_cotangent(b, cuda.pow(a, cuda.sub(b, 1))))
end

local function by_exponent(g, a, y)
  a = like(g, dtypes.is_array(a) and a or cuda.full({}, a))
  return chain(g, y * where(a:eq(0), 1, a):log())
end

operands.define("pow", 2, function(y, a, b)
  link(y, a, by_base, a, b)
  link(y, b, by_exponent, a, y)
end)

local function by_coordinate(g, other, own, sign)
  local radius = divisor(cuda.hypot(like(g, other), like(g, own)))
  return chain(g, other / radius * (sign / radius))
end

operands.define("atan2", 2, function(y, a, b)
  link(y, a, by_coordinate, b, a, 1)
  link(y, b, by_coordinate, a, b, -1)
end)

local function by_side(g, side, y) return chain(g, side / divisor(widen(y))) end

operands.define("hypot", 2, function(y, a, b)
  link(y, a, by_side, a, y)
  link(y, b, by_side, b, y)
end)

local function by_magnitude(g, a, y) return by_sign(where(y:signbit(), -g, g), a) end

operands.define("copysign", 2, function(y, a)
  link(y, a, by_magnitude, a, y)
end)

operands.define("nextafter", 2, function(y, a)
  link(y, a, identity)
end, true)

local function by_term(g, own, other)
  own, other = like(g, own), like(g, other)
  local gap = cuda.sub(own, other)
  return chain(g, where(eq(own, other) & gap:isnan(), 0, gap):sigmoid())
end

operands.define("logaddexp", 2, function(y, a, b)
  link(y, a, by_term, a, b)
  link(y, b, by_term, b, a)
end)

for name, loses in pairs { maximum = cuda.lt, minimum = cuda.gt } do
  local function pull(g, own, other)
    return where(loses(own, other), 0, where(eq(own, other), g * 0.5, g))
  end
  operands.define(name, 2, function(y, a, b)
    link(y, a, pull, a, b)
    link(y, b, pull, b, a)
  end)
end

local function unless(g, mask) return where(mask, 0, g) end
local function only_where(g, mask) return where(mask, g, 0) end

-- A value that is on a bound is its own, and the upper bound wins over the lower.
local function by_clamped(g, which, a, low, high)
  local is_below = low and cuda.lt(a, low)
  local is_above = high and cuda.gt(low and cuda.maximum(a, low) or a, high)
  if which == "a" then
    return unless(g, low and high and cuda.bor(is_below, is_above) or is_below or is_above)
  end
  return which == "high" and only_where(g, is_above) or unless(only_where(g, is_below), is_above)
end

operands.define("clamp", 3, function(y, a, low, high)
  low, high = low or false, high or false
  link(y, a, by_clamped, "a", a, low, high)
  link(y, low, by_clamped, "low", a, low, high)
  link(y, high, by_clamped, "high", a, low, high)
end)

operands.define("where", 3, function(y, mask, a, b)
  link(y, a, only_where, mask)
  link(y, b, unless, mask)
end)

operands.define(core.complex, 2, function(y, re, im)
  link(y, re, cuda.real)
  link(y, im, cuda.imag)
end)
