-- Reductions that are made of others, and those over several axes.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local merge_axes = require "cuda.internal.merge_axes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

---@alias (private) cuda.Reducer fun(x: any, along: table, ...): any

-- The primitives take any axes of a dense array, so those need not be made one.
---@type fun(slot: integer, a: any, axes: any, keep: boolean?): any, any, fun(result: any): any
local function keep_axes(slot, a, given, keep)
  if cuda.type(a) == "jagged" or a.ndim == 0 or given and not given[1] then
    return merge_axes(slot, a, given, keep)
  end
  local axes, chosen = check.axes(slot, given, a.ndim)
  local shape = {}
  for d, length in ipairs(a.shape) do
    shape[#shape + 1] = not chosen[d] and length or keep and 1 or nil
  end
  return a, axes[2] and axes or axes[1], function(result)
    return result:reshape(shape)
  end
end

-- `reducer` keeps the axes, and gets the further options. With no axis, `keep` or `out`, and no
-- table in the place of the axis, this gives a Lua value.
---@param slot integer that of the axis
---@param prepare function keep_axes, or merge_axes if the reducer needs a single one
---@param reducer cuda.Reducer
---@return any
local function reduce(slot, prepare, reducer, a, axes, keep, out, ...)
  local x, merged, shaped = prepare(slot, a, axes, keep)
  local is_half = dtypes.is_half(x.dtype)
  if out and dtypes.fractional(x.dtype) == x.dtype then
    x = dtypes.cast(x, deliver.dtype_for(x.dtype, out))
  end
  local result, has_dtype = reducer(x, { axis = merged, keep = true }, ...)
  result = shaped(result)
  if axes == nil and keep == nil and out == nil then
    return core.to_value(result)
  end
  local is_rounded = is_half and result.dtype == "float32" and not has_dtype and not out
  return deliver.exactly(slot + 2, out, is_rounded and result:astype(a.dtype) or result)
end

local AXES = "axis?: reduced, {axis, keep: boolean, out: out"

---@param name string
---@param kind string the type of the array
---@param reducer cuda.Reducer
---@param options string? further ones
local function define_reduction(name, kind, reducer, options)
  define.composed(("%s(a: %s, %s%s})"):format(name, kind, AXES, options or ""), function(...)
    return reduce(2, keep_axes, reducer, ...)
  end)
end

for name in ("sum prod mean min max argmin argmax any all"):gmatch "%S+" do
  local function reducer(x, along, dtype)
    if dtype then
      return dtypes.cast(cuda[name](dtypes.cast(x, dtype), along), dtype), true
    end
    return cuda[name](dtypes.widen(x), along)
  end
  define.fallback(name, function(a, axes, keep, out, dtype)
    a = name == "prod" and not dtype and dtypes.cast(a, deliver.dtype_for(a.dtype, out)) or a
    return reduce(2, keep_axes, reducer, a, axes, keep, out, dtype)
  end)
end

define_reduction("count_nonzero", "array", function(x, along)
  return (x.dtype == "bool" and x or x:ne(0)):sum(along)
end)

---@param x any
---@param along table
---@return integer? count of the values in each result, which jagged rows have none of
local function count_along(x, along)
  local shape, axis = x.shape, along.axis
  if math.type(axis) then
    return shape[axis]
  end
  local count = 1
  for _, d in ipairs(axis) do
    count = count * shape[d]
  end
  return count
end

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

define_reduction("var", "array", variance, ", correction: number")
define_reduction("std", "array", deviation, ", correction: number")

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

-- Going from the nearer end keeps the result between the two.
---@return any
local function interpolate(low, high, weight)
  local gap = high - low
  local between = cuda.where(cuda.lt(weight, 0.5), low + gap * weight, high - gap * (1 - weight))
  local mixed = cuda.where(low:eq(high), low, low * (1 - weight) + high * weight)
  return cuda.where(gap:isfinite(), between, mixed)
end

-- The sorted values on either side of a quantile, the greatest, and the weight of the second.
---@param q number
---@param axis integer
---@return any, any, any, any
local function bracket(sorted, q, axis)
  local count = sorted.shape[axis]
  local function ranked(rank)
    return dtypes.as_float(shapes.slice(sorted, axis, rank, rank))
  end
  local below, weight = math.modf(q * (count - 1))
  return ranked(below + 1), ranked(below + (weight > 0 and 2 or 1)), ranked(count), weight
end

---@param q number
---@return any, any, any, any
local function bracket_rows(sorted, q)
  local x, lengths = dtypes.as_float(sorted), sorted:lengths()
  local place = (lengths - 1) * (q + 0.0)
  local function ranked(rank)
    return rows.pick(x, rank:astype "int64", 0 / 0)
  end
  local weight = shapes.along((place - place:floor()):astype(x.dtype), 1, x.ndim - 1)
  return ranked(place:floor() + 1), ranked(place:ceil() + 1), ranked(lengths), weight
end

---@param q number
---@return cuda.Reducer
local function quantile(q)
  return function(x, along)
    if count_along(x, along) == 0 then
      return dtypes.as_float(x):mean(along)
    end
    local low, high, last, weight = (cuda.type(x) == "jagged" and bracket_rows or bracket)(
      x:sort(along.axis),
      q,
      along.axis
    )
    return cuda.where(last:isnan(), last, interpolate(low, high, weight))
  end
end

define.composed(("median(a: real array, %s})"):format(AXES), function(...)
  return reduce(2, merge_axes, quantile(0.5), ...)
end)

define.composed(("quantile(a: real array, q: number, %s})"):format(AXES), function(a, q, ...)
  check.that(q >= 0 and q <= 1, 2, "a quantile is from 0 to 1")
  return reduce(3, merge_axes, quantile(q), a, ...)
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
