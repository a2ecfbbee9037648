/* The file that a save writes, and that takes the target's place once it is whole.

   A draft is anonymous where the file system allows, and so vanishes with a process that is killed.
   Whenever it has a name, its writer holds a lock on it; one that nobody has locked is stale. */
#ifndef LC_DRAFT_H
#define LC_DRAFT_H

#include "binding/entry.h"

void lc_open_drafts(lua_State *L);

#endif
