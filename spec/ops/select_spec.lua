local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

-- The row-major positions of whole rows.
local function positions(rows, width)
  return lists.of(#rows * width, function(i)
    return (rows[(i - 1) // width + 1] - 1) * width + (i - 1) % width + 1
  end)
end

local function any_layout(values, dtype, shape)
  return data.array(values, dtype, data.choose(data.layouts), shape)
end

describe("take", function()
  data.seed_each(4)

  it("picks values of every width, by indices of every dtype and layout", function()
    for _, size in ipairs(data.sizes) do
      for _, dtype in ipairs { "bool", "int16", "float32", "int64" } do
        local values, indices = data.values(127, dtype), data.indices(size, 127)
        local expected, label = model.pick(values, indices), data.label(size, dtype)
        data.same(expected, cuda.array(values, dtype):take(cuda.array(indices)), label)
        local picks = any_layout(indices, data.choose(support.integers))
        data.same(expected, any_layout(values, dtype):take(picks), label)
      end
    end
  end)

  it("picks whole rows", function()
    for _, width in ipairs { 1, 2, 3, 4, 16, 33, 260 } do
      for _, layout in ipairs(data.layouts) do
        local dtype = data.choose(support.dtypes)
        local values, rows = data.values(9 * width, dtype), data.indices(14, 9)
        local a = data.array(values, dtype, layout, { 9, width })
        local picked = a:take(any_layout(rows, "int32", { 2, 7 }))
        assert.same({ 2, 7, width }, picked.shape)
        data.same(model.pick(values, positions(rows, width)), picked, data.label(width, layout))
      end
    end
  end)

  it("reads its inputs before it writes out", function()
    local values, indices = data.values(20000, "int64"), data.indices(20000, 20000)
    local a, picks, expected = cuda.array(values), cuda.array(indices), model.pick(values, indices)
    data.same(expected, a:take(picks, data.zeros({ 20000 }, "float64", "strided")))
    assert.equal(a, a:take(picks, a))
    data.same(expected, a)
    data.same(model.pick(indices, indices), picks:take(picks, picks))
  end)

  it("takes a list, no indices, and only integers", function()
    local a = cuda.array { 5, 6, 7 }
    assert.same({ 7, 5 }, a:take({ 3, 1 }):totable())
    assert.same({}, a:take(cuda.zeros(0, "int64")):totable())
    support.raises("float64", a.take, a, cuda.ones(1))
  end)
end)

describe("put", function()
  data.seed_each(5)

  it("writes values and rows of any layout", function()
    for _, shape in ipairs { { 5 }, { 257 }, { 4099 }, { 40, 3 }, { 9, 2, 34 } } do
      for _, layout in ipairs(data.layouts) do
        local dtype, width = data.choose(support.dtypes), model.size(shape, 2)
        local values = data.values(model.size(shape), dtype)
        local a = data.array(values, dtype, layout, shape)
        local rows = model.argsort(data.values(shape[1], "int32"), "int32")
        table.remove(rows)
        local written = data.values(#rows * width, dtype)
        local source = any_layout(written, dtype, { #rows, table.unpack(shape, 2) })
        assert.equal(a, a:put(any_layout(rows, "int32"), source))
        for i, at in ipairs(positions(rows, width)) do values[at] = written[i] end
        data.same(values, a, data.label(shape, dtype, layout))
      end
    end
  end)

  it("adds every duplicate, wrapping without touching the neighbours", function()
    for _, dtype in ipairs(support.numbers) do
      for _, width in ipairs { 1, 3 } do
        local narrow, rows = model.narrowing(dtype), data.indices(1500, 7)
        local values, added = data.values(7 * width, dtype), data.values(#rows * width, dtype)
        local a = any_layout(values, dtype, { 7, width })
        a:put(rows, any_layout(added, dtype, { #rows, width }), "add")
        for i, at in ipairs(positions(rows, width)) do
          values[at] = narrow(values[at] + added[i])
        end
        data.same(values, a, data.label(dtype, width))
      end
    end
  end)

  it("broadcasts what it writes", function()
    assert.same({ 1, 0, 3 }, cuda.zeros(3, "int32"):put({ 3, 1, 3, 3 }, 1, "add"):totable())
    local a = cuda.zeros { 3, 2 }:put({ 1, 3 }, cuda.array { 4, 5 })
    assert.same({ { 4, 5 }, { 0, 0 }, { 4, 5 } }, a:totable())
    support.raises("mul", a.put, a, { 1 }, 1, "mul")
    support.raises("broadcast", a.put, a, { 1 }, cuda.ones(3))
  end)

  it("reads its inputs before it writes", function()
    local order = model.argsort(data.values(20000, "int32"), "int32")
    local a = cuda.array(order)
    data.same(lists.of(#order, math.tointeger), a:put(a, a))
    data.same(model.argsort(order, "int64"), a:put(order, a))
  end)
end)

describe("an index out of range", function()
  it("is an error by the next wait, touches nothing and leaves the device working", function()
    local whole = cuda.range(1, 7)
    local a = whole:slice(2, 6)
    for _, index in ipairs { 0, 6, -1, (1 << 32) + 1, math.maxinteger, math.mininteger } do
      for name, call in pairs {
        take = function() a:take(cuda.array { 1, index }) end,
        put = function() a:put(cuda.array { index }, 99) end,
      } do
        support.raises(("index %d is out of range 1..5 in '%s'"):format(index, name), function()
          call()
          cuda.synchronize()
        end)
        assert.same({ 1, 2, 3, 4, 5, 6, 7 }, whole:totable())
      end
    end
    support.raises("out of range", function() return cuda.zeros(0):take({ 1 }):totable() end)
  end)

  it("is an error in a reduction to a number, which is a wait too", function()
    local a, indices = cuda.range(1, 5), cuda.array { 2, 6 }
    for _ = 1, 200 do
      support.raises("index 6 is out of range", function() return a:take(indices):sum() end)
      assert.equal(15, a:sum())
    end
  end)
end)

describe("nonzero", function()
  data.seed_each(6)

  it("lists the true elements in row-major order", function()
    local shapes = model.map(data.sizes, function(size) return { size } end)
    for _, shape in ipairs(data.plus_large({ { 33, 65 }, table.unpack(shapes) }, { { 600011 } })) do
      for _, name in ipairs { "any", "all" } do
        local dtype = data.choose { "bool", "bool", "int16", "float32" }
        local values, expected = data.values_for(name, model.size(shape), dtype), {}
        for i, value in ipairs(values) do
          if value and value ~= 0 then expected[#expected + 1] = i end
        end
        data.same(expected, any_layout(values, dtype, shape):nonzero(), data.label(shape, dtype))
      end
    end
  end)

  it("may find nothing, and counts NaN but not -0.0", function()
    assert.same({ 0 }, cuda.zeros(5000, "bool"):nonzero().shape)
    assert.same({ 0 }, cuda.zeros(0, "bool"):nonzero().shape)
    assert.same({ 2, 3 }, cuda.array({ -0.0, 0 / 0, 0.25 }):nonzero():totable())
  end)
end)

describe("concat", function()
  it("joins along any axis, promoting dtypes", function()
    local a, b = cuda.array({ { 1, 2 }, { 3, 4 } }, "uint8"), cuda.array({ { -5, 6 } }, "int8")
    local tall = cuda.concat { a, cuda.zeros({ 0, 2 }, "int8"), b }
    assert.same({ "int16", { { 1, 2 }, { 3, 4 }, { -5, 6 } } }, { tall.dtype, tall:totable() })
    local wide = cuda.concat({ b:transpose(), a:transpose() }, -1)
    assert.same({ { -5, 1, 3 }, { 6, 2, 4 } }, wide:totable())
    support.raises("shape", cuda.concat, { a, b }, 2)
    support.raises("axis", cuda.concat, { a, a }, 3)
    support.raises("bad argument #1", cuda.concat, {})
  end)

  it("joins pieces of every size and layout", function()
    math.randomseed(7)
    local pieces = model.map(data.sizes, function(size) return data.values(size, "int16") end)
    local arrays = model.map(pieces, function(piece) return any_layout(piece, "int16") end)
    data.same(model.join(pieces), cuda.concat(arrays))
  end)
end)

describe("a mask that was never set", function()
  it("selects nothing past its end", function()
    cuda.full(32, 255, "uint8"):free()
    local places = cuda.alloc(32, "bool"):nonzero()
    assert.is_true(#places <= 32)
    assert.is_true(places:le(32):all())
  end)
end)
