-- basics/add.lua, with the kernel written in CUDA C. Needs a GPU.
-- Numbers go in by value, but a kernel returns nothing: its result needs device memory.
local cuda = require "cuda"

local add <close> = cuda.kernel [[
__global__ void add(int a, int b, int *sum) { *sum = a + b; }
]]

local sum = cuda.alloc(1, "int32")
add:launch({ grid = 1, block = 1 }, 2, 7, sum)

print("2 + 7 = " .. sum:item())
assert(sum:item() == 9)
