-- basics/fill.lua, with the kernel written in CUDA C. Needs a GPU.
local cuda = require "cuda"

local fill <close> = cuda.kernel [[
__global__ void fill(int *numbers, int count, int value) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) numbers[i] = value;  // there may be more threads than numbers
}
]]

local numbers = cuda.alloc(256, "int32")
fill:launch(#numbers, numbers, #numbers, 7)

print(table.concat(numbers:totable(), " "))
assert(numbers:eq(7):all())
