/* NVRTC and cuBLAS are opened on first use, so the module loads without them and starts quickly.
   They are never closed. */
#ifndef LC_LIBRARY_H
#define LC_LIBRARY_H

#include <cuda.h>
#include <dlfcn.h>

#define LC_QUOTE_AS_IS(text) #text
#define LC_QUOTE(macro) LC_QUOTE_AS_IS(macro)

/* For a list of functions, X(name): members of a table, and lines that fill it from `library`. */
#define LC_DECLARE_FUNCTION(name) __typeof__(name) *name;
#define LC_FIND_FUNCTION(name) \
  found = (table->name = __extension__(__typeof__(name) *) dlsym(library, LC_QUOTE(name))) && found;

#endif
