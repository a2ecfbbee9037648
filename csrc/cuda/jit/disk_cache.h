/* Replies from workers, kept in files. Any number of processes may share them: an entry appears
   whole, by renaming, and is checked when it is read. Whatever goes wrong is only a miss. */
#ifndef LC_DISK_CACHE_H
#define LC_DISK_CACHE_H

#include "cuda/jit/protocol.h"

bool lc_disk_cache_find(lc_bytes key, lc_bytes *reply);
/* The entry holds for as long as the file `library` is unchanged. */
void lc_disk_cache_store(lc_bytes key, const char *library, lc_bytes reply);

#endif
