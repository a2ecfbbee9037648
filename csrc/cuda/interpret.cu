/* The kernel that runs any packet of jobs. Each thread takes a quad through a program, and keeps
   its slots in shared memory. */
#include "cuda/launch.cuh"
#include "cuda/orders.cuh"
#include "cuda/product.cuh"
#include "cuda/steps.cuh"

static_assert(sizeof packet + sizeof orders + sizeof sweeps <= LC_INTERPRETER_BYTES,
              "the launcher would allow too many slots");

/* Where a thread is in its job. */
struct alignas(16) cursor {
  lc_place place;
  lc_lane lane;
  int64_t position;
  lc_layout layout;
  bool per_line;
  unsigned at, block, sweep;
  unsigned walk, orders, set; /* addresses */
  unsigned first, left;       /* the steps still to come, of the 32 from `first` on */
  unsigned number;
};

/* A callee that needs every register would make the compiler keep the loop's state in memory all the
   time. This keeps it there only for the call. */
LC_DEVICE void call(void (*callee)(const cursor &), cursor &now) {
  cursor saved = now;
  callee(saved);
  asm volatile("" ::"l"(&saved) : "memory");
  now = saved;
}

LC_DEVICE bool may_store(const cursor &now) { return !now.per_line || now.lane.number == 0; }

static __device__ __noinline__ void run_uncommon(const cursor &now) {
  const lc_job &job = job_at(now.at);
  run_step(job, step_of(job, now.number), now.place, now.position, may_store(now));
}

static __device__ __noinline__ void finish_lines(const cursor &now) {
  const lc_job &job = job_at(now.at);
  const lc_step &step = step_of(job, now.number);
  with_kind(step.op, [&](auto kind) { finish_line<kind.value>(job, step, lc_lane(now.lane)); });
}

static __device__ __noinline__ void finish_tiles(const cursor &now) {
  const lc_job &job = job_at(now.at);
  const lc_step &step = step_of(job, now.number);
  with_kind(step.op, [&](auto kind) { finish_tile<kind.value>(job, step, now.block); });
}

LC_DEVICE const lc_job &job_of(const cursor &now) {
  return at_address<lc_job>(now.walk - offsetof(lc_job, walk));
}

template <class Body> LC_DEVICE void for_steps(cursor &now, const step_set &set, Body body) {
  now.set = address_of(set);
#pragma unroll 1
  for (now.first = 0; now.first < job_of(now).length; now.first += LC_WARP) {
#pragma unroll 1
    for (now.left = at_address<unsigned>(now.set + now.first / 8); now.left;) {
      unsigned place = __clz(now.left);
      now.left ^= 0x80000000 >> place;
      now.number = now.first + place;
      body(at_address<order>(now.orders + now.number * sizeof(order)));
    }
  }
}

/* All kinds of program share one loop, so that the code of the steps exists once. */
LC_DEVICE void run_sweep(cursor &now) {
  for (now.position = now.lane.start, now.per_line = false;;) {
    const lc_job &job = job_of(now);
    const lc_lines &lines = section<lc_lines>(job, job.at.lines);
    if (job.course == LC_EACH_ELEMENT) {
      now.place = lc_locate(job.walk, now.layout, now.block);
    } else if (__any_sync(~0u, now.position < now.lane.end)) {
      now.place = job.course == LC_ALONG_ROWS
                      ? lc_place_at(job.walk, now.layout, now.position, 0, true)
                      : lc_place_in_line(job.walk, now.layout, lines, now.lane, now.position);
    } else {
      for_steps(now, sweeps[now.sweep].folds, [&](const order &) {
        if (job_of(now).course == LC_ALONG_ROWS) call(finish_tiles, now);
        else call(finish_lines, now);
      });
      if (!(job_of(now).sweeps & LC_PER_LINE)) return;
      now.place = lc_place_of_line(job_of(now).walk, now.layout, now.lane, false);
      now.per_line = true;
    }
    for_steps(now, now.per_line ? sweeps[now.sweep].of_lines : sweeps[now.sweep].of_quads,
              [&](const order &it) {
                if (!obey(it, job_of(now).walk, now.layout, now.place, may_store(now)))
                  call(run_uncommon, now);
              });
    const lc_job &same = job_of(now);
    if (same.course == LC_EACH_ELEMENT || now.per_line) return;
    now.position = same.course == LC_ALONG_ROWS
                       ? now.position + LC_QUAD
                       : lc_next_position(now.position, now.place.count,
                                          section<lc_lines>(same, same.at.lines).lane_bits);
  }
}

LC_DEVICE void run_block(unsigned at, unsigned block) {
  const lc_job &job = job_at(at);
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  cursor now = {{}, {0, lc_first_of_thread(block), lc_first_of_thread(block) + LC_PER_THREAD},
                0, job.walk.layout, false, at, block, 0, address_of(&job.walk), address_of(orders)};
  if (job.course == LC_ALONG_LINES)
    now.lane = lc_lane_of(lines, lines.inner > 1, lines.lane_bits, block);
  for (; now.sweep < (job_of(now).sweeps & ~LC_PER_LINE); now.sweep++) {
    if (job_of(now).course == LC_ALONG_LINES)
      for_steps(now, sweeps[now.sweep].folds, [](const order &it) {
        at_address<lc_accumulator>(it.out + sizeof *cells * threadIdx.x) =
            lc_fold_identity((lc_fold_kind)it.mode);
      });
    run_sweep(now);
  }
}

template <class T> static __device__ __noinline__ void multiply(unsigned at, unsigned block) {
  const lc_job &job = job_at(at);
  lc_multiply_block(job.walk, port_of(job, 0), port_of(job, 1), port_of(job, 2), block, (T *)cells);
}

LC_DEVICE void await_team(unsigned size) {
#if __CUDA_ARCH__ >= 900
  if (size > 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
  __syncthreads();
}

static __global__ void __launch_bounds__(LC_BLOCK, 3)
    interpret(const __grid_constant__ lc_packet given) {
  /* Read as constants, a warp's words would come one by one. */
  const uint64_t *words = given.words;
  asm("" : "+l"(words));
  for (unsigned i = threadIdx.x; i < given.teams.words; i += blockDim.x) packet.words[i] = words[i];
  unsigned size = given.teams.team_size, team = size ? blockIdx.x / size : 0,
           rank = blockIdx.x - team * size;
  __syncthreads();
  lc_await_predecessor();
  for (unsigned at = packet.teams.first[team];;) {
    const lc_job &job = job_at(at);
    if (job.course != LC_PRODUCT && rank < job.blocks) {
      decode(job);
      __syncthreads();
    }
    for (unsigned block = rank; block < job.blocks; block += size ? size : gridDim.x) {
      if (job.course != LC_PRODUCT) run_block(at, block);
      else if (job.slots == sizeof(float)) multiply<float>(at, block);
      else multiply<double>(at, block);
      if (job.course == LC_ALONG_ROWS) __syncthreads(); /* the next tile reuses the totals' room */
    }
    if (!(at = job.next)) return;
    await_team(size);
  }
}

const void *lc_gpu_interpreter(void) { return (const void *)interpret; }
