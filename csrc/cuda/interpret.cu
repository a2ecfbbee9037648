/* The kernel that runs any packet of jobs. Each thread takes a few quads through a program, and keeps
   its slots in shared memory. */
#include "cuda/launch.cuh"
#include "cuda/product.cuh"
#include "cuda/routines.cuh"

static_assert(sizeof packet + sizeof orders + sizeof sweeps <= LC_INTERPRETER_BYTES,
              "the launcher would allow too many slots");

/* The quads from `first` on, of which those less than `reach` columns further exist. */
LC_DEVICE hand take_up(const lc_job &job, lc_place first, int64_t gap, int64_t reach) {
  hand held = {first, gap, job.hand, (unsigned)first.count};
  for (unsigned u = 1; first.count > 0 && u < held.size; u++)
    held.counts |= lc_count_at(job.walk, job.walk.layout, first.column + u * gap, u * gap < reach) << 4 * u;
  return held;
}

LC_DEVICE hand take_up_block(const lc_job &job, unsigned block) {
  const lc_walk &walk = job.walk;
  if (job.course == LC_ALONG_ROWS)
    return take_up(job, lc_place_at(walk, walk.layout, lc_first_of_thread(block), 0, true), LC_QUAD, INT64_MAX);
  return take_up(job, lc_locate(walk, walk.layout, block),
                 walk.steps[0] * (walk.layout.patched ? LC_PATCH_QUADS * LC_QUAD : LC_QUAD), INT64_MAX);
}

/* All kinds of program share one loop, so that the code of the steps exists once. */
LC_DEVICE void run_block(unsigned at, unsigned block) {
  const lc_job &job = at_address<lc_job>(address_of(&job_at(at)));
  const lc_walk &walk = job.walk;
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const bool has_lines = job.course == LC_ALONG_LINES;
  lc_lane lane = {0, block};
  if (has_lines) lane = lc_lane_of(lines, lines.inner > 1, lines.lane_bits, block);
  for (unsigned sweep = 0; sweep < (job.sweeps & ~LC_PER_LINE); sweep++) {
    if (has_lines)
      for_steps(sweeps[sweep].folds, job.length, [](unsigned, const order &it) {
        at_address<lc_accumulator>(home{it.out}.cell(0)) = lc_fold_identity((lc_fold_kind)it.mode);
      });
    for (int64_t position = lane.start;;) {
      hand held;
      bool per_line = has_lines && !__any_sync(~0u, position < lane.end);
      if (!has_lines) {
        held = take_up_block(job, block);
      } else if (!per_line) {
        held = take_up(job, lc_place_in_line(walk, walk.layout, lines, lane, position),
                       LC_QUAD << lines.lane_bits, lane.end - position);
      } else {
        for_steps(sweeps[sweep].folds, job.length,
                  [&](unsigned number, const order &) { finish_line(at, number, lane); });
        if (!(job.sweeps & LC_PER_LINE)) break;
        held = {lc_place_of_line(walk, walk.layout, lane, false), 0, 1, lane.exists};
      }
      for_steps(per_line ? sweeps[sweep].of_lines : sweeps[sweep].of_quads, job.length,
                [&](unsigned number, const order &it) {
                  obey(at, walk, number, it, held, position, !per_line || lane.number == 0);
                });
      if (!has_lines || per_line) break;
      position = held.size > 1 ? position + held.size * held.gap
                               : lc_next_position(position, held.first.count, lines.lane_bits);
    }
  }
}

template <class T> static __device__ __noinline__ void multiply(unsigned at, unsigned block) {
  const lc_job &job = job_at(at);
  lc_multiply_block(job.walk, port_of(job, 0), port_of(job, 1), port_of(job, 2), block, (T *)cells);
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

static __global__ void __launch_bounds__(LC_BLOCK, 2)
    interpret(const __grid_constant__ lc_packet given) {
  /* Read as constants, a warp's words would come one by one. */
  const uint64_t *words = given.words;
  asm("" : "+l"(words));
  for (unsigned i = threadIdx.x; i < given.teams.words; i += blockDim.x) packet.words[i] = words[i];
  unsigned size = given.teams.team_size ? given.teams.team_size : gridDim.x, team = blockIdx.x / size,
           rank = blockIdx.x - team * size;
  __syncthreads();
  lc_await_predecessor();
  for (unsigned at = packet.teams.first[team]; at; at = job_at(at).next) {
    const lc_job &job = job_at(at);
    unsigned block = rank - job.first_rank + (rank < job.first_rank ? size : 0);
    if (job.waits && size > 1) signal_team();
    __syncthreads();
    if (job.course != LC_PRODUCT && block < job.blocks) {
      decode(job);
      __syncthreads();
    }
    if (job.waits && size > 1) await_team();
    for (; block < job.blocks; block += size) {
      if (job.course != LC_PRODUCT) run_block(at, block);
      else if (job.slots == sizeof(float)) multiply<float>(at, block);
      else multiply<double>(at, block);
    }
  }
}

const void *lc_gpu_interpreter(void) { return (const void *)interpret; }
