#include "fusion/calls/defer.h"

#include <stdlib.h>

#include "device/error_site.h"
#include "device/queue.h"
#include "fusion/overwrite.h"
#include "fusion/recompute.h"

bool lc_perform(const lc_call *call, lc_array *out) {
  return out->buffer ? lc_write(call, out) : lc_defer(call, out);
}

bool lc_perform_at(const lc_call *call, const lc_index *indices, lc_array *out) {
  lc_expression *expression =
      lc_array_declare(out, call->device, LC_DEVICE_MEMORY, call->result, call->shape) &&
              lc_make_room_for(call->device, call->in, call->arity)
          ? lc_begin_call(call)
          : NULL;
  if (!expression) return false;
  bool ok = true;
  for (int i = 0; ok && i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    lc_operand *operand = &expression->in[i].operand;
    *operand = array ? lc_as_source(array)
                     : (lc_operand){.dtype = call->in[i].value.dtype, .access = LC_OWN_INDEX};
    lc_set_index(expression, operand, &indices[i]);
    ok = lc_add_input(expression, array);
  }
  return lc_finish_expression(expression, out, ok);
}

bool lc_perform_on_values(lc_device *host, const lc_call *call, lc_value *result) {
  lc_operation operation = call->operation;
  uint8_t dtype = (uint8_t)call->result;
  lc_scalar constants[LC_MAX_ARITY];
  lc_step steps[] = {{operation.exact ? LC_COMPARE : LC_APPLY, (uint8_t)operation.op,
                      (uint8_t)operation.compute, dtype},
                     {LC_STORE, .dtype = dtype, .from = {dtype}}};
  for (int i = 0; i < call->arity; i++) {
    constants[i] = call->in[i].value.as;
    steps->in[i] = (uint8_t)(LC_FIRST_CONSTANT + i);
    steps->from[i] = (uint8_t)call->in[i].value.dtype;
  }
  *result = (lc_value){call->result, {0}};
  lc_operand out = {.data = (char *)&result->as, .dtype = call->result, .written = true};
  lc_command command = {LC_PROGRAM,
                        1,
                        &out,
                        lc_vector(1),
                        .of_lua_values = true,
                        .as.program = {.length = 2,
                                       .constant_count = call->arity,
                                       .slots = 2,
                                       .sweeps = 1,
                                       .steps = steps,
                                       .constants = constants}};
  /* The host runs a command at once. No graph should keep this one, and it is no pass over
     memory. */
  int64_t launches = host->env.launches;
  bool ok = host->backend->submit(host->self, &command);
  host->env.launches = launches;
  return ok;
}

bool lc_astype(lc_array *out, const lc_array *array, lc_dtype dtype) {
  lc_call call = lc_cast_call(array, dtype);
  return lc_perform(&call, out);
}

bool lc_contiguous(lc_array *out, const lc_array *array, lc_dtype dtype) {
  if (array->dtype != dtype || !lc_is_contiguous(array)) return lc_astype(out, array, dtype);
  lc_array_share(out, array);
  lc_set_row_major(out, array->shape);
  return true;
}

/* The indices go along the expression's first dimensions, and the table's first entry along the
 * rest. */
static void set_picking(lc_expression *own, lc_operand *picks, const lc_array *indices,
                        lc_operand *entry, const lc_array *table) {
  own->detail.gather.check = lc_index_check_for(own->device, table->shape.dim[0]);
  own->detail.gather.pitch = table->stride[0];
  lc_set_operand(picks, indices, false);
  lc_set_operand(entry, table, own->opcode == LC_SCATTER);
  for (int d = 0, inner = 1 - indices->shape.ndim; d < own->shape.ndim; d++, inner++) {
    if (inner >= 1) picks->stride[d] = 0;
    entry->stride[d] = inner >= 1 ? table->stride[inner] : 0;
  }
}

bool lc_perform_scatter(const lc_array *table, const lc_array *indices, const lc_array *values) {
  lc_device *device = lc_device_of(table);
  /* Running the window for the table's sake would store the values. */
  lc_expression *scatter = lc_store_ahead(table->buffer) && lc_prepare_write_to(table) &&
                                   lc_prepare_read(indices->buffer) &&
                                   lc_make_room_for(device, &(lc_input){values}, 1) &&
                                   lc_prepare_input(values) && lc_prepare_input(indices)
                               ? lc_expression_new(device, LC_SCATTER, table->dtype, &values->shape)
                               : NULL;
  if (!scatter) return false;
  lc_operand target;
  scatter->signature = (uint64_t)(LC_OP_COUNT + 4) << 8 | table->dtype;
  scatter->target = &target;
  set_picking(scatter, &scatter->in[1].operand, indices, &target, table);
  lc_input_operand(&scatter->in->operand, &(lc_input){values}, &values->shape);
  bool ok = lc_add_input(scatter, values) && lc_add_input(scatter, indices);
  lc_consume_inputs(scatter);
  return lc_run_writes(&scatter, 1, ok, &(bool){false});
}

bool lc_perform_gather(lc_array *out, const lc_shape *shape, const lc_array *table,
                       const lc_array *indices) {
  lc_device *device = lc_device_of(table);
  if (!lc_array_declare(out, device, LC_DEVICE_MEMORY, table->dtype, *shape) ||
      !lc_make_room_for(device, &(lc_input){indices}, 1) || !lc_prepare_input(table) ||
      !lc_prepare_input(indices))
    return false;
  out->rows = lc_rows_retain(indices->rows);
  lc_expression *gather = lc_expression_new(device, LC_GATHER, table->dtype, shape);
  if (!gather) return false;
  gather->signature = (uint64_t)LC_OP_COUNT << 8 | table->dtype;
  gather->gathers = true;
  set_picking(gather, &gather->in[0].operand, indices, &gather->in[1].operand, table);
  return lc_finish_expression(gather, out,
                              lc_add_input(gather, indices) && lc_add_input(gather, table));
}

bool lc_perform_draw(const lc_array *out, lc_draw draw, bool normal, const lc_array *state) {
  lc_expression *expression =
      lc_make_room(lc_device_of(out), 1)
          ? lc_expression_new(lc_device_of(out), LC_DRAW, out->dtype, &out->shape)
          : NULL;
  if (!expression) return false;
  expression->signature = (uint64_t)(LC_OP_COUNT + 1 + normal) << 8 | out->dtype;
  expression->is_normal = normal;
  expression->detail.draw = draw;
  expression->in->operand = (lc_operand){state ? state->buffer : NULL, .dtype = LC_INT64};
  return lc_finish_expression(expression, out, lc_add_input(expression, state));
}

/* A large one keeps the device busy, and so starts at once. Asking about scratch memory opens the
   library, whose absence is then this call's error. */
bool lc_perform_product(const lc_array *out, lc_command *command, const lc_array *a,
                        const lc_array *b) {
  lc_device *device = lc_device_of(out);
  const lc_backend *backend = device->backend;
  const int64_t *dim = command->shape.dim;
  command->recorded = device->context->recording != NULL;
  if (backend->scratch_bytes &&
      !backend->scratch_bytes(device->self, command, &command->scratch_bytes))
    return false;
  if ((double)dim[0] * (double)dim[1] * (double)dim[2] * (double)dim[3] > LC_MOST_DEFERRED_TERMS ||
      command->scratch_bytes > 0)
    return lc_enqueue(device, command);
  lc_expression *product = lc_make_room(device, 1) && lc_prepare_input(a) && lc_prepare_input(b)
                               ? lc_expression_new(device, LC_MULTIPLY, out->dtype, &command->shape)
                               : NULL;
  if (!product) return false;
  product->signature = (uint64_t)(LC_OP_COUNT + 3) << 8 | out->dtype;
  for (int k = 0; k < 2; k++) {
    product->in[k].operand = command->operands[1 + k];
    product->in[k].operand.stride[3] = 0;
  }
  return lc_finish_expression(product, out, lc_add_input(product, a) && lc_add_input(product, b));
}

/* Scratch memory is had now, so that running out of it is this call's error. */
static bool add_scratch(lc_expression *fold, const lc_shape *three) {
  lc_device *device = fold->device;
  size_t bytes =
      device->backend->fold_scratch ? device->backend->fold_scratch(fold->traversal, three) : 0;
  if (bytes == 0) return true;
  device->pending->holds_dead = true;
  return (fold->scratch = lc_buffer_allocated(device, LC_DEVICE_MEMORY, bytes)) != NULL;
}

/* A GPU has a block's registers for one line, or for a warp's worth that lie side by side. It takes
   a line of several dimensions there only in whole vec4s. */
bool lc_fits_on_chip(const lc_array *array, unsigned axes) {
  enum { SIDE_BY_SIDE = 32, VEC4 = 4 };
  lc_shape three = lc_lines_along(&array->shape, axes);
  return three.dim[1] > 1 &&
         three.dim[1] <=
             lc_device_of(array)->env.longest_line / (three.dim[2] > 1 ? SIDE_BY_SIDE : 1) &&
         (!(axes & (axes - 1)) || array->shape.dim[31 - __builtin_clz(axes)] % VEC4 == 0);
}

/* Exactly one of `out` and `target` is given. */
static bool fold_array(const lc_array *out, const lc_operand *target, const lc_folding *folding,
                       const lc_array *array) {
  lc_device *device = lc_device_of(array);
  const lc_shape *shape = &array->shape;
  lc_expression *fold = lc_make_room_for(device, &(lc_input){array}, 1) && lc_prepare_input(array)
                            ? lc_expression_new(device, LC_FOLD, folding->fold.to, shape)
                            : NULL;
  if (!fold) return false;
  fold->detail.fold = folding->fold;
  fold->traversal = folding->traversal;
  fold->axes = folding->axes;
  fold->target = target;
  fold->signature = lc_mix(folding->fold.flip + folding->fold.mean,
                           (uint64_t)folding->fold.kind << 8 | folding->axes);
  lc_shape three = lc_lines_along(shape, fold->axes);
  if (folding->traversal == LC_ALONG_ROWS) lc_go_by_rows(fold, array->rows);
  else if (lc_fits_on_chip(array, fold->axes)) {
    fold->line_axes = fold->axes;
    fold->line_length = (int)three.dim[1];
  }
  lc_input_operand(&fold->in[0].operand, &(lc_input){.array = array}, shape);
  bool ok = lc_add_input(fold, array) && add_scratch(fold, &three);
  return out ? lc_finish_expression(fold, out, ok) : lc_run_writes(&fold, 1, ok, &(bool){false});
}

/* A copy goes by patches, so it gets through such an array much faster than a fold or scan. */
static bool is_transposed(const lc_array *array) {
  int last = array->shape.ndim - 1;
  return last > 0 && array->shape.dim[last] > 1 && llabs(array->stride[last]) > 2;
}

static bool fold_in_order(const lc_array *out, const lc_operand *target, const lc_folding *folding,
                          const lc_array *array) {
  if (!is_transposed(array)) return fold_array(out, target, folding, array);
  lc_array copy = {0};
  bool ok = lc_astype(&copy, array, array->dtype) && fold_array(out, target, folding, &copy);
  lc_array_close(&copy);
  return ok;
}

bool lc_perform_fold(const lc_array *out, bool is_new, const lc_folding *folding,
                     const lc_array *array) {
  if (is_new) return fold_in_order(out, NULL, folding, array);
  lc_operand target = lc_as_target(out);
  return lc_prepare_write_to(out) && fold_in_order(NULL, &target, folding, array);
}

static bool scan_array(lc_array *out, lc_fold fold, int axis, const lc_array *array) {
  lc_device *device = lc_device_of(array);
  lc_expression *scan = lc_array_declare(out, device, LC_DEVICE_MEMORY, fold.to, array->shape) &&
                                lc_make_room_for(device, &(lc_input){array}, 1) &&
                                lc_prepare_input(array)
                            ? lc_expression_new(device, LC_SCAN, fold.to, &array->shape)
                            : NULL;
  if (!scan) return false;
  scan->detail.fold = fold;
  scan->traversal = LC_ALONG_LINES;
  scan->axes = scan->scan_axes = 1u << axis;
  scan->signature = lc_mix((uint64_t)(LC_OP_COUNT + 5) << 8 | fold.to, scan->axes);
  lc_input_operand(&scan->in->operand, &(lc_input){array}, &array->shape);
  return lc_finish_expression(scan, out, lc_add_input(scan, array));
}

bool lc_perform_scan(lc_array *out, lc_fold fold, int axis, const lc_array *array) {
  if (!is_transposed(array)) return scan_array(out, fold, axis, array);
  lc_array copy = {0};
  bool ok = lc_astype(&copy, array, array->dtype) && scan_array(out, fold, axis, &copy);
  lc_array_close(&copy);
  return ok;
}

bool lc_fold_to_value(lc_fold fold, const lc_array *array, lc_value *value) {
  lc_device *device = lc_device_of(array);
  lc_folding all = {fold, LC_ALONG_LINES, (1u << array->shape.ndim) - 1};
  /* A narrow result would too often look as if it had not been written. */
  lc_value result = {all.fold.to = fold.to == LC_FLOAT32 ? fold.to : lc_wide_dtype(fold.to)};
  lc_operand slot = lc_result_slot(device, result.dtype);
  if (!lc_check_not_recording(device->context, "wait") ||
      !fold_in_order(NULL, &slot, &all, array) || !lc_wait_for_result(device, &result.as))
    return false;
  *value = lc_cast_value(result, lc_lua_dtype(fold.to));
  return true;
}
