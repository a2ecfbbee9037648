-- Picking and putting along any axis of any view, without a copy of it. Indices have as many
-- dimensions as the array, and broadcast with it along the other axes.
local core = require "cuda.core"
local shapes = require "cuda.internal.shapes"

local along_axis = {}

---@param a any
---@param indices any
---@param axis integer
---@param take function? what checks them
---@return any flat indices into the span
---@return any is_sound 1, or 0 for an index that is out of range
local function flatten(a, indices, axis, take)
  local shape, strides, flat = a.shape, core.strides(a), 1
  for d, stride in ipairs(a.size > 0 and strides or {}) do
    flat = flat - math.min(stride, 0) * (shape[d] - 1)
  end
  -- Taking from as many ones has each index checked against its own axis, and gives 0 if it fails.
  local ones = core.public.ones({}, "int8"):broadcast_to(shape[axis])
  local is_sound = (take or ones.take)(ones, indices)
  local places = (indices:astype "int64" - 1) * is_sound
  for d, length in ipairs(shape) do
    flat = flat
      + strides[d] * (d == axis and places or length == 1 and 0 or shapes.places(shape, d))
  end
  return flat, is_sound
end

---@param take function? what checks the indices
---@return any
function along_axis.take(a, indices, axis, take)
  return core.span(a):take((flatten(a, indices, axis, take)))
end

---@param mode string?
function along_axis.put(a, indices, axis, values, mode)
  local flat, is_sound = flatten(a, indices, axis)
  core.span(a):put(flat * is_sound, values, mode)
end

return along_axis
