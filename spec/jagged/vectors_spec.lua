local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local rows = require "spec.support.rows"
local support = require "spec.support"

local LISTS = { { { 1, 2 }, { 3, 4 } }, {}, { { 5, 6 } } }

describe("a jagged array with inner dimensions", function()
  data.seed_each(43)

  it("gives its items another shape, with no wait", function()
    local j = cuda.jagged(LISTS)
    local columns = j:reshape { 3, -1, -1, 1 }
    assert.same({ { { { 1 }, { 2 } }, { { 3 }, { 4 } } }, {}, { { { 5 }, { 6 } } } },
      columns:totable())
    assert.same(LISTS, columns:reshape(j.shape):totable())
    assert.equal(0, costs(j.reshape, j, { 3, -1, 1, 2 }).waits)
    support.raises("must begin 3, -1", j.reshape, j, { 6 })
    support.raises("cannot", j.reshape, j, { 3, -1, 3 })
  end)

  it("crosses as nested tables, and knows its shape", function()
    local j = cuda.jagged(LISTS, "int16")
    assert.same(
      { LISTS, { 3, -1, 2 }, 3, 6, 12 },
      { j:totable(), j.shape, j.ndim, j.size, j.nbytes }
    )
    assert.same({ { 3, 2 }, { 0, 2 }, { 5, 6 } }, { j.values.shape, j[2].shape, j[3][1]:totable() })
    assert.same({ 1, -1 }, cuda.jagged({ {} }).shape)
    assert.same(LISTS, j:to("cpu"):totable())
    assert.same(LISTS, cuda.pointers(j):totable())
    assert.same(LISTS, cuda.group(j.values:flip(1), { 3, 1, 1 }, 3):flip():totable())
    assert.same(LISTS, j.values:take(cuda.jagged { { 1, 2 }, {}, { 3 } }):totable())
    assert.matches(
      "^jagged 3 rows, 3x2 int16 on [%w:]+\n1  2\n3  4\n\n%(empty%)\n\n5  6$",
      tostring(j)
    )
    j[3] = { { 7, 8 } }
    assert.same({ 7, 8 }, j.values[3]:totable())
  end)

  it("is stored in an archive", function()
    local base = os.tmpname()
    finally(function() return os.remove(base), os.remove(base .. ".npz") end)
    assert(cuda.save(base .. ".npz", { j = cuda.jagged(LISTS) }))
    assert.same(LISTS, cuda.load(base .. ".npz").j:totable())
    assert.same({ 3, -1, 2 }, cuda.contents(base .. ".npz")[1].shape)
  end)

  it("refuses items that are uneven, or too deep", function()
    support.raises("at [2][1]: 2 values expected, got 1", cuda.jagged, { { { 1, 2 } }, { { 3 } } })
    support.raises("at [1][2]: table expected", cuda.jagged, { { { 1 }, 2 } })
    support.raises("a hole", cuda.jagged, { { { 1 }, [3] = { 2 } } })
    local deepest = cuda.ones(lists.of(8, function() return 1 end))
    support.raises("more than 8 dimensions", cuda.unflatten, deepest, { 1 })
    support.raises("more than 8 dimensions", cuda.jagged, { deepest:totable() })
    support.raises("more than 8 dimensions", deepest.take, deepest, cuda.jagged { { 1 } })
  end)

  it("takes an item for each row, a shape that broadcasts, or rows of single values", function()
    local j, each = cuda.jagged(LISTS), cuda.array { { 10, 20 }, { 0, 0 }, { 30, 40 } }
    for _, case in ipairs {
      { each, { 11, 22, 13, 24, 35, 46 } },
      { each:expand_dims(2), { 11, 22, 13, 24, 35, 46 } },
      { each[1], { 11, 22, 13, 24, 15, 26 } },
      { each[1]:reshape { 1, 1, 2 }, { 11, 22, 13, 24, 15, 26 } },
      { cuda.array { { { 10 } }, { { 0 } }, { { 30 } } }, { 11, 12, 13, 14, 35, 36 } },
      { cuda.jagged { { 10, 20 }, {}, { 30 } }, { 11, 12, 23, 24, 35, 36 } },
    } do
      local operand, expected = table.unpack(case)
      data.same(expected, (j + operand).values)
      data.same(expected, (operand + j * { re = 1 }):real().values)
      data.same(expected, j:zeros_like("complex64"):set(operand * { re = 1 }):add(j):real().values)
      data.same(expected, cuda.fuse(cuda.add):into(j:copy(), j, operand).values)
    end
    support.raises("shape 3x2, or one that broadcasts against 3x1x2", j.add, j, cuda.ones(3))
    support.raises("different row lengths", j.add, j, j:flip(1))
    support.raises("inner shapes 2 and 4", j.add, j, cuda.concat({ j, j }, 3))
    support.raises("does not broadcast", j.add, j, 1, j:sum(3))
  end)

  it("reads an operand that it overwrites first", function()
    local j = cuda.jagged { { { 1, 2 }, { 3, 4 } }, { { 5, 6 } } }
    data.same({ 6, 8, 8, 10, 8, 10 }, j:add(j.values:flip(1):slice(1, 2), j).values)
  end)

  it("reduces each column of each row", function()
    local function check(lengths, count, label)
      for _, name in ipairs(model.reductions) do
        local dtype, inner = data.choose(support.dtypes), data.choose { { 2 }, { 3, 2 }, { 5 } }
        local shape, width = { count, table.unpack(inner) }, model.size(inner)
        local values = data.values_for(name, count * width, dtype)
        local j = cuda.unflatten(
          data.array(values, dtype, count > 0 and data.choose(data.layouts) or "dense", shape),
          lengths
        )
        local result = cuda[name](j, 2):reshape { #lengths, width }
        for column = 1, width do
          local alone = cuda.array(
            lists.of(count, function(i) return values[(i - 1) * width + column] end),
            dtype
          )
          local expected = cuda[name](cuda.unflatten(alone, lengths), 2):totable()
          data.same(expected, result:transpose()[column], data.label(label, name, dtype))
        end
      end
    end
    rows.each_shape(check)
    check({ 5, 128 * 70, 123, 128 * 8, 1 }, 128 * 79 + 1, "rows across many strips")
  end)

  it("needs no memory for each column of an empty row", function()
    local values = cuda.random { 5, 256 }
    local sparse = cuda.group(values, { 7, 7, 900, 20000, 20000 }, 20000)
    local packed = cuda.unflatten(values, { 2, 1, 2 })
    cuda.set_memory_limit(cuda.memory().used + (4 << 20))
    for _, name in ipairs { "cumsum", "sort", "softmax" } do
      assert.is_true(cuda[name](sparse).values:allclose(cuda[name](packed).values), name)
    end
  end)

  it("keeps or drops the axes that it reduces", function()
    local j = cuda.unflatten(cuda.range(1, 18):reshape { 3, 2, 3 }, { 2, 0, 1 })
    for _, case in ipairs {
      { 2, { 3, 2, 3 }, { 3, 1, 2, 3 } },
      { -2, { 3, -1, 3 }, { 3, -1, 1, 3 } },
      { { 3, 4 }, { 3, -1 }, { 3, -1, 1, 1 } },
      { { 2, 4 }, { 3, 2 }, { 3, 1, 2, 1 } },
      { { 1, 2 }, { 2, 3 }, { 1, 1, 2, 3 } },
      { nil, {}, { 1, 1, 1, 1 } },
    } do
      for _, name in ipairs { "sum", "var", "median" } do
        assert.same(case[2], j[name](j, { axis = case[1] }).shape)
        assert.same(case[3], j[name](j, { axis = case[1], keep = true }).shape)
      end
      assert.equal(171, j:sum({ axis = case[1] }):sum())
    end
    assert.same({ 30, 48 }, j:sum({ 2, 4 })[1]:totable())
    support.raises("axis 2", j.sum, j, 1)
    support.raises("axis 2", j.var, j, 1)
  end)

  it("sums weighted bags of embeddings in one pass, with no gathered array", function()
    local embeddings = cuda.range(1, 64 * 9, 1, "float32"):reshape { 9, 64 }
    local words = cuda.unflatten(cuda.randint(1, 9, 100, "int32"), { 60, 40 })
    local weights, bags = words:astype "float32", nil
    local spent = costs(function() bags = (weights * embeddings:take(words)):sum(2) end)
    assert.same({ 1, (100 + 100 + 100 * 64 + 2 * 64) * 4 }, { spent.launches, spent.bytes })
    assert.equal((weights[2] * (weights[2] * 64)):sum(), bags[2][64])
  end)

  it("works in a graph, where its rows stay the same", function()
    local j = cuda.jagged(LISTS)
    local graph = cuda.graph(function() return (j - j:mean(2)):cumsum(), j:flip():sort() end)
    j:mul(-2, j)
    local sums, sorted = graph()
    data.same({ 2, 2, 0, 0, 0, 0 }, sums.values)
    data.same({ -6, -8, -2, -4, -10, -12 }, sorted.values)
    support.raises("cannot make new rows", cuda.graph, function() return cuda.concat { j, j } end)
  end)
end)
