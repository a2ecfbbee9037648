#include <limits.h>

#include "cpu/libraries/libraries.h"

#define TERMS_BETWEEN_LOOKS 4096 /* for an interrupt */

/* Each of a's parts meets each of b's, and two imaginary ones count against the real sum. */
static void multiply_in_loops(const lc_worker *worker, const lc_operand *out, const lc_operand *a,
                              const lc_operand *b, const int64_t *mnk) {
  lc_dtype part = lc_part_dtype(out->dtype);
  int parts = 1 + lc_is_complex(out->dtype);
  for (int64_t row = 0; row < mnk[0]; row++) {
    for (int64_t first = 0; first < mnk[1]; first += LC_CHUNK) {
      int64_t count = lc_min(LC_CHUNK, mnk[1] - first);
      double sums[2 * LC_CHUNK] = {0};
      for (int64_t k = 0; k < mnk[2]; k++) {
        if (k % TERMS_BETWEEN_LOOKS == 0 && lc_is_interrupted(worker)) return;
        const char *left = lc_element(a, row * a->stride[0] + k * a->stride[1]),
                   *right = lc_element(b, k * b->stride[0] + first * b->stride[1]);
        for (int pair = 0; pair < parts * parts; pair++) {
          int own = pair / 2, other = pair % 2;
          double factor = (own && other ? -1 : 1) * lc_load_float(left, part, own);
          for (int64_t i = 0; i < count; i++)
            sums[i * parts + (own != other)] +=
                factor * lc_load_float(right, part, i * b->stride[1] * parts + other);
        }
      }
      lc_convert(lc_element(out, row * mnk[1] + first), part, 1, sums, LC_FLOAT64, 1,
                 count * parts);
    }
  }
}

/* BLAS counts by columns, so it sees every matrix transposed, and is asked for B'A'. */
static void multiply_by_blas(const lc_blas *blas, const lc_operand *out, const lc_operand *a,
                             const lc_operand *b, const int64_t *mnk) {
  int m = (int)mnk[0], n = (int)mnk[1], k = (int)mnk[2];
  if (m == 1 || n == 1) {
    const lc_operand *matrix = n == 1 ? a : b, *vector = n == 1 ? b : a;
    int length = m * n;
    bool sums_columns = lc_is_transposed(matrix) == (n != 1);
    LC_CALL_FORTRAN(blas->gemv, out->dtype, LC_GEMV, sums_columns ? "T" : "N",
                    sums_columns ? &k : &length, sums_columns ? &length : &k, lc_one(out->dtype),
                    matrix->data, &(int){(int)lc_leading(matrix)}, vector->data,
                    &(int){(int)vector->stride[n != 1]}, &(lc_complex128){0}, out->data, &(int){1},
                    1);
    return;
  }
  LC_CALL_FORTRAN(blas->gemm, out->dtype, LC_GEMM, lc_is_transposed(b) ? "T" : "N",
                  lc_is_transposed(a) ? "T" : "N", &n, &m, &k, lc_one(out->dtype), b->data,
                  &(int){(int)lc_leading(b)}, a->data, &(int){(int)lc_leading(a)},
                  &(lc_complex128){0}, out->data, &n, 1, 1);
}

static bool is_ready(lc_backend_env *env, lc_blas *blas) {
  while (!lc_start_blas(env->error, blas) || !lc_check_room_for_blas(env->error, blas))
    if (!lc_trim_for_retry(env)) return false;
  return blas->found;
}

void lc_cpu_matmul(lc_backend_env *env, lc_thread_pool *pool, lc_blas *blas,
                   const lc_command *command) {
  lc_operand out = command->operands[0], a = command->operands[1], b = command->operands[2];
  const int64_t *mnk = command->shape.dim;
  bool by_blas = (mnk[0] | mnk[1] | mnk[2] | lc_leading(&a) | lc_leading(&b)) <= INT_MAX &&
                 is_ready(env, blas);
  for (int64_t place = 0; place < mnk[3] && !lc_is_interrupted(pool->workers); place++) {
    out.data = lc_element(&command->operands[0], place * out.stride[2]);
    a.data = lc_element(&command->operands[1], place * a.stride[2]);
    b.data = lc_element(&command->operands[2], place * b.stride[2]);
    if (by_blas) multiply_by_blas(blas, &out, &a, &b, mnk);
    else multiply_in_loops(pool->workers, &out, &a, &b, mnk);
  }
}
