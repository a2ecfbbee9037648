/* What the cells of a CSV file hold. DuckDB only splits them, since its casts round in silence and
   its types come from a sample. */
#ifndef LC_CELLS_H
#define LC_CELLS_H

#include <stddef.h>

#include "shared/dtype.h"

/* X(enumerator, name). The numbers come first, and among them the integers. */
#define LC_CELL_KINDS(X) \
  X(LC_INTEGER_CELL, "integer") \
  X(LC_WIDE_CELL, "wide")         /* an int64 that a double would round */ \
  X(LC_UNSIGNED_CELL, "unsigned") /* an integer that only uint64 holds */ \
  X(LC_HUGE_CELL, "huge")         /* an integer past that, or a float past the greatest */ \
  X(LC_REAL_CELL, "real")         /* with no decimal mark, as 1e5 and inf */ \
  X(LC_POINT_CELL, "point") \
  X(LC_COMMA_CELL, "comma") \
  X(LC_POINT_GROUP_CELL, "point_group") /* as 1.234, where the mark could group thousands */ \
  X(LC_COMMA_GROUP_CELL, "comma_group") \
  X(LC_FORMATTED_CELL, "formatted") /* as 1,234.5, $12 and 7% */ \
  X(LC_BOOLEAN_CELL, "boolean") \
  X(LC_DATE_CELL, "date") \
  X(LC_MOMENT_CELL, "moment") \
  X(LC_TIME_CELL, "time") \
  X(LC_MISSING_CELL, "missing") \
  X(LC_BLANK_CELL, "blank") \
  X(LC_TEXT_CELL, "text")

#define LC_CELL_ENUMERATOR(id, name) id,
typedef enum { LC_CELL_KINDS(LC_CELL_ENUMERATOR) LC_CELL_KIND_COUNT } lc_cell_kind;

typedef struct {
  lc_scalar value; /* of a date or a time, its seconds */
  int32_t nanoseconds;
  uint8_t kind, digits; /* of those that were written */
  bool is_padded;       /* a number with leading zeros */
} lc_cell;

void lc_read_cell(const char *text, size_t length, lc_cell *cell);

#endif
