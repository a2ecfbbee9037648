#include "binding/closures.h"

#include <string.h>

#include "binding/topics.h"

typedef struct {
  char *bytes;
  size_t room, size;
} dump;

static int keep_piece(lua_State *L, const void *piece, size_t size, void *data) {
  dump *into = data;
  if (size > 0 && into->size + size <= into->room) memcpy(into->bytes + into->size, piece, size);
  into->size += size;
  return 0;
}

void lc_push_bytecode(lua_State *L) {
  char usual[4096];
  dump into = {usual, sizeof usual};
  lua_dump(L, keep_piece, &into, false);
  if (into.size <= into.room) {
    lua_pushlstring(L, usual, into.size);
    return;
  }
  into = (dump){lua_newuserdatauv(L, into.size, 0), into.size};
  lua_pushvalue(L, -2);
  lua_dump(L, keep_piece, &into, false);
  lua_pushlstring(L, into.bytes, into.size);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static int compare_piece(lua_State *L, const void *piece, size_t size, void *data) {
  dump *with = data;
  with->size += size;
  return with->size > with->room ||
         (size > 0 && memcmp(with->bytes + with->size - size, piece, size) != 0);
}

bool lc_has_bytecode(lua_State *L, const char *bytes, size_t size) {
  dump with = {(char *)bytes, size};
  return lua_dump(L, compare_piece, &with, false) == 0 && with.size == size;
}

/* (function): its bytecode and its chunk's name, or nothing for one in C. */
static int bytecode(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_Debug about;
  if (lua_iscfunction(L, 1)) return 0;
  lua_pushvalue(L, 1);
  lua_getinfo(L, ">S", &about);
  lc_push_bytecode(L);
  lua_pushstring(L, about.short_src);
  return 2;
}

/* (function, index): the value and its name. */
static int upvalue(lc_frame *frame) {
  const char *name = lua_getupvalue(frame->L, 1, (int)lua_tointeger(frame->L, 2));
  if (name) lua_pushstring(frame->L, name);
  return name ? 2 : 0;
}

void lc_open_closures(lua_State *L) {
  static const lc_function functions[] = {{"bytecode", bytecode, 1, LC_PRIVATE},
                                          {"upvalue", upvalue, 2, LC_PRIVATE}};
  LC_DEFINE(L, functions);
}
