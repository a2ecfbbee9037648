-- Views that add, drop, move or turn axes.
local arguments = require "cuda.ops.arguments"
local define = require "cuda.ops.define"
local shapes = require "cuda.ops.shapes"

define.dense("expand_dims", function(a, axis)
  local given = arguments.integers(2, arguments.given_axis(2, axis, 1))
  local _, is_new = arguments.axes(2, given, a.ndim + #given)
  local shape = a.shape
  for d = 1, a.ndim + #given do
    if is_new[d] then
      table.insert(shape, d, 1)
    end
  end
  return a:reshape(shape)
end)

define.dense("squeeze", function(a, axis)
  axis = arguments.given_axis(2, axis)
  local _, chosen = arguments.axes(2, axis, a.ndim)
  local shape = {}
  for d, length in ipairs(a.shape) do
    arguments.that(not (axis and chosen[d]) or length == 1, 2, "axis %d has length %d", d, length)
    shape[#shape + 1] = not (chosen[d] and length == 1) and length or nil
  end
  return a:reshape(shape)
end)

define.dense("flip", function(a, axis)
  local view = a:reshape(a.shape)
  for _, d in ipairs((arguments.axes(2, arguments.given_axis(2, axis), a.ndim))) do
    view = view:slice(1, -1, { axis = d, step = -1 })
  end
  return view
end)

define.dense("moveaxis", function(a, source, destination)
  local from, moved = arguments.axes(2, arguments.integers(2, source), a.ndim)
  local to = arguments.axes(3, arguments.integers(3, destination), a.ndim)
  arguments.that(#from == #to, 3, "%d axes expected, got %d", #from, #to)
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

define.dense("matrix_transpose", function(a)
  arguments.matrix(1, a)
  return shapes.turned(a)
end)

local MOST_PARTS = 1 << 20

define.dense("unstack", function(a, axis)
  axis = arguments.axis(2, arguments.given_axis(2, axis, 1), a.ndim)
  local parts, length, shape = {}, a.shape[axis], shapes.replace(a.shape, axis)
  arguments.that(length <= MOST_PARTS, 1, "%d parts are more than %d", length, MOST_PARTS)
  for i = 1, length do
    parts[i] = shapes.slice(a, axis, i, i):reshape(shape)
  end
  return parts
end)

---@param ... any
---@return integer[]
local function broadcast_shapes(...)
  local given, common = table.pack(...), {}
  for position = 1, given.n do
    local shape = arguments.integers(position, given[position], arguments.count)
    local before = table.move(common, 1, #common, 1, {})
    for _ = #common + 1, #shape do
      table.insert(common, 1, 1)
    end
    for d, length in ipairs(shape) do
      local place = d + #common - #shape
      arguments.that(length == common[place] or length == 1 or common[place] == 1, position,
        "shapes %s and %s do not broadcast", shapes.text(before), shapes.text(shape))
      common[place] = length == 1 and common[place] or length
    end
  end
  return common
end

define.plain("broadcast_shapes", broadcast_shapes)

define.dense("broadcast_arrays", function(...)
  local views, all = table.pack(...), {}
  for i = 1, views.n do
    arguments.dense(i, views[i])
    all[i] = views[i].shape
  end
  local shape = broadcast_shapes(table.unpack(all))
  for i = 1, views.n do
    views[i] = views[i]:broadcast_to(shape)
  end
  return table.unpack(views)
end)
