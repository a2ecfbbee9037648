-- Random operands in every memory layout, and quick comparisons of long results.
local busted = require "busted"
local cuda = require "cuda"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local data = {}

-- Sizes that only matter to GPU kernels run elsewhere too with LUA_CUDA_LARGE=1.
data.large = support.on_gpu or os.getenv "LUA_CUDA_LARGE" == "1"
data.it_if_large = support.it_if(data.large, "needs a GPU or LUA_CUDA_LARGE=1")

function data.plus_large(usual, large)
  return model.join { usual, data.large and large or {} }
end

-- Around quads, vectors, warps, row words, blocks and tiles.
data.sizes = data.plus_large(
  { 1, 2, 3, 4, 5, 15, 16, 17, 31, 33, 64, 65, 255, 257, 1023, 1024, 1025, 2048, 2049, 4099 },
  { 32, 63, 127, 128, 129, 256, 511, 513, 2047, 4095, 4096, 8193, 20011 }
)

-- Makes each spec of the enclosing block draw the same numbers on every run.
function data.seed_each(seed)
  busted.before_each(function() math.randomseed(seed) end)
end

function data.choose(list) return list[math.random(#list)] end

-- Floats are eighths and 64-bit integers stay below 2^32, so that sums are exact in any order.
function data.values(count, dtype)
  local random = math.random
  if dtype == "bool" then return lists.of(count, function() return random(2) == 1 end) end
  if model.is_float(dtype) then
    return lists.of(count, function() return random(-80000, 80000) / 8 end)
  end
  local low, high = model.limits((dtype:gsub("64", "32")))
  return lists.of(count, function() return random(low, high) end)
end

-- Values whose product is exact in any order and never zero.
function data.factors(count, dtype)
  local rare = math.max(1, count // 20)
  return model.map(data.values(count, dtype), function(x)
    if dtype == "bool" then return x or math.random(rare) > 1 end
    if not model.is_float(dtype) then return x | 1 end
    return (x < 0 and -1.0 or 1.0) * (math.random(rare) == 1 and data.choose { 0.5, 2 } or 1)
  end)
end

-- Values on which the reduction tells right from wrong.
function data.values_for(name, count, dtype)
  if name == "prod" then return data.factors(count, dtype) end
  if name ~= "any" and name ~= "all" then return data.values(count, dtype) end
  local odds = data.choose { 3, 50, count + 1 }
  return model.map(data.factors(count, dtype), function(x)
    local truth = (math.random(odds) == 1) == (name == "any")
    if dtype == "bool" then return truth end
    return truth and x or x - x
  end)
end

function data.indices(count, limit)
  return lists.of(count, function() return math.random(limit) end)
end

local function with_last(shape, extent)
  local changed = { table.unpack(shape) }
  changed[#shape] = extent
  return changed
end

local views = {
  dense = cuda.zeros,
  misaligned = function(shape, dtype)
    return cuda.zeros(model.size(shape) + 1, dtype):slice(2):reshape(shape)
  end,
  padded = function(shape, dtype)
    return cuda.zeros(with_last(shape, shape[#shape] + 4), dtype):slice(1, -5, { axis = #shape })
  end,
  strided = function(shape, dtype)
    local wide = cuda.zeros(with_last(shape, shape[#shape] * 3), dtype)
    return wide:slice(1, -1, { step = 3, axis = #shape })
  end,
  reversed = function(shape, dtype)
    local view = cuda.zeros(shape, dtype)
    for axis = 1, #shape do view = view:slice(1, -1, { step = -1, axis = axis }) end
    return view
  end,
  transposed = function(shape, dtype)
    return cuda.zeros(lists.of(#shape, function(i) return shape[#shape + 1 - i] end), dtype)
      :transpose()
  end,
}

data.layouts = { "dense", "misaligned", "padded", "strided", "reversed", "transposed" }
data.flat_layouts = { "dense", "misaligned", "strided", "reversed" }

function data.zeros(shape, dtype, layout) return views[layout](shape, dtype) end

-- An array of row-major values, laid out in memory as named.
function data.array(values, dtype, layout, shape)
  shape = shape or { #values }
  local dense = cuda.array(values, dtype):reshape(shape)
  return layout == "dense" and dense or data.zeros(shape, dtype, layout):set(dense)
end

function data.flat(array) return array:copy():reshape({ array.size }):totable() end

-- Joins words and shapes into the name of a case.
function data.label(...)
  return table.concat(model.map({ ... }, function(word)
    return type(word) == "table" and table.concat(word, "x") or tostring(word)
  end), " ")
end

-- Like assert.same for a list and a list or an array, but quick, and NaN equals only NaN.
function data.same(expected, got, label, tolerance)
  if type(got) ~= "table" then got = data.flat(got) end
  label = label or "result"
  if #got ~= #expected then error(("%s: %d values, not %d"):format(label, #got, #expected), 2) end
  for i = 1, #expected do
    local x, y = expected[i], got[i]
    if x ~= y and (x == x or y == y) then
      local near = tolerance and math.type(x) == "float" and math.abs(x) < math.huge
        and math.abs(x - y) <= tolerance * math.max(math.abs(x), 1e-300)
      if not near then error(("%s: value %d is %s, not %s"):format(label, i, y, x), 2) end
    end
  end
end

-- What library functions such as exp may differ by.
data.tolerance = { float32 = 1e-6, float64 = 1e-14 }

return data
