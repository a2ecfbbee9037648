local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

describe("a graph", function()
  it("records without running, and runs on each call", function()
    local x, calls = cuda.zeros(3, "int32"), 0
    local g <close> = cuda.graph(function()
      calls = calls + 1
      x:add(1, x)
      return x * 10, nil, "text"
    end)
    assert.same({ "graph", 0 }, { cuda.type(g), x:sum() })
    for i = 1, 3 do
      local results = table.pack(g())
      assert.same({ 3, 30 * i, "text" }, { results.n, results[1]:sum(), results[3] })
    end
    assert.equal(1, calls)
    assert.equal("only", cuda.graph(function() return "only" end)())
  end)

  it("computes a small value again sooner than give it a kernel", function()
    local start = cuda.random(1024, "float32")
    local g <close> = cuda.graph(function()
      local x, v = start, start
      for _ = 1, 20 do
        local stretch = x:roll(-1) - x
        local tension = stretch + 0.1 * stretch * stretch * stretch
        v = v + 0.05 * (tension - tension:roll(1))
        x = x + 0.05 * v
      end
      return x + v
    end)
    assert.is_true(costs(g).bytes < 20 * 5 * start.nbytes)
  end)

  it("fixes its Lua numbers, and reads its arrays afresh", function()
    local x, k = cuda.ones(2), 2
    local g = cuda.graph(function() return x * k end)
    k = 100
    x:set { 3, 4 }
    assert.same({ 6, 8 }, g():totable())
  end)

  it("replays every kind of work as eager code does it", function()
    local x, picks = cuda.zeros { 70, 70 }, cuda.array { 3, 1, 70 }
    local j = cuda.unflatten(x:reshape { -1 }, { 0, 2500, 7, 2393 })
    local formula = cuda.fuse(function(a) return a * a - 1 end)
    local function work()
      local y = x:copy()
      y:add(y:transpose(), y)
      return {
        y, x:sum(1), x:argmax(2), x:reshape({ -1 }):sum(1), x:cumsum(), x:sort(1), x:take(picks),
        x:reshape({ -1 }):argsort(), cuda.zeros({ 70, 70 }):put(picks, x[1], "add"), formula(x),
        cuda.matmul(x, x), cuda.concat { x, y }, x:astype "int8", cuda.range(1, 9), j:sum(2),
        (j - j:max(2)):cumsum().values, j:sort().values, j:lengths(), x:gt(0):any(1),
      }
    end
    local g = cuda.graph(work)
    cuda.randomseed(1)
    for _ = 1, 2 do
      x:set((cuda.randn(x.shape) * 50):round())
      local replayed = g()
      for i, eager in ipairs(work()) do data.same(data.flat(eager), replayed[i], i) end
    end
  end)

  it("draws new random numbers on each replay, the same on every device", function()
    local function draws(device)
      cuda.use(device)
      cuda.randomseed(7)
      local g = cuda.graph(function() return cuda.concat { cuda.random(2), cuda.random(2) } end)
      return cuda.concat({ g():copy(), cuda.random(2), g():copy() }):totable()
    end
    finally(function() cuda.use(support.device) end)
    local numbers, seen = draws(support.device), {}
    assert.same(draws "cpu", numbers)
    for _, number in ipairs(numbers) do
      assert.is_nil(seen[number])
      seen[number] = true
    end
  end)

  it("reports an index that is out of range on replay", function()
    local a, picks = cuda.range(5, 7), cuda.array { 4 }
    local g = cuda.graph(function() return a:take(picks) end)
    support.raises("index 4 is out of range", function() return g():totable() end)
    picks:fill(2)
    assert.same({ 6 }, g():totable())
  end)

  it("refuses waiting, uploading, yielding and nesting, and leaves the module usable", function()
    local x = cuda.zeros(3)
    local other = cuda.graph(function() x:fill(9) end)
    for _, case in ipairs {
      { "record", function() return x:sum() end },
      { "record", function() return x[1] end },
      { "record", function() return x:nonzero() end },
      { "record", cuda.synchronize },
      { "record", function() return cuda.array { 1, 2 } end },
      { "record", function() return cuda.graph(function() end) end },
      { "record", other },
      { "yield", coroutine.yield },
      { "my own", function() error "my own" end },
    } do
      support.raises(case[1], coroutine.wrap(cuda.graph), function()
        x:add(x + 1, x)
        case[2]()
      end)
      assert.same({ 1, 1, 1 }, (x + 1):totable())
    end
    other()
    assert.equal(27, x:sum())
  end)

  it("takes no other arguments, and frees what a failed recording made", function()
    local x, made = cuda.ones(3), nil
    support.raises("recorded with no arguments", cuda.graph(function() return x + 1 end), x)
    support.raises("record", cuda.graph, function()
      made = x * 5
      return made:sum()
    end)
    assert.same({ "freed", 3 }, { cuda.type(made), x:sum() })
  end)

  it("keeps what it touches through collections while recording and between replays", function()
    local total, litter = cuda.zeros(1000), { cuda.ones(1000), cuda.graph(function() end) }
    local g = cuda.graph(function()
      local step = cuda.full(1000, 2.0)
      for i = 1, 3 do
        total:add(step * i, total)
        table.remove(litter)
        collectgarbage()
      end
    end)
    for i = 1, 3 do
      collectgarbage()
      cuda.trim()
      local bystanders = {}
      for k = 1, 8 do bystanders[k] = cuda.full(1000, -1.0) end
      g()
      assert.same({ 12000 * i, -8000 }, { total:sum(), cuda.concat(bystanders):sum() })
    end
  end)

  it("is an error once it, or an array that it uses, is freed", function()
    local x, y = cuda.ones(3), cuda.ones(3)
    local first = cuda.graph(function() return x:slice(2) + 1 end)
    local second = cuda.graph(function() return y + 1 end)
    x:free()
    support.raises("freed", first)
    local result = second()
    second:free()
    second:free()
    support.raises("freed", second)
    assert.same({ 2, 2, 2 }, result:totable())
  end)
end)
