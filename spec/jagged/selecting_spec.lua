local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local rows = require "spec.support.rows"
local support = require "spec.support"

local function sample() return cuda.jagged { { 3, 1, 2 }, {}, { 5, 4 } } end

describe("selecting from jagged arrays", function()
  data.seed_each(47)

  it("filters values of any width, into rows that can be worked on", function()
    rows.each_shape(function(lengths, count, label)
      local dtype, odds = data.choose(support.dtypes), data.choose { 2, 30 }
      local j, plain = rows.make(data.values(count, dtype), dtype, lengths)
      local mask, flags =
        rows.make(lists.of(count, function() return math.random(odds) == 1 end), "bool", lengths)
      local expected = model.map(plain, function(row, r)
        local kept = {}
        for i, value in ipairs(row) do
          table.insert(flags[r][i] and kept or {}, value)
        end
        return kept
      end)
      local result = j:filter(mask)
      rows.same(expected, result, label)
      data.same(model.map(expected, model.any), result:any(2), label)
    end)
  end)

  it("shares the values of a run of rows, and gives other slices as read-only copies", function()
    local j = sample()
    j:slice(-1):fill(0)
    assert.same({ { 3, 1, 2 }, {}, { 0, 0 } }, j:totable())
    for _, copy in ipairs { j:slice(1, 3, { step = 2 }), j:slice(1, 1, { axis = 2 }) } do
      support.raises("read-only", copy.fill, copy, 0)
    end
    assert.same({ {}, {} }, { j:slice(3, 2):totable(), j:slice(4):totable() })
    local extreme = j:slice(math.mininteger, math.maxinteger, { axis = 2, step = math.mininteger })
    assert.same({ { 2 }, {}, { 0 } }, extreme:totable())
  end)

  it("waits only for a size", function()
    local j = sample()
    local mask, picks, order = j:gt(1), cuda.array { 3, 3 }, j:argsort()
    for name, case in pairs {
      filter = { 1, j.filter, j, mask },
      take = { 1, j.take, j, picks },
      slice = { 1, j.slice, j, 2 },
      topk = { 1, j.topk, j, 2 },
      combinations = { 1, j.combinations, j },
      cartesian = { 1, j.cartesian, j, j },
      from_offsets = { 1, cuda.from_offsets, j.values, j.offsets },
      take_along_axis = { 0, j.take_along_axis, j, order },
      append = { 0, cuda.concat, { j, j } },
      join = { 0, cuda.concat, { j, j }, 2 },
      median = { 0, j.median, j, 2 },
      shared_rows = {
        0,
        function() return j:flip() + j:positions() + j:softmax() + j:row_ids() end,
      },
      shared_pairs = { 1, function() return cuda.add(j:combinations()) end },
    } do
      assert.equal(case[1], costs(table.unpack(case, 2)).waits, name)
    end
  end)

  it("takes a few rows without a look at the others", function()
    local j = cuda.unflatten(cuda.range(1, 100000), cuda.ones(100000, "int8"))
    assert.is_true(costs(j.take, j, { 5, 99999 }).bytes < 1000)
  end)

  it("copies the offsets that it is given, and checks them", function()
    local values, offsets = cuda.range(1, 3), cuda.array { 0, 1, 1, 3 }
    local j = cuda.from_offsets(values, offsets)
    offsets:fill(9)
    assert.same({ { 1 }, {}, { 2, 3 } }, j:totable())
    assert.equal(0, #cuda.from_offsets(cuda.zeros(0), { 0 }))
    for text, bad in pairs {
      ["begin with 0, even for no rows"] = {},
      ["begin with 0, not 1"] = { 1, 3 },
      ["offset 3 is less than the one before"] = { 0, 4, 3 },
      ["offset 2 is less"] = cuda.array({ 0, -1, 3 }, "uint64"),
      ["end with 2, but there are 3"] = { 0, 2 },
      ["integers expected"] = cuda.zeros(2),
    } do
      support.raises(text, cuda.from_offsets, values, bad)
    end
  end)

  it("names a bad length, mask, row or position", function()
    local j, matrix = sample(), cuda.ones { 2, 3 }
    support.raises("length 4 is out of range 0..3", cuda.unpad, matrix, { 1, 4 })
    support.raises("length -1 is out of range", cuda.unpad, matrix, { -1, 3 })
    support.raises("2 lengths expected", cuda.unpad, matrix, { 1 })
    support.raises("3 values expected", j.filter, j, { true })
    support.raises("too many for combinations(j)", j.combinations, j, 3)
    support.raises("bool expected", j.filter, j, j)
    support.raises("different row lengths", j.filter, j, j:flip(1):gt(0))
    support.raises("index 4 is out of range 1..3 in 'take'", j.take, j, { 1, 4 })
    support.raises("3 rows expected, got 2", j.cartesian, j, j:slice(2))
    support.raises("at [2]: 3 rows expected", cuda.concat, { j, j:slice(2) }, 2)
    support.raises("at [2]: jagged array expected", cuda.concat, { j, j.values })
    for position, picks in pairs {
      [4] = { { 4 }, {}, {} },
      { {}, { 1 }, {} },
      [0] = { {}, {}, { 0 } },
    } do
      local text = ("position %d is outside its row in 'take_along_axis'"):format(position)
      support.raises(text, function() j:take_along_axis(picks):totable() end)
    end
  end)

  it("refuses a result that is too large before it works on the values", function()
    local long = cuda.unflatten(cuda.zeros(1, "int8"):broadcast_to(1 << 24), { 1 << 24 })
    local again = cuda.ones(1 << 10, "int8")
    cuda.set_memory_limit(cuda.memory().used + (1 << 29))
    local calls = { { long.combinations }, { long.cartesian, long }, { long.take, again } }
    for _, call in ipairs(calls) do
      assert.is_true(costs(support.raises, "out of memory", call[1], long, call[2]).bytes < 1 << 20)
    end
  end)
end)

describe("work within rows", function()
  data.seed_each(53)

  local function softmax(row)
    local top, sum = model.max(row, "float64"), 0
    for _, x in ipairs(row) do
      sum = sum + math.exp(x - top)
    end
    return model.map(row, function(x) return math.exp(x - top) / sum end)
  end

  it("gives the softmax, far from 0 too", function()
    local function check(lengths, count, label)
      for dtype, tolerance in pairs { float32 = 2e-6, float64 = 1e-12 } do
        local values = lists.of(count, function() return 5000 + math.random(-40, 40) / 8 end)
        local j, plain = rows.make(values, dtype, lengths)
        data.same(model.join(model.map(plain, softmax)), j:softmax().values, label, tolerance)
      end
    end
    rows.each_shape(check)
    check({ 2048, 2047, 2, 2048 * 9 - 1, 8, 4096 }, 2048 * 13 + 8, "ends around tiles")
    if data.large then check({ 3, 300000, 1 }, 300004, "a giant row") end
  end)

  it("keeps infinities and NaN to their own rows' softmax", function()
    for _, length in ipairs { 3, 5000 } do
      local matrix = cuda.full({ 4, length }, -math.huge, "float32")
      matrix[1][length], matrix[3][2], matrix[4][1] = -3e38, math.huge, 0 / 0
      local j = cuda.unflatten(matrix:reshape(-1), cuda.full(4, length))
      data.same(data.flat(matrix:softmax()), j:softmax().values)
      assert.equal(1, j:softmax()[1][length])
    end
  end)

  it("reads the values of a softmax fewer times than composing it would", function()
    local j = cuda.unflatten(cuda.random(9000), { 4000, 5000 })
    assert.equal(2 * j.nbytes, costs(j.softmax, j).bytes)
  end)

  data.it_if_large("sorts rows that cross many tiles, stably", function()
    local lengths = { 2304, 97, 2304 * 5 - 97, 1, 40000, 0, 96, 2304 * 2, 700, 2300, 9 }
    -- Then tiles of short rows alone, and rows of 2, 96 and 97 across the edges of tiles.
    for i = 1, 900 do lengths[#lengths + 1] = math.random(0, i % 50 == 0 and 96 or 16) end
    for _, across in ipairs { 2, 96, 97 } do
      lengths[#lengths + 1] = (-model.sum(lengths) - across // 2) % 2304
      lengths[#lengths + 1] = across
    end
    for _, dtype in ipairs { "float32", "float64", "int8", "uint16", "int64" } do
      local j, plain = rows.make(data.values(model.sum(lengths), dtype), dtype, lengths)
      local options = { descending = math.random(2) == 1 }
      local orders = model.map(
        plain,
        function(row) return model.argsort(row, dtype, options.descending) end
      )
      rows.same(orders, j:argsort(options), dtype)
      rows.same(
        model.map(plain, function(row, r) return model.pick(row, orders[r]) end),
        j:sort(options),
        dtype
      )
    end
  end)

  support.it_on_gpu("sorts with scratch memory no larger than the values", function()
    local j = cuda.unflatten(cuda.random(1 << 22, "float32"), { 5, (1 << 22) - 5 })
    collectgarbage()
    cuda.set_memory_limit(cuda.memory().used + j.nbytes * 5 // 2)
    assert.equal(j[2]:max(), j:sort().values[1 << 22])
  end)

  it("multiplies complex numbers in time that the longest row hardly adds to", function()
    local lengths = lists.of(3000, function(i) return i == 7 and 3001 or i % 2 end)
    local j = cuda.unflatten(cuda.full(model.sum(lengths), { im = 1 }), lengths)
    cuda.set_memory_limit(cuda.memory().used + (8 << 20))
    local products = j:prod(2)
    assert.same({ { re = 0, im = 1 }, { re = 1, im = 0 } }, { products[7], products[8] })
    assert.same({ re = -1, im = 0 }, j:cumprod()[7][1002])
  end)
end)
