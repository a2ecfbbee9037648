-- lua_cuda.h, through spec/host/probe.c.
local costs = require "spec.support.costs"
local cuda = require "cuda"
local probe = require "probe"
local support = require "spec.support"

local function fails(text, result, message)
  assert.is_nil(result)
  assert.matches(text, message, 1, true)
end

describe("a host", function()
  before_each(probe.releases)

  it("finds the table only once the module is loaded", function()
    assert.same({ "false\ttrue\n", 0 }, { support.run(support.lua, "-l", "probe", "-e",
      "local before = probe.is_found() require 'cuda' print(before, probe.is_found())") })
  end)

  it("reads a view's address, dtype, shape, strides and device, without a wait", function()
    local a = cuda.range(1, 6, 1, "int16"):reshape { 2, 3 } * 2
    local view, about = a:transpose():slice(2, 3, { step = -1 }), nil
    assert.equal(0, costs(function() about = probe.get(view) end).waits)
    assert.same({
      data = a:address() + 4, dtype = "int16", device = support.device, readonly = false,
      shape = { 2, 2 }, strides = { -1, 3 },
    }, about)
    assert.is_true(probe.get(cuda.jagged({ { 1 } }).offsets).readonly)
  end)

  it("sees deferred results, and its writes change none made earlier", function()
    local previous = cuda.use "cpu"
    local x = cuda.ones(2) + 1
    cuda.use(previous)
    local earlier = x * 10
    local about = probe.get(x)
    assert.equal(2, string.unpack("d", probe.read(about.data, 8)))
    probe.push_wrapped(about):fill(7)
    local later = x * 10
    probe.push_wrapped(about):fill(9)
    assert.same({ 20, 70, 9 }, { earlier[1], later[1], x[1] })
  end)

  it("pushes a new array, and gets the stream", function()
    local a, about = probe.push_new { dtype = "complex64", shape = { 2, 5 } }
    assert.same({ "complex64", { 2, 5 }, { 5, 1 } }, { a.dtype, a.shape, about.strides })
    assert.equal(a:address(), about.data)
    assert.equal("cpu", probe.push_new({ dtype = "bool", shape = {}, device = "cpu" }).device)
    assert.same({ 0, support.device ~= "cpu" }, { probe.stream "cpu", probe.stream() ~= 0 })
    local pending, before = cuda.ones(1):sum {}, cuda.counters().launches
    probe.stream()
    assert.is_true(cuda.counters().launches > before and pending:item() == 1)
  end)

  it("wraps its memory in any layout, and keeps it outside the pool", function()
    local backing = cuda.range(1, 12, 1, "float64")
    local address, used = backing:address(), cuda.memory().used
    local function wrap(first, shape, strides, readonly)
      return assert(probe.push_wrapped {
        data = address + 8 * (first - 1), dtype = "float64", shape = shape, strides = strides,
        readonly = readonly,
      })
    end
    local backwards = wrap(12, { 2, 2 }, { -1, -4 })
    assert.equal(used, cuda.memory().used)
    assert.same({ { 12, 8 }, { 11, 7 } }, backwards:totable())
    assert.same({ { 2, 3, 4 }, { 5, 6, 7 } }, wrap(2, { 2, 3 }):totable())
    backwards:add(100, backwards)
    assert.equal(478, backing:sum())
    support.raises("read-only", cuda.add, 1, cuda.ones(2), wrap(1, { 2 }, nil, true))
    for _, strides in ipairs { { 0, 1 }, { 1, 1 } } do
      local repeating = wrap(1, { 2, 2 }, strides)
      support.raises("read-only", repeating.fill, repeating, 0)
    end
  end)

  it("gets right results where two of its arrays overlap", function()
    local backing = cuda.range(1, 5000, 1, "float64")
    local function from(first)
      return probe.push_wrapped {
        data = backing:address() + 8 * (first - 1), dtype = "float64", shape = { 4999 },
      }
    end
    from(2):set(from(1))
    from(2):add(backing:slice(1, -2), from(2))
    assert.same({ 1, 2, 3, 9997 }, { backing[1], backing[2], backing[3], backing[5000] })
  end)

  it("has its release called once, after the last view and use, however the array ends", function()
    local backing = cuda.zeros(4)
    local about = { data = backing:address(), dtype = "float64", shape = { 4 } }
    local view = probe.push_wrapped(about):slice(2)
    collectgarbage()
    assert.same({ 0, 0 }, { view:sum(), probe.releases() })
    view:free()
    assert.equal(1, probe.releases())

    local hosted = [[
      local probe = require "probe"
      backing = cuda.pinned(1):fill(0)
      a = probe.push_wrapped {
        data = %s, dtype = "float64", shape = { 1 }, prints = true,
      }
      for _ = 1, 500 do a:add(1, a) end
      %s print "after"]]
    local address = support.on_gpu and "backing:address()" or "probe.buffer()"
    for ending, output in pairs {
      ["a:free() a = nil collectgarbage()"] = "released 500\nafter\n",
      ["a = nil collectgarbage()"] = "released 500\nafter\n",
      ["g = cuda.graph(function() a:add(1, a) end) a = nil collectgarbage() g()"] =
        "after\nreleased 501\n",
      [""] = "after\nreleased 500\n",
    } do
      assert.same({ output, 0 }, { support.child(hosted:format(address, ending)) })
    end
  end)

  it("has dropped arrays released before they pile up", function()
    local size = support.on_gpu and 1 << 27 or 1 << 24
    local backing = cuda.alloc(size, "int32")
    for _ = 1, 20 do
      probe.push_wrapped { data = backing:address(), dtype = "int32", shape = { size } }
    end
    assert.is_true(probe.releases() >= 15)
  end)

  it("gets errors as messages, and keeps what it could not hand over", function()
    local backing, freed = cuda.zeros(4), cuda.zeros(1)
    freed:free()
    fails("array expected, got number", probe.get(1))
    fails("freed", probe.get(freed))
    fails("dense array expected", probe.get(cuda.jagged {}))
    fails("unknown device", probe.stream "tpu")
    for text, change in pairs {
      ["unknown dtype 'float'"] = { dtype = "float" },
      ["unknown device 'gpu'"] = { device = "gpu" },
      ["dimension 1 is -1"] = { shape = { -1 } },
      ["0 to 8 dimensions, not 9"] = { shape = { 1, 1, 1, 1, 1, 1, 1, 1, 1 } },
      ["too large"] = { strides = { math.mininteger } },
      ["null pointer"] = { data = 0 },
      ["float64 needs a multiple of 8 bytes"] = { data = backing:address() + 4 },
      ["not in the memory of cuda"] = support.on_gpu and { data = probe.buffer() } or nil,
    } do
      local about = { data = backing:address(), dtype = "float64", shape = { 2 } }
      fails(text, probe.push_wrapped(setmetatable(change, { __index = about })))
    end
    fails("memory", probe.push_new { dtype = "int8", shape = { 1 << 50 } })
    cuda.graph(function()
      fails("while recording a graph", probe.get(backing))
      fails("while recording a graph", probe.stream())
    end)
    backing:take(cuda.array { 5 })
    fails("index 5 is out of range", probe.synchronize())
    collectgarbage()
    assert.equal(0, probe.releases())
  end)

  local example = (os.getenv "LUA_CUDA_HOST" or ""):gsub("host$", "example_host")
  support.it_if(example ~= "" and not support.on_delayed, "needs a real device")(
    "in the examples works on its own buffer", function()
      local output, status = support.run(example .. (support.on_gpu and "_cuda" or ""))
      assert.same({ "samples: -1.5 -0.5 0.5 1.5\nenergy: 5\nreleased\n", 0 }, { output, status })
    end)
end)

describe("a column of Arrow's", function()
  it("goes out and comes in, from any row", function()
    local m = cuda.range(1, 60):reshape { 10, 3, 2 }
    for formats, a in pairs {
      b = (m % 3):eq(0)[{ {}, 1, 1 }]:roll(1) ~ cuda.range(1, 10):gt(4),
      e = m[{ {}, 2, 1 }]:astype "float16",
      ["+L L"] = cuda.unflatten(m:reshape(-1):astype "uint64", { 0, 50, 10 }),
      ["+L +w:3 +w:2 l"] = cuda.unflatten(m:flip(), { 1, 2, 0, 7 }):slice(2),
    } do
      for skipped = 0, 2 do
        local back, found = probe.through_arrow(a, skipped)
        assert.same({ formats, a.dtype, a:slice(skipped + 1):totable() },
          { found, back.dtype, back:totable() })
      end
    end
  end)

  it("has NaN for a missing number, and an empty row for a missing list", function()
    assert.equal("1  nan  3",
      tostring((probe.through_arrow(cuda.range(1, 3), 0, "\5"))):match "\n *(.*)":gsub("  +", "  "))
    assert.same({ { 1 }, {}, { 4 } },
      probe.through_arrow(cuda.jagged { { 1 }, { 2, 3 }, { 4 } }, 0, "\5"):totable())
    fails("bool has no NaN", probe.through_arrow(cuda.array { true, true }, 0, "\1"))
  end)

  it("cannot have a dtype that Arrow lacks, or no rows", function()
    fails("complex64", probe.through_arrow(cuda.ones(1, "complex64")))
    fails("shape {}", probe.through_arrow(cuda.array(1)))
    fails("array", probe.through_arrow {})
  end)
end)
