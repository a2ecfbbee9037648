/* A program with its own tables, as lowering writes it. */
#ifndef LC_LOWERED_H
#define LC_LOWERED_H

#include "fusion/expression.h"

typedef struct {
  lc_command command;
  lc_step steps[LC_MAX_STEPS];
  lc_operand operands[LC_MAX_OPERANDS];
  lc_scalar constants[LC_MAX_CONSTANTS];
  lc_detail details[LC_MAX_DETAILS];
  lc_breakpoint breakpoints[LC_MAX_BREAKPOINTS];
  /* Where those come from: the write whose target an operand is, the use that gives a constant,
     and the expression that has a detail. The first two may be null. */
  const lc_expression *writers[LC_MAX_OPERANDS];
  const lc_use *numbers[LC_MAX_CONSTANTS];
  const lc_expression *detailed[LC_MAX_DETAILS];
} lc_lowered;

static inline lc_scalar lc_constant_of(const lc_operand *number) {
  uint64_t bits = number->value.u;
  switch (lc_width(number->dtype)) {
  case 1: return (lc_scalar){.u = (uint8_t)bits * UINT64_C(0x0101010101010101)};
  case 2: return (lc_scalar){.u = (uint16_t)bits * UINT64_C(0x0001000100010001)};
  case 4: return (lc_scalar){.u = (uint32_t)bits * UINT64_C(0x0000000100000001)};
  default: return number->value;
  }
}

#endif
