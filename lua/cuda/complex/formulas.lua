-- Functions of x + iy, on arrays of one float dtype. The branch cuts, signed zeros and infinities
-- are C's. The inverse sines and tanh are from W. Kahan, "Branch cuts for complex elementary
-- functions".
local core = require "cuda.core"

local cuda = core.public
local copysign, hypot, where = cuda.copysign, cuda.hypot, cuda.where

local LOG_2 = math.log(2)

---@type table<string, fun(x: any, y: any): any, any>
local formulas = {}

-- A power of 4 that takes a number away from the ends of the dtype's range.
---@return any
local function scale_for(x, y)
  local limits, size = cuda.finfo(x), cuda.maximum(x:abs(), y:abs())
  local is_tiny = size:lt(limits.smallest_normal):astype(x.dtype)
  return where(size:gt(limits.max / 4), 0.25, 1 + is_tiny * 2.0 ^ 54)
end

-- Whether 1 is lost beside it.
---@return any
local function is_large(x, y)
  local bound = 1 / cuda.finfo(x).eps
  return x:abs():gt(bound) | y:abs():gt(bound)
end

-- Smith's method, on numbers that have been scaled so that no sum overflows.
---@return any, any
local function divide(a, b, c, d)
  local above, below = scale_for(a, b), scale_for(c, d)
  a, b, c, d = a * above, b * above, c * below, d * below
  local is_wide = c:abs():ge(d:abs())
  local major, minor = where(is_wide, c, d), where(is_wide, d, c)
  local x, y = where(is_wide, a, b), where(is_wide, b, a)
  local ratio = where(minor:eq(0) | minor:isinf(), 0, minor / major)
  local size, rescale = major + where(minor:isinf(), 0, minor) * ratio, below / above
  local across = y - x * ratio
  return (x + y * ratio) / size * rescale, where(is_wide, across, -across) / size * rescale
end

function formulas.sqrt(x, y)
  local scale = scale_for(x, y)
  local major = (((x * scale):abs() + hypot(x * scale, y * scale)) * 0.5):sqrt() / scale:sqrt()
  local minor = where(major:eq(0), 0, y:abs() / major * 0.5)
  major, minor = where(y:isinf(), math.huge, major), where(y:isinf(), math.huge, minor)
  return where(x:lt(0), minor, major), copysign(where(x:lt(0), major, minor), y)
end

function formulas.log(x, y)
  local scale = scale_for(x, y)
  local major, minor = cuda.maximum(x:abs(), y:abs()), cuda.minimum(x:abs(), y:abs())
  local near_one = ((major - 1) * (major + 1) + minor * minor):log1p() * 0.5
  local elsewhere = hypot(x * scale, y * scale):log() - scale:log()
  return where(major:gt(0.5) & major:lt(2), near_one, elsewhere), y:atan2(x)
end

for name, base in pairs { log2 = 2, log10 = 10 } do
  formulas[name] = function(x, y)
    local re, im = formulas.log(x, y)
    return re / math.log(base), im / math.log(base)
  end
end

function formulas.log1p(x, y)
  local re, im = formulas.log(x + 1, y)
  return where(hypot(x, y):lt(0.5), (x * (x + 2) + y * y):log1p() * 0.5, re), im
end

-- At an infinite x, C takes an angle that is not finite as having some cosine.
---@return any
local function cosine(x, y)
  return where(x:isinf() & ~y:isfinite(), 1, y:cos())
end

-- Each factor takes half of the exponent, so that only a result that is too large overflows.
function formulas.exp(x, y)
  local is_split = x:gt(64)
  local first = where(is_split, x * 0.5, x):exp()
  local second = where(is_split, first, 1)
  local im = where(x:eq(-math.huge) & ~y:isfinite(), 0, first * y:sin() * second)
  return first * cosine(x, y) * second, where(y:eq(0), y, im)
end

function formulas.expm1(x, y)
  local re, im = formulas.exp(x, y)
  local half_sine = (y * 0.5):sin()
  return where(x:abs():lt(1), x:expm1() * y:cos() - 2 * half_sine * half_sine, re - 1), im
end

-- sinh x and cosh x, each divided by the third result, which is 1 unless they might overflow.
---@return any, any, any
local function hyperbolic(x)
  local is_split, half = x:abs():gt(64), (x:abs() * 0.5):exp()
  return where(is_split, copysign(half * 0.5, x), x:sinh()),
    where(is_split, half * 0.5, x:cosh()),
    where(is_split, half, 1)
end

function formulas.sinh(x, y)
  local sinh, cosh, rest = hyperbolic(x)
  local re = where(x:eq(0) & ~y:isfinite(), x, sinh * cosine(x, y) * rest)
  return re, where(y:eq(0), y, cosh * y:sin() * rest)
end

function formulas.cosh(x, y)
  local sinh, cosh, rest = hyperbolic(x)
  local im = where(x:eq(0) & ~y:isfinite(), 0, sinh * y:sin() * rest)
  return cosh * cosine(x, y) * rest, where(y:eq(0), y * copysign(1, x), im)
end

function formulas.tanh(x, y)
  local tan, sinh, is_flat = y:tan(), x:sinh(), x:abs():gt(20)
  local secant2 = 1 + tan * tan
  local size = 1 + secant2 * sinh * sinh
  local re = where(is_flat, copysign(1, x), secant2 * x:cosh() * sinh / size)
  local im = where(is_flat, 4 * tan / secant2 * (-2 * x:abs()):exp(), tan / size)
  im = where(x:isinf() & ~y:isfinite(), 0, im)
  return where(x:eq(0), x, re), where(y:eq(0), y, im)
end

-- The real parts of asin and acos, and the imaginary part of asin.
---@return any, any, any
local function inverse_sines(x, y)
  local a, b = formulas.sqrt(1 - x, -y)
  local c, d = formulas.sqrt(1 + x, y)
  local is_far = is_large(x, y)
  local asin = x:atan2(where(is_far, y:abs(), a * c - b * d))
  local acos = where(is_far, y:abs():atan2(x), 2 * a:atan2(c))
  local im = where(is_far, hypot(x * 0.5, y * 0.5):log() + 2 * LOG_2, (a * d - b * c):asinh())
  return where(x:eq(0), x, asin), where(x:eq(0), math.pi / 2, acos), copysign(im, y)
end

function formulas.asin(x, y)
  local re, _, im = inverse_sines(x, y)
  return re, im
end

function formulas.acos(x, y)
  local _, re, im = inverse_sines(x, y)
  return re, -im
end

function formulas.acosh(x, y)
  local _, im, re = inverse_sines(x, y)
  return re:abs(), copysign(im, y)
end

function formulas.atanh(x, y)
  local size, is_far, half = x:abs(), is_large(x, y), hypot(x * 0.5, y * 0.5)
  local gap = 1 - size
  local re = (4 * size / (gap * gap + y * y)):log1p() * 0.25
  re = where(gap:eq(0) & y:abs():lt(1), (hypot(2, y):log() - y:abs():log()) * 0.5, re)
  re = where(is_far, where(half:isinf(), 0, size * 0.25 / half / half), re)
  local im =
    where(is_far & ~y:isnan(), copysign(math.pi, y), (2 * y):atan2(gap * (1 + size) - y * y))
  return copysign(where(x:eq(0), 0, re), x), im * 0.5
end

-- These odd functions are their twins with the parts exchanged.
for name, twin in pairs { sin = "sinh", tan = "tanh", asinh = "asin", atan = "atanh" } do
  formulas[name] = function(x, y)
    local im, re = formulas[twin](y, x)
    return re, im
  end
end

function formulas.cos(x, y)
  return formulas.cosh(-y, x)
end

function formulas.neg(x, y)
  return -x, -y
end

function formulas.round(x, y)
  return x:round(), y:round()
end

formulas.abs = hypot

function formulas.isnan(x, y)
  return x:isnan() | y:isnan()
end

function formulas.isinf(x, y)
  return x:isinf() | y:isinf()
end

function formulas.isfinite(x, y)
  return x:isfinite() & y:isfinite()
end

return { unary = formulas, divide = divide }
