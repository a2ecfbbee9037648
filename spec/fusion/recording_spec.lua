local cuda = require "cuda"
local support = require "spec.support"

describe("what is made while recording", function()
  local makers = {
    matrix = function(m) return cuda.pointers(m) end,
    pinned = function(m) return cuda.pointers(m, { pinned = true }) end,
    list = function(m) return cuda.pointers { m[1], m[2] } end,
    jagged = function(_, j) return cuda.pointers(j) end,
  }
  for name, make in pairs(makers) do
    it("can be a pointer table that works at once, even after a failure: " .. name, function()
      local m, p = cuda.array { { 1, 2 }, { 3, 4 } }, nil
      local j = cuda.jagged(m:totable())
      cuda.graph(function() p = make(m, j) end)
      assert.same(m:totable(), p:totable())
      support.raises("stop", cuda.graph, function()
        p = make(m, j)
        error "stop"
      end)
      assert.same(m:totable(), p:totable())
    end)
  end

  it("can be a pointer table to recorded results, which a failure frees", function()
    local m, p = cuda.ones { 2, 1 }, nil
    local g = cuda.graph(function() p = cuda.pointers(m + 1) end)
    assert.equal(2, #p:totable())
    g()
    assert.same({ { 2 }, { 2 } }, p:totable())
    pcall(cuda.graph, function()
      p = cuda.pointers(m + 1)
      error "stop"
    end)
    support.raises("freed", p.totable, p)
  end)

  it("cannot be read before the first replay, unless it has been written since", function()
    local x = cuda.range(1, 500)
    local mask, indices
    local graph <close> = cuda.graph(function() mask, indices = x:gt(0), x + 0 end)
    local later <close> = cuda.graph(function() return indices * 2 end)
    for _, call in ipairs {
      { mask.nonzero, mask }, { mask.sum, mask }, { mask.totable, mask }, { x.add, x, indices },
      { x.take, x, indices }, { cuda.unflatten, x, indices }, { later },
    } do
      support.raises("no values until the graph", table.unpack(call))
    end
    assert.equal(0, mask:fill(false):sum())
    graph()
    assert.same({ 500, 250500 }, { mask:sum(), later():sum() })
  end)

  it("can be a seed, which each replay sets", function()
    cuda.randomseed(5)
    local first, second = cuda.random(2):totable(), cuda.random(2):totable()
    cuda.randomseed(6)
    local expected = cuda.random(2):totable()
    cuda.randomseed(6)
    local g = cuda.graph(function()
      local before = cuda.random(2)
      cuda.randomseed(5)
      return before, cuda.random(2)
    end)
    for _ = 1, 2 do
      local before, after = g()
      assert.same({ expected, first }, { before:totable(), after:totable() })
      expected = second
    end
    assert.same(second, cuda.random(2):totable())
  end)

  support.it_on_gpu("can be a pointer table that only a launch keeps", function()
    local first = cuda.kernel "__global__ void first(double **rows) { rows[1][0] += 1; }"
    local m = cuda.zeros { 2, 2 }
    local g = cuda.graph(function()
      first:launch(1, cuda.pointers(m))
      first:launch(1, { m[2], m[1] })
    end)
    collectgarbage()
    g()
    assert.same({ { 1, 0 }, { 1, 0 } }, m:totable())
  end)
end)

describe("a recording", function()
  it("says what to do about a yield", function()
    support.raises("yield before it", coroutine.wrap(cuda.graph), coroutine.yield)
    support.raises("yield before it", cuda.graph, coroutine.yield)
  end)

  it("lends all its commands one scratch block", function()
    local x = cuda.random(1 << 17)
    local function held(sorts)
      collectgarbage()
      local before = cuda.memory().buffers
      local _ <close> = cuda.graph(function()
        for _ = 1, sorts do x:sort() end
      end)
      return cuda.memory().buffers - before - sorts
    end
    assert.same({ 1, 1 }, { held(1), held(5) })
  end)

  support.it_on_gpu("keeps a product's workspace in the pool", function()
    local a = cuda.ones({ 512, 512 }, "float32")
    collectgarbage()
    local before = cuda.memory().used
    local graph <close> = cuda.graph(function() return a:matmul(a) end)
    assert.equal(512, graph():max())
    assert.is_true(cuda.memory().used - before - a.nbytes >= 1 << 20)
  end)
end)
