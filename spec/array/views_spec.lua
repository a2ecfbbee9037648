local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

local function matrix()
  return cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
end

local function assign(a, key, value)
  a[key] = value
end

describe("indexing", function()
  it("gives values of a vector and views of anything larger", function()
    local m = matrix()
    assert.equal(6, m[2][3.0])
    m[1][2] = 20
    m[2] = { 7, 8, 9 }
    assert.same({ { 1, 20, 3 }, { 7, 8, 9 } }, m:totable())
    m[1] = m[2]
    m[2] = 0
    assert.same({ { 7, 8, 9 }, { 0, 0, 0 } }, m:totable())
  end)

  it("reads nil outside, so that ipairs ends", function()
    local m, seen = matrix(), {}
    for _, key in ipairs { 0, -1, 3, 1.5, 0 / 0, math.maxinteger, math.mininteger, "1", true } do
      assert.is_nil(m[key])
    end
    for _, row in ipairs(m) do
      for _, value in ipairs(row) do
        seen[#seen + 1] = value
      end
    end
    assert.same(lists.range(1, 6), seen)
  end)

  it("refuses writes outside, to properties, or of values that do not fit", function()
    local m = matrix()
    for _, key in ipairs { 0, -1, 3, math.maxinteger } do
      raises("out of range", assign, m, key, 1)
    end
    raises("dtype", assign, m, "dtype", "int8")
    raises("1.5 does not fit int32", assign, m[1], 1, 1.5)
    raises("nil", assign, m[1], 1, nil)
    m.shape[1] = 9
    assert.same(matrix():totable(), m:totable())
  end)
end)

describe("slice", function()
  it("has the bounds of string.sub, and walks them backwards with a negative step", function()
    local text = "abcde"
    local a = cuda.frombytes(text, "uint8")
    local bounds = { math.mininteger, -6, -5, -2, -1, 0, 1, 2, 5, 6, math.maxinteger }
    for _, first in ipairs(bounds) do
      assert.equal(text:sub(first), a:slice(first):tobytes())
      for _, last in ipairs(bounds) do
        local part = text:sub(first, last)
        for step, expected in pairs {
          [1] = part,
          [2] = part:gsub("(.).", "%1"),
          [-1] = part:reverse(),
          [-2] = part:reverse():gsub("(.).", "%1"),
          [math.maxinteger] = part:sub(1, 1),
          [math.mininteger] = part:sub(-1),
        } do
          local is_trimmed = first > 0 and last < 0
          if step < 0 and #text:sub(last, first) > (is_trimmed and 2 or 1) and part == "" then
            raises("wrong way round", a.slice, a, first, last, { step = step })
          else
            assert.equal(expected, a:slice(first, last, { step = step }):tobytes())
          end
        end
      end
    end
  end)

  it("shares memory, along any axis", function()
    local m = matrix()
    m:slice(1, 3, { axis = -1, step = 2 }):fill(0)
    m:slice(2, 2, { axis = 2 }):slice(2):fill(50)
    assert.same({ { 0, 2, 0 }, { 0, 50, 0 } }, m:totable())
  end)

  it("refuses bad options", function()
    local m = matrix()
    raises("zero", m.slice, m, 1, 2, { step = 0 })
    raises("axis 3 is out of range", m.slice, m, 1, 2, { axis = 3 })
    raises("stride", m.slice, m, 1, 2, { stride = 2 })
    raises("integer", m.slice, m, 1.5)
  end)
end)

describe("reshape and transpose", function()
  it("give views", function()
    local m = matrix()
    m:reshape({ 3, -1 })[2][2] = 40
    m:transpose()[3][1] = 30
    assert.same({ 1, 2, 30, 40, 5, 6 }, m:reshape(-1):totable())
    assert.equal(5, m[2]:slice(2, 2):reshape({}):totable())
  end)

  it("reshape a strided view where strides can say it, else give a read-only snapshot", function()
    local odd = cuda.range(1, 8):slice(1, -1, { step = -2 })
    assert.same({ { 8, 6 }, { 4, 2 } }, odd:reshape({ 2, 2 }):totable())
    local m = matrix()
    local flat = m:transpose():reshape(6)
    m:fill(0)
    assert.same({ 1, 4, 2, 5, 3, 6 }, flat:totable())
    raises("read-only", flat.fill, flat, 1)
  end)

  it("order axes as asked", function()
    local cube = cuda.range(1, 24):reshape { 2, 3, 4 }
    assert.same({ 4, 3, 2 }, cube:transpose().shape)
    local turned = cube:transpose { 2, -1, 1 }
    assert.same({ 3, 4, 2 }, turned.shape)
    assert.equal(cube[2][1][3], turned[1][3][2])
  end)

  it("refuse shapes and axes that do not match", function()
    local m = matrix()
    raises("cannot reshape 2x3 to 4", m.reshape, m, 4)
    raises("cannot reshape", m.reshape, m, { 0, -1 })
    raises("{2, 3}", m.reshape, m, -1, 1)
    raises("go in a list", m.transpose, m, 2, 1)
    raises("{2, 3}", cuda.zeros, 2, 3)
    raises("boolean expected, got number)", m.sum, m, { keep = 1 })
    raises("only one", m.reshape, m, { -1, -1 })
    raises("repeated", m.transpose, m, { 1, -2 })
    raises("2 axes", m.transpose, m, { 1 })
    raises("out of range", m.transpose, m, { 0, 1 })
  end)
end)

describe("set", function()
  it("broadcasts a value, a table or an array, and returns its target", function()
    local m = matrix()
    assert.equal(m, m:set(7))
    assert.same({ { 7, 7, 7 }, { 7, 7, 7 } }, m:totable())
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 } }, m:set({ { 1 }, { 2 } }):totable())
    assert.same({ { 3, 4, 5 }, { 3, 4, 5 } }, m:set(cuda.range(3, 5)):totable())
  end)

  it("reads all of an overlapping source first", function()
    local a = cuda.range(1, 5000)
    a:slice(2):set(a:slice(1, -2))
    assert.same(lists.range(1, 4999), a:slice(2):totable())
    local square = cuda.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 1, 3 }, { 2, 4 } }, square:set(square:transpose()):totable())
  end)

  it("leaves its target alone when the source is bad", function()
    local m = matrix()
    raises("2x3", m.set, m, { 1, 2 })
    raises("[2][3]", m.set, m, { { 0, 0, 0 }, { 0, 0, "x" } })
    raises("float64", m.set, m, cuda.zeros(3))
    assert.same(matrix():totable(), m:totable())
  end)
end)

describe("pointer", function()
  it("is the address of a contiguous array", function()
    local m = matrix()
    local function address(a)
      return tonumber(("%p"):format(a:pointer()))
    end
    assert.equal(12, address(m[2]) - address(m))
    raises("contiguous", m.pointer, m:transpose())
  end)
end)
