local cuda = require "cuda"
local support = require "spec.support"

describe("a finalizer", function()
  it("may free the operands and call the module in the middle of any call", function()
    local output, status = support.child "print(require 'spec.support.sabotage' ())"
    assert.matches("^%d%d%d+\t0\n$", output)
    assert.equal(0, status)
  end)

  -- In a new process, whose heap is so small that the table is sure to prompt a collection.
  it("may use the module while a large table is being read back", function()
    assert.equal("true\ttrue\n", (support.child [[
      local a, runs, done = cuda.range(1, 600000):reshape { -1, 6 }, 0, false
      local meddler = {}
      function meddler.__gc()
        if not done then
          runs = runs + #cuda.full(1000, -1):totable() // 1000
          setmetatable({}, meddler)
        end
      end
      setmetatable({}, meddler)
      local back = a:totable()
      done = true
      print(runs > 0, cuda.array(back):tobytes() == a:tobytes())]]))
  end)

  it("has its work done at once while a graph is recorded, and not at each replay", function()
    local x, count, made, seen = cuda.ones(3), cuda.zeros(1, "int64"), nil, nil
    local function count_once()
      made = count + 10
      seen = count:add(1, count):sum()
    end
    local graph <close> = cuda.graph(function()
      local doubled = x * 2
      setmetatable({}, { __gc = count_once })
      collectgarbage()
      setmetatable({}, { __gc = count_once }) -- for the collection that ends the recording
      return doubled * 2 + 1
    end)
    x:fill(3)
    graph()
    assert.same({ 13, 13, 13 }, graph():totable())
    assert.same({ 2, 2, 11 }, { seen, count[1], made[1] })
  end)

  it("keeps the arrays that it makes while a scope is open", function()
    local made
    cuda.scope(function()
      setmetatable({}, { __gc = function() made = cuda.ones(1) end })
      collectgarbage()
    end)
    assert.equal(1, made[1])
  end)

  it("may free an operand during the collection that precedes 'out of memory'", function()
    local operand = cuda.ones(1 << 16)
    cuda.trim()
    cuda.set_memory_limit(cuda.memory().used)
    setmetatable({}, {
      __gc = function()
        operand:free()
      end,
    })
    local ok, message = pcall(cuda.add, operand, 1)
    assert.is_false(ok)
    assert.is_truthy(message:find "freed" or message:find "out of memory", message)
    assert.equal("freed", cuda.type(operand))
  end)
end)
