/* The calls of NVRTC. */
#ifndef LC_NVRTC_H
#define LC_NVRTC_H

#include "cuda/jit/protocol.h"

/* Gives the reply, and the path of the library that made it. Errors in the source are a reply too,
   since a kernel that needs mending meets them in each run. */
bool lc_run_nvrtc(lc_error *error, const lc_request *request, lc_bytes *reply,
                  const char **library);

#endif
