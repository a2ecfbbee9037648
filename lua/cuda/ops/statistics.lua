-- Reductions that are made of others, and those over several axes.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local reduce = require "cuda.internal.reduce"
local shapes = require "cuda.internal.shapes"
local variance = require "cuda.ops.variance"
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

define_reduction("var", "array", variance.var, ", correction: number, skipnan: boolean")
define_reduction("std", "array", variance.std, ", correction: number, skipnan: boolean")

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
