/* A product of float32 with few results and long sums, such as the covariances of a few columns.
   cuBLAS gives it too few blocks, with tiles that are mostly empty. Here each block takes a share
   of the terms, and a second kernel adds the blocks' totals. */
#include "cuda/common/async_copy.cuh"
#include "cuda/common/vec4.cuh"
#include "cuda/kernels/launch.cuh"

#define MOST_BLOCKS 1024
#define SLAB_BYTES (10 << 10)

/* A factor has `side` lines of terms. A slab holds so many terms of each, line beside line. */
struct factor {
  const float *data;
  int64_t line_stride, term_stride;
  int side, side_bits;

  __host__ __device__ int pitch() const { return (1 << side_bits) + LC_VEC4; }
  __host__ __device__ int vec4s() const { return (side + LC_VEC4 - 1) / LC_VEC4; }

  __device__ void load(float *slab, int64_t first, int term_bits, int64_t depth) const {
    int terms = (int)lc_min(depth - first, 1 << term_bits);
    const float *start = data + first * term_stride;
    for (int i = threadIdx.x; i < 1 << (side_bits + term_bits); i += LC_BLOCK) {
      int line = term_stride == 1 ? i >> term_bits : i & ((1 << side_bits) - 1),
          term = term_stride == 1 ? i & ((1 << term_bits) - 1) : i >> side_bits;
      float &place = slab[term * pitch() + line];
      if (line < side && term < terms)
        lc_fetch(place, start + line * line_stride + term * term_stride);
      else place = 0;
    }
  }
};

struct product {
  factor left, right;
  int64_t depth;
  int term_bits;
  float *totals; /* for each result, those of the blocks */
};

/* A thread has four by four results, and a team of threads has them all. Teams take terms in turn.
 */
static __global__ void __launch_bounds__(LC_BLOCK) sum_shares(const __grid_constant__ product job) {
  constexpr int SLAB = SLAB_BYTES / sizeof(float);
  __shared__ lc_vec4<float> slabs[2][SLAB / LC_VEC4];
  static_assert(SLAB >= LC_BLOCK * LC_VEC4, "the teams join their sums there");
  int size = job.left.vec4s() * job.right.vec4s(), teams = LC_BLOCK / size,
      team = threadIdx.x / size, own = threadIdx.x % size, down = own / job.right.vec4s(),
      across = own % job.right.vec4s(), terms = team < teams ? 1 << job.term_bits : 0;
  lc_vec4<float> sums[LC_VEC4] = {};
  lc_await_predecessor();
  for (int64_t share = blockIdx.x; share << job.term_bits < job.depth; share += gridDim.x) {
    job.left.load(slabs[0]->at, share << job.term_bits, job.term_bits, job.depth);
    job.right.load(slabs[1]->at, share << job.term_bits, job.term_bits, job.depth);
    lc_await_fetches();
    __syncthreads();
    for (int term = team; term < terms; term += teams) {
      lc_vec4<float> a = slabs[0][term * (job.left.pitch() / LC_VEC4) + down],
                     b = slabs[1][term * (job.right.pitch() / LC_VEC4) + across];
#pragma unroll
      for (int i = 0; i < LC_VEC4 * LC_VEC4; i++)
        sums[i / LC_VEC4].at[i % LC_VEC4] =
            fmaf(a.at[i / LC_VEC4], b.at[i % LC_VEC4], sums[i / LC_VEC4].at[i % LC_VEC4]);
    }
    __syncthreads();
  }
  lc_vec4<float> *room = slabs[0];
#pragma unroll
  for (int i = 0; i < LC_VEC4; i++) {
    room[threadIdx.x] = sums[i];
    __syncthreads();
    int place = threadIdx.x / LC_VEC4, k = threadIdx.x % LC_VEC4,
        row = place / job.right.vec4s() * LC_VEC4 + i,
        column = place % job.right.vec4s() * LC_VEC4 + k;
    if (row < job.left.side && column < job.right.side) {
      float total = 0;
      for (int each = 0; each < teams; each++) total += room[each * size + place].at[k];
      job.totals[(row * job.right.side + column) * gridDim.x + blockIdx.x] = total;
    }
    __syncthreads();
  }
}

/* A warp takes each result. */
static __global__ void join_shares(float *out, const float *totals, int results, int blocks) {
  int result = (int)(lc_thread_number() / LC_WARP), lane = threadIdx.x % LC_WARP;
  lc_await_predecessor();
  if (result >= results) return;
  float total = 0;
#pragma unroll 8
  for (int i = lane; i < blocks; i += LC_WARP) total += totals[result * blocks + i];
  for (int step = LC_WARP / 2; step > 0; step /= 2) total += __shfl_down_sync(~0u, total, step);
  if (lane == 0) out[result] = total;
}

static factor factor_of(const lc_operand &operand, int64_t side, int along) {
  int bits = 2;
  while (1 << bits < side) bits++;
  return {(const float *)operand.data, operand.stride[1 - along], operand.stride[along], (int)side,
          bits};
}

cudaError_t lc_gpu_deep_matmul(lc_gpu *gpu, const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  product job = {factor_of(command->operands[1], mnk[0], 1),
                 factor_of(command->operands[2], mnk[1], 0), mnk[2]};
  while ((lc_max(job.left.pitch(), job.right.pitch()) * sizeof(float)) << (job.term_bits + 1) <=
         SLAB_BYTES)
    job.term_bits++;
  int blocks = (int)lc_min(lc_ceil_div(mnk[2], 1 << job.term_bits), MOST_BLOCKS);
  job.totals = (float *)command->scratch;
  int results = (int)(mnk[0] * mnk[1]);
  cudaError_t status = lc_launch(gpu, sum_shares, blocks, LC_BLOCK, job);
  return status ? status
                : lc_launch_each(gpu, join_shares, results * LC_WARP,
                                 (float *)command->operands[0].data, job.totals, results, blocks);
}

bool lc_gpu_is_deep_matmul(const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  return command->kind == LC_MATMUL && mnk[3] == 1 &&
         lc_is_deep_product(mnk[0], mnk[1], mnk[2], command->operands[1].dtype);
}

size_t lc_gpu_deep_matmul_scratch(const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  return (size_t)(mnk[0] * mnk[1]) * MOST_BLOCKS * sizeof(float);
}
