local cuda = require "cuda"
local pin = ...

local x, escaped = cuda.array { 1, 2 }, nil
local f = cuda.fuse(function(a, k)
  escaped = a + 1
  return escaped * k, { a - escaped:sum {} }, "text"
end)
pin("fuse", f, f(x, 0.5))
x:fill(5)
pin("an intermediate that escapes", escaped)
pin("into", f:into(x, x, 2) == x, x, f:into(cuda.zeros { 2, 2 }, x, 1))
pin("fuse of values", cuda.fuse(math.max)(1, 2), cuda.fuse(math.max):into(cuda.zeros(1), 1, 2))
pin("fuse of fused", cuda.fuse(f)(x, 1), cuda.scope(f, x, 1), (select(2, cuda.time(f, x, 1))))

local total, calls = cuda.zeros(2), 0
local g <close> = cuda.graph(function()
  calls = calls + 1
  return total:add(x, total):sum(1), f(total, 2), nil, "text"
end)
pin("recording runs nothing", g, total)
pin("graph", g())
x:set { 1, 2 }
pin("graph again", g() == g(), total, calls)

cuda.randomseed(1)
local draws = cuda.graph(function() return cuda.random(2) end)
pin("random numbers advance", draws():copy(), cuda.random(1), draws())
pin("freeing a graph", draws:free(), draws)
pcall(cuda.graph, function()
  escaped = x * 2
  error "stop"
end)
pin("a failed recording", escaped, x)
