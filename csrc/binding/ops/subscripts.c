#include "binding/ops/subscripts.h"

#include "array/view.h"

typedef struct {
  int64_t first, last, step; /* as slice takes them, but a step of 0 picks the one place `first` */
} entry;

/* Of the table on top of the stack; -1 unless it is a plain list of at most so many. */
static int count_items(lua_State *L, int most) {
  int count = 0;
  if (lua_getmetatable(L, -1)) return lua_pop(L, 1), -1;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    if (++count > most) return lua_pop(L, 2), -1;
  return count;
}

static bool read_range(lua_State *L, entry *e) {
  int64_t numbers[] = {1, -1, 1};
  int count = count_items(L, 3);
  bool ok = count == 0 || count > 1;
  for (int i = 0; ok && i < count; lua_pop(L, 1), i++) {
    lua_rawgeti(L, -1, i + 1);
    if ((ok = lua_isinteger(L, -1))) numbers[i] = lua_tointeger(L, -1);
  }
  *e = (entry){numbers[0], numbers[1], numbers[2]};
  return ok && e->step > 0;
}

static bool read_entry(lua_State *L, int64_t length, entry *e) {
  if (lua_istable(L, -1)) return read_range(L, e);
  *e = (entry){lua_isinteger(L, -1) ? lua_tointeger(L, -1) : 0};
  if (e->first < 0) e->first += length + 1;
  return e->first >= 1 && e->first <= length;
}

bool lc_find_subscripted(lua_State *L, int slot, lc_array *view) {
  if (view->rows || !lua_istable(L, slot)) return false;
  lua_pushvalue(L, slot);
  int count = count_items(L, view->shape.ndim);
  bool ok = count > 0;
  for (int i = 1, axis = 0; ok && i <= count; i++) {
    entry e;
    lua_rawgeti(L, -1, i);
    ok = read_entry(L, view->shape.dim[axis], &e);
    lua_pop(L, 1);
    if (ok && e.step == 0) lc_select(view, axis, e.first - 1);
    else if (ok) lc_slice(view, axis++, e.first, e.last, e.step);
  }
  lua_pop(L, 1);
  return ok;
}
