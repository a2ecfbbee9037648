local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

-- Calls `fn(first, last)` for stretches that start and end on and off a vector's alignment.
local LENGTH = 1100
local function each_stretch(fn)
  for _, first in ipairs { 1, 2, 4, 17 } do
    for _, length in ipairs { 0, 1, 15, 16, 1031 } do
      fn(first, first + length - 1)
    end
  end
end

describe("fill", function()
  it("writes its stretch and nothing beside it, in every dtype", function()
    for _, dtype in ipairs(support.dtypes) do
      local value = lists.extremes(dtype)[2]
      local one = cuda.array(value, dtype):tobytes()
      local original = cuda.array(lists.pattern(LENGTH, dtype), dtype)
      local bytes = original:tobytes()
      each_stretch(function(first, last)
        local a <close> = original:copy()
        local view = a:slice(first, last)
        assert.equal(view, view:fill(value))
        local before, after = bytes:sub(1, (first - 1) * #one), bytes:sub(last * #one + 1)
        assert.equal(before .. one:rep(#view) .. after, a:tobytes())
      end)
    end
  end)

  it("refuses a value that does not fit", function()
    local a = cuda.zeros(2, "uint8")
    raises("256 does not fit uint8", a.fill, a, 256)
    raises("true does not fit uint8", a.fill, a, true)
    raises("string", a.fill, a, "1")
  end)
end)

describe("add", function()
  it("writes its stretch and nothing beside it, in every dtype", function()
    local values = lists.pattern(LENGTH)
    for _, dtype in ipairs(support.numbers) do
      local a = cuda.array(values, dtype)
      each_stretch(function(first, last)
        local out <close> = a:copy()
        a:slice(first, last):add(a:slice(1, last - first + 1), out:slice(first, last))
        local expected = table.move(values, 1, LENGTH, 1, {})
        for i = first, last do
          expected[i] = values[i] + values[i - first + 1]
        end
        assert.equal(cuda.array(expected, dtype):tobytes(), out:tobytes())
      end)
    end
  end)

  it("is an operator, a function and a method, with a number on either side", function()
    for _, dtype in ipairs(support.numbers) do
      local a, b = cuda.array({ 1, 2 }, dtype), cuda.full(2, 7, dtype)
      for _, sum in ipairs { a + b, cuda.add(a, b), a:add(b), a + 7, 7 + a, cuda.add(7, a) } do
        assert.same({ dtype, { 8, 9 } }, { sum.dtype, sum:totable() })
      end
    end
  end)

  it("gives a Lua value for Lua values, unless there is an `out`", function()
    assert.equal("integer", math.type(cuda.add(2, 7)))
    assert.equal(9.5, cuda.add(2.5, 7))
    assert.same({ 9, 9 }, cuda.add(2, 7, cuda.alloc(2, "int32")):totable())
  end)

  it("wraps integers", function()
    for _, dtype in ipairs(support.integers) do
      local low, high = table.unpack(lists.extremes(dtype))
      assert.same({ low + 1, low }, (cuda.array({ low, high }, dtype) + 1):totable())
    end
  end)

  it("broadcasts, also over views and empty arrays", function()
    local column, row = cuda.array { { 10 }, { 20 } }, cuda.array({ 1, 2, 3 }, "int8")
    local sum = column + row:slice(1, -1, { step = -1 })
    assert.same({ { 13, 12, 11 }, { 23, 22, 21 } }, sum:totable())
    assert.same({ { 14, 24 }, { 13, 23 }, { 12, 22 } }, (sum:transpose() + cuda.array(1)):totable())
    assert.same({ 2, 0 }, (column + cuda.zeros(0)).shape)
  end)

  it("returns `out`, which may be an operand, overlap one, or be of a higher kind", function()
    local a = cuda.range(1, 3000)
    assert.equal(a, a:add(a, a))
    a:slice(1, -2):add(a:slice(2), a:slice(2))
    assert.same(lists.range(2, 11998, 4), a:totable())
    assert.same({ 3, 7 }, a:slice(1, 2):add(1, cuda.alloc(2, "float32")):totable())
  end)

  it("names the argument and the cause, on the caller's line", function()
    local a = cuda.zeros { 3, 4 }
    local message = raises("#2 to 'add' (shapes 3x4 and 5 do not broadcast)", function()
      local _ = cuda.add(a, cuda.zeros(5))
    end)
    assert.matches("^[^:]*fill_add_spec.lua:%d+: bad argument", message)
    raises("bad argument #3", cuda.add, a, 1, cuda.zeros(4))
    raises("bad argument #3", cuda.add, a, 1, cuda.zeros({ 3, 4 }, "int64"))
    raises("300 does not fit uint8", cuda.add, cuda.zeros(1, "uint8"), 300)
    raises("bool", cuda.add, cuda.array { true }, true)
    raises("string", cuda.add, a, "1")
  end)
end)

describe("an array of more than 2^32 elements", function()
  support.it_on_gpu("is filled, added to, sliced and indexed", function()
    local edge = 1 << 32
    local a <close> = cuda.alloc(edge + 37, "uint8"):fill(3)
    a[edge + 2] = 50
    a:add(4, a)
    assert.same({ edge + 37, 7, 7, 54, 7 }, { #a, a[2], a[edge], a[edge + 2], a[edge + 37] })
    a:slice(edge + 4):fill(9)
    assert.same({ 7, 7, 54, 7, 9 }, a:slice(edge, edge + 4):totable())
    assert.same({ 7, 7, 54 }, a:slice(2, -1, { step = edge // 2 }):totable())

    local backwards = a:slice(1, -1, { step = -1 })
    backwards:add(1, backwards)
    assert.same({ 8, 8, 55, 10 }, { a[1], a[37], a[edge + 2], a[edge + 37] })
    cuda.synchronize()
    a:free()
    cuda.trim()
  end)
end)
