local cuda = require "cuda"
local support = require "spec.support"

local function types(...)
  local list = { ... }
  for i, value in ipairs(list) do
    list[i] = cuda.type(value)
  end
  return table.concat(list, " ")
end

describe("cuda.scope", function()
  it("passes on arguments and results, nils included", function()
    local results = table.pack(cuda.scope(function(...)
      return select("#", ...), ...
    end, nil, "x", nil))
    assert.same({ 3, nil, "x", n = 4 }, results)
  end)

  it("closes what was made inside and not returned", function()
    local outer, before = cuda.range(1, 3), cuda.memory().buffers
    local temporary, rows, view
    local result = cuda.scope(function()
      temporary, rows, view = outer + 1, cuda.jagged { { 1 } }, outer:slice(2)
      return temporary + 1
    end)
    assert.equal("freed freed freed array", types(temporary, rows, view, outer))
    assert.equal(before + 1, cuda.memory().buffers)
    assert.same({ 3, 4, 5 }, result:totable())
  end)

  it("closes on error, and passes the error on unchanged", function()
    local problem, made = {}, nil
    local _, raised = pcall(cuda.scope, function()
      made = cuda.zeros(1)
      error(problem)
    end)
    assert.equal(problem, raised)
    assert.equal("freed", types(made))
  end)

  it("keeps what is returned in tables: nested, cyclic, very deep or as a key", function()
    local result = cuda.scope(function()
      local found = { named = { cuda.ones(1) }, [cuda.jagged { { 2 } }] = "key" }
      found.cycle, found.deep = found, { cuda.ones(1) }
      for _ = 1, 20000 do
        found.deep = { found.deep }
      end
      return found
    end)
    local deep = result.deep
    while type(deep) == "table" do
      deep = deep[1]
    end
    assert.equal("array array", types(result.named[1], deep))
    for key, value in pairs(result) do
      assert.equal(value == "key" and "jagged" or nil, cuda.type(key))
    end
  end)

  it("keeps the memory of a returned view", function()
    local view, row = cuda.scope(function()
      return cuda.range(1, 4):slice(3), cuda.jagged({ { 1 }, { 2, 3 } })[2]
    end)
    cuda.full(4, 0)
    assert.same({ { 3, 4 }, { 2, 3 } }, { view:totable(), row:totable() })
  end)

  it("passes results to the enclosing scope, but not arrays older than it", function()
    local old, inner = cuda.zeros(1), nil
    cuda.scope(function()
      inner = cuda.scope(function()
        return cuda.ones(1), old
      end)
      assert.equal(1, inner:item())
    end)
    assert.equal("freed array", types(inner, old))
  end)

  it("lets the collector take garbage before the scope ends", function()
    local before = cuda.memory().buffers
    cuda.scope(function()
      cuda.zeros(1)
      cuda.zeros(1):free()
      collectgarbage()
      collectgarbage()
      assert.equal(before, cuda.memory().buffers)
    end)
  end)

  it("belongs to its coroutine, and lasts across a yield", function()
    local resume = coroutine.wrap(function()
      cuda.scope(function()
        coroutine.yield(cuda.zeros(1))
      end)
    end)
    local inside, foreign
    cuda.scope(function()
      inside, foreign = resume(), coroutine.wrap(cuda.zeros)(1)
    end)
    local outside = cuda.zeros(1)
    assert.equal("array array", types(inside, foreign))
    resume()
    assert.equal("freed array", types(inside, outside))
  end)

  it("is safe in a coroutine that is closed or abandoned", function()
    local function suspended()
      local thread = coroutine.create(cuda.scope)
      local _, a = assert(coroutine.resume(thread, function()
        coroutine.yield(cuda.ones(1))
      end))
      return a, thread
    end
    local closed, thread = suspended()
    assert(coroutine.close(thread))
    assert.equal("freed", types(closed))
    local abandoned = suspended()
    collectgarbage()
    collectgarbage()
    assert.equal(1, abandoned:item())
  end)

  it("refuses what it cannot call, and nests until Lua's stack is full", function()
    support.raises("function expected", cuda.scope, 5)
    local viewed = cuda.zeros(1)
    local function nest()
      return viewed:slice(1), cuda.scope(nest)
    end
    support.raises("stack overflow", nest)
  end)
end)
