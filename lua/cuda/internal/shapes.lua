-- Small steps that composed operations share. Axes here count from 1, and have been checked.
local core = require "cuda.core"

local shapes = {}

---@param shape integer[]
---@param first integer
---@param last integer
---@return integer
function shapes.product(shape, first, last)
  local size = 1
  for d = first, last do
    size = size * shape[d]
  end
  return size
end

---A copy of the list, in which the item at `place` gives way to any number of others.
---@param list integer[]
---@param place integer
---@param ... integer
---@return integer[]
function shapes.replace(list, place, ...)
  local result, count = table.move(list, 1, place - 1, 1, {}), select("#", ...)
  table.move({ ... }, 1, count, place, result)
  return table.move(list, place + 1, #list, place + count, result)
end

---@param a any
---@return any
function shapes.flat(a)
  return a:reshape(a.size)
end

---@param a any
---@param axis integer
---@param first integer
---@param last integer?
---@return any
function shapes.slice(a, axis, first, last)
  return a:slice(first, last, { axis = axis })
end

---A view with the last two axes exchanged.
---@type fun(a: any): any
shapes.turned = core.public.matrix_transpose

---A vector, laid along one axis of so many.
---@param vector any
---@param axis integer
---@param ndim integer
---@return any
function shapes.along(vector, axis, ndim)
  local shape = {}
  for d = 1, ndim do
    shape[d] = d == axis and #vector or 1
  end
  return vector:reshape(shape)
end

---The numbers from 0 for each place along an axis of that shape.
---@param shape integer[]
---@param axis integer
---@return any
function shapes.places(shape, axis)
  return shapes.along(core.public.range(0, shape[axis] - 1), axis, #shape)
end

---@param shape integer[]
---@return string
function shapes.text(shape)
  return shape[1] and table.concat(shape, "x") or "{}"
end

---@param a integer[]
---@param b integer[]
---@return boolean
function shapes.same(a, b)
  for d = 1, math.max(#a, #b) do
    if a[d] ~= b[d] then
      return false
    end
  end
  return true
end

return shapes
