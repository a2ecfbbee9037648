#include "cuda/libraries/cublas_lt.h"

#include <cublasLt.h>

#include "cuda/libraries/cublas.h"

#define FUNCTIONS(X) \
  X(cublasLtCreate) \
  X(cublasLtDestroy) \
  X(cublasLtMatmulDescInit_internal) \
  X(cublasLtMatmulDescSetAttribute) \
  X(cublasLtMatrixLayoutInit_internal) \
  X(cublasLtMatmulPreferenceInit_internal) \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatmulAlgoGetHeuristic) \
  X(cublasLtMatmul) \
  X(cublasLtGetStatusString)

typedef struct lc_cublas_lt {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  cublasLtHandle_t handle;
} lc_cublas_lt;

static const lc_library library = {"cuBLASLt",
                                   LC_FROM_TOOLKIT("libcublas"),
                                   {"libcublasLt.so." LC_QUOTE(CUBLAS_VER_MAJOR)},
                                    LC_FUNCTION_NAMES(FUNCTIONS)};

static bool check(lc_gpu *gpu, cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ||
         lc_library_failed(gpu, &library, status == CUBLAS_STATUS_ALLOC_FAILED,
                           gpu->cublas_lt->cublasLtGetStatusString(status));
}

bool lc_open_cublas_lt(lc_gpu *gpu) {
  if (gpu->cublas_lt) return true;
  lc_cublas_lt *lt = gpu->cublas_lt = lc_new(gpu->error, 1, sizeof *lt);
  if (lt && lc_open_toolkit_library(gpu, &library, lt) &&
      check(gpu, lt->cublasLtCreate(&lt->handle)))
    return true;
  lc_close_cublas_lt(gpu, true);
  return false;
}

void lc_close_cublas_lt(lc_gpu *gpu, bool destroy) {
  if (destroy && gpu->cublas_lt && gpu->cublas_lt->handle)
    gpu->cublas_lt->cublasLtDestroy(gpu->cublas_lt->handle);
  free(gpu->cublas_lt);
  gpu->cublas_lt = NULL;
}

/* It counts by columns, so it sees every matrix transposed, and is asked for B'A'. */
typedef struct {
  cublasLtMatmulDescOpaque_t product;
  cublasLtMatrixLayoutOpaque_t b, a, out;
  cublasLtMatmulPreferenceOpaque_t preference;
} problem;

static bool lay_out(lc_gpu *gpu, cublasLtMatrixLayout_t layout, const lc_operand *matrix,
                    int64_t rows, int64_t columns) {
  bool turns = lc_is_transposed(matrix);
  return check(gpu, gpu->cublas_lt->cublasLtMatrixLayoutInit_internal(
                        layout, sizeof *layout, lc_cuda_dtype(matrix->dtype),
                        (uint64_t)(turns ? rows : columns), (uint64_t)(turns ? columns : rows),
                        lc_leading(matrix)));
}

#define SET(name, value) \
  check(gpu, lt->cublasLtMatmulDescSetAttribute(&p->product, name, &(value), sizeof(value)))
#define PREFER(name, value) \
  check(gpu, \
        lt->cublasLtMatmulPreferenceSetAttribute(&p->preference, name, &(value), sizeof(value)))

static uint32_t alignment_of(const lc_operand *matrix) {
  return 1u << __builtin_ctzll((uintptr_t)matrix->data | 256);
}

/* Partial sums of halves stay in float32. */
static bool describe(lc_gpu *gpu, const lc_command *command, problem *p) {
  const lc_cublas_lt *lt = gpu->cublas_lt;
  const lc_operand *out = command->operands, *a = out + 1, *b = out + 2;
  const int64_t *dim = command->shape.dim;
  lc_dtype native = lc_native_dtype(out->dtype);
  int32_t turn_a = lc_is_transposed(a) ? CUBLAS_OP_T : CUBLAS_OP_N,
          turn_b = lc_is_transposed(b) ? CUBLAS_OP_T : CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_BIAS, sums = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
           alignments[] = {alignment_of(b), alignment_of(a)};
  return lay_out(gpu, &p->b, b, dim[2], dim[1]) && lay_out(gpu, &p->a, a, dim[0], dim[2]) &&
         lay_out(gpu, &p->out, out, dim[0], dim[1]) &&
         check(gpu, lt->cublasLtMatmulDescInit_internal(&p->product, sizeof p->product,
                                                        native == LC_FLOAT64 ? CUBLAS_COMPUTE_64F
                                                                             : CUBLAS_COMPUTE_32F,
                                                        lc_cuda_dtype(native))) &&
         SET(CUBLASLT_MATMUL_DESC_TRANSA, turn_b) && SET(CUBLASLT_MATMUL_DESC_TRANSB, turn_a) &&
         SET(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue) &&
         SET(CUBLASLT_MATMUL_DESC_BIAS_POINTER, out[3].data) &&
         check(gpu,
               lt->cublasLtMatmulPreferenceInit_internal(&p->preference, sizeof p->preference)) &&
         PREFER(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, command->scratch_bytes) &&
         PREFER(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, sums) &&
         PREFER(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[0]) &&
         PREFER(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[1]);
}

bool lc_gpu_linear(lc_gpu *gpu, const lc_command *command) {
  const lc_cublas_lt *lt = gpu->cublas_lt;
  const lc_operand *out = command->operands, *a = out + 1, *b = out + 2;
  problem p;
  cublasLtMatmulHeuristicResult_t best;
  int found = 0;
  return describe(gpu, command, &p) &&
         check(gpu, lt->cublasLtMatmulAlgoGetHeuristic(lt->handle, &p.product, &p.b, &p.a, &p.out,
                                                       &p.out, &p.preference, 1, &best, &found)) &&
         check(gpu, found == 0
                        ? CUBLAS_STATUS_NOT_SUPPORTED
                        : lt->cublasLtMatmul(lt->handle, &p.product, lc_one(out->dtype), b->data,
                                             &p.b, a->data, &p.a, &(double){0}, out->data, &p.out,
                                             out->data, &p.out, &best.algo, command->scratch,
                                             command->scratch_bytes, gpu->stream));
}
