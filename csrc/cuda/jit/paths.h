/* Where the worker and the toolkit are. A toolkit from NVIDIA's wheels lies beside the module and
   moves with it. Any other is where the build found it. */
#ifndef LC_PATHS_H
#define LC_PATHS_H

#include <limits.h>

typedef struct {
  char worker[PATH_MAX], toolkit[PATH_MAX], headers[PATH_MAX];
} lc_paths;

const lc_paths *lc_get_paths(void);

#endif
