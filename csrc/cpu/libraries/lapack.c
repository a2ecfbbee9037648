#include "cpu/libraries/libraries.h"

const lc_library lc_lapack_library = {
    "LAPACK",
    "OpenBLAS (libopenblas0 on Debian, flexiblas on Fedora, liblapack in conda)",
    {"libflexiblas.so.3", "liblapack.so.3", "libopenblas.so.0"},
    (const char *const[]){LC_FORTRAN_NAMES(getrf, getrf), LC_FORTRAN_NAMES(getrs, getrs),
                          LC_FORTRAN_NAMES(potrf, potrf), LC_FORTRAN_NAMES(geqrf, geqrf),
                          LC_FORTRAN_NAMES(orgqr, ungqr), LC_FORTRAN_NAMES(syevd, heevd),
                          LC_FORTRAN_NAMES(geev, geev), LC_FORTRAN_NAMES(gesdd, gesdd), NULL}};

/* With no scratch, LAPACK is only asked how long `work` should be, and says so in `answer`. */
typedef struct {
  const lc_lapack *lapack;
  lc_problem p;
  char *scratch;
  size_t size, used;
  void *work;
  int lwork;
  lc_complex128 answer, unused;
} task;

typedef const char *letter;
#define CALL(name, parameters, ...) \
  LC_CALL_FORTRAN(t->lapack->name, t->p.dtype, parameters, __VA_ARGS__)

/* Sets an array aside. What is left is `work`. */
static void *take(task *t, int64_t count, lc_dtype dtype) {
  size_t start = t->used;
  t->used += (size_t)lc_ceil_div(count * lc_width(dtype), 16) * 16;
  t->work = t->scratch ? t->scratch + t->used : (void *)&t->answer;
  t->lwork = t->scratch ? (int)((t->size - t->used) / (size_t)lc_width(t->p.dtype)) : -1;
  return t->scratch ? t->scratch + start : (void *)&t->unused;
}

/* Only the complex routines have an array of real numbers. */
static void *take_reals(task *t, int64_t count) {
  return take(t, lc_is_complex(t->p.dtype) ? count : 0, lc_part_dtype(t->p.dtype));
}

static void lu(task *t, lc_problem p) {
  if (!t->scratch) return;
  CALL(getrf, (int *, int *, void *, int *, void *, int *), &p.rows, &p.rows, p.a, &p.rows, p.list,
       p.status);
  if (p.left_columns == 0 || *p.status != 0) return;
  CALL(getrs, (letter, int *, int *, void *, int *, void *, void *, int *, int *, size_t), "N",
       &p.rows, &p.left_columns, p.a, &p.rows, p.list, p.left, &p.rows, p.status, 1);
}

static void cholesky(task *t, lc_problem p) {
  if (!t->scratch) return;
  CALL(potrf, (letter, int *, void *, int *, int *, size_t), "L", &p.rows, p.a, &p.rows, p.status,
       1);
}

static void reflect(task *t, lc_problem p) {
  CALL(geqrf, (int *, int *, void *, int *, void *, void *, int *, int *), &p.rows, &p.columns, p.a,
       &p.rows, p.list, t->work, &t->lwork, p.status);
}

static void form_q(task *t, lc_problem p) {
  CALL(orgqr, (int *, int *, int *, void *, int *, void *, void *, int *, int *), &p.rows,
       &p.columns, &p.length, p.a, &p.rows, p.list, t->work, &t->lwork, p.status);
}

static void eigh(task *t, lc_problem p) {
  int n = p.rows, lrwork = p.left ? 1 + 5 * n + 2 * n * n : n, liwork = 3 + 5 * n;
  void *rwork = take_reals(t, lrwork), *iwork = take(t, liwork, LC_INT32);
  letter job = p.left ? "V" : "N";
  if (lc_is_complex(p.dtype))
    CALL(syevd,
         (letter, letter, int *, void *, int *, void *, void *, int *, void *, int *, void *, int *,
          int *, size_t, size_t),
         job, "L", &n, p.a, &n, p.list, t->work, &t->lwork, rwork, &lrwork, iwork, &liwork,
         p.status, 1, 1);
  else
    CALL(syevd,
         (letter, letter, int *, void *, int *, void *, void *, int *, void *, int *, int *, size_t,
          size_t),
         job, "L", &n, p.a, &n, p.list, t->work, &t->lwork, iwork, &liwork, p.status, 1, 1);
}

/* The two forms differ in where they have one array more. */
static void eig(task *t, lc_problem p) {
  int n = p.rows;
  void *rwork = take_reals(t, 2 * (int64_t)n);
  letter job = p.left ? "V" : "N";
  if (lc_is_complex(p.dtype))
    CALL(geev,
         (letter, letter, int *, void *, int *, void *, void *, int *, void *, int *, void *, int *,
          void *, int *, size_t, size_t),
         "N", job, &n, p.a, &n, p.list, NULL, &n, p.left, &n, t->work, &t->lwork, rwork, p.status,
         1, 1);
  else
    CALL(geev,
         (letter, letter, int *, void *, int *, void *, void *, void *, int *, void *, int *,
          void *, int *, int *, size_t, size_t),
         "N", job, &n, p.a, &n, p.list, (char *)p.list + (int64_t)n * lc_width(p.dtype), NULL, &n,
         p.left, &n, t->work, &t->lwork, p.status, 1, 1);
}

static void conjugate_transpose(void *matrix, lc_dtype dtype, int64_t n) {
  lc_dtype part = lc_part_dtype(dtype);
  for (int64_t parts = 1 + lc_is_complex(dtype), i = 0; i < n * parts; i++) {
    for (int64_t row = i / parts, column = 0; column <= row; column++) {
      int64_t here = column * n * parts + i, there = (row * n + column) * parts + i % parts;
      double sign = i % parts ? -1 : 1, value = lc_load_float(matrix, part, here);
      lc_store_float(matrix, part, here, sign * lc_load_float(matrix, part, there));
      lc_store_float(matrix, part, there, sign * value);
    }
  }
}

static void svd(task *t, lc_problem p) {
  int64_t m = p.rows, n = p.columns;
  /* Some versions of OpenBLAS read a column past the end of a complex matrix. */
  if (lc_is_complex(p.dtype)) {
    void *copy = take(t, m * (n + 1), p.dtype);
    if (t->scratch && p.a) p.a = memcpy(copy, p.a, (size_t)(m * n * lc_width(p.dtype)));
  }
  void *rwork = take_reals(t, p.left ? n * lc_max(5 * n + 5, 2 * m + 2 * n + 1) : 7 * n),
       *iwork = take(t, 8 * n, LC_INT32);
  letter job = !p.left ? "N" : p.left_columns > n ? "A" : "S";
  if (lc_is_complex(p.dtype))
    CALL(gesdd,
         (letter, int *, int *, void *, int *, void *, void *, int *, void *, int *, void *, int *,
          void *, void *, int *, size_t),
         job, &p.rows, &p.columns, p.a, &p.rows, p.list, p.left, &p.rows, p.right, &p.columns,
         t->work, &t->lwork, rwork, iwork, p.status, 1);
  else
    CALL(gesdd,
         (letter, int *, int *, void *, int *, void *, void *, int *, void *, int *, void *, int *,
          void *, int *, size_t),
         job, &p.rows, &p.columns, p.a, &p.rows, p.list, p.left, &p.rows, p.right, &p.columns,
         t->work, &t->lwork, iwork, p.status, 1);
  if (t->scratch && p.right) conjugate_transpose(p.right, p.dtype, n);
}

static void attempt(task *t, lc_decomposition decomposition) {
  take(t, 0, LC_INT32);
  switch (decomposition) {
  case LC_LU: lu(t, t->p); break;
  case LC_CHOLESKY: cholesky(t, t->p); break;
  case LC_REFLECT: reflect(t, t->p); break;
  case LC_FORM_Q: form_q(t, t->p); break;
  case LC_EIGH: eigh(t, t->p); break;
  case LC_EIG: eig(t, t->p); break;
  case LC_SVD: svd(t, t->p); break;
  }
}

bool lc_cpu_decomposition_scratch(lc_error *error, lc_lapack *lapack, const lc_command *command,
                                  size_t *bytes) {
  lapack->found = lapack->found || lc_open_library(error, &lc_lapack_library, lapack);
  if (!lapack->found) return false;
  task asking = {lapack, lc_problem_at(command, 0)};
  asking.p.status = &(int){0};
  attempt(&asking, command->as.decomposition);
  /* The length comes as a float, which may have been rounded down. */
  double length = lc_load_float(&asking.answer, lc_part_dtype(asking.p.dtype), 0) * (1 + 0x1p-22);
  *bytes = asking.used + ((size_t)length + 1) * (size_t)lc_width(asking.p.dtype);
  return true;
}

void lc_cpu_decompose(lc_thread_pool *pool, const lc_lapack *lapack, const lc_command *command) {
  for (int64_t place = 0; place < command->shape.dim[0] && !lc_is_interrupted(pool->workers);
       place++)
    attempt(
        &(task){lapack, lc_problem_at(command, place), command->scratch, command->scratch_bytes},
        command->as.decomposition);
}
