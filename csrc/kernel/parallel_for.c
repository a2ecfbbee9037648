#include "kernel/parallel_for.h"

#include "array/operand.h"
#include "device/queue.h"
#include "ops/creation/generate.h"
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

lc_buffer *lc_loop_add_list(lc_loop *loop, int64_t length, size_t bytes) {
  lc_buffer *buffer = lc_buffer_allocated(loop->device, LC_DEVICE_MEMORY, bytes);
  if (!buffer) return NULL;
  loop->owned[loop->owned_count++] = buffer;
  loop->operands[loop->operand_count++] = (lc_operand){buffer};
  loop->words[loop->word_count++].i = length;
  return buffer;
}

bool lc_loop_add_generator(lc_loop *loop, lc_shape counts) {
  const lc_array *base = NULL;
  loop->generator = lc_generator_for(loop->device, &base);
  if (!loop->generator) return false;
  loop->operands[loop->operand_count++] = base ? lc_as_source(base) : (lc_operand){0};
  loop->words[loop->word_count++].i = base != NULL;
  loop->words[loop->word_count++].u = loop->generator->seed;
  loop->words[loop->word_count++].u = loop->generator->draw;
  loop->words[loop->word_count++].i = counts.dim[1];
  loop->words[loop->word_count++].i = counts.dim[2];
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

static bool launch(lc_device *device, lc_command *command, const lc_kernel *kernel) {
  command->code = lc_module_kernel(kernel->module, device, kernel->symbol);
  command->code_owner = (lc_counted *)kernel->module;
  return command->code && lc_enqueue(device, command);
}

/* A launch that fails may be tried again, and must then draw the same numbers. */
bool lc_run_loop(lc_loop *loop, lc_shape counts, const lc_loop_code *code,
                 const lc_kernel *kernel) {
  lc_device *device = loop->device;
  device->unchecked = true;
  loop->operands[0] = (lc_operand){.data = (char *)&device->staging->fault};
  lc_command command = {LC_LOOP,
                        loop->operand_count,
                        loop->operands,
                        counts,
                        .bytes = loop->words,
                        .byte_count = (size_t)loop->word_count * sizeof(lc_scalar),
                        .as.loop = {loop->word_count, code->constants, code->slots, code->single}};
  bool ok = kernel ? launch(device, &command, kernel) : interpret(device, &command, code);
  if (ok && loop->generator) loop->generator->draw++;
  return ok;
}

void lc_loop_close(lc_loop *loop) {
  while (loop->owned_count > 0) lc_buffer_drop(loop->owned[--loop->owned_count]);
}
