/* How a group starts: its first rank listens until all the others have called, and tells them the
   group's id. Nothing else passes this way. */
#ifndef LC_RENDEZVOUS_H
#define LC_RENDEZVOUS_H

#include "device/backend.h"

/* The first rank takes the first of the ports that is free. Only ranks of one job meet. */
typedef struct {
  const char *host;
  int port, port_count;
  int64_t job;
} lc_rendezvous;

/* Fills in `local_rank`, which is the place among the ranks on this machine, and the others'
   `id`. */
bool lc_rendezvous_join(lc_error *error, const lc_rendezvous *where, lc_membership *member);

#endif
