/* Memory that the module shares with other programs. Its last holder releases it, on any thread and
   perhaps after the state has closed. */
#ifndef LC_EXTERNAL_H
#define LC_EXTERNAL_H

#include <stdatomic.h>

#include "device/memory/pool.h"

typedef struct lc_loan {
  atomic_size_t holders;
  lc_block block;
  void (*release)(void *); /* may be null */
  void *argument;
  /* For a block that was the pool's. */
  const lc_backend *backend;
  int ordinal;
  lc_space space;
} lc_loan;

/* These two start with one holder. */
lc_loan *lc_borrow(lc_error *error, char *data, size_t bytes, void (*release)(void *),
                   void *argument);
/* The block leaves its pool for good, unless this fails. */
lc_loan *lc_lend(lc_pool *pool, lc_block *block);

static inline lc_loan *lc_loan_hold(lc_loan *loan) {
  if (loan) atomic_fetch_add(&loan->holders, 1);
  return loan;
}
/* Takes null too. */
void lc_loan_drop(lc_loan *loan);

#endif
