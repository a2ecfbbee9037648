#include "cpu/interpreter/draw.h"

#include "cpu/cpu.h"

#define BLOCKS 64

LC_VECTORIZED static void make_blocks(lc_random_block *blocks, lc_draw draw, uint64_t first,
                                      int count) {
  uint32_t words[4][BLOCKS];
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 4; k++) words[k][i] = lc_philox_counter(&draw, first + (uint64_t)i).bits[k];
  for (uint32_t round = 0; round < LC_PHILOX_ROUNDS; round++)
    for (int i = 0; i < count; i++)
      lc_philox_round(&words[0][i], &words[1][i], &words[2][i], &words[3][i], draw.seed, round);
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 4; k++) blocks[i].bits[k] = words[k][i];
}

LC_VECTORIZED static void make_floats(lc_random_block *blocks, int count, lc_dtype dtype,
                                      bool are_normal) {
  if (dtype == LC_FLOAT64) {
    for (int i = 0; i < count; i++) blocks[i] = lc_random_doubles(blocks[i], are_normal);
    return;
  }
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 4; k++) blocks[i].singles[k] = lc_uniform_single(blocks[i].bits[k]);
  for (int i = 0; are_normal && i < count; i++)
    for (int k = 0; k < 4; k += 2) lc_make_normal(blocks[i].singles + k);
}

/* Restates lc_make_normal, with each function taken over all the pairs at once. */
#define MAKE_NORMAL(T) \
  { \
    T(*pairs)[2] = (T(*)[2])blocks, logs[2 * BLOCKS], sines[2 * BLOCKS], cosines[2 * BLOCKS]; \
    int total = count * (int)(sizeof *blocks / sizeof *pairs); \
    if (total <= 0) return; /* or gcc thinks that `logs` is unset */ \
    for (int i = 0; i < total; i++) { \
      logs[i] = 1 - pairs[i][0]; \
      sines[i] = (T)6.283185307179586 * pairs[i][1]; \
    } \
    lc_apply_maths(maths, LC_LOG, dtype, logs, logs, total); \
    lc_apply_maths(maths, LC_COS, dtype, cosines, sines, total); \
    lc_apply_maths(maths, LC_SIN, dtype, sines, sines, total); \
    for (int i = 0; i < total; i++) { \
      T radius = sqrt(-2 * logs[i]); \
      pairs[i][0] = radius * cosines[i]; \
      pairs[i][1] = radius * sines[i]; \
    } \
  }
LC_VECTORIZED static void make_normal(const lc_maths *maths, lc_random_block *blocks, int count,
                                      lc_dtype dtype) {
  if (dtype == LC_FLOAT32) MAKE_NORMAL(float)
  else MAKE_NORMAL(double)
}

void lc_draw_run(const lc_maths *maths, char *out, const lc_step *step, const lc_draw *draw,
                 int64_t first, int64_t count) {
  int64_t width = lc_width(step->dtype),
          each = step->dtype == LC_INT64 ? 1 : (int64_t)sizeof(lc_random_block) / width;
  lc_random_block blocks[BLOCKS];
  for (int64_t done = 0, taken; done < count; done += taken) {
    int64_t skipped = (first + done) % each;
    taken = lc_min(count - done, BLOCKS * each - skipped);
    int needed = (int)lc_ceil_div(skipped + taken, each);
    make_blocks(blocks, *draw, (uint64_t)((first + done) / each), needed);
    if (step->dtype == LC_INT64) {
      for (int i = 0; i < needed; i++)
        ((uint64_t *)out)[done + i] = lc_random_integer(blocks[i], draw);
      continue;
    }
    make_floats(blocks, needed, step->dtype, step->compute && !maths->vector_bytes);
    if (step->compute && maths->vector_bytes) make_normal(maths, blocks, needed, step->dtype);
    memcpy(out + done * width, (char *)blocks + skipped * width, (size_t)(taken * width));
  }
}
