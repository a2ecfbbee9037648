/* How a flat run of values divides into rows. C, nvcc and NVRTC all compile this header. */
#ifndef LC_ROW_INDEX_H
#define LC_ROW_INDEX_H

#include "shared/dtype.h"

/* Describes 64 values. With these, finding a value's row takes no search, and a kernel can share
   out values evenly whatever the row lengths are. */
typedef struct {
  uint64_t ends;  /* bit i: value i is the last of its row */
  int64_t before; /* how many rows ended before value 0 */
} lc_row_word;

/* A row's rank is its place among the rows that are not empty. */
typedef struct {
  int64_t rows, size;
  int64_t length;         /* of every row, where offsets is null */
  const int64_t *offsets; /* rows + 1 */
  const lc_row_word *words;
  const int64_t *ranked; /* the row of each rank; null only if no row is empty */
} lc_row_index;

LC_INLINE int lc_popcount(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

LC_INLINE int64_t lc_row_start(const lc_row_index *index, int64_t row) {
  return index->offsets ? index->offsets[row] : row * index->length;
}

LC_INLINE int64_t lc_ends_before(const lc_row_word *words, int64_t position) {
  lc_row_word word = words[position >> 6];
  return word.before + lc_popcount(word.ends & (((uint64_t)1 << (position & 63)) - 1));
}

LC_INLINE int64_t lc_rank_at(const lc_row_index *index, int64_t position) {
  return index->offsets ? lc_ends_before(index->words, position) : position / index->length;
}

LC_INLINE int64_t lc_row_of_rank(const lc_row_index *index, int64_t rank) {
  return index->ranked ? index->ranked[rank] : rank;
}

LC_INLINE int64_t lc_row_at(const lc_row_index *index, int64_t position) {
  return lc_row_of_rank(index, lc_rank_at(index, position));
}

#endif
