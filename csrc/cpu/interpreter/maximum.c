#include "cpu/interpreter/maximum.h"

#include "shared/sort_key.h"

LC_WITHIN_LOOPS uint32_t key_of(uint32_t bits) {
  return LC_KEY(uint32_t, bits, lc_key_rule_for(LC_FLOAT32, false));
}

/* The greatest value, the least and any NaN are among three extremes of the bits. */
LC_WITHIN_LOOPS uint32_t top_key(const uint32_t *bits, int count, uint32_t flip) {
  uint32_t low = UINT32_MAX, high = 0;
  int32_t signed_high = INT32_MIN;
  for (int i = 0; i < count; i++) {
    low = bits[i] < low ? bits[i] : low;
    high = bits[i] > high ? bits[i] : high;
    signed_high = (int32_t)bits[i] > signed_high ? (int32_t)bits[i] : signed_high;
  }
  return (uint32_t)lc_max(lc_max(key_of(low ^ flip), key_of(high ^ flip)),
                          key_of((uint32_t)signed_high ^ flip));
}

LC_WIDELY_VECTORIZED static int find(const uint32_t *bits, int count, uint32_t flip,
                                     uint32_t best) {
  int start = -1, place = count;
  for (int first = 0; first < count; first += LC_CHUNK) {
    uint32_t top = top_key(bits + first, (int)lc_min(LC_CHUNK, count - first), flip);
    start = top > best ? first : start;
    best = top > best ? top : best;
  }
  if (start < 0) return -1;
  for (int i = start, end = (int)lc_min(start + LC_CHUNK, count); i < end; i++) {
    int found = i | (key_of(bits[i] ^ flip) != best) << 30;
    place = found < place ? found : place;
  }
  return place;
}

int lc_find_greatest(const float *values, int count, bool negated, float held) {
  return find((const uint32_t *)values, count, (uint32_t)negated << 31, key_of(*(uint32_t *)&held));
}
