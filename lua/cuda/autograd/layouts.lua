-- Where an array lies in its buffer. A view is not on the tape: its layout says where its cotangent
-- belongs in that of the buffer.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local layouts = {}

---@class (private) cuda.ViewLayout
---@field offset integer in bytes
---@field bytes integer of the buffer
---@field shape integer[] for a jagged array, that of its values
---@field strides integer[]
---@field dtype cuda.Dtype
---@field device string
---@field part cuda.Dtype|false its dtype or that of its parts, or false unless those are floats
---@field size integer
---@field shape_text string
---@field is_contiguous boolean
---@field has_rows boolean?
---@field box cuda.Box? that it is in the layout `boxed_in`
---@field boxed_in cuda.ViewLayout?
---@field axes cuda.LayoutAxis[]? as layouts.axes gives them

---@alias (private) cuda.LayoutAxis { place: integer, length: integer, stride: integer }

---@param model { bytes: integer, dtype: cuda.Dtype, device: string }
---@param offset integer
---@param shape integer[]
---@param strides integer[]
---@return cuda.ViewLayout
function layouts.new(model, offset, shape, strides)
  local facts, size, is_contiguous = dtypes.facts[model.dtype], 1, true
  for d = #shape, 1, -1 do
    is_contiguous = is_contiguous and (shape[d] == 1 or strides[d] == size)
    size = size * shape[d]
  end
  return {
    offset = offset, bytes = model.bytes, shape = shape, strides = strides, size = size,
    dtype = model.dtype, device = model.device, shape_text = shapes.text(shape),
    part = facts.kind == "complex" and facts.native or facts.kind == "float" and model.dtype,
    is_contiguous = is_contiguous or size == 0,
  }
end

-- The binding packs the names, and then integers in seven bits to a byte, with the sign lowest.
---@param packed string
---@return cuda.ViewLayout
local function unpack_layout(packed)
  local dtype, device, first = ("zz"):unpack(packed)
  local fields, bits, shift = {}, 0, 0
  for _, byte in ipairs { packed:byte(first, -1) } do
    bits, shift = bits | (byte & 127) << shift, shift + 7
    if byte < 128 then
      fields[#fields + 1], bits, shift = bits >> 1 ~ -(bits & 1), 0, 0
    end
  end
  local shape, strides = {}, {}
  for i = 4, #fields, 2 do
    shape[#shape + 1], strides[#strides + 1] = fields[i], fields[i + 1]
  end
  local layout =
    layouts.new({ bytes = fields[3], dtype = dtype, device = device }, fields[2], shape, strides)
  layout.has_rows = fields[1] == 1
  return layout
end

local MOST_KNOWN = 1024
local known_count = 0

-- Equal layouts are nearly always one table, which makes them quick to compare.
setmetatable(select(2, core.tape_tables()), {
  __index = function(known, packed)
    known_count = known_count % MOST_KNOWN + 1
    for old in next, known_count == 1 and known or {} do
      known[old] = nil
    end
    local layout = unpack_layout(packed)
    known[packed] = layout
    return layout
  end,
})

---Gives the array's key too.
---@type fun(array: any): cuda.ViewLayout, integer
layouts.of = core.layout_of

---A contiguous layout of all the buffer.
---@param layout cuda.ViewLayout
---@return cuda.ViewLayout
function layouts.whole(layout)
  local size = layout.bytes // dtypes.facts[layout.dtype].width
  return layout.is_contiguous and layout.size == size and layout
    or layouts.new(layout, 0, { size }, { 1 })
end

---The axes that are longer than 1, from the greatest stride to the least, without their signs.
---@param layout cuda.ViewLayout
---@return cuda.LayoutAxis[]
function layouts.axes(layout)
  if not layout.axes then
    local axes = {}
    for d, length in ipairs(layout.shape) do
      axes[#axes + 1] =
        length > 1 and { place = d, length = length, stride = math.abs(layout.strides[d]) } or nil
    end
    table.sort(axes, function(a, b)
      return a.stride > b.stride
    end)
    layout.axes = axes
  end
  return layout.axes
end

---An axis along which elements may repeat, as they do in a broadcast or in windows; or nil.
---@param layout cuda.ViewLayout
---@return cuda.LayoutAxis?
function layouts.repeating_axis(layout)
  local axes, reach = layouts.axes(layout), 1
  for i = #axes, 1, -1 do
    local axis, inner = axes[i], axes[i + 1]
    if axis.stride < reach then
      return inner and inner.length < axis.length and inner or axis
    end
    reach = reach + (axis.length - 1) * axis.stride
  end
end

---The elements that a view has, of an array that stands for the base.
---@param array any contiguous
---@param view cuda.ViewLayout
---@param base cuda.ViewLayout
---@return any
function layouts.view(array, view, base)
  return core.restride(array, view.dtype, view.offset - base.offset, view.shape, view.strides)
end

---@param layout cuda.ViewLayout
---@return any
function layouts.zeros(layout)
  local cuda = core.public
  return cuda.device() == layout.device and cuda.zeros(layout.shape, layout.dtype)
    or cuda.zeros({}, layout.dtype):to(layout.device):broadcast_to(layout.shape):copy()
end

return layouts
