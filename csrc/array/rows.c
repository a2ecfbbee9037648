#include "array/rows.h"

lc_rows *lc_rows_retain(lc_rows *rows) {
  if (rows) rows->references++;
  return rows;
}

void lc_rows_drop(lc_rows *rows) {
  if (!rows || --rows->references > 0) return;
  lc_buffer_drop(rows->offsets);
  lc_buffer_drop(rows->words);
  lc_buffer_drop(rows->ranked);
  free(rows);
}
