/* A window that recurs runs the programs that it was lowered to before, on its own arrays and
   numbers. */
#ifndef LC_PLAN_CACHE_H
#define LC_PLAN_CACHE_H

#include "fusion/expression.h"

typedef struct lc_plan_cache lc_plan_cache;

lc_plan_cache *lc_plan_cache_new(lc_error *error);
void lc_plan_cache_close(lc_plan_cache *cache);

/* As lc_run_plan, but it may stop early where the cached plan no longer fits. It then says so in
   `is_unfinished`, and the next call makes a new plan. */
bool lc_run_cached_plan(lc_pending *pending, int count, bool *is_unfinished);

#endif
