-- CUDA C as people paste it. Each source is compiled wherever there is NVRTC, and run on a GPU.
local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

local it_compiles = support.it_if(pcall(cuda.kernel, "__global__ void k() {}"), "needs NVRTC")
local ONE = { grid = 1, block = 1 }

-- The kernel takes only a double *, and has to write the expected values there.
local function check(expected, source, name)
  local kernel <close> = cuda.kernel(source, name)
  if support.on_gpu then
    local out = cuda.zeros(#expected)
    kernel:launch(ONE, out)
    data.same(expected, out, source)
  end
end

describe("pasted CUDA C", function()
  it_compiles("has what nvcc gives it without an include", function()
    check({ -math.huge, math.pi, 7, 3, 2147483647, 4 }, [[
constexpr float lowest = -INFINITY;
constexpr int rounded_up(int n, int by) { return (n + by - 1) / by; }
__global__ void k(double *out) {
  uint count = rounded_up(13, 2);
  out[0] = lowest, out[1] = M_PI, out[2] = count, out[3] = std::sqrt(9.0f), out[4] = INT_MAX;
  out[5] = offsetof(float2, y);
}]])
    check({ -math.huge, 0 / 0 }, [[
#include <math.h>
constexpr float lowest = -INFINITY, unknown = NAN;
__global__ void k(double *out) { out[0] = lowest, out[1] = unknown; }]])
  end)

  it_compiles("is compiled for the architecture that its flags name", function()
    local source =
      "__global__ void k(double *out) { *out = 750; static_assert(__CUDA_ARCH__ == %d); }"
    cuda.kernel(source:format(900), nil, { flags = { "-arch=sm_90a" } }):free()
    local ptx <close> =
      cuda.kernel(source:format(750), nil, { flags = { "--gpu-architecture=compute_75" } })
    if support.on_gpu then
      local out = cuda.zeros(1)
      ptx:launch(ONE, out)
      assert.equal(750, out[1])
    end
  end)

  support.it_if(support.on_delayed and pcall(cuda.kernel, "__global__ void k() {}"),
    "needs NVRTC and the delayed back end")("compiles for a GPU newer than NVRTC", function()
    assert.same({ "1\n", 0 }, { support.child [[
      require("cuda.delayed").pretend_capability(990)
      cuda.kernel "__global__ void k() { static_assert(__CUDA_ARCH__ >= 1200); }"
      local x = cuda.random(4)
      require("cuda.core").set_mode "compiled"
      local before = cuda.counters().compilations
      cuda.sum(x * x + 1)
      print(cuda.counters().compilations - before)
    ]] })
  end)

  it_compiles("keeps its own meanings for those names", function()
    check({ 3, 1, 5 }, [[
#ifndef M_PI
#define M_PI 3
#endif
typedef unsigned char uint;
const int INFINITY = 5;
__global__ void k(double *out) { out[0] = M_PI, out[1] = sizeof(uint), out[2] = INFINITY; }]])
    for _, spelling in ipairs { "unsigned long long", "unsigned long" } do
      check({ 8, math.huge },
        ("typedef %s uint64_t; typedef char int8_t;\n#include <stdint.h>\n"):format(spelling)
        .. "__global__ void k(double *out) {"
        .. "out[0] = sizeof(uint64_t) * sizeof(int8_t), out[1] = HUGE_VAL; }")
    end
  end)

  it_compiles("includes the usual C and C++ headers", function()
    check({ 2 ^ -23, 32767, 2 ^ -52, 1, 4 }, [[
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <time.h>
#include <type_traits>
template <class T> __device__ T precision() {
  static_assert(std::is_floating_point<T>::value, "floats only");
  return std::numeric_limits<T>::epsilon();
}
__global__ void k(double *out) {
  clock_t start = clock();
  assert(out);
  out[0] = FLT_EPSILON, out[1] = SHRT_MAX, out[2] = precision<double>();
  out[3] = clock() >= start, out[4] = std::max(3, 4);
}]])
  end)

  it_compiles("may use the older and rarer things that nvcc takes", function()
    check({ 1, 1, 3, 1, 16, 2 }, [[
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <limits.h>
#include <stdint.h>
#define T 2
typedef unsigned long long ulong;
__global__ void k(double *out) {
#if CUDA_VERSION >= 12000
  out[0] = 1;
#endif
#if LONG_MAX > INT_MAX && UINTPTR_MAX > UINT_MAX
  out[1] = 1;
#endif
  register int64_t three = 3;
  out[2] = max(three, 0L), out[3] = sizeof(uint_fast8_t), out[4] = sizeof(__int128);
  out[5] = std::min(T, 5);
}]])
  end)

  it_compiles("gets the compiler's own words for a mistake, even after warnings", function()
    support.raises('"flaot" is undefined', cuda.kernel, "__global__ void k(flaot *out) {}")
    support.raises('"oops" is undefined', cuda.kernel,
      "__global__ void k() {" .. ("{ int unused; }\n"):rep(200) .. "oops; }")
    support.raises("Thrust is for host code", cuda.kernel, "#include <thrust/device_vector.h>")
    support.raises("overloaded", cuda.kernel, "__global__ void k(int) {} __global__ void k() {}")
  end)

  it_compiles("uses CUB", function()
    local kernel <close> = cuda.kernel [[
#include <cub/cub.cuh>
extern "C" __global__ void block_sums(const float *in, float *out) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ typename Reduce::TempStorage room;
  float total = Reduce(room).Sum(in[blockIdx.x * 128 + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}]]
    if support.on_gpu then
      local x, out = cuda.range(1, 256, 1, "float32"), cuda.zeros(2, "float32")
      kernel:launch({ grid = 2, block = 128 }, x, out)
      assert.same(x:reshape({ 2, -1 }):sum(2):totable(), out:totable())
    end
  end)

  it_compiles("may have a byte-order mark, Windows' line ends and a web page's spaces", function()
    check({ 1 }, "\u{FEFF}__global__ void k(double *out) {\r\n\u{A0}\u{A0}*out = 1;\r\n}\r\n")
  end)

  it_compiles("has the kernels that the compiler sees", function()
    local by_macro =
      "#define KERNEL(name, n) __global__ void name##_kernel(double *out) { *out = n; }\n"
    check({ 2 }, by_macro .. "KERNEL(two, 2)")
    check({ 3 }, by_macro .. "KERNEL(two, 2) KERNEL(three, 3)", "three_kernel")
    support.raises("name one of two_kernel, three_kernel", cuda.kernel,
      by_macro .. "KERNEL(two, 2) KERNEL(three, 3)")
    support.raises("it has two_kernel", cuda.kernel, by_macro .. "KERNEL(two, 2)", "two")
    local current = "\n#endif\nnamespace { __global__ void k(double *out) { *out = 4; } }"
    check({ 4 }, "#if 0\n__global__ void old(int *out) {}" .. current)
    local kernel <close> = cuda.kernel("#if 0\n__global__ void k(int *older) {}" .. current)
    support.raises("parameter 'double *' of k", kernel.launch, kernel, 1, cuda.zeros(1, "int32"))
    support.raises('as in "fill<float>"', cuda.kernel,
      "template <class T> __global__ void fill(T *x) {}")
  end)

  it_compiles("says which host code to remove", function()
    local source = [[
#include <cstdio>
#include <vector>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
static int failures;
void check(cudaError_t status) { failures += status != 0; }

int main() {
  std::vector<float> host(8);
  twice<<<1, 8>>>(nullptr);
}]]
    local message = support.raises("it has host code. Remove", cuda.kernel, source)
    assert.matches("\n  line 4: static int failures;\n  line 5: void check.*"
      .. "\n  line 7: int main%(%) {$", message)
    support.raises("line 2 includes helper_cuda.h, which was not found; remove it", cuda.kernel,
      "\n#include <helper_cuda.h>\n" .. source)
  end)
end)

describe("a kernel's parameters", function()
  local SOURCE = [[
#include <cuda_fp16.h>
enum Mode { PLAIN, NEGATED = 5 };
enum class Size : unsigned char { SMALL = 200 };
struct Spring { char tag; double rest; const float *masses; };
__global__ void k(double *out, const float *bias, float3 shift, Mode mode, Size size, half gain,
                  Spring spring, const half *halves, float table[][8], const Spring *springs) {
  out[0] = bias ? *bias : -1, out[1] = shift.z, out[2] = mode + (int)size;
  out[3] = __half2float(gain);
  out[4] = spring.tag + spring.rest + spring.masses[1], out[5] = __half2float(halves[1]);
  out[6] = table[1][2], out[7] = springs[1].rest;
}]]
  local kernel

  local function arguments()
    local masses = cuda.array({ 1, 100 }, "float32")
    return {
      cuda.zeros(8), cuda.null, { 1, 2, 3.5 }, 5, 200, 0.5,
      string.pack("!bdj", 1, 20, masses:address()),
      cuda.array({ 0, 1.5 }, "float16"), cuda.range(1, 16, 1, "float32"),
      cuda.range(1, 6, 1, "float64"),
      masses = masses,
    }
  end

  lazy_setup(function() kernel = select(2, pcall(cuda.kernel, SOURCE)) end)

  support.it_on_gpu("take null, vectors, enums, halves, structs and rows", function()
    local given = arguments()
    local graph = cuda.graph(function() kernel:launch(ONE, table.unpack(given)) end)
    for _, run in ipairs { graph, function() kernel:launch(ONE, table.unpack(given)) end } do
      given[1]:fill(0)
      run()
      assert.same({ -1, 3.5, 205, 0.5, 121, 1.5, 11, 5 }, given[1]:totable())
    end
  end)

  it_compiles("are checked", function()
    for _, case in ipairs {
      { 2, nil, "array expected" }, { 3, { 1, 2 }, "list of 3 numbers expected" },
      { 3, 1, "list of 3" }, { 3, { 1, 2, "x" }, "at [3]" }, { 4, 0.5, "0.5 does not fit" },
      { 5, 256, "256 does not fit uint8" }, { 6, cuda.null, "parameter 'half gain'" },
      { 7, string.pack("bdj", 1, 2, 3), "24 bytes expected, padding included, got 17" },
      { 7, {}, "string of 24 bytes" }, { 8, cuda.zeros(2, "float32"), "float16 expected" },
      { 9, cuda.zeros(12, "float32"), "whole groups of 8" },
      { 9, cuda.zeros(8), "float32 expected" },
      { 10, cuda.zeros(5), "whole structs of 24 bytes" },
      { 10, cuda.zeros(25, "uint8"):slice(2), "not aligned to 8" },
    } do
      local given = arguments()
      given[case[1]] = case[2]
      support.raises(case[3], kernel.launch, kernel, ONE, table.unpack(given, 1, 10))
    end
    assert.same({ 24, 12, 32 },
      { kernel:sizeof "Spring", kernel:sizeof "float3", kernel:sizeof "float[8]" })
    support.raises("no complete type 'Sprung'", kernel.sizeof, kernel, "Sprung")
  end)

  it_compiles("take cuRAND's states", function()
    local module <close> = cuda.module [[
#include <curand_kernel.h>
__global__ void seed(curandState *states) { curand_init(1, threadIdx.x, 0, &states[threadIdx.x]); }
__global__ void draw(curandState *states, float *out) {
  out[threadIdx.x] = curand_uniform(&states[threadIdx.x]);
}]]
    local seed, draw = module:kernel "seed", module:kernel "draw"
    local states, out = cuda.alloc({ 256, seed:sizeof "curandState" }, "uint8"),
      cuda.zeros(256, "float32")
    assert.equal(48, #states[1])
    if support.on_gpu then
      seed:launch(256, states)
      draw:launch(256, states, out)
      assert.near(0.5, out:mean(), 0.1)
      assert.equal(256, #out:unique_values())
    end
  end)

  support.it_on_gpu("include a cooperative launch", function()
    local reverse = cuda.kernel [[
#include <cooperative_groups.h>
__global__ void reverse(int *x) {
  auto grid = cooperative_groups::this_grid();
  int held = x[grid.size() - 1 - grid.thread_rank()];
  grid.sync();
  x[grid.thread_rank()] = held;
}]]
    local x, size = cuda.range(1, 1024, 1, "int32"), { grid = 8, block = 128, cooperative = true }
    reverse:launch(size, x)
    assert.is_true(x:eq(cuda.range(1024, 1, -1)):all())
    cuda.graph(function() reverse:launch(size, x) end)()
    assert.is_true(x:eq(cuda.range(1, 1024)):all())
    size.grid = 1 << 20
    support.raises("a cooperative launch can have", reverse.launch, reverse, size, x)
    reverse:launch(1024, x)
    assert.is_true(x:eq(cuda.range(1024, 1, -1)):all())
    cuda.graph(function() reverse:launch({ grid = 8, block = 128, cooperative = false }, x) end)()
    assert.is_true(x:eq(cuda.range(1, 1024)):all())
    support.raises("a cooperative launch can have", reverse.launch, reverse, 1 << 28, x)
  end)

  it_compiles("are known to synchronise their grid, wherever they do", function()
    local source = [[
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__device__ __noinline__ int inner(int x) { cg::sync(cg::this_grid()); return x + 1; }
__device__ __noinline__ int outer(int x) { return inner(x) * 2; }
__device__ __noinline__ void handed(cg::grid_group grid) { grid.sync(); }
__device__ __noinline__ int other(int x) { if (x < 0) __trap(); return x; }
__device__ int (*chosen[])(int) = {inner, other};
extern "C" {
__global__ void direct() { cg::this_grid().sync(); }
__global__ void ranks(int *x) { x[cg::this_grid().thread_rank()] = other(sin(1.0 * *x)); }
__global__ void indirect(int *x) { *x = chosen[*x](1); }
__global__ void nested(int *x) { *x = outer(*x); }
__global__ void blocks() { cg::this_thread_block().sync(); printf("grid.sync()"); }
__global__ void passes() { handed(cg::this_grid()); }
__global__ void asks() { auto grid = cg::this_grid(); if (grid.is_valid()) grid.sync(); }
}]]
    for _, flags in ipairs { {}, { "-G" } } do
      local module <close> = cuda.module(source, { flags = flags })
      local found, syncs = {}, require("cuda.core").notes(module).grid_syncs
      for name in source:gmatch "__global__ void (%a+)" do found[name] = syncs[name] end
      local asks = flags[1] and true -- only the optimiser sees that it cannot trap
      assert.same({ direct = true, indirect = true, nested = true, passes = true, asks = asks },
        found)
    end
  end)
end)

describe("a module", function()
  local SOURCE = [[
typedef unsigned Count;
__constant__ float taps[4];
namespace tally { __device__ Count calls = 10; }
static __constant__ int offset;
__global__ void weigh(float *x) { x[threadIdx.x] = x[threadIdx.x] * taps[threadIdx.x] + offset; }
template <class T> __global__ void count(T by) { atomicAdd(&tally::calls, by); }
template __global__ void count<Count>(Count);
__global__ void twin(int *) {}
__global__ void twin(float *) {}]]

  it_compiles("compiles for all its kernels at once", function()
    local module <close> = cuda.module(SOURCE)
    assert.equal("module", cuda.type(module))
    assert.equal(0, costs(function()
      assert.equal("kernel", cuda.type(module:kernel "weigh"))
      assert.equal("kernel", cuda.type(module:kernel "count<unsigned int>"))
    end).compilations)
    assert.equal("kernel", cuda.type(module:kernel "count<Count>"))
    support.raises("add 'template __global__ void count<int>(...);'", module.kernel, module,
      "count<int>")
    support.raises("names no one kernel of the module; it has weigh", module.kernel, module, "twin")
    local kernel = module:kernel "weigh"
    support.raises("float32 expected, got float64", kernel.set, kernel, "taps", cuda.ones(2))
    support.raises("'taps' has 16 bytes, not 17", kernel.set, kernel, "taps", ("x"):rep(17))
    support.raises("no __constant__ or __device__ variable 'tops'", kernel.get, kernel, "tops")
  end)

  support.it_on_gpu("gives kernels that share its variables, and outlive it", function()
    local module = cuda.module(SOURCE)
    local weigh, count = module:kernel "weigh", module:kernel "count<Count>"
    module:free()
    local x, taps = cuda.ones(4, "float32"), cuda.range(1, 4, 1, "float32")
    count:set("taps", (taps * 2):flip())
    count:set("offset", string.pack("i", 100))
    weigh:launch(4, x)
    count:launch(3, 2)
    assert.same({ 108, 106, 104, 102 }, x:totable())
    assert.equal(16, (string.unpack("I", weigh:get "tally::calls")))
    local graph = cuda.graph(function() weigh:set("taps", taps:slice(1, 2)) end)
    taps:fill(9)
    graph()
    assert.equal(string.pack("ffff", 9, 9, 4, 2), weigh:get "taps")
    assert.equal(string.pack("I", 10), cuda.kernel(SOURCE, "weigh"):get "tally::calls")
  end)
end)
