-- Sums of products.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

---@param a any
---@param b any
---@param axis integer
---@return any
local function sum_of_products(a, b, axis)
  return dtypes.cast((dtypes.widen(a) * dtypes.widen(b)):sum(axis), dtypes.common(a, b))
end

-- No library multiplies integers. The products are summed as they are made, and take no memory.
define.fallback("matmul", function(a, b, out, given)
  if given then
    return deliver.exactly(3, out, cuda.matmul(dtypes.cast(a, given), dtypes.cast(b, given)))
  end
  local dtype = deliver.dtype_for(dtypes.common(a, b), out)
  a = dtype == dtypes.common(a, b) and a or a:astype(dtype)
  local left = b.ndim > 1 and a.ndim > 1 and a:expand_dims(-2) or a
  local right = b.ndim > 1 and shapes.turned(b) or b
  right = b.ndim > 1 and a.ndim > 1 and right:expand_dims(-3) or right
  local is_logical = dtype == "bool"
  local product = is_logical and (left & right):any(-1) or sum_of_products(left, right, -1)
  return deliver.exactly(3, out, product)
end)

define.composed("vecdot(a: dense, b: dense, axis?: integer, {axis})", function(a, b, axis)
  axis = axis or -1
  local own, other = check.axis(3, axis, a.ndim), check.axis(3, axis, b.ndim)
  check.that(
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
    local pair = check.list(3, axes)
    check.that(#pair == 2, 3, "a count, or two lists of axes, expected")
    local left, right = check.value(3, pair[1], "integers"), check.value(3, pair[2], "integers")
    return (check.axes(3, left, a.ndim)), (check.axes(3, right, b.ndim))
  end
  local count, left, right = check.value(3, axes, "count"), {}, {}
  check.that(count <= math.min(a.ndim, b.ndim), 3, "there are fewer than %d axes", count)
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
  return moved:reshape { shapes.product(dims, 1, free), shapes.product(dims, free + 1, #dims) }
end

define.composed("tensordot(a: dense, b: dense, axes?: number|list, {axes})", function(a, b, axes)
  local left, right = contracted_axes(a, b, axes or 2)
  check.that(#left == #right, 3, "two lists of one length expected")
  for i, d in ipairs(left) do
    check.that(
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
