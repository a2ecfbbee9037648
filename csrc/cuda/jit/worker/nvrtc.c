#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include "cuda/jit/worker/nvrtc.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include "cuda/jit/paths.h"
#include "cuda/jit/worker/embedded_headers.h"

#define FUNCTIONS(X) \
  X(nvrtcVersion) \
  X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs) \
  X(nvrtcGetErrorString) \
  X(nvrtcCreateProgram) \
  X(nvrtcAddNameExpression) \
  X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) \
  X(nvrtcGetCUBIN) \
  X(nvrtcGetPTXSize) \
  X(nvrtcGetPTX) \
  X(nvrtcGetLoweredName)

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI chooses this name.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

typedef struct {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  lc_error *error;
  int version; /* as CUDA_VERSION has it */
  nvrtcProgram program;
  bool rejects; /* the source is at fault, and would be the next time too */
} compiler;

static bool find(compiler *table) {
  char file[32];
  snprintf(file, sizeof file, "libnvrtc.so.%d", CUDA_VERSION / 1000);
  lc_library nvrtc = {
    "NVRTC",
    LC_FROM_TOOLKIT("cuda-nvrtc"),
    {file},
    LC_FUNCTION_NAMES(FUNCTIONS)
  };
  int major = 0, minor = 0;
  if (!lc_open_library(table->error, &nvrtc, table)) return false;
  table->nvrtcVersion(&major, &minor);
  table->version = major * 1000 + minor * 10;
  return true;
}

static bool check(compiler *nvrtc, nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return true;
  size_t size = 0;
  if (nvrtc->program) nvrtc->nvrtcGetProgramLogSize(nvrtc->program, &size);
  char *log = lc_new(nvrtc->error, size + 1, 1);
  if (!log) return false;
  if (size > 0) nvrtc->nvrtcGetProgramLog(nvrtc->program, log);
  for (size = strlen(log); size > 0 && log[size - 1] == '\n';) log[--size] = '\0';
  lc_fail(nvrtc->error, "cannot compile the kernel: %s\n%s", nvrtc->nvrtcGetErrorString(result),
          log);
  nvrtc->rejects = result == NVRTC_ERROR_COMPILATION && !strstr(log, "atastrophic error");
  free(log);
  return false;
}

/* The greatest that NVRTC knows, up to `capability`. */
static int nearest_known(const compiler *nvrtc, int capability) {
  int count = 0, nearest = LC_OLDEST_CAPABILITY;
  nvrtc->nvrtcGetNumSupportedArchs(&count);
  int known[count + 1];
  nvrtc->nvrtcGetSupportedArchs(known);
  for (int i = 0; i < count; i++)
    if (known[i] > nearest && known[i] <= capability) nearest = known[i];
  return nearest;
}

static bool names_architecture(const char *flag) {
  return strncmp(flag, "-arch", 5) == 0 || strncmp(flag, "--gpu-architecture", 18) == 0;
}

static bool take_image(compiler *nvrtc, lc_bytes *image) {
  if (!check(nvrtc, nvrtc->nvrtcGetCUBINSize(nvrtc->program, &image->size))) return false;
  bool is_cubin = image->size > 0;
  if (!is_cubin && !check(nvrtc, nvrtc->nvrtcGetPTXSize(nvrtc->program, &image->size)))
    return false;
  if (image->size <= 1)
    return lc_fail(nvrtc->error,
                   "cannot compile the kernel: with these flags, NVRTC gives no code");
  return (image->data = lc_new(nvrtc->error, image->size + 1, 1)) &&
         check(nvrtc,
               (is_cubin ? nvrtc->nvrtcGetCUBIN : nvrtc->nvrtcGetPTX)(nvrtc->program, image->data));
}

/* A cubin, because the driver may be too old for this compiler's PTX. A GPU that is newer than the
   compiler gets PTX, which its driver is new enough for. */
static bool build(compiler *nvrtc, int capability, const char *const *flags, int flag_count) {
  char headers[sizeof "-I" + PATH_MAX], cccl[sizeof headers + sizeof "/cccl"];
  snprintf(headers, sizeof headers, "-I%s", lc_get_paths()->headers);
  snprintf(cccl, sizeof cccl, "%s/cccl", headers);
  /* Warning 47 is for macros that the toolkit's headers define again. */
  enum { OWN = 4 };
  const char *options[OWN + LC_MAX_FLAGS + 2] = {
      "--diag-suppress=47", "--pre-include=cuda/jit/include/prelude.cuh", headers, cccl};
  int count = OWN, nearest = nearest_known(nvrtc, capability);
  bool is_chosen = false;
  for (int i = 0; i < flag_count; i++) is_chosen |= names_architecture(options[count++] = flags[i]);
  char architecture[32];
  snprintf(architecture, sizeof architecture, "-arch=%s_%d",
           nearest == capability ? "sm" : "compute", nearest);
  if (!is_chosen) options[count++] = architecture;
  /* Its own cache would start the driver. */
  if (nvrtc->version >= 12090) options[count++] = "--no-cache";
  return check(nvrtc, nvrtc->nvrtcCompileProgram(nvrtc->program, count, options));
}

static bool list_names(compiler *nvrtc, const lc_source *source, FILE *list) {
  for (int i = 0; i < source->name_count; i++) {
    const char *symbol;
    if (!check(nvrtc, nvrtc->nvrtcGetLoweredName(nvrtc->program, source->names[i], &symbol)))
      return false;
    fprintf(list, "%s\n", symbol);
  }
  return true;
}

/* In PTX, a kernel begins with ".entry SYMBOL(". */
static bool list_kernels(compiler *nvrtc, FILE *list) {
  size_t size;
  char *ptx = check(nvrtc, nvrtc->nvrtcGetPTXSize(nvrtc->program, &size))
                  ? lc_new(nvrtc->error, size + 1, 1)
                  : NULL;
  bool ok = ptx && check(nvrtc, nvrtc->nvrtcGetPTX(nvrtc->program, ptx));
  for (char *next = ptx; ok && (next = strstr(next, ".entry "));) {
    next += strlen(".entry ");
    const char *symbol = strsep(&next, "(");
    char *declaration =
        strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    fprintf(list, "%s %s\n", symbol, declaration ? declaration : symbol);
    free(declaration);
    if (!next) break;
    next[-1] = '(';
  }
  if (ok) fprintf(list, "\f%s", ptx);
  free(ptx);
  return ok;
}

static bool list_symbols(compiler *nvrtc, const lc_source *source, lc_bytes *symbols) {
  FILE *list = open_memstream(&symbols->data, &symbols->size);
  if (!list) return lc_fail_host_memory(nvrtc->error);
  bool ok = list_names(nvrtc, source, list) && list_kernels(nvrtc, list);
  return (lc_end_bytes(list, symbols) || lc_fail_host_memory(nvrtc->error)) && ok;
}

static bool compile(compiler *nvrtc, const lc_request *request, lc_bytes *reply) {
  const lc_source *source = &request->source;
  lc_bytes image = {0}, symbols = {0};
  bool ok =
      check(nvrtc, nvrtc->nvrtcCreateProgram(&nvrtc->program, source->text, "kernel",
                                             lc_header_count, lc_header_texts, lc_header_names));
  for (int i = 0; ok && i < source->name_count; i++)
    ok = check(nvrtc, nvrtc->nvrtcAddNameExpression(nvrtc->program, source->names[i]));
  ok = ok && build(nvrtc, request->capability, source->flags, source->flag_count) &&
       take_image(nvrtc, &image) &&
       (request->kind != LC_ASK_MODULE || list_symbols(nvrtc, source, &symbols)) &&
       (lc_encode_reply(symbols.data ? symbols.data : "", image, reply) ||
        lc_fail_host_memory(nvrtc->error));
  free(image.data);
  free(symbols.data);
  return ok;
}

bool lc_run_nvrtc(lc_error *error, const lc_request *request, lc_bytes *reply,
                  const char **library) {
  compiler nvrtc = {.error = error};
  Dl_info file = {""};
  if (!find(&nvrtc)) return false;
  dladdr(__extension__(void *) nvrtc.nvrtcVersion, &file);
  *library = file.dli_fname;
  if (request->kind == LC_ASK_MATCHING_IMAGE && nvrtc.version != CUDA_VERSION)
    return lc_fail(error, "NVRTC is of another version than the build, and may round differently");
  if (request->kind != LC_ASK_VERSION)
    return compile(&nvrtc, request, reply) ||
           (nvrtc.rejects && lc_encode_reply(error->message, (lc_bytes){0}, reply));
  lc_text version;
  snprintf(version.text, sizeof version.text, "%d.%d", nvrtc.version / 1000,
           nvrtc.version % 1000 / 10);
  return lc_encode_reply(version.text, (lc_bytes){"", 1}, reply) || lc_fail_host_memory(error);
}
