#include "cuda/jit/nvrtc.h"

#include <cuda.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/jit/codegen.h"
#include "cuda/jit/embedded_headers.h"

#define FUNCTIONS(X) \
  X(nvrtcVersion) \
  X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs) \
  X(nvrtcGetErrorString) \
  X(nvrtcCreateProgram) \
  X(nvrtcDestroyProgram) \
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
  nvrtcProgram program;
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
  return lc_open_library(table->error, &nvrtc, table);
}

int lc_find_nvrtc(lc_error *error) {
  compiler nvrtc = {.error = error};
  int major = 0, minor = 0;
  if (find(&nvrtc)) nvrtc.nvrtcVersion(&major, &minor);
  return major * 100 + minor;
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
  free(log);
  return false;
}

static bool create(compiler *nvrtc, const char *text) {
  return find(nvrtc) &&
         check(nvrtc, nvrtc->nvrtcCreateProgram(&nvrtc->program, text, "kernel", lc_header_count,
                                                lc_header_texts, lc_header_names));
}

/* The greatest that NVRTC knows, up to `capability`. Its first caller makes the list. */
static int nearest_known(const compiler *nvrtc, int capability) {
  static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
  int count = 0, nearest = LC_OLDEST_CAPABILITY;
  pthread_mutex_lock(&list_lock);
  nvrtc->nvrtcGetNumSupportedArchs(&count);
  int known[count + 1];
  nvrtc->nvrtcGetSupportedArchs(known);
  pthread_mutex_unlock(&list_lock);
  for (int i = 0; i < count; i++)
    if (known[i] > nearest && known[i] <= capability) nearest = known[i];
  return nearest;
}

static bool names_architecture(const char *flag) {
  return strncmp(flag, "-arch", 5) == 0 || strncmp(flag, "--gpu-architecture", 18) == 0;
}

static char *take_image(compiler *nvrtc) {
  size_t size = 0;
  if (!check(nvrtc, nvrtc->nvrtcGetCUBINSize(nvrtc->program, &size))) return NULL;
  bool is_cubin = size > 0;
  if (!is_cubin && !check(nvrtc, nvrtc->nvrtcGetPTXSize(nvrtc->program, &size))) return NULL;
  if (size <= 1) {
    lc_fail(nvrtc->error, "cannot compile the kernel: with these flags, NVRTC gives no code");
    return NULL;
  }
  char *image = lc_new(nvrtc->error, size, 1);
  if (image &&
      check(nvrtc, (is_cubin ? nvrtc->nvrtcGetCUBIN : nvrtc->nvrtcGetPTX)(nvrtc->program, image)))
    return image;
  free(image);
  return NULL;
}

/* A cubin, because the driver may be too old for this compiler's PTX. A GPU that is newer than the
   compiler gets PTX, which its driver is new enough for. */
static char *build(compiler *nvrtc, int capability, const char *const *flags, int flag_count) {
  /* Warning 47 is for macros that the toolkit's headers define again. */
  enum { OWN = 4 };
  const char *options[OWN + LC_MAX_FLAGS + 1] = {
      "--diag-suppress=47", "--pre-include=cuda/jit/include/prelude.cuh", "-I" LC_CUDA_INCLUDE,
      "-I" LC_CUDA_INCLUDE "/cccl"};
  int count = OWN, nearest = nearest_known(nvrtc, capability);
  bool is_chosen = false;
  for (int i = 0; i < flag_count; i++) is_chosen |= names_architecture(options[count++] = flags[i]);
  char architecture[32];
  snprintf(architecture, sizeof architecture, "-arch=%s_%d",
           nearest == capability ? "sm" : "compute", nearest);
  if (!is_chosen) options[count++] = architecture;
  return check(nvrtc, nvrtc->nvrtcCompileProgram(nvrtc->program, count, options))
             ? take_image(nvrtc)
             : NULL;
}

static void destroy(compiler *nvrtc) {
  if (nvrtc->program) nvrtc->nvrtcDestroyProgram(&nvrtc->program);
}

typedef struct {
  FILE *file;
  char *text;
  size_t size;
} writer;

static bool begin_text(lc_error *error, writer *out) {
  out->file = open_memstream(&out->text, &out->size);
  return out->file || lc_fail_host_memory(error);
}

/* The caller frees the text. */
static char *end_text(lc_error *error, writer *out) {
  bool failed = ferror(out->file);
  if (fclose(out->file) == 0 && !failed) return out->text;
  free(out->text);
  lc_fail_host_memory(error);
  return NULL;
}

static char *program_source(lc_error *error, const lc_program_key *key) {
  writer out;
  if (!begin_text(error, &out)) return NULL;
  lc_generate_source(out.file, key);
  return end_text(error, &out);
}

char *lc_compile_program(lc_error *error, int capability, const lc_program_key *key) {
  static const char *const flags[] = {"--fmad=false"};
  compiler nvrtc = {.error = error};
  int version = lc_find_nvrtc(error);
  if (version == 0) return NULL;
  if (version != CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10 &&
      lc_is_transcendental(key)) {
    lc_fail(error, "NVRTC is of another version than the build, and may round differently");
    return NULL;
  }
  char *text = program_source(error, key);
  char *image = text && create(&nvrtc, text) ? build(&nvrtc, capability, flags, 1) : NULL;
  destroy(&nvrtc);
  free(text);
  return image;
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

static char *list_symbols(compiler *nvrtc, const lc_source *source) {
  writer list;
  if (!begin_text(nvrtc->error, &list)) return NULL;
  bool ok = list_names(nvrtc, source, list.file) && list_kernels(nvrtc, list.file);
  char *symbols = end_text(nvrtc->error, &list);
  if (ok) return symbols;
  free(symbols);
  return NULL;
}

bool lc_compile_source(lc_error *error, int capability, const lc_source *source,
                       lc_binary *binary) {
  compiler nvrtc = {.error = error};
  binary->capability = capability;
  bool ok = create(&nvrtc, source->text);
  for (int i = 0; ok && i < source->name_count; i++)
    ok = check(&nvrtc, nvrtc.nvrtcAddNameExpression(nvrtc.program, source->names[i]));
  ok = ok && (binary->image = build(&nvrtc, capability, source->flags, source->flag_count)) &&
       (binary->symbols = list_symbols(&nvrtc, source));
  destroy(&nvrtc);
  return ok;
}
