#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include "cuda/jit/paths.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static lc_paths paths;

/* `folder` is empty or ends with a slash. A path that is too long is left empty. */
static void join(const char *folder, const char *name, char *path) {
  if (snprintf(path, PATH_MAX, "%s%s", *name == '/' ? "" : folder, name) >= PATH_MAX) *path = '\0';
}

/* The module and its worker may have different links to the toolkit, and must agree on its path. */
static void resolve(const char *folder, const char *name, char *path) {
  char real[PATH_MAX];
  join(folder, name, path);
  if (*name != '/' && realpath(path, real)) join("", real, path);
}

static void locate(void) {
  Dl_info self;
  char folder[PATH_MAX];
  if (dladdr(&paths, &self) && realpath(self.dli_fname, folder)) strrchr(folder, '/')[1] = '\0';
  else *folder = '\0';
  join(folder, "nvrtc-worker", paths.worker);
  resolve(folder, LC_CUDA_HOME, paths.toolkit);
  resolve(folder, LC_CUDA_INCLUDE, paths.headers);
}

const lc_paths *lc_get_paths(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, locate);
  return &paths;
}

/* The module's path may be relative to a folder that the script then leaves. */
__attribute__((constructor)) static void locate_on_loading(void) { lc_get_paths(); }
