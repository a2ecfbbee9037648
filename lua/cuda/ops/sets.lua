-- Searching, counting and distinct values.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

---@param value any an array, a Lua value or a list
---@param beside any
---@return any
local function as_array(value, beside)
  if dtypes.is_array(value) and not dtypes.is_value(value) then
    return value
  end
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

-- The values take the table's dtype, so that a large table is not copied. One that this would round
-- goes to the neighbour that has the same place.
---@param sorted any
---@param values any
---@param after_equals boolean?
---@return any
local function search(sorted, values, after_equals)
  sorted = sorted.dtype == "bool" and sorted:reinterpret "uint8" or sorted
  local dtype = sorted.dtype
  local is_exact = core.promote(dtype, values.dtype) == dtype
    and dtypes.facts[values.dtype].digits <= dtypes.facts[dtype].digits
  if is_exact then
    return core.search(sorted, dtypes.cast(values, dtype), after_equals)
  elseif dtypes.kind(sorted) == "float" then
    local near = values:astype(dtype)
    local is_past = near[after_equals and "gt" or "lt"](near, values)
    local before = near:nextafter(after_equals and -math.huge or math.huge)
    return core.search(sorted, cuda.where(is_past, before, near), after_equals)
  end
  local round = after_equals and cuda.floor or cuda.ceil
  local whole = dtypes.kind(values) == "float" and round(values) or values
  local near = whole:astype(dtype)
  local outside = cuda.where(whole:lt(0), 1, #sorted + 1)
  return cuda.where(near:eq(whole), core.search(sorted, near, after_equals), outside)
end

---@param value any
---@return boolean
local function has_negative_integer(value)
  for i = 1, type(value) == "table" and rawlen(value) or 0 do
    if has_negative_integer(rawget(value, i)) then
      return true
    end
  end
  return math.type(value) == "integer" and value < 0
end

local SEARCHSORTED = "searchsorted(sorted: real dense, values: real operand|list, "
  .. "{side: 'left'|'right', sorter: dense|list})"

define.composed(SEARCHSORTED, function(sorted, values, side, sorter)
  sorted = check.value(1, sorter and sorted:take(check.indices(4, sorter)) or sorted, "vector")
  local wanted = as_array(values, sorted)
  check.that(dtypes.kind(wanted) ~= "complex", 2, "real numbers expected, got complex ones")
  check.that(sorted.dtype ~= "uint64" or not has_negative_integer(values), 2,
    "a negative integer is ambiguous beside uint64; write a float for the number, "
    .. 'or cuda.array(n, "uint64") for the bit pattern')
  local places = search(sorted, wanted, side == "right")
  return dtypes.is_value(values) and places:item() or places
end)

-- Narrower counts are quicker to add to.
---@param keys any
---@param n integer
---@return any
local function count(keys, n)
  return cuda.zeros(n, keys.size < 1 << 32 and "uint32" or "int64"):put(keys, 1, "add")
end

define.composed("bincount(keys: dense, n: count, {weights: dense})", function(keys, n, weights)
  keys = check.indices(1, keys)
  if weights == nil then
    return count(keys, n):astype "int64"
  end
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
local function range_for(x, low, high)
  if x.size > 0 and not (low and high) then
    local least, most = x:min {}, x:max {}
    low, high = low or least:item(), high or most:item()
  end
  low, high = (low or 0) + 0.0, (high or 1) + 0.0
  check.that(
    math.abs(low) < math.huge and math.abs(high) < math.huge,
    3,
    "the range is not finite; give low and high"
  )
  check.that(low <= high, 3, "low is above high")
  local margin = low == high and 0.5 or 0
  return low - margin, high + margin
end

local HISTOGRAM =
  "histogram(a: real dense, bins: count, {low: number, high: number, weights: dense})"

define.composed(HISTOGRAM, function(a, bins, low, high, weights)
  check.that(not weights or shapes.same(weights.shape, a.shape), 5, "shape %s expected",
    a.shape)
  check.that(bins > 0 and bins < 1 << 30, 2, "%d bins are too few or too many", bins)
  local x = dtypes.as_float(shapes.flat(a))
  low, high = range_for(x, low, high)
  local edges, limits = cuda.linspace(low, high, bins + 1, x.dtype), cuda.finfo(x)
  local width, reach = (high - low) / bins, math.max(-low, high)
  local is_even = width > 16 * limits.eps * reach + limits.smallest_normal
    and reach < limits.max / 2
  local keys = is_even and find_even_bins(x, edges, low, high)
    or (search(edges, x, true) - 1):minimum(bins)
  -- One more bin takes what lies outside.
  keys = cuda.where(x:ge(low) & x:le(high), keys, bins + 1)
  keys = keys:astype(bins < 255 and "uint8" or bins < 65535 and "uint16" or "int32")
  local totals = cuda.bincount(keys, bins + 1, { weights = weights and shapes.flat(weights) })
  return totals:slice(1, bins):copy(), edges
end)

local INTERP = "cuda.interp(x: real operand|list, xs: real dense|list, ys: dense|list, "
  .. "{left: operand, right: operand})"

define.composed(INTERP, function(given, xs, ys, left, right)
  xs, ys = check.value(2, as_array(xs), "real vector"), check.value(3, as_array(ys), "vector")
  check.that(#xs > 0, 2, "there are no points")
  check.that(#ys == #xs, 3, "%d values expected, one for each point, got %d", #xs, #ys)
  local x = check.value(1, as_array(given, xs), "real array")
  local dtype = dtypes.fractional(dtypes.common(dtypes.is_value(given) and 0.0 or x, xs, ys))
  local real = dtypes.facts[dtype].native
  x, xs, ys = dtypes.cast(x, real), dtypes.cast(xs, real), dtypes.widen(dtypes.cast(ys, dtype))
  local first = (search(xs:detach(), x:detach(), true) - 1):clamp(1, math.max(#xs - 1, 1))
  local second = (first + 1):minimum(#xs)
  local x0, x1, y0, y1 = xs:take(first), xs:take(second), ys:take(first), ys:take(second)
  local y = y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
  -- An infinite end makes that NaN, and so does a point that is there twice.
  local plain = cuda.where(x:eq(x1), y1, cuda.where(x:eq(x0), y0, y0 + y1))
  y = cuda.where(y:isnan() & ~x:isnan() | x:eq(x1), plain, y)
  y = cuda.where(x:lt(xs:slice(1, 1):reshape {}), left or ys:slice(1, 1):reshape {}, y)
  y = cuda.where(x:gt(xs:slice(-1):reshape {}), right or ys:slice(-1):reshape {}, y)
  return dtypes.is_value(given) and core.to_value(y) or dtypes.cast(y, dtype)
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

define.composed("unique_all(a: dense)", unique_all)
define.composed("unique_counts(a: dense)", unique_counts)

define.composed("unique_values(a: array, axis?: integer, {axis})", function(a, axis)
  check.that(not axis, 2, "only jagged arrays take an axis; a dense one gives all its values")
  return (unique_counts(a))
end)

define.composed("unique_inverse(a: dense)", function(a)
  local values, _, inverse = unique_all(a)
  return values, inverse
end)

-- Complex numbers cannot be searched, so each gives way to its number among the distinct ones.
---@return any, any
local function numbered(values, set)
  local _, _, numbers = unique_all(cuda.concat { set, shapes.flat(values) })
  return numbers:slice(#set + 1):reshape(values.shape), numbers:slice(1, #set)
end

local ISIN = "isin(a: operand|list, set: operand|list, {invert: boolean})"

define.composed(ISIN, function(a, others, invert)
  local values, set = as_array(a, others), as_array(others, a)
  set = shapes.flat(check.value(2, set, "dense"))
  if dtypes.kind(values) == "complex" or dtypes.kind(set) == "complex" then
    check.value(1, values, "dense")
    values, set = numbered(values, set)
  end
  if #set == 0 then
    return values:full_like(invert == true, "bool")
  end
  set = set:sort()
  local places = search(set, values)
  return cuda[invert and "ne" or "eq"](set:take(places:minimum(#set)), values)
end)
