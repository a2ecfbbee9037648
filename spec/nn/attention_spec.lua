local costs = require "spec.support.costs"
local cuda = require "cuda"
local gradients = require "spec.support.gradients"
local networks = require "spec.support.networks"
local support = require "spec.support"

local attention, numbers, assert_close = cuda.nn.attention, networks.numbers, networks.assert_close
local it_with_library = support.it_if(networks.has_library, "needs cuDNN")

local function three(shape, dtype)
  return numbers(shape, 1, dtype), numbers(shape, 2, dtype), numbers(shape, 3, dtype)
end

local function causally(q, k, v) return attention(q, k, v, { causal = true }) end

describe("attention", function()
  it("has a second derivative, with a mask that learns and in jagged rows", function()
    math.randomseed(1)
    local q, k, v = three { 2, 2, 3, 2 }
    gradients.check(
      function(p) return attention(p[1], p[2], p[3], { mask = p[4], causal = true }) end,
      { q, k, v, numbers({ 3, 3 }, 4) })
    gradients.check(function(p)
      return causally(cuda.unflatten(p[1], { 3, 0, 4 }), cuda.unflatten(p[2], { 2, 1, 4 }),
        cuda.unflatten(p[3], { 2, 1, 4 }))
    end, { three { 7, 2, 3 } })
  end)

  it("has one on halves too", function()
    local function curvature(dtype)
      local q, k, v = three({ 1, 2, 16, 16 }, dtype)
      local slope = cuda.grad(function(x) return (causally(x, k, v) * v):sum() end)
      return (cuda.grad(function(x) return (slope(x) * k):sum() end)(q))
    end
    assert_close(curvature "float64", curvature "float16", 1e-2)
  end)

  it("gives 0 where there are no keys, and takes no queries", function()
    for _, dtype in ipairs { "float32", "float16" } do
      local some, none = cuda.ones({ 1, 2, 16, 8 }, dtype), cuda.ones({ 1, 2, 0, 8 }, dtype)
      local results = networks.differentiate(attention, some, none, none)
      assert.same({ some.shape, 0, 0 },
        { results[1].shape, results[1]:abs():sum(), results[2]:abs():sum() })
      results = networks.differentiate(attention, none, some, some)
      assert.same({ none.shape, 0 }, { results[1].shape, results[4]:abs():sum() })
      local empty = cuda.unflatten(cuda.ones({ 0, 2, 16 }, dtype), { 0, 0 })
      assert.same(empty.shape, networks.differentiate(attention, empty, empty, empty)[3].shape)
    end
  end)

  it("keeps one row's NaN from the others", function()
    for _, dtype in ipairs { "float32", "bfloat16" } do
      local x = numbers({ 30, 2, 16 }, 1, dtype)
      x:slice(4, 23):fill(0 / 0)
      local j = cuda.unflatten(x, { 3, 20, 7 })
      for _, y in ipairs(networks.differentiate(attention, j, j:copy(), j:copy())) do
        assert.is_true(y[1]:isfinite():all() and y[3]:isfinite():all())
      end
    end
  end)

  it("goes by blocks of queries, in memory that is in proportion to the length", function()
    local length = 8200
    local q, k, v = three({ 1, 1, length, 2 }, "float32")
    local mask = numbers({ length }, 4, "float32")
    collectgarbage()
    local before = cuda.memory({ reset = true }).used
    local results = networks.differentiate(function(a, b, c, d)
      return attention(a, b, c, { causal = true, mask = d })
    end, q, k, v, mask)
    assert.is_true(cuda.memory().peak - before < 1.5 * 4 * length ^ 2)
    -- Each part of the queries is one block here.
    local g, sums = numbers(q.shape, 9, "float32"), { [3] = 0, [4] = 0, [5] = 0 }
    for first = 1, length, 2050 do
      local last, along = first + 2049, { axis = 3 }
      local pull, y = cuda.vjp(function(p)
        return attention(p[1]:slice(first, last, along), p[2]:slice(1, last, along),
          p[3]:slice(1, last, along), { causal = true, mask = p[4]:slice(1, last) })
      end, { q, k, v, mask })
      local pulled = pull(g:slice(first, last, along))
      assert_close(y, results[1]:slice(first, last, along))
      assert_close(pulled[1]:slice(first, last, along), results[2]:slice(first, last, along))
      for i = 3, 5 do sums[i] = sums[i] + pulled[i - 1] end
    end
    for i = 3, 5 do assert_close(sums[i], results[i], 1e-4) end
  end)

  it("pads no short row to the length of a long one", function()
    local lengths = cuda.ones(2000, "int64")
    lengths[7] = 500
    for _, dtype in ipairs { "float32", "bfloat16" } do
      local j = cuda.unflatten(numbers({ 2499, 1, 16 }, 1, dtype), lengths)
      assert.is_true(costs(attention, j, j, j).bytes < 100 * 500 ^ 2)
      assert.is_true(attention(j, j, j)[1]:eq(j[1]):all())
    end
  end)

  it("says what does not fit", function()
    local x, j = cuda.ones { 1, 4, 3, 2 }, cuda.unflatten(cuda.ones { 3, 1, 2 }, { 1, 2 })
    support.raises("{batch, heads, length, width} expected", attention, x[1], x[1], x[1])
    support.raises("jagged {rows, -1, heads, width} expected", attention, j, x, x)
    support.raises("cannot be shared among 3", attention, x, x:slice(2, -1, { axis = 2 }), x)
    support.raises("the shape of k expected", attention, x, x, x:slice(2, -1, { axis = 3 }))
    support.raises("does not broadcast", attention, x, x, x, { mask = cuda.ones(2) })
    support.raises("bool or floats expected", attention, x, x, x, { mask = cuda.ones(3, "int64") })
    support.raises("take no mask", attention, j, j, j, { mask = cuda.ones(1) })
    support.raises("different row lengths", attention, j, j, cuda.unflatten(j.values, { 2, 1 }))
  end)

  it_with_library("on halves stores no scores, and reads split heads in place", function()
    local all = numbers({ 2, 256, 3, 2, 16 }, 1, "bfloat16")
    local q, k, v = table.unpack(all:transpose({ 3, 1, 4, 2, 5 }):unstack())
    assert.equal(4 * q.nbytes, costs(causally, q, k, v).bytes)
    local mask = cuda.range(1, 256):gt(3)
    local j = cuda.unflatten(numbers({ 512, 2, 16 }, 1, "float16"), { 200, 312 })
    for i, call in ipairs {
      { causally, q, k, v }, { attention, j, j:copy(), j:copy() },
      { causally, three({ 2, 2, 250, 16 }, "float16") },
      { function(a, b, c) return attention(a, b, c, { mask = mask }) end, q, k, v },
    } do
      assert.is_true(costs(networks.differentiate, table.unpack(call)).bytes < 70 * q.nbytes, i)
    end
  end)

  it_with_library("on jagged halves waits once for its rows", function()
    local j = cuda.unflatten(numbers({ 50, 2, 16 }, 1, "float16"), { 20, 30 })
    assert.equal(1, costs(attention, j, j, j).waits)
    assert.equal(0, costs(attention, j * 2, j, j).waits)
  end)

  it_with_library("on halves runs in a graph, with its gradient", function()
    local q, k, v = three({ 2, 2, 40, 16 }, "float16")
    local gradient = cuda.grad(function(x) return (causally(x, k, v) * v):sum {} end)
    local graph <close> = cuda.graph(gradient, q)
    assert_close(gradient(q * 2), (graph(q * 2)))
  end)

  support.it_on_delayed("on halves has one plan for all lengths up to a power of two", function()
    local plans = require("cuda.delayed").plans
    local before = select(2, plans())
    for length = 33, 63 do
      local x = cuda.ones({ 1, 3, length, 16 }, "float16")
      local j = cuda.unflatten(x:reshape { length, 3, 16 }, { length, 0 })
      attention(x, x, x):sum()
      attention(j, j, j):sum()
    end
    assert.equal(2, select(2, plans()) - before)
  end)
end)
