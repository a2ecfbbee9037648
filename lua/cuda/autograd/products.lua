-- The gradients of matrix products, convolutions and Fourier transforms.
local convolution = require "cuda.ops.convolution"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local layouts = require "cuda.autograd.layouts"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local conjugate, link, turned, untracked =
  dtypes.conjugate, tape.link, shapes.turned, core.untracked

-- The product of two matrices, stored as the operand is whose cotangent it is to be.
---@param layout cuda.ViewLayout
---@return any
local function product_like(layout, left, right)
  local strides = layout.strides
  if math.abs(strides[#strides]) > math.abs(strides[#strides - 1]) then
    return turned(turned(right):matmul(turned(left)))
  end
  return left:matmul(right)
end

-- A batch against one matrix is one long matrix, which spares a product for each and their sum.
---@param x any
---@return any
local function stacked(x)
  local shape = x.shape
  return #shape == 2 and x or x:reshape { shapes.product(shape, 1, #shape - 1), shape[#shape] }
end

---@param own cuda.ViewLayout
local function pull_left(g, own, b)
  b = conjugate(b)
  if b.ndim == 1 then
    return g:expand_dims(-1) * b
  elseif #own.shape == 1 then
    return b:matmul(g:expand_dims(-1)):squeeze(-1)
  end
  return product_like(own, g, turned(b))
end

---@param own cuda.ViewLayout
local function pull_right(g, own, a)
  a = conjugate(a)
  if a.ndim == 1 then
    return #own.shape == 1 and g * a or a:expand_dims(-1) * g:expand_dims(-2)
  elseif #own.shape == 1 then
    return shapes.flat(g):matmul(stacked(a))
  elseif #own.shape == 2 then
    a, g = stacked(a), stacked(g)
  end
  return product_like(own, turned(a), g)
end

local function link_product(y, a, b)
  link(y, a, pull_left, (layouts.of(a)), b)
  link(y, b, pull_right, (layouts.of(b)), a)
end

define.link("matmul", link_product)

define.rule("matmul", function(a, b, out, dtype)
  local is_cast = out and out.dtype ~= dtypes.common(a, b)
  local y = untracked(cuda.matmul, a, b,
    { out = is_cast and out:alloc_like() or nil, dtype = dtype })
  link_product(y, a, b)
  return deliver.exactly(3, out, y)
end)

-- With the cotangent of the full result, each operand's is its correlation with the other.
local function pull_convolved(g, margins, other, shape)
  g = g:border(margins)
  if shapes.product(shape, 1, #shape) > convolution.MOST_TAPS then
    return g:correlate(other, { mode = "valid" })
  end
  -- A few long sums are a reduction's work.
  local axes = {}
  for d, length in ipairs(other.shape) do
    g, axes[d] = g:windows(length, d), #shape + d
  end
  return (dtypes.widen(g) * conjugate(other)):sum { axis = axes }
end

define.rule("convolve", function(a, kernel, mode, method)
  local y = untracked(cuda.convolve, a, kernel, { mode = mode, method = method })
  local margins, offsets, shape = {}, convolution.kept_part(a, kernel, mode or "full")
  for d, offset in ipairs(offsets) do
    margins[d] = { offset, a.shape[d] + kernel.shape[d] - 1 - offset - shape[d] }
  end
  link(y, a, pull_convolved, margins, kernel, a.shape)
  link(y, kernel, pull_convolved, margins, a, kernel.shape)
  return y
end)

-- The adjoint of a transform is the opposite one, unscaled. Each frequency of real values stands
-- for its mirror image too, but for the first and the middle one.
local function pull_transformed(g, direction, rank, length)
  local axes, lengths = {}, {}
  for i = 1, rank do
    axes[i], lengths[i] = i - rank - 1, i == rank and length or -1
  end
  if direction == "backward" then
    return cuda.fft.fftn(g, { axes = axes })
  elseif direction ~= "to real" then
    return cuda.fft.ifftn(g, { axes = axes, s = lengths, norm = "forward" })
  end
  local frequency = cuda.range(0, length // 2)
  local copies = 2 - (frequency:eq(0) | (2 * frequency):eq(length)):astype(g.dtype)
  return cuda.fft.rfftn(g, { axes = axes }) * copies
end

define.link("fourier", function(y, a, direction, rank, length)
  link(y, a, pull_transformed, direction, rank, length)
end)
