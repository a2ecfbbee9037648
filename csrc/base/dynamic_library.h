/* Libraries are opened on first use, so the module loads without them and starts quickly. They are
   never closed, since their threads outlive any call. */
#ifndef LC_DYNAMIC_LIBRARY_H
#define LC_DYNAMIC_LIBRARY_H

#include "base/error.h"

typedef struct {
  const char *title;
  const char *package;          /* what to install */
  const char *files[4];         /* in order of preference */
  const char *const *functions; /* ends with null */
} lc_library;

/* Fills in a table that begins with a pointer to each function, if `table` is not null. */
bool lc_open_library(lc_error *error, const lc_library *library, void *table);
/* Whether the process has loaded it already. */
bool lc_is_library_open(const lc_library *library);
/* Adds a line that says whether it is there. */
void lc_report_library(const lc_library *library, char *text, size_t size);

#define LC_QUOTE_AS_IS(text) #text
#define LC_QUOTE(macro) LC_QUOTE_AS_IS(macro)

/* For a list of functions, X(name): the members of its table, and their names. */
#define LC_DECLARE_FUNCTION(name) __typeof__(name) *name;
#define LC_FUNCTION_NAME(name) LC_QUOTE(name),
#define LC_FUNCTION_NAMES(LIST) ((const char *const[]){LIST(LC_FUNCTION_NAME) NULL})
/* The same for X(name, result, parameters), where the library's header need not be installed. */
#define LC_DECLARE_TYPED_FUNCTION(name, result, parameters) result(*name) parameters;
#define LC_TYPED_FUNCTION_NAME(name, ...) #name,
#define LC_TYPED_FUNCTION_NAMES(LIST) ((const char *const[]){LIST(LC_TYPED_FUNCTION_NAME) NULL})

#define LC_FROM_TOOLKIT(package) \
  "the CUDA Toolkit's " package ", or add its folder to LD_LIBRARY_PATH"

#endif
