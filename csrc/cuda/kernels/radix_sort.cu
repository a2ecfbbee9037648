/* Sorting long rows, by CUB's radix sort. Each type that it is used with is slow to compile, so
   there are three: one row of float32 values; words that each hold a row's number, a key and a
   position; and where those do not fit, one row of 64-bit keys with their positions. */
#include <cub/device/device_radix_sort.cuh>

#include "cuda/common/vec4.cuh"
#include "cuda/kernels/launch.cuh"
#include "shared/sort_key.h"

#define LONG_ROW (1 << 15) /* shorter ones are merged in fewer passes than they have digits */
#define MANY_VALUES (1 << 20)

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
  return work.dtype == LC_FLOAT32 && !work.indices && work.index.rows == 1;
}

static int bits_to_count(int64_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

static int bits_in_word(const job &work) {
  return bits_to_count(work.index.rows) + 8 * lc_width(work.dtype) +
         bits_to_count(work.index.length);
}

static bool sorts_words(const job &work) { return !work.index.offsets && bits_in_word(work) <= 64; }

/* The scratch memory holds arrays of this size, and then CUB's own storage. */
static size_t array_bytes(const job &work) {
  return (size_t)lc_ceil_div(work.index.size * (sorts_floats(work) ? 4 : 8), 256) * 256;
}
static size_t all_array_bytes(const job &work) {
  return array_bytes(work) * (sorts_floats(work) ? 1 : sorts_words(work) ? 2 : 4);
}

/* CUB orders NaNs by their sign, so they lose it. To descend, the values are negated. */
static __global__ void turn_floats(uint32_t *out, const uint32_t *in, int64_t size, bool clear_nans,
                                   bool negate) {
  constexpr uint32_t SIGN = 0x80000000, INFINITE = 0x7f800000;
  int64_t first = lc_thread_number() * LC_VEC4, count = size - first;
  lc_await_predecessor();
  auto bits = lc_load_pack<LC_VEC4>(in + first, count >= LC_VEC4 && (uintptr_t)in % 16 == 0, count);
  for (uint32_t &x : bits.at)
    x = (clear_nans && (x & ~SIGN) > INFINITE ? x & ~SIGN : x) ^ (negate ? SIGN : 0);
  lc_store_pack(out + first, bits, count >= LC_VEC4, count);
}

static cudaError_t sort_floats(lc_gpu *gpu, const job &work, char *scratch, size_t storage_bytes) {
  int64_t size = work.index.size, vec4s = lc_ceil_div(size, LC_VEC4);
  cub::DoubleBuffer<float> keys((float *)work.out, (float *)scratch);
  cudaError_t status = lc_launch_each(gpu, turn_floats, vec4s, (uint32_t *)work.out,
                                      (const uint32_t *)work.in, size, true, work.descending);
  if (!status)
    status = cub::DeviceRadixSort::SortKeys(scratch + all_array_bytes(work), storage_bytes, keys,
                                            size, 0, 32, gpu->stream);
  if (status || (keys.Current() == work.out && !work.descending)) return status;
  return lc_launch_each(gpu, turn_floats, vec4s, (uint32_t *)work.out,
                        (const uint32_t *)keys.Current(), size, false, work.descending);
}

/* Fills place `i` of the result with the element at that position of the row from `start`. */
LC_DEVICE void deliver(const job &work, int64_t i, int64_t start, int64_t position) {
  lc_dtype bits = lc_bits_dtype(work.dtype);
  if (work.indices) ((int64_t *)work.out)[i] = position + 1;
  else lc_store_integer(work.out, bits, i, lc_load_integer(work.in, bits, start + position));
}

static __global__ void make_words(job work, uint64_t *words, int position_bits) {
  int64_t i = lc_thread_number(), row = i, position = lc_divide(row, work.index.length);
  lc_await_predecessor();
  if (i >= work.index.size) return;
  uint64_t high = row > 0 ? (uint64_t)row << 8 * lc_width(work.dtype) : 0;
  words[i] = (high | lc_sort_key(work.in, work.dtype, i, work.descending)) << position_bits |
             (uint64_t)position;
}

static __global__ void read_words(job work, const uint64_t *words, int position_bits,
                                  int64_t each) {
  int64_t i = lc_thread_number(), row = i, place = lc_divide(row, each),
          start = row * work.index.length;
  lc_await_predecessor();
  if (row >= work.index.rows) return;
  deliver(work, i, start, (int64_t)(words[start + place] & (((uint64_t)1 << position_bits) - 1)));
}

/* The sort is stable, so the positions need no passes. */
static cudaError_t sort_words(lc_gpu *gpu, const job &work, char *scratch, size_t storage_bytes) {
  int64_t size = work.index.size, each = work.limit ? work.limit : work.index.length;
  int position_bits = bits_to_count(work.index.length);
  cub::DoubleBuffer<uint64_t> words((uint64_t *)scratch, (uint64_t *)(scratch + array_bytes(work)));
  cudaError_t status = lc_launch_each(gpu, make_words, size, work, words.Current(), position_bits);
  if (!status)
    status = cub::DeviceRadixSort::SortKeys(scratch + all_array_bytes(work), storage_bytes, words,
                                            size, position_bits, bits_in_word(work), gpu->stream);
  return status ? status
                : lc_launch_each(gpu, read_words, work.index.rows * each, work, words.Current(),
                                 position_bits, each);
}

static __global__ void make_keys(job work, uint64_t *keys, int64_t *positions) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i >= work.index.size) return;
  keys[i] = lc_sort_key(work.in, work.dtype, i, work.descending);
  positions[i] = i;
}

static __global__ void gather(job work, const int64_t *positions, int64_t count) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i < count) deliver(work, i, 0, positions[i]);
}

static cudaError_t sort_pairs(lc_gpu *gpu, const job &work, char *scratch, size_t storage_bytes) {
  size_t bytes = array_bytes(work);
  int64_t size = work.index.size, count = work.limit ? work.limit : size;
  cub::DoubleBuffer<uint64_t> keys((uint64_t *)scratch, (uint64_t *)(scratch + bytes));
  cub::DoubleBuffer<int64_t> positions((int64_t *)(scratch + 2 * bytes),
                                       (int64_t *)(scratch + 3 * bytes));
  cudaError_t status =
      lc_launch_each(gpu, make_keys, size, work, keys.Current(), positions.Current());
  if (!status)
    status =
        cub::DeviceRadixSort::SortPairs(scratch + all_array_bytes(work), storage_bytes, keys,
                                        positions, size, 0, 8 * lc_width(work.dtype), gpu->stream);
  return status ? status : lc_launch_each(gpu, gather, count, work, positions.Current(), count);
}

bool lc_gpu_sorts_by_merging(const lc_command *command) {
  job work = job_for(command);
  if (work.index.rows > 1)
    return !sorts_words(work) || work.index.length < LONG_ROW || work.index.size < MANY_VALUES;
  return work.index.offsets && !sorts_floats(work);
}

cudaError_t lc_gpu_sort_scratch(const lc_command *command, size_t *bytes) {
  job work = job_for(command);
  cub::DoubleBuffer<float> floats;
  cub::DoubleBuffer<uint64_t> keys;
  cub::DoubleBuffer<int64_t> positions;
  cudaError_t status =
      sorts_floats(work) ? cub::DeviceRadixSort::SortKeys(nullptr, *bytes, floats, work.index.size)
      : sorts_words(work)
          ? cub::DeviceRadixSort::SortKeys(nullptr, *bytes, keys, work.index.size)
          : cub::DeviceRadixSort::SortPairs(nullptr, *bytes, keys, positions, work.index.size);
  *bytes += all_array_bytes(work);
  return status;
}

cudaError_t lc_gpu_sort_rows(lc_gpu *gpu, const lc_command *command) {
  if (lc_gpu_can_select(command)) return lc_gpu_select(gpu, command);
  if (lc_gpu_sorts_by_merging(command)) return lc_gpu_merge_sort(gpu, command);
  job work = job_for(command);
  return (sorts_floats(work)  ? sort_floats
          : sorts_words(work) ? sort_words
                              : sort_pairs)(gpu, work, (char *)command->scratch,
                                            command->scratch_bytes - all_array_bytes(work));
}
