#include <pthread.h>

#include "cpu/libraries/libraries.h"

#define NAMES(prefix) \
  (const char *const[]) { \
    prefix "plan_guru64_dft", prefix "plan_guru64_dft_r2c", prefix "plan_guru64_dft_c2r", \
        prefix "execute_dft", prefix "execute_dft_r2c", prefix "execute_dft_c2r", \
        prefix "destroy_plan", NULL \
  }
#define PACKAGE(debian) "FFTW 3 (" debian " on Debian, fftw-libs on Fedora, fftw in conda)"

const lc_library lc_fftw_libraries[] = {
    {"FFTW for float32", PACKAGE("libfftw3-single3"), {"libfftw3f.so.3"}, NAMES("fftwf_")},
    {"FFTW for float64", PACKAGE("libfftw3-double3"), {"libfftw3.so.3"}, NAMES("fftw_")}};

/* From fftw3.h. A plan that is only estimated does not touch its arrays. */
#define ESTIMATE (1u << 6)
typedef struct {
  ptrdiff_t length, in_stride, out_stride;
} dimension;
typedef void *real_planner(int, const dimension *, int, const dimension *, void *, void *,
                           unsigned);
typedef void executor(void *, void *, void *);

typedef struct {
  void *(*plan_complex)(int, const dimension *, int, const dimension *, void *, void *, int,
                        unsigned);
  real_planner *plan_from_real, *plan_to_real;
  executor *execute_complex, *execute_from_real, *execute_to_real;
  void (*destroy)(void *);
  void *made;
  executor *execute;
  size_t bytes_to_check; /* before each execution, or 0 */
} plan;

static int64_t greatest_prime_factor(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number;) {
    if (number % factor == 0) number /= factor;
    else factor++;
  }
  return number;
}

/* More than FFTW was seen to allocate. Its tables and buffers grow with each length, and several
   times as fast with a large prime factor, which it does by a padded convolution. */
static size_t bytes_for(const lc_transform *transform, int for_each_factor) {
  int64_t values = 0;
  for (int d = 0; d < transform->rank; d++) {
    int64_t length = transform->lengths[d];
    values += length + length / 8 + for_each_factor * greatest_prime_factor(length);
  }
  return (size_t)(2 * values * lc_width(transform->part)) + ((size_t)2 << 20);
}

/* FFTW aborts the process if an allocation fails, so this tries one first. */
static bool check_room(lc_backend_env *env, size_t bytes) {
  void *volatile probe = env->has_room(env, bytes) ? aligned_alloc(16, bytes / 16 * 16) : NULL;
  bool has_room = probe != NULL;
  free(probe);
  return has_room ||
         lc_fail_memory(env->error, "out of memory on cpu: FFTW needs up to %s for this transform",
                        lc_bytes_text(bytes).text);
}

/* Only executing is safe on several threads at once. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static void make(plan *self, const lc_transform *transform) {
  _Alignas(16) char in = 0, out = 0;
  lc_direction direction = transform->direction;
  int rank = (int)transform->rank;
  dimension dims[3], batch = {transform->batch, 1, 1};
  for (int d = rank - 1; d >= 0; d--) {
    int64_t length = transform->lengths[d], halved = d == rank - 1 ? length / 2 + 1 : length;
    dims[d] = (dimension){length, batch.in_stride, batch.out_stride};
    batch.in_stride *= direction == LC_TO_REAL ? halved : length;
    batch.out_stride *= direction == LC_FROM_REAL ? halved : length;
  }
  if (direction == LC_FORWARD || direction == LC_BACKWARD) {
    self->made = self->plan_complex(rank, dims, 1, &batch, &in, &out,
                                    direction == LC_FORWARD ? -1 : 1, ESTIMATE);
    self->execute = self->execute_complex;
    return;
  }
  self->made = (direction == LC_TO_REAL ? self->plan_to_real : self->plan_from_real)(
      rank, dims, 1, &batch, &in, &out, ESTIMATE);
  self->execute = direction == LC_TO_REAL ? self->execute_to_real : self->execute_from_real;
}

void *lc_cpu_plan(lc_backend_env *env, const lc_transform *transform) {
  enum { TO_PLAN = 5, TO_EXECUTE = 3, FEW_BYTES = 8 << 20 };
  lc_error *error = env->error;
  plan *self = lc_new(error, 1, sizeof *self);
  if (self && lc_open_library(error, &lc_fftw_libraries[transform->part == LC_FLOAT64], self) &&
      check_room(env, bytes_for(transform, TO_PLAN))) {
    size_t bytes = bytes_for(transform, TO_EXECUTE);
    self->bytes_to_check = bytes > FEW_BYTES || lc_is_address_space_limited() ? bytes : 0;
    pthread_mutex_lock(&planner);
    make(self, transform);
    pthread_mutex_unlock(&planner);
    if (self->made) return self;
    lc_fail(error, "FFTW has no plan for this transform");
  }
  free(self);
  return NULL;
}

void lc_cpu_unplan(void *made) {
  plan *self = made;
  pthread_mutex_lock(&planner);
  self->destroy(self->made);
  pthread_mutex_unlock(&planner);
  free(self);
}

bool lc_cpu_transform(lc_backend_env *env, const lc_command *command) {
  const plan *self = command->code;
  if (self->bytes_to_check > 0 && !check_room(env, self->bytes_to_check)) return false;
  self->execute(self->made, command->operands[1].data, command->operands[0].data);
  return true;
}
