/* Records of one size, kept for reuse. The collector frees arrays in bursts, which malloc serves so
   badly that it would take most of the time of a small operation. */
#ifndef LC_FREE_LIST_H
#define LC_FREE_LIST_H

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#ifdef __SANITIZE_ADDRESS__
#define LC_MAX_FREE_RECORDS 0 /* reuse would hide mistakes */
#else
#define LC_MAX_FREE_RECORDS 4096
#endif

typedef struct lc_free_record {
  struct lc_free_record *next;
} lc_free_record;

typedef struct {
  lc_free_record *first;
  int count;
} lc_free_list;

/* The record is not initialised. */
static inline void *lc_free_list_pop(lc_error *error, lc_free_list *list, size_t bytes) {
  lc_free_record *record = list->first;
  if (record) *list = (lc_free_list){record->next, list->count - 1};
  else if (!(record = malloc(bytes))) lc_fail_host_memory(error);
  return record;
}

/* For a constant size. Given more at once, GCC uses a string instruction that is slow to start. */
static inline void lc_clear(void *record, size_t bytes) {
#pragma GCC unroll 8
  for (size_t at = 0; at < bytes; at += 64)
    memset((char *)record + at, 0, bytes - at < 64 ? bytes - at : 64);
}

static inline void lc_free_list_push(lc_free_list *list, void *record) {
  if (list->count >= LC_MAX_FREE_RECORDS) {
    free(record);
    return;
  }
  ((lc_free_record *)record)->next = list->first;
  *list = (lc_free_list){record, list->count + 1};
}

static inline void lc_free_list_clear(lc_free_list *list) {
  while (list->first) free(lc_free_list_pop(NULL, list, 0));
}

#endif
