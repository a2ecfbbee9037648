-- Deferral must not show in errors, in memory or in what has been done by a wait.
local costs = require "spec.support.costs"
local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"

local N = 1 << 15
local BYTES = 8 * N

local function used_by(fn)
  collectgarbage()
  local before = cuda.memory().used
  local kept = fn()
  return (cuda.memory().used - before) / BYTES, kept
end

describe("deferred work", function()
  it("reads pinned memory, and memory whose address has left, at the call", function()
    local left = cuda.ones(3)
    left:pointer()
    for _, x in ipairs { cuda.pinned(3):fill(1), left } do
      for _, add in ipairs { cuda.add, cuda.fuse(cuda.add) } do
        cuda.synchronize()
        local before = cuda.counters().launches
        local y = add(x, 1)
        assert.equal(before + 1, cuda.counters().launches)
        assert.equal(6, y:sum())
      end
    end
  end)

  it("leaves an array at its address once that has left, or is in a table", function()
    local x, m = cuda.ones(N), cuda.ones { 2, 3 }
    local address, rows = x:pointer(), cuda.pointers(m)
    x:set(x * 2 + 1)
    m:set(m * 2 + 1)
    assert.equal(address, x:pointer())
    assert.same({ { 3, 3, 3 }, { 3, 3, 3 } }, rows:totable())
  end)

  it("runs out of memory in the call that makes the array, and in no other", function()
    local x = cuda.ones(N)
    cuda.set_memory_limit(cuda.memory().used + 2 * BYTES + 1024)
    local a, b = x + 1, x + 2
    support.raises("out of memory", cuda.add, a, b)
    assert.same({ 2, 3 }, { a[1], b[1] })
    b:free()
    for _ = 1, 500 do a = a + 1 end
    assert.equal(502, a[N])
  end)

  it("needs no room under the limit for a program that has to be halved", function()
    local y = cuda.ones(N)
    for _ = 1, 100 do
      local _ <close> = y
      y = y * 1.0
    end
    local total = cuda.zeros(1)
    cuda.trim()
    cuda.set_memory_limit(0)
    total:add(1, total)
    assert.same({ 1, 1 }, { total[1], y[N] })
  end)

  support.it_on_delayed("stops failing for a result once the script has let go of it", function()
    local x = cuda.alloc(1 << 20)
    local y = cuda.fuse(function(a)
      for _ = 1, 45 do a = a * 0.5 + 1 end
      return a
    end)(x)
    cuda.trim()
    local _ <close> = cuda.alloc((cuda.memory().free - x.nbytes // 2) // 8)
    support.raises("out of memory", cuda.synchronize)
    y:free()
    cuda.synchronize()
  end)

  it("is recorded without a collection where that could save nothing", function()
    local x, collected = cuda.ones(3), false
    collectgarbage()
    setmetatable({}, { __gc = function() collected = true end })
    local _ <close> = cuda.graph(function() return x * 2 end)
    assert.is_false(collected)
  end)

  it("checks every index by the next wait, whatever becomes of the result", function()
    local x, bad = cuda.ones(3), cuda.array { 1, 9 }
    for _, use in ipairs {
      function() x:take(bad):free() end,
      function() return x:take(bad):slice(1, 1) + 1 end,
      cuda.fuse(function() return nil, (x:take(bad) + 1).size end),
    } do
      use()
      collectgarbage()
      support.raises("index 9 is out of range", x.sum, x)
    end
    local picked = x:take(bad)
    support.raises("index 9", cuda.sum, picked * 2)
    assert.same({ 1, 0 }, picked:totable())
  end)

  it("gives back the memory of an input that is freed, or closed by a scope", function()
    local arrays, y = used_by(function()
      local x <close> = cuda.ones(N)
      local doubled = x * 2
      doubled:sum()
      return doubled
    end)
    assert.same({ 1, 2 }, { arrays, y[1] })
    arrays, y = used_by(function()
      return cuda.scope(function() return (cuda.ones(N) + 1) * 2 end)
    end)
    assert.same({ 1, 4 }, { arrays, y[1] })
  end)

  it("does not let small values keep large dead inputs without bound", function()
    local output = support.child [[
      local size, kept = (cuda.device():find "^cuda" and 256 or 32) << 17, {}
      for i = 1, 40 do
        local large <close> = cuda.alloc(size)
        kept[i] = large:slice(1, 10) * 2
        kept[i]:sum()
      end
      print(cuda.memory().peak // (8 * size))]]
    assert.is_true(tonumber(output) < 8)
  end)

  it("computes nothing for closing a value that was consumed", function()
    local y = cuda.ones(N) * 2
    y:sum()
    assert.equal(0, costs(y.free, y).launches)
  end)

  it("computes and stores a result that nothing reads, even one that is dropped", function()
    local x = cuda.ones(N)
    assert.equal(6 * BYTES, costs(function()
      cuda.add(x, 1)
      cuda.add(x, 2):free()
      cuda.scope(function() cuda.add(x, 3) end)
      collectgarbage()
    end).bytes)
  end)

  it("is bounded, however long a loop goes without a wait", function()
    local x, before = cuda.ones(N), cuda.counters().bytes
    for _ = 1, 200 do x = x + 1 end
    assert.is_true(cuda.counters().bytes > before)
  end)

  it("starts large work that nothing later depends on, before the window is full", function()
    local x = cuda.ones(1 << 20, "float32")
    cuda.synchronize()
    local before = cuda.counters().bytes
    for _ = 1, 3 do
      local y = x
      for _ = 1, 12 do y = y + 1 end
    end
    assert.equal(2 * x.nbytes, cuda.counters().bytes - before)
  end)

  it("keeps a loop that drops large results to a few blocks", function()
    local output = support.child [[
      local x = cuda.ones((cuda.device():find "^cuda" and 512 or 64) << 17)
      for _ = 1, 20 do cuda.add(x, 1) end
      print(cuda.memory().peak // x.nbytes)]]
    assert.is_true(tonumber(output) <= 5)
  end)

  it("keeps a loop of running sums that go different ways to a few blocks", function()
    for _, other in ipairs {
      function(x) return x:cumsum(1) end, function(_, sums) return sums:max(1) end,
    } do
      collectgarbage()
      local x = cuda.random({ 256, 1024 }, "float32")
      local total, before = x * 1, cuda.memory({ reset = true }).used
      cuda.set_memory_limit(before + 6 * x.nbytes)
      for _ = 1, 60 do
        local old <close> = total
        local across <close> = old:cumsum(2)
        local down <close> = other(x, across)
        total = across + down
      end
      cuda.synchronize()
      assert.is_true(cuda.memory().peak - before <= 6 * x.nbytes)
      cuda.set_memory_limit(nil)
    end
  end)

  it("keeps a loop that consumes new inputs to a few blocks", function()
    local output = support.child [[
      local total = cuda.zeros((cuda.device():find "^cuda" and 128 or 16) << 17)
      for _ = 1, 60 do total = total + cuda.alloc(#total) end
      print(cuda.memory().peak // total.nbytes)]]
    assert.is_true(tonumber(output) <= 30)
  end)

  support.it_on_gpu("is done before a launch, which writes behind no reader's back", function()
    local clear = cuda.kernel "__global__ void clear(double **rows) { rows[0][0] = 0; }"
    local m = cuda.ones { 1, 2 } + 1
    local before = m * 2
    before:sum()
    clear:launch(1, m)
    assert.same({ { { 4, 4 } }, { { 0, 2 } } }, { before:totable(), m:totable() })
  end)
end)

describe("a graph of deferred work", function()
  it("refreshes each array that outlives the recording, and stores no other", function()
    local x, escaped = cuda.ones(N), {}
    local g = cuda.graph(function()
      escaped.plain = x + 1
      cuda.fuse(function() escaped.fused = x + 2 end)()
      return (escaped.plain * escaped.fused):sqrt():exp():log()
    end)
    x:fill(2)
    assert.equal(4 * BYTES, costs(g).bytes)
    assert.same({ 3, 4 }, { escaped.plain[1], escaped.fused[1] })
  end)

  it("counts as a write to what it writes", function()
    local x = cuda.ones(3)
    local g = cuda.graph(function() x:set(x * 2 + 1) end)
    local waiting, unstored = x * 10, x * 100
    assert.equal(300, (unstored + 0):sum())
    g()
    g()
    assert.same({ 7, 10, 100 }, { x[1], waiting[1], unstored[1] })
  end)

  it("does not record what was pending before it", function()
    local x = cuda.ones(3)
    local before = x + 1
    local g = cuda.graph(function() return before * 2 end)
    x:fill(5)
    assert.equal(4, g()[1])
  end)

  it("frees an intermediate that escapes from a recording that fails", function()
    local x, escaped = cuda.ones(3), nil
    pcall(cuda.graph, cuda.fuse(function()
      escaped = x + 1
      error "stop"
    end))
    assert.equal("freed", cuda.type(escaped))
  end)

  it("loses no memory to a failure amid values that have none", function()
    local x, places = cuda.ones({ 4, 4 }, "complex64"), cuda.array { 4, 3, 2, 1 }
    collectgarbage()
    local before = cuda.memory().used
    support.raises("stop", cuda.graph, function(a)
      a:copy():put(places, (a * 2):copy(), "add")
      error "stop"
    end, x)
    cuda.memory()
    collectgarbage()
    assert.equal(before, cuda.memory().used)
  end)

  it("collects once or twice, however many fused calls it has", function()
    local x, f, collections = cuda.ones(3), cuda.fuse(function(a) return a * 2 + 1 end), 0
    local heap = lists.of(100000, function() return {} end)
    local function count()
      setmetatable({}, { __gc = function() collections = collections and collections + 1 end })
    end
    collectgarbage()
    cuda.graph(function()
      for _ = 1, 30 do
        count()
        x = f(x)
      end
      assert.equal(0, collections)
    end)
    assert.same({ 30, 100000 }, { collections, #heap })
  end)
end)
