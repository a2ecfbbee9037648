local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

local MIB = 1 << 20

local function bytes(count)
  return cuda.alloc(count, "uint8")
end

describe("the pool", function()
  before_each(cuda.trim)

  it("reports its figures, and caches a freed block until it is trimmed", function()
    local before = cuda.memory()
    assert.is_nil(before.limit)
    assert.is_true(0 < before.free and before.free <= before.total)
    local a = bytes(MIB)
    local address, during = a:pointer(), cuda.memory()
    assert.same({ before.used + MIB, before.buffers + 1 }, { during.used, during.buffers })
    a:free()
    assert.same({ before.used, MIB }, { cuda.memory().used, cuda.memory().cached })
    assert.is_true(cuda.memory().peak >= during.used)
    a = bytes(MIB - 100)
    assert.equal(address, a:pointer())
    a:free()
    cuda.trim()
    assert.equal(0, cuda.memory().cached)
  end)

  it("rounds a block up by at most an eighth", function()
    for _, size in ipairs { 2049, 5000, MIB + 1, 3 * MIB - 1 } do
      local before = cuda.memory().used
      local _ <close> = bytes(size)
      local taken = cuda.memory().used - before
      assert.is_true(size <= taken and taken <= size + size // 8)
    end
  end)

  it("stays small while sizes keep changing", function()
    local unit = math.min(cuda.memory().total // 16, support.on_gpu and 512 * MIB or 64 * MIB)
    local size, most, asked = unit // 8, 0, 0
    while size < unit do
      bytes(size):free()
      most, asked = math.max(most, cuda.memory().cached), asked + size
      size = size + size // 8
    end
    assert.is_true(most <= 3 * unit and 6 * unit < asked)
    cuda.trim()
  end)

  it("is trimmed before anything is refused", function()
    cuda.set_memory_limit(cuda.memory().used + 4 * MIB)
    bytes(3 * MIB):free()
    local _ <close> = bytes(4 * MIB)
    assert.equal(0, cuda.memory().cached)
  end)

  it("keeps its limit until it is lifted", function()
    local a = cuda.ones(2)
    cuda.set_memory_limit(0)
    assert.equal(0, cuda.memory().limit)
    raises("out of memory", bytes, 1)
    assert.same({ 2, 2 }, a:add(1, a):totable())
    raises("negative", cuda.set_memory_limit, -1)
    cuda.set_memory_limit(nil)
    assert.equal(1, #bytes(1))
  end)
end)

describe("running out of memory", function()
  it("gives the request and the figures", function()
    cuda.set_memory_limit(8 * MIB)
    local _ <close> = bytes(2 * MIB)
    local expected = ": 1.0 GiB requested, 2.0 MiB used, 0 bytes cached, limit 8.0 MiB"
    raises("out of memory on " .. support.device .. expected, bytes, 1 << 30)
  end)

  it("leaves no stale error, when the device itself refuses", function()
    local a = cuda.range(1, 3)
    raises("1.0 PiB requested", bytes, 1 << 50)
    assert.same({ 2, 3, 4 }, (a + 1):totable())
    raises("out of pinned memory", cuda.pinned, 1 << 50, "uint8")
    assert.same({ 3, 4, 5 }, (a + 2):totable())
  end)

  it("collects first, unless the script stopped the collector", function()
    finally(function()
      collectgarbage "restart"
    end)
    cuda.set_memory_limit(cuda.memory().used + 3 * MIB)
    for _ = 1, 5 do
      bytes(2 * MIB)
    end
    collectgarbage "stop"
    raises("out of memory", bytes, 2 * MIB)
    assert.is_false(collectgarbage "isrunning")
  end)

  it("names the lines that hold the most, with LUA_CUDA_TRACE=1", function()
    local output = support.child(
      [[local small = { cuda.alloc(1024, "uint8"), cuda.alloc(1024, "uint8") }
        local large = cuda.alloc(4096, "uint8")
        local sum = large:slice(1, 256) + 1
        for _, site in ipairs(cuda.allocations()) do print(site.where, site.bytes, site.buffers) end
        cuda.set_memory_limit(0)
        print(pcall(cuda.alloc, 1))]],
      "LUA_CUDA_TRACE=1"
    )
    local listed, message = output:gsub("%(command line%)", "script"):match "(.*)false(.*)"
    assert.equal("script:2\t4096\t1\nscript:1\t2048\t2\nscript:3\t256\t1\n", listed)
    assert.matches("out of memory.*script:2.*script:1", message)
  end)

  it("has its allocations under one unknown line without tracing", function()
    local arrays = lists.of(3, bytes)
    local sites, memory = cuda.allocations(), cuda.memory()
    assert.is_true(memory.buffers >= #arrays)
    assert.same({ { where = "?", bytes = memory.used, buffers = memory.buffers } }, sites)
  end)
end)

describe("the peak of memory", function()
  it("starts again when it is reset", function()
    cuda.alloc(1 << 20):free()
    local before = cuda.memory { reset = true }
    assert.is_true(before.peak >= before.used + (8 << 20))
    assert.equal(before.used, cuda.memory().peak)
  end)
end)
