#include "io/cells.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define LONGEST_NUMBER 1100 /* more digits than any double has */

typedef struct {
  const char *at, *end;
} cursor;

static bool is_digit(const cursor *c) { return c->at < c->end && (unsigned)(*c->at - '0') < 10; }
static bool take(cursor *c, char wanted) { return c->at < c->end && *c->at == wanted && c->at++; }

/* Takes a plus too. */
static bool take_minus(cursor *c) { return !take(c, '+') && take(c, '-'); }

static bool spells(cursor c, const char *word) {
  return (size_t)(c.end - c.at) == strlen(word) && strncasecmp(c.at, word, strlen(word)) == 0;
}

/* Gives how many. Past 19 of them, `value` may have wrapped. */
static inline int take_digits(cursor *c, uint64_t *value) {
  const char *start = c->at;
  for (; is_digit(c); c->at++) *value = *value * 10 + (uint64_t)(*c->at - '0');
  return (int)(c->at - start);
}

/* The digits go to strtod without their mark, which would depend on the locale. */
static double convert_slowly(cursor digits, int64_t exponent) {
  char text[LONGEST_NUMBER + 32], *end = text;
  for (; digits.at < digits.end; digits.at++)
    if (is_digit(&digits)) *end++ = *digits.at;
  snprintf(end, 32, "e%lld", (long long)exponent);
  return strtod(text, NULL);
}

/* One operation on exact operands rounds correctly. A wider one does unless it is close to a tie.
 */
static inline double convert(cursor digits, uint64_t whole, int count, int64_t exponent) {
  static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (count > 19 || llabs(exponent) > 22) return convert_slowly(digits, exponent);
  double power = powers[llabs(exponent)];
  if (whole <= 1ULL << 53) return exponent < 0 ? (double)whole / power : (double)whole * power;
  long double wide = exponent < 0 ? (long double)whole / power : (long double)whole * power;
  double below = (double)(wide * (1 - 2 * LDBL_EPSILON)),
         above = (double)(wide * (1 + 2 * LDBL_EPSILON));
  return below == above ? below : convert_slowly(digits, exponent);
}

static lc_cell integer_cell(cursor digits, uint64_t whole, int count, bool is_negative) {
  if (count > 20 || (count == 20 && memcmp(digits.at, "18446744073709551615", 20) > 0) ||
      (is_negative && whole > 1ULL << 63))
    return (lc_cell){{.f = convert_slowly(digits, 0) * (is_negative ? -1 : 1)},
                     .kind = LC_HUGE_CELL};
  bool is_exact = whole < 1ULL << 53 || whole >> __builtin_ctzll(whole) < 1ULL << 53;
  return (lc_cell){{.u = is_negative ? -whole : whole},
                   .kind = !is_negative && whole > INT64_MAX ? LC_UNSIGNED_CELL
                           : is_exact                        ? LC_INTEGER_CELL
                                                             : LC_WIDE_CELL};
}

static inline bool read_number(cursor c, lc_cell *cell) {
  bool is_negative = take_minus(&c);
  cursor digits = c;
  uint64_t whole = 0, power = 0;
  int before = take_digits(&c, &whole);
  bool has_point = take(&c, '.'), has_mark = has_point || take(&c, ',');
  int after = has_mark ? take_digits(&c, &whole) : 0;
  digits.end = c.at;
  bool has_exponent = take(&c, 'e') || take(&c, 'E'), divides = false;
  if (has_exponent) divides = take_minus(&c);
  int figures = has_exponent ? take_digits(&c, &power) : 1;
  if (c.at < c.end || before + after == 0 || figures == 0 || figures > 9) return false;
  bool begins_with_zero = before > 0 && *digits.at == '0';
  if (!has_mark && !has_exponent) {
    *cell = integer_cell(digits, whole, before, is_negative);
  } else {
    int64_t exponent = (divides ? -(int64_t)power : (int64_t)power) - after;
    double size = convert(digits, whole, before - begins_with_zero + after, exponent);
    bool could_group =
        after == 3 && before >= 1 && before <= 3 && !begins_with_zero && !has_exponent;
    *cell =
        (lc_cell){{.f = is_negative ? -size : size},
                  .kind = isinf(size)   ? LC_HUGE_CELL
                          : !has_mark   ? LC_REAL_CELL
                          : could_group ? (has_point ? LC_POINT_GROUP_CELL : LC_COMMA_GROUP_CELL)
                          : has_point   ? LC_POINT_CELL
                                        : LC_COMMA_CELL};
  }
  cell->is_padded = begins_with_zero && before > 1;
  return true;
}

/* Exactly so many digits, for a number up to `most`. */
static bool take_field(cursor *c, int count, int most, int *field) {
  cursor own = {c->at, c->end - c->at > count ? c->at + count : c->end};
  uint64_t value = 0;
  bool ok = take_digits(&own, &value) == count && value <= (uint64_t)most;
  c->at = own.at;
  *field = (int)value;
  return ok;
}

static bool take_date(cursor *c, lc_cell *cell) {
  int year, month, day;
  if (!(take_field(c, 4, 9999, &year) && take(c, '-') && take_field(c, 2, 12, &month) &&
        take(c, '-') && take_field(c, 2, 31, &day)))
    return false;
  struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
  cell->value.i = timegm(&date);
  return date.tm_mon == month - 1; /* a day that is not in the month has moved it */
}

static bool take_time(cursor *c, lc_cell *cell) {
  int hours, minutes, seconds = 0;
  if (!(take_field(c, 2, 23, &hours) && take(c, ':') && take_field(c, 2, 59, &minutes)))
    return false;
  bool has_seconds = take(c, ':');
  if (has_seconds && !take_field(c, 2, 59, &seconds)) return false;
  cell->value.i += (hours * 60 + minutes) * 60 + seconds;
  if (!has_seconds || !(take(c, '.') || take(c, ','))) return true;
  uint64_t fraction = 0;
  int count = take_digits(c, &fraction);
  for (int i = count; i < 9; i++) fraction *= 10;
  cell->nanoseconds = (int32_t)fraction;
  cell->digits = (uint8_t)count;
  return count >= 1 && count <= 9;
}

static bool take_zone(cursor *c, lc_cell *cell) {
  if (c->at == c->end || take(c, 'Z')) return true;
  int sign = take(c, '-') ? -1 : take(c, '+'), hours, minutes = 0;
  if (!sign || !take_field(c, 2, 23, &hours) ||
      ((take(c, ':') || c->at < c->end) && !take_field(c, 2, 59, &minutes)))
    return false;
  cell->value.i -= (int64_t)sign * (hours * 60 + minutes) * 60;
  return true;
}

static bool read_time(cursor c, lc_cell *cell) {
  *cell = (lc_cell){.kind = LC_TIME_CELL};
  if (c.end - c.at > 2 && c.at[2] == ':') return take_time(&c, cell) && c.at == c.end;
  if (!take_date(&c, cell)) return false;
  cell->kind = c.at == c.end ? LC_DATE_CELL : LC_MOMENT_CELL;
  return c.at == c.end || ((take(&c, 'T') || take(&c, ' ')) && take_time(&c, cell) &&
                           take_zone(&c, cell) && c.at == c.end);
}

static bool take_any(cursor *c, const char *const *words) {
  for (; *words; words++)
    if ((size_t)(c->end - c->at) >= strlen(*words) && memcmp(c->at, *words, strlen(*words)) == 0)
      return c->at += strlen(*words), true;
  return false;
}

/* Digits in groups of three, or in India's of two, among signs and symbols. */
static bool is_formatted(cursor c) {
  static const char *const marks[] = {".", ",", "'", "_", " ", "\u00a0", "\u202f", "\u2019", NULL};
  static const char *const symbols[] = {"-",      "+",      "(",      ")",      "%",      "$",
                                        "'",      " ",      "\u00a0", "\u202f", "\u2212", "\u2013",
                                        "\u20ac", "\u00a3", "\u00a5", "\u20b9", NULL};
  while (take_any(&c, symbols)) continue;
  bool ok = take_digits(&c, &(uint64_t){0}) > 0;
  for (int size = 3; ok;) {
    cursor next = c;
    bool follows_comma = next.at < next.end && *next.at == ',';
    if (!take_any(&next, marks) || !is_digit(&next)) break;
    ok = size == 3 || (size == 2 && follows_comma);
    size = take_digits(&next, &(uint64_t){0});
    c = next;
  }
  while (take_any(&c, symbols)) continue;
  return ok && c.at == c.end;
}

static lc_cell read_word(cursor c) {
  if (spells(c, "true") || spells(c, "false"))
    return (lc_cell){{.i = spells(c, "true")}, .kind = LC_BOOLEAN_CELL};
  cursor rest = c;
  bool is_negative = take_minus(&rest);
  if (spells(rest, "inf") || spells(rest, "infinity"))
    return (lc_cell){{.f = is_negative ? -INFINITY : INFINITY}, .kind = LC_REAL_CELL};
  bool is_missing = spells(rest, "nan") || (c.end - c.at == 2 && memcmp(c.at, "NA", 2) == 0);
  return (lc_cell){.kind = is_missing        ? LC_MISSING_CELL
                           : is_formatted(c) ? LC_FORMATTED_CELL
                                             : LC_TEXT_CELL};
}

void lc_read_cell(const char *text, size_t length, lc_cell *cell) {
  cursor c = {text, text + length};
  while (take(&c, ' ') || take(&c, '\t')) continue;
  while (c.at < c.end && (c.end[-1] == ' ' || c.end[-1] == '\t')) c.end--;
  if (c.at == c.end) *cell = (lc_cell){.kind = LC_BLANK_CELL};
  else if (length > LONGEST_NUMBER) *cell = (lc_cell){.kind = LC_TEXT_CELL};
  else if (!read_number(c, cell) && !read_time(c, cell)) *cell = read_word(c);
}
