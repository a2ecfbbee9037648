#include "cpu/interpreter/fold_lanes.h"

#include "cpu/interpreter/maximum.h"

#define RUN 64 /* lanes between hints to the cache */
#define FOR_ITS_KIND(lanes, CALL) \
  switch ((lanes)->fold->kind) { LC_FOLD_KINDS(CALL) }

static bool seeks_greatest(const lc_fold *fold) {
  return LC_IS_FLOAT_MAX(fold->kind) || (LC_FOLDS_FLOATS(fold->kind) && LC_FOLDS_INDEX(fold->kind));
}

lc_lanes lc_lanes_in(char *room, const lc_fold *fold, lc_dtype dtype, int64_t width,
                     int64_t groups) {
  if (width == 1 && seeks_greatest(fold)) groups = 1;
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
  if (LC_TOTAL_OF(kind) != LC_VALUE_ALONE)
    fill(lanes->tags, lanes->width * lanes->groups, LC_FOLDS_INDEX(kind) ? first_row : 0);
}

static inline bool has_outliers(lc_fold_kind kind) {
  return kind == LC_SUM_DOUBLE || kind == LC_SQUARES_DOUBLE;
}

LC_WITHIN_LOOPS bool is_outlier(lc_fold_kind kind, double value) {
  return kind == LC_SUM_DOUBLE ? fabs(value) > 0x1p900
                               : kind == LC_SQUARES_DOUBLE && !lc_has_plain_square(value);
}

/* Beside a square that is too large, those that are too small are nothing. */
LC_WITHIN_LOOPS double join_outliers(lc_fold_kind kind, double a, double b) {
  bool differ = kind == LC_SQUARES_DOUBLE && ((a > 0) | (b > 0)) & ((a < 0) | (b < 0));
  return !differ ? a + b : a > b ? a : b;
}

static void add_outliers(const lc_lanes *lanes, const double *values, int64_t pitch,
                         int64_t count) {
  lc_fold_kind kind = lanes->fold->kind;
  for (int64_t row = 0; row < count; row++) {
    double *outliers = (double *)lanes->tags + row % lanes->groups * lanes->width;
    for (int64_t i = 0; i < lanes->width; i++) {
      double value = values[row * pitch + i];
      if (!is_outlier(kind, value)) continue;
      lc_accumulator square = lc_square(value);
      outliers[i] = join_outliers(kind, outliers[i],
                                  kind == LC_SUM_DOUBLE ? lc_scale(value, -1)
                                  : square.tag > 0      ? square.value.f
                                                        : -square.value.f);
    }
  }
}

static lc_accumulator total_of(const lc_lanes *lanes, int64_t i) {
  lc_fold_kind kind = lanes->fold->kind;
  lc_accumulator total = {lanes->totals[i]};
  if (LC_TOTAL_OF(kind) == LC_VALUE_ALONE || lanes->tags[i] == 0) return total;
  if (!has_outliers(kind)) return (lc_accumulator){total.value, lanes->tags[i]};
  double outliers = ((const double *)lanes->tags)[i];
  return lc_add_scaled(total, kind == LC_SUM_DOUBLE
                                  ? lc_float_total(outliers, 1)
                                  : lc_float_total(fabs(outliers), outliers > 0 ? 2 : -2));
}

/* These two restate lc_fold_combine without its unions and branches, which keep gcc from using
   vectors. Rows come in order, so a later one displaces a maximum only if it is greater. If it is
   `wary` it leaves outliers out, and returns whether there were any. */
LC_WITHIN_LOOPS int64_t add_floats(lc_fold_kind kind, bool is_single, bool wary, double sign,
                                   int64_t count, double *restrict totals, int64_t *restrict tags,
                                   const void *restrict values, int64_t row) {
  int64_t left_out = 0;
  for (int64_t i = 0; i < count; i++) {
    double value = is_single ? ((const float *)values)[i] : ((const double *)values)[i];
    double held = totals[i], turned = value * sign;
    left_out |= wary && is_outlier(kind, value) ? -1 : 0;
    value = wary && is_outlier(kind, value) ? 0 : value;
    if (kind == LC_SUM_SINGLE || kind == LC_SUM_DOUBLE) totals[i] = held + value;
    if (kind == LC_SQUARES_SINGLE || kind == LC_SQUARES_DOUBLE) totals[i] = held + value * value;
    if (LC_IS_FLOAT_PROD(kind))
      totals[i] =
          lc_normalize(held * (is_single ? value : lc_normalize(value, &tags[i])), &tags[i]);
    if (LC_IS_FLOAT_MAX(kind)) totals[i] = ((turned > held) | (turned != turned)) ? turned : held;
    if (!LC_FOLDS_INDEX(kind)) continue;
    bool stays = (turned <= held) | (held != held);
    totals[i] = stays ? held : turned;
    tags[i] ^= (tags[i] ^ row) & (stays ? 0 : -1);
  }
  return left_out;
}

LC_WITHIN_LOOPS void add_integers(lc_fold_kind kind, uint64_t flip, int64_t count,
                                  uint64_t *restrict totals, int64_t *restrict tags,
                                  const uint64_t *restrict values, int64_t row) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t held = totals[i], turned = values[i] ^ flip;
    uint64_t displaces = (int64_t)turned > (int64_t)held ? UINT64_MAX : 0;
    totals[i] = kind == LC_SUM_INTEGER    ? held + values[i]
                : kind == LC_PROD_INTEGER ? held * values[i]
                                          : held ^ ((held ^ turned) & displaces);
    if (kind == LC_ARGMAX_INTEGER) tags[i] ^= (tags[i] ^ row) & (int64_t)displaces;
  }
}

LC_WITHIN_LOOPS int64_t add_row(lc_fold_kind kind, bool is_single, bool wary, uint64_t flip,
                                int64_t count, void *totals, int64_t *tags, const void *values,
                                int64_t row) {
  if (LC_FOLDS_FLOATS(kind))
    return add_floats(kind, is_single, wary, flip ? -1 : 1, count, totals, tags, values, row);
  add_integers(kind, flip, count, totals, tags, values, row);
  return 0;
}

/* Whether outliers can have done these totals no harm. */
LC_WITHIN_LOOPS bool are_ordinary(lc_fold_kind kind, const double *totals) {
  int64_t all = -1;
  for (int i = 0; i < LC_GROUPED_LANES; i++)
    all &=
        ((fabs(totals[i]) <= 0x1p900) & (kind == LC_SUM_DOUBLE || totals[i] >= 0x1p-800)) ? -1 : 0;
  return all;
}

/* Returns the first row from which it has left outliers out, or `count`. */
LC_WITHIN_LOOPS int64_t add_rows(lc_fold_kind kind, bool is_single, lc_lanes lanes,
                                 const char *values, int64_t pitch, int64_t first_row,
                                 int64_t count) {
  uint64_t flip = lanes.fold->flip;
  int64_t row = 0, width = is_single ? 4 : 8, bytes = pitch * width, left_out = 0;
  /* With their number known, the compiler keeps the lanes in registers. */
  if (lanes.groups * lanes.width == LC_GROUPED_LANES) {
    lc_scalar before[LC_GROUPED_LANES];
    if (has_outliers(kind)) memcpy(before, lanes.totals, sizeof before);
    for (; row + lanes.groups <= count; row += lanes.groups)
      add_row(kind, is_single, false, flip, LC_GROUPED_LANES, lanes.totals, lanes.tags,
              values + row * bytes, first_row + row);
    if (has_outliers(kind) && !are_ordinary(kind, &lanes.totals->f)) {
      memcpy(lanes.totals, before, sizeof before);
      row = 0;
    }
  }
  int64_t first_wary = row;
  for (; row < count; row += lanes.groups) {
    const char *next = values + row * bytes;
    int64_t done = 0, total = lc_min(lanes.groups, count - row) * lanes.width;
    /* The processor does not foresee the jump to a strip's next row. */
    for (; pitch > lanes.width && done + RUN <= total; done += RUN) {
      for (int line = 0; line < RUN * width; line += 64) __builtin_prefetch(next + bytes + line);
      left_out |= add_row(kind, is_single, true, flip, RUN, lanes.totals + done, lanes.tags + done,
                          next, first_row + row);
      next += RUN * width;
    }
    left_out |= add_row(kind, is_single, true, flip, total - done, lanes.totals + done,
                        lanes.tags + done, next, first_row + row);
  }
  return left_out ? first_wary : count;
}

LC_WIDELY_VECTORIZED static int64_t add_rows_of_any(const lc_lanes *lanes, const void *values,
                                                    int64_t pitch, int64_t first_row,
                                                    int64_t count) {
#define ADD_ROWS(kind, inputs, ...) \
  case kind: \
    return add_rows(kind, (inputs) == LC_OF_SINGLES, *lanes, values, pitch, first_row, count);
  FOR_ITS_KIND(lanes, ADD_ROWS)
  __builtin_unreachable();
}

static void add_greatest(const lc_lanes *lanes, const void *values, int64_t first_row, int count) {
  int place = lc_find_greatest(values, lanes->dtype, count, lanes->fold->flip, lanes->totals->f);
  if (place < 0) return;
  lanes->totals->f = lc_load_float(values, lanes->dtype, place) * (lanes->fold->flip ? -1 : 1);
  if (LC_FOLDS_INDEX(lanes->fold->kind)) *lanes->tags = first_row + place;
}

void lc_add_rows(const lc_lanes *lanes, const void *values, int64_t pitch, int64_t first_row,
                 int64_t count) {
  if (pitch == 1 && seeks_greatest(lanes->fold)) {
    add_greatest(lanes, values, first_row, (int)count);
    return;
  }
  int64_t done = add_rows_of_any(lanes, values, pitch, first_row, count);
  if (done < count) add_outliers(lanes, (const double *)values + done * pitch, pitch, count - done);
}

/* The later lanes' maxima are `ahead` short of their rows. */
LC_WITHIN_LOOPS void join(lc_fold_kind kind, int64_t count, lc_scalar *restrict totals,
                          int64_t *restrict tags, const lc_scalar *restrict later_totals,
                          const int64_t *restrict later_tags, int64_t ahead) {
  bool adds = kind <= LC_SQUARES_DOUBLE, is_tagged = !adds && LC_TOTAL_OF(kind) != LC_VALUE_ALONE;
  if (!is_tagged)
    add_row(adds ? LC_SUM_SINGLE : kind, false, false, 0, count, totals, NULL, later_totals, 0);
  for (int64_t i = 0; has_outliers(kind) && i < count; i++)
    ((double *)tags)[i] = join_outliers(kind, ((double *)tags)[i], ((const double *)later_tags)[i]);
  for (int64_t i = 0; is_tagged && i < count; i++) {
    lc_accumulator joined = lc_fold_combine(
        kind, (lc_accumulator){totals[i], tags[i]},
        (lc_accumulator){later_totals[i], later_tags[i] + (LC_FOLDS_INDEX(kind) ? ahead : 0)});
    totals[i] = joined.value;
    tags[i] = joined.tag;
  }
}

LC_VECTORIZED static void join_any(const lc_lanes *lanes, int64_t count, const lc_scalar *totals,
                                   const int64_t *tags, int64_t ahead) {
#define JOIN(kind, ...) \
  case kind: join(kind, count, lanes->totals, lanes->tags, totals, tags, ahead); break;
  FOR_ITS_KIND(lanes, JOIN)
}

void lc_join_groups(const lc_lanes *lanes) {
  for (int64_t half = lanes->groups / 2; half > 0; half /= 2) {
    int64_t count = half * lanes->width;
    join_any(lanes, count, lanes->totals + count, lanes->tags + count, half);
  }
}

void lc_join_lanes(const lc_lanes *earlier, const lc_lanes *later) {
  join_any(earlier, earlier->width, later->totals, later->tags, 0);
}

LC_VECTORIZED static void store_sums(float *results, const double *totals, int64_t count,
                                     double divisor) {
  for (int64_t i = 0; i < count; i++) results[i] = (float)(totals[i] / divisor);
}

void lc_store_lanes(const lc_lanes *lanes, int64_t length, void *results, int64_t place) {
  lc_fold fold = *lanes->fold;
  if (fold.kind == LC_SUM_SINGLE && fold.to == LC_FLOAT32) {
    store_sums((float *)results + place, &lanes->totals->f, lanes->width,
               fold.mean ? (double)length : 1);
    return;
  }
  for (int64_t i = 0; i < lanes->width; i++)
    lc_fold_store(fold.kind, &fold, total_of(lanes, i), 0, length, results, place + i);
}
