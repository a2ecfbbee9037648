/* Attention that stores no scores, and its gradients, where a library has them. The operands are an
   lc_attention's. Packed ones come as {items, heads, width}, and `longest` bounds their rows, the
   queries of one and its keys. */
#include "ops/primitives.h"
#include "ops/routines.h"

enum { SCALE = 4, CAUSALITY, LONGEST = 8 };
static const int slots[LC_ATTENTION_OPERANDS] = {
    [LC_QUERIES] = 1,       [LC_KEYS] = 2,           [LC_VALUES] = 3,    [LC_BIAS] = 6,
    [LC_PLACES] = 7,        [LC_STATISTICS] = 9,     [LC_ATTENDED] = 10, [LC_COTANGENT] = 11,
    [LC_KEY_GRADIENT] = 12, [LC_VALUE_GRADIENT] = 13};

static const lc_array *given(const lc_argument *arg, int operand) {
  return slots[operand] ? arg[slots[operand]].array : NULL;
}

static int result_of(const lc_argument *arg) {
  return given(arg, LC_COTANGENT) ? LC_QUERY_GRADIENT : LC_ATTENDED;
}

static lc_shape result_shape(const lc_argument *arg) {
  lc_shape shape = given(arg, LC_QUERIES)->shape;
  int last = shape.ndim - 1;
  if (result_of(arg) == LC_ATTENDED) shape.dim[last] = given(arg, LC_VALUES)->shape.dim[last];
  return shape;
}

/* Heads that were split off a wider projection need no copy. */
static bool is_read_in_place(const lc_argument *arg, int operand) {
  const lc_array *array = given(arg, operand);
  if (operand < LC_QUERIES || operand > LC_VALUES || arg[LONGEST].given) return false;
  bool is_fit = array->offset % LC_ROUTINE_ALIGNMENT == 0 && array->stride[3] == 1;
  for (int d = 0; d < 3; d++)
    is_fit &= array->shape.dim[d] == 1 ||
              (array->stride[d] > 0 &&
               array->stride[d] * lc_width(array->dtype) % LC_ROUTINE_ALIGNMENT == 0);
  return is_fit;
}

static lc_strided describe_operand(const lc_argument *arg, int operand, const lc_shape *shape) {
  const int64_t *dim = shape->dim;
  if (operand == LC_PLACES) return (lc_strided){2, {dim[0], dim[1]}, {dim[1], 1}};
  if (arg[LONGEST].given) {
    bool is_of_keys = operand == LC_KEYS || operand == LC_VALUES || operand > LC_QUERY_GRADIENT;
    int64_t length = arg[LONGEST].list.dim[1 + is_of_keys], item = dim[1] * dim[2];
    return (lc_strided){
        4, {arg[LONGEST].list.dim[0], dim[1], length, dim[2]}, {length * item, dim[2], item, 1}};
  }
  lc_strided described = {
      4, {dim[0], dim[1], dim[2], dim[3]}, {dim[1] * dim[2] * dim[3], dim[2] * dim[3], dim[3], 1}};
  for (int d = 0; d < 3 && given(arg, operand) && is_read_in_place(arg, operand); d++)
    if (dim[d] > 1) described.stride[d] = given(arg, operand)->stride[d];
  return described;
}

static void describe(lc_routine *routine, const lc_argument *arg) {
  lc_attention *attention = &routine->attention;
  lc_shape result = result_shape(arg);
  *routine = (lc_routine){LC_ATTENTION, given(arg, LC_QUERIES)->dtype};
  attention->causality = arg[CAUSALITY].integer;
  attention->is_packed = arg[LONGEST].given;
  for (int i = 0; i < LC_ATTENTION_OPERANDS; i++)
    if (given(arg, i) || i == result_of(arg))
      attention->operands[i] =
          describe_operand(arg, i, given(arg, i) ? &given(arg, i)->shape : &result);
}

bool lc_has_attention(const lc_argument *arg) {
  lc_device *device = lc_device_of(given(arg, LC_QUERIES));
  lc_routine routine;
  describe(&routine, arg);
  return device->backend->runs_networks && lc_takes_routine(device, &routine);
}

/* The arrays that it writes besides its result are new. */
bool lc_primitive_attention(lc_array *out, const lc_argument *arg) {
  const lc_array *q = given(arg, LC_QUERIES);
  lc_array operands[LC_ATTENTION_OPERANDS] = {0};
  lc_routine routine;
  describe(&routine, arg);
  bool ok = lc_array_new(out, lc_device_of(q), q->dtype, result_shape(arg));
  for (int i = 0; ok && i < LC_ATTENTION_OPERANDS; i++) {
    if (i == result_of(arg)) lc_array_share(&operands[i], out);
    else if (!given(arg, i)) continue;
    else if (is_read_in_place(arg, i)) lc_array_share(&operands[i], given(arg, i));
    else ok = lc_aligned(&operands[i], given(arg, i));
  }
  const lc_strided *described = routine.attention.operands;
  const int64_t *dim = described[LC_QUERIES].dim;
  lc_command command = {LC_ATTEND, LC_ATTENTION_OPERANDS,
                        .shape = {3, {lc_size(&q->shape) / dim[1] / dim[3], dim[1], dim[3]}},
                        .as.attention = {(float)lc_cast_value(arg[SCALE].value, LC_FLOAT64).as.f,
                                         dim[2], described[LC_KEYS].dim[2],
                                         described[LC_PLACES].dim[1]}};
  unsigned written =
      result_of(arg) == LC_ATTENDED ? (1u << LC_QUERIES) - 1 : ~0u << LC_QUERY_GRADIENT;
  ok = ok && lc_run_routine(command, &routine, operands, written);
  for (int i = 0; i < LC_ATTENTION_OPERANDS; i++) lc_array_close(&operands[i]);
  return ok;
}
