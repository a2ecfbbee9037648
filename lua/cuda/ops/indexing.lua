-- Picking along any axis, and the merges that the back ends lack.
local along_axis = require "cuda.internal.along_axis"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local ALONG = "take_along_axis(a: array, indices: array|list|number, axis?: integer, {axis})"

define.composed(ALONG, function(a, indices, axis)
  indices = check.indices(2, indices)
  check.that(indices.ndim == a.ndim, 2, "%d dimensions expected, got %d", a.ndim, indices.ndim)
  return along_axis.take(a, indices, check.axis(3, axis or -1, a.ndim))
end)

local PUT_ALONG = "put_along_axis(a: dense, indices: dense|list|number, values: operand|list, "
  .. "axis?: integer, {axis, mode: 'add'|'min'|'max'})"

define.composed(PUT_ALONG, function(a, indices, values, axis, mode)
  indices = check.indices(2, indices)
  check.that(indices.ndim == a.ndim, 2, "%d dimensions expected, got %d", a.ndim, indices.ndim)
  along_axis.put(a, indices, check.axis(4, axis or -1, a.ndim), values, mode)
  return a
end)

define.fallback("take", function(a, indices, out, axis)
  local shape = a.shape
  axis = check.axis(4, axis, #shape)
  if axis == 1 then
    return a:take(indices, out)
  end
  indices = check.indices(2, indices)
  local picked = along_axis.take(a, shapes.along(shapes.flat(indices), axis, #shape), axis)
  shape = shapes.replace(shape, axis, table.unpack(indices.shape))
  return deliver.exactly(3, out, picked:reshape(shape))
end)

-- Each total is rounded once, however many values go into it. A few go to a table of their own, in
-- which equal indices share a place.
local function add_to_halves(a, indices, values)
  if a.ndim == 0 or dtypes.kind(indices) ~= "integer" or 4 * indices.size > #a then
    return a:set(a:astype("float32"):put(indices, values, "add"))
  end
  local sorted = shapes.flat(indices.values or indices):sort()
  local places = core.search(sorted, indices)
  local totals = a:take(sorted):astype("float32"):put(places, values, "add")
  return a:put(indices, totals:take(places))
end

-- The values may be a view of `a`, which the first part would change.
local function add_to_complex(a, indices, values)
  values = dtypes.is_list(values) and cuda.array(values, a.dtype)
    or dtypes.is_array(values) and values:copy() or values
  a:real():put(indices, cuda.real(values), "add")
  a:imag():put(indices, dtypes.kind(values) == "complex" and cuda.imag(values) or 0, "add")
  return a
end

-- Puts into a view that has the axis first.
define.composed("core.put_along(a: dense, indices: any, values: any, mode: any, axis: integer)",
  function(a, indices, values, mode, axis)
    local view = a:moveaxis(axis, 1)
    if axis > 1 then
      indices = check.indices(2, indices)
      values = dtypes.is_list(values) and cuda.array(values, a.dtype) or values
    end
    if axis > 1 and not dtypes.is_value(values) then
      local first, last = {}, {}
      for d = 1, indices.ndim do
        first[d], last[d] = d, axis + d - 1
      end
      local picked = shapes.replace(a.shape, axis, table.unpack(indices.shape))
      values = check.value(3, values, "dense"):broadcast_to(picked):moveaxis(last, first)
    end
    view:put(indices, values, mode)
  end)

define.fallback("put", function(a, indices, values, mode, axis)
  if axis then
    core.put_along(a, indices, values, mode, check.axis(5, axis, a.ndim))
    return a
  end
  check.that(mode == "add", 4, "complex numbers have no order")
  indices = dtypes.is_array(indices) and indices or check.indices(2, indices)
  return (dtypes.is_half(a.dtype) and add_to_halves or add_to_complex)(a, indices, values)
end)

define.composed("filter(a: array, mask: array|list)", function(a, mask)
  check.that(a.ndim > 0, 1, "an array of shape {} has no items")
  return core.compact(a, check.mask(2, mask, #a))
end)

define.fallback("nonzero", function(mask)
  local found = mask:nonzero()
  check.that(mask.ndim > 0, 1, "an array of shape {} has no axes")
  local shape, list = mask.shape, {}
  for d, length in ipairs(shape) do
    list[d] = (found - 1)
      // math.max(shapes.product(shape, d + 1, #shape), 1) % math.max(length, 1) + 1
  end
  return list
end)

local TOPK = "topk(a: real array, k: count, axis?: integer, {axis, smallest: boolean})"

define.composed(TOPK, function(a, k, axis, smallest)
  axis = check.axis(3, axis or -1, a.ndim)
  check.that(
    k <= a.shape[axis],
    2,
    "%d is more than the %d values along the axis",
    k,
    a.shape[axis]
  )
  local indices = k == 0 and cuda.alloc(shapes.replace(a.shape, axis, 0), "int64")
    or core.find_best(a, axis, not smallest, k)
  return along_axis.take(a, indices, axis), indices
end)
