#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "device/context.h"
#include "device/queue.h"
#include "ops/resolve.h"
#include "program/window.h"

typedef struct loaded {
  struct loaded *next;
  lc_device *device;
  void *code;
} loaded;

struct lc_kernel {
  lc_counted counted;
  lc_context *context;
  lc_source source; /* kept in `strings`, for devices that need another compilation */
  lc_binary binary;
  loaded *loads;
  int arity;
  lc_parameter parameters[LC_MAX_PARAMETERS];
  const char *strings[]; /* the flags, followed by the characters of the whole source */
};

static void destroy(lc_counted *counted) {
  lc_kernel *kernel = (lc_kernel *)counted;
  for (loaded *load = kernel->loads, *next; load; load = next) {
    next = load->next;
    load->device->backend->unload(load->device->self, load->code);
    free(load);
  }
  lc_binary_close(&kernel->binary);
  free(kernel);
}

static const char *keep(char **end, const char *text) {
  size_t bytes = strlen(text) + 1;
  *end += bytes;
  return memcpy(*end - bytes, text, bytes);
}

static lc_kernel *copy_source(lc_context *context, const lc_source *source) {
  size_t bytes = strlen(source->text) + strlen(source->name) + 2;
  for (int i = 0; i < source->flag_count; i++)
    bytes += sizeof(char *) + strlen(source->flags[i]) + 1;
  lc_kernel *kernel = lc_new(&context->error, 1, sizeof *kernel + bytes);
  if (!kernel) return NULL;
  char *end = (char *)(kernel->strings + source->flag_count);
  for (int i = 0; i < source->flag_count; i++) kernel->strings[i] = keep(&end, source->flags[i]);
  kernel->source = (lc_source){.flags = kernel->strings, .flag_count = source->flag_count};
  kernel->source.text = keep(&end, source->text);
  kernel->source.name = keep(&end, source->name);
  kernel->counted = (lc_counted){1, destroy};
  kernel->context = context;
  return kernel;
}

static bool read_signature(lc_kernel *kernel) {
  for (char *next = kernel->binary.signature; *next; next++) {
    if (kernel->arity == LC_MAX_PARAMETERS)
      return lc_fail(&kernel->context->error, "a kernel can have at most %d parameters",
                     LC_MAX_PARAMETERS);
    int code = (int)strtol(next, &next, 10);
    kernel->parameters[kernel->arity++] = (lc_parameter){
        code % LC_PARAMETER_CONST, code % LC_PARAMETER_LANE / LC_PARAMETER_POINTER,
        code / LC_PARAMETER_LANE + 1, code % LC_PARAMETER_POINTER >= LC_PARAMETER_CONST};
  }
  return true;
}

static bool compile(lc_kernel *kernel) {
  lc_error *error = &kernel->context->error;
  lc_device *device = lc_current_device(kernel->context);
  if (!device) return false;
  for (const lc_backend *const *backend = lc_backends; *backend; backend++)
    if ((*backend)->compile)
      return (*backend)->compile(error, device->backend == *backend ? device->self : NULL,
                                 &kernel->source, &kernel->binary);
  return lc_fail(error, "cannot compile kernels: built without CUDA, so without NVRTC");
}

lc_kernel *lc_kernel_new(lc_context *context, const lc_source *source) {
  lc_kernel *kernel = copy_source(context, source);
  if (kernel && compile(kernel) && read_signature(kernel)) return kernel;
  lc_kernel_drop(kernel);
  return NULL;
}

void lc_kernel_drop(lc_kernel *kernel) { lc_counted_drop((lc_counted *)kernel); }

const char *lc_kernel_name(const lc_kernel *kernel) { return kernel->source.name; }

int lc_kernel_arity(const lc_kernel *kernel) { return kernel->arity; }

const lc_parameter *lc_kernel_parameter(const lc_kernel *kernel, int index) {
  return &kernel->parameters[index];
}

static void *code_for(lc_kernel *kernel, lc_device *device) {
  for (loaded *load = kernel->loads; load; load = load->next)
    if (load->device == device) return load->code;
  if (!device->backend->load) {
    lc_fail(lc_error_of(device), "launching a kernel needs a GPU, and the device is %s",
            device->name);
    return NULL;
  }
  loaded *load = lc_new(lc_error_of(device), 1, sizeof *load);
  void *code = load ? device->backend->load(device->self, &kernel->source, &kernel->binary) : NULL;
  if (!code) {
    free(load);
    return NULL;
  }
  *load = (loaded){kernel->loads, device, code};
  kernel->loads = load;
  return code;
}

static lc_device *device_for(const lc_kernel *kernel, const lc_argument *arguments) {
  lc_device *device = NULL;
  for (int i = 0; i < kernel->arity; i++) {
    const lc_pointers *pointers = arguments[i].pointers;
    const lc_array *array = pointers ? &pointers->table : arguments[i].input.array;
    if (!array) continue;
    if (!device) device = lc_device_of(array);
    if (!lc_check_device(array, 3 + i, device)) return NULL;
  }
  return device ? device : lc_current_device(kernel->context);
}

/* The arrays behind pointer tables are operands too, though the kernel is not handed them. */
static bool enqueue_with_targets(const lc_kernel *kernel, lc_device *device, lc_command command,
                                 const lc_argument *arguments, size_t targets) {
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

bool lc_kernel_launch(lc_kernel *kernel, lc_launch_size size, const lc_argument *arguments,
                      lc_operand *bound) {
  lc_device *device = device_for(kernel, arguments);
  void *code = device ? code_for(kernel, device) : NULL;
  if (!code || !lc_perform_pending(device)) return false;
  if (size.grid[0] == 0) return true;
  lc_command command = {LC_LAUNCH,
                        kernel->arity,
                        bound,
                        .code = code,
                        .code_owner = &kernel->counted,
                        .as.launch = {size, kernel->arity}};
  size_t targets = 0;
  for (int i = 0; i < kernel->arity; i++)
    if (arguments[i].pointers) targets += (size_t)arguments[i].pointers->target_count;
  return targets > 0 ? enqueue_with_targets(kernel, device, command, arguments, targets)
                     : lc_enqueue(device, &command);
}
