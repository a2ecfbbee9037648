#include "binding/kernel/bytecode.h"

#include <string.h>

#include "binding/openers.h"

typedef struct {
  char *bytes;
  size_t room, size;
  const lua_Debug *abridged;
} dump;

static void abridge(const dump *going, const void **piece, size_t *size) {
  if (!going->abridged || *piece != going->abridged->source) return;
  *piece = going->abridged->short_src;
  *size = strlen(*piece);
}

static int keep_piece(lua_State *L, const void *piece, size_t size, void *data) {
  dump *into = data;
  abridge(into, &piece, &size);
  if (size > 0 && into->size + size <= into->room) memcpy(into->bytes + into->size, piece, size);
  into->size += size;
  return 0;
}

static int compare_piece(lua_State *L, const void *piece, size_t size, void *data) {
  dump *with = data;
  abridge(with, &piece, &size);
  with->size += size;
  return with->size > with->room ||
         (size > 0 && memcmp(with->bytes + with->size - size, piece, size) != 0);
}

static void push_dump(lua_State *L, const lua_Debug *abridged) {
  char small[4096];
  dump into = {small, sizeof small, 0, abridged};
  lua_dump(L, keep_piece, &into, false);
  if (into.size <= into.room) {
    lua_pushlstring(L, small, into.size);
    return;
  }
  into = (dump){lua_newuserdatauv(L, into.size, 0), into.size, 0, abridged};
  lua_pushvalue(L, -2);
  lua_dump(L, keep_piece, &into, false);
  lua_pushlstring(L, into.bytes, into.size);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static const lua_Debug *find_source(lua_State *L, lua_Debug *about) {
  lua_pushvalue(L, -1);
  lua_getinfo(L, ">S", about);
  return about;
}

void lc_push_fingerprint(lua_State *L) {
  lua_Debug about;
  push_dump(L, find_source(L, &about));
}

bool lc_has_fingerprint(lua_State *L, const char *bytes, size_t size) {
  lua_Debug about;
  dump with = {(char *)bytes, size, 0, find_source(L, &about)};
  return lua_dump(L, compare_piece, &with, false) == 0 && with.size == size;
}

/* Its fingerprint and its chunk's name, or nothing for one in C. */
static int fingerprint(lc_frame *frame) {
  lua_Debug about;
  if (lua_iscfunction(frame->L, 1)) return 0;
  push_dump(frame->L, find_source(frame->L, &about));
  lua_pushstring(frame->L, about.short_src);
  return 2;
}

static int bytecode(lc_frame *frame) {
  push_dump(frame->L, NULL);
  return 1;
}

/* The value and its name. */
static int upvalue(lc_frame *frame) {
  const char *name = lua_getupvalue(frame->L, 1, (int)lua_tointeger(frame->L, 2));
  if (name) lua_pushstring(frame->L, name);
  return name ? 2 : 0;
}

void lc_open_closures(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.fingerprint(fn: function)", fingerprint},
      {"core.bytecode(fn: function)", bytecode},
      {"core.upvalue(fn: function, index: count)", upvalue},
  };
  LC_DEFINE(L, functions);
}
