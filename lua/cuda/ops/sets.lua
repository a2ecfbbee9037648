-- Searching, counting and distinct values.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

---@param position integer
---@param value any an array, a Lua value or a list
---@param beside any
---@return any
local function as_array(position, value, beside)
  if dtypes.is_array(value) then
    return value
  end
  arguments.expect(type(value) == "table" or dtypes.of(value), position, value, "array or number")
  local array = dtypes.of(value) and cuda.full({}, value) or cuda.array(value)
  -- Lua numbers adapt as they do in a comparison.
  if dtypes.of(beside) == "uint64" and dtypes.kind(array) == "integer" then
    return array:reinterpret "uint64"
  end
  local adapts = dtypes.of(beside)
    and dtypes.fractional(dtypes.of(beside)) == dtypes.of(beside)
    and dtypes.fractional(array.dtype) == array.dtype
  return adapts
      and dtypes.cast(
        array,
        dtypes.common(beside, array.dtype == "complex128" and { re = 0 } or 0.0)
      )
    or array
end

---@param sorted any
---@param values any
---@param after_equals boolean?
---@return any
local function search(sorted, values, after_equals)
  local dtype = dtypes.facts[dtypes.common(sorted, values)].native
  if dtype ~= "float64" or dtypes.kind(sorted) ~= "integer" or dtypes.kind(values) ~= "integer" then
    return core.search(dtypes.cast(sorted, dtype), dtypes.cast(values, dtype), after_equals)
  end
  -- No dtype holds both uint64 and signed integers. What only one side holds lies beyond the other.
  dtype = sorted.dtype == "uint64" and "uint64" or "int64"
  local places = core.search(dtypes.cast(sorted, dtype), values:astype(dtype), after_equals)
  return cuda.where(values:astype("int64"):lt(0), dtype == "uint64" and 1 or #sorted + 1, places)
end

define.dense("searchsorted", function(sorted, values, options)
  options = arguments.options(3, options, { side = "string", sorter = "any" })
  arguments.that(
    (options.side or "left") == "left" or options.side == "right",
    3,
    "side is 'left' or 'right'"
  )
  sorted = options.sorter ~= nil and sorted:take(arguments.indices(3, options.sorter)) or sorted
  arguments.vector(1, sorted)
  local wanted = as_array(2, values, sorted)
  arguments.real(1, sorted)
  arguments.real(2, wanted)
  local places = search(sorted, wanted, options.side == "right")
  return type(values) ~= "table" and not dtypes.is_array(values) and places:item() or places
end)

-- Narrower counts are quicker to add to.
---@param keys any
---@param n integer
---@return any
local function count(keys, n)
  return cuda.zeros(n, keys.size < 1 << 32 and "uint32" or "int64"):put(keys, 1, "add")
end

define.dense("bincount", function(keys, n, options)
  local weights = arguments.options(3, options, { weights = "any" }).weights
  keys, n = arguments.indices(1, keys), arguments.count(2, n)
  if weights == nil then
    return count(keys, n):astype "int64"
  end
  arguments.dense(3, weights)
  local kind = dtypes.kind(weights)
  local wide = kind == "float" and "float64" or kind == "complex" and "complex128"
  local totals = cuda.zeros(n, wide or weights.dtype:find "^u" and "uint64" or "int64")
  totals:put(keys, weights, "add")
  return wide and dtypes.cast(totals, weights.dtype) or totals
end)

-- Arithmetic finds a value's bin to within one, and its edges then decide.
---@return any keys from 1
local function find_even_bins(x, edges, low, high)
  local bins = #edges - 1
  local guess = (((x - low) * (bins / (high - low))):astype "int32" + 1):clamp(1, bins)
  return (guess - x:lt(edges:take(guess)) + x:ge(edges:slice(2):take(guess))):minimum(bins)
end

---@return number low
---@return number high
local function range_for(x, options)
  local low, high = options.low, options.high
  if x.size > 0 and not (low and high) then
    local least, most = x:min {}, x:max {}
    low, high = low or least:item(), high or most:item()
  end
  low, high = (low or 0) + 0.0, (high or 1) + 0.0
  arguments.that(
    math.abs(low) < math.huge and math.abs(high) < math.huge,
    3,
    "the range is not finite; give low and high"
  )
  arguments.that(low <= high, 3, "low is above high")
  local margin = low == high and 0.5 or 0
  return low - margin, high + margin
end

define.dense("histogram", function(a, bins, options)
  options = arguments.options(3, options, { low = "number", high = "number" })
  arguments.real(1, a)
  bins = arguments.count(2, bins)
  arguments.that(bins > 0 and bins < 1 << 30, 2, "%d bins are too few or too many", bins)
  local x = dtypes.as_float(shapes.flat(a))
  local low, high = range_for(x, options)
  local edges, limits = cuda.linspace(low, high, bins + 1, x.dtype), cuda.finfo(x)
  local width, reach = (high - low) / bins, math.max(-low, high)
  local is_even = width > 16 * limits.eps * reach + limits.smallest_normal
    and reach < limits.max / 2
  local keys = is_even and find_even_bins(x, edges, low, high)
    or (search(edges, x, true) - 1):minimum(bins)
  -- One more bin takes what lies outside.
  keys = cuda.where(x:ge(low) & x:le(high), keys, bins + 1)
  keys = keys:astype(bins < 255 and "uint8" or bins < 65535 and "uint16" or "int32")
  return count(keys, bins + 1):slice(1, bins):astype "int64", edges
end)

-- Complex numbers go by their real parts, and then their imaginary ones.
---@param flat any
---@return any
local function order_of(flat)
  if dtypes.kind(flat) ~= "complex" then
    return flat:argsort()
  end
  local order = flat:imag():argsort()
  return order:take(flat:real():take(order):argsort())
end

-- Which values begin a run, where those are, and the runs' lengths. Each NaN is a run of its own.
---@param sorted any
---@return any, any, any
local function runs(sorted)
  local begins = cuda.ones(#sorted + 1, "bool")
  sorted:slice(2):ne(sorted:slice(1, -2), begins:slice(2, -2))
  local bounds = begins:nonzero()
  return begins:slice(1, -2), bounds:slice(1, -2), bounds:slice(2) - bounds:slice(1, -2)
end

---@param a any
---@return any values, any indices, any inverse, any counts
local function unique_all(a)
  local flat = shapes.flat(a)
  local order = order_of(flat)
  local begins, firsts, counts = runs(flat:take(order))
  local indices, inverse =
    order:take(firsts), cuda.alloc(#flat, "int64"):put(order, begins:cumsum())
  return flat:take(indices), indices, inverse:reshape(a.shape), counts
end

local FEWEST_TO_COUNT = 1024

-- Integers that lie close together are counted, which is several times quicker than sorting them.
---@param a any
---@return any values, any counts
local function unique_counts(a)
  local flat = shapes.flat(a)
  if dtypes.kind(a) == "integer" and a.dtype ~= "uint64" and #flat >= FEWEST_TO_COUNT then
    local least, most = flat:min {}, flat:max {}
    local low, span = least:item(), most:item() - least:item()
    if span >= 0 and span < math.min(#flat, 1 << 30) then
      local counts = count((flat:astype "int64" - low + 1):astype "int32", span + 1)
      local present = counts:nonzero()
      return (present - 1 + low):astype(a.dtype), counts:take(present):astype "int64"
    end
  end
  local sorted = dtypes.kind(a) == "complex" and flat:take(order_of(flat)) or flat:sort()
  local _, firsts, counts = runs(sorted)
  return sorted:take(firsts), counts
end

define.dense("unique_all", unique_all)
define.dense("unique_counts", unique_counts)

define.dense("unique_values", function(a)
  return (unique_counts(a))
end)

define.dense("unique_inverse", function(a)
  local values, _, inverse = unique_all(a)
  return values, inverse
end)

-- Complex numbers cannot be searched, so each gives way to its number among the distinct ones.
---@return any, any
local function numbered(values, set)
  local _, _, numbers = unique_all(cuda.concat { set, shapes.flat(values) })
  return numbers:slice(#set + 1):reshape(values.shape), numbers:slice(1, #set)
end

define.method("isin", function(a, others, options)
  local invert = arguments.options(3, options, { invert = "boolean" }).invert == true
  local values, set = as_array(1, a, others), as_array(2, others, a)
  arguments.dense(2, set)
  set = shapes.flat(set)
  if dtypes.kind(values) == "complex" or dtypes.kind(set) == "complex" then
    arguments.dense(1, values)
    values, set = numbered(values, set)
  end
  if #set == 0 then
    return values:full_like(invert, "bool")
  end
  set = set:sort()
  -- As floats, large integers would lose their order. The comparison then is exact.
  local is_whole = dtypes.kind(set) == "integer" and dtypes.kind(values) == "float"
  local places = search(set, is_whole and values:astype(set.dtype) or values)
  return cuda[invert and "ne" or "eq"](set:take(places:minimum(#set)), values)
end)
