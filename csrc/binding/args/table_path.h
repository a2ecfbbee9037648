/* A place inside a table argument, for errors that say where, and the checks that a table is a
   list. Nothing here allocates in Lua. */
#ifndef LC_TABLE_PATH_H
#define LC_TABLE_PATH_H

#include "binding/args/read_argument.h"

typedef struct {
  lc_frame *frame;
  int argument, depth;
  int64_t keys[LC_MAX_DIMS + 1];
} lc_path;

/* These return false. The second describes the value on top of the stack. */
bool lc_refuse_at(const lc_path *path, const char *format, ...) LC_PRINTF(2);
bool lc_expected_at(const lc_path *path, const char *what);

/* The length of a table with a hole may stop short of its last values. This goes through all its
   keys to find out. A hole below `length` is left for the reader to meet. A proxy, which
   looks empty, is refused too. */
bool lc_check_nothing_beyond(lc_path *path, int list, int64_t length);
/* Checks that the argument itself is a list, and gives its length. */
bool lc_measure_list(lc_path *path, const char *what, int64_t *length);

#endif
