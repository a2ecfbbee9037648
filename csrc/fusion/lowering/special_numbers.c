#include "fusion/lowering/special_numbers.h"

#include <float.h>

/* The second operand, if it is a number of the dtype that the operation computes in; or NaN. */
static double second_number(const lc_expression *expression) {
  const lc_operand *second = &expression->in[1].operand;
  if (expression->arity != 2 || second->access != LC_IMMEDIATE ||
      second->dtype != expression->operation.compute)
    return NAN;
  return second->dtype == LC_FLOAT32   ? second->value.single
         : second->dtype == LC_FLOAT64 ? second->value.f
                                       : NAN;
}

bool lc_is_square(const lc_expression *expression) {
  return expression->operation.op == LC_POW && second_number(expression) == 2;
}

/* Whether multiplying by its inverse is the same as dividing by it. */
static bool has_exact_inverse(double divisor) {
  int exponent;
  return frexp(fabs(divisor), &exponent) == 0.5 && abs(exponent) < FLT_MAX_EXP - 2;
}

static bool is_known_power(double exponent) {
  return fabs(exponent) <= LC_MOST_KNOWN_POWER && 2 * exponent == rint(2 * exponent);
}

/* The bits that a remainder keeps, if it is of integers by a power of two; or 0. */
static int64_t mask_for_remainder(const lc_expression *expression) {
  const lc_operand *second = &expression->in[1].operand;
  if (expression->operation.op != LC_MOD || second->access != LC_IMMEDIATE ||
      second->dtype != expression->operation.compute ||
      lc_kind_of(second->dtype) != LC_KIND_INTEGER)
    return 0;
  int64_t divisor = lc_load_integer(&second->value, second->dtype, 0);
  return divisor > 0 && (divisor & (divisor - 1)) == 0 ? divisor - 1 : 0;
}

lc_shortcut lc_find_shortcut(const lc_expression *expression) {
  lc_op op = expression->operation.op;
  double number = second_number(expression);
  int64_t mask = mask_for_remainder(expression);
  if (lc_is_square(expression)) return (lc_shortcut){LC_MUL, LC_FIRST_AGAIN};
  if (op == LC_POW && is_known_power(number))
    return (lc_shortcut){op, .twice_power = (int8_t)(2 * number)};
  if (op == LC_DIV && has_exact_inverse(number))
    return (lc_shortcut){LC_MUL, LC_OTHER_NUMBER, lc_real(1 / number)};
  return mask ? (lc_shortcut){LC_BAND, LC_OTHER_NUMBER, lc_integer(mask)} : (lc_shortcut){op};
}
