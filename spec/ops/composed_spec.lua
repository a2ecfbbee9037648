local costs = require "spec.support.costs"
local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"

describe("an operation that is written in Lua", function()
  it("names the argument that is wrong", function()
    local m = cuda.zeros { 2, 2 }
    support.raises("one argument too many", m.var, m, {}, { correction = 1 })
    support.raises("got nil", cuda.nextafter, nil, 1)
    local vast = cuda.array(1, "int8"):broadcast_to { math.maxinteger }
    support.raises("too large", m.windows, vast, 0)
  end)

  it("takes an array of no dimensions for a number", function()
    assert.same({ 2, 4 }, cuda.array({ 3, 7 }):diff({ prepend = cuda.array(1) }):totable())
  end)

  it("sums halves to a number in a wider type, with options or without", function()
    local a = cuda.full(2, 60000, "float16")
    assert.same({ 120000, 120000 }, { a:sum(), a:sum(nil, {}) })
  end)

  it("reads and writes its data once where it can be fused", function()
    local a = cuda.random({ 300, 256 }, "float32")
    for name, launches in pairs { sigmoid = 1, softmax = 1, var = 2, std = 2 } do
      local spent = costs(a[name], a, name ~= "sigmoid" and 2 or nil)
      assert.same({ launches, 0 }, { spent.launches, spent.waits }, name)
      assert.near(launches == 1 and 2 or 1, spent.bytes / a.nbytes, 0.05, name)
    end
  end)

  it("leaves nothing but its results for the collector", function()
    local a = cuda.range(1, 12):reshape { 3, 4 }
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    local before = cuda.memory().buffers
    for _, result in ipairs { a:median(2), a:roll(1), a:topk(2) } do
      result:free()
    end
    assert.is_false(pcall(a.border, a, 1, { value = 0.5 }))
    cuda.synchronize()
    assert.equal(before, cuda.memory().buffers)
  end)

  it("gives results that own their memory", function()
    local a = cuda.ones { 2, 3 }
    for _, result in ipairs { a:roll(1), a:tile(2), a:var(1), a:take({ 1 }, { axis = 2 }) } do
      local view = result:slice(1, 1)
      result:free()
      assert.equal("freed", cuda.type(view))
    end
    a:flip():free()
    assert.equal(6, a:sum())
  end)

  it("picks from a view without copying it", function()
    local wide = cuda.range(1, 1 << 16):flip():broadcast_to { 1 << 12, 1 << 16 }
    cuda.set_memory_limit(cuda.memory().used + (1 << 18))
    assert.equal(0xffff << 12, wide:take({ 2 }, { axis = 2 }):sum())
    assert.equal(0x10000 << 12, wide:take_along_axis(cuda.ones({ 1 << 12, 1 }, "int8")):sum())
    support.raises("65537 is out of range 1..65536 in 'take_along_axis'", function()
      wide:take_along_axis({ { 65537 } }):sum()
    end)
  end)

  it("takes options after a bare axis, also where C has the plain form", function()
    local m = cuda.ones({ 2, 3 }, "int8")
    assert.same({ { 2, 2, 2 } }, m:sum(1, { keep = true }):totable())
    assert.same({ 6, 6.0 }, { m:sum({ 1, 2 }):item(), m:sum(nil, { dtype = "float32" }) })
  end)

  it("works on its operand's device", function()
    local a = cuda.array({ { 1, 2 }, { 3, 4 } }):to "cpu"
    for _, result in ipairs { a:tril(), a:border(1), a:zeros_like(), a:histogram(2) } do
      assert.equal("cpu", result.device)
    end
    assert.equal(support.device, cuda.device())
  end)

  it("is replayed by a graph, or refused there if it waits", function()
    local a = cuda.array { 1.0, 3.0, 2.0 }
    local graph = cuda.graph(function() return a:var {}, a:median {}, a:roll(1), a:topk(1) end)
    a:set { 10, 4, 4 }
    local var, median, rolled, best = graph()
    assert.same(
      { 8, 4, { 4, 10, 4 }, 10 },
      { var:item(), median:item(), rolled:totable(), best[1] }
    )
    support.raises("record", cuda.graph, function() return a:unique_values() end)
  end)

  it("names itself and the caller's line in an error", function()
    local message = support.raises("'roll'", function() cuda.ones(2):roll(1, 3) end)
    assert.matches("^spec/ops/composed_spec.lua:%d+: bad argument #2 .*axis 3", message)
  end)
end)

describe("views that repeat or retype memory", function()
  it("see later writes, and refuse their own where elements repeat", function()
    local a = cuda.range(1, 3)
    local wide, runs = a:broadcast_to { 2, 3 }, a:windows(2)
    a[2] = 7
    assert.same({ { 1, 7, 3 }, { 1, 7, 3 } }, wide:totable())
    assert.same({ { 1, 7 }, { 7, 3 } }, runs:totable())
    support.raises("read-only", wide.fill, wide, 0)
    support.raises("read-only", runs.add, runs, 1, runs)
  end)

  it("scale the last axis with the width", function()
    local a = cuda.array({ { 0x04030201 } }, "int32")
    local bytes = a:reinterpret "uint8"
    assert.same({ { 1, 2, 3, 4 } }, bytes:totable())
    bytes[1][4] = 0
    assert.equal(0x030201, a:item())
    assert.same({ 0x3f800000 }, (cuda.zeros(1, "float32") + 1):reinterpret("int32"):totable())
    assert.has_error(function() bytes[1]:slice(2):reinterpret "int16" end)
    assert.has_error(function() bytes[1]:slice(2, 3):reinterpret "int16" end)
  end)
end)

describe("dtype inspection", function()
  it("gives the standard's answers", function()
    local half, byte = cuda.finfo "float16", cuda.iinfo "int8"
    assert.same(
      { 16, 2 ^ -10, 65504, 2 ^ -14 },
      { half.bits, half.eps, half.max, half.smallest_normal }
    )
    assert.same({ -128, 127, "float32" }, { byte.min, byte.max, cuda.finfo("complex64").dtype })
    assert.equal("float32", cuda.result_type("float16", "bfloat16"))
    assert.equal("complex64", cuda.result_type("float32", { im = 1 }))
    assert.same(
      { true, false },
      { cuda.can_cast("uint8", "int16"), cuda.can_cast("int8", "uint64") }
    )
    assert.is_true(cuda.isdtype("bfloat16", { "bool", "real floating" }))
    assert.is_false(cuda.isdtype("bool", "numeric"))
  end)
end)

describe("random integers", function()
  it("cover both ends evenly, and are the same on every device", function()
    local function draw()
      cuda.randomseed(5)
      return cuda.randint(-2, 3, 60000, "int8"), cuda.permutation(500)
    end
    local dice, order = draw()
    local faces, counts = dice:unique_counts()
    assert.same(lists.range(-2, 3), faces:totable())
    assert.is_true((counts - 10000):abs():max() < 400)
    assert.same(lists.range(1, 500), order:sort():totable())
    assert.is_true(order:eq(cuda.range(1, 500)):sum() < 9)
    cuda.use "cpu"
    finally(function() cuda.use(support.device) end)
    local same_dice, same_order = draw()
    assert.same({ dice:tobytes(), order:tobytes() }, { same_dice:tobytes(), same_order:tobytes() })
  end)

  it("have no bias over a wide range", function()
    local drawn = cuda.randint(math.mininteger, 1 << 62, 30000)
    assert.near(1 / 3, drawn:lt(-(1 << 62)):mean(), 0.02)
  end)
end)

describe("windows with a step", function()
  it("begin that far apart, for as long as they fit", function()
    assert.same({ { 1, 2, 3 }, { 3, 4, 5 } }, cuda.range(1, 6):windows(3, { step = 2 }):totable())
    assert.same({ { 1, 2 } }, cuda.range(1, 6):windows(2, { step = math.maxinteger }):totable())
    support.raises("step", cuda.windows, cuda.range(1, 6), 2, { step = 0 })
  end)
end)
