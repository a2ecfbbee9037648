local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local model = require "spec.support.model"
local support = require "spec.support"

local nan, inf = 0 / 0, math.huge

local shapes = data.plus_large(
  { { 3, 5 }, { 65, 33 }, { 700, 3 }, { 2, 1023 }, { 3, 1024 }, { 2, 2049 }, { 4, 17, 6 } },
  { { 130, 257 }, { 5, 9001 }, { 3, 1030, 5 } }
)

local function each_case(visit)
  for _, dtype in ipairs(support.dtypes) do visit({ 531 }, dtype) end
  for _, size in ipairs(data.sizes) do visit({ size }, data.choose(support.dtypes)) end
  for _, shape in ipairs(shapes) do visit(shape, data.choose(support.dtypes)) end
end

describe("cumsum", function()
  data.seed_each(8)

  local function check(shape, dtype)
    local values = data.values(model.size(shape), dtype)
    for axis = 1, #shape do
      local expected = model.along(values, shape, axis, function(line)
        return model.cumsum(line, dtype)
      end)
      for _, layout in ipairs { "dense", data.choose(data.layouts) } do
        local sums = data.array(values, dtype, layout, shape):cumsum(axis)
        assert.same({ shape, model.result_dtype("cumsum", dtype) }, { sums.shape, sums.dtype })
        data.same(expected, sums, data.label(shape, dtype, layout, "axis", axis))
      end
    end
  end

  it("agrees with a loop for every dtype, size, axis and layout", function() each_case(check) end)

  data.it_if_large("carries across hundreds of tiles", function()
    check({ 2048 * 256 + 1 }, "float64")
    for _, shape in ipairs { { 2048 * 256 }, { 2048 * 1500 + 3 }, { 3, 2048 * 300 + 1 } } do
      local a = (cuda.random(shape) * 1000):astype "int32"
      local sums, axis = a:cumsum(), { axis = -1 }
      local steps = sums:slice(2, -1, axis) - sums:slice(1, -2, axis)
      assert.is_true(steps:eq(a:slice(2, -1, axis)):all())
      assert.is_true(sums:slice(1, 1, axis):eq(a:slice(1, 1, axis)):all())
    end
  end)

  data.it_if_large("starts afresh at each row, wherever it ends among groups of tiles", function()
    local GROUP = 4096 * 32
    local lengths =
      cuda.array({ GROUP, 1, GROUP - 2, 0, 3 * GROUP + 1, 4096, 34 * GROUP + 7, 5 }, "int64")
    for _, dtype in ipairs { "uint8", "int64", "float32", "float64" } do
      for skipped = 0, 1 do
        local all = (cuda.random(lengths:sum() + skipped) * 3):floor():astype(dtype)
        local j = cuda.unflatten(all:slice(1 + skipped, -1), lengths)
        local sums = j:cumsum().values
        local before = sums:roll(1):copy()
        before:put(j.offsets:slice(1, -2) + 1, 0)
        assert.is_true((sums - before):eq(j.values):all(), dtype)
      end
    end
  end)

  data.it_if_large("carries signs across groups of tiles, as does cumprod", function()
    for _, dtype in ipairs { "int8", "int32", "float32", "float64" } do
      local signs = cuda.where(cuda.random((5 << 20) + 3):lt(0.5), -1, 1):astype(dtype)
      local sums, products = signs:cumsum(), signs:cumprod()
      local later = signs:slice(2, -1)
      assert.same({ signs[1], signs[1] }, { sums[1], products[1] })
      assert.is_true((sums:slice(1, -2) + later):eq(sums:slice(2, -1)):all(), dtype)
      assert.is_true((products:slice(1, -2) * later):eq(products:slice(2, -1)):all(), dtype)
    end
  end)

  support.it_on_gpu("takes one kernel, and has the same bits each time and in a graph", function()
    local x = cuda.randn(5 << 20) -- float32 would round another order away
    assert.equal(1, costs(x.cumsum, x).launches)
    local graph <close> = cuda.graph(function() return x:cumsum() end)
    for _ = 1, 5 do
      x:set(cuda.randn(#x))
      assert.is_true(graph():eq(x:cumsum()):all())
    end
  end)

  it("has the same bits by itself as amid other work, for lines of every reach", function()
    local modes = support.on_gpu and { "interpreted", "compiled" } or { "automatic" }
    for _, shape in ipairs {
      { 300, 2 }, { 70, 7 }, { 301, 256 }, { 256, 1100 }, { 5, 200, 3 }, { 67, 1030 }, { 9, 8192 },
    } do
      local x = cuda.randn(shape, data.choose { "float32", "float64" })
      for axis = 1, #shape do
        local along = { axis = axis, keep = true }
        local function work()
          local sums = (x - x:mean(along)):cumsum(axis)
          local again = (sums / sums:abs():max(along) + x:cumsum(axis)):cumsum(axis)
          return again:tobytes() .. (x * 9):astype("int8"):cumsum(axis):sum(1):tobytes()
        end
        local function seen(mode)
          local _ <close> = support.mode(mode)
          return work()
        end
        local expected, label = seen "eager", data.label(shape, x.dtype, "axis", axis)
        for _, mode in ipairs(modes) do
          assert.is_true(expected == seen(mode), label)
        end
      end
    end
  end)

  it("does not pile up the roundings of a long line", function()
    assert.near(819.2, cuda.full(8192, 0.1):cumsum()[8192], 1e-11)
  end)

  it("runs along the last axis by default, and keeps NaN within its row", function()
    data.same({ 1, nan, nan, 4, inf, inf }, cuda.array({ { 1, nan, 3 }, { 4, inf, 6 } }):cumsum())
    assert.same({ 2, 0 }, cuda.zeros({ 2, 0 }):cumsum().shape)
  end)
end)

describe("sort and argsort", function()
  data.seed_each(9)

  local function check(values, shape, dtype)
    local axis, descending = math.random(#shape), math.random(2) == 1
    local layout = data.choose { "dense", data.choose(data.layouts) }
    local a = data.array(values, dtype, layout, shape)
    for _, name in ipairs { "sort", "argsort" } do
      local expected = model.along(values, shape, axis, function(line)
        return model[name](line, dtype, descending)
      end)
      local label = data.label(name, shape, dtype, layout, "axis", axis, descending)
      data.same(expected, a[name](a, axis, { descending = descending }), label)
    end
    data.same(values, a, "the operand")
  end

  it("agree with a stable sort for every dtype, size, axis and layout", function()
    each_case(function(shape, dtype)
      local size = model.size(shape)
      local distinct = data.values(size // 3 + 1, dtype)
      check(model.pick(distinct, data.indices(size, #distinct)), shape, dtype)
    end)
  end)

  it("order extremes, with NaN greatest and both zeros equal", function()
    for _, dtype in ipairs(support.numbers) do
      local edges = { 0, 1, model.limits(dtype) }
      if model.is_float(dtype) then edges = { nan, -nan, -0.0, -1.5, table.unpack(edges) } end
      for _, shape in ipairs { { 60 }, { 70 }, { 9, 20 }, { 20, 9 } } do
        check(model.pick(edges, data.indices(model.size(shape), #edges)), shape, dtype)
      end
    end
  end)

  it("keep the sign of each zero", function()
    data.same({ -1, inf, -inf, inf }, 1 / cuda.array({ 0.0, -0.0, -1, 0.0 }):sort())
  end)

  it("default to the last axis, and take no values", function()
    local a = cuda.array { { 3, 1, 2 }, { 0, 9, -1 } }
    assert.same({ { 1, 2, 3 }, { -1, 0, 9 } }, a:sort():totable())
    assert.same({ { 1, 3, 2 }, { 2, 1, 3 } }, a:argsort(nil, { descending = true }):totable())
    assert.same({ 0 }, cuda.zeros(0):argsort().shape)
    support.raises("reverse", a.sort, a, 1, { reverse = true })
  end)

  data.it_if_large("order several long rows as they do each alone, and as a merge does", function()
    for _, dtype in ipairs { "bool", "int8", "float16", "float32", "uint32", "float64" } do
      local rows, length = math.random(32, 35), (1 << 15) + math.random(0, 1) * math.random(999)
      local edges = cuda.array { math.abs(nan), -0.0, 0, inf, -inf }
      local values = cuda.concat { edges:tile(999), cuda.randint(-99, 99, 9999) / 4 }
      local a = values[cuda.randint(1, #values, { rows, length })]:astype(dtype)
      local ragged = cuda.unflatten(a:reshape(-1), cuda.full(rows, length, "int64"))
      local options = { descending = math.random(2) == 1 }
      for _, name in ipairs { "sort", "argsort" } do
        local all = a[name](a, 2, options)
        assert.is_true(all:tobytes() == a[name](ragged, 2, options).values:tobytes(), dtype)
        assert.is_true(all[rows]:tobytes() == a[name](a[rows], 1, options):tobytes(), dtype)
      end
      local _, best = a:topk(40, 2, { smallest = not options.descending })
      assert.is_true(best:eq(a:argsort(2, options)[{ {}, { 1, 40 } }]):all(), dtype)
    end
  end)

  support.it_on_gpu("take no more launches of their own for longer rows", function()
    local function launches(length)
      return costs(cuda.argsort, cuda.random({ 32, length }, "float32")).launches
    end
    assert.equal(launches(1 << 15), launches(1 << 18))
  end)

  data.it_if_large("order a million values stably", function()
    for _, dtype in ipairs { "int16", "float32", "int64" } do
      local a = (cuda.randn(1000003) * 3000):astype(dtype)
      local sorted, order = a:sort(), a:argsort()
      assert.is_true(a:take(order):eq(sorted):all())
      local this, following = sorted:slice(1, -2), sorted:slice(2)
      local stable = this:eq(following) & order:slice(1, -2):lt(order:slice(2))
      assert.is_true((this:lt(following) | stable):all())
    end
  end)

  it("takes its axis as an option, as do cumsum and concat", function()
    local m = cuda.array { { 3, 1 }, { 2, 4 } }
    assert.same({ { 2, 1 }, { 3, 4 } }, m:sort({ axis = 1 }):totable())
    assert.same({ { 1, 2 }, { 2, 1 } }, m:argsort({ axis = -2, descending = true }):totable())
    assert.same({ { 3, 1 }, { 5, 5 } }, m:cumsum({ axis = 1 }):totable())
    assert.same({ 2, 4 }, cuda.concat({ m, m }, { axis = 2 }).shape)
    assert.same({ 4, 2 }, cuda.concat({ m, m }, {}).shape)
    support.raises("given twice", m.sort, m, 1, { axis = 2 })
    support.raises("unknown option 'keep'", m.cumsum, m, { keep = true })
  end)
end)
