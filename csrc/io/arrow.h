/* Arrays to and from Arrow's C data interface, whose memory is the host's. */
#ifndef LC_ARROW_H
#define LC_ARROW_H

#include "array/array.h"

/* The interface fixes these three. */
typedef struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
} lc_arrow_schema;

typedef struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
} lc_arrow_array;

typedef struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, lc_arrow_schema *);
  int (*get_next)(struct ArrowArrayStream *, lc_arrow_array *);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
} lc_arrow_stream;

/* Null for a dtype that Arrow lacks. */
const char *lc_arrow_format(lc_dtype dtype);

static inline bool lc_arrow_bit(const void *bits, int64_t place) {
  return ((const uint8_t *)bits)[place >> 3] >> (place & 7) & 1;
}

/* Here a place includes the array's own offset. */
static inline bool lc_arrow_is_null(const lc_arrow_array *array, int64_t place) {
  return array->null_count != 0 && array->buffers[0] && !lc_arrow_bit(array->buffers[0], place);
}

/* Where a list or a text begins. The formats with wide offsets are in capitals. */
static inline int64_t lc_arrow_start(const lc_arrow_array *array, char format, int64_t place) {
  return format < 'a' ? ((const int64_t *)array->buffers[1])[place]
                      : ((const int32_t *)array->buffers[1])[place];
}

/* Chunks of one type, which follow each other. */
typedef struct {
  const lc_arrow_schema *schema;
  const lc_arrow_array *const *chunks;
  int count;
  /* These are measured. */
  lc_dtype dtype;
  lc_shape shape; /* of the values */
  int64_t rows;
  bool has_rows, has_missing;
} lc_arrow_column;

/* Refuses what is no array: one of numbers, or of lists whose inner lists have one length. */
bool lc_measure_arrow(lc_error *error, lc_arrow_column *column);
/* Fills in the last two only if it has rows, and missing values. A missing list is empty. */
bool lc_from_arrow(const lc_arrow_column *column, lc_device *device, lc_array *values,
                   lc_array *offsets, lc_array *missing);

/* These make a node that owns its parts, which begin as zeros, and its buffers, which are malloc's.
   So do the two after them, whose results have to be released even if they fail. */
bool lc_new_arrow_schema(lc_error *error, lc_arrow_schema *schema, const char *format,
                         const char *name, int64_t children);
bool lc_new_arrow_array(lc_error *error, lc_arrow_array *array, int64_t length, int buffers,
                        int64_t children);
/* Inner dimensions are lists of a fixed size or, for a reader that has limits on those, lists. */
bool lc_describe_as_arrow(const lc_array *array, bool is_fixed, const char *name,
                          lc_arrow_schema *schema);
/* So many rows, from `first`. Waits. */
bool lc_to_arrow(const lc_array *array, bool is_fixed, int64_t first, int64_t count,
                 lc_arrow_array *made);

#define LC_RELEASE_ARROW(node) ((node)->release ? (node)->release(node) : (void)0)

#endif
