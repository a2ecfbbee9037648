/* One walk over a column's nested lists serves to measure it, and to upload each of its parts. */
#include <inttypes.h>
#include <string.h>

#include "device/transfer.h"
#include "io/arrow.h"

typedef enum { MEASURE, VALUES, OFFSETS, MISSING } pass;

typedef struct {
  lc_arrow_column *column;
  lc_error *error;
  pass pass;
  int64_t items; /* so far */
  const lc_array *target;
  char *piece;
  int64_t sent, used, room;
} walker;

/* Null is zeros. */
static bool append(walker *w, const void *bytes, int64_t count) {
  for (int64_t done = 0, part; done < count; done += part) {
    if (w->room == 0) {
      w->room = lc_min(LC_PIECE, lc_nbytes(w->target) - w->sent);
      if (!(w->piece = lc_stage(lc_device_of(w->target), w->room))) return false;
    }
    part = lc_min(count - done, w->room - w->used);
    if (bytes) memcpy(w->piece + w->used, (const char *)bytes + done, (size_t)part);
    else memset(w->piece + w->used, 0, (size_t)part);
    if ((w->used += part) < w->room) continue;
    if (!lc_upload(w->target->buffer, w->sent, w->piece, w->room)) return false;
    w->sent += w->room;
    w->used = w->room = 0;
  }
  return true;
}

enum { BLOCK = 1024 };

static bool visit_values(walker *w, const lc_arrow_array *array, int64_t first, int64_t end,
                         bool is_null) {
  int width = lc_width(w->column->dtype);
  if (w->pass == MEASURE) w->column->has_missing |= is_null;
  if (w->pass == MEASURE || w->pass == OFFSETS) return true;
  if (is_null == (w->pass == VALUES)) return append(w, NULL, (end - first) * (is_null ? width : 1));
  if (w->pass == VALUES && w->column->dtype != LC_BOOL)
    return append(w, (const char *)array->buffers[1] + first * width, (end - first) * width);
  for (bool block[BLOCK]; first < end; first += BLOCK) {
    int64_t count = lc_min(BLOCK, end - first);
    for (int i = 0; i < count; i++)
      block[i] = is_null || lc_arrow_bit(array->buffers[1], first + i);
    if (!append(w, block, count)) return false;
  }
  return true;
}

static bool append_offsets(walker *w, const lc_arrow_array *array, char format, int64_t first,
                           int64_t end, bool is_null) {
  for (int64_t block[BLOCK], start = lc_arrow_start(array, format, first); first < end;
       first += BLOCK) {
    int64_t count = lc_min(BLOCK, end - first);
    for (int i = 0; i < count; i++)
      block[i] = w->items + (is_null ? 0 : lc_arrow_start(array, format, first + i + 1) - start);
    if (!append(w, block, count * (int64_t)sizeof *block)) return false;
  }
  return true;
}

/* `length` is that of the others, -1 if there has been none, or null if they may differ. */
static bool check_lists(walker *w, const lc_arrow_array *array, char format, int64_t first,
                        int64_t end, bool is_null, int64_t *length) {
  for (int64_t i = first; i < end; i++) {
    int64_t own =
        is_null ? 0 : lc_arrow_start(array, format, i + 1) - lc_arrow_start(array, format, i);
    if (own < 0) return lc_fail(w->error, "its offsets fall");
    if (length && *length >= 0 && *length != own)
      return lc_fail(w->error, "its inner lists have different lengths, %" PRId64 " and %" PRId64,
                     *length, own);
    if (length) *length = own;
  }
  return true;
}

static bool walk(walker *w, const lc_arrow_schema *schema, const lc_arrow_array *array, int depth,
                 int64_t first, int64_t count, bool is_null);

/* They are all null, or none is. Those of a fixed size have items even then. */
static bool visit_lists(walker *w, const lc_arrow_schema *schema, const lc_arrow_array *array,
                        int depth, int64_t first, int64_t end, bool is_null) {
  lc_arrow_column *column = w->column;
  char format = schema->format[1];
  bool are_rows = depth == 0 && column->has_rows;
  int64_t *length = &column->shape.dim[depth + !column->has_rows];
  int64_t from = format == 'w' ? first * *length : lc_arrow_start(array, format, first),
          to = format == 'w' ? end * *length
               : is_null     ? from
                             : lc_arrow_start(array, format, end);
  if (w->pass == MEASURE && format != 'w' &&
      !check_lists(w, array, format, first, end, is_null, are_rows ? NULL : length))
    return false;
  if (w->pass == OFFSETS && !append_offsets(w, array, format, first, end, is_null)) return false;
  if (are_rows) w->items += to - from;
  return w->pass == OFFSETS ||
         walk(w, schema->children[0], array->children[0], depth + 1, from, to - from, is_null);
}

static bool walk(walker *w, const lc_arrow_schema *schema, const lc_arrow_array *array, int depth,
                 int64_t first, int64_t count, bool is_null) {
  if (count == 0) return true;
  if (first < 0 || count < 0 || first + count > array->length ||
      array->n_children != schema->n_children)
    return lc_fail(w->error, "its lists reach past their items");
  for (int64_t at = first + array->offset, last = at + count, end; at < last; at = end) {
    bool are_null = is_null || lc_arrow_is_null(array, at);
    for (end = is_null || array->null_count == 0 ? last : at + 1;
         end < last && lc_arrow_is_null(array, end) == are_null;)
      end++;
    if (!(schema->n_children ? visit_lists(w, schema, array, depth, at, end, are_null)
                             : visit_values(w, array, at, end, are_null)))
      return false;
  }
  return true;
}

static bool walk_chunks(walker *w) {
  for (int i = 0; i < w->column->count; i++)
    if (!walk(w, w->column->schema, w->column->chunks[i], 0, 0, w->column->chunks[i]->length,
              false))
      return false;
  return true;
}

/* Dates and times are the integers that they hold. */
static lc_dtype dtype_of(const char *format) {
  for (lc_dtype dtype = 0; dtype < LC_DTYPE_COUNT; dtype++)
    if (lc_arrow_format(dtype) && strcmp(format, lc_arrow_format(dtype)) == 0) return dtype;
  if (strcmp(format, "tdD") == 0 || strcmp(format, "tts") == 0 || strcmp(format, "ttm") == 0)
    return LC_INT32;
  return format[0] == 't' && format[1] != 'i' ? LC_INT64 : LC_ANY_DTYPE;
}

static bool read_schema(lc_error *error, lc_arrow_column *column) {
  const lc_arrow_schema *schema = column->schema;
  lc_shape *shape = &column->shape;
  *shape = lc_vector(0);
  for (int depth = 0; schema->n_children == 1; depth++, schema = schema->children[0]) {
    bool is_fixed = strncmp(schema->format, "+w:", 3) == 0;
    if (!is_fixed && strcmp(schema->format, "+l") != 0 && strcmp(schema->format, "+L") != 0) break;
    if (depth == LC_MAX_DIMS - 1)
      return lc_fail(error, "it has more than %d dimensions", LC_MAX_DIMS);
    if (depth == 0 && !is_fixed) column->has_rows = true;
    else shape->dim[shape->ndim++] = is_fixed ? strtoll(schema->format + 3, NULL, 10) : -1;
  }
  column->dtype = schema->dictionary ? LC_ANY_DTYPE : dtype_of(schema->format);
  return column->dtype != LC_ANY_DTYPE ||
         lc_fail(error, "numbers or lists of them expected, got %s '%.40s'",
                 schema->dictionary ? "a dictionary with indices" : "Arrow's format",
                 schema->format);
}

bool lc_measure_arrow(lc_error *error, lc_arrow_column *column) {
  walker w = {column, error, MEASURE};
  if (!read_schema(error, column) || !walk_chunks(&w)) return false;
  for (int i = 0; i < column->count; i++) column->rows += column->chunks[i]->length;
  column->shape.dim[0] = column->has_rows ? w.items : column->rows;
  for (int d = 1; d < column->shape.ndim; d++)
    column->shape.dim[d] = lc_max(column->shape.dim[d], 0);
  return true;
}

static bool upload(lc_arrow_column column, pass which, lc_array *out, lc_device *device,
                   lc_dtype dtype, lc_shape shape) {
  walker w = {&column, lc_error_of(device), which, .target = out};
  return lc_array_new(out, device, dtype, shape) &&
         append(&w, NULL, which == OFFSETS ? sizeof(int64_t) : 0) && walk_chunks(&w);
}

bool lc_from_arrow(const lc_arrow_column *column, lc_device *device, lc_array *values,
                   lc_array *offsets, lc_array *missing) {
  return upload(*column, VALUES, values, device, column->dtype, column->shape) &&
         (!column->has_rows ||
          upload(*column, OFFSETS, offsets, device, LC_INT64, lc_vector(column->rows + 1))) &&
         (!column->has_missing ||
          upload(*column, MISSING, missing, device, LC_BOOL, column->shape));
}
