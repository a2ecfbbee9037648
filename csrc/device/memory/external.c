#include "device/memory/external.h"

lc_loan *lc_borrow(lc_error *error, char *data, size_t bytes, void (*release)(void *),
                   void *argument) {
  lc_loan *loan = lc_new(error, 1, sizeof *loan);
  if (loan) *loan = (lc_loan){1, {data, bytes}, release, argument};
  return loan;
}

static void return_to_driver(void *argument) {
  const lc_loan *loan = argument;
  loan->backend->release_orphan(loan->ordinal, loan->space, loan->block.data);
}

lc_loan *lc_lend(lc_pool *pool, lc_block *block) {
  lc_device *device = pool->device;
  lc_loan *loan = lc_borrow(lc_error_of(device), block->data, block->bytes, return_to_driver, NULL);
  if (!loan) return NULL;
  loan->argument = loan;
  loan->backend = device->backend;
  loan->ordinal = device->ordinal;
  loan->space = pool->space;
  device->has_lent_pinned |= pool->space == LC_PINNED_MEMORY;
  lc_pool_disown(pool, block);
  return loan;
}

void lc_loan_drop(lc_loan *loan) {
  if (!loan || atomic_fetch_sub(&loan->holders, 1) > 1) return;
  if (loan->release) loan->release(loan->argument);
  free(loan);
}
