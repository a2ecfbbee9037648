local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

local ROWS = { {}, { 1, 2, 3 }, {}, { 4, 5 }, {} }

describe("a jagged array", function()
  it("keeps its rows in every dtype", function()
    for _, dtype in ipairs(support.dtypes) do
      local rows = { {}, lists.extremes(dtype), lists.pattern(70, dtype), {} }
      local j = cuda.jagged(rows, dtype)
      assert.same({ "jagged", 4, dtype, support.device }, { cuda.type(j), #j, j.dtype, j.device })
      assert.same(rows, j:totable())
    end
  end)

  it("may have no rows or no values, and chooses its dtype like an array", function()
    for _, rows in ipairs { {}, { {}, {} } } do
      local j = cuda.jagged(rows)
      assert.same({ "float64", #rows, rows }, { j.dtype, #j, (j + 1):totable() })
      assert.equal(#rows, #j:lengths())
    end
    assert.equal("int64", cuda.jagged(ROWS).dtype)
    assert.equal("float64", cuda.jagged({ { 1 }, { 2, 0.5 } }).dtype)
  end)

  it("shows its values, offsets and lengths", function()
    local j = cuda.jagged(ROWS, "int8")
    assert.same({ 1, 2, 3, 4, 5 }, j.values:totable())
    assert.same({ "int64", { 0, 0, 3, 3, 5, 5 } }, { j.offsets.dtype, j.offsets:totable() })
    assert.same({ "int64", { 0, 3, 0, 2, 0 } }, { j:lengths().dtype, j:lengths():totable() })
  end)

  it("gives rows and values as views, and nil outside", function()
    local j = cuda.jagged(ROWS)
    j[4][1] = 40
    j.values[2] = 20
    assert.same({ {}, { 1, 20, 3 }, {}, { 40, 5 }, {} }, j:totable())
    assert.same({}, j[5]:totable())
    assert.is_nil(j[0])
    assert.is_nil(j[6])
  end)

  it("lets nothing write to its offsets", function()
    local j = cuda.jagged(ROWS)
    for _, view in ipairs { j.offsets, j.offsets:slice(2), j.offsets:reshape({ 2, 3 })[1] } do
      raises("read-only", view.fill, view, 9)
      raises("read-only", view.set, view, { 9 })
      raises("read-only", view.put, view, { 1 }, 9)
      raises("read-only", cuda.add, view, 1, view)
      raises("read-only", function()
        view[1] = 9
      end)
      view:free()
    end
    j.offsets:copy():fill(9)
    assert.same(ROWS, j:totable())
  end)

  it("is filled, added to, copied, converted and moved", function()
    local j = cuda.jagged(ROWS)
    local copy, floats, moved = j:copy(), j:astype "float32", j:to "cpu"
    assert.same({ {}, { 2, 4, 6 }, {}, { 8, 10 }, {} }, (j + cuda.jagged(ROWS)):totable())
    assert.equal(j, j:fill(7):add(cuda.range(1, 5), j))
    assert.same({ {}, { 9, 9, 9 }, {}, { 11, 11 }, {} }, j:totable())
    j:free()
    assert.same({ "float32", "cpu" }, { floats.dtype, moved.device })
    for _, other in ipairs { copy, floats, moved, moved:to(support.device) + 0 } do
      assert.same(ROWS, other:totable())
    end
  end)

  it("refuses a partner with other row lengths", function()
    raises("row", cuda.add, cuda.jagged { { 1 }, { 2, 3 } }, cuda.jagged { { 1, 2 }, { 3 } })
    raises("row", cuda.add, cuda.jagged(ROWS), cuda.zeros(2))
  end)

  it("gives the path of bad input", function()
    local cycle = { { 1 } }
    cycle[2] = cycle
    raises("[2]", cuda.jagged, { { 1 }, 2 })
    raises("[2]", cuda.jagged, { { 1 }, nil, { 3 } })
    raises("[2][2]", cuda.jagged, { {}, { 1, "2" } })
    raises("[1][2]", cuda.jagged, { { 1, nil, 3 } })
    raises("[3][1]", cuda.jagged, { {}, {}, { 300 } }, "uint8")
    raises("[2][1]", cuda.jagged, cycle)
  end)

  it("releases its memory and invalidates its views when freed", function()
    local before = cuda.memory().buffers
    local j = cuda.jagged(ROWS)
    local row, values, offsets = j[2], j.values, j.offsets
    j:free()
    assert.equal(before, cuda.memory().buffers)
    for _, freed in ipairs { j, row, values, offsets } do
      raises("freed", freed.totable, freed)
    end
  end)

  it("leaves the offsets that it shares alone when freed", function()
    local offsets, doubled = cuda.scope(function()
      local j = cuda.jagged { { 1 }, { 2, 3 } }
      return j.offsets, j * 2
    end)
    doubled:free()
    assert.same({ 0, 1, 3 }, offsets:totable())
  end)

  support.it_on_delayed("takes as many commands and buffers for many rows as for few", function()
    local delayed = require "cuda.delayed"
    local function cost(count)
      local rows = lists.of(count, function(i)
        return lists.range(0, i % 3)
      end)
      local commands, buffers = delayed.submitted(), cuda.memory().buffers
      local _ <close> = cuda.jagged(rows, "int32")
      return { delayed.submitted() - commands, cuda.memory().buffers - buffers }
    end
    assert.same(cost(3), cost(20000))
  end)
end)
