/* Powers, divisions and remainders that are cheaper for some values of their second operand. */
#ifndef LC_SPECIAL_NUMBERS_H
#define LC_SPECIAL_NUMBERS_H

#include "array/value.h"
#include "fusion/expression.h"

typedef struct {
  lc_op op;
  enum { LC_AS_GIVEN, LC_FIRST_AGAIN, LC_OTHER_NUMBER } second;
  lc_value number;
  int8_t twice_power; /* of an exponent that is known, or 0 */
} lc_shortcut;

lc_shortcut lc_find_shortcut(const lc_expression *expression);

/* The step that gives the operation's value. */
static inline lc_shortcut lc_shortcut_for(const lc_expression *expression) {
  lc_op op = expression->operation.op;
  return op == LC_POW || op == LC_DIV || op == LC_MOD ? lc_find_shortcut(expression)
                                                      : (lc_shortcut){op};
}

/* Whether its step depends on the value of its second operand. */
static inline bool lc_has_special_number(const lc_expression *expression) {
  lc_shortcut shortcut = lc_shortcut_for(expression);
  return shortcut.second != LC_AS_GIVEN || shortcut.twice_power != 0;
}

/* Whether it is a power that lowers to one multiplication. */
bool lc_is_square(const lc_expression *expression);

#endif
