/* How a kernel tells the host of an index that is out of range. C, nvcc and NVRTC all compile this
   header. */
#ifndef LC_FAULT_H
#define LC_FAULT_H

#include "shared/dtype.h"

typedef struct {
  int64_t error_site; /* the call, as the host numbers it; 0 while there is no fault */
  int64_t index, bound;
} lc_fault;

typedef struct {
  lc_fault *fault; /* null if these indices have been checked before */
  int64_t error_site, bound;
} lc_index_check;

/* Keeps the first fault. */
LC_INLINE void lc_report_fault(volatile lc_fault *fault, int64_t error_site, int64_t index,
                               int64_t bound) {
  if (fault->error_site != 0) return;
#ifdef __CUDA_ARCH__
  if (atomicCAS((unsigned long long *)&fault->error_site, 0, error_site) != 0) return;
#else
  fault->error_site = error_site;
#endif
  fault->index = index;
  fault->bound = bound;
#ifdef __CUDA_ARCH__
  __threadfence_system(); /* the host looks here as soon as it has a later kernel's result */
#endif
}

LC_INLINE bool lc_check_index(const lc_index_check *check, int64_t index) {
  if (index >= 1 && index <= check->bound) return true;
  if (check->fault) lc_report_fault(check->fault, check->error_site, index, check->bound);
  return false;
}

#endif
