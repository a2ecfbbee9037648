/* The lists of numbers that a kernel in Lua indexes, which each launch copies to its device. Tables
   are read raw, and nothing here allocates in Lua. */
#ifndef LC_NUMBER_LIST_H
#define LC_NUMBER_LIST_H

#include "binding/runtime/frame.h"
#include "kernel/parallel_for.h"

/* The types of a list's numbers are a set of these. */
enum { LC_HAS_INTEGERS = 1, LC_HAS_FLOATS = 2 };

/* Whether a copy of its items gives what the table does for every key but a string. If not, `flaw`
   says why, going on from "it". */
bool lc_is_number_list(lua_State *L, int index, int *types, lc_text *flaw);
/* Each item is an int64 or a float64. If `types` has both, an int64 follows each, which is 1 after
   an integer and otherwise 0. */
bool lc_bind_number_list(lua_State *L, int index, int types, lc_loop *loop);

#endif
