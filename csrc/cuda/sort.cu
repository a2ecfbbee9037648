/* Sorting, by CUB's radix sort. Each type that it is used with is slow to compile, so there are
   two: float32 values alone, and for everything else 64-bit keys with their positions. */
#include <cub/device/device_radix_sort.cuh>

#include "cuda/launch.cuh"
#include "shared/sort_key.h"

struct job {
  lc_row_index index;
  const void *in;
  void *out;
  lc_dtype dtype;
  bool descending, indices;
  int64_t limit;
};

static job job_for(const lc_command *command) {
  return {command->index,
          command->operands[1].data,
          command->operands[0].data,
          command->operands[1].dtype,
          command->as.sort.descending,
          command->as.sort.indices,
          command->as.sort.limit};
}

static bool sorts_floats(const job &work) {
  return work.dtype == LC_FLOAT32 && work.index.rows == 1 && !work.indices;
}

/* The scratch memory holds arrays of this size, and then CUB's own storage. */
static size_t array_bytes(const job &work) {
  return (size_t)lc_ceil_div(work.index.size * (sorts_floats(work) ? 4 : 8), 256) * 256;
}
static size_t all_array_bytes(const job &work) {
  return array_bytes(work) * (sorts_floats(work) ? 1 : 4);
}

/* CUB orders NaNs by their sign, so they lose it. To descend, the values are negated. */
static __global__ void turn_floats(uint32_t *out, const uint32_t *in, int64_t size, bool clear_nans,
                                   bool negate) {
  constexpr uint32_t SIGN = 0x80000000, INFINITE = 0x7f800000;
  int64_t first = lc_thread_number() * LC_QUAD, count = size - first;
  lc_await_predecessor();
  auto bits = lc_load_pack<LC_QUAD>(in + first, count >= LC_QUAD && (uintptr_t)in % 16 == 0, count);
  for (uint32_t &x : bits.at)
    x = (clear_nans && (x & ~SIGN) > INFINITE ? x & ~SIGN : x) ^ (negate ? SIGN : 0);
  lc_store_pack(out + first, bits, count >= LC_QUAD, count);
}

static cudaError_t sort_floats(lc_gpu *gpu, const job &work, char *scratch, size_t storage_bytes) {
  int64_t size = work.index.size, quads = lc_ceil_div(size, LC_QUAD);
  cub::DoubleBuffer<float> keys((float *)work.out, (float *)scratch);
  cudaError_t status = lc_launch_each(gpu, turn_floats, quads, (uint32_t *)work.out,
                                      (const uint32_t *)work.in, size, true, work.descending);
  if (!status)
    status = cub::DeviceRadixSort::SortKeys(scratch + all_array_bytes(work), storage_bytes, keys,
                                            size, 0, 32, gpu->stream);
  if (status || (keys.Current() == work.out && !work.descending)) return status;
  return lc_launch_each(gpu, turn_floats, quads, (uint32_t *)work.out,
                        (const uint32_t *)keys.Current(), size, false, work.descending);
}

/* The row's rank goes above the value where there is room, so that one sort does all the rows. */
static __global__ void key_by_value(job work, uint64_t *keys, int64_t *positions, bool with_rank) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i >= work.index.size) return;
  uint64_t rank = with_rank ? (uint64_t)lc_rank_at(&work.index, i) << 8 * lc_width(work.dtype) : 0;
  keys[i] = rank | lc_sort_key(work.in, work.dtype, i, work.descending);
  positions[i] = i;
}

static __global__ void key_by_rank(job work, uint64_t *keys, const int64_t *positions) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i < work.index.size) keys[i] = (uint64_t)lc_rank_at(&work.index, positions[i]);
}

static __global__ void gather(job work, const int64_t *positions) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i >= work.index.size) return;
  lc_dtype bits = lc_bits_dtype(work.dtype);
  if (!work.indices)
    return lc_store_integer(work.out, bits, i, lc_load_integer(work.in, bits, positions[i]));
  int64_t row = lc_row_at(&work.index, i), start = lc_row_start(&work.index, row);
  if (work.limit == 0 || i - start < work.limit)
    ((int64_t *)work.out)[work.limit ? row * work.limit + i - start : i] = positions[i] - start + 1;
}

static cudaError_t sort_pairs(lc_gpu *gpu, const job &work, char *scratch, size_t storage_bytes) {
  size_t bytes = array_bytes(work);
  int64_t size = work.index.size;
  cub::DoubleBuffer<uint64_t> keys((uint64_t *)scratch, (uint64_t *)(scratch + bytes));
  cub::DoubleBuffer<int64_t> positions((int64_t *)(scratch + 2 * bytes),
                                       (int64_t *)(scratch + 3 * bytes));
  auto sort = [&](int bits) {
    return cub::DeviceRadixSort::SortPairs(scratch + all_array_bytes(work), storage_bytes, keys,
                                           positions, size, 0, bits, gpu->stream);
  };
  int value_bits = 8 * lc_width(work.dtype),
      rank_bits = work.index.rows > 1 ? 64 - __builtin_clzll(work.index.rows - 1) : 0;
  bool together = value_bits + rank_bits <= 64;

  cudaError_t status = lc_launch_each(gpu, key_by_value, size, work, keys.Current(),
                                      positions.Current(), together && rank_bits > 0);
  if (!status) status = sort(value_bits + (together ? rank_bits : 0));
  if (!status && !together)
    status = lc_launch_each(gpu, key_by_rank, size, work, keys.Current(), positions.Current());
  if (!status && !together) status = sort(rank_bits);
  return status ? status : lc_launch_each(gpu, gather, size, work, positions.Current());
}

cudaError_t lc_gpu_sort_scratch(const lc_command *command, size_t *bytes) {
  job work = job_for(command);
  cub::DoubleBuffer<float> floats;
  cub::DoubleBuffer<uint64_t> keys;
  cub::DoubleBuffer<int64_t> positions;
  cudaError_t status =
      sorts_floats(work)
          ? cub::DeviceRadixSort::SortKeys(nullptr, *bytes, floats, work.index.size)
          : cub::DeviceRadixSort::SortPairs(nullptr, *bytes, keys, positions, work.index.size);
  *bytes += all_array_bytes(work);
  return status;
}

cudaError_t lc_gpu_sort(lc_gpu *gpu, const lc_command *command) {
  job work = job_for(command);
  return (sorts_floats(work) ? sort_floats : sort_pairs)(
      gpu, work, (char *)command->scratch, command->scratch_bytes - all_array_bytes(work));
}
