local cuda = require "cuda"
local support = require "spec.support"

local function matrix() return cuda.range(1, 6):reshape { 2, 3 }:copy() end

describe("put along an axis", function()
  it("writes or merges what take would pick", function()
    assert.same({ { 8, 2, 7 }, { 8, 5, 7 } },
      matrix():put({ 3, 1 }, { 7, 8 }, { axis = 2 }):totable())
    assert.same({ { 1, 32, 3 }, { 4, 75, 6 } },
      matrix():put({ 2, 2 }, { { 10, 20 }, { 30, 40 } }, { axis = -1, mode = "add" }):totable())
    assert.same({ { 1, 2, 3 }, { 5, 5, 6 } },
      matrix():put(2, 5, { axis = 1, mode = "max" }):totable())
    local cube, picks = cuda.zeros { 2, 4, 2 }, { { 4 }, { 1 } }
    local values = cuda.random { 2, 2, 1, 2 }
    assert.same(values:totable(),
      cube:put(picks, values, { axis = 2 }):take(picks, { axis = 2 }):totable())
    support.raises("axis 3 is out of range", cuda.put, matrix(), 1, 0, { axis = 3 })
  end)

  it("takes an index for each line, in any view", function()
    assert.same({ { 1, 2, 0 }, { 0, 5, 6 } },
      matrix():put_along_axis({ { 3 }, { 1 } }, 0):totable())
    local a = matrix()
    a:flip(2):transpose():put_along_axis({ { 1, 2 }, { 1, 2 } }, { 10, 20 },
      { axis = 1, mode = "add" })
    assert.same({ { 1, 2, 23 }, { 4, 45, 6 } }, a:totable())
  end)

  it("reports an index that is out of range, and writes nothing for it", function()
    local a = matrix():put_along_axis({ { 4 }, { 2 } }, 0)
    support.raises("index 4 is out of range 1..3", cuda.synchronize)
    assert.same({ { 1, 2, 3 }, { 4, 0, 6 } }, a:totable())
  end)
end)

describe("adding many floats to a large table", function()
  local modes =
    support.on_gpu and { "automatic", "interpreted", "compiled" } or { "automatic", "eager" }

  it("gives the totals that integers do, whatever the layout", function()
    cuda.randomseed(1)
    for _, mode in ipairs(modes) do
      local _ <close> = support.mode(mode)
      for case, inner in ipairs { {}, { 3 }, { 64 }, { 2, 4 }, { 8 } } do
        local dtype, entries = case % 2 == 0 and "float64" or "float32", 33000 // (inner[1] or 1)
        local function shape(length) return { length, table.unpack(inner) } end
        local indices = cuda.randint(1, entries, 2 * entries + 1, case > 2 and "int32" or "int64")
        local values = cuda.randint(case == 3 and 1 or -2, 5, shape(#indices))
        local totals = cuda.ones(shape(entries), dtype)
        totals = case == 5 and totals:transpose():copy():transpose() or totals
        totals:put(indices, values:astype(dtype) * 2, "add")
        assert.is_true(totals:eq(cuda.ones(shape(entries), "int64"):put(indices, values
          * 2, "add")):all())
      end
    end
  end)

  it("keeps subnormals, checks its indices, and may read the table", function()
    for _, mode in ipairs(modes) do
      local _ <close> = support.mode(mode)
      local tiny, indices = 2.0 ^ -140, cuda.range(1, 9000)
      local totals = cuda.full({ 9000, 4 }, tiny, "float32")
      assert.same({ 3 * tiny, 3 * tiny },
        { totals:put(indices, totals:flip() * 2, "add"):min(), totals:max() })
      totals:put(indices + 1, totals:ones_like() * 1, "add")
      support.raises("index 9001 is out of range 1..9000", cuda.synchronize)
      assert.same({ 3 * tiny, 1 }, { totals[1][1], totals[9000][4] })
    end
  end)
end)
