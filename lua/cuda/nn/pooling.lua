-- Pooling, along one axis after another.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public

-- Up to this size a window is elementwise work on slices, which fuses through the padding.
local SMALL = 4

---@class (private) cuda.Pooling
---@field border "constant"|"edge"
---@field combine fun(earlier: any, later: any): any
---@field reduce fun(windows: any): any

---@param how cuda.Pooling
---@return any
local function pool_along(how, x, axis, size, stride, padding)
  if padding > 0 then
    x = core.border(x, axis, padding, padding, how.border,
      how.border == "constant" and cuda.zeros({}, x.dtype) or nil)
  end
  if size > SMALL then
    return how.reduce(x:windows(size, { axis = axis, step = stride }))
  end
  local along = { axis = axis, step = stride }
  local result = x:slice(1, -size, along)
  for place = 2, size do
    result = how.combine(result, x:slice(place, place - size - 1, along))
  end
  return size == 1 and result:copy() or result
end

-- The last axis goes first, so that of equal values the first in memory wins.
---@param how cuda.Pooling
---@return any pooled, integer size of a window
local function pool(how, x, size, stride, padding)
  local rank = arguments.spatial_rank(x)
  size = arguments.for_each_axis(2, size, rank, 1)
  stride = arguments.for_each_axis(3, stride or size, rank, 1)
  padding = arguments.for_each_axis(4, padding, rank, 0)
  for d = rank, 1, -1 do
    local length = x.shape[d + 2]
    check.that(padding[d] <= size[d] // 2, 4, "%d is more than half a window of %d", padding[d],
      size[d])
    check.that(length > 0 and size[d] <= length + 2 * padding[d], 2,
      "a window of %d does not fit in axis %d, of %d", size[d], d + 2, length)
    x = pool_along(how, x, d + 2, size[d], stride[d], padding[d])
  end
  return x, shapes.product(size, 1, rank)
end

-- A window that has padding also has the value at the edge. Under `grad` one value has to win,
-- where `max` would share.
---@type cuda.Pooling
local GREATEST = {
  border = "edge",
  combine = function(earlier, later)
    if tape.tracks(earlier) then
      return cuda.where(later:gt(earlier) | later:isnan(), later, earlier)
    end
    return earlier:maximum(later)
  end,
  reduce = function(windows)
    if tape.tracks(windows) then
      local places = shapes.places(windows.shape, windows.ndim) + 1
      return cuda.where(places:eq(windows:argmax { axis = -1, keep = true }), windows, 0):sum(-1)
    end
    return windows:max(-1)
  end,
}

---@type cuda.Pooling
local TOTAL = {
  border = "constant",
  combine = cuda.add,
  reduce = function(windows)
    return windows:sum(-1)
  end,
}

local PARAMETERS = "(x: real dense, size: integers, {stride: integers, padding: integers})"

define.composed("nn.max_pool" .. PARAMETERS, function(...)
  return (pool(GREATEST, ...))
end)

define.composed("nn.avg_pool" .. PARAMETERS, function(x, ...)
  local total, size = pool(TOTAL, dtypes.as_float(x), ...)
  return dtypes.cast(total / size, dtypes.fractional(x.dtype))
end)
