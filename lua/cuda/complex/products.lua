-- Products of many complex numbers. Each partial product carries an exponent, so that only a result
-- that is out of range overflows.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local merge_axes = require "cuda.internal.merge_axes"
local parts = require "cuda.complex.parts"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public
local where = cuda.where

-- One step of it takes any number to where the product of two is normal.
local RADIX = { float32 = 2.0 ^ 86, float64 = 2.0 ^ 600 }

---@alias (private) cuda.Scaled any[] the real parts, the imaginary ones and the exponents

---@param x cuda.Scaled
---@param fn function
---@return cuda.Scaled
local function each(x, fn, ...)
  return { fn(x[1], ...), fn(x[2], ...), fn(x[3], ...) }
end

---@return any, any
local function step(re, im, is_up, is_down)
  local radix = RADIX[re.dtype]
  local function scaled(part)
    return where(is_up, part * radix, where(is_down, part * (1 / radix), part))
  end
  return scaled(re), scaled(im)
end

---@param x cuda.Scaled
---@return any re, any im, any exponent
local function normalized(x)
  local size, bound = x[1]:abs():maximum(x[2]:abs()), math.sqrt(RADIX[x[1].dtype])
  local is_small, is_large = size:lt(1 / bound), size:gt(bound)
  local re, im = step(x[1], x[2], is_small, is_large)
  return re, im, x[3] + is_large - is_small
end

---@param x cuda.Scaled
---@param y cuda.Scaled
---@return cuda.Scaled
local function times(x, y)
  local a, b, m = normalized(x)
  local c, d, n = normalized(y)
  return { a * c - b * d, a * d + b * c, m + n }
end

-- Four steps take any number out of range.
---@param x cuda.Scaled
---@return any
local function joined(x)
  local re, im, exponent = table.unpack(x)
  for steps = 1, 4 do
    re, im = step(re, im, exponent:ge(steps), exponent:le(-steps))
  end
  return parts.join(re, im)
end

-- Multiplies one half by the other until one value is left.
---@return any
local function product_along(z, axis)
  local length = z.shape[axis]
  if length == 0 then
    return cuda.ones(shapes.replace(z.shape, axis, 1), z.dtype)
  end
  local x = { z:real(), z:imag(), cuda.zeros({}, "int64"):broadcast_to(z.shape) }
  while length > 1 do
    local half = length // 2
    local products =
      times(each(x, shapes.slice, axis, 1, half), each(x, shapes.slice, axis, half + 1, 2 * half))
    for i = 1, length % 2 * 3 do
      products[i] = cuda.concat({ products[i], shapes.slice(x[i], axis, length) }, axis)
    end
    x, length = products, length - half
  end
  return joined(x)
end

define.complex("prod", parts.reduction(function(z, along)
  if along and type(along.axis) == "table" then
    local merged, axis, shaped = merge_axes(2, z, along.axis, along.keep)
    return shaped(merged:prod(axis))
  end
  local has_rows = cuda.type(z) == "jagged"
  local axis = along and along.axis and check.axis(2, along.axis, z.ndim)
  local values, model = has_rows and z.values or z, along and z:real():sum(along)
  local product = not axis and product_along(shapes.flat(values), 1)
    or has_rows and axis == 2 and rows.pick(z:cumprod(), z:lengths(), 1)
    or product_along(values, has_rows and axis - 1 or axis)
  return not model and product:item()
    or cuda.type(model) == "jagged" and core.with_rows(product:reshape(model.values.shape), model)
    or product:reshape(model.shape)
end))

-- In these two, each round doubles how many values before it a product covers.
---@param x cuda.Scaled
local function scan_rows(x)
  local positions, reach = rows.positions(x[1]), 1
  local longest = #x[1].values > 0 and positions:max() or 0
  while reach < longest do
    local longer, reaches = times(x, each(x, rows.earlier, reach)), positions:gt(reach)
    for i, part in ipairs(longer) do
      longer[i] = where(reaches, part, x[i])
    end
    parts.all:into(x, table.unpack(longer))
    reach = 2 * reach
  end
end

---@param x cuda.Scaled
local function scan_along(x, axis)
  local reach = 1
  while reach < x[1].shape[axis] do
    local later = each(x, shapes.slice, axis, reach + 1)
    parts.all:into(later, table.unpack(times(later, each(x, shapes.slice, axis, 1, -reach - 1))))
    reach = 2 * reach
  end
end

define.complex("running_product", function(z, axis)
  local has_rows = cuda.type(z) == "jagged"
  if has_rows and axis > 2 then
    return rows.on_values(z, cuda.cumprod, axis - 1)
  end
  local x = { z:real():copy(), z:imag():copy(), z:zeros_like "int64" }
  local scan = has_rows and scan_rows or scan_along
  scan(x, axis)
  return joined(x)
end)
