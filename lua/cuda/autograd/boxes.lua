-- A large view is often a box in some shape of its base. Its cotangent is then padded to all of
-- that, which fuses, where adding it in place would not.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local layouts = require "cuda.autograd.layouts"
local shapes = require "cuda.internal.shapes"

local LEAST_SHARE = 4
local MOST_DIMENSIONS = 8

---The steps from a view's shape to its base's. Those that would change nothing are nil.
---@class (private) cuda.Box
---@field backwards integer[]?
---@field order integer[]?
---@field lengths integer[]?
---@field margins integer[][] each with its axis first
---@field shape integer[]?

local boxes = {}

---@param view cuda.ViewLayout
---@param base cuda.ViewLayout
---@return cuda.Box?
local function measure(view, base)
  local axes, width = layouts.axes(view), dtypes.facts[base.dtype].width
  local start, room = (view.offset - base.offset) // width, base.size
  local order, backwards, lengths, margins, padded = {}, {}, {}, {}, {}
  for i, axis in ipairs(axes) do
    local is_backwards = view.strides[axis.place] < 0
    start = start - (is_backwards and axis.stride * (axis.length - 1) or 0)
    order[i], backwards[#backwards + 1] = axis.place, is_backwards and axis.place or nil
  end
  for i = 1, #axes + (axes[1] and axes[#axes].stride == 1 and 0 or 1) do
    local axis = axes[i] or { length = 1, stride = 1 }
    local before, whole = start // axis.stride, room // axis.stride
    if room % axis.stride ~= 0 or before + axis.length > whole or i > MOST_DIMENSIONS then
      return nil
    end
    margins[#margins + 1] =
      axis.length < whole and { i, before, whole - before - axis.length } or nil
    lengths[i], padded[i], start, room = axis.length, whole, start % axis.stride, axis.stride
  end
  local moves = false
  for i = 2, #order do
    moves = moves or order[i] < order[i - 1]
  end
  if moves and margins[1] then
    return nil -- a border of a transposed array would be stored
  end
  for d, length in ipairs(view.shape) do
    order[#order + 1] = length == 1 and d or nil
  end
  return {
    backwards = backwards[1] and backwards,
    order = moves and order or nil,
    lengths = (moves or not shapes.same(lengths, view.shape)) and lengths or nil,
    margins = margins,
    shape = not shapes.same(padded, base.shape) and base.shape or nil,
  }
end

---@param view cuda.ViewLayout in which no element repeats
---@param base cuda.ViewLayout
---@return cuda.Box?
function boxes.find(view, base)
  if view.boxed_in ~= base then
    local is_large = view.dtype == base.dtype and view.size * LEAST_SHARE >= base.size
    view.box, view.boxed_in = is_large and measure(view, base) or nil, base
  end
  return view.box
end

---An array of the view's shape, with zeros around it.
---@param box cuda.Box
---@param array any
---@return any
function boxes.pad(box, array)
  array = box.backwards and array:flip(box.backwards) or array
  array = box.order and array:transpose(box.order) or array
  array = box.lengths and array:reshape(box.lengths) or array
  local zero = box.margins[1] and core.public.zeros({}, array.dtype)
  for _, margin in ipairs(box.margins) do
    array = core.border(array, margin[1], margin[2], margin[3], "constant", zero)
  end
  return box.shape and array:reshape(box.shape) or array
end

return boxes
