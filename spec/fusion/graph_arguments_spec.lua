local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

describe("a graph with arguments", function()
  local function sum(a, b) return a + b end
  local function pair() return cuda.array({ 1, 2 }, "float32") end

  it("gives new arrays, which later calls and writes leave alone", function()
    local add = cuda.graph(sum, pair(), pair())
    local a = cuda.array({ 10, 20 }, "float32")
    local first, second = add(a, pair()), add(a, a:flip())
    local third = add(first, second)
    a:fill(0)
    first[1] = 7
    assert.same({ { 7, 22 }, { 30, 30 }, { 41, 52 } },
      { first:totable(), second:totable(), third:totable() })
  end)

  it("runs its function once, and not on the examples", function()
    local calls, total, example = 0, cuda.zeros(2, "float32"), pair()
    local step = cuda.graph(function(x)
      calls = calls + 1
      return total:add(x, total), x
    end, example)
    example:free()
    local first, same = step(pair())
    assert.same({ 11, 12 }, step(10):totable())
    assert.same({ 1, { 1, 2 }, { 1, 2 } }, { calls, first:totable(), same:totable() })
    assert.same({ 11, 12 }, total:totable())
  end)

  it("takes a number or a list for an array", function()
    local table_of = cuda.array { 10, 20, 30 }
    local pick = cuda.graph(function(i) return table_of:take(i) end, cuda.array { 1, 1 })
    assert.same({ { 30, 30 }, { 20, 10 } }, { pick(3):totable(), pick({ 2, 1 }):totable() })
    support.raises("argument 1: 1.5 does not fit int64", pick, 1.5)
    support.raises("a list of another shape", pick, { 1 })
    support.raises("out of range", function() return pick(4):totable() end)
  end)

  it("takes and gives tables, with their metatables and constants", function()
    local Layer = {}
    Layer.__index = Layer
    function Layer:apply(x) return x * self.weights[1] + self.bias end
    local function layer(w) return setmetatable({ weights = { w }, bias = 1 }, Layer) end
    local apply = cuda.graph(function(l, x)
      local y = l:apply(x)
      return nil, { y = y, again = { y }, name = "y" }, l
    end, layer(pair()), pair())
    local none, result, own = apply(layer(pair() * 2), pair())
    apply(layer(0), 0)
    assert.same({ nil, { 3, 9 }, "y" }, { none, result.y:totable(), result.name })
    assert.equal(result.y, result.again[1])
    assert.same({ 3, 9 }, own:apply(pair()):totable())

    support.raises("argument 1.weights[1]: 2 float32", apply, layer(cuda.zeros(3)), 0)
    support.raises("argument 1.bias: it was 1", apply, { weights = { 0 }, bias = 2 }, 0)
    support.raises("argument 1.bias: it was 1", apply, { weights = { 0 }, bias = 1.0 }, 0)
    support.raises("argument 1.gain: there was none", apply,
      { weights = { 0 }, bias = 1, gain = 2 }, 0)
    support.raises("argument 1.weights: table expected, got nil", apply, { bias = 1 }, 0)
  end)

  it("runs no finalizer for its copies of a table", function()
    local finalized = 0
    local model = setmetatable({ w = pair() }, { __gc = function() finalized = finalized + 1 end })
    cuda.graph(function(own) return own end, model)(model)
    collectgarbage()
    collectgarbage()
    assert.same({ 0, 2 }, { finalized, #model.w })
  end)

  it("says so if a scope has taken its arrays", function()
    local add
    cuda.scope(function() add = cuda.graph(sum, pair(), pair()) end)
    support.raises("record it again", add, 1, 2)
  end)

  it("keeps apart two arguments whose examples were one array", function()
    local a = pair()
    assert.same({ 5, 5 }, cuda.graph(sum, a, a)(2, 3):totable())
  end)

  it("refuses arguments that are not as recorded", function()
    local add = cuda.graph(sum, pair(), pair())
    for _, wrong in ipairs { cuda.zeros(1, "float32"), cuda.zeros(2), cuda.jagged { { 1 } } } do
      support.raises("argument 2: 2 float32 on", add, pair(), wrong)
    end
    support.raises("argument 2", add, pair())
    support.raises("argument 3: one too many", add, 1, 2, 3)
    support.raises("recorded with no arguments", cuda.graph(print), 1)
    assert.same({ 3, 3 }, add(1, 2, nil):totable())
  end)

  it("refuses examples that are not dense arrays, and writes to them", function()
    local cycle = {}
    cycle[1] = cycle
    support.raises("write cuda.array", cuda.graph, sum, 1)
    support.raises("write cuda.array", cuda.graph, sum, { 1, 2 })
    support.raises("argument 1.rows: dense", cuda.graph, sum, { rows = cuda.jagged { { 1 } } })
    support.raises("cycle", cuda.graph, sum, cycle)
    support.raises("read-only", cuda.graph, function(x) x:fill(0) end, pair())
  end)

  it("outlives the scope that made it, and takes no more memory as it is called", function()
    local add = cuda.scope(cuda.graph, sum, pair(), pair())
    local function used_after(count)
      for _ = 1, count do add(1, 2) end
      collectgarbage()
      cuda.synchronize()
      return cuda.memory().used
    end
    assert.equal(used_after(3), used_after(30))
    assert.same({ 3, 3 }, add(1, 2):totable())
  end)

  it("waits for nothing", function()
    local add = cuda.graph(sum, pair(), pair())
    assert.equal(0, costs(add, pair(), { 3, 4 }).waits)
  end)
end)
