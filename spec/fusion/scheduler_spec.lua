local costs = require "spec.support.costs"
local cuda = require "cuda"
local fusion = require "spec.support.fusion"
local lists = require "spec.support.lists"
local support = require "spec.support"

-- Too large for a batch.
local ROWS = 200
local ALONG = { axis = 2, keep = true }

local random = fusion.random

local function takes(launches, bytes, fn)
  local spent = costs(fn)
  assert.same({ launches, bytes }, { spent.launches, spent.bytes })
end

describe("plain code", function()
  it("starts large reductions before the window is full, however small their results", function()
    for size, starts in pairs { [1 << 20] = true, [1 << 10] = false } do
      local a, sums = random(size), {}
      cuda.synchronize()
      local before = cuda.counters().bytes
      for i = 1, 40 do sums[i] = a:sum {} end
      assert.equal(starts, cuda.counters().bytes > before, #sums)
    end
  end)

  it("takes one pass for each step of a loop of reductions along rows", function()
    local function standardise(x)
      local shifted, centred = x - x:min(ALONG), x - x:mean(ALONG)
      return shifted / x:max(ALONG) + centred / centred:abs():max(ALONG) * centred:min(ALONG)
    end
    local function softmax(x) return x + (x - x:mean(ALONG)):softmax() / x:abs():max(ALONG) end
    for _, step in ipairs { standardise, function(x) return softmax(x - x:min(ALONG)) end } do
      local x = random(ROWS, 400)
      local spent = costs(function() for _ = 1, 12 do x = step(x) end end)
      assert.same({ 12, 24 }, { spent.launches, spent.bytes // x.nbytes })
    end
  end)

  it("shares a pass among those that compute an earlier pass's value again", function()
    local x = random(2, 1 << 16)
    local spent = costs(function()
      local y = x * 2
      local top = y:max(2):expand_dims(2)
      return (y - top):sum(2), (y * top):min(2), (y / top):max(2)
    end)
    assert.near(2, spent.bytes / x.nbytes, 0.1)
  end)

  it("cuts a loop between its steps, even if each fills most of the window", function()
    local x = random(ROWS, 400)
    local spent = costs(function()
      for _ = 1, 12 do
        local a, b, c, total = x + 1, x + 2, x + 3, x
        for _ = 1, 23 do total = (total * a):maximum(b):minimum(c):sqrt():abs() - x end
        x = total
      end
    end)
    assert.equal(12, spent.launches)
    assert.is_true(spent.bytes <= 12 * 3 * x.nbytes, spent.bytes / x.nbytes)
  end)

  it("reads a formula's inputs and writes its result, once", function()
    local a, b, c = random(ROWS, 300), random(ROWS, 300), random(300)
    takes(1, 3 * a.nbytes + c.nbytes, function()
      return (a * b + c):tanh() * 0.5 + (a * a + b:astype "float32" * b):sqrt()
    end)
  end)

  it("stores nothing of a formula that goes into a sum", function()
    local a, b = random(ROWS, 301), random(ROWS, 301)
    takes(1, 2 * a.nbytes + 4 * ROWS, function() return ((a - b) ^ 2):sum(2) end)
    -- A GPU adds up its blocks' totals in a second launch.
    takes(support.on_gpu and 2 or 1, 2 * a.nbytes + 4, function() return ((a - b) ^ 2):sum() end)
  end)

  it("gathers straight into the sums of rows", function()
    local values, lengths = random(50), lists.of(100, function(i) return i % 9 + 1 end)
    local count = cuda.array(lengths):sum()
    local indices = cuda.unflatten((cuda.range(1, count) % 50 + 1):astype "int32", lengths)
    takes(1, 8 * count + 4 * #lengths, function() return (values:take(indices) * 2):sum(2) end)
  end)

  it("reads and writes the data of a layer norm and a softmax once", function()
    local x, gain = random(ROWS, 302), random(302)
    local function softmax(y)
      local e = (y - y:max(ALONG)):exp()
      return e / e:sum(ALONG)
    end
    takes(1, 2 * x.nbytes + 2 * 4 * ROWS, function() return softmax(x) end)
    takes(1, 2 * x.nbytes + gain.nbytes + 5 * 4 * ROWS, function()
      local centred = x - x:mean(ALONG)
      return softmax(centred / ((centred * centred):mean(ALONG) + 1e-5):sqrt() * gain)
    end)
  end)

  it("takes running sums along with the work on both sides", function()
    local x, weights = random(ROWS, 400), random(400)
    takes(1, 2 * x.nbytes, function() return (x * 2):cumsum(2):exp() end)
    takes(1, 2 * x.nbytes, function() return x:cumsum(1):cumsum(1) + x end)
    takes(1, x.nbytes + weights.nbytes + 2 * 4 * ROWS, function()
      local paths = (x * weights):cumsum(2):exp()
      return paths:max(2), paths:mean(2)
    end)
    takes(2, 3 * x.nbytes + weights.nbytes, function() return x:cumsum(2):max(1) end)
  end)

  it("takes a dozen gathers in one pass", function()
    local values, indices = random(1000), cuda.randint(1, 900, ROWS * 400)
    takes(1, indices.nbytes + 13 * 4 * #indices, function()
      local total = 0
      for i = 1, 12 do total = total + values:take(indices + i) end
      return total
    end)
  end)

  it("takes several reductions from one read", function()
    local x = random(ROWS, 303)
    takes(1, x.nbytes + 3 * 4 * ROWS, function() return x:min(2), x:max(2), (x * x):sum(2) end)
    takes(2, 2 * (x.nbytes + 4 * ROWS), function() return x:min(2), x:min(2) end)
  end)

  it("stores results that share a value with one program", function()
    local x = random(ROWS, 304)
    takes(1, 3 * x.nbytes, function()
      local shared = x:exp()
      return shared + 1, shared * 2
    end)
  end)

  it("stores results that read one array with one program, unless they are the same", function()
    local x = random(ROWS, 317)
    takes(1, 3 * x.nbytes, function() return x:roll(1, 1) + x, x:exp() end)
    takes(2, 4 * x.nbytes, function() return x:exp(), x:exp() end)
  end)

  it("gives small results of one shape a program together", function()
    local a, b = random(9), random(9)
    assert.equal(1, costs(function() return a + 1, b * 2, a + 1 end).launches)
  end)

  it("starts a large stencil's first steps at once after a wait", function()
    local u = random(1024, 1024)
    costs(function()
      local before = cuda.counters().launches
      for _ = 1, 4 do
        u = u + 0.1 * (u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u)
      end
      assert.is_true(cuda.counters().launches > before)
    end)
  end)

  it("computes a value again if its inputs are read anyway", function()
    local x, y = random(300, 318), random(300, 318)
    local spent = costs(function()
      local gap = (x - y) * 2 + 1
      return gap / gap:max {} + x
    end)
    assert.equal(5, spent.bytes // x.nbytes)
  end)

  local it_has_room = support.it_if(not support.on_delayed, "needs more slots")
  it_has_room("cuts a loop over large arrays between its steps", function()
    local h, u, v = random(2048, 1024), random(2048, 1024), random(2048, 1024)
    local function slope(a, d) return a:roll(1, d) - a:roll(-1, d) end
    local function mean(a)
      return (a:roll(1, 1) + a:roll(-1, 1) + a:roll(1, 2) + a:roll(-1, 2)) / 4
    end
    local spent = costs(function()
      collectgarbage "restart"
      for _ = 1, 8 do
        local across, down, pressure = u / h, v / h, h * h
        local dt = 0.1 / (across:abs():maximum(down:abs()) + h):max {}
        h, u, v = mean(h) - dt * (slope(u, 2) + slope(v, 1)),
          mean(u) - dt * (slope(u * across + pressure, 2) + slope(u * down, 1)),
          mean(v) - dt * (slope(v * across, 2) + slope(v * down + pressure, 1))
      end
    end)
    assert.is_true(spent.bytes <= 8 * 10 * h.nbytes, spent.bytes / h.nbytes / 8)
  end)

  local it_sums = support.it_if(support.device ~= "cpu", "needs a GPU or the delayed back end")
  it_sums("merges a product with a vector into the work around it", function()
    local m, row, column = random(ROWS, 319), random(319), random(ROWS)
    takes(1, m.nbytes + row.nbytes + column.nbytes, function() return (m * 2):matmul(row) end)
    takes(1, m.nbytes + row.nbytes + column.nbytes, function() return row:matmul(m:transpose()) end)
  end)

  it_sums("finishes products with a few vectors in their own program", function()
    local gate, up = random(ROWS, 320):astype "bfloat16", random(ROWS, 320):astype "bfloat16"
    local x = random(320):astype "bfloat16"
    assert.equal(1, costs(function() return gate:matmul(x):tanh() * up:matmul(x) end).launches)
    local both = costs(function() return gate:matmul(x):flip() + 1, up:matmul(x):flip() + 2 end)
    assert.equal(2, both.launches)
    local queries, keys = random(40, 3, 16), random(40, 90, 16):matrix_transpose()
    assert.equal(1, costs(function() return queries:matmul(keys) / 4 end).launches)
  end)

  it_sums("keeps a softmax whole between two products", function()
    local q, k, v = random(300, 3, 16), random(300, 24, 16):matrix_transpose(), random(300, 24, 16)
    assert.equal(3, costs(function() return (q:matmul(k) * 2):softmax():matmul(v) end).launches)
  end)

  it("stores a small value that would take many steps at another index", function()
    local function passes(length)
      local a = random(length)
      return costs(function()
        local x = a
        for _ = 1, 20 do x = x * 1.5 end
        return x:flip() + 1
      end).bytes // a.nbytes
    end
    assert.same({ 4, 2 }, { passes(4096), passes(4097) })
  end)

  it("computes values as it adds them to a table that was itself deferred", function()
    local totals, values = random(1 << 15), random(1 << 18)
    local places = cuda.randint(1, #totals, #values, "int32")
    local function add() return (totals * 2):put(places, values:floor() + 1, "add") end
    assert.near(2.25, costs(add).bytes / values.nbytes, 0.1)
    assert.near(2 * totals:sum() + #values, add():sum(), 1)
  end)

  it("puts one entry with no copy of it", function()
    local cache, entry, place = random(9, 40, 50), random(40, 50), cuda.array { 3 }
    assert.equal(2 * entry.nbytes + 8, costs(cache.put, cache, place, entry).bytes)
  end)

  it("goes on merging past a small product", function()
    local a, m = random(ROWS, 321), random(8, 8)
    local spent = costs(function()
      local early = a * 2
      return (m + 1):matmul(m), early + 1
    end)
    assert.equal(2 * a.nbytes + 5 * m.nbytes, spent.bytes)
  end)

  support.it_on_delayed("has one step for a value however often it is used", function()
    local x = cuda.range(1, 5)
    costs(function()
      for _ = 1, 20 do x = x + x end
    end)
    assert.equal(22, require("cuda.delayed").steps())
  end)

  it("computes a value in the program that reads it, however early it was made", function()
    local a, b = random(ROWS, 305), random(20, 305)
    takes(2, 2 * a.nbytes + b.nbytes + 2 * 4 * 305, function()
      local early = a:exp()
      return early + b:sum(1)
    end)
  end)

  it("stores a costly value that two programs read, and computes a cheap one twice", function()
    local x = random(300, 306)
    local function spent(make)
      return costs(function()
        local y = make()
        return y / y:sum(1)
      end).bytes // x.nbytes
    end
    assert.equal(4, spent(function() return x:exp():sin() end))
    assert.equal(3, spent(function() return (x + 1):exp() end))
  end)

  it("computes a costly value once for all the elements that it is broadcast to", function()
    local m, row = random(ROWS, 307), random(307)
    takes(2, 2 * m.nbytes + 3 * row.nbytes, function() return m * row:exp() end)
  end)

  it("sees across the steps of a loop, and cuts it where the least is alive", function()
    local x, v = random(ROWS, 308), random(ROWS, 308)
    local spent = costs(function()
      for _ = 1, 300 do
        v = v - (x * x * x + x) * (v * v)
        x = x + v * v
      end
    end)
    assert.is_true(spent.launches <= 24)
    -- The last v is not stored.
    assert.equal((4 * spent.launches - 1) * x.nbytes, spent.bytes)
  end)

  it("learns which values a loop goes on to want", function()
    local x = random(ROWS, 309)
    local function step()
      x = (x * 0.5):cos()
      return x:sum(2)
    end
    for _ = 1, 4 do costs(step) end
    takes(1, 2 * x.nbytes + 4 * ROWS, step)
  end)

  it("does not compute a long chain again for each value that is wanted from it", function()
    local chain = { random(ROWS, 310) }
    for i = 2, 30 do chain[i] = chain[i - 1]:cos() end
    local spent = costs(function()
      for i = 29, 2, -1 do chain[i]:pointer() end
    end)
    assert.is_true(spent.launches <= 5)
  end)

  it("learns that a costly history is wanted, even as its size changes", function()
    local function round(columns)
      local history, sum = { random(ROWS, columns) }, 0
      return costs(function()
        for i = 2, 9 do history[i] = history[i - 1]:sin() end
        history[9]:max()
        for i = 8, 1, -1 do sum = sum + history[i] end
      end).launches
    end
    local first = round(320)
    round(321)
    assert.equal(first - 1, round(322))
  end)

  it("takes steps depth first where the script's order needs too many slots", function()
    local x = random(ROWS, 315)
    takes(1, 2 * x.nbytes, function()
      local terms, sum = lists.of(60, function(i) return x * i end), x
      for i = 1, #terms do sum = i % 2 == 0 and sum + terms[i] or terms[i] - sum end
    end)
  end)

  it("cuts a program that is too long where the fewest values cross", function()
    local x = random(ROWS, 316)
    takes(2, 4 * x.nbytes, function()
      for _ = 1, 23 do x = (x + 1) * (x + 2) * (x + 3) * (x + 4) end
    end)
  end)

  it("folds a strided operand in place if it is broadcast", function()
    local column = random(300, 3):slice(1, 1, { axis = 2 })
    takes(1, 3 * 4 * 300, function() return (column - column:transpose()):sum(2) end)
  end)

  it("goes one operation at a time with LUA_CUDA_EAGER=1", function()
    local source = [[
      local x = cuda.ones(9)
      cuda.synchronize()
      local before = cuda.counters().launches
      local y = (x + 1) * x - 2
      cuda.synchronize()
      print(cuda.counters().launches - before, y[1])]]
    assert.equal("3\t0.0\n", (support.child(source, "LUA_CUDA_EAGER=1")))
    assert.equal("1\t0.0\n", (support.child(source, "LUA_CUDA_EAGER=0")))
  end)

  it("counts its waits", function()
    local x = random(5)
    assert.equal(0, costs(function() return (x + 1):sum {} end).waits)
    assert.equal(3, costs(function() return x:sum(), x[1], x:totable() end).waits)
  end)
end)

describe("a write", function()
  it("to each row in turn costs only that row", function()
    local m = random(60, 20000)
    local f = cuda.fuse(function(row) return row * 0.5 + 1 end)
    takes(59, 59 * 2 * m[1].nbytes, function()
      for i = 2, #m do m[i] = m[i - 1] * 0.5 + 1 end
    end)
    collectgarbage()
    takes(59, 59 * 2 * m[1].nbytes, function()
      for i = #m - 1, 1, -1 do m[i] = f(m[i + 1]) end
    end)
  end)

  it("over most of its own input takes one pass, and the edges", function()
    local u = random(ROWS, 311)
    local function part(row, column)
      return u:slice(1 + row, row - 3):slice(1 + column, column - 3, { axis = 2 })
    end
    local inner = part(1, 1)
    local spent = costs(function() inner:set((part(0, 1) + part(2, 1)) * 0.5) end)
    assert.equal(u.nbytes + inner.nbytes + 2 * (u.nbytes - inner.nbytes), spent.bytes)
  end)

  it("stores a small reader rather than keep the old contents for it", function()
    local x = random(ROWS, 312)
    local kept = x[1] * 2
    kept:sum()
    local used = cuda.memory().used
    takes(2, 2 * kept.nbytes + x.nbytes, function() x:fill(0) end)
    assert.equal(used, cuda.memory().used)
    assert.is_true(kept:sum() > 0)
  end)

  it("copies a small input rather than store its large readers", function()
    local m, row = random(ROWS, 313), cuda.array({ 1 }, "float32"):tile(313)
    cuda.synchronize()
    local scaled = m * row
    scaled:sum()
    assert.equal(2 * row.nbytes + 4, costs(function() row[1] = 0 end).bytes)
    assert.is_true(scaled:eq(m):all())
  end)

  it("of a whole array shares a pass with the next, once in each step", function()
    local p, m, v, g = random(ROWS, 314), random(ROWS, 314), random(ROWS, 314), random(ROWS, 314)
    takes(3, 3 * 7 * p.nbytes, function()
      for _ = 1, 3 do
        m:set(0.9 * m + 0.1 * g)
        v:set(0.99 * v + 0.01 * g * g)
        p:sub(0.01 * m / (v:sqrt() + 1e-8), p)
      end
    end)
  end)

  it("of several results is one program", function()
    local x, y = random(ROWS, 314), random(ROWS, 314)
    local turn = cuda.fuse(function(a, b)
      local angle = (a * b):cos()
      return a * angle, b * angle
    end)
    takes(1, 4 * x.nbytes, function() turn:into({ x, y }, x, y) end)
  end)
end)

describe("on a GPU", function()
  support.it_on_gpu("small commands and products go many to a launch, in order", function()
    cuda.trim() -- A large cache shrinks as new sizes are asked for, and that ends a batch.
    local x, y, total = cuda.zeros { 40, 40 }, cuda.ones { 40, 40 }, cuda.zeros(40)
    local spent = costs(function()
      for _ = 1, 100 do
        x:add(y, x)
        total:add(cuda.matmul(x:transpose(), y):max(1), total)
      end
    end)
    assert.is_true(spent.launches <= 25, spent.launches .. " launches")
    assert.equal(40 * 5050, total:min())
  end)

  support.it_on_gpu("the reductions of one program are finished by one launch", function()
    local x = random(1 << 19)
    assert.equal(2, costs(function() return x:sum {}, x:max {}, x:argmin {} end).launches)
  end)

  support.it_on_gpu("a few small programs between others are compiled too", function()
    local x, small, deadline = random(ROWS * 400), random(7), os.time() + 60
    local function step()
      local scale = (small * 3):tan():max {}
      return x:add(scale, x), (small * 5):atan():min {}, x:add(scale, x)
    end
    local before = cuda.counters().compilations
    repeat costs(step) until cuda.counters().compilations > before + 1 or os.time() > deadline
    assert.is_true(cuda.counters().compilations > before + 1)
  end)

  support.it_on_gpu("a batch that recurs becomes a graph, which follows its numbers", function()
    local wide, square, start = random(300, 1024), random(32, 32):astype "float64", random(32, 32)
    local function run(rate)
      local x, y = start, square
      for i = 1, 12 do
        local scores = (wide:matmul(x:reshape(-1)) * (rate / i)):softmax()
        x = (x:matmul(start) / 16.5 + scores:max {}):sin()
        y = (y:matmul(square) / 16.5 + x):tanh()
      end
      return y
    end
    local rates, expected, deadline = { 0.01, 0.02, 0.03 }, {}, os.time() + 120
    for i, rate in ipairs(rates) do
      local _ <close> = support.mode "eager"
      expected[i] = run(rate):tobytes()
    end
    local fast = 0
    repeat
      for i, rate in ipairs(rates) do
        local y
        fast = fast + (costs(function() y = run(rate) end).launches <= 10 and 1 or 0)
        assert.is_true(y:tobytes() == expected[i])
      end
    until fast > 30 or os.time() > deadline
    assert.is_true(fast > 30)
  end)

  -- In a process of its own, since other specs leave compilations under way.
  support.it_on_gpu("a hot program is compiled once for all sizes, even inside a graph", function()
    local output = support.child [[
      local function heats(run)
        local before, deadline = cuda.counters().compilations, os.time() + 60
        repeat
          for _ = 1, 50 do run() end
          cuda.synchronize()
        until cuda.counters().compilations > before or os.time() > deadline
        return cuda.counters().compilations - before
      end
      local x, size = cuda.random(1 << 22, "float32"), 1 << 22
      cuda.synchronize()
      print(heats(function()
        size = size - 4
        return (x:slice(1, size):tan() * size):ceil()
      end))
      collectgarbage() -- or recording stores the loop's last values, by one more program
      local g = cuda.graph(function() return (x:tan() / 3):round() end)
      local expected = g():tobytes()
      print(heats(g), expected == g():tobytes())]]
    assert.equal("1\n1\ttrue\n", output)
  end)
end)
