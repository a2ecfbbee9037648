/* The interpreter's shared memory: its packet, and planes for the slots. */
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

/* The compiler would work the address out again at each use, which is slow in a cluster. */
LC_DEVICE unsigned address_of(const void *shared) {
  unsigned address = (unsigned)__cvta_generic_to_shared(shared);
  asm("" : "+r"(address));
  return address;
}

template <class T> LC_DEVICE T &at_address(unsigned address) {
  return *(T *)__cvta_shared_to_generic(address);
}

/* Where a value is. Thread t finds its cell at address + pitch * t, and a constant's pitch is 0. */
struct home {
  unsigned address, pitch = sizeof *cells;

  __device__ unsigned cell(unsigned plane) const {
    return address + pitch * (plane * blockDim.x + threadIdx.x);
  }

  /* Quad `u` of those in hand takes one plane, or two. */
  template <class T> __device__ lc_quad<T> read(unsigned u) const {
    constexpr int PLANES = (sizeof(T) + 3) / 4;
    lc_several<uint4, PLANES> bits;
    for (int i = 0; i < PLANES; i++) bits.at[i] = at_address<uint4>(cell(u * PLANES + i));
    lc_quad<T> values;
    memcpy(&values, &bits, sizeof values);
    return values;
  }

  template <class T> __device__ void write(unsigned u, lc_quad<T> values) const {
    constexpr int PLANES = (sizeof(T) + 3) / 4;
    lc_several<uint4, PLANES> bits = {};
    memcpy(&bits, &values, sizeof values);
    for (int i = 0; i < PLANES; i++) at_address<uint4>(cell(u * PLANES + i)) = bits.at[i];
  }
};

LC_DEVICE home home_of(const lc_job &job, unsigned input) {
  if (input >= LC_FIRST_CONSTANT) return {address_of(&cells[input - LC_FIRST_CONSTANT]), 0};
  return {address_of(&cells[LC_MAX_CONSTANTS + LC_PLANES_BEFORE(job, input) * blockDim.x])};
}

/* The quads that a thread takes through each step together, `gap` columns apart. */
struct hand {
  lc_place first;
  int64_t gap;
  unsigned size;
  unsigned counts; /* four bits for each */

  __device__ int count(unsigned u) const { return counts >> 4 * u & 15; }

  __device__ lc_place place(unsigned u) const {
    return {first.column + u * gap, first.second, first.rest, count(u)};
  }
};

#define EACH_IN(held) _Pragma("unroll 1") for (unsigned u = 0; u < (held).size; u++)

#endif
