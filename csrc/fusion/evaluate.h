/* Computes chosen expressions, with all that is unstored beneath them. */
#ifndef LC_EVALUATE_H
#define LC_EVALUATE_H

#include "fusion/expression.h"

/* `outputs` are oldest first, and each is required or expected. They share as few programs as they
   can, and are forgotten once stored. The list is overwritten. */
bool lc_evaluate(lc_expression **outputs, int count);
/* Stores a value that has left the window. */
bool lc_store_now(lc_expression *expression);
/* Stores what reads the buffer, outside the window. A dead reader is stood for by its own readers.
   A transient one needs memory, and is stored only `at_any_cost`. */
bool lc_store_readers(lc_buffer *buffer, bool at_any_cost);

#endif
