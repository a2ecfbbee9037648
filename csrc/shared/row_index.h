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
  const int64_t *ranked; /* the row of each rank; null if no row is empty */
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

LC_INLINE int64_t lc_rank_at(const lc_row_index *index, int64_t position) {
  if (!index->offsets) return position / index->length;
  lc_row_word word = index->words[position >> 6];
  return word.before + lc_popcount(word.ends & (((uint64_t)1 << (position & 63)) - 1));
}

LC_INLINE int64_t lc_row_of_rank(const lc_row_index *index, int64_t rank) {
  return index->ranked ? index->ranked[rank] : rank;
}

LC_INLINE int64_t lc_row_at(const lc_row_index *index, int64_t position) {
  return lc_row_of_rank(index, lc_rank_at(index, position));
}

/* Works out one word from `offsets` and the `ranks` entries of `ranked`. */
LC_INLINE lc_row_word lc_plan_word(const lc_row_index *index, int64_t ranks, int64_t word) {
  int64_t first = word * 64, low = 0, high = ranks;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (index->offsets[lc_row_of_rank(index, middle) + 1] <= first) low = middle + 1;
    else high = middle;
  }
  lc_row_word planned = {0, low};
  for (int64_t rank = low; rank < ranks; rank++) {
    int64_t bit = index->offsets[lc_row_of_rank(index, rank) + 1] - 1 - first;
    if (bit >= 64) break;
    planned.ends |= (uint64_t)1 << bit;
  }
  return planned;
}

#endif
