local cuda = require "cuda"
local shell = require "tools.shell"
local pin = ...

local counters = cuda.counters()
pin("counters", math.type(counters.launches), math.type(counters.bytes),
  math.type(counters.compilations), math.type(counters.waits))

local x, y = cuda.array { 1, 2 }, cuda.array { 10, 20 }
local later = x * 2
x:fill(3)
pin("an expression sees its inputs as they were", later)
local both = { x, y }
pin("into a list", cuda.fuse(function(a, b) return b + 1, a * 2 end):into(both, x, y) == both, x, y)

local a = cuda.range(1, 4)
pin("address", math.type(a:address()), a:slice(2):address() - a:address())
local tensor = a:slice(2, 4, { step = -2 }):to_dlpack()
local taken = cuda.from_dlpack(tensor)
pin("DLPack", type(tensor), taken, taken.device)
taken:fill(0)
pin("DLPack shares", a:copy(), a:free(), taken)

local event = cuda.event()
pin("event", event, event:wait())
pin("an event that has ended", event:ready(), math.type(event:fd()), event:pollfd() == event:fd(),
  event.events)
pin("freeing an event", event:free(), event)

local first, second = cuda.await(x + 1, cuda.jagged { { 1 }, {} })
pin("await", first, second, first.device == "cpu")
local task = coroutine.wrap(function() return cuda.await(y * y) end)
local result = task()
while cuda.type(result) == "event" do result = task() end
pin("await in a coroutine", result)
local function waiter(pending) pending:wait() end
pin("set_waiter", cuda.set_waiter(waiter))
pin("await with a waiter", coroutine.wrap(cuda.await)(y - 1), cuda.set_waiter(nil) == waiter)

local c = cuda.communicator { rank = 1, size = 1, address = "127.0.0.1:29501", timeout = 10 }
pin("communicator", c, c.rank, c.local_rank, c.size)
local v = cuda.array({ 1, 2 }, "float32")
for _, op in ipairs { "sum", "prod", "min", "max", "mean" } do
  pin(op, c:all_reduce(v, op) == v, v, c:reduce_scatter(v:expand_dims(), op))
end
pin("collectives", c:all_reduce(v), c:broadcast(v, 1) == v, c:all_gather(v))
c:send(v, 1)
v:fill(0)
pin("messages", c:receive(cuda.zeros(2, "float32"), 1))
pin("exchange", c:exchange(cuda.jagged { { 4, 5 } }))
pin("leaving", c:free(), c)

for _, setting in ipairs { "LUA_CUDA_EAGER=1", "LUA_CUDA_THREADS=1" } do
  local source = "io.write((cuda.range(1, 1 << 20) * 2 + 1):sum())"
  local lua = os.getenv "LUA" or "lua5.4"
  pin(setting, shell.run({ "env", setting, lua, "-l", "cuda", "-e", source }):match "%d*$")
end
