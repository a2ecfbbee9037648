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
/* Such a plan goes down one column at a time, which is ten times slower if the rows are a power of
   two apart. So columns are copied out, this many at once. */
#define STRIP 8
#define IN_THE_CACHE 4096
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
  lc_transform transform;
  void *made[3]; /* for each dimension */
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

/* How many complex values lie between two along a dimension. */
static int64_t stride_of(const lc_transform *transform, int dim) {
  int64_t last = transform->lengths[transform->rank - 1],
          stride = transform->direction < LC_FROM_REAL ? last : last / 2 + 1;
  for (int d = dim + 1; d < transform->rank - 1; d++) stride *= transform->lengths[d];
  return stride;
}

static int64_t matrices_of(const lc_transform *transform, int dim) {
  return transform->batch * (dim > 0 ? transform->lengths[0] : 1);
}

static bool goes_by_strips(const lc_transform *transform, int dim) {
  int64_t stride = stride_of(transform, dim);
  return stride > STRIP && stride * transform->lengths[dim] > IN_THE_CACHE;
}

static bool make(plan *self) {
  _Alignas(16) char in = 0, out = 0;
  const lc_transform *transform = &self->transform;
  lc_direction direction = transform->direction;
  int last = (int)transform->rank - 1,
      sign = direction == LC_FORWARD || direction == LC_FROM_REAL ? -1 : 1;
  int64_t length = transform->lengths[last], complexes = stride_of(transform, last);
  dimension row = {length, 1, 1},
            rows = {transform->batch, direction == LC_FROM_REAL ? length : complexes,
                    direction == LC_TO_REAL ? length : complexes};
  for (int d = 0; d < last; d++) {
    bool has_strips = goes_by_strips(transform, d);
    int64_t width = has_strips ? STRIP : stride_of(transform, d),
            size = width * transform->lengths[d];
    dimension columns[] = {{width, 1, 1}, {matrices_of(transform, d), size, size}};
    rows.length *= transform->lengths[d];
    self->made[d] = self->plan_complex(1, &(dimension){transform->lengths[d], width, width},
                                       has_strips ? 1 : 2, columns, &in, &in, sign, ESTIMATE);
    if (!self->made[d]) return false;
  }
  if (direction < LC_FROM_REAL) {
    self->execute = self->execute_complex;
    return (self->made[last] = self->plan_complex(1, &row, 1, &rows, &in, &out, sign, ESTIMATE));
  }
  self->execute = direction == LC_TO_REAL ? self->execute_to_real : self->execute_from_real;
  return (self->made[last] = (direction == LC_TO_REAL ? self->plan_to_real : self->plan_from_real)(
              1, &row, 1, &rows, &in, &out, ESTIMATE));
}

void lc_cpu_unplan(void *made) {
  plan *self = made;
  pthread_mutex_lock(&planner);
  for (int d = 0; d < 3; d++)
    if (self->made[d]) self->destroy(self->made[d]);
  pthread_mutex_unlock(&planner);
  free(self);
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
    self->transform = *transform;
    bool ok = make(self);
    pthread_mutex_unlock(&planner);
    if (ok) return self;
    lc_fail(error, "FFTW has no plan for this transform");
  }
  if (self) lc_cpu_unplan(self);
  return NULL;
}

static size_t strip_bytes(const lc_transform *transform, int dim) {
  return (size_t)(transform->lengths[dim] * (goes_by_strips(transform, dim) ? STRIP : 0) * 2 *
                  lc_width(transform->part));
}

static void transform_columns(const plan *self, int dim, char *values, char *strip) {
  const lc_transform *transform = &self->transform;
  if (!goes_by_strips(transform, dim)) {
    self->execute_complex(self->made[dim], values, values);
    return;
  }
  size_t length = (size_t)transform->lengths[dim], wide = strip_bytes(transform, dim) / length,
         row = (size_t)(stride_of(transform, dim) * 2 * lc_width(transform->part));
  for (int64_t matrices = matrices_of(transform, dim); matrices-- > 0; values += length * row) {
    for (size_t at = 0; at < row; at += wide) {
      size_t bytes = row - at < wide ? row - at : wide;
      for (size_t i = 0; i < length; i++) memcpy(strip + i * wide, values + i * row + at, bytes);
      self->execute_complex(self->made[dim], strip, strip);
      for (size_t i = 0; i < length; i++) memcpy(values + i * row + at, strip + i * wide, bytes);
    }
  }
}

bool lc_cpu_transform(lc_backend_env *env, const lc_command *command) {
  const plan *self = command->code;
  const lc_transform *transform = &self->transform;
  char *out = command->operands[0].data, *in = command->operands[1].data;
  int last = (int)transform->rank - 1;
  bool to_real = transform->direction == LC_TO_REAL;
  size_t bytes = 0;
  for (int d = 0; d < last; d++)
    bytes = (size_t)lc_max((int64_t)bytes, (int64_t)strip_bytes(transform, d));
  char *strip = lc_new(env->error, 1, bytes + 1);
  bool ok = strip && (self->bytes_to_check == 0 || check_room(env, self->bytes_to_check));
  if (ok && !to_real) self->execute(self->made[last], in, out);
  for (int d = 0; ok && d < last; d++) transform_columns(self, d, to_real ? in : out, strip);
  if (ok && to_real) self->execute(self->made[last], in, out);
  free(strip);
  return ok;
}
