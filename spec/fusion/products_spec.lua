-- Products that the module sums itself.
local costs = require "spec.support.costs"
local cuda = require "cuda"
local fusion = require "spec.support.fusion"
local support = require "spec.support"

local random, takes = fusion.random, fusion.takes
local it_sums = support.it_if(support.device ~= "cpu", "needs a GPU or the delayed back end")

describe("a matrix product", function()
  it_sums("with short sums is elementwise work", function()
    local turn = random(3, 3)
    takes(1, 2, function(points) return points:matmul(turn) + points end, random(1 << 14, 3))
    takes(1, 2, function(points) return turn:matmul(points) + points end, random(3, 1 << 14))
    local left, right = random(256, 4), random(4, 256)
    takes(1, 2.03, function(a) return a / left:matmul(right) end)
  end)

  it_sums("with a few vectors shares one pass with what makes its matrix", function()
    local matrix, columns, rows = random(1100, 2000), random(2000, 3), random(2, 1100)
    for _, product in ipairs {
      function(m) return m:matmul(columns), m:sum(2) end,
      function(m) return rows:matmul(m), m:sum(1) end,
      function(m) return m:transpose():matmul(rows:transpose()) end,
      function(m) return m:matmul(columns[{ {}, { 1, 1 } }]), m:sum(2) end,
    } do
      local spent = costs(function() return product(matrix:sin()) end)
      assert.near(1, spent.bytes / matrix.nbytes, 0.05)
    end
  end)

  it_sums("with a few vectors copies those that lie far apart", function()
    local matrix, vectors = random(1100, 2000), random(2000, 4)
    local near = vectors:transpose():copy():transpose()
    assert.equal(costs(cuda.matmul, matrix, near).launches + 1,
      costs(cuda.matmul, matrix, vectors).launches)
  end)

  it("with short sums needs no memory but its result, even if a factor is exposed", function()
    local points, turn, out = random(1 << 16, 3), random(3, 3), random(1 << 16, 3)
    cuda.set_memory_limit(2.5 * out.nbytes // 1)
    local expected = points:matmul(turn, out):sum()
    assert.is_not_nil(turn:pointer())
    assert.near(expected, points:matmul(turn, out):sum(), 1e-5 * expected)
  end)

  it("has the same bits, and is done at once, if a factor is exposed", function()
    for _, sizes in ipairs { { 20000, 4, 1 }, { 20000, 8, 3 }, { 1500, 1000, 3 } } do
      local a, b = random(sizes[1], sizes[2]), random(sizes[2], sizes[3])
      local expected = a:matmul(b):tobytes()
      assert.is_not_nil(a:pointer())
      local product = a:matmul(b)
      local before = cuda.counters().bytes
      cuda.synchronize()
      assert.equal(before, cuda.counters().bytes)
      assert.is_true(product:tobytes() == expected)
    end
  end)

  support.it_on_gpu("with few results and long sums takes two kernels of its own", function()
    local samples = random(1 << 16, 12)
    assert.equal(2, costs(function() return samples:transpose():matmul(samples) end).launches)
  end)

  -- The factors are small whole numbers, so their product as integers is the exact result.
  it("is exact in those ways for any layout, batch, dtype and `out`", function()
    math.randomseed(3)
    cuda.randomseed(3)
    local function factor(shape)
      if #shape == 1 or math.random(2) == 1 then return cuda.randint(-3, 3, shape, "int32") end
      local turned = { table.unpack(shape) }
      turned[#shape], turned[#shape - 1] = shape[#shape - 1], shape[#shape]
      return cuda.randint(-3, 3, turned, "int32"):matrix_transpose()
    end
    for _, case in ipairs {
      { { 6000, 3 }, { 3, 3 } }, { { 2, 4 }, { 4, 9000 } }, { { 130, 1 }, { 1, 130 } },
      { { 17000, 2 }, { 2 } }, { { 3 }, { 3, 17000 } }, { { 2000, 3, 3 }, { 2000, 3, 3 } },
      { { 50, 1, 4, 2 }, { 30, 2, 3 } }, { { 1100, 2000 }, { 2000, 2 } },
      { { 4, 600 }, { 600, 1800 } }, { { 2, 700, 1100 }, { 2, 1100, 3 } },
      { { 32, 16384 }, { 16384, 32 } }, { { 5, 300001 }, { 300001, 17 } },
      { { 3, 80000 }, { 80000, 20 } }, { { 3, 40000 }, { 40000, 40 } },
      { { 2, 1 << 21 }, { 1 << 21, 2 } }, { { 9000, 8 }, { 8, 5 } },
      { { 2, 600, 1000 }, { 2, 1000, 4 } },
      { { 2, 700, 1100 }, { 1100, 3 } }, { { 2, 900 }, { 3, 900, 800 } },
      { { 5, 70, 90 }, { 90, 1 } }, { { 5, 1, 70 }, { 70, 90 } },
    } do
      local a, b = factor(case[1]), factor(case[2])
      local exact = a:matmul(b)
      for _, dtype in ipairs { "float32", "float64", a.shape[a.ndim] <= 8 and "bfloat16" or nil } do
        local x, y = a:astype(dtype), b:astype(dtype)
        if math.random(2) == 1 then x = x:matrix_transpose():copy():matrix_transpose() end
        local product, out = x:matmul(y), cuda.ones(exact.shape, dtype)
        assert.same({ exact.shape, dtype }, { product.shape, product.dtype })
        assert.is_true(product:eq(exact):all() and x:matmul(y, out):eq(exact):all())
      end
    end
  end)
end)
