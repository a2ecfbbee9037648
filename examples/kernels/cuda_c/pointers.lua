-- basics/pointers.lua, with the kernel written in CUDA C. Needs a GPU.
-- The `float **` is in pinned host memory, and the arrays that it points to are on the device.
local cuda = require "cuda"

local gather <close> = cuda.kernel [[
__global__ void gather(float **arrays, float *out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = arrays[blockIdx.x][threadIdx.x];
}
]]

local first = cuda.range(1, 10, 1, "float32")
local second = cuda.range(20, 29, 1, "float32")
local pointers <close> = cuda.pointers({ first, second }, { pinned = true })

local out = cuda.alloc({ 2, 10 }, "float32")
gather:launch({ grid = 2, block = 10 }, pointers, out)

for _, row in ipairs(out:totable()) do
  print(table.concat(row, " "))
end
assert(cuda.allclose(out[1], first) and cuda.allclose(out[2], second))
