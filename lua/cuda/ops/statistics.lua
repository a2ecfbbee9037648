-- Reductions that are made of others, and those over several axes.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local reduce = require "cuda.internal.reduce"
local shapes = require "cuda.internal.shapes"
local without_nan = require "cuda.ops.without_nan"

local cuda = core.public
local count_along, keep_axes = reduce.count_along, reduce.keep_axes

---@param name string
---@param kind string the type of the array
---@param reducer cuda.Reducer
---@param options string? further ones
local function define_reduction(name, kind, reducer, options)
  local signature = ("%s(a: %s, %s%s})"):format(name, kind, reduce.AXES, options or "")
  define.composed(signature, function(a, axes, keep, out, option, skipnan)
    return reduce.call(2, keep_axes, skipnan and without_nan[name] or reducer, a, axes, keep, out,
      option)
  end)
end

for name in ("sum prod mean min max argmin argmax any all"):gmatch "%S+" do
  local function reducer(x, along, dtype)
    if dtype then
      return dtypes.cast(cuda[name](dtypes.cast(x, dtype), along), dtype), true
    end
    return cuda[name](dtypes.widen(x), along)
  end
  define.fallback(name, function(a, axes, keep, out, dtype, skipnan)
    if name ~= "sum" and name ~= "prod" then
      dtype, skipnan = nil, dtype
    end
    a = name == "prod" and not dtype and dtypes.cast(a, deliver.dtype_for(a.dtype, out)) or a
    return reduce.call(2, keep_axes, skipnan and without_nan[name] or reducer, a, axes, keep, out,
      dtype)
  end)
end

define_reduction("count_nonzero", "array", function(x, along)
  return (x.dtype == "bool" and x or x:ne(0)):sum(along)
end)

-- The distances from the mean, times a power of two that keeps them and their squares in range.
---@return any centred, any scale
local function centre(given, along)
  local x = dtypes.as_float(given)
  local mean = x:mean(along)
  local scale = core.scale_for(count_along(x, along) == 0 and mean or x:abs():max(along))
  if given.dtype ~= "int64" and given.dtype ~= "uint64" then
    return x * scale - mean * scale, scale
  end
  -- The bits that a double would lose are added once the mean has been taken away.
  local low = given & mean:abs():gt(2 ^ 52):astype(given.dtype) * 2047
  return (given - low - mean + low) * scale, scale
end

-- Gives the variance times the square of a scale. The drift makes up for the rounding of the mean.
---@param correction number?
---@return any variance, any scale
local function scaled_variance(x, along, correction)
  local centred, scale = centre(x, along)
  local drift = centred:mean(along)
  local spread = ((centred * centred):mean(along) - drift * drift):maximum(0)
  if (correction or 0) == 0 then
    return spread, scale
  end
  local count = cuda.type(x) == "jagged" and shapes.along(x:lengths(), 1, x.ndim)
    or count_along(x, along)
  local factor = cuda.where(cuda.gt(count, correction), cuda.div(count, count - correction), 0 / 0)
  return spread * dtypes.cast(factor, spread.dtype), scale
end

---@type cuda.Reducer
local function variance(x, ...)
  if dtypes.kind(x) == "complex" then
    return variance(x:real(), ...) + variance(x:imag(), ...)
  end
  local spread, scale = scaled_variance(x, ...)
  return spread / scale / scale
end

---@type cuda.Reducer
local function deviation(x, ...)
  if dtypes.kind(x) == "complex" then
    return deviation(x:real(), ...):hypot(deviation(x:imag(), ...))
  end
  local spread, scale = scaled_variance(x, ...)
  return spread:sqrt() / scale
end

define_reduction("var", "array", variance, ", correction: number, skipnan: boolean")
define_reduction("std", "array", deviation, ", correction: number, skipnan: boolean")

-- The greatest values weigh 1 each. They are counted apart, so that the rest is not lost beside
-- them.
define_reduction("logsumexp", "real array", function(x, along)
  x = dtypes.as_float(x)
  if count_along(x, along) == 0 then
    return x:sum(along):log()
  end
  local top = x:max(along)
  local weights = (x - top):exp()
  local is_top = weights:eq(1)
  local others = cuda.where(is_top, 0, weights):sum(along) + (is_top:sum(along) - 1):astype(x.dtype)
  return cuda.where(top:isfinite(), others:log1p() + top, top)
end)

---@param scan function
---@param initial function
---@return function
local function with_options(scan, initial)
  return function(a, axis, dtype, include_initial)
    axis = check.axis_along(2, axis, a)
    local result = dtype and dtypes.cast(scan(dtypes.cast(a, dtype), axis), dtype) or scan(a, axis)
    if not include_initial then
      return result
    end
    check.that(cuda.type(a) == "array", 4, "it needs a dense array")
    return cuda.concat({ initial(shapes.replace(a.shape, axis, 1), result.dtype), result }, axis)
  end
end

define.fallback("cumsum", with_options(cuda.cumsum, cuda.zeros))
define.composed("cumprod(a: array, axis?: integer, {axis, dtype: dtype, include_initial: boolean})",
  with_options(core.running_product, cuda.ones))
