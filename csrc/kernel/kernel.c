#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "device/context.h"
#include "device/queue.h"
#include "fusion/window.h"
#include "ops/resolve_call.h"

lc_kernel *lc_kernel_new(lc_error *error, lc_module *module, const char *name, const char *symbol) {
  lc_kernel *kernel = lc_new(error, 1, sizeof *kernel + strlen(name) + strlen(symbol) + 2);
  if (!kernel) return NULL;
  char *end = kernel->texts;
  kernel->name = lc_append(&end, name, 1, strlen(name) + 1);
  kernel->symbol = lc_append(&end, symbol, 1, strlen(symbol) + 1);
  kernel->module = module;
  ((lc_counted *)module)->references++;
  return kernel;
}

void lc_kernel_close(lc_kernel *kernel) {
  if (kernel) lc_counted_drop((lc_counted *)kernel->module);
  free(kernel);
}

static lc_device *device_for(lc_context *context, const lc_kernel *kernel,
                             const lc_kernel_argument *arguments) {
  lc_device *device = NULL;
  for (int i = 0; i < kernel->arity; i++) {
    const lc_pointers *pointers = arguments[i].pointers;
    const lc_array *array = pointers ? &pointers->table : arguments[i].input.array;
    if (!array) continue;
    if (!device) device = lc_device_of(array);
    if (!lc_check_device(array, 3 + i, device)) return NULL;
  }
  return device ? device : lc_current_device(context);
}

/* The arrays behind pointer tables are operands too, though the kernel is not handed them. */
static bool enqueue_with_targets(const lc_kernel *kernel, lc_device *device, lc_command command,
                                 const lc_kernel_argument *arguments, size_t targets) {
  lc_operand *operands =
      lc_new(lc_error_of(device), (size_t)command.count + targets, sizeof *operands);
  if (!operands) return false;
  command.operands = memcpy(operands, command.operands, (size_t)command.count * sizeof *operands);
  for (int i = 0; i < kernel->arity; i++) {
    const lc_pointers *pointers = arguments[i].pointers;
    for (int64_t k = 0; pointers && k < pointers->target_count; k++)
      operands[command.count++] =
          (kernel->parameters[i].is_const ? lc_as_source : lc_as_target)(&pointers->targets[k]);
  }
  bool ok = lc_enqueue(device, &command);
  free(operands);
  return ok;
}

bool lc_kernel_launch(lc_context *context, const lc_kernel *kernel,
                      const lc_kernel_argument *arguments, lc_command *command) {
  lc_device *device = device_for(context, kernel, arguments);
  command->code = device ? lc_module_kernel(kernel->module, device, kernel->symbol) : NULL;
  command->code_owner = (lc_counted *)kernel->module;
  command->as.launch.size.cooperative |= kernel->syncs_grid;
  if (!command->code || !lc_perform_pending(device)) return false;
  if (command->as.launch.size.grid[0] == 0) return true;
  size_t targets = 0;
  for (int i = 0; i < kernel->arity; i++)
    if (arguments[i].pointers) targets += (size_t)arguments[i].pointers->target_count;
  return targets > 0 ? enqueue_with_targets(kernel, device, *command, arguments, targets)
                     : lc_enqueue(device, command);
}
