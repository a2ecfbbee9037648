local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local support = require "spec.support"

local function product(a, b, rows, inner, columns)
  return lists.of(rows * columns, function(at)
    local row, column, total = (at - 1) // columns, (at - 1) % columns + 1, 0
    for k = 1, inner do total = total + a[row * inner + k] * b[(k - 1) * columns + column] end
    return total
  end)
end

describe("matmul", function()
  data.seed_each(10)

  it("agrees with a loop for every pair of layouts", function()
    for _, sizes in ipairs { { 1, 1, 1 }, { 1, 5, 3 }, { 4, 1, 3 }, { 3, 7, 1 }, { 17, 33, 9 } } do
      local rows, inner, columns = table.unpack(sizes)
      -- Whole numbers of 13 bits are exact in float32 but not in TF32.
      local a, b = data.indices(rows * inner, 8000), data.indices(inner * columns, 30)
      local expected = product(a, b, rows, inner, columns)
      for _, left in ipairs(data.layouts) do
        for _, right in ipairs(data.layouts) do
          local dtype, label = data.choose(support.floats), data.label(sizes, left, right)
          local x = data.array(a, dtype, left, { rows, inner })
          local y = data.array(b, dtype, right, { inner, columns })
          data.same(expected, cuda.matmul(x, y), label)
          local out = data.zeros({ rows, columns }, dtype, data.choose(data.layouts)):fill(0 / 0)
          assert.equal(out, cuda.matmul(x, y, out))
          data.same(expected, out, label)
        end
      end
    end
  end)

  it("takes vectors on either side", function()
    local m = cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "float32")
    for _, layout in ipairs(data.flat_layouts) do
      local v = data.array({ 1, 10, 100 }, "float64", layout)
      assert.same({ 321, 654 }, cuda.matmul(m, v):totable())
      assert.same({ 321, 654 }, cuda.matmul(v, m:transpose()):totable())
      local dot = cuda.matmul(v, v)
      assert.same({ {}, 10101 }, { dot.shape, dot:item() })
      assert.equal("float64", cuda.matmul(m, v).dtype)
    end
  end)

  it("may write over an operand", function()
    local values = data.indices(40 * 40, 100)
    local a = data.array(values, "float64", "dense", { 40, 40 })
    data.same(product(values, values, 40, 40, 40), cuda.matmul(a, a, a))
  end)

  it("gives zeros for an empty inner axis", function()
    data.same({ 0, 0 }, cuda.matmul(cuda.ones { 2, 0 }, cuda.ones { 0, 1 }, cuda.ones { 2, 1 }))
    assert.same({ 0, 3 }, cuda.matmul(cuda.ones { 0, 2 }, cuda.ones { 2, 3 }).shape)
  end)

  it("refuses integers and shapes that do not chain", function()
    local a = cuda.ones { 2, 3 }
    support.raises("2x3", cuda.matmul, a, a)
    support.raises("float", cuda.matmul, cuda.range(1, 3), cuda.range(1, 3))
    support.raises("matmul", cuda.matmul, cuda.ones { 2, 2, 2 }, a)
  end)
end)
