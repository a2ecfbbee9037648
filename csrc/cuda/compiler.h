/* Compiling with NVRTC, which needs no GPU. */
#ifndef LC_COMPILER_H
#define LC_COMPILER_H

#include "device/backend.h"

#define LC_OLDEST_CAPABILITY 75

/* Gives NVRTC's version, as 1300 for 13.0, or 0. */
int lc_find_nvrtc(lc_error *error);
/* The caller frees what is in `binary`, whether this succeeds or not. */
bool lc_compile_kernel(lc_error *error, int capability, const lc_source *source, lc_binary *binary);
/* A cubin, which the caller frees. Its kernel takes a walk, then the ports, then the constants. */
char *lc_compile_fused(lc_error *error, int capability, const lc_instruction *program, int length);

#endif
