#include "base/dynamic_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static bool find_functions(void *file, const char *const *names, char *table) {
  for (size_t i = 0; names[i]; i++) {
    void *function = dlsym(file, names[i]);
    if (!function) return false;
    if (table) memcpy(table + i * sizeof function, &function, sizeof function);
  }
  return true;
}

bool lc_open_library(lc_error *error, const lc_library *library, void *table) {
  for (const char *const *name = library->files; *name; name++) {
    void *file = dlopen(*name, RTLD_LAZY);
    if (file && find_functions(file, library->functions, table)) return true;
    const char *why = dlerror();
    if (why && (strstr(why, "failed to map segment") || strstr(why, "cannot map zero-fill")))
      return lc_fail_memory(error, "out of memory to load %s (%.300s)", library->title, why);
    if (name == library->files)
      lc_fail(error, "%s was not found (%.300s); install %s", library->title, why,
              library->package);
  }
  return false;
}

bool lc_is_library_open(const lc_library *library) {
  for (const char *const *name = library->files; *name; name++)
    if (dlopen(*name, RTLD_LAZY | RTLD_NOLOAD)) return true;
  return false;
}

void lc_report_library(const lc_library *library, char *text, size_t size) {
  lc_error error;
  size_t used = strlen(text);
  snprintf(text + used, size - used, "%s: %.500s\n", library->title,
           lc_open_library(&error, library, NULL) ? "found" : error.message);
}
