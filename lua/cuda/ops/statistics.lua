-- Reductions that are made of others, and those over several axes.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

-- An array in which the chosen axes are one, that axis, and the shape of a reduction over them.
---@param position integer
---@param a any
---@param options table
---@return any, integer, integer[]
local function merge_axes(position, a, options)
  if cuda.type(a) == "jagged" then
    if options.axis == nil then
      return a.values, 1, options.keep and { 1, 1 } or {}
    end
    arguments.that(
      options.axis == 2 or options.axis == -1,
      position,
      "jagged arrays reduce along axis 2 only"
    )
    return a, 2, { #a, options.keep and 1 or nil }
  end
  local axes, chosen = arguments.axes(position, options.axis, a.ndim)
  table.sort(axes)
  local place, length, order, merged, result = axes[1] or 1, 1, {}, {}, {}
  for d, size in ipairs(a.shape) do
    if chosen[d] then
      length = length * size
    else
      order[#order + 1], merged[#merged + 1] = d, size
    end
    result[#result + 1] = not chosen[d] and size or options.keep and 1 or nil
  end
  for i, d in ipairs(axes) do
    table.insert(order, place + i - 1, d)
  end
  table.insert(merged, place, length)
  return axes[2] and shapes.reshape(a:transpose(order), merged) or a:reshape(merged), place, result
end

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
  local x, merged, shape = merge_axes(position, a, options)
  local result = reducer(x, { axis = merged, keep = true }, options):reshape(shape)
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
        or cuda[name](x, along)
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
  local count = cuda.type(x) == "jagged" and x:lengths():reshape { #x, 1 } or x.shape[along.axis]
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
  return cuda.type(x) == "array" and x.shape[along.axis] == 0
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
  axis = arguments.axis(2, arguments.given_axis(2, axis, -1), a.ndim or 2)
  local x, along = dtypes.as_float(a), { axis = axis, keep = true }
  local weights = (has_no_values(x, along) and x or x - x:max(along)):exp()
  return dtypes.cast(weights / weights:sum(along), dtypes.fractional(a.dtype))
end)

-- Going from the nearer end keeps the result between the two.
---@param weight number
---@return any
local function interpolate(low, high, weight)
  local gap = high - low
  local between = weight < 0.5 and low + gap * weight or high - gap * (1 - weight)
  local mixed = cuda.where(low:eq(high), low, low * (1 - weight) + high * weight)
  return cuda.where(gap:isfinite(), between, mixed)
end

---@param q number
---@return cuda.Reducer
local function quantile(q)
  return function(x, along)
    arguments.real(1, x)
    if has_no_values(x, along) then
      return dtypes.as_float(x):mean(along)
    end
    local sorted, count = x:sort(along.axis), x.shape[along.axis]
    local function ranked(rank)
      return dtypes.as_float(shapes.slice(sorted, along.axis, rank, rank))
    end
    local below, weight = math.modf(q * (count - 1))
    local low, last = ranked(below + 1), ranked(count)
    local high = weight > 0 and ranked(below + 2) or low
    return cuda.where(last:isnan(), last, interpolate(low, high, weight))
  end
end

local PLAIN = options_with()

define.dense("median", function(a, axis, options)
  return reduce(2, PLAIN, quantile(0.5), a, axis, options)
end)

define.dense("quantile", function(a, q, axis, options)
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
    axis = arguments.axis(2, options.axis or -1, a.ndim or 2)
    local dtype = options.dtype and arguments.dtype(2, options.dtype)
    local result = dtype and dtypes.cast(scan(dtypes.cast(a, dtype), axis), dtype) or scan(a, axis)
    if not options.include_initial then
      return result
    end
    arguments.dense(1, a)
    return cuda.concat({ initial(shapes.replace(a.shape, axis, 1), result.dtype), result }, axis)
  end
end

define.further("cumsum", with_options(cuda.cumsum, cuda.zeros))
define.common("cumprod", with_options(core.running_product, cuda.ones))
