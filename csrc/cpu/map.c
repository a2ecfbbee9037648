/* Elementwise operations. Operands are cast a chunk at a time, so each operation needs one
   contiguous loop for each dtype. */
#include "cpu/cpu.h"

#define LOOP(id, arity, domain, form, result) \
  case id: \
    for (int64_t k = 0; LC_COMPUTES_IN(domain, T) && k < count; k++) { \
      T a = x[k], b = (arity) > 1 ? y[k] : a, c = (arity) > 2 ? z[k] : b; \
      (void)c; \
      __typeof__(result) value = (result); \
      if ((form) == LC_TEST) ((bool *)out)[k] = (bool)value; \
      else ((T *)out)[k] = (T)value; \
    } \
    break;
#define INTEGER_LOOP(id, name, arity, domain, form, effort, own_kernels, integer, real) \
  LOOP(id, arity, domain, form, integer)
#define FLOAT_LOOP(id, name, arity, domain, form, effort, own_kernels, integer, real) \
  LOOP(id, arity, domain, form, real)

#define DEFINE_APPLY(dtype, Type, LOOPS) \
  static void apply_##dtype(lc_op op, void *out, const void *const *in, int64_t count) { \
    typedef Type T; \
    const T *x = in[0], *y = in[1], *z = in[2]; \
    switch (op) { \
      LC_OPS(LOOPS) \
    default: break; \
    } \
  }
#define DEFINE_FOR_INTEGERS(dtype, name, Type, ...) DEFINE_APPLY(dtype, Type, INTEGER_LOOP)
#define DEFINE_FOR_FLOATS(dtype, name, Type, ...) DEFINE_APPLY(dtype, Type, FLOAT_LOOP)
DEFINE_APPLY(LC_BOOL, bool, INTEGER_LOOP)
LC_INTEGER_DTYPES(DEFINE_FOR_INTEGERS)
LC_FLOAT_DTYPES(DEFINE_FOR_FLOATS)

#define APPLY(dtype, ...) apply_##dtype,
static void (*const apply[])(lc_op, void *, const void *const *, int64_t) = {LC_DTYPES(APPLY)};

/* Evenly spaced elements. */
typedef struct {
  char *data;
  lc_dtype dtype;
  int64_t stride;
} run;

typedef lc_scalar chunk[LC_CHUNK];

/* The operand's elements from `at`, the place along each of the command's dimensions. */
static run locate(const lc_command *command, lc_operand *operand, const int64_t *at, int64_t count,
                  chunk gathered) {
  if (operand->access == LC_IMMEDIATE) return (run){(char *)&operand->value, operand->dtype, 0};
  if (operand->access == LC_BY_ROW) {
    for (int64_t k = 0; k < count; k++) {
      const char *element =
          lc_element(operand, lc_row_at(&command->index, at[0] + k) * operand->stride[0]);
      lc_convert((char *)gathered + k * lc_width(operand->dtype), operand->dtype, 1, element,
                 operand->dtype, 1, 1);
    }
    return (run){(char *)gathered, operand->dtype, 1};
  }
  int64_t index = 0;
  for (int d = 0; d < command->shape.ndim; d++) index += at[d] * operand->stride[d];
  return (run){lc_element(operand, index), operand->dtype,
               operand->stride[command->shape.ndim - 1]};
}

static void convert(run to, run from, int64_t count) {
  lc_convert(to.data, to.dtype, to.stride, from.data, from.dtype, from.stride, count);
}

static double residue(run from, int64_t k) {
  if (from.dtype != LC_INT64 && from.dtype != LC_UINT64) return 0;
  return lc_residue(((const uint64_t *)from.data)[k * from.stride], from.dtype == LC_INT64);
}

static void map_chunk(const lc_command *command, const int64_t *at, int64_t count) {
  lc_operation operation = command->as.operation;
  chunk gathered[3], cast[3], results;
  run out = locate(command, &command->operands[0], at, count, NULL), from[3] = {0};
  const void *in[3] = {0};
  for (int i = 0; i < command->count - 1; i++) {
    from[i] = locate(command, &command->operands[1 + i], at, count, gathered[i]);
    if (operation.op == LC_COPY) {
      convert(out, from[i], count);
      return;
    }
    bool ready = from[i].dtype == operation.compute && from[i].stride == 1 && !operation.exact;
    if (!ready) convert((run){(char *)cast[i], operation.compute, 1}, from[i], count);
    in[i] = ready ? from[i].data : (char *)cast[i];
  }
  for (int64_t k = 0; command->count == 3 && operation.exact && k < count; k++) {
    if (cast[0][k].f != cast[1][k].f) continue;
    cast[0][k].f = residue(from[0], k);
    cast[1][k].f = residue(from[1], k);
  }
  lc_dtype result = lc_op_describe(operation.op)->form == LC_TEST ? LC_BOOL : operation.compute;
  bool direct = out.dtype == result && out.stride == 1;
  apply[operation.compute](operation.op, direct ? out.data : (char *)results, in, count);
  if (!direct) convert(out, (run){(char *)results, result, 1}, count);
}

void lc_cpu_map(const lc_command *command) {
  const int64_t *dim = command->shape.dim;
  int last = command->shape.ndim - 1;
  /* A plain copy goes through no buffer. */
  bool direct = command->as.operation.op == LC_COPY && command->operands[1].access != LC_BY_ROW;
  int64_t at[LC_MAX_DIMS] = {0}, longest = direct ? 16 * LC_CHUNK : LC_CHUNK;
  while (at[0] < dim[0]) {
    int64_t count = lc_min(longest, dim[last] - at[last]);
    map_chunk(command, at, count);
    at[last] += count;
    for (int d = last; d > 0 && at[d] == dim[d]; d--) {
      at[d] = 0;
      at[d - 1]++;
    }
  }
}
