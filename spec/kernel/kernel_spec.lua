local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local support = require "spec.support"

local SCALE = [[
__global__ void scale(float *out, const float *in, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = factor * in[i];
}]]

local has_nvrtc, failure = pcall(cuda.kernel, SCALE)
local it_compiles = support.it_if(has_nvrtc, "needs NVRTC")

describe("compiling a kernel", function()
  it("works, or says that NVRTC is missing", function()
    local missing = not has_nvrtc
      and (failure:find "NVRTC was not found" or failure:find "without CUDA")
    assert.is_truthy(has_nvrtc or missing, tostring(failure))
    assert.is_true(has_nvrtc or not support.on_gpu)
  end)

  it_compiles("reports errors at the user's own line numbers", function()
    local message = support.raises("undeclared_thing", cuda.kernel, [[
#include <stdint.h>
__global__ void broken(int32_t *out) {
  *out = undeclared_thing;
}]])
    assert.matches("(3)", message, 1, true)
  end)

  it_compiles("needs a name only among several kernels", function()
    local two = SCALE .. '\nextern "C" __global__ void other(uint8_t *bytes, int64_t n) {}'
    assert.equal("kernel", cuda.type(cuda.kernel(two, "other")))
    support.raises("other", cuda.kernel, two)
    support.raises("absent", cuda.kernel, two, "absent")
    support.raises("__global__", cuda.kernel, "__device__ int one() { return 1; }")
  end)

  it_compiles("is not misled by comments or strings", function()
    local kernel <close> = cuda.kernel [[
// __global__ void first(int a) {}
/* __global__ void second(int a) {} */
__global__ void __launch_bounds__(256) third(int *__restrict__ a /* , int b */) {
  printf("__global__ void fourth(int a) {}");
}]]
    assert.equal("kernel", cuda.type(kernel))
  end)

  it_compiles("can include the toolkit's headers and C's", function()
    local kernel <close> = cuda.kernel [[
#include <stdint.h>
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <float.h>
#include <limits.h>
#include <math.h>
__global__ void k(float *x, uint64_t n) { *x = n > INT_MAX + UINT32_C(1) ? FLT_MAX : M_PI; }]]
    assert.equal("kernel", cuda.type(kernel))
  end)

  it_compiles("passes flags on", function()
    local source = "__global__ void k(int *out) { *out = ANSWER; }"
    assert.equal("kernel", cuda.type(cuda.kernel(source, { flags = { "-DANSWER=42" } })))
    support.raises("ANSWER", cuda.kernel, source)
    support.raises("options", cuda.kernel, source, "k", { options = {} })
  end)

  support.it_if(has_nvrtc and not support.on_gpu, "needs NVRTC and no GPU")(
    "is not enough to launch it",
    function()
      local kernel, x = cuda.kernel(SCALE), cuda.ones(4, "float32")
      support.raises("GPU", kernel.launch, kernel, 4, x, x, 2, 4)
    end
  )
end)

describe("launching a kernel", function()
  support.it_on_gpu("starts at least n threads, in order with other work", function()
    local scale = cuda.kernel(SCALE)
    for _, size in ipairs { 1, 255, 256, 257, 70001 } do
      local x = cuda.range(0, size, 1, "float32")
      local out = cuda.zeros(size, "float32")
      scale:launch(size, out, x:slice(2), 2, size)
      data.same(lists.of(size, function(i) return 2 * i + 1 end), out + 1, size)
    end
  end)

  support.it_on_gpu("checks arguments against the signature, and limits", function()
    local scale, x = cuda.kernel(SCALE), cuda.ones(4, "float32")
    local function refused(text, ...) support.raises(text, scale.launch, scale, ...) end
    refused("int n", 4, x, x, 2)
    refused("argument", 4, x, x, 2, 4, 5)
    refused("float *out", 4, cuda.ones(4), x, 2, 4)
    refused("float *out", 4, 1, x, 2, 4)
    refused("float factor", 4, x, x, x, 4)
    refused("int n", 4, x, x, 2, 1.5)
    refused("int n", 4, x, x, 2, 1 << 31)
    refused("contiguous", 2, x, x:slice(1, -1, { step = 2 }), 2, 2)
    refused("cpu", 4, x, x:to "cpu", 2, 4)
    for text, config in pairs {
      block = { grid = 1, block = { 32, 33 } },
      grid = { grid = { 1, 65536 }, block = 1 },
      shared = { grid = 1, block = 1, shared = 1 << 24 },
      threads = { grid = 1, block = 1, threads = 1 },
    } do
      refused(text, config, x, x, 2, 4)
    end
    scale:launch(4, x, x, 3, 4.0)
    assert.equal(12, x:sum())
    scale:free()
    refused("freed", 4, x, x, 2, 4)
  end)

  support.it_on_gpu("converts every kind of number", function()
    local out = cuda.zeros(8)
    cuda.kernel([[
#include <stdint.h>
extern "C" __global__ void k(double *out, int8_t a, double b, unsigned short c, long long d,
                             bool e, float f, size_t g, const uint32_t h) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = h;
}]]):launch({ grid = 1, block = 1 }, out, -5, 0.1, 65535, -(1 << 40), true, 2, 1 << 33, 1 << 31)
    data.same({ -5, 0.1, 65535, -(1 << 40), 1, 2, 1 << 33, 1 << 31 }, out)
  end)

  support.it_on_gpu("takes three dimensions and shared memory", function()
    local out = cuda.zeros(6, "int32")
    local kernel = cuda.kernel [[
__global__ void k(int *out) {
  extern __shared__ int staged[];
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
  staged[0] = gridDim.x, staged[1] = gridDim.y, staged[2] = gridDim.z;
  staged[3] = blockDim.x, staged[4] = blockDim.y, staged[5] = blockDim.z;
  for (int i = 0; i < 6; i++) out[i] = staged[i];
}]]
    kernel:launch({ grid = { 2, 3, 4 }, block = { 5, 6 }, shared = 24 }, out)
    assert.same({ 2, 3, 4, 5, 6, 1 }, out:totable())
  end)

  support.it_on_gpu("takes whole, aligned groups for float2", function()
    local swap = cuda.kernel [[
__global__ void swap(float2 *p) {
  p[threadIdx.x] = make_float2(p[threadIdx.x].y, p[threadIdx.x].x);
}]]
    local x, config = cuda.range(1, 4, 1, "float32"), { grid = 1, block = 2 }
    swap:launch(config, x)
    assert.same({ 2, 1, 4, 3 }, x:totable())
    support.raises("float2 *p", swap.launch, swap, config, x:slice(1, 3))
    support.raises("float2 *p", swap.launch, swap, config, x:slice(2, 3))
  end)

  support.it_on_gpu("takes rows for T **, and read-only arrays only as const", function()
    local source = [[
__global__ void firsts(int **rows, int *out) { out[threadIdx.x] = rows[threadIdx.x][0]; }
__global__ void reads(const int64_t *offsets, int *out) { out[0] = offsets[1]; }
__global__ void writes(int64_t *offsets) {}]]
    local firsts, two = cuda.kernel(source, "firsts"), { grid = 1, block = 2 }
    local j = cuda.jagged({ { 1, 2 }, { 3 } }, "int32")
    local matrix, out = j:pad(0), cuda.zeros(2, "int32")
    for _, rows in ipairs {
      j, matrix, { j[1]:copy(), j[2]:copy() }, cuda.pointers(j),
      cuda.pointers(matrix, { pinned = true }),
    } do
      firsts:launch(two, rows, out:fill(0))
      assert.same({ 1, 3 }, out:totable())
    end
    support.raises("int **rows", firsts.launch, firsts, two, j:astype "float32", out)
    cuda.kernel(source, "reads"):launch(1, j.offsets, out)
    assert.equal(2, out[1])
    local writes = cuda.kernel(source, "writes")
    support.raises("read-only", writes.launch, writes, 1, j.offsets)
  end)

  support.it_on_gpu("can be recorded in a graph, which keeps the kernel", function()
    local x = cuda.ones(4, "float32")
    local g = cuda.graph(function() cuda.kernel(SCALE):launch(4, x, x, 2, 4) end)
    collectgarbage()
    g()
    g()
    assert.equal(16, x:sum())
  end)

  support.it_on_gpu("prints by the time of exit", function()
    local output, status = support.child [[
      cuda.kernel('__global__ void k(int n) { printf("n is %d", n); }')
        :launch({ grid = 1, block = 1 }, 7)]]
    assert.equal(0, status, output)
    assert.matches("n is 7", output)
  end)

  support.it_on_gpu("prints by the time a reduction gives its number", function()
    local output = support.child [[
      local x = cuda.ones(9)
      local kernel = cuda.kernel '__global__ void k() { printf("kernel "); }'
      local graph = cuda.graph(function() kernel:launch(1) end)
      x:sum()
      kernel:launch(1)
      print(x:sum())
      graph()
      print(x:sum())]]
    assert.equal("kernel 9.0\nkernel 9.0\n", output)
  end)

  support.it_on_gpu("that faults gives one clear error and a quiet, clean exit", function()
    local output, status = support.child [[
      local x, pinned = cuda.ones(9), cuda.pinned(9)
      local graph = cuda.graph(function() return x + 1 end)
      cuda.kernel("__global__ void k() { __trap(); }"):launch(1)
      print(pcall(cuda.synchronize))
      print(pcall(cuda.ones, 9))
      x, pinned, graph = nil, nil, nil
      collectgarbage()
      cuda.use "cpu"
      print(cuda.ones(9):sum())]]
    assert.equal(0, status, output)
    assert.matches("^false\t[^\n]*cuda:0[^\n]*\nfalse\t[^\n]*cuda:0[^\n]*\n9%.0\n$", output)
  end)
end)
