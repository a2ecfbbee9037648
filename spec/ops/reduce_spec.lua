local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local nan = 0 / 0

-- Checks a reduction over all values and along each axis.
local function check(name, shape, dtype, layouts)
  local values = data.values_for(name, model.size(shape), dtype)
  local function reduce(line) return model[name](line, dtype) end
  local whole = { reduce(values) }
  local along = lists.of(#shape, function(axis)
    return #shape == 1 and whole or model.along(values, shape, axis, reduce)
  end)
  for _, layout in ipairs(layouts) do
    local a, label = data.array(values, dtype, layout, shape), data.label(shape, dtype, layout)
    data.same(whole, { a[name](a) }, label)
    for axis, expected in ipairs(along) do
      local result = a[name](a, axis)
      assert(result.dtype == model.result_dtype(name, dtype), label .. " gave " .. result.dtype)
      data.same(expected, result, data.label(label, "axis", axis))
    end
  end
end

local shapes = data.plus_large({
  { 1, 1 }, { 3, 5 }, { 33, 31 }, { 257, 2 }, { 2, 1023 }, { 3, 1024 }, { 1025, 4 }, { 2, 2051 },
  { 4, 17, 6 }, { 2, 3, 4, 5 },
}, { { 300, 260 }, { 40001, 3 }, { 3, 40001 }, { 37, 1100 }, { 3, 1030, 5 }, { 5, 3, 1028 } })

describe("reductions", function()
  data.seed_each(3)

  for _, name in ipairs(model.reductions) do
    it(name .. " agrees with a loop for every dtype, size, axis and layout", function()
      for _, dtype in ipairs(support.dtypes) do
        check(name, { 1061 }, dtype, { "dense", "misaligned" })
      end
      for _, size in ipairs(data.plus_large(data.sizes, { 70001 })) do
        check(name, { size }, data.choose(support.dtypes), data.flat_layouts)
      end
      for _, shape in ipairs(shapes) do
        check(name, shape, data.choose(support.dtypes), { "dense", data.choose(data.layouts) })
      end
    end)
  end

  it("take an axis from either end, keep and out", function()
    local a = cuda.array { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.same({ 6, 15 }, a:sum(-1):totable())
    assert.same({ { 5, 7, 9 } }, a:sum({ axis = -2, keep = true }):totable())
    assert.same({ { 21 } }, a:sum({ keep = true }):totable())
    assert.same({}, a[1]:sum(1).shape)
    assert.equal(21, cuda.sum(a))
    local out = data.zeros({ 2 }, "float32", "reversed")
    assert.equal(out, a:max { axis = 2, out = out })
    assert.same({ 3, 6 }, out:totable())
    a:sum { axis = 1, out = a[2] }
    assert.same({ { 1, 2, 3 }, { 5, 7, 9 } }, a:totable())
    for _, axis in ipairs { 0, 3, -3 } do support.raises("axis", a.sum, a, axis) end
    support.raises("table of options {axis, keep, out, dtype, skipnan} expected", a.sum, a, 1, true)
    support.raises("table of options", a.cumsum, a, 1, a)
    support.raises("keepdims", a.sum, a, { keepdims = true })
  end)

  it("give the identity over no values, where there is one", function()
    local none = cuda.zeros { 0, 2 }
    data.same({ 0, 1, nan, false, true }, {
      none:sum(), none:prod(), none:mean(), none:any(), none:all(),
    })
    assert.same({ 0, 0 }, none:sum(1):totable())
    assert.same({}, none:max(2):totable())
    for _, name in ipairs { "min", "max", "argmin", "argmax" } do
      local cause = ("to '%s' (an empty array has no least or greatest value)"):format(name)
      support.raises(cause, none[name], none)
      support.raises(cause, none[name], none, 1)
    end
  end)

  it("let the first NaN win, wherever it is", function()
    local small = cuda.array { 1, 2, nan }
    data.same({ nan, nan, 3, 3 }, { small:min(), small:max(), small:argmin(), small:argmax() })
    local size = data.large and 3000001 or 30001
    for _, dtype in ipairs(support.floats) do
      local a = cuda.random(size, dtype)
      for _, at in ipairs { size, size - 1, size // 2, 2049, 2048, 257, 32, 1 } do
        a[at] = nan
        data.same({ nan, nan, at, at }, { a:min(), a:max(), a:argmin(), a:argmax() }, dtype)
      end
    end
  end)

  it("give the first index of a tie, also when all values are the identity", function()
    local size = data.large and 1000003 or 10003
    for _, dtype in ipairs { "int64", "uint64", "uint8", "float32" } do
      local low, high = model.limits(dtype)
      local a = cuda.full(size, low, dtype)
      assert.same({ 1, 1 }, { a:argmax(), cuda.full(size, high, dtype):argmin() })
      a:slice(4100, -1, { step = 7 }):fill(high)
      assert.same({ 4100, high }, { a:argmax(), a:max() })
    end
  end)

  it("find the same extremes in float32 as in float64, whatever their signs", function()
    local pool = { -math.huge, -3, -1e-40, -0.0, 0.0, 1e-40, 2, math.huge, nan, -nan }
    math.randomseed(3)
    for _ = 1, 200 do
      local usual, length = math.random(8), math.random(32, 9000)
      local values = lists.of(length, function() return pool[usual] end)
      for _ = 1, 3 do values[math.random(length)] = pool[math.random(#pool)] end
      local a = cuda.array(values, "float32")
      for _, name in ipairs { "argmax", "argmin" } do
        local place = model[name](values, "float64")
        assert.equal(place, a[name](a))
        data.same({ a[place] + 0.0 }, cuda.array { a[name:sub(4)](a) + 0.0 })
      end
    end
  end)

  it("count 2^24 + 2 float32 ones exactly, along either axis too", function()
    local size = (1 << 24) + 2
    local ones <close> = cuda.ones({ 2, size }, "float32")
    assert.equal(16777218, ones[1]:sum())
    assert.same({ size, size }, ones:sum(2):totable())
    assert.same({ size, size }, ones:reshape({ size, 2 }):sum(1):totable())
  end)

  it("do not drift in float64", function()
    local size = 1 << 21
    local tenths <close> = cuda.full({ size, 2 }, 0.1)
    local j = cuda.unflatten(tenths:reshape { -1 }, { size, size })
    for i, sums in ipairs { tenths:sum(1), tenths:reshape({ 2, size }):sum(2), j:sum(2) } do
      data.same({ 0.1 * size, 0.1 * size }, sums, i, 1e-12)
    end
  end)

  it("take the mean of integers without wrapping", function()
    assert.equal(2.0 ^ 63, cuda.full(3, math.maxinteger):mean())
    assert.equal(2.0 ^ 64, cuda.full(3, -1, "uint64"):mean())
  end)

  it("repeat bit for bit", function()
    local a = cuda.randn(data.large and { 1500, 1100 } or { 150, 110 })
    local function sums()
      return string.pack("d", a:sum()) .. a:sum(1):tobytes() .. a:sum(2):tobytes()
        .. a:reshape({ -1 }):cumsum():tobytes()
    end
    local first = sums()
    for _ = 1, 3 do assert.is_true(first == sums()) end
  end)

  support.it_on_gpu("count and index past 2^32", function()
    local size = (1 << 32) + 1
    local a <close> = cuda.ones(size, "uint8")
    assert.equal(4294967297, a:sum())
    for value, at in ipairs { 1, (1 << 31) + 5, size } do
      a[at] = value + 1
      assert.equal(at, a:argmax())
    end
    a:add(1, a)
    assert.same({ 3, 2, 5 }, a:take({ 1, size - 1, size }):totable())
  end)
end)

describe("a reduction to a number", function()
  it("gives each call its own result, however much work is queued", function()
    local small, large = cuda.zeros(3, "int32"), cuda.zeros(1 << 20, "int32")
    for i = 1, 50 do
      for _ = 1, i % 10 == 0 and 40 or 0 do
        large:add(1, large)
      end
      assert.equal(3 * i, small:fill(i):sum())
      assert.equal(i // 10 * 40, large:max())
    end
  end)

  it("may have any bits, even those that mark a result as not yet written", function()
    local mark = 0xa5c3e1f0b4d29687
    assert.equal(mark, cuda.array({ mark, 0 }):sum())
    for value = 0, 255 do
      assert.equal(value, cuda.full(2, value, "uint8"):max())
    end
  end)
end)

describe("a product on the CPU", function()
  local function on_cpu(count, factor) return cuda.array(lists.of(count, factor)):to "cpu" end

  it("does not overflow where only some of its factors would", function()
    for _, count in ipairs { 8000, 1 << 18 } do
      local even = on_cpu(count, function(i) return i % 2 == 0 and 1 / 128 or 128.0 end)
      local rising = on_cpu(count, function(i) return i - 1.0 end)
      assert.same({ 1, 0 }, { even:prod(), rising:prod() })
      local columns = rising:reshape({ count // 2, 2 }) * 1
      local products, sums = columns:prod(1), columns:sum(1)
      assert.same({ 0, math.huge }, products:totable())
      assert.equal(count * (count - 1) // 2, sums:sum())
      assert.same({ 0, math.huge }, cuda.unflatten(rising, { count - 500, 500 }):prod(2):totable())
    end
    assert.equal(0, on_cpu(8000, function(i) return i == 1 and 0.0 or 100.0 end):cumprod()[8000])
  end)
end)
