local cuda = require "cuda"
local pin, _, _, roughly = ...

local starts, steps = cuda.range(25, 28), cuda.zeros(4, "int32")
local least, most, total = cuda.full(1, 999, "int32"), cuda.zeros(1, "int32"), cuda.zeros(1)
local function collatz(n) return n % 2 == 0 and n // 2 or 3 * n + 1 end
cuda.parallel_for(#starts, function(i)
  local n, count = starts[i], 0
  while n > 1 do n, count = collatz(n), count + 1 end
  steps[i] = count
  cuda.atomic_min(least, 1, count)
  cuda.atomic_max(most, 1, count)
  cuda.atomic_add(total, 1, count / 2)
end)
pin("parallel_for", steps, least, most, total)

local grid, settings = cuda.zeros({ 3, 2 }, "float16"):transpose(), { scale = 10, on = true }
local function number(y, x) grid[y][x] = settings.on and y * settings.scale + x or #grid[y] end
cuda.parallel_for({ 2, 3 }, number)
pin("two counts", grid)
settings.on = false
cuda.parallel_for({ 1, 2 }, number)
pin("upvalues are read at each launch", grid)

local j, sums = cuda.jagged { { 1, 2, -1, 4 }, {}, { 5 } }, cuda.zeros(3, "int64")
cuda.parallel_for(#j, function(r)
  for k = 1, #j[r] do
    if j[r][k] < 0 then break end
    sums[r] = sums[r] + j[r][k]
  end
end)
pin("rows", sums)
local neighbours = cuda.graph(function()
  cuda.parallel_for(3, function(i) sums[i] = sums[i] + (starts[i - 1] or 0) end)
end)
neighbours()
neighbours()
pin("nil outside, in a graph", sums)

local reals = cuda.zeros(2)
cuda.parallel_for(2, function(i) reals[i] = i / 3 end, { float = "float32" })
pin("single precision", reals)
cuda.parallel_for(2, function(i) reals[i] = math.sin(i) + math.floor(math.pi * i) + 2 ^ i end)
roughly("math", reals)
cuda.parallel_for(3, function(i) reals[i] = i end)
pin("a write out of range", (pcall(cuda.synchronize)), reals)

local list = { 5 }
pin("atomics in plain Lua", cuda.atomic_add(list, 1, 2), cuda.atomic_min(list, 1, 3),
  cuda.atomic_max(list, 1, 4), list, cuda.atomic_add(most, 1, 1), most)
