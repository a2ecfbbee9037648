/* The interpreter for jobs whose steps all have handlers of their own. */
#include "cuda/interpreter/interpreter.cuh"

struct nothing_else {
  static constexpr bool is_general = false;

  LC_DEVICE void run(const lc_job &, unsigned, const thread_chunk &, int64_t, bool) {}

  LC_DEVICE void finish(const lc_job &job, unsigned number, const lc_lane &lane) {
    const lc_step &step = step_of(job, number);
    switch (step.op) {
    case LC_MAX_SINGLE: return finish_line<LC_MAX_SINGLE>(job, step, lane);
    case LC_MAX_DOUBLE: return finish_line<LC_MAX_DOUBLE>(job, step, lane);
    case LC_SUM_SINGLE: return finish_line<LC_SUM_SINGLE>(job, step, lane);
    case LC_SUM_DOUBLE: return finish_line<LC_SUM_DOUBLE>(job, step, lane);
    case LC_SQUARES_SINGLE: return finish_line<LC_SQUARES_SINGLE>(job, step, lane);
    default: return finish_line<LC_SQUARES_DOUBLE>(job, step, lane);
    }
  }
};

static __global__ void __launch_bounds__(LC_BLOCK, LC_COMMON_BLOCKS)
    interpret_common(const __grid_constant__ lc_packet packet) {
  interpret<nothing_else>(packet);
}

const void *lc_gpu_common_interpreter(void) { return (const void *)interpret_common; }
