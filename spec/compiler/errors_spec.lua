local cuda = require "cuda"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local function at(message, line)
  return ("%s in 'parallel_for'%s"):format(message, line and " at k.lua:" .. line or "")
end

describe("assert and error in a kernel", function()
  it("end only their own call, and raise at the next wait", function()
    local out = cuda.zeros(5, "int8")
    cuda.parallel_for(5, kernels.load([[
      out[i] = 1
      assert(i ~= 2, "not two")
      out[i] = 2]], { out = out }))
    support.raises(at("not two", 3), cuda.synchronize)
    assert.same({ 2, 1, 2, 2, 2 }, out:totable())
  end)

  it("give the message and the line", function()
    local globals = { a = cuda.zeros(2), flags = cuda.zeros(1, "bool") }
    for body, message in pairs {
      ["assert(i > 1)"] = "assertion failed!",
      ["assert(a[i + 2], nil)"] = "assertion failed!",
      ["assert(flags[i], '100%s of %d \"flags\"\\n')"] = '100%s of %d "flags"\n',
      ["assert(false, 'never') a[i] = missing + 1"] = "never",
      ["a[i] = assert(missing, 'no weights')[i]"] = "no weights",
      ["error 'always' a[i] = missing + 1"] = "always",
      ["a[i] = i > 1 and 1 or error 'in an expression'"] = "in an expression",
      ["for k = 1, 9 do if not a[k] then return error 'in a loop' end end"] = "in a loop",
      ["error()"] = "an error with no message",
      ["error '" .. ("long "):rep(300) .. "'"] = ("long "):rep(200),
    } do
      kernels.fails(body, globals, at(message, 2))
    end
  end)

  it("keep their order among the other checks", function()
    local globals = { a = cuda.zeros(2) }
    kernels.fails("local x = a[i + 2] assert(x ~= nil, 'mine') a[i] = x", globals, at("mine", 2))
    kernels.fails("local ok = i > 1 assert(i > 2, 'first') assert(ok, 'second')", globals,
      at("first", 2))
    kernels.fails("local ok = i > 1 local _ = a[i + 2] + 1 assert(ok, 'late')", globals,
      at("index 3 is out of range 1..2", 2))
  end)

  it("blame the line that Lua does, at each level", function()
    for level = 0, 4 do
      for _, call in ipairs { "inner(message)", "return inner(message)" } do
        local fn = load(([[
          local function inner(message) error(message, %d) end
          local function outer(message)
            %s
          end
          return function()
            outer "bad"
          end]]):format(level, call), "=k.lua")()
        local line = select(2, coroutine.resume(coroutine.create(fn))):match "^k.lua:(%d+)"
        cuda.parallel_for(1, fn)
        assert.equal(at("bad", line), support.raises("bad", cuda.synchronize):match "bad.*")
      end
    end
  end)

  it("let assert give its arguments back", function()
    local globals = { a = cuda.array { 4, 0, 6 }, m = cuda.array { { 1, 2 }, { 3, 4 }, { 5, 6 } } }
    function globals.root(x)
      if x < 0 then return nil, "negative" end
      return math.sqrt(x)
    end
    for _, body in ipairs {
      "out[i] = assert(a[i], 'none') + 1", "out[i] = assert(m[i])[2]",
      "local x, y, z = assert(i, 2.5, a[i]) out[i] = x + y * z",
      "local x, why, z = assert(a[i], 'none', 7) out[i] = why == 'none' and x + z or 0",
      "out[i] = assert(i > 0) == true and 1 or 2", "out[i] = assert(root(i * i))",
    } do
      kernels.compare(body, 3, globals)
    end
    kernels.fails("out[i] = assert(root(-i))", globals, at("negative", 2))
  end)

  it("raise from a graph, after its function has been forgotten", function()
    local x = cuda.ones(1)
    local graph = cuda.graph(function()
      cuda.parallel_for(1, kernels.load("assert(x[i] > 0, 'x must be positive')", { x = x }))
    end)
    local kept = require("cuda.core").loop_tables()
    for fingerprint in pairs(kept) do kept[fingerprint] = nil end
    collectgarbage()
    graph()
    cuda.synchronize()
    x[1] = -1
    graph()
    support.raises(at("x must be positive", 2), cuda.synchronize)
  end)

  it("are refused where the message or the level is not a constant", function()
    for body, complaint in pairs {
      ["assert(i > 1, i)"] = "gives assert a number as its message; write a constant string",
      ["error(i > 1 and 'a' or 'b')"] = "on different paths as its message",
      ["error('at ' .. i)"] = "makes a string", ["assert()"] = "calls assert with no value",
      ["error('bad', i)"] = "a level that is not a constant integer",
      ["error('bad', 1.5)"] = "a level that is not a constant integer",
    } do
      kernels.is_refused(body, {}, complaint)
    end
  end)
end)
