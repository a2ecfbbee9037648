local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local support = require "spec.support"

local function matrix() return cuda.array { { 1, 2, 3 }, { 4, 5, 6 } } end

local function rows() return cuda.jagged { { 1, 2, 3 }, { 4 }, { 5, 6 } } end

local function get(a, key) return a[key] end

local function set(a, key, value)
  a[key] = value
  return a:totable()
end

describe("a table as an index", function()
  data.seed_each(29)

  -- The same on nested lists. With a value, it writes that.
  local function visit(list, key, axis, value)
    local entry = key[axis] or {}
    local function at(i)
      if type(list[i]) == "table" then return visit(list[i], key, axis + 1, value) end
      list[i] = value or list[i]
      return list[i]
    end
    local function place(i) return i < 0 and #list + 1 + i or i end
    if math.type(entry) then return at(place(entry)) end
    local first, last, step = place(entry[1] or 1), place(entry[2] or -1), entry[3] or 1
    local places = step > 0 and lists.range(first, last, step) or lists.range(last, first, step)
    return lists.of(#places, function(i) return at(places[i]) end)
  end

  it("reads and writes what loops over lists do", function()
    for _ = 1, 300 do
      local shape = lists.of(math.random(4), function() return math.random(4) end)
      local a = cuda.randint(1, 99, shape)
      local key = lists.of(math.random(0, #shape), function(d)
        local function either(i) return math.random(2) == 1 and i or i - shape[d] - 1 end
        local first = math.random(shape[d])
        local range = {
          either(first), either(math.random(first, shape[d])), data.choose { 2, -1, 1 },
        }
        return data.choose { either(first), {}, range }
      end)
      local model, got = a:totable(), a[key]
      assert.same(visit(model, key, 1), cuda.type(got) and got:totable() or got)
      visit(model, key, 1, -1)
      assert.same(model, set(a, key, -1))
    end
  end)

  it("gives a view, which costs nothing", function()
    local m = matrix()
    assert.same({ launches = 0, bytes = 0, waits = 0, compilations = 0 },
      costs(get, m, { {}, { 2, 3 } }))
    m[{ {}, -1 }]:fill(0)
    assert.same({ { 7, 8, 0 }, { 4, 5, 0 } }, set(m, { 1, { 1, 2 } }, { 7, 8 }))
  end)

  it("runs no Lua for a usual key", function()
    local m, key, lines, sethook = matrix(), { -1, { 1, -1, 2 } }, 0, debug.sethook
    sethook(function() lines = lines + 1 end, "l")
    local view = m[key]
    sethook()
    assert.same({ 2, { 4, 6 } }, { lines, view:totable() })
  end)

  it("picks within jagged rows", function()
    local j = rows()
    assert.same({ { 3, 4, 6 }, { { 2, 3 }, {} }, 6 },
      { j[{ {}, -1 }]:totable(), j[{ { 1, 2 }, { 2, -1 } }]:totable(), j[{ -1, 2 }] })
    assert.same({ { 1, 0, 0 }, { 4 }, { 5, 6 } }, set(j, { 1, { 2, 3 } }, 0))
    support.raises("read-only", set, j, { {}, 1 }, 0)
    support.raises("outside its row", function() return j[{ {}, 2 }]:totable() end)
  end)

  it("refuses what is out of range, or no index", function()
    for cause, key in pairs {
      ["index 0 is out of range for axis 1"] = { 0 },
      ["index -4 is out of range for axis 2"] = { 1, -4 },
      ["3 indices are too many"] = { 1, 1, 1 }, ["the range for axis 1 must be"] = { { 1 } },
      ["axis 2 takes an integer or a range, got 1.5"] = { 1, 1.5 },
      ["use take(indices, { axis = 2 })"] = { {}, cuda.array { 1 } },
      ["step is zero"] = { { 1, 2, 0 } }, ["so write 1, 2"] = { { 2, 1, -1 } },
      ["no holes or named keys"] = { { 1, 2, step = 2 } },
    } do
      support.raises(cause, get, matrix(), key)
      support.raises(cause, set, matrix(), key, 0)
    end
    support.raises("in 'assignment'", function()
      set(matrix(), cuda.array { 9 }, 0)
      cuda.synchronize()
    end)
    support.raises("in 'indexing'", function() return matrix()[cuda.array { 9 }]:sum() end)
  end)
end)

describe("an array as an index", function()
  it("gives a read-only copy", function()
    local m = matrix()
    for expected, key in pairs {
      [{ 3, 4, 5, 6 }] = m:gt(2), [{ { 4, 5, 6 } }] = cuda.array { false, true },
      [{ { 4, 5, 6 }, { 1, 2, 3 } }] = cuda.array { 2, 1 },
    } do
      assert.same(expected, m[key]:totable())
      support.raises("read-only", set, m[key], 1, 0)
    end
    assert.same({ { 3 }, { 4 }, { 5, 6 } }, rows()[rows():gt(2)]:totable())
    support.raises("a mask of shape 3 does not fit shape 2x3", get, m, m[1]:gt(1))
  end)

  it("writes to the array", function()
    local mask, second = matrix():gt(3), cuda.array { false, true }
    assert.same({ { 1, 2, 3 }, { 0, 0, 0 } }, set(matrix(), mask, 0))
    assert.same({ { 1, 7 }, { 2, 8 }, { 3, 9 } },
      set(matrix():transpose(), mask:transpose(), { 7, 8, 9 }))
    assert.same({ { 1, 2, 3 }, { 7, 8, 9 } }, set(matrix(), second, { 7, 8, 9 }))
    assert.same({ { 0, 0, 0 }, { 4, 5, 6 } }, set(matrix(), cuda.array { 1 }, 0))
    assert.same({ { 1, 2, 0 }, { 0 }, { 0, 0 } }, set(rows(), rows():gt(2), 0))
    support.raises("broadcast", set, matrix(), mask, { 7, 8 })
  end)

  it("does not wait to write one value", function()
    local m = matrix()
    assert.equal(0, costs(function() m[m:gt(3)] = 0 end).waits)
  end)
end)
