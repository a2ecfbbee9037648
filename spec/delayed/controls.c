/* The module cuda.delayed, and the functions that the linker puts in place of others. */
#include <lauxlib.h>
#include <stdlib.h>

#include "binding/runtime/frame.h"
#include "cpu/interpreter/load_store.h"
#include "delayed.h"
#include "fusion/lowering/lower.h"
#include "ops/resolve_call.h"

_Thread_local delayed_controls delayed __attribute__((tls_model("initial-exec")));

bool delayed_should_fail(void) {
  if (delayed.countdown == 0 || --delayed.countdown > 0) return false;
  delayed.fired = true;
  return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): --wrap chooses these names.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t bytes);
void *__real_dlopen(const char *name, int flags);
void __real_lc_run_chain(lc_chain *chain);
int __real_lc_find_greatest(const void *values, lc_dtype dtype, int count, bool negated,
                            double held);
bool __real_lc_apply_maths(const lc_maths *maths, lc_op op, lc_dtype dtype, void *out,
                           const void *in, int64_t count);
void __real_lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in,
                         unsigned constants, int64_t count);
void __real_lc_transfer_tile(const lc_machine *machine, const lc_operand *operand,
                             const lc_tile *tile, char *values);
bool __real_lc_compose(lc_index *out, const lc_index *outer, const lc_shape *domain,
                       const lc_index *inner, const lc_shape *shape);
bool __real_lc_lower(lc_lowered *out, const lc_cone *cone, lc_expression *const *order);
bool __real_lc_resolve(lc_context *context, lc_call *call, lc_op op, const lc_input *inputs,
                       const lc_array *out);
void __real_lc_run_shares(int count, void (*run)(void *, int, int), void *argument);

void *__wrap_malloc(size_t bytes) { return delayed_should_fail() ? NULL : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t size) {
  return delayed_should_fail() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *block, size_t bytes) {
  return delayed_should_fail() ? NULL : __real_realloc(block, bytes);
}
void *__wrap_dlopen(const char *name, int flags) {
  return __real_dlopen(delayed.hides_libraries ? "libhidden.so" : name, flags);
}
void __wrap_lc_run_shares(int count, void (*run)(void *, int, int), void *argument) {
  delayed.shared += count > 1;
  __real_lc_run_shares(count, run, argument);
}
void __wrap_lc_run_chain(lc_chain *chain) {
  delayed.links += chain->length;
  __real_lc_run_chain(chain);
}
int __wrap_lc_find_greatest(const void *values, lc_dtype dtype, int count, bool negated,
                            double held) {
  delayed.searched += count;
  return __real_lc_find_greatest(values, dtype, count, negated, held);
}
bool __wrap_lc_apply_maths(const lc_maths *maths, lc_op op, lc_dtype dtype, void *out,
                           const void *in, int64_t count) {
  delayed.sines += op == LC_SIN ? count : 0;
  return __real_lc_apply_maths(maths, op, dtype, out, in, count);
}
void __wrap_lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in,
                         unsigned constants, int64_t count) {
  delayed.added += op == LC_ADD ? count : 0;
  delayed.remainders += op == LC_MOD ? count : 0;
  __real_lc_cpu_apply(op, dtype, out, in, constants, count);
}
void __wrap_lc_transfer_tile(const lc_machine *machine, const lc_operand *operand,
                             const lc_tile *tile, char *values) {
  delayed.copied += tile->count;
  delayed.copies++;
  __real_lc_transfer_tile(machine, operand, tile, values);
}
bool __wrap_lc_compose(lc_index *out, const lc_index *outer, const lc_shape *domain,
                       const lc_index *inner, const lc_shape *shape) {
  delayed.composed++;
  return __real_lc_compose(out, outer, domain, inner, shape);
}
bool __wrap_lc_lower(lc_lowered *out, const lc_cone *cone, lc_expression *const *order) {
  delayed.lowered++;
  return __real_lc_lower(out, cone, order);
}
bool __wrap_lc_resolve(lc_context *context, lc_call *call, lc_op op, const lc_input *inputs,
                       const lc_array *out) {
  delayed.resolved++;
  return __real_lc_resolve(context, call, op, inputs, out);
}
// NOLINTEND(bugprone-reserved-identifier)

void *delayed_new(size_t bytes) {
  void *memory = __real_calloc(1, bytes + 1);
  if (!memory) abort();
  return memory;
}

/* Fails the nth call from now, or none for 0. Returns whether the last one asked for happened. */
static int fail(lua_State *L) {
  delayed.countdown = luaL_checkinteger(L, 1);
  lua_pushboolean(L, delayed.fired);
  delayed.fired = false;
  return 1;
}

static int push_count(lua_State *L, long long count) {
  lua_pushinteger(L, count);
  return 1;
}

static int submitted(lua_State *L) { return push_count(L, delayed.submitted); }
static int blocks(lua_State *L) { return push_count(L, delayed.blocks); }
/* Of the newest program. */
static int steps(lua_State *L) { return push_count(L, delayed.steps); }
/* How many steps of programs have worked on float64. */
static int doubles(lua_State *L) { return push_count(L, delayed.doubles); }

/* What this thread has run of the CPU's chains, has searched for a maximum, and has given to the
 * vector sine. */
static int links(lua_State *L) { return push_count(L, delayed.links); }
static int searched(lua_State *L) { return push_count(L, delayed.searched); }
static int sines(lua_State *L) { return push_count(L, delayed.sines); }
/* What it has added, and taken remainders of, in the contiguous loops. */
static int added(lua_State *L) { return push_count(L, delayed.added); }
static int remainders(lua_State *L) { return push_count(L, delayed.remainders); }

/* The elements that it has copied to or from the CPU's tiles, and in how many copies. */
static int copied(lua_State *L) {
  return push_count(L, delayed.copied) + push_count(L, delayed.copies);
}

static int composed(lua_State *L) { return push_count(L, delayed.composed); }
static int shared(lua_State *L) { return push_count(L, delayed.shared); }
static int lowered(lua_State *L) { return push_count(L, delayed.lowered); }
static int resolved(lua_State *L) { return push_count(L, delayed.resolved); }

/* How the newest program to be compiled goes over its elements. */
static int layout(lua_State *L) {
  lua_pushfstring(L, "%s%s%d turns", delayed.layout.spread ? "spread, " : "",
                  delayed.layout.patched ? "patches, " : "", delayed.layout.turns);
  return 1;
}

/* Whether the newest compiled program leaves the caches to its gathers. */
static int prefers_cache(lua_State *L) {
  lua_pushboolean(L, delayed.prefers_cache);
  return 1;
}

/* How many there are for Fourier transforms, and how many of any kind were ever made. */
static int plans(lua_State *L) {
  lua_pushinteger(L, delayed.plans);
  lua_pushinteger(L, delayed.plans_made);
  return 2;
}

static int pretend_capability(lua_State *L) {
  delayed.capability = (int)luaL_checkinteger(L, 1);
  return 0;
}

/* The length of the last program to take over, whether it is for one shape alone, and whether it
 * indexes in 32 bits. */
static int compiled_steps(lua_State *L) {
  lua_pushinteger(L, delayed.compiled_steps);
  lua_pushboolean(L, delayed.compiled_exactly);
  lua_pushboolean(L, delayed.compiled_narrowly);
  return 3;
}

/* (whether to from now on): as a GPU's programs may until they are compiled. */
static int lag(lua_State *L) {
  delayed.lags = lua_toboolean(L, 1);
  return 0;
}

static int hide_libraries(lua_State *L) {
  delayed.hides_libraries = true;
  return 0;
}

static int compile_in_background(lua_State *L) {
  delayed.compiles_in_background = true;
  return 0;
}

/* (whether to from now on): events then become ready only when this is called again, or by a
   wait. */
static int hold_signals(lua_State *L) {
  for (int i = 0; i < DELAYED_DEVICES; i++)
    if (delayed.signallers[i]) delayed_drain(delayed.signallers[i]);
  delayed.holds_signals = lua_toboolean(L, 1);
  return 0;
}

/* For the devices that open from now on. */
static int overcommit(lua_State *L) {
  delayed.overcommits = true;
  return 0;
}

static int let_driver_need(lua_State *L) {
  delayed.driver_bytes = (size_t)luaL_checkinteger(L, 1);
  return 0;
}

/* (the folder that stands for the root): the total and the available bytes. */
static int host_memory(lua_State *L) {
  lc_host_memory memory = lc_read_host_memory(luaL_checkstring(L, 1));
  lua_pushinteger(L, (lua_Integer)memory.total);
  lua_pushinteger(L, (lua_Integer)memory.available);
  return 2;
}

static bool is_nth_look(void *argument, bool loses_nothing) {
  return delayed.looks > 0 && --delayed.looks == 0;
}

/* Interrupts the CPU at its nth look from now, or at none for 0. Returns the looks that were
   left. */
static int interrupt(lua_State *L) {
  long long left = delayed.looks;
  delayed.looks = luaL_checkinteger(L, 1);
  lua_getfield(L, LUA_REGISTRYINDEX, LC_STATE_KEY);
  ((lc_state *)lua_touserdata(L, -1))->context.interrupt.is_due = is_nth_look;
  return push_count(L, left);
}

__attribute__((visibility("default"))) int luaopen_cuda_delayed(lua_State *L) {
  static const luaL_Reg functions[] = {{"fail", fail},
                                       {"submitted", submitted},
                                       {"blocks", blocks},
                                       {"steps", steps},
                                       {"links", links},
                                       {"searched", searched},
                                       {"sines", sines},
                                       {"added", added},
                                       {"remainders", remainders},
                                       {"copied", copied},
                                       {"layout", layout},
                                       {"composed", composed},
                                       {"shared", shared},
                                       {"lowered", lowered},
                                       {"resolved", resolved},
                                       {"plans", plans},
                                       {"hold_signals", hold_signals},
                                       {"pretend_capability", pretend_capability},
                                       {"doubles", doubles},
                                       {"hide_libraries", hide_libraries},
                                       {"lag", lag},
                                       {"compiled_steps", compiled_steps},
                                       {"prefers_cache", prefers_cache},
                                       {"compile_in_background", compile_in_background},
                                       {"overcommit", overcommit},
                                       {"let_driver_need", let_driver_need},
                                       {"host_memory", host_memory},
                                       {"interrupt", interrupt},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
