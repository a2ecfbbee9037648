/* The kernel that runs a packet of jobs. Each thread takes a few vec4s through a program, and keeps
   its slots in shared memory.

   It is built twice, with and without the uncommon steps. Merely being able to call those costs the
   loop a third of its threads, and a trip to memory for each step. */
#ifndef LC_INTERPRETER_CUH
#define LC_INTERPRETER_CUH

#include "cuda/common/fold_vectors.cuh"
#include "cuda/interpreter/common_steps.cuh"
#include "cuda/interpreter/small_matmul.cuh"

struct block_state {
  lc_packet packet; /* reading the kernel's parameter piece by piece would miss a cache for each */
  decoded_program decoded;
};

static_assert(sizeof(block_state) <= LC_INTERPRETER_BYTES,
              "the launcher would allow too many slots");

/* The vec4s from `first` on, of which those less than `reach` columns further exist. */
LC_DEVICE thread_chunk chunk_at(const lc_job &job, lc_place first, int64_t gap, int64_t reach) {
  thread_chunk chunk = {first, gap, job.unroll, (unsigned)first.count};
  auto count = [&](unsigned u) {
    return lc_count_at(job.walk, job.walk.layout, first.column + u * gap, u * gap < reach);
  };
  if (chunk.size == 1 || first.count == 0) return chunk;
  if (count(chunk.size - 1) == LC_VEC4) chunk.counts = 0x11111111 * LC_VEC4;
  else
    for (unsigned u = 1; u < chunk.size; u++) chunk.counts |= count(u) << 4 * u;
  return chunk;
}

LC_DEVICE thread_chunk chunk_of_block(const lc_job &job, unsigned block) {
  const lc_walk &walk = job.walk;
  if (job.traversal == LC_ALONG_ROWS)
    return chunk_at(job, lc_place_at(walk, walk.layout, lc_first_of_thread(block), 0, true),
                    LC_VEC4, INT64_MAX);
  return chunk_at(job, lc_locate(walk, walk.layout, block),
                  walk.steps[0] * LC_VEC4 << walk.layout.patched, INT64_MAX);
}

/* All kinds of program share one loop, so that the code of the steps exists once. */
template <class Rest>
LC_DEVICE void run_block(const lc_job &job, const decoded_program &decoded, unsigned block) {
  const auto *sweeps = decoded.sweeps;
  const lc_walk &walk = job.walk;
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const bool has_lines = job.traversal == LC_ALONG_LINES;
  lc_lane lane = {0, block}; /* without lines, the position is the number of a tile */
  if (has_lines) lane = lc_lane_of(lines, lines.inner > 1, lines.lane_bits, block);
  const bool has_strips = Rest::is_general && LC_GOES_BY_STRIPS(job.traversal, walk.layout);
  if (has_strips) {
    lc_strip_column own_column = lc_strip_column_of(walk, block);
    if (own_column.start >= own_column.end) return;
    lane = {own_column.column, own_column.start, own_column.end};
  }
  /* A scan needs all of the block at each turn. */
  const bool in_step = Rest::is_general && has_lines && lines.parts == 1 && walk.layout.folded < 2;
  for (unsigned sweep = 0; sweep < (job.sweeps & ~LC_PER_LINE); sweep++) {
    if (has_lines)
      for_steps(decoded, sweeps[sweep].folds, job.length, [](unsigned, const instruction &it) {
        with_kind(it.mode, [&](auto kind) {
          total_in<kind.value>({it.out}) = lc_total<kind.value>::identity();
        });
      });
    for (int64_t position = lane.start;;) {
      thread_chunk chunk;
      bool per_line = in_step ? position - lane.start >= lines.length
                              : has_lines && !__any_sync(~0u, position < lane.end);
      if (has_strips) {
        chunk = chunk_at(job, lc_place_at(walk, walk.layout, position, lane.line, true), LC_VEC4,
                         INT64_MAX);
      } else if (!has_lines) {
        chunk = chunk_of_block(job, block);
      } else if (!per_line) {
        chunk = chunk_at(job, lc_place_in_line(walk, walk.layout, lines, lane, position),
                         LC_VEC4 << lines.lane_bits, lane.end - position);
      } else {
        for_steps(decoded, sweeps[sweep].folds, job.length,
                  [&](unsigned number, const instruction &) { Rest::finish(job, number, lane); });
        if (!(job.sweeps & LC_PER_LINE)) break;
        chunk = {lc_place_of_line(walk, walk.layout, lines, lane, false), 0, 1, lane.exists};
      }
      for_steps(decoded, per_line ? sweeps[sweep].of_lines : sweeps[sweep].of_elements, job.length,
                [&](unsigned number, const instruction &it) {
                  bool may_store = !per_line || lane.number == 0;
                  if (!run_common(job, number, it, chunk, may_store))
                    Rest::run(job, number, chunk, position, may_store);
                });
      if (has_strips ? position + LC_PER_THREAD >= lane.end : !has_lines || per_line) break;
      position = chunk.size > 1 || in_step
                     ? position + chunk.size * chunk.gap
                     : lc_next_position(position, chunk.first.count, lines.lane_bits);
    }
  }
}

template <class T> LC_DEVICE void multiply(const lc_job &job, unsigned block) {
  lc_multiply_block(job.walk, accessor_of(job, 0), accessor_of(job, 1), accessor_of(job, 2), block,
                    (T *)cells);
}

/* A block decodes its next job between saying that it is done and waiting for the others. */
LC_DEVICE void signal_team() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

LC_DEVICE void await_team() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

/* `Rest` runs the steps that have no handler, and finishes lines. */
template <class Rest> LC_DEVICE void interpret(const lc_packet &given) {
  __shared__ block_state room;
  /* Unless the address is hidden, it is worked out again at each use, which is slow in a
     cluster. */
  auto &[packet, decoded] = at_address<block_state>(__shfl_sync(~0u, address_of(&room), 0));
  /* Read as constants, a warp's words would come one by one. */
  const uint64_t *words = given.words;
  asm("" : "+l"(words));
  for (unsigned i = threadIdx.x; i < given.teams.words; i += blockDim.x) packet.words[i] = words[i];
  unsigned size = given.teams.team_size ? given.teams.team_size : gridDim.x,
           team = blockIdx.x / size, rank = blockIdx.x - team * size;
  __syncthreads();
  lc_await_predecessor();
  for (unsigned at = packet.teams.first[team]; at;) {
    const lc_job &job = *(const lc_job *)((char *)&packet + at);
    at = job.next;
    unsigned block = rank - job.first_rank + (rank < job.first_rank ? size : 0);
    if (job.waits && size > 1) signal_team();
    __syncthreads();
    if (job.traversal != LC_PRODUCT && block < job.blocks) {
      decode(decoded, job);
      __syncthreads();
    }
    if (job.waits && size > 1) await_team();
    for (; block < job.blocks; block += size) {
      if (job.traversal != LC_PRODUCT) run_block<Rest>(job, decoded, block);
      else if (job.slots == sizeof(float)) multiply<float>(job, block);
      else multiply<double>(job, block);
    }
  }
}

#endif
