-- What a gradient costs, and what it leaves behind.
local core = require "cuda.core"
local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

local SIDE = 320 -- past the size at which saved values are simply stored

local it_on_cpu = support.it_if(support.device == "cpu", "needs the CPU's slots")

local function is_tracking() return next((core.tape_tables())) ~= nil end

local function without_collector(fn, ...)
  collectgarbage()
  collectgarbage "stop"
  local _ <close> = setmetatable({}, { __close = function() collectgarbage "restart" end })
  return fn(...)
end

-- The arrays' worth of memory that the call of `grad(fn)` moves.
local function traffic(fn, x)
  return costs(cuda.grad(fn), x).bytes / x.nbytes
end

describe("a gradient's memory", function()
  local doubled = cuda.custom_grad(function(x) return x * 2 end, function(g) return g * 2 end)

  it("does not wait for the collector", function()
    local x = cuda.random { SIDE, SIDE }
    without_collector(function()
      local before, escaped, kept = cuda.memory().used, nil, nil
      local g = cuda.grad(function(y)
        escaped, kept = y:matmul(y):tanh(), y:detach()
        return escaped:matmul(y):softmax():max(2):sum()
      end)(x)
      assert.same({ "freed", "array" }, { cuda.type(escaped), cuda.type(kept) })
      g:free()
      kept:free()
      assert.equal(before, cuda.memory().used)
      cuda.scope(function() cuda.grad(function(y) return doubled(y:exp()):sum() end)(x) end)
      assert.equal(before, cuda.memory().used)
    end)
  end)

  it("goes as the backward pass does", function()
    local x, used = cuda.random { SIDE, SIDE }, nil
    local watching = cuda.custom_grad(cuda.neg, function(g)
      used = cuda.memory().used
      return g
    end)
    without_collector(function()
      local before = cuda.memory().used
      cuda.grad(function(y)
        y = watching(y)
        for _ = 1, 12 do y = y:matmul(x) * y end
        return y:sum()
      end)(x)
      assert.is_true(used - before < 5 * x.nbytes, (used - before) / x.nbytes)
    end)
  end)

  it_on_cpu("is not taken by the constants that the function computes", function()
    local x, c, kept = cuda.random { SIDE, SIDE }, cuda.full({ SIDE, SIDE }, 4.0) + 0, nil
    local function steps(y)
      for i = 1, 8 do
        kept = (c:sqrt() * i):exp()
        y = y:gt(0.5):where(y * kept, y) + c:log()
      end
      return y:sum {}
    end
    without_collector(function()
      cuda.synchronize()
      local before = cuda.memory({ reset = true }).used
      cuda.grad(steps)(x)
      local peak = (cuda.memory().peak - before) / x.nbytes
      assert.is_true(peak < 6, peak)
    end)
    c:fill(0)
    assert.near(1, kept:mean() / math.exp(16), 1e-12)
  end)

  it("is left as it was by an error in either pass, and no tape stays", function()
    local failing = cuda.custom_grad(cuda.neg, function() error "in the backward pass" end)
    local x, written = cuda.random { SIDE, SIDE }, cuda.zeros { SIDE, SIDE } + 0
    for text, fn in pairs {
      ["in the forward pass"] = function(y)
        return written:set(y:matmul(y)) and error "in the forward pass"
      end,
      ["in the backward pass"] = function(y) return failing(y:matmul(y):exp()):matmul(y):sum() end,
    } do
      without_collector(function()
        local before = cuda.memory().used
        cuda.scope(support.raises, text, cuda.grad(fn), x)
        assert.same({ before, false }, { cuda.memory().used, is_tracking() })
      end)
    end
  end)

  it("is let go with a coroutine that is never resumed", function()
    coroutine.wrap(cuda.grad(function(y) return coroutine.yield(y * y) end))(cuda.ones(3))
    assert.is_true(is_tracking())
    collectgarbage()
    collectgarbage()
    assert.is_false(is_tracking())
  end)

  support.it_on_delayed("is left as it was by any failing allocation", function()
    local delayed, errors = require "cuda.delayed", 0
    local function loss(p)
      local a = cuda.zeros { 2, 3 }
      a[1] = p.w:sum(2):take { 1, 2, 2 } * p.rate
      return (doubled(a * p.w):exp():matmul(p.w:transpose()):max() + p.rows:softmax():std()) ^ 2
    end
    local point = { w = cuda.random { 2, 3 }, rate = 0.5, rows = cuda.jagged { { 1, 2.5 }, { 3 } } }
    local expected = cuda.grad(loss)(point).w:totable()
    for n = 1, math.huge do
      cuda.synchronize()
      cuda.trim()
      delayed.fail(n)
      local ok, result = pcall(cuda.grad(loss), point)
      if not delayed.fail(0) then break end
      assert(ok or result:find "injected" or result:find "memory", result)
      assert.same({ expected, false }, { ok and result.w:totable() or expected, is_tracking() })
      errors = errors + (ok and 0 or 1)
    end
    assert.is_true(errors > 5, errors)
  end)

  it("serves a loop of 100,000 steps, and gives Lua's heap back", function()
    local function heap()
      collectgarbage()
      collectgarbage()
      return collectgarbage "count"
    end
    local before = heap()
    local slope, value = cuda.grad(function(s)
      for _ = 1, 100000 do s = s * 1.00001 end
      return s
    end)(2.0)
    assert.near(value / 2, slope, 1e-9)
    assert.is_true(heap() < before + 1024)
  end)
end)

describe("the tape", function()
  it("takes few of Lua's instructions for an elementwise call", function()
    local STEPS, count, x = 200, 0, cuda.ones(4)
    local gradient = cuda.grad(function(y)
      for _ = 1, STEPS do y = y * 0.5 + y end
      return y:sum {}
    end)
    debug.sethook(function() count = count + 1 end, "", 1)
    gradient(x)
    debug.sethook()
    assert.is_true(count / (2 * STEPS) < 130, count / (2 * STEPS))
  end)
end)

describe("a gradient moves little:", function()
  local function grid() return cuda.random({ SIDE, SIDE }, "float32") end

  it("a formula's values are computed again, and not saved", function()
    local function formula(x) return ((x:sin() * x + 1):sqrt():exp() / (x + 2)):tanh() end
    assert.is_true(traffic(function(x)
      local total = formula(x):sum {}
      cuda.synchronize()
      return total
    end, grid()) < 3.1)
  end)

  it_on_cpu("a long formula is cut at few values", function()
    assert.is_true(traffic(function(x)
      for _ = 1, 12 do
        local y = x
        for _ = 1, 8 do y = (y * x + 0.5):sin() end
        x = y
      end
      return x:sum {}
    end, grid()) < 12 * 3)
  end)

  it("a stencil reads and writes once in each direction", function()
    assert.is_true(traffic(function(u)
      for _ = 1, 30 do
        u = u + 0.1 * (u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u)
      end
      return (u * u):sum {}
    end, grid()) < 30 * 4.2)
  end)

  it("a stencil on slices stores one cotangent at each step", function()
    assert.is_true(traffic(function(start)
      local u = start:copy()
      local function part(down, right)
        return u[{ { 2 + down, down - 2 }, { 2 + right, right - 2 } }]
      end
      for _ = 1, 20 do
        part(0, 0):set(0.25 * (part(-1, 0) + part(1, 0) + part(0, -1) + part(0, 1)))
      end
      return u:sum {}
    end, grid()) < 20 * 4.5)
  end)

  it("a mask is computed again, and not saved", function()
    assert.is_true(traffic(function(x)
      local total = (x * x):gt(0.25):where(x:sin(), x):sum {}
      cuda.synchronize()
      return total
    end, grid()) < 3.1)
  end)

  it("heads that were split off one array are added where they lie", function()
    local x, g = cuda.ones({ 8, 64, 3, 4, 32 }, "float32"), cuda.ones({ 8, 4, 64, 32 }, "float32")
    local gradient = cuda.grad(function(all)
      local heads = all:transpose { 3, 1, 4, 2, 5 }
      return (heads[1] * g):sum {} + (heads[2] * g):sum {} + (heads[3] * g):sum {}
    end)
    assert.is_true(costs(gradient, x).bytes < 6 * x.nbytes)
    assert.is_true(gradient(x):eq(1):all())
  end)

  it("small reads and writes cost no pass over their array", function()
    for _, mode in ipairs { "add", "max", false } do
      assert.is_true(traffic(function(x)
        local y = x:copy()
        for i = 2, 40 do
          y[i] = y[i - 1]:sin() * x[i]
          y:put({ i, i + 1 }, x:take { 1, i }, mode or nil)
        end
        return y:sum {}
      end, cuda.random { 4000, 16 }) < 12, mode)
    end
  end)

  it("rows of embeddings are never stored", function()
    local words = cuda.unflatten(cuda.randint(1, 1024, 1 << 14), { 0, 16000, 384 })
    local table = cuda.random({ 1024, 32 }, "float32")
    cuda.synchronize()
    local before = cuda.memory({ reset = true }).used
    local g = cuda.grad(function(t) return t:take(words):sum(2):sum() end)(table)
    assert.same(cuda.bincount(words.values, 1024):totable(), g:transpose()[32]:totable())
    assert.is_true(cuda.memory().peak - before < words.size * 32 * 4 / 2)
  end)
end)

describe("a value that is computed again", function()
  it("may be stored for a reader that has left the window", function()
    local indices = cuda.range(1, 1000)
    local result = cuda.fuse(function(x)
      local v = x * 3
      v:sum()
      v:sum()
      local u = v:sin()
      local w = u * 2
      v:sum()
      local _ = u:roll(1) * 2
      u = w:take(indices)
      for _ = 1, 200 do x = x * x end
      return u + x
    end)(cuda.ones(1000))
    assert.near(2 * math.sin(3) + 1, result[1000], 1e-12)
  end)
end)
