-- kernels/pointers.lua, with the kernel written in Lua. Choosing an array takes no `float **`.
local cuda = require "cuda"

local first = cuda.range(1, 10, 1, "float32")
local second = cuda.range(20, 29, 1, "float32")

local out = cuda.alloc({ 2, 10 }, "float32")
cuda.parallel_for(out.shape, function(row, k)
  out[row][k] = (row == 1 and first or second)[k]
end)

for _, row in ipairs(out:totable()) do
  print(table.concat(row, " "))
end
assert(cuda.allclose(out[1], first) and cuda.allclose(out[2], second))
