/* A write to an array that is yet to be computed. It changes what the array is to be. */
#ifndef LC_UPDATE_H
#define LC_UPDATE_H

#include "array/call.h"

/* Gives false, having written nothing, if the write is better made in memory, or has to be. The
   window has room for two more. */
bool lc_update_deferred(const lc_call *call, const lc_array *out);

#endif
