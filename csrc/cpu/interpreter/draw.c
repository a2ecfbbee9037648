#include "cpu/interpreter/draw.h"

#include "cpu/cpu.h"

#define BLOCKS 64

LC_VECTORIZED static void make_blocks(lc_random_block *blocks, lc_draw draw, uint64_t first,
                                      int count) {
  for (int i = 0; i < count; i++) blocks[i] = lc_philox(&draw, first + (uint64_t)i);
}

LC_VECTORIZED static void make_floats(lc_random_block *blocks, int count, const lc_step *step) {
  if (step->dtype == LC_FLOAT64)
    for (int i = 0; i < count; i++) blocks[i] = lc_random_doubles(blocks[i], step->compute);
  else if (step->compute)
    for (int i = 0; i < count; i++) blocks[i] = lc_random_singles(blocks[i], true);
  else
    for (int i = 0; i < count; i++) blocks[i] = lc_random_singles(blocks[i], false);
}

void lc_draw_run(char *out, const lc_step *step, const lc_draw *draw, int64_t first,
                 int64_t count) {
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
    make_floats(blocks, needed, step);
    memcpy(out + done * width, (char *)blocks + skipped * width, (size_t)(taken * width));
  }
}
