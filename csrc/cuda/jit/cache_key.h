/* All that a compilation's result depends on, but for which NVRTC does it. */
#ifndef LC_CACHE_KEY_H
#define LC_CACHE_KEY_H

#include "cuda/jit/protocol.h"

/* The encoded request, and each file that its source could include, other than the toolkit's. Fails
   where those cannot be told, as when a macro names one, or are too large, or where the source has
   the time in it. */
bool lc_cache_key(const lc_request *request, lc_bytes encoded, lc_bytes *key);

#endif
