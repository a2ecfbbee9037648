-- Picking along any axis of any view, without a copy of it.
local core = require "cuda.core"
local shapes = require "cuda.internal.shapes"

---`indices` have as many dimensions as `a`, and broadcast with it along the other axes.
---@param a any
---@param indices any
---@param axis integer
---@param take function? what checks them
---@return any
return function(a, indices, axis, take)
  local shape, strides, flat = a.shape, core.strides(a), 1
  for d, stride in ipairs(a.size > 0 and strides or {}) do
    flat = flat - math.min(stride, 0) * (shape[d] - 1)
  end
  -- Taking from as many ones has each index checked against its own axis, and gives 0 if it fails.
  local ones = core.public.ones({}, "int8"):broadcast_to(shape[axis])
  local places = (indices:astype "int64" - 1) * (take or ones.take)(ones, indices)
  for d, length in ipairs(shape) do
    flat = flat
      + strides[d] * (d == axis and places or length == 1 and 0 or shapes.places(shape, d))
  end
  return core.span(a):take(flat)
end
