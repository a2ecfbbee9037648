/* Sees to it that an index which is out of range is heard of, with its line. */
#ifndef LC_FAULT_REPORT_H
#define LC_FAULT_REPORT_H

#include "binding/runtime/frame.h"

/* Call it before take or put, once their device is open. */
void lc_watch_indices(lc_frame *frame);
/* Reports on stderr what nothing has waited for. Exiting without closing the state does so too. */
void lc_report_pending_faults(lc_state *state);
/* Has that happen at exit, for a fault that names its own place. */
void lc_watch_faults(lc_state *state);

#endif
