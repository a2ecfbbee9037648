#include "kernel/parallel_for.h"

#include "array/operand.h"
#include "device/queue.h"
#include "ops/resolve_call.h"

bool lc_loop_add_array(lc_loop *loop, const lc_array *array, bool written) {
  if (!loop->device) loop->device = lc_device_of(array);
  if (!lc_check_device(array, 2, loop->device)) return false;
  lc_set_operand(&loop->operands[loop->operand_count++], array, written);
  if (array->rows) {
    lc_array offsets = lc_offsets(array->rows);
    lc_set_operand(&loop->operands[loop->operand_count++], &offsets, false);
    loop->words[loop->word_count++].i = array->rows->index.rows;
  }
  for (int d = 0; d < array->shape.ndim; d++) {
    loop->words[loop->word_count++].i = array->shape.dim[d];
    loop->words[loop->word_count++].i = array->stride[d] * lc_width(array->dtype);
  }
  return true;
}

static bool interpret(lc_device *device, lc_command *command, const lc_loop_code *code) {
  char *bytes = lc_new(lc_error_of(device), 1, command->byte_count + code->byte_count),
       *end = bytes;
  if (!bytes) return false;
  command->bytes = lc_append(&end, command->bytes, 1, command->byte_count);
  lc_append(&end, code->bytes, 1, code->byte_count);
  command->byte_count += code->byte_count;
  bool ok = lc_enqueue(device, command);
  free(bytes);
  return ok;
}

bool lc_run_loop(lc_loop *loop, lc_shape counts, const lc_loop_code *code,
                 const lc_kernel *kernel) {
  lc_device *device = loop->device;
  if (lc_size(&counts) == 0) return true;
  device->unchecked = true;
  loop->operands[0] = (lc_operand){.data = (char *)&device->staging->fault};
  lc_command command = {LC_LOOP,
                        loop->operand_count,
                        loop->operands,
                        counts,
                        .bytes = loop->words,
                        .byte_count = (size_t)loop->word_count * sizeof(lc_scalar),
                        .as.loop = {loop->word_count, code->constants, code->slots, code->single}};
  if (!kernel) return interpret(device, &command, code);
  command.code = lc_module_kernel(kernel->module, device, kernel->symbol);
  command.code_owner = (lc_counted *)kernel->module;
  return command.code && lc_enqueue(device, &command);
}
