-- basics/pairs.lua, with the pairs written by a kernel as `float2`. Needs a GPU.
local cuda = require "cuda"

local fill <close> = cuda.kernel [[
__global__ void fill(float2 *pairs, int count, float x, float y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) pairs[i] = make_float2(x, y);
}
]]

local first = cuda.alloc({ 16, 2 }, "float32")
local second = cuda.alloc({ 16, 2 }, "float32")
fill:launch(#first, first, #first, 1, 2)

local ok, message = pcall(cuda.alloc, { 1 << 50, 2 }, "float32")
assert(not ok)
print(message)

-- The refusal leaves no error behind for the next launch to trip over.
fill:launch(#second, second, #second, 3, 4)

assert(first:eq(cuda.array { 1, 2 }):all() and second:eq(cuda.array { 3, 4 }):all())
print "Both arrays are intact."
