local cuda = require "cuda"
local support = require "spec.support"
local raises = support.raises

local function used()
  return cuda.memory().used
end

describe("lifetime", function()
  it("ends at once with `free` or <close>, and twice is harmless", function()
    local before = used()
    local kept
    do
      local a <close> = cuda.alloc(1024, "uint8")
      local b <close> = cuda.alloc(1024, "uint8")
      assert.equal(before + 2048, used())
      b:free()
      assert.equal(before + 1024, used())
      kept = a
    end
    kept:free()
    assert.equal(before, used())
    assert.equal("freed", cuda.type(kept))
  end)

  it("ends with the last view, when the array is dropped", function()
    local before = used()
    local views = { cuda.range(1, 6):reshape({ 2, 3 })[2] }
    collectgarbage()
    cuda.full(6, 0)
    assert.same({ 4, 5, 6 }, views[1]:totable())
    views[1] = nil
    collectgarbage()
    assert.equal(before, used())
  end)

  it("of views ends with their owner's, but not the other way round", function()
    local a = cuda.range(1, 4)
    local view = a:slice(2)
    local inner = view:slice(2)
    view:free()
    assert.same({ "array", "freed" }, { cuda.type(a), cuda.type(view) })
    assert.same({ 3, 4 }, inner:totable())
    a:free()
    assert.equal("freed", cuda.type(inner))
    raises("freed", inner.totable, inner)
  end)

  it("makes any later use an error that says so", function()
    local a, live = cuda.range(1, 4), cuda.range(1, 4)
    a:free()
    for _, key in ipairs { 1, "shape", "dtype" } do
      raises("freed", function()
        return a[key]
      end)
    end
    raises("freed", getmetatable(a).__len, a)
    raises("freed", getmetatable(a).__newindex, a, 1, 1)
    assert.matches("#2", raises("freed", cuda.add, live, a))
    assert.matches("#3", raises("freed", cuda.add, live, 1, a))
    assert.matches("freed", tostring(a))
  end)

  it("lets queued work finish with an operand that is freed", function()
    local a = cuda.range(1, 3)
    local sum = a + a
    a:free()
    cuda.full(3, 0):free()
    cuda.trim()
    assert.same({ 2, 4, 6 }, sum:totable())
  end)

  it("is over for an array that a finalizer brings back", function()
    local back
    setmetatable({ cuda.range(1, 3) }, {
      __gc = function(holder)
        back = holder[1]
      end,
    })
    collectgarbage()
    assert.equal("freed", cuda.type(back))
    raises("freed", cuda.add, back, 1)
    back:free()
  end)

  it("survives __gc called by hand, and edits to the metatable", function()
    local a = cuda.range(1, 3)
    local view, metatable = a:slice(2), getmetatable(a)
    metatable.__gc(a)
    metatable.__gc(a)
    raises("freed", cuda.add, a, 1)
    assert.same({ 2, 3 }, view:totable())
    local gc = metatable.__gc
    metatable.__gc = nil
    local before = used()
    cuda.zeros(1)
    collectgarbage()
    metatable.__gc = gc
    assert.equal(before, used())
  end)

  it("is unknown to cuda.type for other values", function()
    for _, value in ipairs { 1, "array", {}, io.stdout, cuda.zeros(1):pointer() } do
      assert.is_nil(cuda.type(value))
    end
  end)
end)
