-- Views that add, drop, move or turn axes.
local check = require "cuda.internal.check"
local define = require "cuda.internal.define"
local shapes = require "cuda.internal.shapes"

define.composed("expand_dims(a: dense, axis?: integers, {axis})", function(a, axes)
  local given = axes or { 1 }
  local _, is_new = check.axes(2, given, a.ndim + #given)
  local shape = a.shape
  for d = 1, a.ndim + #given do
    if is_new[d] then
      table.insert(shape, d, 1)
    end
  end
  return a:reshape(shape)
end)

define.composed("squeeze(a: dense, axis?: integers, {axis})", function(a, axis)
  local _, chosen = check.axes(2, axis, a.ndim)
  local shape = {}
  for d, length in ipairs(a.shape) do
    check.that(not (axis and chosen[d]) or length == 1, 2, "axis %d has length %d", d, length)
    shape[#shape + 1] = not (chosen[d] and length == 1) and length or nil
  end
  return a:reshape(shape)
end)

define.composed("flip(a: array, axis?: integers, {axis})", function(a, axis)
  local view = a:reshape(a.shape)
  for _, d in ipairs((check.axes(2, axis, a.ndim))) do
    view = view:slice(1, -1, { axis = d, step = -1 })
  end
  return view
end)

local MOVEAXIS = "moveaxis(a: dense, source: integers, destination: integers)"

define.composed(MOVEAXIS, function(a, source, destination)
  local from, moved = check.axes(2, source, a.ndim)
  local to = check.axes(3, destination, a.ndim)
  check.that(#from == #to, 3, "%d axes expected, got %d", #from, #to)
  local order, place = {}, 1
  for i, d in ipairs(from) do
    order[to[i]] = d
  end
  for d = 1, a.ndim do
    while order[place] do
      place = place + 1
    end
    order[place] = not moved[d] and d or nil
  end
  return a:transpose(order)
end)

local MOST_PARTS = 1 << 20

define.composed("unstack(a: dense, axis?: integer, {axis})", function(a, axis)
  axis = check.axis(2, axis or 1, a.ndim)
  local parts, length, shape = {}, a.shape[axis], shapes.replace(a.shape, axis)
  check.that(length <= MOST_PARTS, 1, "%d parts are more than %d", length, MOST_PARTS)
  for i = 1, length do
    parts[i] = shapes.slice(a, axis, i, i):reshape(shape)
  end
  return parts
end)

---@param ... any
---@return integer[]
local function broadcast_shapes(...)
  local given, common = table.pack(...), {}
  for slot = 1, given.n do
    local shape = check.value(slot, given[slot], "shape")
    local before = table.move(common, 1, #common, 1, {})
    for _ = #common + 1, #shape do
      table.insert(common, 1, 1)
    end
    for d, length in ipairs(shape) do
      local place = d + #common - #shape
      check.that(length == common[place] or length == 1 or common[place] == 1, slot,
        "shapes %s and %s do not broadcast", before, shape)
      common[place] = length == 1 and common[place] or length
    end
  end
  return common
end

define.composed("cuda.broadcast_shapes(...: shape)", broadcast_shapes)

define.composed("broadcast_arrays(a: dense, ...: dense)", function(...)
  local views, all = table.pack(...), {}
  for i = 1, views.n do
    all[i] = views[i].shape
  end
  local shape = broadcast_shapes(table.unpack(all))
  for i = 1, views.n do
    views[i] = views[i]:broadcast_to(shape)
  end
  return table.unpack(views)
end)
