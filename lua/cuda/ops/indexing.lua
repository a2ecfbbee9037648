-- Picking along any axis.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local gather = require "cuda.ops.gather"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

define.dense("take_along_axis", function(a, indices, axis)
  indices = arguments.indices(2, indices)
  arguments.that(indices.ndim == a.ndim, 2, "%d dimensions expected, got %d", a.ndim, indices.ndim)
  return gather(a, indices, arguments.axis(3, arguments.given_axis(3, axis, -1), a.ndim))
end)

define.further("take", function(a, indices, options)
  arguments.dense(1, a)
  options = arguments.options(3, options, { axis = "number", out = "userdata" })
  local axis, shape = arguments.axis(3, options.axis or 1, a.ndim), a.shape
  if axis == 1 then
    return a:take(indices, options.out)
  end
  indices = arguments.indices(2, indices)
  local picked = gather(a, shapes.along(shapes.flat(indices), axis, #shape), axis)
  shape = shapes.replace(shape, axis, table.unpack(indices.shape))
  return define.deliver_exactly(3, options.out, picked:reshape(shape))
end)

define.dense("filter", function(a, mask)
  arguments.that(a.ndim > 0, 1, "an array of shape {} has no items")
  return core.compact(a, arguments.mask(2, mask, #a))
end)

define.further("nonzero", function(mask, options)
  arguments.dense(1, mask)
  local split = arguments.options(2, options, { split = "boolean" }).split
  local found = (dtypes.kind(mask) == "complex" and mask:ne(0) or mask):nonzero()
  if not split then
    return found
  end
  arguments.that(mask.ndim > 0, 1, "an array of shape {} has no axes")
  local shape, list = mask.shape, {}
  for d, length in ipairs(shape) do
    list[d] = (found - 1)
      // math.max(shapes.product(shape, d + 1, #shape), 1) % math.max(length, 1) + 1
  end
  return list
end)

define.dense("topk", function(a, k, axis, options)
  options = arguments.bare(3, "axis", { axis = "any", smallest = "boolean" }, axis, options)
  arguments.real(1, a)
  k, axis = arguments.count(2, k), arguments.axis(3, options.axis or -1, a.ndim)
  arguments.that(
    k <= a.shape[axis],
    2,
    "%d is more than the %d values along the axis",
    k,
    a.shape[axis]
  )
  local indices = k == 0 and cuda.alloc(shapes.replace(a.shape, axis, 0), "int64")
    or core.find_best(a, axis, not options.smallest, k)
  return gather(a, indices, axis), indices
end)
