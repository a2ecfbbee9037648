/* The text that NVRTC is given: headers built into the module, and generated code. */
#ifndef LC_SOURCES_H
#define LC_SOURCES_H

#include "cuda/translate.h"
#include "device/backend.h"

/* The caller frees the text. */
char *lc_program_source(lc_error *error, const lc_recipe *recipe);
char *lc_signature_source(lc_error *error);
/* The headers that NVRTC is given. */
#define LC_HEADER_COUNT 31
extern const char *const lc_header_names[LC_HEADER_COUNT], *const lc_header_texts[LC_HEADER_COUNT];

#endif
