/* Which of the interpreter's handlers runs a step. C and nvcc both compile this header. */
#ifndef LC_HANDLER_IDS_H
#define LC_HANDLER_IDS_H

#include <assert.h>

#include "device/command.h"

/* Before these come the operations on float32, and then those on float64. */
enum {
  LC_LOAD_4 = 2 * LC_OP_COUNT,
  LC_LOAD_8,
  LC_STORE_4,
  LC_STORE_8,
  LC_SPREAD_4,
  LC_SPREAD_8,
  LC_SUM_4,
  LC_SUM_8,
  LC_SQUARES_4,
  LC_SQUARES_8,
  LC_MAX_4,
  LC_MAX_8,
  LC_UNCOMMON
};

static_assert(LC_SUM_SINGLE == 0 && LC_SUM_4 + LC_MAX_DOUBLE == LC_MAX_8, "one order");
static_assert(LC_OP_COUNT <= 64, "sets of operations are bits");

/* The operations that have handlers of their own, as bits. The rest take long anyway. */
#define LC_COMMON_BIT(id, name, arity, domain, form, cost, ...) \
  | (uint64_t)((cost) == LC_LIGHT && LC_COMPUTES_IN(domain, float) && \
               ((arity) < 3 || (id) == LC_WHERE)) \
          << (id)
#define LC_BIT(op) ((uint64_t)1 << (op))
#define LC_COMMON_ON_FLOAT64 (LC_BIT(LC_DIV) | LC_BIT(LC_SQRT) LC_OPS(LC_COMMON_BIT))
#define LC_COMMON_ON_FLOAT32 \
  (LC_COMMON_ON_FLOAT64 | LC_BIT(LC_EXP) | LC_BIT(LC_LOG) | LC_BIT(LC_TANH))

/* Sets as bits are quicker for a GPU to ask than tables. */
#define LC_WIDTH_BIT(id, name, T, ...) | (sizeof(T) == width) << (id)
LC_INLINE bool lc_has_width(unsigned dtype, unsigned width) {
  return (0 LC_REAL_DTYPES(LC_WIDTH_BIT)) >> dtype & 1;
}

#define LC_ARITY_BIT(id, name, arity, ...) | (uint64_t)((arity) >= count) << (id)
LC_INLINE bool lc_takes(unsigned op, int count) { return (0 LC_OPS(LC_ARITY_BIT)) >> op & 1; }

LC_INLINE unsigned lc_handler_for_operation(const lc_step *step) {
  unsigned op = step->op, compute = step->compute;
  if (step->from[0] != (op == LC_WHERE ? (unsigned)LC_BOOL : compute) ||
      (lc_takes(op, 2) && step->from[1] != compute) ||
      (lc_takes(op, 3) && step->from[2] != compute))
    return LC_UNCOMMON;
  if (compute == LC_FLOAT32 && LC_COMMON_ON_FLOAT32 >> op & 1) return op;
  return compute == LC_FLOAT64 && LC_COMMON_ON_FLOAT64 >> op & 1 ? op + LC_OP_COUNT : LC_UNCOMMON;
}

LC_INLINE unsigned lc_handler_for(const lc_step *step, unsigned traversal) {
  bool wide = lc_has_width(step->dtype, 8), is_words = wide || lc_has_width(step->dtype, 4);
  switch (step->opcode) {
  case LC_APPLY: return lc_handler_for_operation(step);
  case LC_LOAD: return is_words ? LC_LOAD_4 + wide : LC_UNCOMMON;
  case LC_STORE: return is_words && step->from[0] == step->dtype ? LC_STORE_4 + wide : LC_UNCOMMON;
  case LC_SPREAD: return LC_SPREAD_4 + wide;
  case LC_FOLD:
    return traversal == LC_ALONG_LINES && step->op <= LC_MAX_DOUBLE ? LC_SUM_4 + step->op
                                                                    : LC_UNCOMMON;
  default: return LC_UNCOMMON;
  }
}

#endif
