#include "binding/dispatch/dispatch.h"

#include "binding/args/checker.h"
#include "binding/args/read_argument.h"
#include "binding/dispatch/call_primitive.h"
#include "binding/dispatch/compose.h"
#include "binding/dispatch/errors.h"
#include "binding/dispatch/trace.h"
#include "binding/runtime/collector.h"
#include "binding/runtime/interrupt.h"
#include "binding/runtime/tracking.h"
#include "fusion/window.h"

static int refuse_complex(lc_frame *frame) {
  int slot = frame->complex_slot;
  const lc_array *array = lc_to_array(frame, slot);
  lc_check_real(frame, slot,
                array                         ? array->dtype
                : lua_istable(frame->L, slot) ? LC_COMPLEX128
                                              : frame->actuals[slot].dtype);
  return lc_raise(frame);
}

static bool has_rows(lc_frame *frame) {
  if (frame->actuals[1].class != LC_TABLE_CLASS) return frame->actuals[1].class == LC_JAGGED;
  const lc_array *first = lc_array_or_first_item(frame, 1);
  return first && first->rows;
}

/* An operator leaves what it cannot take to the other operand. */
static int refuse_arguments(lc_frame *frame) {
  if (!frame->is_operator) return lc_raise(frame);
  lua_settop(frame->L, 2);
  return lc_push_foreign_metamethod(frame, frame->function->row.metamethod) ? lc_tail_call(frame->L)
                                                                            : lc_raise(frame);
}

/* Anything that allocates in Lua may have freed an array. The primitive then says so. */
static bool applies(lc_frame *frame, const lc_primitive *primitive) {
  frame->actuals->integer = primitive->variant;
  return !primitive->applies || !lc_fetch_arrays(frame) || primitive->applies(frame->actuals);
}

static inline lc_form choose_form(lc_frame *frame) {
  const lc_function *function = frame->function;
  if (function->forms & LC_ON(LC_JAGGED_FORM) && has_rows(frame)) return LC_JAGGED_FORM;
  if (function->row.primitive && !applies(frame, function->row.primitive)) return LC_FALLBACK_FORM;
  if (frame->complex_slot) return LC_COMPLEX_FORM;
  if (function->row.body) return LC_NO_FORM;
  return function->forms & LC_ON(LC_PLAIN_FORM) ? LC_PLAIN_FORM : LC_FALLBACK_FORM;
}

static lc_tracked find_tracked(const lc_frame *frame) {
  const lc_signature *signature = &frame->function->signature;
  lc_tracked found = {0};
  for (int slot = 1, top = lua_gettop(frame->L); slot <= top; slot++)
    if (slot > signature->count || frame->actuals[slot].object ||
        frame->actuals[slot].class == LC_COMPLEX_CLASS ||
        signature->formals[slot - 1].rule == LC_LIST_RULE)
      lc_find_tracked(frame, slot, &found);
  return found;
}

/* A link needs an array for the result, and arguments that the primitive takes as they are. */
static bool suits_link(const lc_frame *frame, bool has_number) {
  const lc_function *function = frame->function;
  if (function->out_slot && frame->actuals[function->out_slot].given) return false;
  return !(function->forms & LC_ON(LC_RULE_FORM)) ||
         !(has_number || lc_gives_value(frame, function->row.primitive->kind));
}

/* A rule goes before all but a link and a jagged form. With none, a composition is differentiated
   through its parts, a view is tracked with its buffer, and anything else would cut the gradient.
 */
static bool choose_for_tracked(lc_frame *frame, lc_form *form) {
  const lc_definition *row = &frame->function->row;
  if (row->is_pure || row->takes_tracked || *form == LC_PLAIN_FORM) return true;
  lc_tracked found = find_tracked(frame);
  if (found.has_older)
    return lc_fail(frame->error, "a graph cannot use a value that is tracked outside it; %s",
                   LC_CUTS_GRADIENT);
  if (!(frame->has_tracked = found.slot || found.has_number)) return true;
  unsigned forms = frame->function->forms;
  if (forms & LC_ON(LC_LINK_FORM) && !*form && suits_link(frame, found.has_number))
    *form = LC_LINK_FORM;
  else if (forms & LC_ON(LC_RULE_FORM) && *form != LC_JAGGED_FORM) *form = LC_RULE_FORM;
  return *form || !found.slot || (row->primitive && row->primitive->kind == LC_VIEW) ||
         lc_refuse(frame, found.slot, "this call has no rule for a tracked value; %s",
                   LC_CUTS_GRADIENT);
}

static int dispatch(lc_frame *frame) {
  const lc_function *function = frame->function;
  lc_argument actuals[1 + LC_MAX_FORMALS];
  frame->actuals = actuals;
  if (!lc_check_arguments(frame)) return refuse_arguments(frame);
  lc_watch_for_interrupt(frame);
  if (frame->complex_slot && !(function->forms & LC_ON(LC_COMPLEX_FORM)))
    return refuse_complex(frame);
  lc_form form = choose_form(frame);
  if (lc_is_taping(frame->state) && !choose_for_tracked(frame, &form)) return lc_raise(frame);
  if (form) return lc_run_form(frame, form);
  if (!function->row.primitive && !function->row.is_pure) lc_spoil_trace(frame);
  if (frame->context->pressed) lc_relieve_pressure(frame);
  return lc_attempt(frame, function->row.body);
}

/* Inside a finalizer the collector answers -1, or before Lua 5.4.4 that it is stopped. */
static bool is_in_finalizer(const lc_frame *frame) {
  const lc_nesting *nesting = &frame->state->nesting;
  if (!nesting->outer && !frame->context->recording) return false;
  int now = lua_gc(frame->L, LUA_GCISRUNNING);
  return now != nesting->collector_state && (nesting->outer || now < 0);
}

/* Calls the function again, as if the operation or the recording that a finalizer has interrupted
   had not begun. Deferred work is done on the side that made it. */
static int call_apart(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_context *context = frame->context;
  lc_device *current = context->current;
  lc_nesting nesting = frame->state->nesting;
  struct lc_graph *recording = context->recording;
  bool fusing = context->fusing;
  if (recording && !lc_store_all(context)) return lc_raise(frame);
  lua_Debug self;
  lua_getstack(L, 0, &self);
  lua_getinfo(L, "f", &self);
  lua_insert(L, 1);
  frame->state->nesting = (lc_nesting){0};
  context->recording = NULL;
  if (nesting.outer) context->current = nesting.own_device;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  bool stored = !recording || lc_store_all(context);
  for (lc_device *device = context->devices; device && !stored; device = device->next)
    lc_abandon_all(device);
  if (nesting.outer && current) context->current = current;
  context->recording = recording;
  context->fusing = fusing;
  frame->state->nesting = nesting;
  return status != LUA_OK ? lua_error(L) : stored ? lua_gettop(L) : lc_raise(frame);
}

int lc_enter(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  return is_in_finalizer(&frame) ? call_apart(&frame) : dispatch(&frame);
}

int lc_enter_directly(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  return dispatch(&frame);
}

/* A string's metamethods would only hand the operation back. */
bool lc_push_foreign_metamethod(const lc_frame *frame, const char *name) {
  int type = lua_type(frame->L, 2);
  return (type == LUA_TTABLE || type == LUA_TUSERDATA) && !lc_to_box(frame, 2) &&
         !lc_is_complex_value(frame->L, 2) && luaL_getmetafield(frame->L, 2, name) != LUA_TNIL;
}

int lc_enter_operator(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  if (frame.function->signature.required == 1) lua_settop(L, 1); /* it gets its operand twice */
  frame.is_operator = true;
  return is_in_finalizer(&frame) ? call_apart(&frame) : dispatch(&frame);
}
