-- What awaiting a second of GPU work does to an event loop.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local has_luv, uv = pcall(require, "luv")

local function poll(event)
  local watcher, task = uv.new_poll(event:fd()), coroutine.running()
  watcher:start("r", function()
    watcher:close()
    assert(coroutine.resume(task))
  end)
  coroutine.yield()
end

-- Gives how late each tick of a timer was, in seconds, and the share of a core that was used.
local function await_products(a, count, tick_milliseconds)
  local product = cuda.alloc_like(a)
  for _ = 1, count do
    a:matmul(a, product)
  end
  local timer, lateness, start, clock = uv.new_timer(), {}, uv.hrtime(), os.clock()
  local last = start
  uv.update_time()
  timer:start(tick_milliseconds, tick_milliseconds, function()
    local now = uv.hrtime()
    lateness[#lateness + 1], last = (now - last) / 1e9 - tick_milliseconds / 1e3, now
  end)
  coroutine.wrap(function()
    cuda.await(product[1])
    timer:close()
  end)()
  uv.run()
  return lateness, (os.clock() - clock) / ((uv.hrtime() - start) / 1e9)
end

---@param results bench.Results
return function(results)
  if not (has_luv and work.on_gpu) then
    return results:note "waiting: left out, since it needs luv and a GPU."
  end
  local a = work.random(work.sizes.matmul, work.sizes.matmul)
  local count = math.ceil(1 / measure.seconds(function()
    return a:matmul(a)
  end))
  cuda.set_waiter(poll)
  local _, share = await_products(a, count, 10000)
  local lateness = await_products(a, count, 1)
  cuda.set_waiter(nil)
  table.sort(lateness)
  results:under("await: lateness of 99% of 1 ms ticks", 2e-3, lateness[math.ceil(0.99 * #lateness)],
    "seconds")
  results:under("await: use of a core", 0.05, share, "share")
end
