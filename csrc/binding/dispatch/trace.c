#include "binding/dispatch/trace.h"

#include "binding/args/read_argument.h"
#include "binding/dispatch/results.h"
#include "fusion/window.h"
#include "ops/elementwise.h"

#define MOST_VALUES 64 /* arrays: the arguments by slot, and then the steps' results */
#define MOST_RESULTS 4
#define MOST_KEY_WORDS 128
#define MOST_BYTES (48 << 10)
#define TRACES_FOR_A_FUNCTION 128 /* after which it starts afresh */

typedef struct {
  int length;
  uint64_t hash, words[MOST_KEY_WORDS];
} call_key;

typedef struct {
  const lc_primitive *primitive;
  int count;                           /* of its slots */
  uint8_t sources[1 + LC_MAX_FORMALS]; /* the value in each, or 0; first the one that it writes */
  bool is_new;
  uint64_t closes; /* the values that no later step reads, as bits */
  lc_call call;    /* of a new elementwise result, whose arity is otherwise 0 */
  lc_argument arguments[];
} step;

struct lc_trace {
  call_key key;
  bool is_spoiled;
  int value_count, result_count, results[MOST_RESULTS]; /* 0 stands for false */
  size_t bytes;                                         /* of the steps */
  /* While it is being made. */
  uint64_t handles[MOST_VALUES], serial;
  int64_t waits;
  size_t last_read[MOST_VALUES]; /* where that step begins */
  _Alignas(step) char steps[];
};

static step *step_at(lc_trace *trace, size_t at) { return (step *)(trace->steps + at); }
static size_t size_of(int count) {
  return sizeof(step) + (size_t)(count + 1) * sizeof(lc_argument);
}

static uint64_t *put_list(uint64_t *end, const int64_t *list, int count) {
  for (int i = 0; i < count; i++) *end++ = (uint64_t)list[i];
  return end;
}

static uint64_t *put_array(uint64_t *end, const lc_argument *actuals, int slot) {
  const lc_array *array = actuals[slot].array;
  if (lc_handle_of(array)->is_number) return NULL;
  int first = 1;
  while (actuals[first].array != array) first++;
  *end++ = (uintptr_t)lc_device_of(array);
  *end++ = (uint64_t)(array->dtype | array->readonly << 8 | !lc_handle_of(array)->key << 9 |
                      first << 16 | array->shape.ndim << 24);
  return put_list(put_list(end, array->shape.dim, array->shape.ndim), array->stride,
                  array->shape.ndim);
}

/* Null for an argument that the checker has not read whole. */
static uint64_t *put_argument(uint64_t *end, const lc_frame *frame, int slot) {
  const lc_argument *actual = &frame->actuals[slot];
  lc_rule rule = frame->function->signature.formals[slot - 1].rule;
  lc_value parts[2];
  *end++ = actual->class | (uint64_t)actual->value.dtype << 8;
  switch (actual->class) {
  case LC_NIL_CLASS: return end;
  case LC_ARRAY: return put_array(end, frame->actuals, slot);
  case LC_BOOLEAN_CLASS:
  case LC_NUMBER_CLASS: *end = actual->value.as.u; return end + 1;
  case LC_STRING_CLASS:
    *end = rule == LC_DTYPE_RULE ? actual->dtype : (uint64_t)actual->integer;
    return rule == LC_DTYPE_RULE || rule == LC_WORD_RULE ? end + 1 : NULL;
  case LC_TABLE_CLASS:
    if (rule != LC_SHAPE_RULE && rule != LC_INTEGERS_RULE && rule != LC_REDUCED_RULE) return NULL;
    *end++ = (uint64_t)actual->list.ndim;
    return put_list(end, actual->list.dim, actual->list.ndim);
  case LC_COMPLEX_CLASS:
    if (!lc_to_complex(frame->L, slot, parts)) return NULL;
    for (int i = 0; i < 2; i++) *end++ = parts[i].dtype, *end++ = parts[i].as.u;
    return end;
  default: return NULL;
  }
}

static bool find_key(call_key *key, lc_frame *frame, lc_form form) {
  const lc_signature *signature = &frame->function->signature;
  uint64_t *end = key->words;
  if (!frame->last_object || signature->has_rest || !lc_fetch_arrays(frame)) return false;
  *end++ = form;
  for (int slot = 1; slot <= signature->count; slot++)
    if (end - key->words > MOST_KEY_WORDS - 3 - 2 * LC_MAX_DIMS ||
        !(end = put_argument(end, frame, slot)))
      return false;
  key->length = (int)(end - key->words);
  key->hash = (uintptr_t)frame->function;
  for (int i = 0; i < key->length; i++) key->hash = lc_mix(key->hash, key->words[i]);
  return true;
}

static uint64_t number_of(const lc_array *array) { return lc_handle_of(array)->number; }

static void push_empty(lc_frame *frame, const call_key *key) {
  uint64_t handles[1 + LC_MAX_FORMALS] = {0};
  int count = 1 + frame->function->signature.count;
  for (int slot = 1; slot < count; slot++)
    if (frame->actuals[slot].array) handles[slot] = number_of(frame->actuals[slot].array);
  lc_trace *trace = lua_newuserdatauv(frame->L, sizeof *trace + MOST_BYTES, 0);
  *trace = (lc_trace){*key, .value_count = count, .serial = frame->context->serial,
                      .waits = lc_count_waits(frame->context)};
  memcpy(trace->handles, handles, sizeof handles);
}

lc_trace_status lc_push_trace(lc_frame *frame, lc_form form) {
  lua_State *L = frame->L;
  call_key key;
  if (frame->state->nesting.trace || frame->context->mode == LC_EAGER || frame->has_tracked ||
      !find_key(&key, frame, form))
    return LC_UNTRACED;
  if (lua_getiuservalue(L, lua_upvalueindex(2), LC_TRACES) == LUA_TTABLE) {
    lua_rawgeti(L, -1, (lua_Integer)key.hash);
    lua_replace(L, -2);
  }
  const lc_trace *trace = lua_touserdata(L, -1);
  bool is_found = trace && trace->key.length == key.length &&
                  memcmp(trace->key.words, key.words, (size_t)key.length * sizeof *key.words) == 0;
  if (is_found && !trace->is_spoiled) return LC_TRACED;
  lua_pop(L, 1);
  if (is_found) return LC_UNTRACED;
  if (!lc_note_sighting(&frame->state->calls, key.hash)) return LC_UNTRACED;
  push_empty(frame, &key);
  return LC_TO_BE_TRACED;
}

void lc_spoil_trace(const lc_frame *frame) {
  if (frame->state->nesting.trace) frame->state->nesting.trace->is_spoiled = true;
}

/* 0 for an array that came from elsewhere. */
static int value_of(const lc_trace *trace, const lc_array *array) {
  int value = trace->value_count - 1;
  while (value > 0 && trace->handles[value] != number_of(array)) value--;
  return value;
}

static bool add_step(lc_trace *trace, const lc_frame *frame, const lc_array *out, int written) {
  const lc_signature *signature = &frame->function->signature;
  size_t size = size_of(signature->count);
  if (trace->bytes + size > MOST_BYTES || trace->value_count == MOST_VALUES || out->rows ||
      (written && out->buffer->serial <= trace->serial))
    return false;
  step *added = step_at(trace, trace->bytes);
  *added = (step){frame->function->row.primitive, signature->count, .is_new = !written};
  memcpy(added->arguments, frame->actuals, size - sizeof(step));
  for (int slot = 1; slot <= signature->count; slot++) {
    const lc_argument *actual = &frame->actuals[slot];
    lc_conversion conversion = signature->formals[slot - 1].conversion;
    if (conversion != LC_AS_IS && (conversion != LC_TO_VALUES || actual->class == LC_TABLE_CLASS))
      return false;
    if (!actual->array) continue;
    if (!(added->sources[slot] = (uint8_t)value_of(trace, actual->array))) return false;
    trace->last_read[added->sources[slot]] = trace->bytes;
  }
  /* The key fixes every dtype and shape, so promoting and broadcasting are done once. */
  if (!written && added->primitive->run == lc_primitive_elementwise &&
      !lc_resolve_arguments(frame->context, &added->call, frame->actuals))
    return false;
  if (!written) trace->last_read[trace->value_count] = trace->bytes;
  if (!written) trace->handles[trace->value_count++] = number_of(out);
  added->sources[0] = written ? added->sources[written] : (uint8_t)(trace->value_count - 1);
  trace->bytes += size;
  return true;
}

void lc_trace_primitive(const lc_frame *frame, const lc_array *out, int written) {
  lc_trace *trace = frame->state->nesting.trace;
  trace->is_spoiled = trace->is_spoiled || !add_step(trace, frame, out, written);
}

/* Gives their values as bits. Each has to be false, or a new array that is no view of a snapshot.
 */
static uint64_t find_results(lc_trace *trace, lc_frame *frame) {
  uint64_t found = 0;
  trace->result_count = lua_gettop(frame->L) - 1;
  trace->is_spoiled |= trace->result_count == 0 || trace->result_count > MOST_RESULTS;
  for (int i = 0; !trace->is_spoiled && i < trace->result_count; i++) {
    if (lua_isboolean(frame->L, 2 + i) && !lua_toboolean(frame->L, 2 + i)) continue;
    const lc_array *result = lc_to_array(frame, 2 + i);
    int value = trace->results[i] = result ? value_of(trace, result) : 0;
    trace->is_spoiled = !result || value <= frame->function->signature.count ||
                        found >> value & 1 || lc_handle_of(result)->key;
    found |= (uint64_t)1 << value;
  }
  return found;
}

void lc_keep_trace(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_trace *trace = lua_touserdata(L, 1);
  uint64_t results = find_results(trace, frame);
  trace->is_spoiled |= trace->waits != lc_count_waits(frame->context);
  for (int value = 0; value < trace->value_count; value++)
    if (value > frame->function->signature.count)
      step_at(trace, trace->last_read[value])->closes |= (uint64_t)1 << value & ~results;
  lua_getiuservalue(L, lua_upvalueindex(2), LC_TRACES);
  if (((lc_function *)frame->function)->traces++ % TRACES_FOR_A_FUNCTION == 0 || lua_isnil(L, -1)) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, lua_upvalueindex(2), LC_TRACES);
  }
  size_t size = sizeof *trace + (trace->is_spoiled ? 0 : trace->bytes);
  memcpy(lua_newuserdatauv(L, size, 0), trace, size);
  lua_rawseti(L, -2, (lua_Integer)trace->key.hash);
  lua_pop(L, 1);
}

static bool run_step(step *s, lc_array *const *values) {
  lc_array *out = values[s->sources[0]];
  for (int i = 0; i < s->call.arity; i++) s->call.in[i].array = values[s->sources[i + 1]];
  if (s->call.arity > 0) return lc_perform(&s->call, out);
  for (int slot = 1; slot <= s->count; slot++) s->arguments[slot].array = values[s->sources[slot]];
  if (s->primitive->kind == LC_VIEW) lc_array_share(out, s->arguments[1].array);
  return s->primitive->run(out, s->arguments);
}

static bool push_results(lc_frame *frame, const lc_trace *trace, lc_array **values) {
  for (int i = 0; i < trace->result_count; i++)
    if (!trace->results[i]) lua_pushboolean(frame->L, false);
    else if (!(values[trace->results[i]] = lc_push_array(frame))) return false;
  return true;
}

int lc_run_trace(lc_frame *frame) {
  lc_trace *trace = lua_touserdata(frame->L, -1);
  lc_context *context = frame->context;
  lc_array made[MOST_VALUES], *values[MOST_VALUES];
  int first = 1 + frame->function->signature.count, count = first;
  for (int value = first; value < trace->value_count; value++) values[value] = &made[value];
  if (!push_results(frame, trace, values) || !lc_fetch_arrays(frame)) return LC_FAILED;
  for (int slot = 0; slot < first; slot++)
    values[slot] = slot ? (lc_array *)frame->actuals[slot].array : NULL;
  uint64_t serial = context->serial;
  bool ok = true, is_outermost = !context->fusing;
  context->fusing = true;
  for (size_t at = 0; ok && at < trace->bytes; at += size_of(step_at(trace, at)->count)) {
    step *s = step_at(trace, at);
    if (s->is_new) lc_array_init(values[count++]);
    ok = run_step(s, values);
    for (uint64_t left = s->closes; left; left &= left - 1)
      lc_array_close(&made[__builtin_ctzll(left)]);
  }
  for (int value = first; !ok && value < count; value++) lc_array_close(values[value]);
  context->fusing = !is_outermost;
  for (int i = 0; ok && i < trace->result_count; i++) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign)
    lc_array *result = values[trace->results[i]];
    if (result && !frame->state->nesting.outer) lc_own_if_last(result, serial);
    ok = !result || !is_outermost || lc_claim(result->buffer);
  }
  return lc_results(ok && (!is_outermost || lc_perform_if_eager(context)), trace->result_count);
}
