/* Row words: making them from offsets or from a mask, and keeping what a mask marks. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/kernels/launch.cuh"

#define COUNTING_THREADS 512
#define IN_FLIGHT 8

static __global__ void __launch_bounds__(COUNTING_THREADS)
    total_words(const lc_row_word *words, int64_t count, int64_t share, int64_t *totals) {
  int64_t total = 0, end = lc_min(count, (blockIdx.x + 1) * share);
  lc_await_predecessor();
  for (int64_t i = blockIdx.x * share + threadIdx.x; i < end; i += COUNTING_THREADS)
    total += __popcll(words[i].ends);
  total = cub::BlockReduce<int64_t, COUNTING_THREADS>().Sum(total);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

static __global__ void __launch_bounds__(COUNTING_THREADS)
    number_words(lc_row_word *words, int64_t count, int64_t share, const int64_t *totals) {
  __shared__ int64_t inherited;
  int64_t before = 0, end = lc_min(count, (blockIdx.x + 1) * share);
  lc_await_predecessor();
  for (unsigned i = threadIdx.x; i < blockIdx.x; i += COUNTING_THREADS) before += totals[i];
  before = cub::BlockReduce<int64_t, COUNTING_THREADS>().Sum(before);
  if (threadIdx.x == 0) inherited = before;
  __syncthreads();
  before = inherited;
  for (int64_t first = blockIdx.x * share; first < end; first += COUNTING_THREADS) {
    int64_t i = first + threadIdx.x;
    int own = i < end ? __popcll(words[i].ends) : 0, all;
    cub::BlockScan<int, COUNTING_THREADS, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveSum(own, own, all);
    if (i < end) words[i].before = before + own;
    before += all;
    __syncthreads();
  }
}

/* Gives each word its `before`. */
static cudaError_t count_ends(lc_gpu *gpu, const lc_command *command, int64_t count) {
  lc_row_word *words = (lc_row_word *)command->operands[0].data;
  int64_t *totals = (int64_t *)command->scratch,
          share = lc_ceil_div(count, LC_WORD_TOTALS * COUNTING_THREADS) * COUNTING_THREADS;
  unsigned blocks = (unsigned)lc_ceil_div(count, share);
  cudaError_t status = blocks > 1 ? lc_launch(gpu, total_words, blocks, COUNTING_THREADS, words,
                                              count, share, totals)
                                  : cudaSuccess;
  return status
             ? status
             : lc_launch(gpu, number_words, blocks, COUNTING_THREADS, words, count, share, totals);
}

/* The first of a thread's IN_FLIGHT items, which are a block's threads apart. */
LC_DEVICE int64_t first_item() { return (int64_t)blockIdx.x * IN_FLIGHT * LC_BLOCK + threadIdx.x; }

/* A thread takes neighbouring rows, which mostly end in the same word. An empty row marks the end
   of the one before it again. */
static __global__ void mark_ends(lc_row_word *words, lc_row_index index) {
  int64_t first = lc_thread_number() * IN_FLIGHT, count = index.rows + 1 - first, word = 0;
  lc_await_predecessor();
  auto ends = lc_load_pack<IN_FLIGHT>(index.offsets + first, count >= IN_FLIGHT, count);
  unsigned long long bits = 0;
  for (int64_t end : ends.at) {
    if (end == 0) continue;
    if ((end - 1) >> 6 != word && bits)
      atomicOr((unsigned long long *)&words[word].ends, bits), bits = 0;
    word = (end - 1) >> 6;
    bits |= 1ull << ((end - 1) & 63);
  }
  if (bits) atomicOr((unsigned long long *)&words[word].ends, bits);
}

static __global__ void rank_rows(int64_t *ranked, lc_row_index index) {
  int64_t first = first_item(), ranks[IN_FLIGHT];
  lc_await_predecessor();
#pragma unroll
  for (int k = 0; k < IN_FLIGHT; k++) {
    int64_t row = lc_min(first + k * LC_BLOCK, index.rows - 1), start = index.offsets[row],
            rank = lc_ends_before(index.words, lc_min(start, index.size - 1));
    ranks[k] = start < index.offsets[row + 1] && row == first + k * LC_BLOCK ? rank : -1;
  }
#pragma unroll
  for (int k = 0; k < IN_FLIGHT; k++)
    if (ranks[k] >= 0) ranked[ranks[k]] = first + k * LC_BLOCK;
}

cudaError_t lc_gpu_plan_rows(lc_gpu *gpu, const lc_command *command) {
  const lc_row_index &index = command->index;
  lc_row_word *words = (lc_row_word *)command->operands[0].data;
  int64_t count = lc_ceil_div(index.size, 64);
  cudaError_t status = cudaMemsetAsync(words, 0, count * sizeof *words, gpu->stream);
  if (!status) status = lc_launch_each(gpu, mark_ends, index.rows / IN_FLIGHT + 1, words, index);
  if (!status) status = count_ends(gpu, command, count);
  if (status || command->count == 1) return status;
  return lc_launch_each(gpu, rank_rows, lc_ceil_div(index.rows, IN_FLIGHT),
                        (int64_t *)command->operands[1].data, index);
}

/* A thread packs 16 flags. The product moves the lowest bit of each of 8 bytes into the top one. */
static __global__ void pack_mask(lc_row_word *words, const uint8_t *mask, int64_t size) {
  int64_t number = lc_thread_number(), first = number * 16;
  lc_await_predecessor();
  if (first / 64 > size / 64) return;
  auto flags =
      lc_load_pack<16>(mask + first, first + 16 <= size && (uintptr_t)mask % 16 == 0, size - first);
  uint64_t eights[2];
  memcpy(eights, &flags, sizeof eights);
  /* Unset memory may hold any byte, which must not mark a place past the end. */
  constexpr uint64_t LOW = 0x7f7f7f7f7f7f7f7f;
  for (uint64_t &bytes : eights) bytes = ((((bytes & LOW) + LOW) | bytes) & ~LOW) >> 7;
  ((uint16_t *)&words[number / 4].ends)[number % 4] =
      (uint16_t)(eights[0] * 0x0102040810204080 >> 56 | eights[1] * 0x0102040810204080 >> 56 << 8);
}

cudaError_t lc_gpu_index_mask(lc_gpu *gpu, const lc_command *command) {
  int64_t size = command->shape.dim[0], count = size / 64 + 1;
  cudaError_t status =
      lc_launch_each(gpu, pack_mask, 4 * count, (lc_row_word *)command->operands[0].data,
                     (const uint8_t *)command->operands[1].data, size);
  return status ? status : count_ends(gpu, command, count);
}

template <class T>
__global__ void compact(T *out, const lc_row_word *words, const T *values, int64_t size) {
  int64_t first = first_item();
  lc_await_predecessor();
  T held[IN_FLIGHT];
  lc_row_word word[IN_FLIGHT];
#pragma unroll
  for (int k = 0; k < IN_FLIGHT; k++) {
    int64_t at = first + k * LC_BLOCK;
    held[k] = values && at < size ? values[at] : (T)(at + 1);
    word[k] = words[lc_min(at, size) >> 6];
  }
#pragma unroll
  for (int k = 0; k < IN_FLIGHT; k++)
    if (first + k * LC_BLOCK < size && word[k].ends >> threadIdx.x % 64 & 1)
      out[lc_ends_before(&word[k], threadIdx.x % 64)] = held[k];
}

cudaError_t lc_gpu_compact(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  int64_t size = command->shape.dim[0];
  return lc_with_width(lc_width(operands[0].dtype), [&](auto tag) {
    using T = LC_TYPE_OF(tag);
    return lc_launch_each(gpu, compact<T>, lc_ceil_div(size, IN_FLIGHT), (T *)operands[0].data,
                          (const lc_row_word *)operands[1].data,
                          command->count > 2 ? (const T *)operands[2].data : nullptr, size);
  });
}

static __global__ void count_before(int64_t *out, const lc_row_word *words,
                                    const int64_t *positions, int64_t count) {
  int64_t first = lc_thread_number() * LC_VEC4;
  lc_await_predecessor();
  if (first >= count) return;
  bool whole = first + LC_VEC4 <= count;
  auto places = lc_load_pack<LC_VEC4>(positions + first, whole, count - first);
  for (int64_t &place : places.at) place = lc_ends_before(words, place);
  lc_store_pack(out + first, places, whole, count - first);
}

cudaError_t lc_gpu_count_before(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  int64_t count = command->shape.dim[0];
  return lc_launch_each(gpu, count_before, lc_ceil_div(count, LC_VEC4), (int64_t *)operands[0].data,
                        (const lc_row_word *)operands[1].data, (const int64_t *)operands[2].data,
                        count);
}
