-- What the operations should give, as plain Lua loops over lists.
local lists = require "spec.support.lists"

local model = {}

local formats = {
  int8 = "i1", int16 = "i2", int32 = "i4", int64 = "i8", float32 = "f", float64 = "d",
  uint8 = "I1", uint16 = "I2", uint32 = "I4", uint64 = "I8", bool = "B",
}

model.formats = formats

function model.is_float(dtype) return dtype == "float32" or dtype == "float64" end

function model.bits(dtype) return 8 * string.packsize(formats[dtype]) end

-- The least and greatest values of a dtype.
function model.limits(dtype)
  if model.is_float(dtype) then return -math.huge, math.huge end
  return table.unpack(lists.extremes(dtype))
end

-- Gives the function that narrows a Lua number to the dtype.
function model.narrowing(dtype)
  if dtype == "float32" then
    return function(x) return (string.unpack("f", string.pack("f", x))) end
  elseif dtype == "float64" then
    return function(x) return x * 1.0 end
  end
  local low, high = model.limits(dtype)
  return function(x) return ((x - low) & (high - low)) + low end
end

function model.map(list, fn)
  local mapped = {}
  for i = 1, #list do mapped[i] = fn(list[i], i) end
  return mapped
end

function model.join(parts)
  local joined = {}
  for _, list in ipairs(parts) do table.move(list, 1, #list, #joined + 1, joined) end
  return joined
end

local function less_in(dtype)
  if dtype == "uint64" then return math.ult end
  if dtype == "bool" then return function(a, b) return b and not a end end
  return function(a, b) return a < b or (b ~= b and a == a) end
end

local function number(x) return x == true and 1 or x or 0 end

local function total_dtype(dtype)
  return model.is_float(dtype) and dtype or dtype:find "^u" and "uint64" or "int64"
end

-- The dtype that a reduction, cumsum or sort gives.
function model.result_dtype(name, dtype)
  if name == "sum" or name == "prod" or name == "cumsum" then return total_dtype(dtype) end
  if name == "mean" then return model.is_float(dtype) and dtype or "float64" end
  if name == "any" or name == "all" then return "bool" end
  return name:find "^arg" and "int64" or dtype
end

local single = model.narrowing "float32"

local function stored(x, dtype)
  return dtype == "float32" and single(x) or dtype == "float64" and x * 1.0 or x
end

function model.sum(list, dtype)
  local total = 0
  for i = 1, #list do total = total + number(list[i]) end
  return stored(total, dtype)
end

function model.prod(list, dtype)
  local total = 1
  for i = 1, #list do total = total * number(list[i]) end
  return stored(total, dtype)
end

function model.mean(list, dtype) return stored(model.sum(list) / #list, dtype) end

local function best(list, better)
  local at = math.min(1, #list)
  for i = 1, #list do
    local x = list[i]
    if x ~= x then return i end
    if better(x, list[at]) then at = i end
  end
  return at
end

function model.argmin(list, dtype) return best(list, less_in(dtype)) end

function model.argmax(list, dtype)
  local less = less_in(dtype)
  return best(list, function(a, b) return less(b, a) end)
end

function model.min(list, dtype)
  if #list == 0 then return (select(2, model.limits(dtype))) end
  return list[model.argmin(list, dtype)]
end

function model.max(list, dtype)
  if #list == 0 then return (model.limits(dtype)) end
  return list[model.argmax(list, dtype)]
end

function model.any(list)
  for i = 1, #list do
    if number(list[i]) ~= 0 then return true end
  end
  return false
end

function model.all(list)
  for i = 1, #list do
    if number(list[i]) == 0 then return false end
  end
  return true
end

model.reductions = { "sum", "prod", "mean", "min", "max", "argmin", "argmax", "any", "all" }

function model.cumsum(list, dtype)
  local total = 0
  return model.map(list, function(x)
    total = total + number(x)
    return stored(total, dtype)
  end)
end

function model.argsort(list, dtype, descending)
  local less, order = less_in(dtype), lists.of(#list, math.tointeger)
  table.sort(order, function(i, k)
    local a, b = list[i], list[k]
    if descending then a, b = b, a end
    return less(a, b) or (i < k and not less(b, a))
  end)
  return order
end

function model.pick(list, indices)
  return model.map(indices, function(i) return list[i] end)
end

function model.sort(list, dtype, descending)
  return model.pick(list, model.argsort(list, dtype, descending))
end

function model.size(shape, first, last)
  local size = 1
  for axis = first or 1, last or #shape do size = size * shape[axis] end
  return size
end

-- Applies `fn` to each line along an axis of row-major values. It gives a value or a list.
function model.along(values, shape, axis, fn)
  local length, inner = shape[axis], model.size(shape, axis + 1)
  local result = {}
  for outer = 0, model.size(shape, 1, axis - 1) - 1 do
    for i = 1, inner do
      local line = {}
      for k = 1, length do line[k] = values[(outer * length + k - 1) * inner + i] end
      line = fn(line)
      if type(line) ~= "table" then line = { line } end
      for k = 1, #line do result[(outer * #line + k - 1) * inner + i] = line[k] end
    end
  end
  return result
end

-- Repeats row-major values of shape `from` out to the shape `to`.
function model.broadcast(values, from, to)
  return lists.of(model.size(to), function(i)
    local rest, index, stride = i - 1, 1, 1
    for back = 0, #from - 1 do
      local extent, own = to[#to - back], from[#from - back]
      index = index + rest % extent % own * stride
      rest, stride = rest // extent, stride * own
    end
    return values[index]
  end)
end

return model
