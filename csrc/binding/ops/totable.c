/* Writing arrays out as Lua tables. This allocates in Lua throughout, so it holds its source
   through a handle of its own, and moves each piece out of staging memory before using it. */
#include <limits.h>

#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "fusion/calls/defer.h"
#include "ops/host_copy.h"

#define PIECE_VALUES (LC_PIECE / (int64_t)sizeof(lc_scalar))

/* The values of a contiguous array, in order. */
typedef struct {
  lc_array array; /* borrowed */
  lc_scalar *values, *next, *end;
  int64_t fetched;
} stream;

static stream open_stream(lua_State *L, lc_array array) {
  size_t room = (size_t)lc_min(PIECE_VALUES, lc_size(&array.shape));
  lc_scalar *values = lua_newuserdatauv(L, room * sizeof *values, 0);
  return (stream){array, values, values, values, 0};
}

static bool refill(stream *from) {
  const lc_array *array = &from->array;
  int64_t count = lc_min(PIECE_VALUES, lc_size(&array->shape) - from->fetched),
          width = lc_width(array->dtype);
  if (!lc_is_live(array))
    return lc_fail_argument(lc_errors(array), 1, "attempt to use a freed array");
  const void *piece =
      lc_download(array->buffer, array->offset + from->fetched * width, count * width);
  if (!piece) return false;
  lc_convert(from->values, lc_wide_dtype(array->dtype), 1, piece, array->dtype, 1, count);
  from->fetched += count;
  from->next = from->values;
  from->end = from->values + count;
  return true;
}

static inline const lc_scalar *take(stream *from) {
  return from->next < from->end || refill(from) ? from->next++ : NULL;
}

static bool push_table(lua_State *L, const stream *from, int64_t length) {
  if (length > INT_MAX)
    return lc_fail_argument(lc_errors(&from->array), 1, "too many values for a Lua table");
  lua_createtable(L, (int)length, 0);
  return true;
}

static bool push_list(lua_State *L, stream *from, int64_t length) {
  lc_kind kind = lc_kind_of(from->array.dtype);
  if (!push_table(L, from, length)) return false;
  for (int64_t i = 1; i <= length; i++) {
    const lc_scalar *value = take(from);
    if (!value) return false;
    if (kind == LC_KIND_FLOAT) lua_pushnumber(L, value->f);
    else if (kind == LC_KIND_INTEGER) lua_pushinteger(L, value->i);
    else lua_pushboolean(L, value->i != 0);
    lua_rawseti(L, -2, i);
  }
  return true;
}

static bool push_nested(lua_State *L, stream *from, int depth, int64_t length) {
  if (depth == from->array.shape.ndim - 1) return push_list(L, from, length);
  if (!push_table(L, from, length)) return false;
  for (int64_t i = 1; i <= length; i++) {
    if (!push_nested(L, from, depth + 1, from->array.shape.dim[depth + 1])) return false;
    lua_rawseti(L, -2, i);
  }
  return true;
}

static bool push_rows(lua_State *L, stream *values, const lc_rows *rows) {
  stream offsets = open_stream(L, lc_offsets(rows));
  if (!take(&offsets) || !push_table(L, values, rows->index.rows)) return false;
  for (int64_t row = 1, start = 0; row <= rows->index.rows; row++) {
    const lc_scalar *end = take(&offsets);
    if (!end || !push_nested(L, values, 0, end->i - start)) return false;
    start = end->i;
    lua_rawseti(L, -2, row);
  }
  return true;
}

static bool push_contents(lua_State *L, const lc_array *array) {
  if (array->shape.ndim == 0) {
    lc_value value;
    if (!lc_download_value(array, &value)) return false;
    lc_push_value(L, value);
    return true;
  }
  stream values = open_stream(L, *array);
  return array->rows ? push_rows(L, &values, array->rows)
                     : push_nested(L, &values, 0, array->shape.dim[0]);
}

static int totable(lc_frame *frame) {
  lc_array *held = lc_push_array(frame);
  const lc_handle *source = held ? lc_get_handle(frame, 1) : NULL;
  bool ok =
      source &&
      (source->type == LC_POINTERS ? lc_pointers_follow(held, &source->pointers)
                                   : lc_contiguous(held, &source->array, source->array.dtype)) &&
      push_contents(frame->L, held);
  if (ok) lc_close_box(frame->made);
  return lc_results(ok, 1);
}

void lc_open_totable(lua_State *L) {
  static const lc_definition functions[] = {{":totable(a: real array|pointers)", totable}};
  LC_DEFINE(L, functions);
}
