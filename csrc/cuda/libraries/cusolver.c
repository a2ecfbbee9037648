#include "cuda/libraries/cusolver.h"

#include <cusolverDn.h>
#include <stdio.h>

#include "cuda/libraries/cublas.h"

#define SIZED(X, name) \
  X(cusolverDn##name) \
  X(cusolverDn##name##_bufferSize)
#define TYPED_AND_SIZED(X, real, complex) \
  SIZED(X, S##real) SIZED(X, D##real) SIZED(X, C##complex) SIZED(X, Z##complex)
#define FUNCTIONS(X) \
  X(cusolverDnCreate) \
  X(cusolverDnDestroy) \
  X(cusolverDnSetStream) \
  X(cusolverDnCreateParams) \
  X(cusolverDnDestroyParams) \
  X(cusolverDnCreateGesvdjInfo) \
  X(cusolverDnDestroyGesvdjInfo) \
  X(cusolverDnCreateSyevjInfo) \
  X(cusolverDnDestroySyevjInfo) \
  LC_TYPED_FUNCTIONS(X, cusolverDn, getrs, getrs) \
  LC_TYPED_FUNCTIONS(X, cusolverDn, potrfBatched, potrfBatched) \
  TYPED_AND_SIZED(X, getrf, getrf) \
  TYPED_AND_SIZED(X, orgqr, ungqr) \
  TYPED_AND_SIZED(X, gesvdjBatched, gesvdjBatched) \
  TYPED_AND_SIZED(X, syevjBatched, heevjBatched) \
  SIZED(X, Xpotrf) \
  SIZED(X, Xgeqrf) \
  SIZED(X, XsyevBatched) \
  SIZED(X, Xgeev) \
  SIZED(X, Xgesvd) \
  SIZED(X, Xgesvdp)

typedef struct lc_cusolver {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  cusolverDnHandle_t handle;
  cusolverDnParams_t defaults;
  gesvdjInfo_t jacobi;
  syevjInfo_t jacobi_for_eigh;
} lc_cusolver;

const lc_library lc_cusolver_library = {"cuSOLVER",
                                        LC_FROM_TOOLKIT("libcusolver"),
                                        {"libcusolver.so." LC_QUOTE(CUSOLVER_VER_MAJOR)},
                                         LC_FUNCTION_NAMES(FUNCTIONS)};

static bool check(lc_gpu *gpu, cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return true;
  lc_text number;
  snprintf(number.text, sizeof number.text, "status %d", status);
  return lc_library_failed(gpu, &lc_cusolver_library, status == CUSOLVER_STATUS_ALLOC_FAILED,
                           number.text);
}

static bool open_cusolver(lc_gpu *gpu) {
  if (gpu->cusolver) return true;
  lc_cusolver *solver = gpu->cusolver = lc_new(gpu->error, 1, sizeof *solver);
  if (solver && lc_open_toolkit_library(gpu, &lc_cusolver_library, solver) &&
      check(gpu, solver->cusolverDnCreate(&solver->handle)) &&
      check(gpu, solver->cusolverDnSetStream(solver->handle, gpu->stream)) &&
      check(gpu, solver->cusolverDnCreateParams(&solver->defaults)) &&
      check(gpu, solver->cusolverDnCreateGesvdjInfo(&solver->jacobi)) &&
      check(gpu, solver->cusolverDnCreateSyevjInfo(&solver->jacobi_for_eigh)))
    return true;
  lc_close_cusolver(gpu, true);
  return false;
}

void lc_close_cusolver(lc_gpu *gpu, bool destroy) {
  lc_cusolver *solver = gpu->cusolver;
  if (solver && destroy) {
    if (solver->jacobi) solver->cusolverDnDestroyGesvdjInfo(solver->jacobi);
    if (solver->jacobi_for_eigh) solver->cusolverDnDestroySyevjInfo(solver->jacobi_for_eigh);
    if (solver->defaults) solver->cusolverDnDestroyParams(solver->defaults);
    if (solver->handle) solver->cusolverDnDestroy(solver->handle);
  }
  free(solver);
  gpu->cusolver = NULL;
}

/* So many matrices, for one call. With no scratch, a method only says how much work space it
   needs. */
typedef struct {
  lc_gpu *gpu;
  const lc_cusolver *solver;
  lc_problem p;
  int count;
  cudaDataType type, real;
  char *scratch;
  size_t used;
  void *work, *host_work;
  size_t work_bytes, host_bytes;
  int lwork; /* the older routines count in values */
} task;

typedef bool method(task *, lc_problem);

#define TYPED(real, complex, ...) \
  check(t->gpu, LC_CALL_TYPED(t->solver, p.dtype, cusolverDn, real, complex, t->solver->handle, \
                              __VA_ARGS__))
#define CALL(name, ...) \
  check(t->gpu, t->solver->cusolverDn##name(t->solver->handle, t->solver->defaults, __VA_ARGS__))
#define SIZES &t->work_bytes, &t->host_bytes
#define WORK t->work, t->work_bytes, t->host_work, t->host_bytes, p.status
#define SIZE_OR_RUN(name, ...) \
  (t->scratch ? CALL(name, __VA_ARGS__, WORK) : CALL(name##_bufferSize, __VA_ARGS__, SIZES))

/* Sets an array aside. The work space follows. */
static void *take(task *t, int64_t bytes) {
  size_t start = t->used;
  t->used += (size_t)lc_ceil_div(bytes, 256) * 256;
  t->work = t->scratch ? t->scratch + t->used : NULL;
  return t->scratch ? t->scratch + start : NULL;
}

/* Makes a list on the device of where each matrix starts. */
static bool list_addresses(task *t, void *first, int columns, void **list) {
  *list = take(t, t->count * (int64_t)sizeof first);
  lc_operand out = {.data = *list, .dtype = LC_INT64};
  lc_command range = {LC_RANGE,
                      1,
                      &out,
                      {1, {t->count}},
                      .as.range = {.first.u = (uintptr_t)first,
                                   .step.i = (int64_t)t->p.rows * columns * lc_width(t->p.dtype)}};
  return !t->scratch || !first || lc_gpu_check(t->gpu, lc_gpu_range(t->gpu, &range));
}

static bool lu_of_many(task *t, lc_problem p) {
  void *a, *left;
  return lc_open_cublas(t->gpu) && list_addresses(t, p.a, p.rows, &a) &&
         list_addresses(t, p.left, p.left_columns, &left) &&
         (!t->scratch || lc_gpu_solve_batch(t->gpu, &p, t->count, a, left));
}

static bool lu(task *t, lc_problem p) {
  int n = p.rows, *bad_argument = take(t, sizeof(int));
  if (!t->scratch) return TYPED(getrf_bufferSize, getrf_bufferSize, n, n, p.a, n, &t->lwork);
  return TYPED(getrf, getrf, n, n, p.a, n, t->work, p.list, p.status) &&
         (p.left_columns == 0 || TYPED(getrs, getrs, CUBLAS_OP_N, n, p.left_columns, p.a, n, p.list,
                                       p.left, n, bad_argument));
}

static bool cholesky_of_many(task *t, lc_problem p) {
  void *a;
  return list_addresses(t, p.a, p.rows, &a) &&
         (!t->scratch || TYPED(potrfBatched, potrfBatched, CUBLAS_FILL_MODE_LOWER, p.rows, a,
                               p.rows, p.status, t->count));
}

static bool cholesky(task *t, lc_problem p) {
  return SIZE_OR_RUN(Xpotrf, CUBLAS_FILL_MODE_LOWER, p.rows, t->type, p.a, p.rows, t->type);
}

static bool reflect(task *t, lc_problem p) {
  return SIZE_OR_RUN(Xgeqrf, p.rows, p.columns, t->type, p.a, p.rows, t->type, p.list, t->type);
}

static bool form_q(task *t, lc_problem p) {
#define ARGUMENTS p.rows, p.columns, p.length, p.a, p.rows, p.list
  return t->scratch ? TYPED(orgqr, ungqr, ARGUMENTS, t->work, t->lwork, p.status)
                    : TYPED(orgqr_bufferSize, ungqr_bufferSize, ARGUMENTS, &t->lwork);
#undef ARGUMENTS
}

static cusolverEigMode_t job(lc_problem p) {
  return p.left ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static bool eigh(task *t, lc_problem p) {
#define ARGUMENTS \
  job(p), CUBLAS_FILL_MODE_LOWER, p.rows, t->type, p.a, p.rows, t->real, p.list, t->type
  return t->scratch ? CALL(XsyevBatched, ARGUMENTS, WORK, t->count)
                    : CALL(XsyevBatched_bufferSize, ARGUMENTS, SIZES, t->count);
#undef ARGUMENTS
}

/* The general routine wants work space of 2^16 values for each matrix, however small. */
static bool eigh_of_many(task *t, lc_problem p) {
#define ARGUMENTS job(p), CUBLAS_FILL_MODE_LOWER, p.rows, p.a, p.rows, p.list
  return t->scratch ? TYPED(syevjBatched, heevjBatched, ARGUMENTS, t->work, t->lwork, p.status,
                            t->solver->jacobi_for_eigh, t->count)
                    : TYPED(syevjBatched_bufferSize, heevjBatched_bufferSize, ARGUMENTS, &t->lwork,
                            t->solver->jacobi_for_eigh, t->count);
#undef ARGUMENTS
}

static bool eig(task *t, lc_problem p) {
  return SIZE_OR_RUN(Xgeev, CUSOLVER_EIG_MODE_NOVECTOR, job(p), p.rows, t->type, p.a, p.rows,
                     t->type, p.list, t->type, NULL, p.rows, t->type, p.left, p.rows, t->type);
}

/* These routines write to U and V even when they are not asked for them. */
static void *or_scratch(task *t, void *given, int64_t rows, int64_t columns) {
  return given ? given : take(t, t->count * rows * columns * lc_width(t->p.dtype));
}

static bool svd_of_many(task *t, lc_problem p) {
  int m = p.rows, n = p.columns;
  void *u = or_scratch(t, p.left, m, m), *v = or_scratch(t, p.right, n, n);
#define ARGUMENTS job(p), m, n, p.a, m, p.list, u, m, v, n
  return t->scratch ? TYPED(gesvdjBatched, gesvdjBatched, ARGUMENTS, t->work, t->lwork, p.status,
                            t->solver->jacobi, t->count)
                    : TYPED(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, ARGUMENTS,
                            &t->lwork, t->solver->jacobi, t->count);
#undef ARGUMENTS
}

/* The polar method is several times faster than QR iteration, but perturbs a matrix that is nearly
   singular. Such a matrix is done again by QR iteration, or else in float64 where that is quicker.
 */
static bool svd(task *t, lc_problem p) {
  int64_t m = p.rows, n = p.columns, bytes = m * n * lc_width(p.dtype);
  int thin = p.left_columns <= n;
  signed char extent = (signed char)(!p.left ? 'N' : thin ? 'S' : 'A');
  void *u = or_scratch(t, p.left, m, n), *v = or_scratch(t, p.right, n, n), *copy = take(t, bytes);
  double perturbation = 0;
  bool prefers_doubles = t->real == CUDA_R_32F && !t->gpu->env->is_slow_at_doubles;
#define ARGUMENTS(a, v) m, n, t->type, a, m, t->real, p.list, t->type, u, m, t->type, v, n, t->type
#define POLAR job(p), thin, ARGUMENTS(copy, v)
#define QR extent, extent, ARGUMENTS(p.a, copy)
  if (!t->scratch) {
    size_t work_bytes = 0, host_bytes = 0;
    bool ok = lc_open_cublas(t->gpu) && CALL(Xgesvdp_bufferSize, POLAR, SIZES) &&
              (prefers_doubles || CALL(Xgesvd_bufferSize, QR, &work_bytes, &host_bytes));
    if (work_bytes > t->work_bytes) t->work_bytes = work_bytes;
    if (host_bytes > t->host_bytes) t->host_bytes = host_bytes;
    return ok;
  }
  if (!lc_gpu_check(t->gpu,
                    cudaMemcpyAsync(copy, p.a, (size_t)bytes, cudaMemcpyDefault, t->gpu->stream)) ||
      !CALL(Xgesvdp, POLAR, WORK, &perturbation))
    return false;
  if (perturbation == 0) return true;
  if (prefers_doubles)
    return lc_gpu_check(t->gpu, cudaMemsetAsync(p.status, -1, sizeof *p.status, t->gpu->stream));
  return CALL(Xgesvd, QR, WORK) &&
         (!p.right || lc_gpu_conjugate_transpose(t->gpu, p.dtype, p.columns, v, copy));
#undef ARGUMENTS
}

/* Routines for whole batches are meant for small matrices, and some refuse a long batch. */
#define SMALL 512
#define SMALL_FOR_JACOBI 32
#define FEW_FOR_EIGH 256
#define LONGEST_BATCH 16384
#define LONGEST_FOR_EIGH 4096 /* Jacobi's method wants 1,024 values for each */
#define MOST_VALUES (1 << 26)
#define ANY_SCRATCH (256 << 20) /* so much is not worth saving */

/* Also says how many matrices the method takes at once. */
static method *choose(const lc_command *command, int64_t *most) {
  lc_problem p = lc_problem_at(command, 0);
  bool many = command->shape.dim[0] > lc_max(1, p.rows / 64) && p.rows <= SMALL;
  method *one_by_one = NULL, *together = NULL;
  switch (command->as.decomposition) {
  case LC_LU:
    one_by_one = lu;
    together = many && p.left_columns <= SMALL ? lu_of_many : NULL;
    break;
  case LC_CHOLESKY:
    one_by_one = cholesky;
    together = many ? cholesky_of_many : NULL;
    break;
  case LC_REFLECT: one_by_one = reflect; break;
  case LC_FORM_Q: one_by_one = form_q; break;
  case LC_EIGH:
    one_by_one = eigh;
    together = many ? eigh : NULL;
    if (p.rows <= SMALL_FOR_JACOBI && command->shape.dim[0] > FEW_FOR_EIGH) together = eigh_of_many;
    break;
  case LC_EIG: one_by_one = eig; break;
  case LC_SVD:
    one_by_one = svd;
    together =
        p.rows <= SMALL_FOR_JACOBI && (!p.left || p.left_columns == p.rows) ? svd_of_many : NULL;
    break;
  }
  *most = together ? lc_min(LONGEST_BATCH, MOST_VALUES / p.rows / p.rows) : 1;
  if (together == eigh_of_many) *most = LONGEST_FOR_EIGH;
  return together ? together : one_by_one;
}

static task task_at(lc_gpu *gpu, const lc_command *command, int64_t first, int64_t most) {
  lc_problem p = lc_problem_at(command, first);
  return (task){gpu,
                gpu->cusolver,
                p,
                (int)lc_min(most, command->shape.dim[0] - first),
                lc_cuda_dtype(p.dtype),
                lc_cuda_dtype(lc_part_dtype(p.dtype))};
}

/* The last call of a batch is shorter, which is not said to need less. */
static bool find_scratch(lc_gpu *gpu, const lc_command *command, method *chosen, int64_t most,
                         size_t *bytes) {
  *bytes = 1;
  for (int end = 0; end < 2; end++) {
    task t = task_at(gpu, command, end * ((command->shape.dim[0] - 1) / most * most), most);
    if (!chosen(&t, t.p)) return false;
    size_t needed = t.used + t.work_bytes + (size_t)t.lwork * (size_t)lc_width(t.p.dtype);
    if (needed > *bytes) *bytes = needed;
  }
  return true;
}

/* Some routines want far more work space than a batch has values, and then get it in parts. */
static method *choose_to_fit(lc_gpu *gpu, const lc_command *command, int64_t *most, size_t *bytes) {
  method *chosen = choose(command, most);
  size_t allowed = (size_t)lc_max(ANY_SCRATCH, 4 * lc_size(&command->shape) *
                                                   lc_width(command->operands[1].dtype));
  *most = lc_min(*most, command->shape.dim[0]);
  while (find_scratch(gpu, command, chosen, *most, bytes)) {
    if (*bytes <= allowed || *most == 1) return chosen;
    *most = lc_ceil_div(*most, lc_ceil_div((int64_t)*bytes, (int64_t)allowed));
  }
  return NULL;
}

bool lc_gpu_decomposition_scratch(lc_gpu *gpu, const lc_command *command, size_t *bytes) {
  return open_cusolver(gpu) && choose_to_fit(gpu, command, &(int64_t){0}, bytes);
}

static bool run(task *t, method *chosen, void *scratch) {
  if (!chosen(t, t->p)) return false;
  t->work = t->scratch = scratch;
  t->used = 0;
  if (t->host_bytes == 0) return chosen(t, t->p);
  t->host_work = lc_new(t->gpu->error, t->host_bytes, 1);
  bool ok = t->host_work && chosen(t, t->p);
  cudaError_t ended = cudaStreamSynchronize(t->gpu->stream);
  free(t->host_work);
  return ok && lc_gpu_check(t->gpu, ended);
}

bool lc_gpu_decompose(lc_gpu *gpu, const lc_command *command) {
  int64_t most;
  method *chosen = choose_to_fit(gpu, command, &most, &(size_t){0});
  if (!chosen) return false;
  for (int64_t first = 0; first < command->shape.dim[0]; first += most) {
    task t = task_at(gpu, command, first, most);
    if (!run(&t, chosen, command->scratch)) return false;
  }
  return true;
}
