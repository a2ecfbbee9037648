/* A radix sort, from the lowest digit up. Elements move as they are and their keys are made afresh
   in each pass, so it is stable, and keeps the bits of zeros and NaNs. */
#include "cpu/cpu.h"

#define RANKED_UP_TO 40
#define WIDE_DIGIT 11
#define NARROW_DIGIT 8 /* has fewer counts to go through, for a short row */
#define FITS_WORKSPACE (1 << 16)
#define BETWEEN_LOOKS 256 /* for an interrupt; each value may be the first on a huge page */

typedef struct {
  char *values;
  int64_t *places; /* null if they are not wanted */
} side;

typedef struct {
  lc_key_rule rule;
  int64_t count;
  const char *given;
  const lc_worker *worker;
  side result, scratch;
} row;

/* Where the batch that begins at `first` ends. After an interrupt it is empty. */
static int64_t end_of_batch(const lc_worker *worker, int64_t first, int64_t count) {
  return first == count || lc_is_interrupted(worker) ? first : lc_min(first + BETWEEN_LOOKS, count);
}

LC_WITHIN_LOOPS uint64_t key_of(uint64_t bits, lc_key_rule rule) {
  return LC_KEY(uint64_t, bits, rule);
}

LC_WITHIN_LOOPS uint64_t get(const char *values, int64_t at,
                             int width){LC_BY_WIDTH(width, return ((const T *)values)[at])}

LC_WITHIN_LOOPS void put(char *values, int64_t at, int width,
                         uint64_t bits){LC_BY_WIDTH(width, ((T *)values)[at] = (T)bits)}

LC_WITHIN_LOOPS void rank_each(row r, int width) {
  uint64_t keys[RANKED_UP_TO];
  for (int64_t i = 0; i < r.count; i++) keys[i] = key_of(get(r.given, i, width), r.rule);
  for (int64_t i = 0; i < r.count; i++) {
    int64_t place = 0;
    for (int64_t k = 0; k < i; k++) place += keys[k] <= keys[i];
    for (int64_t k = i + 1; k < r.count; k++) place += keys[k] < keys[i];
    put(r.result.values, place, width, get(r.given, i, width));
    if (r.result.places) r.result.places[place] = i + 1;
  }
}

LC_WITHIN_LOOPS void distribute(row r, side to, side from, int64_t *starts, int shift, int64_t mask,
                                int width) {
  for (int64_t digit = 0, before = 0; digit <= mask; digit++) {
    before += starts[digit];
    starts[digit] = before - starts[digit];
  }
  for (int64_t i = 0, end; i < (end = end_of_batch(r.worker, i, r.count));) {
    for (; i < end; i++) {
      uint64_t bits = get(from.values, i, width);
      int64_t place = starts[key_of(bits, r.rule) >> shift & (uint64_t)mask]++;
      put(to.values, place, width, bits);
      if (to.places) to.places[place] = from.places ? from.places[i] : i + 1;
    }
  }
}

/* A digit that all the keys share needs no pass. */
LC_WITHIN_LOOPS void sort_by_digits(row r, int64_t *counts, int width) {
  int bits = r.count < 1 << 12 || width <= 2 ? NARROW_DIGIT : WIDE_DIGIT,
      digits = (8 * width + bits - 1) / bits, needed[8], passes = 0;
  int64_t mask = ((int64_t)1 << bits) - 1;
  memset(counts, 0, (size_t)digits * sizeof *counts << bits);
  for (int64_t i = 0, end; i < (end = end_of_batch(r.worker, i, r.count));) {
    for (; i < end; i++) {
      uint64_t key = key_of(get(r.given, i, width), r.rule);
      for (int d = 0; d < digits; d++, key >>= bits)
        counts[(d << bits) + (int64_t)(key & (uint64_t)mask)]++;
    }
  }
  uint64_t any = key_of(get(r.given, 0, width), r.rule);
  for (int d = 0; d < digits; d++, any >>= bits)
    if (counts[(d << bits) + (int64_t)(any & (uint64_t)mask)] < r.count ||
        (d == digits - 1 && passes == 0))
      needed[passes++] = d;
  side from = {(char *)r.given};
  for (int pass = 0; pass < passes; pass++) {
    side to = (passes - pass) % 2 ? r.result : r.scratch;
    distribute(r, to, from, counts + (needed[pass] << bits), needed[pass] * bits, mask, width);
    from = to;
  }
}

LC_WITHIN_LOOPS void sort_as(row r, int64_t *counts, int width) {
  if (r.count <= RANKED_UP_TO) rank_each(r, width);
  else sort_by_digits(r, counts, width);
}

static size_t scratch_bytes(const lc_command *command, int64_t count) {
  size_t values = (size_t)lc_ceil_div(count * lc_width(command->operands[1].dtype), 8) * 8,
         places = (size_t)count * sizeof(int64_t);
  return !command->as.sort.indices ? values
                                   : 2 * values + (command->as.sort.limit ? 2 : 1) * places;
}

static void sort_row(const lc_command *command, int64_t number, lc_worker *worker, char *scratch) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  int64_t start = lc_row_start(&command->index, number), limit = command->as.sort.limit,
          count = lc_row_start(&command->index, number + 1) - start,
          bytes = lc_ceil_div(count * lc_width(in->dtype), 8) * 8;
  row r = {lc_key_rule_for(in->dtype, command->as.sort.descending), count, lc_element(in, start),
           worker};
  r.scratch.values = scratch;
  if (command->as.sort.indices) {
    r.scratch.places = (int64_t *)(scratch + 2 * bytes);
    r.result = (side){scratch + bytes,
                      limit ? r.scratch.places + count : (int64_t *)lc_element(out, start)};
  } else {
    r.result.values = lc_element(out, start);
  }
  LC_BY_WIDTH(lc_width(in->dtype), sort_as(r, (int64_t *)worker->room, sizeof(T)))
  if (limit && r.result.places)
    memcpy(lc_element(out, number * limit), r.result.places, (size_t)limit * sizeof(int64_t));
}

static bool fits_workspace(const lc_row_index *index, int64_t number) {
  return lc_row_start(index, number + 1) - lc_row_start(index, number) <= FITS_WORKSPACE;
}

static void sort_short_rows(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  for (int64_t number = first; number < end; number++)
    if (fits_workspace(&command->index, number))
      sort_row(command, number, worker, worker->room + (8 * sizeof(int64_t) << WIDE_DIGIT));
}

size_t lc_cpu_sort_scratch(const lc_command *command) {
  int64_t longest = command->index.offsets ? command->index.size : command->index.length;
  return longest > FITS_WORKSPACE ? scratch_bytes(command, longest) : 0;
}

void lc_cpu_sort_rows(lc_thread_pool *pool, const lc_command *command) {
  const lc_row_index *index = &command->index;
  lc_run_in_parallel(pool, sort_short_rows, command, index->rows, 10 * lc_mean_length(index));
  for (int64_t number = 0; command->scratch && number < index->rows; number++)
    if (!fits_workspace(index, number)) sort_row(command, number, pool->workers, command->scratch);
}
