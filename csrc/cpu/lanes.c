#include "cpu/lanes.h"

#include "cpu/greatest.h"

#define RUN 64 /* lanes between hints to the cache */
#define FOR_ITS_KIND(lanes, CALL) \
  switch ((lanes)->fold->kind) { LC_FOLD_KINDS(CALL) }

static bool seeks_greatest(const lc_fold *fold, lc_dtype dtype) {
  return dtype == LC_FLOAT32 && (fold->kind == LC_MAX_FLOAT || fold->kind == LC_ARGMAX_FLOAT);
}

lc_lanes lc_lanes_in(char *room, const lc_fold *fold, lc_dtype dtype, int64_t width,
                     int64_t groups) {
  if (lc_goes_in_order(fold) || (width == 1 && seeks_greatest(fold, dtype))) groups = 1;
  return (lc_lanes){fold,
                    dtype,
                    width,
                    groups,
                    (lc_scalar *)room,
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

static void add_greatest(const lc_lanes *lanes, const float *values, int64_t first_row, int count) {
  int place = lc_find_greatest(values, count, lanes->fold->flip, (float)lanes->totals->f);
  if (place < 0) return;
  lanes->totals->f = values[place] * (lanes->fold->flip ? -1.0F : 1.0F);
  if (lanes->fold->kind == LC_ARGMAX_FLOAT) *lanes->places = first_row + place;
}

void lc_add_rows(const lc_lanes *lanes, const void *values, int64_t pitch, int64_t first_row,
                 int64_t count) {
  if (pitch == 1 && seeks_greatest(lanes->fold, lanes->dtype))
    add_greatest(lanes, values, first_row, (int)count);
  else add_rows_of_any(lanes, values, lanes->dtype == LC_FLOAT32, pitch, first_row, count);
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
