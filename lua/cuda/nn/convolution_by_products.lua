-- What defines core.convolution: each group's weights, as a matrix, meet a column for each window.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public
local product, turned = shapes.product, shapes.turned

-- Of the columns for a part of the batch, unless that is one picture.
local MOST_VALUES = 1 << 24

---@class (private) cuda.ConvolutionGeometry
---@field shapes integer[][] of the output, the input and the weight
---@field groups integer
---@field stride integer[]
---@field padding integer[]
---@field dilation integer[]

---@return any
local function exchange_first_axes(a)
  return a:moveaxis(1, 2)
end

-- From {batch, channels, ...} to {groups, channels of one, places of the whole batch}.
---@return any
local function by_groups(y, groups)
  return exchange_first_axes(y):reshape { groups, y.shape[2] // groups, -1 }
end

-- {groups, a window's values, places of the whole batch}
---@param c cuda.ConvolutionGeometry
---@return any
local function unfold(x, c)
  local output, weight, rank = c.shapes[1], c.shapes[3], x.ndim - 2
  local margins, order = { 0, 0 }, { 2, [rank + 2] = 1 }
  table.move(c.padding, 1, rank, 3, margins)
  x = x:border(margins)
  for d = 1, rank do
    local reach = (weight[d + 2] - 1) * c.dilation[d] + 1
    x = x:windows(reach, { axis = d + 2, step = c.stride[d] })
    x = shapes.slice(x, d + 2, 1, output[d + 2]):slice(1, -1, { axis = -1, step = c.dilation[d] })
    order[1 + d], order[rank + 2 + d] = rank + 2 + d, 2 + d
  end
  return x:transpose(order):reshape { c.groups, product(weight, 2, #weight), -1 }
end

-- The reverse, which adds each value to the place that it came from.
---@param c cuda.ConvolutionGeometry
---@return any
local function fold(columns, count, c)
  local output, input, weight = table.unpack(c.shapes)
  local rank, shape = #input - 2, { input[2], table.unpack(weight, 3) }
  shape[rank + 2] = count
  local x = columns:reshape(table.move(output, 3, rank + 2, rank + 3, shape))
  for d = 1, rank do
    -- The first axis of taps that is left gives way, and its axis of places is this far from the
    -- end.
    local taps, axis = x:moveaxis(2, 1), d - rank - 1
    shape = taps[1].shape
    shape[#shape + 1 + axis] = input[d + 2] + 2 * c.padding[d]
    x = cuda.zeros(shape, x.dtype)
    for tap = 1, #taps do
      local first = (tap - 1) * c.dilation[d] + 1
      local places <close> =
        x:slice(first, first + (output[d + 2] - 1) * c.stride[d],
          { axis = axis, step = c.stride[d] })
      places:add(taps[tap], places)
    end
    x = shapes.slice(x, axis, c.padding[d] + 1, c.padding[d] + input[d + 2])
  end
  return exchange_first_axes(x)
end

-- For a part of the batch. Halves come out in float32.
---@type table<string, fun(a: any, b: any, c: cuda.ConvolutionGeometry, wide: table): any>
local compute = {}

function compute.output(x, w, c, wide)
  local y = w:reshape({ c.groups, #w // c.groups, -1 }):matmul(unfold(x, c), wide)
  return exchange_first_axes(y:reshape { #w, #x, table.unpack(c.shapes[1], 3) })
end

function compute.input(y, w, c, wide)
  local weights = turned(w:reshape { c.groups, #w // c.groups, -1 })
  return fold(weights:matmul(by_groups(y, c.groups), wide), #y, c)
end

function compute.weight(y, x, c, wide)
  return by_groups(y, c.groups):matmul(turned(unfold(x, c)), wide):reshape(c.shapes[3])
end

---@param wanted "output"|"input"|"weight"
---@return any
return function(wanted, shape, a, b, stride, padding, dilation)
  if product(shape, 1, #shape) == 0 or a.size == 0 or b.size == 0 then
    return cuda.zeros(shape, a.dtype)
  end
  local all = { a.shape, b.shape }
  table.insert(all, wanted == "output" and 1 or wanted == "input" and 2 or 3, shape)
  local c = {
    shapes = all, groups = all[2][2] // all[3][2], stride = stride, padding = padding,
    dilation = dilation,
  }
  local wide = { dtype = dtypes.facts[a.dtype].native }
  local each = all[2][2] * product(all[3], 3, #shape) * product(all[1], 3, #shape)
  local count = math.max(MOST_VALUES // each, 1)
  if count >= #a then
    return compute[wanted](a, b, c, wide):astype(a.dtype)
  end
  local is_sum = wanted == "weight"
  local result = is_sum and cuda.zeros(shape, wide.dtype) or cuda.alloc(shape, a.dtype)
  for first = 1, #a, count do
    cuda.scope(function()
      local last = first + count - 1
      local part = compute[wanted](a:slice(first, last), is_sum and b:slice(first, last) or b, c,
        wide)
      local _ = is_sum and result:add(part, result) or result:slice(first, last):set(part)
    end)
  end
  return dtypes.cast(result, a.dtype)
end
