local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local rows = require "spec.support.rows"
local support = require "spec.support"

-- Maps `fn(value, row, place in the row)` over lists.
local function map_rows(plain, fn)
  return model.map(plain, function(list, row)
    return model.map(list, function(value, i) return fn(value, row, i) end)
  end)
end

describe("jagged arithmetic", function()
  data.seed_each(13)

  it("takes Lua values, jagged arrays and one value a row", function()
    rows.each_shape(function(lengths, count, label)
      for _, dtype in ipairs { "float32", data.choose { "uint8", "int16", "int64", "float64" } } do
        local narrow = model.narrowing(dtype)
        local j, a = rows.make(data.values(count, dtype), dtype, lengths)
        local k, b = rows.make(data.values(count, dtype), dtype, lengths)
        local each = data.values(#lengths, dtype)
        local per_row = cuda.array(each, dtype)
        local function check(result, fn)
          local expected = map_rows(a, function(...) return narrow(fn(...)) end)
          rows.same(expected, result, data.label(label, dtype))
        end
        check(7 - j, function(x) return 7 - x end)
        check(j - k, function(x, row, i) return x - b[row][i] end)
        check(j - per_row, function(x, row) return x - each[row] end)
        local column = data.array(each, dtype, data.choose(data.layouts), { #each, 1 })
        check(column - j, function(x, row) return each[row] - x end)
        check(cuda.where(j:gt(per_row), k, per_row), function(x, row, i)
          return x > each[row] and b[row][i] or each[row]
        end)
        check(j:add(per_row, j), function(x, row) return x + each[row] end)
      end
    end)
  end)

  it("promotes and offers every function, as dense arrays do", function()
    local j = cuda.jagged({ { 1, 4 }, {}, { 9 } }, "int8")
    assert.same({ { 1, 2 }, {}, { 3 } }, j:sqrt():totable())
    assert.same({ { -2, -5 }, {}, { -10 } }, (~j):totable())
    assert.same({ { 2, 3 }, {}, { 5 } }, j:clamp(2, cuda.array { 3, 4, 5 }):totable())
    local sum = j + cuda.array({ 0.5, 1, 2 }, "float32")
    assert.same({ "float32", { { 1.5, 4.5 }, {}, { 11 } } }, { sum.dtype, sum:totable() })
  end)

  it("shares the operand's offsets", function()
    local j = cuda.jagged { { 1, 2 }, { 3 } }
    for _, result in ipairs { j + 1, j:cumsum(), j:sort(), cuda.ones(3):take(j) } do
      assert.equal(j.offsets:pointer(), result.offsets:pointer())
    end
  end)

  it("reads values for each row before it overwrites them", function()
    local lengths = lists.of(5000, function() return 2 end)
    local j, plain = rows.make(data.values(10000, "int64"), "int64", lengths)
    local flat = model.join(plain)
    j:add(j.values:slice(1, 5000), j)
    rows.same(map_rows(plain, function(x, row) return x + flat[row] end), j, "overlap")
  end)

  it("refuses operands with other rows", function()
    local j = cuda.jagged { { 1, 2 }, { 3 } }
    for _, other in ipairs { { { 1 }, { 2, 3 } }, { { 1, 2 }, { 3 }, {} }, { { 1, 2 }, {} } } do
      support.raises("row", cuda.add, j, cuda.jagged(other))
      support.raises("row", cuda.add, j, 1, cuda.jagged(other))
    end
    support.raises("row", cuda.add, j, cuda.ones(3))
    support.raises("row", cuda.add, j, cuda.ones { 2, 2 })
    support.raises("jagged", cuda.add, j, 1, cuda.ones(3))
  end)
end)

describe("jagged structure", function()
  data.seed_each(14)

  it("take gathers by jagged indices and keeps their rows", function()
    local values = data.values(100, "float32")
    local a = cuda.array(values, "float32")
    rows.each_shape(function(lengths, count, label)
      local j, plain = rows.make(data.indices(count, 100), data.choose(support.integers), lengths)
      rows.same(map_rows(plain, function(index) return values[index] end), a:take(j), label)
    end)
    support.raises("index 101 is out of range", function()
      return a:take(cuda.jagged { {}, { 101 } }):totable()
    end)
  end)

  it("pad fills or cuts each row", function()
    rows.each_shape(function(lengths, count, label)
      local dtype = data.choose(support.numbers)
      local j, plain = rows.make(data.values(count, dtype), dtype, lengths)
      local longest = math.max(0, table.unpack(lengths))
      for _, width in ipairs { 0, 5, longest * #lengths < 200000 and longest or 33 } do
        local matrix = j:pad(9, width ~= longest and width or nil)
        assert.same({ dtype, { #lengths, width } }, { matrix.dtype, matrix.shape })
        data.same(model.join(model.map(plain, function(list)
          return lists.of(width, function(i) return list[i] or 9 end)
        end)), matrix, data.label(label, width))
      end
    end)
    local bytes = cuda.jagged({ { 1 } }, "uint8")
    support.raises("does not fit", bytes.pad, bytes, -1)
    support.raises("bad argument", bytes.pad, bytes, 0, -1)
  end)

  it("group keeps the order of each key's values", function()
    rows.each_shape(function(lengths, count, label)
      local keys = model.join(model.map(lengths, function(length, key)
        return lists.of(length, function() return key end)
      end))
      keys = model.pick(keys, data.indices(count, count))
      local dtype = data.choose(support.dtypes)
      local values, expected = data.values(count, dtype), lists.of(#lengths, function()
        return {}
      end)
      for i, key in ipairs(keys) do table.insert(expected[key], values[i]) end
      local key_dtype = data.choose { "int16", "uint32", "int64" }
      rows.same(expected, cuda.group(
        data.array(values, dtype, data.choose(data.flat_layouts)),
        data.array(keys, key_dtype, data.choose(data.flat_layouts)), #lengths
      ), label)
    end)
  end)

  it("group refuses keys outside its rows", function()
    local values = cuda.array { 10, 20 }
    for _, key in ipairs { 0, 4, -1, (1 << 32) + 1, math.mininteger } do
      support.raises(tostring(key), cuda.group, values, cuda.array { 1, key }, 3)
    end
    support.raises("key", cuda.group, values, { 1 }, 3)
    support.raises("bad argument #3", cuda.group, values, { 1, 1 }, -1)
    assert.same({ { 20 }, {}, { 10 } }, cuda.group(values, { 3, 1 }, 3):totable())
  end)

  it("unflatten shares the values and copies the lengths", function()
    local values, lengths = cuda.range(1, 5), cuda.array({ 2, 0, 3 }, "uint8")
    local j = cuda.unflatten(values, lengths)
    lengths:fill(1)
    values[3] = 30
    assert.same({ { 1, 2 }, {}, { 30, 4, 5 } }, j:totable())
    assert.same({ 0, 2, 2, 5 }, j.offsets:totable())
  end)

  it("unflatten refuses lengths that are negative or do not add up", function()
    local values, huge = cuda.range(1, 5), math.maxinteger
    for _, form in ipairs { cuda.array, function(list) return list end } do
      support.raises("negative", cuda.unflatten, values, form { 7, -2 })
      for _, lengths in ipairs { { 2, 2 }, { 3, 3 }, { huge, huge, 7 } } do
        support.raises("length", cuda.unflatten, values, form(lengths))
      end
    end
    support.raises("bad argument #1", cuda.unflatten, cuda.ones {}, { 2, 2 })
  end)

  it("can be put in order by argsort and the offsets", function()
    local j = cuda.jagged { { 3, 1 }, {}, { 9, 5, 7 } }
    local sorted = j.values:take(j:argsort() + j.offsets:slice(1, -2))
    assert.same({ { 1, 3 }, {}, { 5, 7, 9 } }, sorted:totable())
  end)
end)
