local cuda = require "cuda"
local pin = ...

local SOURCE = [[
#include <cooperative_groups.h>
#include <cuda_fp16.h>
struct Span { float *values; int count; };
__constant__ float weights[2];
__device__ float total;
__global__ void weigh(const float2 *pairs) {
  atomicAdd(&total, pairs[threadIdx.x].x * weights[0] + pairs[threadIdx.x].y * weights[1]);
}
__global__ void report(Span span, float3 v, const int *absent, __half *h) {
  span.values[span.count - 1] = total + v.z + (absent ? 0 : EXTRA);
  *h = __float2half(v.x);
}
__global__ void together(int *x) {
  if (blockIdx.x == 1) x[0] = 5;
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) x[1] = x[0] + 1;
}]]
local module = cuda.module(SOURCE, { flags = { "-DEXTRA=100" } })
local weigh, report = module:kernel "weigh", module:kernel "report"
pin("module", module, weigh)

weigh:set("weights", cuda.array({ 10, 1 }, "float32"))
weigh:set("total", string.pack("f", 0.5))
weigh:launch({ grid = 1, block = 2 }, cuda.array({ 1, 2, 3, 4 }, "float32"))
pin("variables", (string.unpack("f", weigh:get "total")), #report:get "weights")

local values, half = cuda.zeros(2, "float32"), cuda.zeros(1, "float16")
local span = string.pack("!ji4Xj", values:address(), 2)
report:launch({ grid = 1, block = 1 }, span, { 1.5, 2, 3 }, cuda.null, half)
pin("parameters", values, half, report:sizeof "Span")

local x = cuda.zeros(2, "int32")
module:kernel("together"):launch({ grid = 2, block = 1, cooperative = true }, x)
pin("cooperative", x)
pin("freeing a module", module:free(), module)
