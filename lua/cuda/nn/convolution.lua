-- nn.conv and nn.conv_transpose. The sum of y * conv(x, w) is linear in each of y, x and w, and
-- core.convolution gives its gradient for one from the other two. For y that is the convolution,
-- and for x the transposed one, so the three have one rule.
local arguments = require "cuda.nn.arguments"
local by_products = require "cuda.nn.convolution_by_products"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local for_each_axis = arguments.for_each_axis

define.fallback("convolution", by_products)

local OPERANDS = { "output", "input", "weight", output = 1, input = 2, weight = 3 }

---@param own integer which of the three gets the gradient
---@param made integer which one `g` is for
---@param other any the third
local function pull(g, own, shape, made, other, ...)
  if made < 6 - own - made then
    return core.convolution(OPERANDS[own], shape, g, other, ...)
  end
  return core.convolution(OPERANDS[own], shape, other, g, ...)
end

define.rule("convolution", function(wanted, shape, a, b, ...)
  local y, made = core.untracked(core.convolution, wanted, shape, a, b, ...), OPERANDS[wanted]
  tape.link(y, a, pull, made == 1 and 2 or 1, a.shape, made, b, ...)
  tape.link(y, b, pull, made == 3 and 2 or 3, b.shape, made, a, ...)
  return y
end)

---@return integer rank, integer[] reaches, integer[] stride, integer[] dilation
local function geometry(x, weight, stride, dilation, groups)
  local rank, reaches = arguments.spatial_rank(x), {}
  check.same_device(2, x, weight)
  check.that(weight.ndim ~= x.ndim + 1, 1,
    "it has fewer dimensions than the weight; is the batch's "
    .. "axis missing?")
  check.that(weight.ndim == x.ndim and shapes.product(weight.shape, 3, x.ndim) > 0, 2,
    "%d dimensions expected, with a kernel in the last %d, got shape %s", x.ndim, rank,
    weight.shape)
  check.that(groups > 0 and #weight % groups == 0, 7, "the weight's first axis, of %d, does not "
    .. "divide into %d groups", #weight, groups)
  dilation = for_each_axis(6, dilation, rank, 1)
  for d = 1, rank do
    reaches[d] = (weight.shape[d + 2] - 1) * dilation[d] + 1
  end
  return rank, reaches, for_each_axis(4, stride, rank, 1), dilation
end

---@param wanted "output"|"input"
---@return any
local function convolve(wanted, shape, x, weight, bias, ...)
  arguments.check_vector(3, bias, x, shape[2], "channel of the result")
  local dtype = arguments.common_float(x, weight, bias)
  local y = core.convolution(wanted, shape, dtypes.cast(x, dtype), dtypes.cast(weight, dtype), ...)
  return bias and y + shapes.along(dtypes.cast(bias, dtype), 2, #shape) or y
end

-- An even kernel needs one more zero at the end than at the start.
---@return any x, integer[] padding
local function pad_to_same(x, reaches, stride)
  local padding = {}
  for d, reach in ipairs(reaches) do
    check.that(stride[d] == 1, 5, "'same' needs a stride of 1")
    padding[d] = (reach - 1) // 2
    x = reach % 2 == 0 and core.border(x, d + 2, 0, 1, "constant", cuda.zeros({}, x.dtype)) or x
  end
  return x, padding
end

local CONV = "nn.conv(x: real dense, weight: real dense, bias?: real vector, "
  .. "{stride: integers, padding: integers|bytes, dilation: integers, groups: count})"

define.composed(CONV, function(x, weight, bias, stride, padding, dilation, groups)
  local rank, reaches
  groups = groups or 1
  rank, reaches, stride, dilation = geometry(x, weight, stride, dilation, groups)
  check.that(x.shape[2] % groups == 0 and x.shape[2] // groups == weight.shape[2], 2,
    "x has %d channels, but the weight takes %d in each of %d groups",
    x.shape[2], weight.shape[2], groups)
  if type(padding) == "string" and check.value(5, padding, "'same'|'valid'") == "same" then
    x, padding = pad_to_same(x, reaches, stride)
  end
  padding = for_each_axis(5, padding ~= "valid" and padding or nil, rank, 0)
  local shape = { #x, #weight }
  for d, reach in ipairs(reaches) do
    local length = x.shape[d + 2] + 2 * padding[d]
    check.that(reach <= length, 2, "the kernel reaches over %d values, but axis %d has %d with its "
      .. "padding", reach, d + 2, length)
    shape[d + 2] = (length - reach) // stride[d] + 1
    -- cuDNN's guess for a kernel that skips values is a slow one.
    if reach == 1 and padding[d] == 0 and stride[d] > 1 then
      x, stride[d] = x:slice(1, -1, { axis = d + 2, step = stride[d] }), 1
    end
  end
  return convolve("output", shape, x, weight, bias, stride, padding, dilation)
end)

local CONV_TRANSPOSE = "nn.conv_transpose(x: real dense, weight: real dense, bias?: real vector, "
  .. "{stride: integers, padding: integers, dilation: integers, groups: count, "
  .. "output_padding: integers})"

define.composed(CONV_TRANSPOSE, function(x, weight, bias, stride, padding, dilation, groups, extra)
  local rank, reaches
  groups = groups or 1
  rank, reaches, stride, dilation = geometry(x, weight, stride, dilation, groups)
  check.that(x.shape[2] == #weight, 2, "x has %d channels, but the weight takes %d", x.shape[2],
    #weight)
  padding, extra = for_each_axis(5, padding, rank, 0), for_each_axis(8, extra, rank, 0)
  local shape = { #x, weight.shape[2] * groups }
  for d, reach in ipairs(reaches) do
    check.that(extra[d] < math.max(stride[d], dilation[d]), 8,
      "it must be less than the stride or the dilation")
    shape[d + 2] = (x.shape[d + 2] - 1) * stride[d] + reach - 2 * padding[d] + extra[d]
    check.that(x.shape[d + 2] > 0 and shape[d + 2] > 0, 1, "nothing is left of axis %d", d + 2)
  end
  return convolve("input", shape, x, weight, bias, stride, padding, dilation)
end)
