-- Reductions that are made of others, and those over several axes.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local merge_axes = require "cuda.ops.axes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

---@param extra table<string, string>?
---@return table<string, string>
local function options_with(extra)
  local known = { axis = "any", keep = "boolean", out = "userdata" }
  for name, kind in pairs(extra or {}) do
    known[name] = kind
  end
  return known
end

---@alias (private) cuda.Reducer fun(x: any, along: table, options: table): any

-- `reducer` keeps the axis. With neither an axis nor a table in its place, this gives a Lua value.
---@param position integer
---@param known table<string, string>
---@param reducer cuda.Reducer
---@return any
local function reduce(position, known, reducer, a, axis, options)
  options = arguments.bare(position, "axis", known, axis, options)
  local x, merged, shaped = merge_axes(position, a, options)
  local result = shaped(reducer(x, { axis = merged, keep = true }, options))
  if axis == nil and options.axis == nil and options.keep == nil and options.out == nil then
    return result:item()
  end
  local is_rounded = dtypes.is_half(x.dtype) and result.dtype == "float32" and not options.dtype
  return define.deliver_exactly(
    position,
    options.out,
    is_rounded and result:astype(x.dtype) or result
  )
end

---@param name string
---@param reducer cuda.Reducer
---@param extra table<string, string>?
local function define_reduction(name, reducer, extra)
  local known = options_with(extra)
  define.common(name, function(a, axis, options)
    return reduce(2, known, reducer, a, axis, options)
  end)
end

for name in ("sum prod mean min max argmin argmax any all"):gmatch "%S+" do
  local known = options_with((name == "sum" or name == "prod") and { dtype = "string" } or nil)
  define.further(name, function(a, axis, options)
    arguments.array(1, a)
    return reduce(2, known, function(x, along, given)
      local dtype = given.dtype and arguments.dtype(2, given.dtype)
      return dtype and dtypes.cast(cuda[name](dtypes.cast(x, dtype), along), dtype)
        or cuda[name](dtypes.widen(x), along)
    end, a, axis, options)
  end)
end

define_reduction("count_nonzero", function(x, along)
  return (x.dtype == "bool" and x or x:ne(0)):sum(along)
end)

-- The second term makes up for the rounding of the mean.
---@type cuda.Reducer
local function variance(x, along, options)
  if dtypes.kind(x) == "complex" then
    return variance(x:real(), along, options) + variance(x:imag(), along, options)
  end
  x = dtypes.as_float(x)
  local centred = x - x:mean(along)
  local drift = centred:mean(along)
  local spread = ((centred * centred):mean(along) - drift * drift):maximum(0)
  local correction = options.correction or 0
  if correction == 0 then
    return spread
  end
  local count = cuda.type(x) == "jagged" and shapes.along(x:lengths(), 1, x.ndim)
    or x.shape[along.axis]
  local factor = cuda.where(cuda.gt(count, correction), cuda.div(count, count - correction), 0 / 0)
  return spread * dtypes.cast(factor, x.dtype)
end

define_reduction("var", variance, { correction = "number" })

define_reduction("std", function(...)
  return variance(...):sqrt()
end, { correction = "number" })

---@param x any
---@param along table
---@return boolean
local function has_no_values(x, along)
  return x.shape[along.axis] == 0
end

define_reduction("logsumexp", function(x, along)
  arguments.real(1, x)
  x = dtypes.as_float(x)
  if has_no_values(x, along) then
    return x:sum(along):log()
  end
  local top = x:max(along)
  top = cuda.where(top:isfinite(), top, 0)
  return (x - top):exp():sum(along):log() + top
end)

define.common("softmax", function(a, axis)
  arguments.real(1, a)
  axis = arguments.axis_along(2, arguments.given_axis(2, axis), a)
  local x, along = dtypes.as_float(a), { axis = axis, keep = true }
  -- Composed, it reads the values three times and keeps totals even for empty rows.
  if cuda.type(a) == "jagged" and axis == 2 and (a.ndim == 2 or #a > #a.values) then
    return dtypes.cast(core.softmax_rows(x), dtypes.fractional(a.dtype))
  end
  local weights = (has_no_values(x, along) and x or x - x:max(along)):exp()
  return dtypes.cast(weights / weights:sum(along), dtypes.fractional(a.dtype))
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
    arguments.real(1, x)
    if has_no_values(x, along) then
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

local PLAIN = options_with()

define.common("median", function(a, axis, options)
  return reduce(2, PLAIN, quantile(0.5), a, axis, options)
end)

define.common("quantile", function(a, q, axis, options)
  arguments.expect(math.type(q), 2, q, "number")
  arguments.that(q >= 0 and q <= 1, 2, "a quantile is from 0 to 1")
  return reduce(3, PLAIN, quantile(q), a, axis, options)
end)

local SCAN_OPTIONS = { axis = "any", dtype = "string", include_initial = "boolean" }

---@param scan function
---@param initial function
---@return function
local function with_options(scan, initial)
  return function(a, axis, options)
    arguments.array(1, a)
    options = arguments.bare(2, "axis", SCAN_OPTIONS, axis, options)
    axis = arguments.axis_along(2, options.axis, a)
    local dtype = options.dtype and arguments.dtype(2, options.dtype)
    local result = dtype and dtypes.cast(scan(dtypes.cast(a, dtype), axis), dtype) or scan(a, axis)
    if not options.include_initial then
      return result
    end
    arguments.that(cuda.type(a) == "array", 2, "option 'include_initial' needs a dense array")
    return cuda.concat({ initial(shapes.replace(a.shape, axis, 1), result.dtype), result }, axis)
  end
end

define.further("cumsum", with_options(cuda.cumsum, cuda.zeros))
define.common("cumprod", with_options(core.running_product, cuda.ones))
