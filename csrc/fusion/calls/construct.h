/* The stages of making a call into an expression, which new results and writes share. */
#ifndef LC_CONSTRUCT_H
#define LC_CONSTRUCT_H

#include "array/call.h"
#include "fusion/expression.h"

/* An unstored value that is wanted a second time is stored. */
bool lc_prepare_input(const lc_array *array);
lc_expression *lc_begin_call(const lc_call *call);
/* lc_add_use, and the choice of what is then to be stored. */
bool lc_add_input(lc_expression *reader, const lc_array *array);
bool lc_add_inputs(lc_expression *expression, const lc_call *call);
/* Gives an expression its result, which is new. `ok` says whether making it has gone well. */
bool lc_finish_expression(lc_expression *expression, const lc_array *out, bool ok);
/* Runs expressions that have a target, unless `ok` is false, and is done with them either way. Sets
   `written` for each. Other work that fails meanwhile is not their failure: it stays pending. */
bool lc_run_writes(lc_expression **writes, int count, bool ok, bool *written);
/* A complex array is only ever copied, and that part by part. The part's view goes in `room`. */
lc_input lc_part_of(lc_input whole, int which, lc_dtype dtype, lc_array *room);

/* Makes `out`. */
bool lc_defer(const lc_call *call, lc_array *out);
/* Makes `out`, which is complex, of the inputs as its parts. The operation does not count. */
bool lc_interleave(const lc_call *call, lc_array *out);
/* Makes `out` of real arrays of one shape, along a new first axis if `is_planar`, or else a last.
 */
bool lc_defer_stack(lc_array *out, const lc_input *parts, int count, bool is_planar,
                    lc_dtype dtype);

/* What an operation makes on its way takes no memory, as if the script had let go of it. */
bool lc_make_intermediate(lc_array *out, const lc_call *call);
void lc_let_go(lc_array *intermediate, bool is_read);

#endif
