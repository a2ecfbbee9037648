/* What the functions for files share. As in the io library, a file's failure is returned as nil and
   a message. */
#ifndef LC_FILES_H
#define LC_FILES_H

#include <stdio.h>

#include "binding/args/read_argument.h"
#include "binding/openers.h"

static inline FILE *lc_check_file(lua_State *L, int index) {
  const luaL_Stream *handle = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, handle->closef, index, "closed file");
  return handle->f;
}

/* For a failure of the file's, or of its library's. A lack of memory is still an error. */
static inline int lc_give_up(lc_frame *frame) {
  if (frame->error->out_of_memory) return LC_FAILED;
  lua_pushnil(frame->L);
  lua_pushstring(frame->L, frame->error->message);
  return 2;
}

#endif
