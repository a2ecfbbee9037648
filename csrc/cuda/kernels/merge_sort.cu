/* Sorting within rows. Each block sorts the pieces of rows that lie in one tile. A row that crosses
   tiles then has its pieces merged in pairs, to and fro between two copies of the data, and starts
   in the one from which its last pass leads to the result. A short one is sorted afresh instead. */
#include <cub/block/block_merge_sort.cuh>

#include <utility>

#include "cuda/common/fold_rows.cuh"
#include "cuda/kernels/launch.cuh"
#include "shared/sort_key.h"

#define EACH 9 /* an odd number keeps neighbouring threads in different banks */
#define TILE (EACH * LC_BLOCK)
#define WORDS (TILE / LC_WARP)
#define PLACE_BITS 12
#define ROUND 4
#define SHORT_PIECE 96 /* up to here, counting a value's betters is quicker than merging */
#define MERGING_BLOCKS 1024

/* A thread's value in turn `k` is number `i` of the tile. */
#define EACH_VALUE \
  _Pragma("unroll") for (unsigned k = 0, i = threadIdx.x; k < EACH; k++, i += LC_BLOCK)

struct span {
  int64_t start, end;
};

struct sorting {
  lc_row_index index;
  const void *in;
  void *values[2];
  int64_t *places[2]; /* null unless the result is indices */
  span *edges;        /* the rows of each tile's first and last value */
  int *most_passes;
  int64_t tiles;
  lc_key_rule rule;
  int width;
};

static __host__ __device__ int passes_over(uint64_t boundaries) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(boundaries);
#else
  return boundaries ? 64 - __builtin_clzll(boundaries) : 0;
#endif
}

LC_DEVICE bool is_short(span row) { return row.end - row.start <= SHORT_PIECE; }

LC_DEVICE int passes_for(span row) {
  return is_short(row) ? 0 : passes_over((row.end - 1) / TILE - row.start / TILE);
}

template <class Key> LC_DEVICE Key bits_at(const sorting &job, const void *values, int64_t i) {
  if (sizeof(Key) == 8 || job.width == 4) return ((const Key *)values)[i];
  return job.width == 2 ? ((const uint16_t *)values)[i] : ((const uint8_t *)values)[i];
}

template <class Key> LC_DEVICE Key key_of(const sorting &job, Key bits) {
  return LC_KEY(Key, bits, job.rule);
}

template <class Key>
LC_DEVICE void deliver(const sorting &job, int passes_left, int64_t i, Key bits, int64_t place) {
  void *values = job.values[passes_left & 1];
  if (job.places[0]) job.places[passes_left & 1][i] = place;
  if (job.places[0] && passes_left == 0) return;
  if (sizeof(Key) == 8 || job.width == 4) ((Key *)values)[i] = bits;
  else if (job.width == 2) ((uint16_t *)values)[i] = (uint16_t)bits;
  else ((uint8_t *)values)[i] = (uint8_t)bits;
}

LC_DEVICE span row_around(const lc_row_index &index, int64_t position) {
  int64_t row = lc_row_at(&index, position);
  return {lc_row_start(&index, row), lc_row_start(&index, row + 1)};
}

/* Where the pieces of rows start in a tile, with a word of ends for each warp's 32 values. */
struct pieces {
  struct alignas(8) {
    unsigned ends, from; /* the latter is of the piece that reaches in from outside */
  } words[WORDS];
  span edges[2];
  int passes[2];

  /* The whole block calls it. */
  __device__ void find(const lc_row_index &index, int64_t start, int count) {
    int word = threadIdx.x, side = LC_BLOCK - 1 - threadIdx.x;
    int64_t first = start + word * LC_WARP;
    if (word < WORDS) words[word].ends = lc_ends_from<LC_WARP>(index, first);
    if (side < 2)
      passes[side] = passes_for(edges[side] = row_around(index, start + side * (count - 1)));
    __syncthreads();
    if (word < WORDS) {
      int below = word - 1;
      while (below >= 0 && !words[below].ends) below--;
      words[word].from = below < 0 ? 0 : (below + 1) * LC_WARP - __clz(words[below].ends);
    }
    __syncthreads();
  }

  /* Of the piece that holds this thread's value in turn `k`. */
  __device__ unsigned start_of(unsigned k) const {
    auto [ends, from] = words[k * (LC_BLOCK / LC_WARP) + threadIdx.x / LC_WARP];
    unsigned below = ends & ((1u << threadIdx.x % LC_WARP) - 1);
    return below ? k * LC_BLOCK + (threadIdx.x | (LC_WARP - 1)) + 1 - __clz(below) : from;
  }
};

/* A carry is cheaper to add up than the result of a comparison. */
template <class Item> LC_DEVICE void count_if_greater(unsigned &count, Item a, Item b) {
  if constexpr (sizeof(Item) > 8) count += a > b;
  else
    asm("{ .reg .u64 sum; add.cc.u64 sum, %1, %2; addc.u32 %0, %0, 0; }"
        : "+r"(count)
        : "l"(a), "l"(~b));
}

/* An item is the start of its piece, its key and its own place, so no two are equal. */
template <class Key>
__global__ void __launch_bounds__(LC_BLOCK) sort_tiles(const __grid_constant__ sorting job) {
  using Item = std::conditional_t<sizeof(Key) == 4, uint64_t, unsigned __int128>;
  using Sorter = cub::BlockMergeSort<Item, LC_BLOCK, EACH>;
  constexpr int PIECE_AT = 8 * sizeof(Key) + PLACE_BITS;
  __shared__ union {
    typename Sorter::TempStorage sorter;
    alignas(16) Item items[TILE + ROUND];
  } room;
  __shared__ pieces tile;
  int64_t start = (int64_t)blockIdx.x * TILE;
  unsigned count = (unsigned)lc_min(TILE, job.index.size - start), longest = 0;
  bool is_plain = count == TILE && job.width == sizeof(Key);
  Key bits[EACH];
  lc_await_predecessor();
  if (is_plain) EACH_VALUE bits[k] = ((const Key *)job.in + start + threadIdx.x)[k * LC_BLOCK];
  else EACH_VALUE bits[k] = i < count ? bits_at<Key>(job, job.in, start + i) : 0;
  if (threadIdx.x < ROUND) room.items[TILE + threadIdx.x] = ~(Item)0;
  tile.find(job.index, start, count);
  EACH_VALUE {
    unsigned from = i < count ? tile.start_of(k) : i;
    longest = max(longest, i - from);
    room.items[i] = (Item)from << PIECE_AT | (Item)key_of(job, bits[k]) << PLACE_BITS | i;
  }
  const int *passes = tile.passes;
  if (threadIdx.x < 2) job.edges[2 * blockIdx.x + threadIdx.x] = tile.edges[threadIdx.x];
  if (threadIdx.x == 0 && passes[1] > 0) atomicMax(job.most_passes, passes[1]);
  is_plain &= !job.places[0] && passes[0] + passes[1] == 0;
  auto move = [&](Key value, Item item, unsigned place) {
    unsigned source = item % (1 << PLACE_BITS), from = item >> PIECE_AT;
    if (is_plain) ((Key *)job.values[0] + start)[place] = value;
    else if (source < count)
      deliver(job,
              from == 0                             ? passes[0]
              : start + from == tile.edges[1].start ? passes[1]
                                                    : 0,
              start + place, value,
              start + source + 1 - (from == 0 ? tile.edges[0].start : start + from));
  };

  if (!__syncthreads_or(longest >= SHORT_PIECE)) {
    EACH_VALUE {
      /* What comes before the piece is less and what follows is greater, so both may be counted. */
      Item own = room.items[i];
      unsigned from = own >> PIECE_AT, end = from & ~1u, greater = 0;
      lc_pack<Item, ROUND> others;
#pragma unroll 1
      do {
        others = (const lc_pack<Item, ROUND> &)room.items[end];
        end += ROUND;
        for (Item other : others.at) count_if_greater(greater, other, own);
      } while ((unsigned)(others.at[ROUND - 1] >> PIECE_AT) <= from);
      move(bits[k], own, end - 1 - greater);
    }
    return;
  }
  Item items[EACH];
  EACH_VALUE items[k] = room.items[threadIdx.x * EACH + k];
  __syncthreads();
  Sorter(room.sorter).Sort(items, [](const Item &a, const Item &b) { return a < b; });
  __syncthreads();
  EACH_VALUE room.items[threadIdx.x * EACH + k] = items[k];
  __syncthreads();
  EACH_VALUE {
    Item item = room.items[i];
    if (i < count)
      move(bits_at<Key>(job, job.in, start + (unsigned)item % (1 << PLACE_BITS)), item, i);
  }
}

/* A warp takes the row that leaves a tile, if it is short. */
template <class Key> __global__ void sort_across(const __grid_constant__ sorting job) {
  int64_t tile = lc_thread_number() / LC_WARP;
  lc_await_predecessor();
  if (tile >= job.tiles) return;
  span row = job.edges[2 * tile + 1];
  if (!is_short(row) || row.end <= (tile + 1) * TILE) return;
  for (int64_t i = row.start + threadIdx.x % LC_WARP; i < row.end; i += LC_WARP) {
    Key bits = bits_at<Key>(job, job.in, i), own = key_of(job, bits);
    int64_t place = row.start;
    for (int64_t other = row.start; other < row.end; other++) {
      Key key = key_of(job, bits_at<Key>(job, job.in, other));
      place += other < i ? key <= own : key < own;
    }
    deliver(job, 0, place, bits, i - row.start + 1);
  }
}

/* How many of the first `count` merged values come from the left. A warp probes 32 places at
   once. */
template <class Key>
LC_DEVICE int64_t share_of_left(const sorting &job, const void *values, span left, span right,
                                int64_t count) {
  int64_t low = lc_max(0, count - (right.end - right.start)),
          high = lc_min(count, left.end - left.start);
  while (low < high) {
    int64_t step = lc_ceil_div(high - low, LC_WARP), i = low + threadIdx.x % LC_WARP * step;
    int taken = __popc(__ballot_sync(
        ~0u, i < high && key_of(job, bits_at<Key>(job, values, left.start + i)) <=
                             key_of(job, bits_at<Key>(job, values, right.start + count - 1 - i))));
    high = lc_min(high, low + taken * step);
    low += taken ? (taken - 1) * step + 1 : 0;
  }
  return low;
}

/* Fills the row's part of one tile. Each value finds its place by searching the other side. */
template <class Key>
LC_DEVICE void merge_into(const sorting &job, int64_t tile, span row, int pass, Key *keys,
                          int64_t *shares) {
  int passes_left = passes_for(row) - pass;
  if (passes_left <= 0) return;
  const void *values = job.values[passes_left & 1];
  const int64_t *places = job.places[passes_left & 1];
  int64_t run = (int64_t)TILE << pass,
          corner = (tile - ((tile - row.start / TILE) & (((int64_t)2 << pass) - 1))) * TILE;
  span left = {lc_max(corner, row.start), lc_min(corner + run, row.end)},
       right = {left.end, lc_min(corner + 2 * run, row.end)},
       out = {lc_max(tile * TILE, row.start), lc_min((tile + 1) * TILE, row.end)};
  if (threadIdx.x < 2 * LC_WARP) {
    int64_t share = share_of_left<Key>(job, values, left, right,
                                       (threadIdx.x < LC_WARP ? out.start : out.end) - left.start);
    if (threadIdx.x % LC_WARP == 0) shares[threadIdx.x / LC_WARP] = share;
  }
  __syncthreads();
  int count = (int)(out.end - out.start), lefts = (int)(shares[1] - shares[0]);
  int64_t first_left = left.start + shares[0],
          first_right = right.start + out.start - left.start - shares[0];
  auto source = [&](int i) { return i < lefts ? first_left + i : first_right + i - lefts; };
  Key bits[EACH];
#pragma unroll
  for (int k = 0, i = threadIdx.x; k < EACH; k++, i += LC_BLOCK)
    if (i < count) bits[k] = bits_at<Key>(job, values, source(i));
#pragma unroll
  for (int k = 0, i = threadIdx.x; k < EACH; k++, i += LC_BLOCK)
    if (i < count) keys[i] = key_of(job, bits[k]);
  __syncthreads();
#pragma unroll
  for (int k = 0, i = threadIdx.x; k < EACH; k++, i += LC_BLOCK) {
    if (i >= count) break;
    Key key = keys[i];
    bool is_left = i < lefts;
    int low = is_left ? lefts : 0, high = is_left ? count : lefts;
    while (low < high) {
      int middle = (low + high) >> 1;
      if (is_left ? keys[middle] < key : keys[middle] <= key) low = middle + 1;
      else high = middle;
    }
    deliver(job, passes_left - 1, out.start + i + low - lefts, bits[k],
            places ? places[source(i)] : 0);
  }
}

/* The host does not know the longest row, so a pass may find that it has nothing to do. */
template <class Key>
__global__ void __launch_bounds__(LC_BLOCK) merge(const __grid_constant__ sorting job, int pass) {
  __shared__ Key keys[TILE];
  __shared__ int64_t shares[2];
  lc_await_predecessor();
  if (pass >= *job.most_passes) return;
  for (int64_t tile = blockIdx.x; tile < job.tiles; tile += gridDim.x) {
    span first = job.edges[2 * tile], last = job.edges[2 * tile + 1];
#pragma unroll 1
    for (int side = 0; side <= (first.start != last.start); side++)
      merge_into(job, tile, side ? last : first, pass, keys, shares);
  }
}

static __global__ void keep_first(int64_t *out, const int64_t *places, lc_row_index index,
                                  int64_t limit) {
  int64_t i = lc_thread_number();
  lc_await_predecessor();
  if (i < index.rows * limit) out[i] = places[i / limit * index.length + i % limit];
}

/* Lays the job out in the scratch memory, and says how many bytes that takes. */
static sorting job_for(const lc_command *command, size_t &bytes) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  const auto &how = command->as.sort;
  int64_t size = command->index.size, tiles = lc_ceil_div(size, TILE), width = lc_width(in->dtype);
  auto claim = [&](int64_t wanted) {
    return (void *)((uintptr_t)command->scratch +
                    std::exchange(bytes, bytes + (wanted + 255) / 256 * 256));
  };
  sorting job = {command->index,
                 in->data,
                 {how.indices ? claim(size * width) : out->data, claim(size * width)}};
  if (how.indices) job.places[0] = (int64_t *)(how.limit ? claim(size * 8) : out->data);
  if (how.indices) job.places[1] = (int64_t *)claim(size * 8);
  job.edges = (span *)claim(tiles * 2 * sizeof(span));
  job.most_passes = (int *)claim(sizeof(int));
  job.tiles = tiles;
  job.rule = lc_key_rule_for(in->dtype, how.descending);
  job.width = (int)width;
  return job;
}

size_t lc_gpu_merge_scratch(const lc_command *command) {
  size_t bytes = 0;
  job_for(command, bytes);
  return bytes;
}

cudaError_t lc_gpu_merge_sort(lc_gpu *gpu, const lc_command *command) {
  size_t bytes = 0;
  sorting job = job_for(command, bytes);
  bool wide = job.width == 8;
  int64_t limit = command->as.sort.limit;
  int passes = passes_over(job.index.offsets ? job.tiles - 1
                                             : lc_min(job.tiles - 1, job.index.length / TILE + 1));
  cudaError_t status = cudaMemsetAsync(job.most_passes, 0, sizeof(int), gpu->stream);
  if (!status)
    status = lc_launch(gpu, wide ? sort_tiles<uint64_t> : sort_tiles<uint32_t>, (unsigned)job.tiles,
                       LC_BLOCK, job);
  if (!status && passes > 0)
    status = lc_launch_each(gpu, wide ? sort_across<uint64_t> : sort_across<uint32_t>,
                            job.tiles * LC_WARP, job);
  for (int pass = 0; !status && pass < passes; pass++)
    status = lc_launch(gpu, wide ? merge<uint64_t> : merge<uint32_t>,
                       (unsigned)lc_min(job.tiles, (pass == 0 ? 4 : 1) * MERGING_BLOCKS), LC_BLOCK,
                       job, pass);
  if (status || limit == 0) return status;
  return lc_launch_each(gpu, keep_first, job.index.rows * limit,
                        (int64_t *)command->operands[0].data, job.places[0], job.index, limit);
}
