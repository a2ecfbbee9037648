local cuda = require "cuda"
local costs = require "spec.support.costs"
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

  it("agrees with integers for a few vectors, in any batch, order and float dtype", function()
    local function factor(batch, rows, columns)
      local shape = { table.unpack(batch) }
      shape[#shape + 1] = rows
      shape[#shape + 1] = columns
      local values = cuda.randint(-3, 3, shape)
      return values, function(dtype)
        local own = values:astype(dtype)
        local turns = own.ndim > 1 and math.random(2) == 1
        return turns and own:matrix_transpose():copy():matrix_transpose() or own
      end
    end
    local batches = { {}, {}, { 1 }, { 3 }, { 2, 1 }, { 2, 3 } }
    for _ = 1, 150 do
      local few, many, depth = math.random(0, 4), data.choose { 1, 2, 9 }, data.choose { 1, 7, 16 }
      local rows, columns = table.unpack(math.random(2) == 1 and { few, many } or { many, few })
      local a, as_a =
        factor(rows > 0 and data.choose(batches) or {}, rows > 0 and rows or nil, depth)
      local b, as_b =
        factor(columns > 0 and data.choose(batches) or {}, depth, columns > 0 and columns or nil)
      local dtype = data.choose { "float32", "float64", "bfloat16", "float16" }
      local result = as_a(dtype):matmul(as_b(dtype))
      assert.same({ a:matmul(b):totable(), dtype }, { result:totable(), result.dtype })
    end
  end)

  it("takes no memory for the terms of a product with vectors", function()
    local m, vectors = cuda.random({ 256, 256 }, "float32"), cuda.random({ 64, 256, 1 }, "float32")
    local spread = cuda.random({ 256, 256, 8 }, "float32"):slice(1, 1, { axis = 3 })
    for _, fn in ipairs {
      function() return (m:transpose() + 1):matmul(vectors) end,
      function() return spread:reshape({ 256, 256 }):matmul(vectors) end,
    } do
      assert.is_true(costs(fn).bytes <= 70 * m.nbytes)
    end
  end)

  it("gives the same bits once a factor's address has been taken", function()
    local m, v = cuda.random({ 300, 300 }, "float32"), cuda.random(300, "float32")
    local before = m:matmul(v):tobytes()
    m:pointer()
    local after = m:matmul(v)
    m:fill(0)
    assert.is_true(before == after:tobytes())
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

  local function whole_numbers(shape, dtype, layout)
    local function part() return cuda.randint(-4, 4, shape) end
    local values = dtype:find "complex" and cuda.complex(part(), part()) or part()
    return data.zeros(shape, dtype, layout):set(values:astype(dtype))
  end

  local function by_sums(a, b) return (a:expand_dims(-1) * b:expand_dims(-3)):sum(-2) end

  it("broadcasts batches of any dtype and layout", function()
    cuda.randomseed(1)
    for _, dtype in ipairs {
      "int16", "float16", "bfloat16", "float32", "complex64", "complex128",
    } do
      for _, shapes in ipairs {
        { { 3, 4, 5 }, { 3, 5, 2 } }, { { 3, 4, 5 }, { 5, 2 } }, { { 4, 5 }, { 3, 5, 1 } },
        { { 2, 1, 1, 5 }, { 3, 5, 2 } }, { { 4, 1, 2, 3, 2 }, { 1, 3, 2, 2, 3 } },
        { { 0, 2, 3 }, { 3, 2 } }, { { 2, 3, 1 }, { 2, 1, 3 } },
      } do
        for _, layout in ipairs(data.layouts) do
          local a = whole_numbers(shapes[1], dtype, layout)
          local b = whole_numbers(shapes[2], dtype, data.choose(data.layouts))
          local result, expected = a:matmul(b), by_sums(a, b)
          assert.same({ dtype, expected.shape }, { result.dtype, result.shape })
          assert(result:eq(expected):all(), data.label(dtype, layout, table.unpack(shapes)))
        end
      end
    end
  end)

  it("sums halves in float32, wraps integers, and joins bools by and and or", function()
    local ones = cuda.ones({ 2, 4096 }, "float16")
    assert.equal(4096, ones:matmul(ones:transpose())[1][1])
    local bytes = cuda.array({ 100, 100 }, "int8")
    assert.equal(32, bytes:matmul(bytes):item())
    local large = cuda.array { (1 << 53) + 1 }
    assert.equal((1 << 53) + 1, large:matmul(cuda.array { 1 }):item())
    local links = cuda.array { { false, true }, { true, true } }
    assert.same({ { true, true }, { true, true } }, links:matmul(links):totable())
    assert.same({ 0, 0 }, cuda.ones({ 2, 0 }, "int8"):matmul(cuda.ones(0, "int8")):totable())
    assert.equal("float64", large:matmul(cuda.ones(1, "float32")).dtype)
  end)

  it("takes no memory for the products of integers", function()
    local a = cuda.ones({ 128, 128 }, "int32")
    cuda.set_memory_limit(cuda.memory().used + (4 << 20))
    finally(function() cuda.set_memory_limit(nil) end)
    assert.equal(128 ^ 3, a:matmul(a):sum())
  end)

  it("reads sliced, transposed and broadcast batches in place, with one call", function()
    local heads = cuda.ones({ 5, 3, 8 }, "float32"):transpose { 2, 1, 3 }
    local cache = cuda.ones({ 3, 10, 8 }, "float32"):slice(1, 6, { axis = 2 })
    assert.equal(1, costs(cuda.matmul, heads, cache:matrix_transpose()).launches)
    assert.equal(1, costs(cuda.matmul, heads, cache[1]:transpose()).launches)
    assert.equal(2, costs(cuda.matmul, cuda.ones { 2, 1, 6, 4 }, cuda.ones { 9, 4, 5 }).launches)
  end)

  it("reads one right-hand matrix once for a batch whose rows follow each other", function()
    local bytes = costs(cuda.matmul, cuda.ones { 6, 2, 4 }, cuda.ones { 4, 5 }).bytes
    assert.equal(8 * (48 + 20 + 60), bytes)
  end)

  it("refuses shapes that do not chain", function()
    local a = cuda.ones { 2, 3 }
    support.raises("2x3", cuda.matmul, a, a)
    support.raises("shapes 2 and 3 cannot", cuda.matmul, cuda.range(1, 2), cuda.range(1, 3))
    support.raises("2x3x3 and 4x3x3", cuda.matmul, cuda.ones { 2, 3, 3 }, cuda.ones { 4, 3, 3 })
    support.raises("got shape {}", cuda.matmul, cuda.array(1), a)
  end)
end)

describe("matmul with a dtype", function()
  it("does not round the sums of halves to halves", function()
    for _, side in ipairs { 2, 300 } do
      local a, b = cuda.ones({ side, 257 }, "bfloat16"), cuda.ones({ 257, side }, "bfloat16")
      local wide = a:matmul(b, { dtype = "float32" })
      assert.same({ "float32", true }, { wide.dtype, wide:eq(257):all() })
      assert.equal(256, a:matmul(b):max())
    end
    local bytes = cuda.full(2, 100, "int8")
    assert.equal(20000, bytes:reshape({ 1, 2 }):matmul(bytes, { dtype = "int32" })[1])
  end)
end)
