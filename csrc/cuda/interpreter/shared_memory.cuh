/* The interpreter's shared memory: planes for the slots, and the parts of a job. */
#ifndef LC_SHARED_MEMORY_CUH
#define LC_SHARED_MEMORY_CUH

#include "cuda/common/single_totals.cuh"
#include "cuda/interpreter/job.h"
#include "cuda/interpreter/register.cuh"

/* A job's constants come first, with one cell each. A plane has a cell for each thread. */
extern __shared__ uint4 cells[];

template <class T> LC_DEVICE const T &section(const lc_job &job, unsigned at, unsigned index = 0) {
  return ((const T *)((const char *)&job + at))[index];
}

LC_DEVICE const lc_step &step_of(const lc_job &job, unsigned number) {
  return section<lc_step>(job, job.at.steps, number);
}

LC_DEVICE const lc_accessor &accessor_of(const lc_job &job, unsigned number) {
  return section<lc_accessor>(job, job.at.accessors + number * 8 * (1 + job.walk.layout.ndim));
}

LC_DEVICE const lc_detail &detail_of(const lc_job &job, const lc_step &step) {
  return section<lc_detail>(job, job.at.details, step.in[LC_DETAIL_AT]);
}

LC_DEVICE unsigned address_of(const void *shared) {
  return (unsigned)__cvta_generic_to_shared(shared);
}

template <class T> LC_DEVICE T &at_address(unsigned address) {
  return *(T *)__cvta_shared_to_generic(address);
}

/* The compiler would split some of these into four, which then collide in the banks. */
LC_DEVICE uint4 read_cell(unsigned address) {
  uint4 cell;
  asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(cell.x), "=r"(cell.y), "=r"(cell.z), "=r"(cell.w)
               : "r"(address)
               : "memory");
  return cell;
}

LC_DEVICE void write_cell(unsigned address, uint4 cell) {
  asm volatile("st.shared.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(cell.x), "r"(cell.y), "r"(cell.z),
               "r"(cell.w), "r"(address)
               : "memory");
}

/* Where a value is. Thread t finds its cell at address + pitch * t, and a constant's pitch is 0. */
struct location {
  unsigned address, pitch = sizeof *cells;

  __device__ unsigned cell(unsigned plane) const {
    return address + pitch * (plane * blockDim.x + threadIdx.x);
  }

  /* Vec4 `u` of a chunk takes one plane, or two. */
  template <class T> __device__ lc_vec4<T> read(unsigned u) const {
    constexpr int PLANES = (sizeof(T) + 3) / 4;
    lc_several<uint4, PLANES> bits;
    for (int i = 0; i < PLANES; i++) bits.at[i] = read_cell(cell(u * PLANES + i));
    lc_vec4<T> values;
    memcpy(&values, &bits, sizeof values);
    return values;
  }

  template <class T> __device__ void write(unsigned u, lc_vec4<T> values) const {
    constexpr int PLANES = (sizeof(T) + 3) / 4;
    lc_several<uint4, PLANES> bits = {};
    memcpy(&bits, &values, sizeof values);
    for (int i = 0; i < PLANES; i++) write_cell(cell(u * PLANES + i), bits.at[i]);
  }
};

LC_DEVICE location location_of(const lc_job &job, unsigned input) {
  if (input >= LC_FIRST_CONSTANT) return {address_of(&cells[input - LC_FIRST_CONSTANT]), 0};
  return {address_of(&cells[LC_MAX_CONSTANTS + LC_PLANES_BEFORE(job, input) * blockDim.x])};
}

/* The vec4s that a thread takes through each step together, `gap` columns apart. */
struct thread_chunk {
  lc_place first;
  int64_t gap;
  unsigned size;
  unsigned counts; /* four bits for each */

  __device__ int count(unsigned u) const { return counts >> 4 * u & 15; }

  __device__ lc_place place(unsigned u) const {
    return {first.column + u * gap, first.second, first.rest, count(u)};
  }
};

/* Calls body with the fold's kind as a type. */
template <class Body> LC_DEVICE void with_kind(unsigned kind, Body body) {
#define WITH_KIND(id, ...) \
  case id: return body(std::integral_constant<lc_fold_kind, id>());
  switch (kind) { LC_FOLD_KINDS(WITH_KIND) }
}

/* A line's total so far is in the fold's own slot. */
template <lc_fold_kind Kind> LC_DEVICE lc_total<Kind> &total_in(location slot) {
  return at_address<lc_total<Kind>>(slot.cell(0));
}

#define EACH_IN(chunk) _Pragma("unroll 1") for (unsigned u = 0; u < (chunk).size; u++)

#endif
