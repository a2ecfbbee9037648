/* The commonest arithmetic on complex numbers. Loops do it at
   every step, and its composition in lua/cuda/complex/ takes several times as long to call. */
#include "ops/elementwise.h"

static bool join(lc_array *out, lc_input re, lc_input im) {
  return lc_primitive_complex(
      out, (lc_argument[]){{0}, {.array = re.array, re.value}, {.array = im.array, im.value}});
}

bool lc_has_quick_complex_form(const lc_argument *arg) {
  lc_op op = (lc_op)arg->integer;
  int arity = lc_op_describe(op)->arity, first = 1 + (op == LC_WHERE);
  if ((op != LC_ADD && op != LC_SUB && op != LC_MUL && op != LC_ABS && op != LC_WHERE) ||
      arg[arity + 1].given || (op == LC_WHERE && !(arg[1].array && arg[1].array->dtype == LC_BOOL)))
    return false;
  lc_dtype part = LC_ANY_DTYPE;
  bool has_complex_array = false;
  for (int i = 1; i <= arity; i++) {
    const lc_array *array = arg[i].array;
    if (array ? array->rows != NULL : op == LC_WHERE || arg[i].value.dtype == LC_BOOL) return false;
    if (!array || i < first) continue;
    if (part != LC_ANY_DTYPE && lc_part_dtype(array->dtype) != part) return false;
    part = lc_part_dtype(array->dtype);
    has_complex_array |= lc_is_complex(array->dtype);
  }
  return has_complex_array;
}

/* The values that one call makes on the way, and whether all has gone well. */
typedef struct {
  lc_array arrays[6];
  int count;
  bool ok;
} formula;

/* An imaginary part that is missing is a Lua false. */
static bool is_missing(lc_input part) { return !part.array && part.value.dtype == LC_BOOL; }

static lc_input step(formula *f, lc_op op, lc_input a, lc_input b, lc_input c) {
  lc_array *result = &f->arrays[f->count++];
  lc_array_init(result);
  f->ok = f->ok && lc_primitive_elementwise(result, (lc_argument[]){{.integer = op},
                                                                    {.array = a.array, a.value},
                                                                    {.array = b.array, b.value},
                                                                    {.array = c.array, c.value}});
  return lc_of(result);
}

static lc_input binary(formula *f, lc_op op, lc_input a, lc_input b) {
  return step(f, op, a, b, (lc_input){0});
}

static void split(const lc_argument *z, lc_array *room, lc_input *parts) {
  parts[0] = lc_input_of(z);
  parts[1] = lc_of_value((lc_value){LC_BOOL});
  if (z->value.dtype == LC_COMPLEX128)
    for (int i = 0; i < 2; i++) parts[i] = lc_of_value(lc_real(z->parts[i]));
  for (int i = 0; z->array && lc_is_complex(z->array->dtype) && i < 2; i++) {
    room[i] = lc_part(z->array, i);
    parts[i] = lc_of(&room[i]);
  }
}

static lc_input imaginary_part(formula *f, lc_op op, const lc_input *x, const lc_input *y) {
  if (op == LC_MUL && !is_missing(x[1]) && !is_missing(y[1])) {
    lc_input first = binary(f, op, x[0], y[1]);
    return binary(f, LC_ADD, first, binary(f, op, x[1], y[0]));
  }
  if (op == LC_MUL) return is_missing(y[1]) ? binary(f, op, x[1], y[0]) : binary(f, op, x[0], y[1]);
  if (is_missing(y[1])) return x[1];
  if (!is_missing(x[1])) return binary(f, op, x[1], y[1]);
  return op == LC_SUB ? binary(f, LC_NEG, y[1], (lc_input){0}) : y[1];
}

bool lc_apply_to_complex(lc_array *out, const lc_argument *arg, lc_context *context) {
  lc_op op = (lc_op)arg->integer;
  lc_array rooms[2][2];
  lc_input x[2], y[2], re, im;
  split(&arg[1 + (op == LC_WHERE)], rooms[0], x);
  if (op == LC_ABS) return lc_apply(out, LC_HYPOT, x[0], x[1]);
  split(&arg[2 + (op == LC_WHERE)], rooms[1], y);
  formula f;
  f.count = 0;
  f.ok = true;
  bool fusing = context->fusing;
  context->fusing = true;
  if (op == LC_WHERE) {
    lc_input zero = lc_of_value(lc_integer(0));
    re = step(&f, op, lc_input_of(&arg[1]), x[0], y[0]);
    im = step(&f, op, lc_input_of(&arg[1]), is_missing(x[1]) ? zero : x[1],
              is_missing(y[1]) ? zero : y[1]);
  } else {
    re = binary(&f, op, x[0], y[0]);
    if (op == LC_MUL && !is_missing(x[1]) && !is_missing(y[1]))
      re = binary(&f, LC_SUB, re, binary(&f, op, x[1], y[1]));
    im = imaginary_part(&f, op, x, y);
  }
  context->fusing = fusing;
  bool ok = f.ok && join(out, re, im);
  while (f.count > 0) lc_array_close(&f.arrays[--f.count]);
  return ok;
}
