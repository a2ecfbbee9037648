-- median and quantile.
local along_axis = require "cuda.internal.along_axis"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local merge_axes = require "cuda.internal.merge_axes"
local reduce = require "cuda.internal.reduce"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

-- Going from the nearer end keeps the result between the two.
---@return any
local function interpolate(low, high, weight)
  local gap = high - low
  local between = cuda.where(cuda.lt(weight, 0.5), low + gap * weight, high - gap * (1 - weight))
  local mixed = cuda.where(low:eq(high), low, low * (1 - weight) + high * weight)
  return cuda.where(gap:isfinite(), between, mixed)
end

-- Gives a function from ranks to values, and how many of each line count. NaN is sorted last.
---@return fun(ranks: any): any
---@return any
local function ranking(x, along, skipnan)
  local axis, sorted = along.axis, x:sort(along.axis)
  local counts = skipnan and dtypes.kind(x) == "float" and x:eq(x):sum(along)
  if cuda.type(x) == "array" then
    return function(ranks)
      return dtypes.as_float(counts and sorted:take_along_axis(ranks:maximum(1), axis)
        or shapes.slice(sorted, axis, ranks, ranks))
    end, counts or x.shape[axis]
  end
  -- A rank for each element of an item picks by itself.
  return function(ranks)
    local values = dtypes.as_float(sorted.values)
    if #values == 0 then
      return cuda.full(shapes.replace(values.shape, 1, #x, 1), 0 / 0, values.dtype)
    end
    local places = (shapes.along(rows.starts(x), 1, x.ndim) + ranks):clamp(1, #values)
    local picked = counts and along_axis.take(values, places:squeeze(2), 1):expand_dims(2)
      or values:take(places:reshape { #x, 1 })
    return cuda.where(shapes.along(x:lengths(), 1, x.ndim):gt(0), picked, 0 / 0)
  end, counts or shapes.along(x:lengths(), 1, x.ndim)
end

-- Sorts once, for any number of quantiles.
---@return fun(q: number): any
local function quantiles_of(x, along, skipnan)
  if reduce.count_along(x, along) == 0 then
    return function()
      return dtypes.as_float(x):mean(along)
    end
  end
  local ranked, counts = ranking(x, along, skipnan)
  local last = ranked(counts)
  return function(q)
    local place = (counts - 1) * (q + 0.0)
    local below, above = cuda.floor(place), cuda.ceil(place)
    local weight = dtypes.cast(place - below, last.dtype)
    local function value_at(rank)
      return ranked(math.type(rank) and math.tointeger(rank) + 1 or rank:astype "int64" + 1)
    end
    return cuda.where(last:isnan(), last, interpolate(value_at(below), value_at(above), weight))
  end
end

---@type cuda.Reducer
local function quantile(x, along, q, skipnan)
  return quantiles_of(x, along, skipnan)(q)
end

local OPTIONS = reduce.AXES .. ", skipnan: boolean})"

define.composed("median(a: real array, " .. OPTIONS, function(a, axes, keep, out, skipnan)
  return reduce.call(2, merge_axes, quantile, a, axes, keep, out, 0.5, skipnan)
end)

local QUANTILE = "quantile(a: real array, q: number|list, " .. OPTIONS

define.composed(QUANTILE, function(a, q, axes, keep, out, skipnan)
  local list = type(q) == "table" and check.list(2, q) or { q }
  check.that(list[1], 2, "the list is empty")
  for _, each in ipairs(list) do
    check.that(math.type(each) and each >= 0 and each <= 1, 2, "a quantile is from 0 to 1")
  end
  if math.type(q) then
    return reduce.call(3, merge_axes, quantile, a, axes, keep, out, q, skipnan)
  end
  local x, axis, shaped = merge_axes(3, a, axes, keep)
  local at = quantiles_of(x, { axis = axis, keep = true }, skipnan)
  for i, each in ipairs(list) do
    list[i] = shaped(at(each))
    check.that(not list[i].values, 2, "along an inner axis of jagged rows, take one at a time")
  end
  local all = cuda.stack(list)
  return deliver.exactly(5, out, out and all or dtypes.cast(all, dtypes.fractional(a.dtype)))
end)
