/* Steps as the interpreter decodes them, once for each block. */
#ifndef LC_DECODE_CUH
#define LC_DECODE_CUH

#include "cuda/interpreter/shared_memory.cuh"

/* A step with an accessor or a fold has the address of that as its `b`. A load that another follows
   has no `a_pitch`, and leaves the waiting to that one. */
struct alignas(16) instruction {
  uint8_t handler, mode, a_pitch, b_pitch;
  unsigned out, a, b;
};

/* The first step is the highest bit. */
using step_set = unsigned[LC_MAX_STEPS / LC_WARP];

struct decoded_program {
  instruction instructions[LC_MAX_STEPS];
  /* The steps that each sweep runs for each vec4, those it then runs for each line, and its
     folds. */
  struct {
    step_set of_elements, of_lines, folds;
  } sweeps[LC_MAX_SWEEPS];
};

/* A program never ends with a load. */
LC_DEVICE instruction decode_step(const lc_job &job, const lc_step &step) {
  location a = location_of(job, step.in[0]), b = location_of(job, step.in[1]);
  if (step.opcode == LC_FOLD) b.address = address_of(&detail_of(job, step));
  else if (step.opcode != LC_APPLY)
    b.address = address_of(&accessor_of(job, step.in[LC_OPERAND_AT]));
  const lc_step &next = (&step)[step.opcode == LC_LOAD];
  if (step.opcode == LC_LOAD)
    a.pitch = next.opcode != LC_LOAD || next.sweeps != step.sweeps || next.dtype != step.dtype;
  return {
      (uint8_t)lc_handler_for(&step, job.traversal), step.op,   (uint8_t)a.pitch, (uint8_t)b.pitch,
      location_of(job, step.slot).address,           a.address, b.address};
}

/* The whole block calls it, and must then wait for itself. */
LC_DEVICE void decode(decoded_program &into, const lc_job &job) {
  unsigned constants = (job.at.details - job.at.constants) / sizeof(lc_scalar);
  for (unsigned i = threadIdx.x; i < constants; i += blockDim.x)
    (lc_pack<uint64_t, 2> &)cells[i] =
        lc_repeat<uint64_t, 2>(section<lc_scalar>(job, job.at.constants, i));
  for (unsigned i = threadIdx.x; i - i % LC_WARP < job.length; i += blockDim.x) {
    const lc_step &step = step_of(job, i < job.length ? i : 0);
    if (i < job.length) into.instructions[i] = decode_step(job, step);
    auto steps_that = [&](bool pass) { return __brev(__ballot_sync(~0u, i < job.length && pass)); };
    unsigned of_lines = steps_that(step.sweeps & LC_PER_LINE),
             folds = steps_that(step.opcode == LC_FOLD);
    for (unsigned sweep = 0; sweep < (job.sweeps & ~LC_PER_LINE); sweep++) {
      unsigned all = steps_that(step.sweeps >> sweep & 1);
      if (i % LC_WARP != 0) continue;
      into.sweeps[sweep].of_elements[i / LC_WARP] = all & ~of_lines;
      into.sweeps[sweep].of_lines[i / LC_WARP] = all & of_lines;
      into.sweeps[sweep].folds[i / LC_WARP] = all & folds;
    }
  }
}

template <class Body>
LC_DEVICE void for_steps(const decoded_program &all, const step_set &set, unsigned length,
                         Body body) {
#pragma unroll 1
  for (unsigned first = 0; first < length; first += LC_WARP) {
#pragma unroll 1
    for (unsigned left = set[first / LC_WARP]; left;) {
      unsigned place = __clz(left);
      left ^= 0x80000000 >> place;
      body(first + place, instruction(all.instructions[first + place]));
    }
  }
}

#endif
