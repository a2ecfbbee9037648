local cuda = require "cuda"
local pin = ...

local function has(text, part) return text:find(part, 1, true) ~= nil end

pin("help", has(cuda.help "sort", "sort(a"), cuda.help(cuda.sort) == cuda.help "sort",
  has(cuda.help(), "argsort"))

local thirds = cuda.range(1, 2000) / 3
local before = cuda.set_print { digits = 3, edge = 2 }
local short = tostring(thirds)
pin("set_print", short, cuda.set_print(before), tostring(thirds), tostring(thirds.shape))

local report, least, extra = cuda.profile(function(a, ...)
  return a:flip():sort()[1], ...
end, thirds * 3, "extra")
local line = report[1]
pin("profile", least, extra, line.where:match "[^/]*$", math.type(line.launches),
  math.type(line.bytes), line.waits, type(line.seconds), type(report.elapsed))

cuda.zeros(1 << 20):free()
local old = cuda.memory { reset = true }
local new = cuda.memory()
pin("a new peak", old.peak >= 8 << 20, new.peak < old.peak)

local total = cuda.zeros(2)
local add = cuda.graph(function(x, p)
  total:add(x * p.scale, total)
  return total * 1
end, cuda.zeros(2), { scale = cuda.zeros {} })
local first = add(cuda.array { 1.0, 2 }, { scale = 10 })
pin("a graph with arguments", first, add({ 0, 1 }, { scale = 2 }), add(1, { scale = 1 }), total)

local x, y, coefficients = cuda.array { 0.0, 1, 2 }, cuda.zeros { 3, 2 }, { 2, 0, 0.5 }
cuda.parallel_for(#x, function(i)
  for _, c in ipairs(coefficients) do y[i][1] = y[i][1] * x[i] + c end
  y[i][y.shape[2]] = coefficients[i] + #coefficients
end)
pin("lists and shapes in a kernel", y)
cuda.parallel_for(#x, function(i)
  assert(x[i] > 0, "not positive")
  x[i] = -x[i]
end)
pin("assert in a kernel", has(select(2, pcall(cuda.synchronize)), "not positive"), x)
cuda.parallel_for(1, function(i) if x[i] == 0 then error "a zero" end end)
pin("error in a kernel", has(select(2, pcall(cuda.synchronize)), "a zero"))

local c <close> = cuda.communicator { rank = 1, size = 1, job = "alone" }
pin("job", c.size)
