#include "binding/args/from_table.h"

#include <inttypes.h>

#include "binding/args/table_path.h"
#include "device/transfer.h"
#include "ops/elementwise.h"
#include "ops/jagged/row_index.h"

/* Values are pushed this many at a time, which saves popping each one. */
#define BATCH 128
#define PENDING 1024 /* and converted this many at a time */

/* Takes values one by one and writes them to staging memory, which is sent as it fills. */
typedef struct {
  lua_State *L;
  lc_path at;
  const lc_array *out;
  lc_kind kind;
  int row_depth; /* 1 if the first key picks a jagged row, and else 0 */
  bool inferred;
  lc_dtype wider; /* that an inferred dtype has to be read again as, or LC_ANY_DTYPE */
  int64_t low, high;
  char *staged;
  int64_t sent, filled, room; /* bytes of the array, and of the staged piece */
  int pending;
  lc_scalar wide[PENDING + 2 * BATCH]; /* a complex number takes two */
} reader;

static void start(reader *r, const lc_array *out) {
  r->out = out;
  r->sent = r->filled = r->room = r->pending = 0;
  r->kind = lc_kind_of(out->dtype);
  r->low = r->high = 0;
  if (r->kind == LC_KIND_INTEGER) lc_integer_range(out->dtype, &r->low, &r->high);
}

static bool flush(reader *r) {
  lc_dtype dtype = lc_part_dtype(r->out->dtype);
  int64_t width = lc_width(dtype);
  for (int64_t done = 0, count; done < r->pending; done += count) {
    if (r->room == 0) {
      r->room = lc_min(LC_PIECE, lc_nbytes(r->out) - r->sent);
      r->staged = lc_stage(lc_device_of(r->out), r->room);
      if (!r->staged) return false;
    }
    count = lc_min(r->pending - done, (r->room - r->filled) / width);
    lc_convert(r->staged + r->filled, dtype, 1, r->wide + done, lc_wide_dtype(dtype), 1, count);
    r->filled += count * width;
    if (r->filled < r->room) continue;
    if (!lc_upload(r->out->buffer, r->sent, r->staged, r->room)) return false;
    r->sent += r->room;
    r->filled = r->room = 0;
  }
  r->pending = 0;
  return true;
}

static bool add_value(reader *r, lc_value value) {
  lc_dtype dtype = r->out->dtype, part = lc_part_dtype(dtype);
  lc_scalar *wide = &r->wide[r->pending++];
  int64_t back;
  if (r->inferred && dtype == LC_INT64 && value.dtype == LC_FLOAT64) r->wider = LC_FLOAT64;
  if (r->wider != LC_ANY_DTYPE) return false;
  if (!lc_fits(value, dtype))
    return lc_refuse_at(&r->at, "%s does not fit %s", lc_value_text(value).text,
                        lc_dtype_name(dtype));
  /* Casting a large integer to its own dtype first keeps it from being rounded twice. */
  *wide = lc_cast_value(lc_cast_value(value, part), lc_wide_dtype(part)).as;
  if (r->inferred && dtype == LC_FLOAT64 && value.dtype == LC_INT64 &&
      !(lc_real_to_integer(wide->f, &back) && back == value.as.i))
    return lc_refuse_at(&r->at, "%" PRId64 " would change as a float64; give a dtype", value.as.i);
  return true;
}

/* The whole rule for one item. read_batch knows its common cases. */
static bool read_any(reader *r, int index) {
  lc_dtype dtype = r->out->dtype;
  lc_value parts[2] = {{0}, lc_real(0)};
  if (lc_is_complex_value(r->L, index)) {
    if (!lc_to_complex(r->L, index, parts)) return lc_refuse_at(&r->at, LC_COMPLEX_REFUSAL);
    if (r->inferred && dtype != LC_BOOL && !lc_is_complex(dtype)) r->wider = LC_COMPLEX128;
    if (!lc_is_complex(dtype))
      return lc_refuse_at(&r->at, "a complex number does not fit %s", lc_dtype_name(dtype));
  } else if (!lc_to_value(r->L, index, parts)) {
    const char *hint = r->at.depth > 0 ? "; join arrays with cuda.stack" : "; use copy or astype";
    return lc_refuse_at(&r->at, "%s expected, got %s%s", dtype == LC_BOOL ? "boolean" : "number",
                        lc_describe(r->at.frame, index),
                        lc_to_array(r->at.frame, index) ? hint : "");
  }
  return add_value(r, parts[0]) && (!lc_is_complex(dtype) || add_value(r, parts[1]));
}

typedef int getter(lua_State *, int, lua_Integer);

/* lua_geti is the faster, and as good as raw for a table that has no metatable. */
static getter *raw_getter(lua_State *L, int table) {
  if (!lua_getmetatable(L, table)) return lua_geti;
  lua_pop(L, 1);
  return lua_rawgeti;
}

/* Reads `count` values of the list at the top of the stack, and leaves them above it. */
static inline bool read_batch(reader *r, getter *get, int list, int64_t first, int count) {
  lua_State *L = r->L;
  lc_scalar *wide = r->wide + r->pending;
  bool common = r->kind == LC_KIND_INTEGER || r->kind == LC_KIND_FLOAT;
  for (int k = 0; k < count; k++) common &= get(L, list, first + k) == LUA_TNUMBER;
  if (r->kind == LC_KIND_FLOAT) {
    for (int k = 0; k < count; k++) wide[k].f = lua_tonumber(L, list + 1 + k);
    for (int k = 0; (r->inferred || r->out->dtype != LC_FLOAT64) && k < count; k++)
      common &= !(fabs(wide[k].f) >= 0x1p53 && lua_isinteger(L, list + 1 + k));
  } else {
    for (int k = 0; k < count; k++) {
      wide[k].i = lua_tointeger(L, list + 1 + k);
      common &= lua_isinteger(L, list + 1 + k) && wide[k].i >= r->low && wide[k].i <= r->high;
    }
  }
  if (common) r->pending += count;
  for (int k = 0; !common && k < count; k++) {
    r->at.keys[r->at.depth++] = first + k;
    if (!read_any(r, list + 1 + k)) return false;
    r->at.depth--;
  }
  return r->pending < PENDING || flush(r);
}

/* Reads the list at the top of the stack, and pops it. Taking the values from the traversal that
   looks for holes would need six calls for each, where this needs four. */
static bool read_values(reader *r, int list, int64_t length) {
  getter *get = raw_getter(r->L, list);
  int64_t done = 0;
  for (; length - done > BATCH; done += BATCH) {
    if (!read_batch(r, get, list, done + 1, BATCH)) return false;
    lua_settop(r->L, list);
  }
  if (!read_batch(r, get, list, done + 1, (int)(length - done))) return false;
  if (!lc_check_nothing_beyond(&r->at, list, length)) return false;
  lua_settop(r->L, list - 1);
  return true;
}

static bool check_length(reader *r, int table, int64_t expected) {
  int64_t length = (int64_t)lua_rawlen(r->L, table);
  return length == expected ||
         (lc_check_nothing_beyond(&r->at, table, length) &&
          lc_refuse_at(&r->at, "%" PRId64 " values expected, got %" PRId64 "; %s", expected, length,
                       r->row_depth ? "only the rows may be uneven"
                                    : "uneven rows need cuda.jagged"));
}

/* This and read_rows do the same for their kinds of table. */
static bool read_nested(reader *r, int table) {
  lua_State *L = r->L;
  const lc_shape *shape = &r->out->shape;
  int depth = r->at.depth - r->row_depth;
  if (depth == shape->ndim) return read_any(r, table);
  if (!lua_istable(L, table)) return lc_expected_at(&r->at, "table");
  int64_t length = depth < r->row_depth ? (int64_t)lua_rawlen(L, table) : shape->dim[depth];
  if (!check_length(r, table, length)) return false;
  if (depth == shape->ndim - 1) return read_values(r, table, length);
  for (int64_t i = 1; i <= length; i++) {
    r->at.keys[r->at.depth++] = i;
    lua_rawgeti(L, table, i);
    if (!read_nested(r, table + 1)) return false;
    r->at.depth--;
  }
  if (!lc_check_nothing_beyond(&r->at, table, length)) return false;
  lua_settop(L, table - 1);
  return true;
}

static bool read_rows(reader *r, int table) {
  lua_State *L = r->L;
  r->at.depth = r->row_depth = 1;
  for (int64_t row = 1, rows = (int64_t)lua_rawlen(L, table); row <= rows; row++) {
    lua_rawgeti(L, table, r->at.keys[0] = row);
    if (!(r->out->shape.ndim > 1 ? read_nested(r, table + 1)
                                 : read_values(r, table + 1, (int64_t)lua_rawlen(L, table + 1))))
      return false;
  }
  return true;
}

/* The dtype that the value on top of the stack suggests. */
static lc_dtype guess(lua_State *L) {
  lc_value value;
  return lc_to_value(L, -1, &value) ? value.dtype : lua_istable(L, -1) ? LC_COMPLEX128 : LC_FLOAT64;
}

/* Adds to `shape` the lengths of the table on top of the stack, its first item, and so on. Pops
   it. */
static bool measure(reader *r, lc_shape *shape, int most, lc_dtype *guessed) {
  lua_State *L = r->L;
  int top = lua_gettop(L), depth = r->at.depth;
  for (; lua_istable(L, -1) && !lc_is_complex_value(L, -1); lua_rawgeti(L, -1, 1)) {
    if (shape->ndim == most)
      return lc_refuse_at(&r->at, "a cycle, or more than %d dimensions", LC_MAX_DIMS);
    shape->dim[shape->ndim++] = (int64_t)lua_rawlen(L, -1);
    r->at.keys[r->at.depth++] = 1;
  }
  *guessed = guess(L);
  r->at.depth = depth;
  lua_settop(L, top - 1);
  return true;
}

static bool read_all(reader *r, bool (*walk)(reader *, int), lc_device *device, lc_dtype dtype,
                     lc_shape shape, lc_array *out) {
  lua_State *L = r->L;
  int top = lua_gettop(L);
  if (!lc_array_new(out, device, dtype, shape)) return false;
  start(r, out);
  r->at.depth = 0;
  r->wider = LC_ANY_DTYPE;
  lua_pushvalue(L, r->at.argument);
  bool ok = walk(r, top + 1) && flush(r);
  lua_settop(L, top);
  if (r->wider == LC_ANY_DTYPE) return ok;
  lc_array_close(out);
  return read_all(r, walk, device, r->wider, shape, out);
}

static bool begin(reader *r, lc_frame *frame, int index, lc_dtype dtype) {
  r->L = frame->L;
  r->at = (lc_path){frame, index};
  r->row_depth = 0;
  r->inferred = dtype == LC_ANY_DTYPE;
  return lua_checkstack(frame->L, BATCH + LUA_MINSTACK) || lc_fail(frame->error, "stack overflow");
}

bool lc_dense_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                         lc_array *out) {
  lua_State *L = frame->L;
  lc_shape shape = {0};
  reader r;
  if (!begin(&r, frame, index, dtype)) return false;
  lc_dtype guessed = dtype;
  lua_pushvalue(L, index);
  if (!measure(&r, &shape, LC_MAX_DIMS, &guessed)) return false;
  if (read_all(&r, read_nested, device, r.inferred ? guessed : dtype, shape, out)) return true;
  /* The shape came from the first row, so one long row can make uneven rows look too large. */
  r.at.depth = 1;
  for (int64_t row = 1; frame->error->out_of_memory && shape.ndim > 1 && row <= shape.dim[0];
       row++) {
    if (lua_rawgeti(L, index, r.at.keys[0] = row) != LUA_TTABLE ||
        !check_length(&r, lua_gettop(L), shape.dim[1]))
      break;
    lua_pop(L, 1);
  }
  return false;
}

typedef struct {
  int64_t size, filled;
  lc_shape shape; /* of the first row that is not empty */
  lc_dtype guessed;
} row_summary;

static bool read_offsets(reader *r, row_summary *summary) {
  lua_State *L = r->L;
  r->wide[r->pending++].i = 0;
  r->at.depth = 1;
  for (int64_t row = 1; row < r->out->shape.dim[0]; row++) {
    r->at.keys[0] = row;
    if (lua_rawgeti(L, r->at.argument, row) != LUA_TTABLE) return lc_expected_at(&r->at, "table");
    int64_t length = (int64_t)lua_rawlen(L, -1);
    if (length == 0 || summary->filled++ > 0) lua_pop(L, 1);
    else if (!measure(r, &summary->shape, LC_MAX_DIMS - 1, &summary->guessed)) return false;
    if (__builtin_add_overflow(summary->size, length, &summary->size))
      return lc_refuse_at(&r->at, "too many values");
    r->wide[r->pending++].i = summary->size;
    if (r->pending >= PENDING && !flush(r)) return false;
  }
  return flush(r);
}

bool lc_jagged_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                          lc_array *out) {
  reader r;
  row_summary summary = {.guessed = LC_FLOAT64};
  lc_array offsets = {0};
  int64_t rows = 0;
  bool ok = begin(&r, frame, index, dtype) && lc_measure_list(&r.at, "list of rows", &rows) &&
            lc_array_new(&offsets, device, LC_INT64, lc_vector(rows + 1));
  if (ok) start(&r, &offsets);
  ok = ok && read_offsets(&r, &summary);
  summary.shape.ndim += summary.filled == 0;
  summary.shape.dim[0] = summary.size;
  ok = ok &&
       read_all(&r, read_rows, device, r.inferred ? summary.guessed : dtype, summary.shape, out) &&
       lc_attach_rows(out, &offsets, summary.filled < rows);
  lc_array_close(&offsets);
  return ok;
}

bool lc_full_of_complex(lc_frame *frame, int slot, lc_device *device, lc_shape shape,
                        lc_dtype dtype, lc_array *out) {
  lc_value values[2];
  if (!lc_to_complex(frame->L, slot, values)) return lc_refuse(frame, slot, LC_COMPLEX_REFUSAL);
  if (!lc_is_complex(dtype))
    return lc_refuse(frame, slot, "a complex number does not fit %s", lc_dtype_name(dtype));
  return lc_array_new(out, device, dtype, shape) &&
         lc_assign_all((lc_array[]){lc_part(out, 0), lc_part(out, 1)},
                       (lc_input[]){lc_of_value(values[0]), lc_of_value(values[1])}, 2);
}

bool lc_values_from_table(lc_frame *frame, int slot, const lc_array *target, bool may_have_rows,
                          lc_array *out) {
  lua_State *L = frame->L;
  if (lc_is_complex_value(L, slot))
    return lc_full_of_complex(frame, slot, lc_device_of(target), (lc_shape){0}, target->dtype, out);
  bool is_nested = lua_rawgeti(L, slot, 1) == LUA_TTABLE && !lc_is_complex_value(L, -1);
  lua_pop(L, 1);
  return (may_have_rows && is_nested ? lc_jagged_from_table : lc_dense_from_table)(
      frame, slot, lc_device_of(target), target->dtype, out);
}
