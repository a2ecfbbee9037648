local calls = require "spec.support.calls"
local core = require "cuda.core"
local cuda = require "cuda"
local define = require "cuda.internal.define"
local support = require "spec.support"

describe("a composition that recurs", function()
  -- They are kept, since a new one at an old one's address would count as seen before.
  local runs, made = 0, {}

  local function composed(parameters, body)
    define.composed(("core.sample(%s)"):format(parameters), function(...)
      runs = runs + 1
      return body(...)
    end)
    made[#made + 1], core.sample = core.sample, nil
    return made[#made]
  end

  local function runs_in(count, fn, ...)
    runs = 0
    for _ = 1, count do fn(...) end
    return runs
  end

  it("runs in Lua twice, and again for other shapes, dtypes and values", function()
    local scaled = composed("a: array, by: number, axes?: integers", function(a, by, axes)
      return (a * by):transpose(axes):softmax()
    end)
    local a = cuda.random { 3, 4 }
    for _, arguments in ipairs { { a, 2 }, { a, 2.0 }, { a, 3 }, { a, 3, { 1, 2 } },
      { a, 3, { 2, 1 } }, { a:astype "float32", 3 }, { a:transpose(), 3 }, { a[1], 3 } } do
      local x, by, axes = table.unpack(arguments)
      assert.equal(2, runs_in(5, scaled, x, by, axes))
      x:set(cuda.random(x.shape))
      assert.same((x * by):transpose(axes):softmax():totable(), scaled(x, by, axes):totable())
    end
  end)

  support.it_on_delayed("promotes and broadcasts only until it has a trace", function()
    local delayed = require "cuda.delayed"
    local function body(a, b) return cuda.where(a:gt(b), a * 2.5, 1 - b) end
    local mixed = composed("a: array, b: array", body)
    runs_in(2, mixed, cuda.ones({ 2, 1 }, "int8"), cuda.ones(3, "float32"))
    local a, b = cuda.array({ { 1 }, { 5 } }, "int8"), cuda.array({ 0, 2, 7 }, "float32")
    local expected, before = body(a, b), delayed.resolved()
    local result = mixed(a, b)
    assert.equal(before, delayed.resolved())
    assert.same({ expected.dtype, expected:totable() }, { result.dtype, result:totable() })
  end)

  it("knows an empty table of options from none", function()
    local a = cuda.array { 1.0, 2, 4 }
    for _, name in ipairs { "var", "median", "logsumexp", "count_nonzero" } do
      for _ = 1, 3 do assert.equal("array", cuda.type(a[name](a, {}))) end
      assert.equal("number", type(a[name](a)), name)
    end
  end)

  it("knows whether its arguments are one array", function()
    local either = composed("a: array, b: array", function(a, b)
      return rawequal(a, b) and a * 0 or a - b
    end)
    local a, b = cuda.array { 3, 4 }, cuda.array { 1, 1 }
    runs_in(3, either, a, a)
    assert.same({ 2, 3 }, either(a, b):totable())
  end)

  it("stays in Lua if it looks at values, or has effects", function()
    local other <close> = cuda.ones(3)
    for name, body in pairs {
      ["a sum"] = function(a) return a * a:sum() end,
      ["an element"] = function(a) return a * a[1] end,
      ["a size from values"] = function(a) return a:gt(1):nonzero() + 1 end,
      ["random numbers"] = function(a) return a + cuda.random(3) end,
      ["an upvalue"] = function(a) return a + other end,
      ["a write"] = function(a) return a:add(1, a) * 2 end,
      ["a write through a view"] = function(a) return a:slice(1, 2):fill(0) * 2 end,
      ["an error"] = function(a) return pcall(a.reshape, a, 7) or a * 2 end,
      ["a number among the results"] = function(a) return a * 2, 3 end,
      ["an argument among them"] = function(a) return a * 2, a end,
      ["one result twice"] = function(a)
        local b = a * 2
        return b, b
      end,
    } do
      assert.equal(5, runs_in(5, composed("a: array", body), cuda.array { 1.0, 2, 3 }), name)
    end
  end)

  it("may give several arrays, or false, and ask whether one has rows", function()
    local both = composed("a: array", function(a)
      local twice = (a.values or a) * 2
      return twice, false, twice:alloc_like():set(twice + 1)
    end)
    assert.equal(2, runs_in(4, both, cuda.array { 1, 2 }))
    local twice, nothing, more = both(cuda.array { 3, 4 })
    assert.same({ { 6, 8 }, false, { 7, 9 } }, { twice:totable(), nothing, more:totable() })
  end)

  it("may be a rule's, on values that were saved, unless it gives a view of one", function()
    local tape = require "cuda.autograd.tape"
    local function runs_as_pull(body, expected)
      local pull = composed("g: array, x: array", body)
      local gradient = cuda.grad(function(x)
        local y = core.untracked(x.copy, x)
        tape.link(y, x, pull, x)
        return y:sum()
      end)
      local count = runs_in(5, gradient, cuda.array { 1.0, 2 })
      assert.same(expected, gradient(cuda.array { 3.0, 4 }):totable())
      return count
    end
    assert.equal(2, runs_as_pull(function(g, x) return g * x end, { 3, 4 }))
    assert.equal(5, runs_as_pull(function(_, x) return x:flip() end, { 4, 3 }))
  end)

  it("may write to what it made", function()
    local bordered = composed("a: array", function(a)
      local b = a * 2
      b:slice(1, 1):fill(0)
      return b
    end)
    assert.equal(2, runs_in(4, bordered, cuda.array { 1, 2 }))
    assert.same({ 0, 8 }, bordered(cuda.array { 3, 4 }):totable())
  end)

  it("gives a result that owns its memory, and keeps none for intermediates", function()
    local a = cuda.random { 100, 100 }
    for _ = 1, 4 do
      collectgarbage()
      local before = cuda.memory().used
      local spread = a:var(2)
      local view = spread:slice(1, 2)
      cuda.synchronize()
      spread:free()
      assert.same({ "freed", before }, { cuda.type(view), cuda.memory().used })
    end
  end)

  it("gives what it first gave, for every public function", function()
    for _, call in ipairs((calls.valid())) do
      local first
      for _ = 1, (call.name:find "alloc" or call.name == "cuda.pinned") and 0 or 4 do
        cuda.randomseed(1)
        local arguments = call.arguments()
        local result = call.fn(table.unpack(arguments))
        local is_array = cuda.type(result) == "array"
        local text = is_array and ("%s %s"):format(result, select(2, core.layout(result)))
        first = first or text
        assert.equal(first, text, call.name)
        cuda.set_memory_limit(nil)
      end
    end
    calls.release()
  end)
end)
