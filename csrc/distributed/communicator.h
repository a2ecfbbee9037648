/* Processes that compute together. Arrays here are contiguous, but for one that is sent. */
#ifndef LC_COMMUNICATOR_H
#define LC_COMMUNICATOR_H

#include "array/array.h"
#include "device/send_receive.h"
#include "distributed/rendezvous.h"

/* Meets the others, and makes the rank's GPU the current device. A `local_rank` of -1 is unknown.
   The caller closes the group, whether this succeeds or not. If the process exits first, the
   group finishes its calls then. */
bool lc_group_join(lc_communicator *group, lc_context *context, const lc_rendezvous *where);
/* Waits for its calls, so that their errors are heard before it closes. */
bool lc_group_finish(const lc_communicator *group, lc_context *context);
/* Takes null too. */
void lc_group_close(lc_communicator *group, lc_context *context);

/* `in` may be `out`. The group is larger than one. */
bool lc_combine(const lc_communicator *group, lc_collective how, const lc_array *out,
                const lc_array *in);
bool lc_send_message(const lc_communicator *group, const lc_array *array, int rank);
bool lc_receive_message(const lc_communicator *group, const lc_array *array, int rank);

#endif
