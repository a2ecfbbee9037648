#include "kernel/module.h"

#include "array/operand.h"
#include "device/context.h"
#include "device/queue.h"
#include "fusion/calls/defer.h"

/* A kernel on a device, or with no symbol the whole module there. */
typedef struct loaded {
  struct loaded *next;
  lc_device *device;
  void *code;
  char symbol[];
} loaded;

struct lc_module {
  lc_counted counted;
  lc_source source; /* kept in `strings`, for devices that need another compilation */
  lc_binary binary;
  loaded *loads;         /* the newest first */
  const char *strings[]; /* the flags and names, followed by the characters of the whole source */
};

static void destroy(lc_counted *counted) {
  lc_module *module = (lc_module *)counted;
  for (loaded *load = module->loads, *next; load; load = next) {
    next = load->next;
    load->device->backend->unload(load->device->self, load->code);
    free(load);
  }
  lc_binary_close(&module->binary);
  free(module);
}

static const char *string_of(const lc_source *source, int i) {
  return i < source->flag_count ? source->flags[i] : source->names[i - source->flag_count];
}

static const char *keep(char **end, const char *text) {
  return lc_append(end, text, 1, strlen(text) + 1);
}

static lc_module *copy_source(lc_error *error, const lc_source *source) {
  int count = source->flag_count + source->name_count;
  size_t bytes = strlen(source->text) + 1;
  for (int i = 0; i < count; i++) bytes += sizeof(char *) + strlen(string_of(source, i)) + 1;
  lc_module *module = lc_new(error, 1, sizeof *module + bytes);
  if (!module) return NULL;
  char *end = (char *)(module->strings + count);
  for (int i = 0; i < count; i++) module->strings[i] = keep(&end, string_of(source, i));
  module->source =
      (lc_source){keep(&end, source->text), module->strings, module->strings + source->flag_count,
                  source->flag_count, source->name_count};
  module->counted = (lc_counted){1, destroy};
  return module;
}

static bool compile(lc_context *context, lc_module *module) {
  lc_device *device = lc_current_device(context);
  if (!device) return false;
  for (const lc_backend *const *backend = lc_backends; *backend; backend++)
    if ((*backend)->compile)
      return (*backend)->compile(&context->error, &context->interrupt,
                                 device->backend == *backend ? device->self : NULL, &module->source,
                                 &module->binary);
  return lc_fail(&context->error, "cannot compile kernels: built without CUDA, so without NVRTC");
}

lc_module *lc_module_new(lc_context *context, const lc_source *source) {
  lc_module *module = copy_source(&context->error, source);
  if (module && compile(context, module)) return module;
  lc_counted_drop((lc_counted *)module);
  return NULL;
}

const char *lc_module_symbols(const lc_module *module) { return module->binary.symbols; }

static void *find(const lc_module *module, const lc_device *device, const char *symbol) {
  for (loaded *load = module->loads; load; load = load->next)
    if (load->device == device && strcmp(load->symbol, symbol) == 0) return load->code;
  return NULL;
}

/* Takes a null `code` too, from a back end that has failed. */
static void *remember(lc_module *module, lc_device *device, const char *symbol, void *code) {
  size_t bytes = strlen(symbol) + 1;
  loaded *load = code ? lc_new(lc_error_of(device), 1, sizeof *load + bytes) : NULL;
  if (!load) {
    if (code) device->backend->unload(device->self, code);
    return NULL;
  }
  *load = (loaded){module->loads, device, code};
  memcpy(load->symbol, symbol, bytes);
  module->loads = load;
  return code;
}

static void *whole(lc_module *module, lc_device *device, const char *action) {
  void *code = find(module, device, "");
  if (code) return code;
  if (device->backend->load)
    return remember(module, device, "",
                    device->backend->load(device->self, &module->source, &module->binary));
  lc_fail(lc_error_of(device), "%s needs a GPU, and the device is %s", action, device->name);
  return NULL;
}

void *lc_module_kernel(lc_module *module, lc_device *device, const char *symbol) {
  void *code = find(module, device, symbol),
       *library = code ? NULL : whole(module, device, "launching a kernel");
  if (!library) return code;
  return remember(module, device, symbol,
                  device->backend->find_kernel(device->self, library, symbol));
}

bool lc_copy_variable(lc_module *module, const char *symbol, const lc_array *array, bool reads) {
  lc_device *device = lc_device_of(array);
  void *library = whole(module, device, "a kernel's variable");
  char *address = library ? device->backend->find_variable(device->self, library, symbol) : NULL;
  lc_array flat = {0};
  bool ok = address && lc_contiguous(&flat, array, array->dtype);
  lc_operand operands[2];
  operands[reads] = (lc_operand){.data = address};
  lc_set_operand(&operands[!reads], &flat, reads);
  lc_command command = {LC_TRANSFER, 2, operands, lc_vector(lc_nbytes(array)),
                        .code_owner = &module->counted};
  ok = ok && (lc_nbytes(array) == 0 || lc_enqueue(device, &command));
  lc_array_close(&flat);
  return ok;
}
