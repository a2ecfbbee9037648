local cuda = require "cuda"
local support = require "spec.support"

local MIB = 1 << 20

describe("the collector", function()
  -- Half of the garbage that a device leaves to Lua's own pace.
  local size = support.on_gpu and 256 * MIB or 32 * MIB
  local original

  before_each(function()
    original = collectgarbage "incremental"
  end)

  after_each(function()
    collectgarbage(original)
    collectgarbage()
    cuda.trim()
  end)

  -- The most arrays that existed at once, while the last `live` of them were kept, and then the
  -- collector's mode. The pace depends on the size of Lua's heap, so this takes a new process.
  local function peak(setup, count, live, maker)
    local output = support.child(([[
      collectgarbage "incremental"
      %s
      local ring, most = {}, 0
      for i = 1, %d do
        ring[i %% %d] = cuda.%s(%d, "uint8")
        most = math.max(most, cuda.memory().buffers)
      end
      print(most, collectgarbage "isrunning" and collectgarbage "incremental" or "stopped")]])
      :format(setup, count, live, maker or "alloc", size))
    local most, mode = output:match "^(%d+)\t(%a+)\n$"
    assert(most, output)
    return tonumber(most), mode
  end

  for _, mode in ipairs { "incremental", "generational" } do
    local set_mode = ("collectgarbage %q"):format(mode)

    it("keeps up with dropped arrays in " .. mode .. " mode, and stays in it", function()
      assert.is_true(peak(set_mode, 30, 1) < 8)
      local most, last = peak(set_mode, 40, 4)
      assert.is_true(most < 16)
      assert.equal(mode, last)
    end)

    it("keeps up with many small arrays in " .. mode .. " mode", function()
      local source = [[
        collectgarbage(%q)
        local a, most = cuda.zeros(1), 0
        for i = 1, 50000 do
          a = a + 1
          most = i %% 100 == 0 and math.max(most, cuda.memory().buffers) or most
        end
        print(most)]]
      assert.is_true(tonumber((support.child(source:format(mode)))) < 2000)
    end)

    it("keeps up beside many live tables in " .. mode .. " mode", function()
      local heap = "local heap = {} for i = 1, 100000 do heap[i] = { i } end "
      assert.is_true(peak(heap .. set_mode, 20, 1) < (mode == "generational" and 8 or 16))
    end)
  end

  for mode, loop in pairs {
    incremental = "local x = cuda.zeros(1 << 20) for _ = 1, 60 do x = x + 1 x:sum() end",
    generational = [[
      local function stepper(x) return function() x = x * 1 + 1 x:sum() end end
      local step = stepper(cuda.zeros(1 << 20))
      collectgarbage()
      for _ = 1, 60 do step() end]],
  } do
    support.it_if(support.device == "cpu", "needs the CPU")(
      "keeps what only full collections find small beside a large heap, in " .. mode .. " mode",
      function()
        local output = support.child(([[
          local heap = string.rep("x", 256 << 20)
          collectgarbage(%q)
          %s
          print(cuda.memory().peak >> 20, collectgarbage "incremental")]]):format(mode, loop))
        local mib, last = output:match "(%d+)\t(%a+)"
        assert.is_true(tonumber(mib) < 200, output)
        assert.equal(mode, last)
      end)
  end

  -- Only a full collection finalizes what is old, as each lasting array soon is.
  it("leaves a little old garbage alone while its steps find the rest", function()
    local source = [[
      local size, heap, full = %d, {}, 0
      while collectgarbage "count" < %d do heap[#heap + 1] = {} end
      collectgarbage "generational"
      local function churn()
        local lasting = cuda.alloc(size, "uint8")
        for _ = 1, 60 do cuda.alloc(size, "uint8") end
        return lasting
      end
      churn()
      local witness = setmetatable({}, { __gc = function() full = 1 end })
      collectgarbage()
      witness = nil
      for _ = 1, 12 do churn() end
      io.write(full)
      for _ = 1, 200 do churn() end
      io.write(full)]]
    local heap_kib = support.device == "cpu" and 16000 or 2000
    assert.equal("01", (support.child(source:format(size // 4, heap_kib))))
  end)

  -- Each witness is old when it is dropped, so they count the full collections.
  it("does not collect fully again and again for an input that deferred work keeps", function()
    local source = [[
      local size, witnesses, full = %d, {}, 0
      collectgarbage "generational"
      local counter = { __gc = function() full, witnesses[#witnesses] = full + 1, nil end }
      for i = 1, 100 do witnesses[i] = setmetatable({}, counter) end
      local y = cuda.random(size // 4, "float32")
      local x = y:copy()
      collectgarbage()
      witnesses[#witnesses] = nil
      for _ = 1, 450 do x = x + y end
      print(full)]]
    assert.is_true(tonumber((support.child(source:format(size)))) < 10)
  end)

  support.it_if(not support.on_gpu, "would pin gigabytes")("keeps up with pinned arrays", function()
    assert.is_true(peak("", 20, 1, "pinned") < 8)
  end)

  it("is not run or restarted once the script has stopped it", function()
    assert.same({ 6, "stopped" }, { peak('collectgarbage "stop"', 6, 1) })
  end)

  -- Off the GPU a limit stands in for the device's size, which the host could not spare.
  it("lets a script allocate and drop ten times the device's memory", function()
    local total = support.on_gpu and cuda.memory().total or 16 * MIB
    cuda.set_memory_limit(not support.on_gpu and total or nil)
    for i = 1, 160 do
      local a = cuda.alloc(total // 16, "uint8")
      a[#a] = i
      assert.equal(i, a[#a])
    end
  end)
end)
