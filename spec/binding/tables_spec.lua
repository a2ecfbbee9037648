local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

describe("tables", function()
  it("keep the extremes and the Lua type of every dtype", function()
    for _, dtype in ipairs(support.dtypes) do
      local extremes = lists.extremes(dtype)
      local a = cuda.array(extremes, dtype)
      assert.same(extremes, a:totable())
      assert.equal(extremes[2], a[2])
      if dtype ~= "bool" then
        assert.equal(math.type(extremes[1]), math.type(a:totable()[1]))
      end
    end
    assert.equal(string.pack("J", -2), cuda.array({ -2 }, "uint64"):tobytes())
  end)

  it("keep infinities, NaN and the sign of zero, and round to float32", function()
    for _, dtype in ipairs(support.floats) do
      local back = cuda.array({ math.huge, 0 / 0, -0.0 }, dtype):totable()
      assert.equal(math.huge, back[1])
      assert.is_true(back[2] ~= back[2])
      assert.equal(-math.huge, 1 / back[3])
    end
    assert.equal(string.unpack("f", string.pack("f", 0.1)), cuda.array(0.1, "float32"):item())
  end)

  it("choose the dtype from their values", function()
    assert.equal("int64", cuda.array({ { 1 }, { 2 } }).dtype)
    assert.equal("float64", cuda.array({ 1, 2.0 }).dtype)
    assert.equal("bool", cuda.array({ false }).dtype)
    assert.equal("float64", cuda.array({}).dtype)
    raises("[1]", cuda.array, { (1 << 53) + 1, 0.5 })
    raises("[2]", cuda.array, { 0.5, math.maxinteger })
    raises("[2]", cuda.array, { 1, true })
  end)

  it("become floats when the only float comes last", function()
    local values = lists.range(1, 300000)
    values[#values] = 0.5
    local a = cuda.array(values)
    assert.same({ "float64", 1, 299999, 0.5 }, { a.dtype, a[1], a[299999], a[300000] })
  end)

  it("may be empty, nested eight deep, or a single value", function()
    local deep = { { { { { { { { 1, 2 } } } } } } } }
    for _, value in ipairs { {}, { {}, {} }, deep, 7, true } do
      assert.same(value, cuda.array(value):totable())
    end
    assert.same({ 2, 0 }, cuda.array({ {}, {} }).shape)
    assert.same({}, cuda.array(7).shape)
    raises("8", cuda.array, { deep })
  end)

  it("are read raw, and may share rows", function()
    local row = setmetatable({ 1, 2 }, { __len = error, __index = error })
    assert.same({ { 1, 2 }, { 1, 2 } }, cuda.array({ row, row }):totable())
    local gapped = setmetatable({ 1, nil, 3 }, { __index = { 1, 2, 3 } })
    support.raises("[2]", cuda.array, gapped)
    support.raises("[1][2]", cuda.jagged, { gapped })
  end)

  it("show a hole that a named key makes up for in number", function()
    support.raises("[2]", cuda.array, { 1, nil, 3, name = 2 })
    support.raises("[2]", cuda.jagged, { { 1 }, nil, { 3 }, name = { 2 } })
    support.raises("[2]", cuda.concat, { cuda.ones(1), nil, cuda.ones(1), name = 2 })
  end)

  it("cross in several pieces when large, with rows that straddle the pieces", function()
    local rows, width = 601, 1009
    local back = cuda.array(lists.of(rows, function(i)
      return lists.range((i - 1) * width + 1, i * width)
    end))
    assert.is_true(back:tobytes() == cuda.range(1, rows * width):tobytes())
    local count = 0
    for i, row in ipairs(back:totable()) do
      for k, value in ipairs(row) do
        count = count + (value == (i - 1) * width + k and 1 or 0)
      end
    end
    assert.equal(rows * width, count)
  end)

  it("give the path of a bad value", function()
    for _, bad in ipairs { 1.5, 300, -1, 0 / 0, math.huge, "7", true, {}, print } do
      local message = raises("[2][3]", cuda.array, { { 1, 2, 3 }, { 4, 5, bad } }, "uint8")
      assert.matches("bad argument #1", message)
    end
    raises("[1][2]", cuda.array, { { 1, nil, 3 } })
    raises("[2]", cuda.array, { { 1 }, 2 })
    raises("[1]", cuda.array, { 1 }, "bool")
    raises("[1]", cuda.array, { 2.0 ^ 63 }, "int64")
  end)

  it("refuse a hole, in whatever order they were filled", function()
    math.randomseed(3)
    for _ = 1, 300 do
      local keys, values, rows = lists.range(1, 10), {}, {}
      table.remove(keys, math.random(9))
      while keys[1] do
        local key = table.remove(keys, math.random(#keys))
        values[key], rows[key] = key, { key }
      end
      raises("bad argument #1", cuda.array, values)
      raises("bad argument #1", cuda.jagged, rows)
    end
    -- Lua 5.5 finds this list's border past the gap, where the cause is then a nil.
    local gapped = { [1] = 1, [5] = 5, [2] = 2 }
    raises(#gapped == 2 and "at [3]: a hole" or "at [3]: number expected, got nil", cuda.array,
      gapped)
    local long = lists.range(1, 1 << 15)
    long[1 << 20] = 1
    raises("hole", cuda.array, long)
  end)

  it("refuse a hole however many values come before it", function()
    math.randomseed(4)
    local rows = lists.of(5000, function() return { 1, 2, 3, 4 } end)
    local orders = { { 5, 2, 10, 3, 1, 4 } }
    for i = 2, 40 do
      local keys = { 1, 2, 3, 4, math.random(6, 20) }
      orders[i] = lists.of(5, function() return table.remove(keys, math.random(#keys)) end)
    end
    for _, order in ipairs(orders) do
      rows[5001] = {}
      for _, key in ipairs(order) do rows[5001][key] = key end
      raises("at [5001][", cuda.jagged, rows)
      raises("at [5001]", cuda.array, rows)
    end
  end)

  it("are read in the order of their keys, however they were filled", function()
    local backwards = { ["1"] = 0 }
    for key = 3000, 1, -1 do backwards[key] = key end
    assert.same(lists.range(1, 3000), cuda.array(backwards):totable())
    raises("[3]", cuda.array, { [1] = 1, [2] = 2, ["3"] = 3, [4] = 4 })
  end)

  it("are refused when only a metatable has their values", function()
    local hidden = { 1, 2 }
    for _, metatable in ipairs {
      { __len = function() return 2 end },
      { __index = function(_, key) return hidden[key] end },
      { __index = hidden },
      { __index = setmetatable({}, { __index = hidden }) },
    } do
      local proxy, v = setmetatable({}, metatable), cuda.ones(2)
      for _, call in ipairs {
        { cuda.array, proxy }, { cuda.array, { proxy } }, { cuda.jagged, proxy },
        { cuda.jagged, { { 1 }, proxy } }, { cuda.zeros, proxy }, { cuda.concat, proxy },
        { cuda.pointers, proxy }, { v.take, v, proxy }, { v.set, v, proxy },
      } do
        raises("copy this one to a plain list", table.unpack(call))
      end
    end
    local List = { push = table.insert }
    List.__index = List
    assert.same({ {} }, cuda.jagged({ setmetatable({}, List) }):totable())
  end)

  it("may have named keys beside their values", function()
    assert.same({ { 1 }, {} }, cuda.jagged({ table.pack(1), table.pack() }):totable())
    assert.same({}, cuda.array(table.pack()):totable())
  end)

  it("are not mistaken for empty lists when they are records", function()
    raises("list expected", cuda.array, { x = 1 })
    raises("at [1]: list expected", cuda.array, { { x = 1, y = 2 }, { x = 3, y = 4 } })
    raises("at [2]: list expected", cuda.jagged, { { 1 }, { n = 2 } })
    raises("at [2]: list expected", cuda.jagged, { lists.range(1, 1 << 15), { ["1"] = 1 } })
  end)

  it("show enough digits to tell why a float does not fit", function()
    raises("3.0000000000000004 does not fit", cuda.array, { 0.1 * 3 * 10 }, "int32")
    raises("0.1 does not fit", cuda.array, { 0.1 }, "int32")
  end)

  it("refuse one past either end of an integer dtype", function()
    for _, dtype in ipairs { "int8", "int16", "int32", "uint8", "uint16", "uint32" } do
      local low, high = table.unpack(lists.extremes(dtype))
      raises("does not fit " .. dtype, cuda.array, { low - 1 }, dtype)
      raises("does not fit " .. dtype, cuda.array, { high + 1.0 }, dtype)
    end
  end)

  it("refuse cycles, with the path", function()
    local first, later = {}, { { 1 } }
    first[1], later[2] = first, later
    raises("[1]", cuda.array, first)
    raises("[2]", cuda.array, later)
  end)

  it("point to cuda.jagged when rows are uneven", function()
    assert.matches("[2]", raises("cuda.jagged", cuda.array, { { 1, 2 }, { 3 } }), 1, true)
    raises("cuda.jagged", cuda.array, { {}, { 3 } })
    cuda.set_memory_limit(cuda.memory().used + 1024)
    raises("cuda.jagged", cuda.array, { lists.range(1, 1000), { 1 } })
  end)

  it("give `item` for exactly one element", function()
    assert.equal(4, cuda.array({ { 4 } }):item())
    for _, a in ipairs { cuda.zeros(0), cuda.zeros(2) } do
      raises("one element", a.item, a)
    end
  end)
end)

describe("astype", function()
  it("converts between every pair of dtypes", function()
    for _, from in ipairs(support.dtypes) do
      local a = cuda.array(from == "bool" and { false, true } or { 0, 100 }, from)
      for _, to in ipairs(support.dtypes) do
        local expected = to == "bool" and { false, true } or { 0, from == "bool" and 1 or 100 }
        local b = a:astype(to)
        assert.same({ to, expected }, { b.dtype, b:totable() })
      end
    end
  end)

  it("truncates and saturates floats, with NaN as 0", function()
    for _, from in ipairs(support.floats) do
      local a = cuda.array({ 2.9, -0.9, 0 / 0, -1e30, 1e30, math.huge }, from)
      for _, to in ipairs(support.integers) do
        local low, high = table.unpack(lists.extremes(to))
        assert.same({ 2, 0, 0, low, high, high }, a:astype(to):totable())
      end
    end
  end)

  it("wraps integers, and reads uint64 as unsigned", function()
    assert.same({ 44, -1, -128 }, cuda.array({ 300, -1, 128 }):astype("int8"):totable())
    assert.equal(2.0 ^ 64, cuda.array(-1, "uint64"):astype("float64"):item())
  end)

  it("always copies, as does `copy`", function()
    local a = cuda.array { 1, 2 }
    local same, copy = a:astype "int64", a:copy()
    a:fill(0):free()
    assert.same({ { 1, 2 }, { 1, 2 } }, { same:totable(), copy:totable() })
  end)
end)
