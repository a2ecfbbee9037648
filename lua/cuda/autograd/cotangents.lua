-- The cotangents of one backward pass, by node. Each is dense, with its node's shape and dtype. One
-- that nothing else can see is added to in place.
local boxes = require "cuda.autograd.boxes"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local layouts = require "cuda.autograd.layouts"
local shapes = require "cuda.internal.shapes"

local cuda = core.public
local hold, layout_of = core.hold, layouts.of

---@class (private) cuda.Cotangents
---@field [cuda.Node] any
local Cotangents = {}
Cotangents.__index = Cotangents

function Cotangents:__close()
  for _, g in next, self do
    if g then
      hold(nil, g)
    end
  end
end

---@param node cuda.Node
---@param g any or nil. The entry stays, since Lua would soon rehash a table that keeps losing keys
function Cotangents:set(node, g)
  local old = self[node]
  self[node] = g or false
  hold(g, old)
end

---@param node cuda.Node
---@return any
function Cotangents:writable(node)
  local g = self[node]
  if not core.is_sole(g) then
    self:set(node, g and g:copy() or layouts.zeros(node.layout))
  end
  return self[node]
end

---For a `g` with the node's shape and dtype.
---@type fun(self: cuda.Cotangents, node: cuda.Node, g: any)
local add_whole = core.add_whole
Cotangents.add_whole = add_whole

-- Undoes a broadcast.
---@param g any
---@param shape integer[]
---@return any
local function sum_to(g, shape)
  local own, axes = g.shape, {}
  for d, length in ipairs(own) do
    axes[#axes + 1] = length ~= 1 and (shape[d - #own + #shape] or 1) == 1 and d or nil
  end
  return axes[1] and g:sum { axis = axes } or g
end

-- The same from jagged rows, for an operand that had rows itself, an item for each row, or neither.
---@param g any
---@param layout cuda.ViewLayout
---@return any
local function sum_rows_to(g, layout)
  local shape, ndim = layout.shape, g.ndim
  if layout.has_rows then
    while #shape < ndim - 1 do
      shape = shapes.replace(shape, 1, shape[1], 1)
    end
  elseif #shape >= ndim - 1 and shape[1] ~= 1 then
    return sum_to(g:sum(2), #shape == ndim and shapes.replace(shape, 2) or shape)
  end
  return sum_to(g.values, shape)
end

-- What a pull gave, with the input's shape, dtype and device.
---@param g any
---@param layout cuda.ViewLayout
---@return any
local function fit(g, layout)
  local own = layout_of(g)
  local has_rows = own.has_rows
  if own.dtype ~= own.part and layout.dtype == layout.part then
    g = cuda.real(g)
  end
  if has_rows or own.shape_text ~= layout.shape_text then
    g = own.part == layout.part and g or dtypes.widen(g)
    g = (has_rows and sum_rows_to(g, layout) or sum_to(g, layout.shape)):reshape(layout.shape)
  end
  g = own.device == layout.device and g or g:to(layout.device)
  return own.dtype == layout.dtype and g or dtypes.cast(g, layout.dtype)
end

-- The complex numbers that a view has one part of, and a cotangent for those.
---@param g any
---@param view cuda.ViewLayout
---@param base cuda.ViewLayout
---@return any, cuda.ViewLayout
local function with_both_parts(g, view, base)
  local strides, shift = {}, (view.offset - base.offset) % dtypes.facts[base.dtype].width
  for d, stride in ipairs(view.strides) do
    if stride % 2 ~= 0 and view.shape[d] > 1 then
      return g, view
    end
    strides[d] = stride // 2
  end
  return shift == 0 and cuda.complex(g, 0) or cuda.complex(0, g),
    layouts.new(base, view.offset - shift, view.shape, strides)
end

---Adds each element of a view's cotangent where that element lies.
---@param node cuda.Node
---@param view cuda.ViewLayout
---@param g any
function Cotangents:add_to_view(node, view, g)
  local base, repeating = node.layout, layouts.repeating_axis(view)
  if repeating and repeating.stride > 0 and dtypes.is_half(view.dtype) then
    -- Sums of many halves are made in float32.
    local function widened(layout)
      local model = { bytes = 2 * layout.bytes, dtype = "float32", device = layout.device }
      return layouts.new(model, 2 * layout.offset, layout.shape, layout.strides)
    end
    local wide = { key = 0, tapes = node.tapes, layout = widened(base) }
    self:add_to_view(wide, widened(view), dtypes.widen(g))
    add_whole(self, node, self[wide]:astype(base.dtype))
    return self:set(wide, nil)
  elseif repeating then
    local d, stride = repeating.place, view.strides[repeating.place]
    local shape, width = shapes.replace(view.shape, d, 1), dtypes.facts[view.dtype].width
    for i = 1, stride == 0 and 1 or repeating.length do
      local part = layouts.new(view, view.offset + (i - 1) * stride * width, shape, view.strides)
      self:add_to_view(node, part,
        stride == 0 and g:sum(d):reshape(shape) or shapes.slice(g, d, i, i))
    end
    return
  elseif view.dtype ~= base.dtype and view.dtype == view.part then
    g, view = with_both_parts(g, view, base)
  end
  local box = boxes.find(view, base)
  if box then
    return add_whole(self, node, boxes.pad(box, g))
  end
  local part <close> = layouts.view(self:writable(node), view, base)
  part:add(g, part)
end

---A node's cotangent with zeros where it has written, if there is a way to that which fuses.
---@param node cuda.Node
---@return any
function Cotangents:outside_region(node)
  local region = node.region or node.layout
  local box = boxes.find(region, node.layout)
  return box and cuda.where(boxes.pad(box, cuda.ones(region.shape, "bool")), 0, self[node])
end

---Adds what a pull gave for an input to the cotangent of its node.
---@param node cuda.Node
---@param layout cuda.ViewLayout
---@param g any
function Cotangents:add(node, layout, g)
  if layout == node.layout then
    add_whole(self, node, fit(g, layout))
  elseif layout.is_contiguous and layout.size == node.layout.size
    and layout.dtype == node.layout.dtype then
    add_whole(self, node, fit(g, layout):reshape(node.layout.shape))
  elseif layout.size > 0 then
    self:add_to_view(node, layout, fit(g, layout))
  end
end

---Has a pull add to the cotangent of an input, in place.
---@param node cuda.Node
---@param layout cuda.ViewLayout
---@param pull { add: fun(g: any, total: any, ...) }
---@param g any
function Cotangents:scatter(node, layout, pull, g, ...)
  local is_direct = layout.size > 0 and not layouts.repeating_axis(layout)
  local total = is_direct and layouts.view(self:writable(node), layout, node.layout)
    or layouts.zeros(layout)
  pull.add(g, total, ...)
  if not is_direct then
    return self:add(node, layout, total)
  end
  core.close(total)
end

---@return cuda.Cotangents
return function()
  return setmetatable({}, Cotangents)
end
