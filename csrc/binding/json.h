/* Reads the JSON in files' headers: strictly, with exact integers, and with no key twice. */
#ifndef LC_JSON_H
#define LC_JSON_H

#include "binding/entry.h"

void lc_open_json(lua_State *L);

#endif
