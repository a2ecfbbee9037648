/* cuBLAS: matrix products, and what decompositions need of it. */
#ifndef LC_CUBLAS_H
#define LC_CUBLAS_H

#include <library_types.h>

#include "cuda/runtime/gpu.h"

extern const lc_library lc_cublas_library;

/* Calls the member of `table` that is for the dtype, such as cublasSgemm or cublasZgemm. */
#define LC_CALL_TYPED(table, dtype, prefix, real, complex, ...) \
  ((dtype) == LC_FLOAT32     ? (table)->prefix##S##real(__VA_ARGS__) \
   : (dtype) == LC_FLOAT64   ? (table)->prefix##D##real(__VA_ARGS__) \
   : (dtype) == LC_COMPLEX64 ? (table)->prefix##C##complex(__VA_ARGS__) \
                             : (table)->prefix##Z##complex(__VA_ARGS__))
#define LC_TYPED_FUNCTIONS(X, prefix, real, complex) \
  X(prefix##S##real) \
  X(prefix##D##real) \
  X(prefix##C##complex) \
  X(prefix##Z##complex)

cudaDataType lc_cuda_dtype(lc_dtype dtype);
bool lc_open_toolkit_library(lc_gpu *gpu, const lc_library *library, void *table);
/* Reports a library's failure, unless it only shows the fault of an earlier kernel. */
bool lc_library_failed(lc_gpu *gpu, const lc_library *library, bool for_memory, const char *status);

/* Does nothing the second time. It allocates, so it cannot wait until a graph is being captured. */
bool lc_open_cublas(lc_gpu *gpu);
void lc_close_cublas(lc_gpu *gpu, bool destroy);
size_t lc_gpu_matmul_scratch(const lc_command *command);
bool lc_gpu_matmul(lc_gpu *gpu, const lc_command *command);
bool lc_gpu_conjugate_transpose(lc_gpu *gpu, lc_dtype dtype, int side, void *out, const void *in);
/* LC_LU, given lists on the device of the addresses of `a` and `left`. */
bool lc_gpu_solve_batch(lc_gpu *gpu, const lc_problem *problem, int count, void *a, void *left);

#endif
