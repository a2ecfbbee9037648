/* The text that NVRTC is given: headers built into the module, and generated code. */
#ifndef LC_SOURCES_H
#define LC_SOURCES_H

#include "device/backend.h"

#define LC_FUSED_KERNEL "fused"

/* The caller frees the text. */
char *lc_fused_source(lc_error *error, const lc_instruction *program, int length);
char *lc_signature_source(lc_error *error);
/* The headers that NVRTC is given. */
#define LC_HEADER_COUNT 25
extern const char *const lc_header_names[LC_HEADER_COUNT], *const lc_header_texts[LC_HEADER_COUNT];

#endif
