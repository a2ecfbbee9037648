#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "array/view.h"
#include "io/arrow.h"
#include "ops/host_copy.h"

#define NULLABLE 2

const char *lc_arrow_format(lc_dtype dtype) {
  static const char *const formats[LC_DTYPE_COUNT] = {
      [LC_BOOL] = "b",   [LC_INT8] = "c",    [LC_UINT8] = "C",   [LC_INT16] = "s",
      [LC_UINT16] = "S", [LC_INT32] = "i",   [LC_UINT32] = "I",  [LC_INT64] = "l",
      [LC_UINT64] = "L", [LC_FLOAT16] = "e", [LC_FLOAT32] = "f", [LC_FLOAT64] = "g"};
  return formats[dtype];
}

/* A node's one block has the addresses of its children, the children, and then its other parts. */
static void release_schema(lc_arrow_schema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++) LC_RELEASE_ARROW(schema->children[i]);
  free(schema->private_data);
  schema->release = NULL;
}

bool lc_new_arrow_schema(lc_error *error, lc_arrow_schema *schema, const char *format,
                         const char *name, int64_t children) {
  size_t count = (size_t)children, bytes = count * (sizeof(void *) + sizeof *schema);
  lc_arrow_schema **block = lc_new(error, 1, bytes + strlen(format) + strlen(name) + 2);
  if (!block) return false;
  char *text = (char *)block + bytes, *second = stpcpy(text, format) + 1;
  memcpy(second, name, strlen(name) + 1);
  *schema =
      (lc_arrow_schema){text, second, NULL, NULLABLE, children, block, NULL, release_schema, block};
  for (size_t i = 0; i < count; i++) block[i] = (lc_arrow_schema *)(block + count) + i;
  return true;
}

static void release_array(lc_arrow_array *array) {
  for (int64_t i = 0; i < array->n_children; i++) LC_RELEASE_ARROW(array->children[i]);
  for (int64_t i = 0; i < array->n_buffers; i++) free((void *)array->buffers[i]);
  free(array->private_data);
  array->release = NULL;
}

bool lc_new_arrow_array(lc_error *error, lc_arrow_array *array, int64_t length, int buffers,
                        int64_t children) {
  size_t count = (size_t)children, bytes = count * (sizeof(void *) + sizeof *array);
  lc_arrow_array **block = lc_new(error, 1, bytes + (size_t)buffers * sizeof(void *));
  if (!block) return false;
  *array = (lc_arrow_array){
      length, .n_buffers = buffers, children, (const void **)((char *)block + bytes), block,
      NULL,   release_array,        block};
  for (size_t i = 0; i < count; i++) block[i] = (lc_arrow_array *)(block + count) + i;
  return true;
}

bool lc_describe_as_arrow(const lc_array *array, bool is_fixed, const char *name,
                          lc_arrow_schema *schema) {
  lc_error *error = lc_errors(array);
  if (array->shape.ndim == 0) return lc_fail(error, "Arrow has no array of shape {}");
  if (!lc_arrow_format(array->dtype))
    return lc_fail(error, "Arrow has no %s", lc_dtype_name(array->dtype));
  for (int d = !array->rows; d < array->shape.ndim;
       d++, name = "item", schema = schema->children[0]) {
    char format[32] = "+L";
    if (d > 0 && is_fixed) snprintf(format, sizeof format, "+w:%" PRId64, array->shape.dim[d]);
    if (!lc_new_arrow_schema(error, schema, format, name, 1)) return false;
  }
  return lc_new_arrow_schema(error, schema, lc_arrow_format(array->dtype), name, 0);
}

/* Gives the node's offsets. */
static int64_t *new_lists(lc_error *error, lc_arrow_array *node, int64_t count) {
  if (!lc_new_arrow_array(error, node, count, 2, 1)) return NULL;
  return (int64_t *)(node->buffers[1] = lc_new(error, (size_t)count + 1, sizeof(int64_t)));
}

/* Leaves in `values` the items of those rows. */
static bool export_rows(lc_array *values, const lc_rows *rows, int64_t first, int64_t count,
                        lc_arrow_array *node) {
  lc_array bounds = lc_offsets(rows);
  lc_narrow(&bounds, 0, first, count + 1, 1);
  int64_t *offsets = new_lists(lc_errors(values), node, count);
  if (!offsets || !lc_download_bytes(&bounds, offsets)) return false;
  lc_narrow(values, 0, offsets[0], offsets[count] - offsets[0], 1);
  for (int64_t i = count; i >= 0; i--) offsets[i] -= offsets[0];
  return true;
}

static bool export_values(const lc_array *values, lc_arrow_array *node) {
  int64_t size = lc_size(&values->shape);
  if (!lc_new_arrow_array(lc_errors(values), node, size, 2, 0)) return false;
  uint8_t *bytes = lc_new(lc_errors(values), (size_t)lc_nbytes(values) + 1, 1);
  if (!(node->buffers[1] = bytes) || !lc_download_bytes(values, bytes)) return false;
  for (int64_t i = 0; values->dtype == LC_BOOL && i < size; i++)
    bytes[i >> 3] = (uint8_t)((i & 7 ? bytes[i >> 3] : 0) | bytes[i] << (i & 7));
  return true;
}

bool lc_to_arrow(const lc_array *array, bool is_fixed, int64_t first, int64_t count,
                 lc_arrow_array *made) {
  lc_error *error = lc_errors(array);
  lc_array values = lc_values(array);
  if (!array->rows) lc_narrow(&values, 0, first, count, 1);
  else if (export_rows(&values, array->rows, first, count, made)) made = made->children[0];
  else return false;
  count = values.shape.dim[0];
  for (int d = 1; d < values.shape.ndim; count *= values.shape.dim[d++], made = made->children[0]) {
    int64_t *offsets = is_fixed ? NULL : new_lists(error, made, count);
    if (is_fixed ? !lc_new_arrow_array(error, made, count, 1, 1) : !offsets) return false;
    for (int64_t i = 0; offsets && i <= count; i++) offsets[i] = i * values.shape.dim[d];
  }
  return export_values(&values, made);
}
