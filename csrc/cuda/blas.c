#include "cuda/blas.h"

#include <cublas_v2.h>
#include <stdlib.h>

#include "cuda/library.h"

#define FUNCTIONS(X) \
  X(cublasCreate) \
  X(cublasDestroy) \
  X(cublasSetStream) \
  X(cublasSetWorkspace) \
  X(cublasSgemm_64) \
  X(cublasDgemm_64) \
  X(cublasGetStatusString)

typedef struct lc_cublas {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  cublasHandle_t handle;
} lc_cublas;

static bool find(lc_error *error, lc_cublas *table) {
  void *library = dlopen("libcublas.so." LC_QUOTE(CUBLAS_VER_MAJOR), RTLD_LAZY);
  bool found = library != NULL;
  if (found) {
    FUNCTIONS(LC_FIND_FUNCTION)
  }
  return found ||
         lc_fail(error,
                 "cuBLAS was not found (%s); install it, or add its folder to LD_LIBRARY_PATH",
                 dlerror());
}

bool lc_find_cublas(lc_error *error) { return find(error, &(lc_cublas){0}); }

static bool check(lc_gpu *gpu, const lc_cublas *cublas, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return true;
  /* A fault in an earlier kernel shows up here as cuBLAS's own. */
  enum cudaStreamCaptureStatus capturing;
  if (!lc_gpu_check(gpu, cudaStreamIsCapturing(gpu->stream, &capturing))) return false;
  return (status == CUBLAS_STATUS_ALLOC_FAILED ? lc_fail_memory : lc_fail)(
      gpu->error, "cuBLAS failed on cuda:%d: %s", gpu->ordinal,
      cublas->cublasGetStatusString(status));
}

bool lc_open_cublas(lc_gpu *gpu) {
  if (gpu->cublas) return true;
  lc_cublas *cublas = gpu->cublas = lc_new(gpu->error, 1, sizeof *cublas);
  if (cublas && find(gpu->error, cublas) &&
      check(gpu, cublas, cublas->cublasCreate(&cublas->handle)) &&
      check(gpu, cublas, cublas->cublasSetStream(cublas->handle, gpu->stream)))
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

/* Given none, cuBLAS has each captured product allocate its own, outside the pool. It needs 16 KiB
   and asks for up to 32 MiB. */
size_t lc_gpu_matmul_scratch(const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  int64_t factors = (mnk[0] + mnk[1]) * mnk[2] * lc_width(command->operands[0].dtype);
  return command->recorded ? (size_t)lc_min(lc_max(factors, 16 << 10), 32 << 20) : 0;
}

/* cuBLAS counts by columns, so it sees every matrix transposed, and is asked for B'A'. */
bool lc_gpu_matmul(lc_gpu *gpu, const lc_command *command) {
  const lc_cublas *cublas = gpu->cublas;
  const lc_operand *out = &command->operands[0], *a = &command->operands[1],
                   *b = &command->operands[2];
  int64_t m = command->shape.dim[0], n = command->shape.dim[1], k = command->shape.dim[2];
  cublasOperation_t turn_a = lc_is_transposed(a) ? CUBLAS_OP_T : CUBLAS_OP_N,
                    turn_b = lc_is_transposed(b) ? CUBLAS_OP_T : CUBLAS_OP_N;
#define GEMM(name, T) \
  cublas->name(cublas->handle, turn_b, turn_a, n, m, k, &(T){1}, (T *)b->data, lc_leading(b), \
               (T *)a->data, lc_leading(a), &(T){0}, (T *)out->data, n)
  if (command->scratch &&
      !check(gpu, cublas,
             cublas->cublasSetWorkspace(cublas->handle, command->scratch, command->scratch_bytes)))
    return false;
  cublasStatus_t status =
      out->dtype == LC_FLOAT32 ? GEMM(cublasSgemm_64, float) : GEMM(cublasDgemm_64, double);
  /* Setting the stream brings back cuBLAS's own workspace. */
  if (command->scratch) cublas->cublasSetStream(cublas->handle, gpu->stream);
  return check(gpu, cublas, status);
}
