#include "program/fuse.h"

#include <stdlib.h>
#include <string.h>

#include "array/operand.h"
#include "device/queue.h"

#define BUCKETS 256
#define MAX_OPERANDS (LC_MAX_FUSED_ARRAYS + LC_MAX_FUSED_CONSTANTS)

typedef struct compiled {
  struct compiled *next;
  void *code;
  int length;
  lc_instruction program[];
} compiled;

/* The program being written. Past a limit, `cost` goes on counting and nothing more is kept. */
typedef struct lc_fuser {
  uint64_t pass;
  lc_shape shape;
  lc_cost cost;
  lc_instruction program[LC_MAX_INSTRUCTIONS];
  lc_operand operands[MAX_OPERANDS];
  int loaded_as[MAX_OPERANDS];
  compiled *cache[BUCKETS];
} lc_fuser;

static bool within_limits(lc_cost cost) {
  return cost.instructions <= LC_MAX_INSTRUCTIONS && cost.arrays <= LC_MAX_FUSED_ARRAYS &&
         cost.constants <= LC_MAX_FUSED_CONSTANTS;
}

static int operand_count(const lc_fuser *fuser) {
  return fuser->cost.arrays + fuser->cost.constants;
}

static lc_fuser *begin(const lc_call *call) {
  lc_device *device = call->device;
  if (!device->fuser) device->fuser = lc_new(lc_error_of(device), 1, sizeof *device->fuser);
  lc_fuser *fuser = device->fuser;
  if (!fuser) return NULL;
  fuser->pass++;
  fuser->shape = call->shape;
  fuser->cost = (lc_cost){0};
  return fuser;
}

static int emit(lc_fuser *fuser, lc_instruction instruction) {
  int value = fuser->cost.instructions++;
  if (within_limits(fuser->cost)) fuser->program[value] = instruction;
  return value;
}

static int emit_operand(lc_fuser *fuser, lc_opcode opcode, const lc_operand *operand, int stored) {
  int slot = operand_count(fuser);
  ++*(opcode == LC_CONSTANT ? &fuser->cost.constants : &fuser->cost.arrays);
  int value = emit(
      fuser, (lc_instruction){(uint8_t)opcode, (uint8_t)operand->dtype, .in = {(uint16_t)stored}});
  if (within_limits(fuser->cost)) {
    fuser->operands[slot] = *operand;
    fuser->loaded_as[slot] = value;
  }
  return value;
}

static int emit_load(lc_fuser *fuser, const lc_operand *operand) {
  for (int slot = 0; within_limits(fuser->cost) && slot < operand_count(fuser); slot++) {
    const lc_operand *other = &fuser->operands[slot];
    if (other->buffer == operand->buffer && other->offset == operand->offset &&
        other->access == operand->access && other->dtype == operand->dtype &&
        memcmp(other->stride, operand->stride, (size_t)fuser->shape.ndim * sizeof(int64_t)) == 0)
      return fuser->loaded_as[slot];
  }
  return emit_operand(fuser, operand->access == LC_BY_ROW ? LC_LOAD_BY_ROW : LC_LOAD, operand, 0);
}

static int emit_call(lc_fuser *fuser, const lc_call *call);

static int emit_expression(lc_fuser *fuser, lc_expression *expression) {
  if (expression->pass != fuser->pass) {
    expression->value = emit_call(fuser, lc_current_call(expression));
    expression->pass = fuser->pass;
  }
  return expression->value;
}

static int emit_input(lc_fuser *fuser, const lc_call *call, const lc_input *input) {
  if (lc_is_inlined(call, input)) return emit_expression(fuser, input->array->buffer->expression);
  lc_operand operand;
  lc_input_operand(&operand, input, &fuser->shape);
  return input->array ? emit_load(fuser, &operand) : emit_operand(fuser, LC_CONSTANT, &operand, 0);
}

static int emit_call(lc_fuser *fuser, const lc_call *call) {
  lc_operation operation = call->operation;
  lc_instruction apply = {LC_APPLY,
                          (uint8_t)call->result,
                          (uint8_t)operation.op,
                          (uint8_t)operation.compute,
                          operation.exact,
                          {0}};
  for (int i = 0; i < call->arity; i++)
    apply.in[i] = (uint16_t)emit_input(fuser, call, &call->in[i]);
  return emit(fuser, apply);
}

static bool evaluate_inputs(const lc_call *call, bool inlined_too) {
  for (int i = 0; i < call->arity; i++) {
    const lc_input *input = &call->in[i];
    if (!input->array || !input->array->buffer->expression) continue;
    if ((inlined_too || !lc_is_inlined(call, input)) && !lc_prepare_read(input->array->buffer))
      return false;
  }
  return true;
}

/* Counts what is shared once for each use, which is quick and never too little. An input that is
   still deferred by now is inlined. */
static lc_cost estimate(const lc_call *call) {
  lc_cost total = {1, 0, 0};
  for (int i = 0; i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    lc_cost part = array && array->buffer->expression ? array->buffer->expression->cost
                                                      : (lc_cost){1, array != NULL, array == NULL};
    total = (lc_cost){total.instructions + part.instructions, total.arrays + part.arrays,
                      total.constants + part.constants};
  }
  return total;
}

static bool leaves_room_to_store(lc_cost cost) {
  return within_limits((lc_cost){cost.instructions + 1, cost.arrays + 1, cost.constants});
}

bool lc_fit_one_kernel(const lc_call *call, lc_cost *cost) {
  if (!evaluate_inputs(call, false)) return false;
  *cost = estimate(call);
  if (leaves_room_to_store(*cost)) return true;
  lc_fuser *fuser = begin(call);
  if (!fuser) return false;
  emit_call(fuser, call);
  *cost = fuser->cost;
  if (leaves_room_to_store(*cost)) return true;
  if (!evaluate_inputs(call, true)) return false;
  *cost = estimate(call);
  return true;
}

static void *find_kernel(lc_device *device) {
  lc_fuser *fuser = device->fuser;
  int length = fuser->cost.instructions;
  size_t bytes = (size_t)length * sizeof(lc_instruction), hash = 0;
  for (int i = 0; i < length; i++)
    hash = hash * 31 + fuser->program[i].op + fuser->program[i].dtype + fuser->program[i].in[0];
  compiled **bucket = &fuser->cache[hash % BUCKETS];
  for (compiled *entry = *bucket; entry; entry = entry->next)
    if (entry->length == length && memcmp(entry->program, fuser->program, bytes) == 0)
      return entry->code;

  compiled *entry = lc_new(lc_error_of(device), 1, sizeof *entry + bytes);
  void *code = entry ? device->backend->fuse(device->self, fuser->program, length) : NULL;
  if (!code) {
    free(entry);
    return NULL;
  }
  *entry = (compiled){*bucket, code, length};
  memcpy(entry->program, fuser->program, bytes);
  *bucket = entry;
  return code;
}

static bool launch(lc_device *device, lc_rows *rows) {
  lc_fuser *fuser = device->fuser;
  lc_command command = {LC_FUSED,        operand_count(fuser),
                        fuser->operands, .shape = fuser->shape,
                        .rows = rows,    .code = find_kernel(device)};
  if (rows) command.index = rows->index;
  lc_simplify(&command);
  return command.code && lc_enqueue_prepared(device, &command);
}

/* An expression can outgrow the kernel that it once fitted, when a part of it is evaluated and so
   becomes one more array to load. */
static bool store_call(const lc_call *call, const lc_operand *out) {
  for (bool inlining = true;; inlining = false) {
    lc_fuser *fuser = evaluate_inputs(call, !inlining) ? begin(call) : NULL;
    if (!fuser) return false;
    emit_operand(fuser, LC_STORE, out, emit_call(fuser, call));
    if (within_limits(fuser->cost)) return launch(call->device, call->rows);
  }
}

bool lc_fuse_into(const lc_call *call, const lc_array *out) {
  lc_operand operand = lc_as_target(out);
  return store_call(call, &operand);
}

static lc_operand whole(lc_buffer *buffer) {
  lc_array array = {.buffer = buffer, .dtype = buffer->expression->call.result};
  lc_set_row_major(&array, buffer->expression->call.shape);
  return lc_as_target(&array);
}

static bool evaluate_alone(lc_buffer *buffer) {
  if (!buffer->expression) return true;
  lc_operand out = whole(buffer);
  if (!store_call(lc_current_call(buffer->expression), &out)) return false;
  lc_forget_expression(buffer);
  return true;
}

static bool evaluate_together(lc_buffer *const *group, int count) {
  for (int i = 0; i < count; i++)
    if (!lc_buffer_allocate(group[i])) return false;
  if (count == 1) return evaluate_alone(group[0]);

  const lc_call *call = &group[0]->expression->call;
  lc_fuser *fuser = begin(call);
  if (!fuser) return false;
  for (int i = 0; i < count; i++) emit_expression(fuser, group[i]->expression);
  for (int i = 0; i < count; i++) {
    lc_operand out = whole(group[i]);
    emit_operand(fuser, LC_STORE, &out, group[i]->expression->value);
  }
  if (!within_limits(fuser->cost)) return evaluate_alone(group[0]);
  if (!launch(call->device, call->rows)) return false;
  for (int i = 0; i < count; i++) lc_forget_expression(group[i]);
  return true;
}

static bool can_join(lc_buffer *const *group, int count, const lc_buffer *buffer) {
  if (!buffer->expression) return false;
  for (int i = 0; i < count; i++)
    if (group[i] == buffer) return false;
  const lc_call *a = &group[0]->expression->call, *b = &buffer->expression->call;
  return a->device == b->device && a->rows == b->rows && lc_same_shape(&a->shape, &b->shape);
}

bool lc_evaluate(lc_buffer *const *buffers, int count) {
  for (int first = 0; first < count; first++) {
    if (!buffers[first]->expression) continue;
    lc_buffer *group[LC_MAX_FUSED_RESULTS] = {buffers[first]};
    int members = 1;
    for (int i = first + 1; i < count; i++)
      if (can_join(group, members, buffers[i])) group[members++] = buffers[i];
    if (!evaluate_together(group, members)) return false;
  }
  return true;
}

bool lc_prepare_read(lc_buffer *buffer) { return !buffer->expression || lc_evaluate(&buffer, 1); }

void lc_fuser_close(lc_device *device) {
  for (int bucket = 0; device->fuser && bucket < BUCKETS; bucket++) {
    for (compiled *entry = device->fuser->cache[bucket], *next; entry; entry = next) {
      next = entry->next;
      device->backend->unload(device->self, entry->code);
      free(entry);
    }
  }
  free(device->fuser);
}
