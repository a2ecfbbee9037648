-- Checks gradients against central differences, along random directions.
local cuda = require "cuda"

local gradients = {}

local function is_array(value)
  return cuda.type(value) == "array" or cuda.type(value) == "jagged"
end

local function is_complex(value)
  return is_array(value) and value.dtype:find "complex" or type(value) == "table" and value.re
end

function gradients.has_floats(value)
  return is_array(value) and (value.dtype:find "float" or value.dtype:find "complex") and true
end

-- Replaces the leaves of nested tables, with those of a second tree beside them.
function gradients.map(fn, tree, other)
  if type(tree) ~= "table" then return fn(tree, other) end
  local copy = {}
  for key, item in pairs(tree) do copy[key] = gradients.map(fn, item, other and other[key]) end
  return copy
end

local function is_leaf(value) return gradients.has_floats(value) or math.type(value) == "float" end

-- Numbers from `low` to `high`, with the shape or rows and the dtype of an array.
function gradients.random_like(a, low, high)
  local function draw() return low + (high - low) * math.random() end
  if not is_array(a) then return draw() end
  local copy, list = a:alloc_like(), {}
  for i = 1, copy.size do list[i] = is_complex(a) and { re = draw(), im = draw() } or draw() end
  if list[1] then (copy.values or copy):reshape(-1):set(list) end
  return copy
end

-- In a fixed order.
local function leaves(tree, list)
  list = list or {}
  if type(tree) ~= "table" or tree.re then
    list[#list + 1] = tree
    return list
  end
  local keys = {}
  for key in pairs(tree) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  for _, key in ipairs(keys) do leaves(tree[key], list) end
  return list
end

gradients.leaves = leaves

-- One number that depends on every finite float among the values, each in its own way.
function gradients.summary(...)
  local total = 0.0
  for k, value in ipairs(leaves({ ... })) do
    if is_leaf(value) or is_complex(value) then
      local flat = is_array(value) and (value.values or value) or cuda.full({}, value)
      flat = flat:reshape(flat.size)
      flat = cuda.where(flat:isfinite(), flat, 0)
      local weights = (cuda.range(1, #flat, 1, "float64") * 1.7 + k):sin():to(flat.device)
      local real = is_complex(flat) and flat:real() + 0.6 * flat:imag() or flat
      total = total + ((real * weights * 0.3 + k):atan()):sum()
    end
  end
  return total
end

local function dot(a, b)
  local total, others = 0.0, leaves(b)
  for i, leaf in ipairs(leaves(a)) do
    local product = cuda.real(cuda.mul(cuda.conj(leaf), others[i]))
    total = total + (is_array(product) and product:sum() or product)
  end
  return total
end

local function check_once(objective, point, order)
  local direction = gradients.map(function(leaf)
    return is_leaf(leaf) and gradients.random_like(leaf, -1, 1) or nil
  end, point)
  local function moved(step)
    return objective(gradients.map(function(leaf, along)
      return is_leaf(leaf) and leaf + step * along or leaf
    end, point, direction))
  end
  local gradient, value = cuda.grad(objective)(point)
  local step, slope, plain = 1e-6, dot(gradient, direction), moved(0)
  local expected = (moved(step) - moved(-step)) / (2 * step)
  local bound = 1e-6 * (1 + math.abs(expected) + math.abs(plain))
  assert(math.abs(value - plain) <= 1e-9 * (1 + math.abs(plain)),
    ("order %d: the value is %s under grad, and %s outside"):format(order, value, plain))
  assert(math.abs(slope - expected) <= bound,
    ("order %d: the slope is %s, where differences give %s"):format(order, slope, expected))
  return direction, expected
end

-- Checks the gradient of `fn(point)`'s results, and that of the gradient. Gives the slope.
function gradients.check(fn, point, orders)
  local function objective(x) return gradients.summary(fn(x)) end
  local direction, slope = check_once(objective, point, 1)
  if (orders or 2) > 1 then
    check_once(function(x) return dot(cuda.grad(objective)(x), direction) end, point, 2)
  end
  return slope
end

return gradients
