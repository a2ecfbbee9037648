-- The gradients of operations that only copy values, or move them about.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.autograd.numbers"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local identity, link, slice, untracked = tape.identity, tape.link, shapes.slice, core.untracked

-- Their results are integers.
for name in ("lengths row_ids offsets find_best search nonzero"):gmatch "%S+" do
  define.link(name, identity)
end

define.rule("alloc_like", function(a, dtype)
  return untracked(cuda.alloc_like, a, dtype)
end)

for _, name in ipairs { "copy", "astype", "to" } do
  define.link(name, function(y, a)
    link(y, a, identity)
    if name == "copy" and numbers.is(a) then
      core.mark_number(y)
    end
  end)
end

-- Where it has to copy, it is no view.
define.link("reshape", function(y, a)
  if not tape.tracks(y) then
    link(y, a, a.reshape, a.shape)
  end
end)

-- Only a complex array and its parts have the same numbers, and an edge refuses any other view.
define.link("reinterpret", tape.edge_to)

define.rule("to_value", function(a)
  return numbers.from(a:reshape({}):astype(a.dtype))
end)

define.rule("__index", function(a, key)
  local place = math.type(key) and math.tointeger(key)
  if a.ndim == 1 and place and 1 <= place and place <= #a then
    return core.to_value(core.select(a, place))
  elseif (key == "re" or key == "im") and numbers.is(a) and dtypes.kind(a) == "complex" then
    return core.part(a, key == "im")
  end
  return untracked(core.metatables.array.__index, a, key)
end)

define.rule("full", function(shape, value, dtype)
  value = numbers.to(numbers.operand(value), cuda.device())
  numbers.check_fits(dtype or value.dtype)
  return value:broadcast_to(shape):astype(dtype or value.dtype)
end)

define.rule("array", function(value, dtype)
  if dtypes.is_value(value) then
    return cuda.full({}, value, dtype)
  end
  return numbers.from_list(cuda.array, value, dtype)
end)

define.rule("jagged", function(list, dtype)
  return numbers.from_list(cuda.jagged, list, dtype)
end)

define.rule("linspace", function(first, last, n, dtype)
  local share = cuda.linspace(0, 1, n)
  local values = (1 - share) * first + share * last
  return (dtype and dtypes.fractional(dtype) ~= dtype and values:floor() or values)
    :astype(dtype or values.dtype)
end)

local AT_INDICES = {
  add = function(g, total, indices, axis)
    total:put(indices, g, { axis = axis or nil, mode = "add" })
  end,
}

define.rule("take", function(a, indices, out, axis)
  indices = dtypes.is_array(indices) and indices or check.indices(2, indices)
  local y = untracked(cuda.take, a, indices, { axis = axis })
  link(y, a, AT_INDICES, indices, axis or false)
  return deliver.exactly(3, out, y)
end)

define.rule("take_in_rows", function(a, indices)
  local y = untracked(core.take_in_rows, a, indices)
  link(y, a, AT_INDICES, indices, false)
  return y
end)

local function uncompact(g, mask, shape)
  g, mask = g.values or g, mask.values or mask
  if #g == 0 then
    return cuda.zeros(shape, g.dtype)
  end
  return cuda.where(shapes.along(mask, 1, #shape), g:take(mask:cumsum():maximum(1)), 0)
end

define.link("compact", function(y, a, mask)
  link(y, a, uncompact, mask, (a.values or a).shape)
end)

define.link("concat", function(y, list, axis)
  local last = 0
  axis = check.axis(2, axis or 1, y.ndim)
  for _, part in ipairs(check.list(1, list)) do
    local first = last + 1
    last = last + part.shape[axis]
    link(y, last >= first and part, slice, axis, first, last)
  end
end)

define.link("roll", function(y, a, shift, axis)
  link(y, a, cuda.roll, -shift[1], axis and axis[1] or 1)
end)

---@param part any
---@param axis integer
---@param before integer
---@param length integer of the result
---@return any
local function placed(part, axis, before, length)
  local zero = cuda.zeros({}, part.dtype)
  return core.border(part, axis, before, length - before - part.shape[axis], "constant", zero)
end

-- Each margin is added to the values that it repeats.
local function fold_margins(g, axis, before, after, mode)
  local length = g.shape[axis] - before - after
  local total = slice(g, axis, before + 1, before + length)
  for side, width in ipairs(mode == "constant" and {} or { before, after }) do
    local margin = side == 1 and slice(g, axis, 1, width) or slice(g, axis, before + length + 1)
    if mode == "edge" then
      margin = width == 1 and margin or margin:sum { axis = axis, keep = true }
      margin = placed(margin, axis, side == 1 and 0 or length - 1, length)
    elseif mode == "wrap" then
      margin = placed(margin, axis, side == 1 and length - width or 0, length)
    else
      margin = placed(margin:flip(axis), axis, side == 1 and 1 or length - 1 - width, length)
    end
    total = width > 0 and total + margin or total
  end
  return total
end

local function sum_margins(g, axis, before, after)
  return slice(g, axis, 1, before):sum {} + slice(g, axis, g.shape[axis] - after + 1):sum {}
end

define.link(core.border, function(y, a, axis, before, after, mode, filler)
  link(y, a, fold_margins, axis, before, after, mode)
  link(y, filler, sum_margins, axis, before, after)
end)
