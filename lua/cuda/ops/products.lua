-- Sums of products.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

---@param a any
---@param b any
---@param axis integer
---@return any
local function sum_of_products(a, b, axis)
  return dtypes.cast((dtypes.widen(a) * dtypes.widen(b)):sum(axis), dtypes.common(a, b))
end

-- No library multiplies integers. The products are summed as they are made, and take no memory.
define.further("matmul", function(a, b, out)
  local left = b.ndim > 1 and a.ndim > 1 and a:expand_dims(-2) or a
  local right = b.ndim > 1 and shapes.turned(b) or b
  right = b.ndim > 1 and a.ndim > 1 and right:expand_dims(-3) or right
  local is_logical = dtypes.common(a, b) == "bool"
  local product = is_logical and (left & right):any(-1) or sum_of_products(left, right, -1)
  return define.deliver_exactly(3, out, product)
end)

define.dense("vecdot", function(a, b, axis)
  arguments.dense(2, b)
  axis = arguments.integer(3, arguments.given_axis(3, axis, -1))
  local own, other = arguments.axis(3, axis, a.ndim), arguments.axis(3, axis, b.ndim)
  arguments.that(
    a.shape[own] == b.shape[other],
    2,
    "%d values along the axis expected, got %d",
    a.shape[own],
    b.shape[other]
  )
  return sum_of_products(dtypes.conjugate(a):moveaxis(own, -1), b:moveaxis(other, -1), -1)
end)

---@param axes any a count, or two lists
---@return integer[], integer[]
local function contracted_axes(a, b, axes)
  if type(axes) == "table" then
    local pair = arguments.list(3, axes)
    arguments.that(#pair == 2, 3, "a count, or two lists of axes, expected")
    return (arguments.axes(3, pair[1], a.ndim)), (arguments.axes(3, pair[2], b.ndim))
  end
  local count, left, right = arguments.count(3, axes), {}, {}
  arguments.that(count <= math.min(a.ndim, b.ndim), 3, "there are fewer than %d axes", count)
  for i = 1, count do
    left[i], right[i] = a.ndim - count + i, i
  end
  return left, right
end

-- A matrix whose rows run along those axes. The others' lengths are added to `shape`.
---@return any
local function as_rows(a, axes, shape)
  local last = {}
  for i = 1, #axes do
    last[i] = a.ndim - #axes + i
  end
  local moved = a:moveaxis(axes, last)
  local dims, free = moved.shape, a.ndim - #axes
  table.move(dims, 1, free, #shape + 1, shape)
  return shapes.reshape(
    moved,
    { shapes.product(dims, 1, free), shapes.product(dims, free + 1, #dims) }
  )
end

define.dense("tensordot", function(a, b, axes)
  arguments.dense(2, b)
  local left, right =
    contracted_axes(a, b, arguments.bare(3, "axes", { axes = "any" }, axes).axes or 2)
  arguments.that(#left == #right, 3, "two lists of one length expected")
  for i, d in ipairs(left) do
    arguments.that(
      a.shape[d] == b.shape[right[i]],
      3,
      "axis %d has length %d, but its partner has %d",
      d,
      a.shape[d],
      b.shape[right[i]]
    )
  end
  local shape = {}
  local x, y = as_rows(a, left, shape), as_rows(b, right, shape)
  return cuda.matmul(x, y:transpose()):reshape(shape)
end)
