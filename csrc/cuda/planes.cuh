/* The interpreter's shared memory: its packet, and a plane for each slot. */
#ifndef LC_PLANES_CUH
#define LC_PLANES_CUH

#include "cuda/job.h"
#include "cuda/register.cuh"

/* Reading the kernel's parameter piece by piece would miss a cache for each. */
static __shared__ lc_packet packet;

/* A job's constants come first, with one cell each. A plane has a cell for each thread. */
extern __shared__ uint4 cells[];

/* Functions that are not inlined take a job's place, so that they know it to be in shared memory. */
LC_DEVICE const lc_job &job_at(unsigned at) { return *(const lc_job *)((char *)&packet + at); }

template <class T> LC_DEVICE const T &section(const lc_job &job, unsigned at, unsigned index = 0) {
  return ((const T *)((const char *)&job + at))[index];
}

LC_DEVICE const lc_step &step_of(const lc_job &job, unsigned number) {
  return section<lc_step>(job, job.at.steps, number);
}

LC_DEVICE const lc_port &port_of(const lc_job &job, unsigned number) {
  return section<lc_port>(job, job.at.ports + number * 8 * (1 + job.walk.layout.ndim));
}

LC_DEVICE const lc_detail &detail_of(const lc_job &job, const lc_step &step) {
  return section<lc_detail>(job, job.at.details, step.in[LC_DETAIL_AT]);
}

LC_DEVICE unsigned first_cell(unsigned input) {
  return input < LC_FIRST_CONSTANT ? LC_MAX_CONSTANTS + input * blockDim.x
                                   : input - LC_FIRST_CONSTANT;
}

LC_DEVICE uint4 &plane(unsigned slot) { return cells[first_cell(0) + slot * blockDim.x + threadIdx.x]; }

LC_DEVICE lc_register get(unsigned first, bool wide) {
  bool is_plane = first >= LC_MAX_CONSTANTS;
  uint4 halves[2] = {cells[first + (is_plane ? threadIdx.x : 0)]};
  if (wide) halves[1] = cells[first + (is_plane ? threadIdx.x + blockDim.x : 0)];
  lc_register bits;
  memcpy(&bits, halves, sizeof bits);
  return bits;
}

LC_DEVICE void put(unsigned first, bool wide, const lc_register &bits) {
  uint4 halves[2];
  memcpy(halves, &bits, sizeof bits);
  cells[first + threadIdx.x] = halves[0];
  if (wide) cells[first + threadIdx.x + blockDim.x] = halves[1];
}

LC_DEVICE lc_register fetch(const lc_step &step, int input) {
  return get(first_cell(step.in[input]), lc_has_width<8>(step.from[input]));
}

#endif
