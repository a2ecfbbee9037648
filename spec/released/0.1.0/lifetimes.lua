local cuda = require "cuda"
local pin = ...

local owner = cuda.range(1, 4)
local view, other = owner:slice(2), owner:slice(3)
other:free()
pin("freeing a view", owner, view, other)
local sum = owner + 1
pin("freeing the owner", owner:free(), owner:free(), owner, view, sum)
local closed
do
  local a <close> = cuda.jagged { { 1 } }
  closed = a
end
pin("close", closed)
view = cuda.range(1, 3):slice(2)
collectgarbage()
pin("a view keeps its memory", view)

local escaped, part
pin("scope", cuda.scope(function(n)
  escaped = cuda.ones(n)
  return escaped * 2, { cuda.zeros(1) }, nil, "text"
end, 2))
pcall(cuda.scope, function()
  part = cuda.ones(1)
  error "stop"
end)
pin("what a scope closes", escaped, part)

collectgarbage()
collectgarbage()
local before = cuda.memory()
local block = cuda.zeros(1000, "int8")
local during = cuda.memory()
pin("memory", during.used - before.used, during.buffers - before.buffers, during.limit,
  during.peak >= during.used, during.free <= during.total)
block:free()
pin("cached", cuda.memory().used - before.used, cuda.memory().cached >= 1024)
pin("trim", cuda.trim(), cuda.memory().cached)
pin("limit", cuda.set_memory_limit(before.used + 4096), cuda.memory().limit - before.used,
  pcall(cuda.zeros, 1024), (pcall(cuda.zeros, 16)))
cuda.set_memory_limit(nil)
local site = cuda.allocations()[1]
pin("allocations", site.where, math.type(site.bytes), math.type(site.buffers), cuda.memory().limit)
