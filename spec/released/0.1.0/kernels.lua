local cuda = require "cuda"
local pin = ...

local SOURCE = [[
#include <stdint.h>
#include <math.h>
extern "C" __global__ void scale(float *x, float k, int n, bool negate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= negate ? -k : k;
}
__global__ void sizes(int64_t *out) {
  extern __shared__ int scratch[];
  scratch[0] = FLAG;
  out[0] = gridDim.x * 100 + gridDim.y * 10 + gridDim.z, out[1] = blockDim.x, out[2] = scratch[0];
}
namespace space {
template <class T> __global__ void heads(T **rows, const int64_t *offsets, void *out, float2 *xy) {
  ((T *)out)[threadIdx.x] = rows[threadIdx.x][0] + offsets[threadIdx.x] + xy->y;
}
}]]
local options = { flags = { "-DFLAG=7" } }

local x = cuda.range(1, 3, 1, "float32")
local scale <close> = cuda.kernel(SOURCE, "scale", options)
pin("launch", scale, scale:launch(#x, x, 2, #x, true), scale:launch(0, x, 2, #x, true), x)
cuda.graph(function() scale:launch(2, x, 0.5, 2, false) end)()
pin("in a graph", x)

local out, sizes = cuda.zeros(3, "int64"), cuda.kernel(SOURCE, "sizes", options)
sizes:launch({ grid = { 1, 2, 3 }, block = 4, shared = 16 }, out)
pin("sizes", out, sizes:free(), sizes)

local heads = cuda.kernel(SOURCE, "space::heads<double>", options)
local j = cuda.jagged { { 1.0 }, { 5, 6 } }
for i, rows in ipairs { j, cuda.pointers(j), { j[2], j[1] }, cuda.ones { 2, 2 } } do
  local firsts = cuda.zeros(2)
  heads:launch(2, rows, j.offsets, firsts, cuda.array({ 0, 0.5 }, "float32"))
  pin("pointers " .. i, firsts)
end

local only = "__global__ void only(int64_t *out) { *out = 1; }"
pin("no name", cuda.kernel(only), cuda.kernel(only, options), cuda.kernel(only, nil, options))
