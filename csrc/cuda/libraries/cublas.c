#include "cuda/libraries/cublas.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X) \
  X(cublasCreate) \
  X(cublasDestroy) \
  X(cublasSetStream) \
  X(cublasSetWorkspace) \
  X(cublasSetMathMode) \
  X(cublasGemmEx_64) \
  X(cublasGemmStridedBatchedEx_64) \
  LC_TYPED_FUNCTIONS(X, cublas, geam, geam) \
  LC_TYPED_FUNCTIONS(X, cublas, getrfBatched, getrfBatched) \
  LC_TYPED_FUNCTIONS(X, cublas, getrsBatched, getrsBatched) \
  X(cublasGetStatusString)

typedef struct lc_cublas {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  cublasHandle_t handle;
} lc_cublas;

const lc_library lc_cublas_library = {"cuBLAS",
                                      LC_FROM_TOOLKIT("libcublas"),
                                      {"libcublas.so." LC_QUOTE(CUBLAS_VER_MAJOR)},
                                       LC_FUNCTION_NAMES(FUNCTIONS)};

cudaDataType lc_cuda_dtype(lc_dtype dtype) {
  static const cudaDataType types[] = {
      [LC_FLOAT16] = CUDA_R_16F, [LC_BFLOAT16] = CUDA_R_16BF, [LC_FLOAT32] = CUDA_R_32F,
      [LC_FLOAT64] = CUDA_R_64F, [LC_COMPLEX64] = CUDA_C_32F, [LC_COMPLEX128] = CUDA_C_64F};
  return types[dtype];
}

/* These libraries may open NVRTC, which then looks for its built-ins neither in its own folder nor
   in the module's run path. It does find them if they are loaded. */
bool lc_open_toolkit_library(lc_gpu *gpu, const lc_library *library, void *table) {
  char builtins[48];
  snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", CUDART_VERSION / 1000,
           CUDART_VERSION % 1000 / 10);
  dlopen(builtins, RTLD_LAZY);
  return lc_open_library(gpu->error, library, table);
}

/* The libraries report most failed allocations as something else, such as an internal error. So any
   failure is worth a second try with more memory, and on a GPU that is nearly full is put down to
   that. */
bool lc_library_failed(lc_gpu *gpu, const lc_library *library, bool for_memory,
                       const char *status) {
  enum cudaStreamCaptureStatus capturing;
  size_t available, total;
  if (!lc_gpu_check(gpu, cudaStreamIsCapturing(gpu->stream, &capturing)) ||
      !lc_gpu_check(gpu, cudaMemGetInfo(&available, &total)))
    return false;
  cudaGetLastError();
  if (for_memory || available < total / 16)
    return lc_fail_memory(gpu->error, "%s ran out of memory on cuda:%d: %s free (%s)",
                          library->title, gpu->ordinal, lc_bytes_text(available).text, status);
  return lc_fail_memory(gpu->error, "%s failed on cuda:%d: %s", library->title, gpu->ordinal,
                        status);
}

static bool check(lc_gpu *gpu, cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ||
         lc_library_failed(gpu, &lc_cublas_library, status == CUBLAS_STATUS_ALLOC_FAILED,
                           gpu->cublas->cublasGetStatusString(status));
}

/* The mode keeps partial sums of halves in float32, so that a product is rounded once. */
bool lc_open_cublas(lc_gpu *gpu) {
  if (gpu->cublas) return true;
  lc_cublas *cublas = gpu->cublas = lc_new(gpu->error, 1, sizeof *cublas);
  if (cublas && lc_open_toolkit_library(gpu, &lc_cublas_library, cublas) &&
      check(gpu, cublas->cublasCreate(&cublas->handle)) &&
      check(gpu, cublas->cublasSetStream(cublas->handle, gpu->stream)) &&
      check(gpu, cublas->cublasSetMathMode(cublas->handle,
                                           CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)))
    return true;
  lc_close_cublas(gpu, true);
  return false;
}

void lc_close_cublas(lc_gpu *gpu, bool destroy) {
  if (destroy && gpu->cublas && gpu->cublas->handle)
    gpu->cublas->cublasDestroy(gpu->cublas->handle);
  free(gpu->cublas);
  gpu->cublas = NULL;
}

/* Given none, cuBLAS has each captured product allocate its own, outside the pool, and cuBLASLt
   does without. It needs 16 KiB
   and asks for up to 32 MiB. */
size_t lc_gpu_matmul_scratch(const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  int64_t factors = (mnk[0] + mnk[1]) * mnk[2] * lc_width(command->operands[1].dtype);
  return command->recorded || command->kind == LC_LINEAR
             ? (size_t)lc_min(lc_max(factors, 16 << 10), 32 << 20)
             : 0;
}

/* cuBLAS counts by columns, so it sees every matrix transposed, and is asked for B'A'. */
static cublasStatus_t multiply(const lc_cublas *cublas, const lc_command *command) {
  const lc_operand *out = &command->operands[0], *a = out + 1, *b = out + 2;
  const int64_t *dim = command->shape.dim;
  cublasOperation_t turn_a = lc_is_transposed(a) ? CUBLAS_OP_T : CUBLAS_OP_N,
                    turn_b = lc_is_transposed(b) ? CUBLAS_OP_T : CUBLAS_OP_N;
  cudaDataType type = lc_cuda_dtype(a->dtype), result = lc_cuda_dtype(out->dtype);
  cublasComputeType_t sums =
      lc_native_dtype(out->dtype) == LC_FLOAT64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  const void *one = lc_one(out->dtype), *zero = &(cuDoubleComplex){0};
  if (dim[3] == 1)
    return cublas->cublasGemmEx_64(cublas->handle, turn_b, turn_a, dim[1], dim[0], dim[2], one,
                                   b->data, type, lc_leading(b), a->data, type, lc_leading(a), zero,
                                   out->data, result, dim[1], sums, CUBLAS_GEMM_DEFAULT);
  return cublas->cublasGemmStridedBatchedEx_64(
      cublas->handle, turn_b, turn_a, dim[1], dim[0], dim[2], one, b->data, type, lc_leading(b),
      b->stride[2], a->data, type, lc_leading(a), a->stride[2], zero, out->data, result, dim[1],
      out->stride[2], dim[3], sums, CUBLAS_GEMM_DEFAULT);
}

bool lc_gpu_matmul(lc_gpu *gpu, const lc_command *command) {
  const lc_cublas *cublas = gpu->cublas;
  if (command->scratch && !check(gpu, cublas->cublasSetWorkspace(cublas->handle, command->scratch,
                                                                 command->scratch_bytes)))
    return false;
  cublasStatus_t status = multiply(cublas, command);
  /* Setting the stream brings back cuBLAS's own workspace. */
  if (command->scratch) cublas->cublasSetStream(cublas->handle, gpu->stream);
  return check(gpu, status);
}

bool lc_gpu_conjugate_transpose(lc_gpu *gpu, lc_dtype dtype, int side, void *out, const void *in) {
  const void *zero = &(cuDoubleComplex){0};
  return check(gpu, LC_CALL_TYPED(gpu->cublas, dtype, cublas, geam, geam, gpu->cublas->handle,
                                  CUBLAS_OP_C, CUBLAS_OP_N, side, side, lc_one(dtype), in, side,
                                  zero, in, side, out, side));
}

bool lc_gpu_solve_batch(lc_gpu *gpu, const lc_problem *p, int count, void *a, void *left) {
  const lc_cublas *cublas = gpu->cublas;
  int n = p->rows, bad_argument;
  return check(gpu, LC_CALL_TYPED(cublas, p->dtype, cublas, getrfBatched, getrfBatched,
                                  cublas->handle, n, a, n, p->list, p->status, count)) &&
         (p->left_columns == 0 ||
          check(gpu, LC_CALL_TYPED(cublas, p->dtype, cublas, getrsBatched, getrsBatched,
                                   cublas->handle, CUBLAS_OP_N, n, p->left_columns, a, n, p->list,
                                   left, n, &bad_argument, count)));
}
