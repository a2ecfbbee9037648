/* Circular lists whose links live inside their members. */
#ifndef LC_LIST_H
#define LC_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct lc_link {
  struct lc_link *next, *previous;
} lc_link;

#define LC_MEMBER(type, field, link) ((type *)((char *)(link)-offsetof(type, field)))

static inline void lc_list_init(lc_link *list) { list->next = list->previous = list; }

static inline bool lc_list_empty(const lc_link *list) { return list->next == list; }

/* The newest member is list->next and the oldest is list->previous. */
static inline void lc_list_push(lc_link *list, lc_link *link) {
  link->next = list->next;
  link->previous = list;
  list->next->previous = link;
  list->next = link;
}

static inline void lc_list_remove(lc_link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
}

/* For a link that is its own list while it is in no other. */
static inline void lc_list_leave(lc_link *link) {
  lc_list_remove(link);
  lc_list_init(link);
}

/* Empties one list into the other. */
static inline void lc_list_move_all(lc_link *from, lc_link *to) {
  while (!lc_list_empty(from)) {
    lc_link *oldest = from->previous;
    lc_list_remove(oldest);
    lc_list_push(to, oldest);
  }
}

#endif
