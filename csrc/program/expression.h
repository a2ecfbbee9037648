/* Deferred elementwise operations. Their result is an ordinary array whose buffer has an
   expression instead of memory, so it stays right wherever the script takes it. */
#ifndef LC_EXPRESSION_H
#define LC_EXPRESSION_H

#include "array/call.h"

/* The contents that a buffer had when operations on it were deferred. Overwriting the buffer
   first points this at a copy. */
typedef struct lc_version {
  size_t references;
  lc_buffer *buffer;
} lc_version;

/* What a kernel for an expression needs, at most. */
typedef struct {
  int instructions, arrays, constants;
} lc_cost;

typedef struct lc_expression {
  lc_call call; /* its inputs point to `views` */
  lc_array views[LC_MAX_ARITY];
  lc_version *versions[LC_MAX_ARITY];
  lc_buffer *result;
  lc_cost cost;
  lc_link link;
  uint64_t pass; /* the last pass of the fuser that met it, and the value it got there */
  int value;
} lc_expression;

bool lc_attach_expression(const lc_call *call, lc_cost cost, lc_buffer *result);
/* An expression's call, over the buffers that now have its inputs' contents. */
const lc_call *lc_current_call(lc_expression *expression);
/* Whether the input is deferred, and can be computed inside the call's own kernel. */
bool lc_is_inlined(const lc_call *call, const lc_input *input);
void lc_forget_expression(lc_buffer *buffer);
/* Points all that depends on `buffer` at `copy`. */
void lc_move_version(lc_buffer *buffer, lc_buffer *copy);

#endif
