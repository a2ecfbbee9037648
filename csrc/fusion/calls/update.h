/* A write that changes what an array is to be: to one that is yet to be computed, or to a plane of
   one that deferred work reads. */
#ifndef LC_UPDATE_H
#define LC_UPDATE_H

#include "array/call.h"

/* Gives false, having written nothing, if the write is better made in memory, or has to be. The
   window has room for two more. */
bool lc_update_deferred(const lc_call *call, const lc_array *out);

#endif
