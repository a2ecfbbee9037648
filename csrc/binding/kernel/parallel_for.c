/* cuda.parallel_for, for a function that Lua has translated already. A translation holds for as
   long as the function reaches values of the same types, by the same upvalues and fields. */
#include "kernel/parallel_for.h"

#include "binding/args/read_argument.h"
#include "binding/dispatch/compose.h"
#include "binding/kernel/bytecode.h"
#include "binding/kernel/number_list.h"
#include "binding/openers.h"
#include "binding/runtime/fault_report.h"
#include "binding/runtime/tracking.h"
#include "device/error_site.h"
#include "shared/parallel_for.h"

/* A translation is a list of these, which lua/cuda/compiler/parallel_for.lua makes. */
enum { PLAN = 1, KEYS, EXPECTED, CODE, KERNEL };

#define INPUT_KINDS(X) \
  X(nil) \
  X(boolean) \
  X(integer) \
  X(float) \
  X(table) \
  X(builtin) \
  X(closure) \
  X(array) \
  X(list)
#define INPUT_KIND(name) input_##name,
enum { INPUT_KINDS(INPUT_KIND) };

/* Input 0 is the function itself. Each other is an upvalue or else a field of an earlier one, but
   for a list, which is an earlier table as a whole. */
typedef struct {
  int32_t from, upvalue, kind, dtype, ndim, jagged, written, number_types;
} input;

typedef struct {
  int32_t rank, single, constants, slots, draws, count;
  input inputs[];
} plan;

static bool is_as_expected(lua_State *L, int expected, int place, int kind) {
  int type = lua_type(L, -1);
  switch (kind) {
  case input_nil: return type == LUA_TNIL;
  case input_boolean: return type == LUA_TBOOLEAN;
  case input_integer: return lua_isinteger(L, -1);
  case input_float: return type == LUA_TNUMBER && !lua_isinteger(L, -1);
  case input_list:
  case input_table: return type == LUA_TTABLE;
  case input_array: return type == LUA_TUSERDATA;
  default: break;
  }
  size_t size;
  lua_rawgeti(L, expected, place);
  bool is_same = lua_rawequal(L, -1, -2);
  const char *bytes = lua_tolstring(L, -1, &size);
  lua_pop(L, 1);
  return kind == input_builtin ? is_same
                               : type == LUA_TFUNCTION && !lua_iscfunction(L, -1) &&
                                     lc_has_fingerprint(L, bytes, size);
}

static bool is_such_an_array(const lc_array *array, const input *wanted) {
  return array && (int)array->dtype == wanted->dtype && array->shape.ndim == wanted->ndim &&
         (array->rows != NULL) == wanted->jagged;
}

/* A translation for integers and floats together serves for a list of either. */
static bool is_such_a_list(lua_State *L, int index, const input *wanted) {
  lc_text flaw;
  int types;
  return lc_is_number_list(L, index, &types, &flaw) && (types & ~wanted->number_types) == 0;
}

/* Pushes the function and then each input, for as long as they have the translation's types. */
static bool push_inputs(lc_frame *frame, int translation, const plan *p) {
  lua_State *L = frame->L;
  luaL_checkstack(L, p->count + LUA_MINSTACK, NULL);
  lua_rawgeti(L, translation, KEYS);
  lua_rawgeti(L, translation, EXPECTED);
  lua_pushvalue(L, 2);
  int base = lua_gettop(L), keys = base - 2, expected = base - 1;
  for (int place = 1; place <= p->count; place++) {
    const input *wanted = &p->inputs[place - 1];
    if (wanted->kind == input_list) {
      lua_pushvalue(L, base + wanted->from);
    } else if (!wanted->upvalue) {
      lua_rawgeti(L, keys, place);
      lua_gettable(L, base + wanted->from);
    } else if (!lua_getupvalue(L, base + wanted->from, wanted->upvalue)) {
      return false;
    }
    if (!is_as_expected(L, expected, place, wanted->kind)) return false;
  }
  /* Only now is it sure that no finalizer or __index will free an array, or change a list. */
  for (int place = 1; place <= p->count; place++) {
    const input *wanted = &p->inputs[place - 1];
    if (wanted->kind == input_array && !is_such_an_array(lc_to_array(frame, base + place), wanted))
      return false;
    if (wanted->kind == input_list && !is_such_a_list(L, base + place, wanted)) return false;
  }
  return true;
}

static bool bind_arrays(lc_frame *frame, int base, const plan *p, lc_loop *loop) {
  for (int place = 1; place <= p->count; place++) {
    const input *each = &p->inputs[place - 1];
    const lc_array *array = each->kind == input_array ? lc_to_array(frame, base + place) : NULL;
    if (array && lc_is_taping(frame->state) && lc_is_tracked(frame, lc_handle_of(array)))
      return lc_refuse(frame, 2, "the function uses a tracked value; " LC_CUTS_GRADIENT);
    if (array && each->written && array->readonly)
      return lc_refuse(frame, 2, "the function writes to a read-only array");
    if (array && !lc_loop_add_array(loop, array, each->written)) return false;
  }
  return true;
}

/* The interpreter keeps a float32 as a double. */
static void bind_numbers(lua_State *L, int base, const plan *p, lc_loop *loop) {
  for (int place = 1; place <= p->count; place++) {
    int kind = p->inputs[place - 1].kind, index = base + place;
    if (kind != input_boolean && kind != input_integer && kind != input_float) continue;
    lc_scalar *word = &loop->words[loop->word_count++];
    *word =
        (lc_scalar){.i = kind == input_boolean ? lua_toboolean(L, index) : lua_tointeger(L, index)};
    if (kind != input_float) continue;
    double real = lua_tonumber(L, index);
    if (p->single && lc_runs_kernels(loop->device)) word->single = (float)real;
    else word->f = p->single ? (float)real : real;
  }
}

static bool bind_lists(lua_State *L, int base, const plan *p, lc_loop *loop) {
  for (int place = 1; place <= p->count; place++) {
    const input *each = &p->inputs[place - 1];
    if (each->kind == input_list && !lc_bind_number_list(L, base + place, each->number_types, loop))
      return false;
  }
  return true;
}

/* What is not in the cache yet is put there by Lua, which then calls the private variant. */
static int translate(lc_frame *frame) {
  lua_settop(frame->L, frame->function->signature.count);
  return lc_run_form(frame, LC_FALLBACK_FORM);
}

/* Asks Lua for a kernel, with the device's name and the translation, where it needs one. */
static int run(lc_frame *frame, int translation, const plan *p, lc_shape counts) {
  lua_State *L = frame->L;
  int base = lua_gettop(L) - p->count;
  lc_loop loop;
  lc_loop_init(&loop);
  if (!bind_arrays(frame, base, p, &loop)) return LC_FAILED;
  if (!loop.device && !(loop.device = lc_current_device(frame->context))) return LC_FAILED;
  lua_rawgeti(L, translation, KERNEL);
  const lc_box *box = lc_runs_kernels(loop.device) ? lc_to_box(frame, -1) : NULL;
  if (lc_runs_kernels(loop.device) && !(box && box->handle)) {
    if (!frame->function->row.variant) return translate(frame);
    lua_pushvalue(L, translation);
    lua_pushstring(L, loop.device->name);
    return 2;
  }
  lc_loop_code code = {.constants = p->constants, .slots = p->slots, .single = p->single};
  lua_rawgeti(L, translation, CODE);
  code.bytes = lua_tolstring(L, -1, &code.byte_count);
  if (lc_size(&counts) == 0) return 0;
  lc_watch_faults(frame->state);
  bind_numbers(L, base, p, &loop);
  bool ok = bind_lists(L, base, p, &loop) && (!p->draws || lc_loop_add_generator(&loop, counts)) &&
            lc_run_loop(&loop, counts, &code, box ? box->handle->kernel : NULL);
  lc_loop_close(&loop);
  return lc_results(ok, 0);
}

/* As with `for`, a count below 1 means no calls. */
static bool get_counts(lc_frame *frame, lc_shape *counts, int *rank) {
  lc_shape given = *lc_list_at(frame, 1);
  if (given.ndim < 1 || given.ndim > 3) return lc_refuse(frame, 1, "one to three counts expected");
  double calls = 1;
  *rank = given.ndim;
  *counts = (lc_shape){3, {1, 1, 1}};
  for (int d = 0; d < given.ndim; d++)
    calls *= (double)(counts->dim[3 - given.ndim + d] = lc_max(given.dim[d], 0));
  if (calls == 0) *counts = (lc_shape){3};
  return calls <= (double)((int64_t)1 << LC_MOST_CALLS_BITS) ||
         lc_refuse(frame, 1, "more than 2^%d calls", LC_MOST_CALLS_BITS);
}

/* The private variant gives false, the rank and the precision where there is no translation. */
static int parallel_for(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_shape counts = {0};
  int rank = 0;
  bool single = lc_integer_at(frame, 3, 0) == 1;
  if (!get_counts(frame, &counts, &rank) ||
      (lua_iscfunction(L, 2) && !lc_expected(frame, 2, "Lua function")))
    return LC_FAILED;
  lc_push_user_value(L, LC_LOOPS);
  lua_pushvalue(L, 2);
  lc_push_fingerprint(L);
  int known = lua_gettop(L);
  bool has_some = lua_rawget(L, known - 2) == LUA_TTABLE;
  for (int i = 1; has_some && lua_rawgeti(L, known, i) == LUA_TTABLE; i++) {
    lua_rawgeti(L, known + 1, PLAN);
    const plan *p = (const plan *)lua_tostring(L, -1);
    if (p->rank == rank && p->single == single && push_inputs(frame, known + 1, p))
      return run(frame, known + 1, p, counts);
    lua_settop(L, known);
  }
  if (!frame->function->row.variant) return translate(frame);
  lua_pushboolean(L, false);
  lua_pushinteger(L, rank);
  lua_pushboolean(L, single);
  return 3;
}

static int error_site(lc_frame *frame) {
#define CAUSE(id, name, format) name,
  static const char *const causes[] = {LC_CAUSES(CAUSE) NULL};
  lua_State *L = frame->L;
  lua_pushinteger(L, lc_error_site(frame->context, (lc_cause)luaL_checkoption(L, 1, NULL, causes),
                                   "parallel_for", lua_tostring(L, 2), (int)lua_tointeger(L, 3)));
  return 1;
}

static int intern_message(lc_frame *frame) {
  int64_t number;
  if (!lc_intern_message(frame->context, lua_tostring(frame->L, 1), &number)) return LC_FAILED;
  lua_pushinteger(frame->L, number);
  return 1;
}

/* Or else nil, and what keeps the table from being a list of numbers. */
static int number_types(lc_frame *frame) {
  lc_text flaw = {""};
  int types;
  if (lc_is_number_list(frame->L, 1, &types, &flaw)) lua_pushinteger(frame->L, types);
  else lua_pushnil(frame->L);
  lua_pushstring(frame->L, flaw.text);
  return 2;
}

static void push_list(lua_State *L, const char *const *texts) {
  lua_newtable(L);
  for (int i = 0; texts[i]; i++) {
    lua_pushstring(L, texts[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

/* The table of translations, a line for each kind of step, and the kinds of inputs. */
static int loop_tables(lc_frame *frame) {
#define STEP(name, kind, writes, expression) #name " " #kind " " #writes " " #expression,
#define NAME(name) #name,
  static const char *const steps[] = {LC_LOOP_STEPS(STEP) LC_LOOP_CONTROLS(NAME) NULL},
                           *const kinds[] = {INPUT_KINDS(NAME) NULL};
  lc_push_user_value(frame->L, LC_LOOPS);
  push_list(frame->L, steps);
  push_list(frame->L, kinds);
  return 3;
}

void lc_open_loop(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.parallel_for(n: integers, fn: function, {float: 'float64'|'float32'})", parallel_for,
       .hint = "the function reaches data by upvalues"},
      {"core.try_loop(n: integers, fn: function, float?: 'float64'|'float32')", parallel_for, true},
      {"core.error_site(cause: string, chunk: bytes, line: integer)", error_site},
      {"core.intern_message(message: bytes)", intern_message},
      {"core.number_types(list: table)", number_types, .takes_tracked = true},
      {"core.loop_tables()", loop_tables},
  };
  LC_DEFINE(L, functions);
}
