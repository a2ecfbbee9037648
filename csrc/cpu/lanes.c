#include "cpu/lanes.h"

#define RUN 64 /* lanes between hints to the cache */
#define FOR_ITS_KIND(lanes, CALL) \
  switch ((lanes)->fold->kind) { LC_FOLD_KINDS(CALL) }

lc_lanes lc_lanes_in(char *room, const lc_fold *fold, int64_t width, int64_t groups) {
  return (lc_lanes){fold, width, lc_goes_in_order(fold) ? 1 : groups, (lc_scalar *)room,
                    (int64_t *)(room + lc_lanes_bytes(width, groups) / 2)};
}

LC_VECTORIZED static void fill(int64_t *words, int64_t count, int64_t word) {
  for (int64_t i = 0; i < count; i++) words[i] = word;
}

void lc_clear_lanes(const lc_lanes *lanes, int64_t first_row) {
  lc_fold_kind kind = lanes->fold->kind;
  fill(&lanes->totals->i, lanes->width * lanes->groups, lc_fold_identity(kind).value.i);
  if (LC_FOLDS_INDEX(kind)) fill(lanes->places, lanes->width * lanes->groups, first_row);
}

/* These two restate lc_fold_combine without its unions, which keep gcc from using vectors. Rows
   come in order, so a later one displaces a maximum only if it is greater. */
LC_WITHIN_LOOPS void add_floats(lc_fold_kind kind, bool is_single, double sign, int64_t count,
                                double *restrict totals, int64_t *restrict places,
                                const void *restrict values, int64_t row) {
  for (int64_t i = 0; i < count; i++) {
    double value = is_single ? ((const float *)values)[i] : ((const double *)values)[i];
    double held = totals[i], turned = value * sign;
    if (kind == LC_SUM_FLOAT) totals[i] = held + value;
    if (kind == LC_PROD_FLOAT) totals[i] = held * value;
    if (kind == LC_MAX_FLOAT) totals[i] = ((turned > held) | (turned != turned)) ? turned : held;
    if (kind != LC_ARGMAX_FLOAT) continue;
    bool stays = (turned <= held) | (held != held);
    totals[i] = stays ? held : turned;
    places[i] ^= (places[i] ^ row) & (stays ? 0 : -1);
  }
}

LC_WITHIN_LOOPS void add_integers(lc_fold_kind kind, uint64_t flip, int64_t count,
                                  uint64_t *restrict totals, int64_t *restrict places,
                                  const uint64_t *restrict values, int64_t row) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t held = totals[i], turned = values[i] ^ flip;
    uint64_t displaces = (int64_t)turned > (int64_t)held ? UINT64_MAX : 0;
    totals[i] = kind == LC_SUM_INTEGER    ? held + values[i]
                : kind == LC_PROD_INTEGER ? held * values[i]
                                          : held ^ ((held ^ turned) & displaces);
    if (kind == LC_ARGMAX_INTEGER) places[i] ^= (places[i] ^ row) & (int64_t)displaces;
  }
}

LC_WITHIN_LOOPS void add_row(lc_fold_kind kind, bool is_single, uint64_t flip, int64_t count,
                             void *totals, int64_t *places, const void *values, int64_t row) {
  if (LC_FOLDS_FLOATS(kind))
    add_floats(kind, is_single, flip ? -1 : 1, count, totals, places, values, row);
  else add_integers(kind, flip, count, totals, places, values, row);
}

LC_WITHIN_LOOPS void add_rows(lc_fold_kind kind, bool is_single, lc_lanes lanes, const char *values,
                              int64_t pitch, int64_t first_row, int64_t count) {
  uint64_t flip = lanes.fold->flip;
  int64_t row = 0, width = is_single ? 4 : 8, bytes = pitch * width;
  /* With their number known, the compiler keeps the lanes in registers. */
  if (lanes.groups * lanes.width == LC_GROUPED_LANES)
    for (; row + lanes.groups <= count; row += lanes.groups)
      add_row(kind, is_single, flip, LC_GROUPED_LANES, lanes.totals, lanes.places,
              values + row * bytes, first_row + row);
  for (; row < count; row += lanes.groups) {
    const char *next = values + row * bytes;
    int64_t done = 0, total = lc_min(lanes.groups, count - row) * lanes.width;
    /* The processor does not foresee the jump to a strip's next row. */
    for (; pitch > lanes.width && done + RUN <= total; done += RUN) {
      for (int line = 0; line < RUN * width; line += 64) __builtin_prefetch(next + bytes + line);
      add_row(kind, is_single, flip, RUN, lanes.totals + done, lanes.places + done, next,
              first_row + row);
      next += RUN * width;
    }
    add_row(kind, is_single, flip, total - done, lanes.totals + done, lanes.places + done, next,
            first_row + row);
  }
}

/* Orders a float32's bits as a maximum does: NaN is greatest, and the zeros tie. With no branch. */
LC_WITHIN_LOOPS int32_t rank_of(uint32_t bits, uint32_t flip) {
  int32_t size = (int32_t)(bits & INT32_MAX), negative = (int32_t)(bits ^ flip) >> 31,
          is_nan = -(size > 0x7f800000);
  return (((size ^ negative) - negative) & ~is_nan) | (INT32_MAX & is_nan);
}

/* The greatest value, the least and any NaN are among three extremes of the bits. */
LC_WITHIN_LOOPS int32_t top_rank(const uint32_t *bits, int count, uint32_t flip) {
  uint32_t low = UINT32_MAX, high = 0;
  int32_t signed_high = INT32_MIN;
  for (int i = 0; i < count; i++) {
    low = bits[i] < low ? bits[i] : low;
    high = bits[i] > high ? bits[i] : high;
    signed_high = (int32_t)bits[i] > signed_high ? (int32_t)bits[i] : signed_high;
  }
  return (int32_t)lc_max(lc_max(rank_of(low, flip), rank_of(high, flip)),
                         rank_of((uint32_t)signed_high, flip));
}

/* A maximum is exact in any order, so a column of float32 needs no widening, and only one lane. */
LC_WIDELY_VECTORIZED static void add_greatest(const lc_lanes *lanes, const void *values,
                                              int64_t first_row, int count) {
  const uint32_t *bits = values, flip = (uint32_t)(lanes->fold->flip >> 32) & 1U << 31;
  int32_t best = INT32_MIN;
  int start = 0, place = count;
  for (int first = 0; first < count; first += LC_CHUNK) {
    int32_t top = top_rank(bits + first, (int)lc_min(LC_CHUNK, count - first), flip);
    start = top > best ? first : start;
    best = top > best ? top : best;
  }
  float held = (float)lanes->totals->f;
  if (best <= rank_of(*(const uint32_t *)&held, 0)) return;
  for (int i = start, end = (int)lc_min(start + LC_CHUNK, count); i < end; i++) {
    int found = i | (rank_of(bits[i], flip) != best) << 30;
    place = found < place ? found : place;
  }
  lanes->totals->f = ((const float *)values)[place] * (flip ? -1.0F : 1.0F);
  if (lanes->fold->kind == LC_ARGMAX_FLOAT) *lanes->places = first_row + place;
}

LC_WIDELY_VECTORIZED static void add_rows_of_any(const lc_lanes *lanes, const void *values,
                                                 bool is_single, int64_t pitch, int64_t first_row,
                                                 int64_t count) {
#define ADD_ROWS(kind, floats, ...) \
  case kind: \
    if ((floats) && is_single) add_rows(kind, true, *lanes, values, pitch, first_row, count); \
    else add_rows(kind, false, *lanes, values, pitch, first_row, count); \
    break;
  FOR_ITS_KIND(lanes, ADD_ROWS)
}

void lc_add_rows(const lc_lanes *lanes, const void *values, lc_dtype dtype, int64_t pitch,
                 int64_t first_row, int64_t count) {
  lc_fold_kind kind = lanes->fold->kind;
  if (dtype == LC_FLOAT32 && pitch == 1 && (kind == LC_MAX_FLOAT || kind == LC_ARGMAX_FLOAT))
    add_greatest(lanes, values, first_row, (int)count);
  else add_rows_of_any(lanes, values, dtype == LC_FLOAT32, pitch, first_row, count);
}

/* The later lanes' places are `ahead` short of their rows. */
LC_WITHIN_LOOPS void join(lc_fold_kind kind, int64_t count, lc_scalar *restrict totals,
                          int64_t *restrict places, const lc_scalar *restrict later_totals,
                          const int64_t *restrict later_places, int64_t ahead) {
  if (!LC_FOLDS_INDEX(kind)) add_row(kind, false, 0, count, totals, NULL, later_totals, 0);
  for (int64_t i = 0; LC_FOLDS_INDEX(kind) && i < count; i++) {
    lc_accumulator joined =
        lc_fold_combine(kind, (lc_accumulator){totals[i], places[i]},
                        (lc_accumulator){later_totals[i], later_places[i] + ahead});
    totals[i] = joined.value;
    places[i] = joined.at;
  }
}

LC_VECTORIZED static void join_any(const lc_lanes *lanes, int64_t count, const lc_scalar *totals,
                                   const int64_t *places, int64_t ahead) {
#define JOIN(kind, ...) \
  case kind: join(kind, count, lanes->totals, lanes->places, totals, places, ahead); break;
  FOR_ITS_KIND(lanes, JOIN)
}

void lc_join_groups(const lc_lanes *lanes) {
  for (int64_t half = lanes->groups / 2; half > 0; half /= 2) {
    int64_t count = half * lanes->width;
    join_any(lanes, count, lanes->totals + count, lanes->places + count, half);
  }
}

void lc_join_lanes(const lc_lanes *earlier, const lc_lanes *later) {
  join_any(earlier, earlier->width, later->totals, later->places, 0);
}

void lc_store_lanes(const lc_lanes *lanes, int64_t length, void *results, int64_t place) {
  lc_fold fold = *lanes->fold;
  for (int64_t i = 0; i < lanes->width; i++) {
    lc_accumulator total = {lanes->totals[i], LC_FOLDS_INDEX(fold.kind) ? lanes->places[i] : 0};
    lc_fold_store(fold.kind, &fold, total, 0, length, results, place + i);
  }
}
