/* Running sums and products of contiguous rows, in one pass.

   Each tile publishes its total, and so does each group of 32 tiles, each group of 32 groups, and
   so on. What comes before a tile is the sum of its earlier siblings at every level. That order
   does not depend on timing, so results repeat bit for bit. A tile waits only for earlier ones,
   which the GPU starts first. */
#include <cub/block/block_scan.cuh>

#include "cuda/common/fold_rows.cuh"
#include "cuda/kernels/fold_dispatch.cuh"

#define THREADS 128
#define TILE_BYTES (THREADS * 128) /* of results */
/* Tiles mostly wait, so a GPU with shared memory for many must not run out of registers first. */
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define RESIDENT_TILES 12
#else
#define RESIDENT_TILES 1
#endif
#define NAP_NANOSECONDS 200 /* without one, those that wait crowd out the writer */

/* Each word has 32 bits of a total and its state, so none has to be ordered after another. */
enum : unsigned { UNWRITTEN, IN_ONE_ROW, WITH_AN_END };
struct alignas(32) notice {
  uint64_t words[sizeof(lc_accumulator) / 4];
};

template <lc_fold_kind Kind> LC_DEVICE void publish(notice *to, lc_segment<Kind> segment) {
  unsigned parts[sizeof segment.open / 4];
  uint64_t state = (uint64_t)(segment.ends ? WITH_AN_END : IN_ONE_ROW) << 32;
  memcpy(parts, &segment.open, sizeof parts);
#pragma unroll
  for (unsigned i = 0; i < sizeof parts / 4; i += 2)
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to->words + i),
                 "l"(state | parts[i]), "l"(state | parts[i + 1])
                 : "memory");
}

template <lc_fold_kind Kind> LC_DEVICE lc_segment<Kind> await(const notice *from) {
  lc_segment<Kind> segment;
  for (unsigned parts[sizeof segment.open / 4];; __nanosleep(NAP_NANOSECONDS)) {
    unsigned state = ~0u;
#pragma unroll
    for (unsigned i = 0; i < sizeof parts / 4; i += 2) {
      uint64_t low, high;
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(low), "=l"(high)
                   : "l"(from->words + i)
                   : "memory");
      parts[i] = (unsigned)low, parts[i + 1] = (unsigned)high;
      state &= (unsigned)((low & high) >> 32);
    }
    if (state == UNWRITTEN) continue;
    memcpy(&segment.open, parts, sizeof parts);
    segment.ends = state == WITH_AN_END;
    return segment;
  }
}

/* The first warp calls it. A group's total is published before any higher level is waited for,
   or the waits would form one chain through all the groups. */
template <lc_fold_kind Kind>
LC_DEVICE lc_segment<Kind> look_back(lc_segment<Kind> own, notice *level) {
  const lc_segment<Kind> nothing = {lc_total<Kind>::identity(), 0};
  auto from_last = [](unsigned word) { return __shfl_sync(~0u, word, LC_WARP - 1); };
  lc_segment<Kind> before = nothing;
  bool ends_group = true;
  for (unsigned place = blockIdx.x, count = gridDim.x; count > 1; place /= LC_WARP) {
    unsigned siblings = place % LC_WARP, lane = threadIdx.x;
    if (ends_group && lane == 0) publish(&level[place], own);
    ends_group &= siblings == LC_WARP - 1;
    if (siblings > 0 && !before.ends) {
      auto one = lane < siblings ? await<Kind>(&level[place - siblings + lane]) : nothing,
           earlier = lc_shuffled(lc_scan_warp(one), from_last);
      before = earlier + before;
      own = earlier + own;
    }
    level += count;
    count = (count + LC_WARP - 1) / LC_WARP;
  }
  return before;
}

/* A warp moves its vec4s side by side, between memory and the tile. There each thread has a run. */
template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(THREADS, RESIDENT_TILES)
    scan_tiles(const __grid_constant__ lc_tiling work, const In *in, notice *notices) {
  using total = lc_total<Kind>;
  using Out = std::conditional_t<LC_IS_FLOAT(In), In, int64_t>;
  constexpr lc_dtype OUT = !LC_IS_FLOAT(In) ? LC_INT64 : sizeof(In) == 4 ? LC_FLOAT32 : LC_FLOAT64;
  constexpr int64_t TILE = TILE_BYTES / sizeof(Out);
  constexpr unsigned RUN = TILE / THREADS, TURNS = RUN / LC_VEC4;
  __shared__ lc_vec4<Out> tile[THREADS * TURNS];
  auto vec4 = [&](unsigned number) -> auto & { return tile[number ^ number / 8 % TURNS]; };
  int64_t start = blockIdx.x * TILE, left = work.index.size - start;
  unsigned own_first = threadIdx.x * TURNS, first = own_first - threadIdx.x % LC_WARP * (TURNS - 1);
  auto side_by_side = [&](auto move) {
    if (left >= TILE && (uintptr_t)in % alignof(lc_vec4<In>) == 0) {
#pragma unroll
      for (unsigned turn = 0; turn < TURNS; turn++) move(first + turn * LC_WARP, true);
    } else {
#pragma unroll 1
      for (unsigned turn = 0; turn < TURNS; turn++) move(first + turn * LC_WARP, false);
    }
  };
  lc_await_predecessor();
  side_by_side([&](unsigned number, bool whole) {
    unsigned at = number * LC_VEC4;
    vec4(number) = lc_cast<Out>(lc_load_pack<LC_VEC4>(in + start + at, whole, left - at));
  });
  unsigned ends = lc_ends_from<RUN>(work.index, start + threadIdx.x * RUN);
  __syncwarp();

  lc_segment<Kind> own = {total::identity(), ends != 0}, before;
#pragma unroll 2
  for (unsigned turn = 0; turn < TURNS; turn++) {
    lc_vec4<Out> values = vec4(own_first + turn);
#pragma unroll
    for (int k = 0; k < LC_VEC4; k++)
      if (ends >> (turn * LC_VEC4 + k) == 0)
        own.open = own.open + total::lift(work.fold, (In)values.at[k], 0);
  }
  auto before_tile = [&](lc_segment<Kind> whole) { return look_back(whole, notices); };
  cub::BlockScan<lc_segment<Kind>, THREADS, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveScan(
      own, before, lc_combine(), before_tile);

  total open = before.open;
#pragma unroll 2
  for (unsigned turn = 0; turn < TURNS; turn++) {
    lc_vec4<Out> values = vec4(own_first + turn);
#pragma unroll
    for (int k = 0; k < LC_VEC4; k++, ends >>= 1) {
      open = open + total::lift(work.fold, (In)values.at[k], 0);
      open.store({Kind, work.fold.from, OUT}, 0, 0, values.at, k);
      if (ends & 1) open = total::identity();
    }
    vec4(own_first + turn) = values;
  }
  __syncwarp();
  side_by_side([&](unsigned number, bool whole) {
    unsigned at = number * LC_VEC4;
    lc_store_pack((Out *)work.out + start + at, vec4(number), whole, left - at);
  });
}

static int64_t count_tiles(const lc_command *command) {
  return lc_ceil_div(command->index.size, TILE_BYTES / lc_width(command->operands[0].dtype));
}

size_t lc_gpu_scan_scratch(const lc_command *command) {
  size_t bytes = 0;
  for (int64_t count = count_tiles(command); count > 1; count = lc_ceil_div(count, LC_WARP))
    bytes += (size_t)count * sizeof(notice);
  return bytes;
}

cudaError_t lc_gpu_scan_rows(lc_gpu *gpu, const lc_command *command) {
  lc_tiling work = {command->as.fold, command->index, command->operands[0].data,
                    count_tiles(command)};
  cudaError_t status =
      work.tiles > 1 ? cudaMemsetAsync(command->scratch, 0, command->scratch_bytes, gpu->stream)
                     : cudaSuccess;
  if (status) return status;
  auto scan = [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    using In = LC_TYPE_OF(tag);
    return lc_launch(gpu, scan_tiles<Kind, In>, (unsigned)work.tiles, THREADS, work,
                     (const In *)command->operands[1].data, (notice *)command->scratch);
  };
  lc_dtype from = work.fold.from;
  switch (work.fold.kind) {
  case LC_SUM_SINGLE: return lc_with_input<LC_SUM_SINGLE>(from, scan);
  case LC_SUM_DOUBLE: return lc_with_input<LC_SUM_DOUBLE>(from, scan);
  case LC_PROD_SINGLE: return lc_with_input<LC_PROD_SINGLE>(from, scan);
  case LC_PROD_DOUBLE: return lc_with_input<LC_PROD_DOUBLE>(from, scan);
  case LC_PROD_INTEGER: return lc_with_input<LC_PROD_INTEGER>(from, scan);
  default: return lc_with_input<LC_SUM_INTEGER>(from, scan);
  }
}
