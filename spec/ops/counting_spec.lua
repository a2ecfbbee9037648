-- Searching and counting, on sizes that reach each kernel; the oracle's inputs are too small.
local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local function zeros(count) return lists.of(count, function() return 0 end) end

-- How many of the sorted values come before, by bisection.
local function rank(sorted, value, after_equals)
  local low, high = 0, #sorted
  while low < high do
    local middle = (low + high) // 2
    if sorted[middle + 1] < value or after_equals and sorted[middle + 1] == value then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

describe("searching and counting", function()
  data.seed_each(37)

  it("searchsorted finds the place on either side of equal values", function()
    for _, length in ipairs { 0, 1, 2, 31, 4000, 4001, 4002, 8003, 30011 } do
      local dtype = data.choose { "float32", "float64", "int16", "uint32", "int64" }
      local sorted, wanted = data.indices(length, 9000), data.indices(700, 9100)
      table.sort(sorted)
      if length % 2 == 1 then table.sort(wanted) end
      for _, side in ipairs { "left", "right" } do
        data.same(
          model.map(wanted, function(x) return rank(sorted, x, side == "right") + 1 end),
          cuda.array(sorted, dtype):searchsorted(cuda.array(wanted, dtype), { side = side }),
          data.label(length, dtype, side)
        )
      end
    end
  end)

  it("searchsorted has NaN after infinity", function()
    for _, dtype in ipairs { "float64", "float32", "bfloat16" } do
      for _, each in ipairs { 1, 3001 } do
        local values = cuda.array({ -1 / 0, 0, 1 / 0, 0 / 0 }, dtype)
        local sorted, before = values:repeat_each(each), cuda.range(0, 3) * each
        data.same((before + 1):totable(), sorted:searchsorted(values))
        data.same((before + each + 1):totable(), sorted:searchsorted(values, { side = "right" }))
      end
    end
  end)

  it("searchsorted and isin tell large integers apart, whatever their signs", function()
    local large = 1 << 60
    local ids = cuda.array({ large, large + 1, -1 }, "uint64")
    local signed = cuda.array { -1, large + 1 }
    assert.same({ 2, 3 }, ids:searchsorted(ids:slice(2)):totable())
    assert.same({ 1, 2 }, ids:searchsorted(signed):totable())
    assert.same({ 2, 2, 3 }, signed:searchsorted(ids):totable())
    assert.same({ false, true, false }, ids:isin(signed):totable())
    assert.same({ true }, cuda.array({ 0.1 }, "complex64"):isin({ 0.1 }):totable())
  end)

  it("quantiles rise with q, from the least value to the greatest", function()
    local a, last = cuda.array({ 0.7, 0.70000005 }, "float32"), 0
    for q = 0, 100 do
      local found = a:quantile(q / 100)
      assert.is_true(found >= math.max(last, a[1]) and found <= a[2])
      last = found
    end
    assert.equal(0, cuda.array({ -1e308, 1e308 }):median())
  end)

  it("topk is the start of a stable sort", function()
    for _, shape in ipairs { { 3, 1 }, { 9, 33 }, { 5, 129 }, { 70, 1024 }, { 1, 20000 } } do
      for _, k in ipairs { 1, 10, 32, 33 } do
        local dtype, smallest = data.choose(support.dtypes), math.random(2) == 1
        local values = data.values(model.size(shape), dtype)
        local a = data.array(values, dtype, data.choose(data.layouts), shape)
        k = math.min(k, shape[2])
        local best, places = a:topk(k, { smallest = smallest })
        local options, first = { descending = not smallest }, { axis = 2 }
        local label = data.label(shape, k, dtype)
        data.same(data.flat(a:argsort(2, options):slice(1, k, first)), places, label)
        data.same(data.flat(a:sort(2, options):slice(1, k, first)), best, label)
      end
    end
  end)

  it("bincount adds up few keys and many", function()
    for _, n in ipairs { 1, 100, 4096, 4097 } do
      local keys, weights = data.indices(70001, n), data.values(70001, "float32")
      local counts, totals = zeros(n), zeros(n)
      for i, key in ipairs(keys) do
        counts[key], totals[key] = counts[key] + 1, totals[key] + weights[i]
      end
      local array = cuda.array(keys, data.choose { "int16", "uint32", "int64" })
      data.same(counts, array:bincount(n), n)
      data.same(totals, array:bincount(n, { weights = cuda.array(weights) }), n)
    end
    local keys = cuda.ones(70001, "int8")
    keys[60000] = -3
    support.raises("index -3 is out of range 1..5", function() keys:bincount(5):totable() end)
  end)

  it("put keeps the least or greatest in every dtype", function()
    for _, dtype in ipairs(support.numbers) do
      local keys, values = data.indices(3000, 50), data.values(3000, dtype)
      for _, mode in ipairs { "min", "max" } do
        local expected = data.values(50, dtype)
        local a = cuda.array(expected, dtype):put(keys, cuda.array(values, dtype), mode)
        for i, key in ipairs(keys) do expected[key] = math[mode](expected[key], values[i]) end
        data.same(expected, a, data.label(dtype, mode))
      end
    end
  end)

  it("histogram goes by the edges that it returns", function()
    for _, case in ipairs { { 7, 0.1, 0.8 }, { 300, -3, 1e3 }, { 40, 1e6, 1e6 + 1 } } do
      local bins, low, high = table.unpack(case)
      local spread = (cuda.random(70001) * 1.2 - 0.1) * (high - low) + low
      local x = cuda.concat({ spread, cuda.linspace(low, high, bins + 1) }):astype "float32"
      local counts, edges = x:histogram(bins, { low = low, high = high })
      local expected, bounds = zeros(bins), edges:totable()
      for _, value in ipairs(x:totable()) do
        local bin = math.min(rank(bounds, value, true), bins)
        if bin > 0 and value <= bounds[bins + 1] then expected[bin] = expected[bin] + 1 end
      end
      data.same(expected, counts, bins)
    end
  end)

  it("unique_counts gives the same for close keys, which it counts, as for distant ones", function()
    for dtype, low in pairs { int8 = -128, uint16 = 65000, int64 = math.mininteger } do
      local keys = cuda.randint(low, low + 255, 1500, dtype)
      local values, _, _, counts = keys:unique_all()
      local counted_values, counted = keys:unique_counts()
      assert.same({ values:totable(), dtype }, { counted_values:totable(), counted_values.dtype })
      assert.same(counts:totable(), counted:totable())
    end
    local extremes = cuda.array({ math.mininteger, math.maxinteger }):tile(600)
    assert.same({ 600, 600 }, select(2, extremes:unique_counts()):totable())
  end)

  it("unique_counts needs less memory to count than to sort", function()
    local keys = cuda.randint(1, 100, 1 << 18)
    collectgarbage()
    cuda.trim()
    cuda.set_memory_limit(cuda.memory().used + 3 * keys.nbytes)
    assert.equal(100, #keys:unique_counts())
    support.raises("out of memory", keys.unique_all, keys)
  end)

  it("var stays right near 1e9", function()
    local offsets = cuda.array({ 0, 64, 128, 448 }):tile(501)
    for _, dtype in ipairs { "float32", "float64", "int64" } do
      local a = (offsets + 1e9):astype(dtype)
      assert.near(29696, a:var(), 0.01)
      assert.near(29696, a:reshape({ 3, -1 }):var(2)[3], 0.01)
      assert.near(29696, cuda.unflatten(a, { 4, 2000 }):var(2)[2], 0.01)
    end
  end)
end)

describe("isin", function()
  it("tells apart integers that are the same float", function()
    local set = cuda.array { (1 << 53) + 3, (1 << 53) + 4 }
    assert.same({ true, false }, cuda.array({ 2.0 ^ 53 + 4, 0.5 }):isin(set):totable())
  end)
end)
