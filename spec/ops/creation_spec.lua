local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

describe("creation", function()
  local makers = { cuda.alloc, cuda.zeros, cuda.ones, cuda.pinned }

  it("gives each dtype its properties", function()
    for _, dtype in ipairs(support.dtypes) do
      local width = tonumber(dtype:match "%d+" or 8) // 8
      for _, make in ipairs(makers) do
        local a = make({ 2, 3.0, 4 }, dtype)
        assert.same(
          { { 2, 3, 4 }, 3, 24, dtype, 24 * width, support.device, 2, "array" },
          { a.shape, a.ndim, a.size, a.dtype, a.nbytes, a.device, #a, cuda.type(a) }
        )
      end
    end
  end)

  it("fills with zeros, ones or a value, in memory that was used before", function()
    for _, dtype in ipairs(support.dtypes) do
      local high = lists.extremes(dtype)[2]
      local full <close> = cuda.full(2, high, dtype)
      assert.same({ high, high }, full:totable())
      full:free()
      local zero, one = dtype ~= "bool" and 0, dtype == "bool" or 1
      assert.same({ zero, zero }, cuda.zeros(2, dtype):totable())
      assert.same({ one, one }, cuda.ones(2, dtype):totable())
    end
  end)

  it("defaults to float64, or to the type of the value", function()
    for _, make in ipairs(makers) do
      assert.equal("float64", make(1).dtype)
    end
    assert.equal("int64", cuda.full(1, 2).dtype)
    assert.equal("float64", cuda.full(1, 2.0).dtype)
    assert.equal("bool", cuda.full(1, false).dtype)
  end)

  it("takes empty shapes, no dimensions and eight", function()
    assert.same({}, cuda.zeros(0):totable())
    assert.same({ {}, {} }, cuda.ones({ 2, 0, 3 }):totable())
    local single = cuda.full({}, 5)
    assert.same({ {}, 0, 1, 5 }, { single.shape, single.ndim, single.size, single:item() })
    assert.equal(2, cuda.ones({ 1, 1, 1, 2, 1, 1, 1, 1 }).size)
    assert.equal(1000, #cuda.alloc(1e3))
  end)

  it("refuses bad shapes and names the argument", function()
    local cases = {
      { -1, "negative" },
      { { 2, -3 }, "negative" },
      { 1.5, "integer" },
      { { 2, 0 / 0 }, "integer" },
      { { 2, "3" }, "string" },
      { { 2, x = 3 }, "named keys" },
      { lists.range(1, 9), "8" },
      { math.maxinteger, "too large" },
      { { 1 << 32, 1 << 32 }, "too large" },
      { { 0, 1 << 62, 1 << 62 }, "too large" },
    }
    for _, make in ipairs(makers) do
      for _, case in ipairs(cases) do
        assert.matches("bad argument #1", raises(case[2], make, case[1]))
      end
    end
  end)

  it("lists the dtypes when given an unknown one", function()
    local message = raises("bad argument #2", cuda.zeros, 1, "double")
    for _, dtype in ipairs(support.dtypes) do
      assert.matches(dtype, message)
    end
    raises("bad argument #2", cuda.zeros, 1, "int8\0")
  end)

  it("refuses a value that does not fit", function()
    raises("300 does not fit uint8", cuda.full, 2, 300, "uint8")
    raises("1.5 does not fit int32", cuda.full, 2, 1.5, "int32")
  end)

  it("gives the integers of a numeric for from `range`", function()
    local low, high = math.mininteger, math.maxinteger
    local cases = {
      { 1, 5 },
      { 5, 1 },
      { 3, 3 },
      { 10, -10, -3 },
      { 1, 5, -1 },
      { high - 2, high },
      { low, high, high },
      { high, low, low },
    }
    for _, case in ipairs(cases) do
      assert.same(lists.range(table.unpack(case)), cuda.range(table.unpack(case)):totable())
    end
    assert.equal("int64", cuda.range(1, 2).dtype)
    assert.same({ 250, 255 }, cuda.range(250, 259, 5, "uint8"):totable())
    raises("zero", cuda.range, 1, 2, 0)
    raises("does not fit uint8", cuda.range, 250, 260, 5, "uint8")
    raises("too", cuda.range, low, high)
  end)

  it("includes both ends in `linspace`", function()
    assert.same({ 1, 0.5, 0, -0.5, -1 }, cuda.linspace(1, -1, 5):totable())
    assert.equal(0.7, cuda.linspace(0.1, 0.7, 38)[38])
    assert.same({ 2 }, cuda.linspace(2, 3, 1, "float32"):totable())
    assert.same({}, cuda.linspace(2, 3, 0):totable())
    raises("bad argument #3", cuda.linspace, 0, 1, -1)
  end)

  it("moves bytes in row-major order", function()
    local bytes = string.pack("i2i2i2i2", 1, -2, 3, -4)
    assert.same({ 1, -2, 3, -4 }, cuda.frombytes(bytes, "int16"):totable())
    local matrix = cuda.frombytes(bytes, "int16", { 2, 2 })
    assert.equal(bytes, matrix:tobytes())
    assert.equal(string.pack("i2i2i2i2", 1, 3, -2, -4), matrix:transpose():tobytes())
    assert.equal("", cuda.frombytes("", "float32"):tobytes())
    assert.same({ 0, 1, 1 }, cuda.frombytes("\0\1\255", "bool"):astype("int8"):totable())
    raises("3 bytes", cuda.frombytes, "abc", "int16")
    raises("8 bytes", cuda.frombytes, bytes, "int16", 5)
  end)
end)
