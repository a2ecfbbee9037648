/* The interpreter for any jobs. */
#include "cuda/interpreter/general_steps.cuh"
#include "cuda/interpreter/interpreter.cuh"

static __device__ __noinline__ void finish_any(unsigned job_address, unsigned number,
                                               lc_lane lane) {
  const lc_job &job = at_address<lc_job>(job_address);
  const lc_step &step = step_of(job, number);
  with_kind(step.op, [&](auto kind) { finish_line<kind.value>(job, step, lane); });
}

struct the_rest {
  static constexpr bool is_general = true;

  LC_DEVICE void run(const lc_job &job, unsigned number, const thread_chunk &chunk,
                     int64_t position, bool may_store) {
    run_uncommon(address_of(&job), number, chunk, position, may_store);
  }

  LC_DEVICE void finish(const lc_job &job, unsigned number, const lc_lane &lane) {
    finish_any(address_of(&job), number, lane);
  }
};

static __global__ void __launch_bounds__(LC_BLOCK, LC_GENERAL_BLOCKS)
    interpret_any(const __grid_constant__ lc_packet packet) {
  interpret<the_rest>(packet);
}

const void *lc_gpu_general_interpreter(void) { return (const void *)interpret_any; }
