local cuda = require "cuda"
local support = require "spec.support"

local has_luv, uv = pcall(require, "luv")
local has_cqueues, cqueues = pcall(require, "cqueues")
local lags = support.device ~= "cpu"
local it_lagging = support.it_if(lags, "needs a device that lags")

local gate

-- Keeps the device from getting any further, until the function that it gives is called.
local function stall()
  if support.on_delayed then
    require("cuda.delayed").hold_signals(true)
    return function() require("cuda.delayed").hold_signals(false) end
  end
  gate = gate or cuda.kernel [[
    __global__ void gate(long long cycles) {
      for (long long end = clock64() + cycles; clock64() < end;);
    }]]
  gate:launch(1, 400000000)
  return function() end
end

local function descriptors()
  collectgarbage()
  collectgarbage()
  local count = 0
  for number = 0, 1023 do
    local file <close> = io.open("/proc/self/fdinfo/" .. number)
    count = count + (file and 1 or 0)
  end
  return count
end

describe("waiting without blocking", function()
  -- The first use of a kernel, or of pinned memory, may wait for the GPU.
  setup(function()
    for _ = 1, 2 do
      cuda.await(cuda.range(1, 3) + 1, cuda.range(1, 3):fill(0), cuda.jagged({ { 1 } }) * 2)
    end
  end)

  after_each(function()
    cuda.set_waiter(nil)
    local _ = support.on_delayed and require("cuda.delayed").hold_signals(false)
  end)

  it("starts all work so far with an event", function()
    local total = cuda.ones(1000):sum {}
    local before = cuda.counters().launches
    local event <close> = cuda.event()
    assert.is_true(cuda.counters().launches > before)
    event:wait()
    assert.same({ true, "event", 1000 }, { event:ready(), cuda.type(event), total:item() })
    assert.equal(event:fd(), event:fd())
  end)

  it("gives CPU copies of any arrays, and blocks where it cannot yield", function()
    local z, j = cuda.array { { re = 1, im = 2 } }, cuda.jagged { { { 1, 2 } }, {} }
    local given = { cuda.range(1, 6):reshape({ 2, 3 }):transpose(), z, j * 2, cuda.zeros { 0, 2 } }
    cuda.set_waiter(error)
    for i, copy in ipairs { cuda.await(table.unpack(given)) } do
      assert.same({ "cpu", given[i].shape, given[i]:totable() },
        { copy.device, copy.shape, copy:totable() })
    end
    assert.equal(0, select("#", cuda.await()))
    support.raises("#2 to 'await' (array expected, got nil)", cuda.await, z, nil, z)
  end)

  it_lagging("yields an event on each resume, and gives the values as of the call", function()
    local a, task = cuda.range(1, 3), coroutine.wrap(cuda.await)
    local go_on = stall()
    local event = task(a, a + 1)
    a:fill(0)
    assert.same({ "event", false, event }, { cuda.type(event), event:ready(), task() })
    go_on()
    event:wait()
    local first, second = task()
    assert.same({ { 1, 2, 3 }, { 2, 3, 4 } }, { first:totable(), second:totable() })
  end)

  it("raises a device's error from wait and await, never from ready", function()
    local a = cuda.ones(2)
    a:take(cuda.array { 3 })
    local event = cuda.event()
    repeat until event:ready()
    support.raises("index 3 is out of range", event.wait, event)
    support.raises("index 4 is out of range", cuda.await, a:take(cuda.array { 4 }))
    event:wait()
  end)

  support.it_on_gpu("becomes ready after a kernel has faulted", function()
    local output = support.child [[
      cuda.kernel("__global__ void k(int *x) { *x = 1; }"):launch(1, cuda.null)
      local ok, event = pcall(cuda.event)
      while ok and not event:ready() do end
      print(ok and select(2, pcall(event.wait, event)) or event)]]
    assert.matches("a kernel faulted", output)
  end)

  it("is refused in a graph", function()
    local event = cuda.event()
    for _, call in ipairs { cuda.event, cuda.await, function() event:wait() end } do
      support.raises("while recording a graph", cuda.graph, call)
    end
  end)

  support.it_if(has_luv and lags, "needs luv and a device that lags")("keeps luv going", function()
    local ticks, result, timer = 0, nil, uv.new_timer()
    cuda.set_waiter(function(event)
      local poll, task = uv.new_poll(event:fd()), coroutine.running()
      local _ <close> = setmetatable({}, { __close = function() poll:close() end })
      poll:start("r", function() assert(coroutine.resume(task)) end)
      coroutine.yield()
    end)
    local a, go_on = cuda.range(1, 3), stall()
    timer:start(1, 1, function()
      ticks = ticks + 1
      return ticks == 5 and go_on()
    end)
    coroutine.wrap(function()
      result = cuda.await(a + 1)
      timer:close()
    end)()
    uv.run()
    assert.same({ true, { 2, 3, 4 } }, { ticks >= 5, result:totable() })
  end)

  support.it_if(has_cqueues and lags, "needs cqueues and a device that lags")(
    "keeps cqueues going, through one wait after another", function()
      local loop, sums, ticks, go_on = cqueues.new(), {}, 0, nil
      local a = cuda.range(1, 3)
      assert.is_nil(cuda.set_waiter(cqueues.poll))
      loop:wrap(function()
        for i = 1, 3 do
          go_on = stall()
          sums[i] = cuda.await(a + i):sum()
          collectgarbage()
        end
      end)
      loop:wrap(function()
        while #sums < 3 and ticks < 5000 do
          ticks = ticks + 1
          cqueues.sleep(0.001)
          local _ = ticks % 5 == 0 and go_on()
        end
      end)
      assert(loop:loop(10))
      assert.same({ true, { 9, 12, 15 } }, { ticks >= 15, sums })
      assert.equal(cqueues.poll, cuda.set_waiter(nil))
    end)

  it("leaks no descriptor or memory when events and coroutines are abandoned", function()
    local a = cuda.ones(3)
    local function abandon()
      local go_on, events = lags and stall(), {}
      for i = 1, 50 do
        events[i] = lags and coroutine.wrap(cuda.await)(a) or cuda.event()
        local _ = cuda.type(events[i]) == "event" and events[i]:fd()
      end
      return go_on
    end
    local _ = (abandon() or os.clock)()
    local before = descriptors()
    local go_on = abandon()
    assert.equal(before, descriptors())
    return go_on and go_on()
  end)
end)
