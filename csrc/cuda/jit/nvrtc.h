/* Compiling with NVRTC, which needs no GPU. */
#ifndef LC_NVRTC_H
#define LC_NVRTC_H

#include "cuda/jit/program_key.h"
#include "device/backend.h"

/* Gives NVRTC's version, as 1300 for 13.0, or 0. */
int lc_find_nvrtc(lc_error *error);
/* The caller frees what is in `binary`, whether this succeeds or not. */
bool lc_compile_source(lc_error *error, int capability, const lc_source *source, lc_binary *binary);
/* A cubin or PTX, which the caller frees. It gives the same bits as the interpreter, or is
   refused. */
char *lc_compile_program(lc_error *error, int capability, const lc_program_key *key);

#endif
