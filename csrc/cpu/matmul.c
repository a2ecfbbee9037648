#include <dlfcn.h>
#include <limits.h>

#include "cpu/cpu.h"

/* From cblas.h, which need not be installed. */
enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };
#define GEMM(T) \
  void (*)(int, int, int, int, int, int, T, const void *, int, const void *, int, T, void *, int)

bool lc_cpu_find_blas(lc_blas *blas) {
  /* Its threads outlive any call, so the library is never closed. */
  void *library = blas->searched ? NULL : dlopen("libblas.so.3", RTLD_LAZY);
  if (library) {
    blas->sgemm = dlsym(library, "cblas_sgemm");
    blas->dgemm = dlsym(library, "cblas_dgemm");
  }
  blas->searched = true;
  return blas->sgemm && blas->dgemm;
}

static void multiply_in_loops(const lc_operand *out, const lc_operand *a, const lc_operand *b,
                              const int64_t *mnk) {
  for (int64_t row = 0; row < mnk[0]; row++) {
    for (int64_t first = 0; first < mnk[1]; first += LC_CHUNK) {
      int64_t count = lc_min(LC_CHUNK, mnk[1] - first);
      double sums[LC_CHUNK] = {0};
      for (int64_t k = 0; k < mnk[2]; k++) {
        double factor = lc_load_float(a->data, a->dtype, row * a->stride[0] + k * a->stride[1]);
        for (int64_t i = 0; i < count; i++)
          sums[i] += factor * lc_load_float(b->data, b->dtype,
                                            k * b->stride[0] + (first + i) * b->stride[1]);
      }
      lc_convert(lc_element(out, row * mnk[1] + first), out->dtype, 1, sums, LC_FLOAT64, 1, count);
    }
  }
}

void lc_cpu_matmul(lc_blas *blas, const lc_command *command) {
  const lc_operand *out = &command->operands[0], *a = &command->operands[1],
                   *b = &command->operands[2];
  const int64_t *mnk = command->shape.dim;
  if ((mnk[0] | mnk[1] | mnk[2] | lc_leading(a) | lc_leading(b)) > INT_MAX ||
      !lc_cpu_find_blas(blas)) {
    multiply_in_loops(out, a, b, mnk);
    return;
  }
  int turn_a = NO_TRANSPOSE + lc_is_transposed(a), turn_b = NO_TRANSPOSE + lc_is_transposed(b);
  int m = (int)mnk[0], n = (int)mnk[1], k = (int)mnk[2], lda = (int)lc_leading(a),
      ldb = (int)lc_leading(b);
  if (out->dtype == LC_FLOAT32)
    (__extension__(GEMM(float)) blas->sgemm)(ROW_MAJOR, turn_a, turn_b, m, n, k, 1, a->data, lda,
                                             b->data, ldb, 0, out->data, n);
  else
    (__extension__(GEMM(double)) blas->dgemm)(ROW_MAJOR, turn_a, turn_b, m, n, k, 1, a->data, lda,
                                              b->data, ldb, 0, out->data, n);
}
