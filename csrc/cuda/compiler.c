#include "cuda/compiler.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/sources.h"

#define FUNCTIONS(X) \
  X(nvrtcVersion) \
  X(nvrtcGetErrorString) \
  X(nvrtcCreateProgram) \
  X(nvrtcDestroyProgram) \
  X(nvrtcAddNameExpression) \
  X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) \
  X(nvrtcGetCUBIN) \
  X(nvrtcGetLoweredName)

#define LONGEST_NAME 1000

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

/* `preamble` is read before the text, in a header of its own, which keeps the line numbers. */
static bool create(compiler *nvrtc, const char *text, const char *preamble) {
  const char *names[LC_HEADER_COUNT + 1] = {"lc_preamble.h"},
                                      *texts[LC_HEADER_COUNT + 1] = {preamble};
  memcpy(names + 1, lc_header_names, sizeof lc_header_names);
  memcpy(texts + 1, lc_header_texts, sizeof lc_header_texts);
  return find(nvrtc) && check(nvrtc, nvrtc->nvrtcCreateProgram(&nvrtc->program, text, "kernel",
                                                               LC_HEADER_COUNT + 1, texts, names));
}

/* A cubin, because the driver may be too old for this compiler's PTX. */
static char *build(compiler *nvrtc, int capability, const char *const *flags, int flag_count) {
  char architecture[32];
  snprintf(architecture, sizeof architecture, "-arch=sm_%d", capability);
  /* Warning 47 is for macros that the toolkit's headers define again. */
  enum { OWN = 6 };
  const char *options[OWN + LC_MAX_FLAGS] = {architecture,
                                             "--diag-suppress=47",
                                             "--pre-include=cuda/prelude.cuh",
                                             "--pre-include=lc_preamble.h",
                                             "-I" LC_CUDA_HOME "/include",
                                             "-I" LC_CUDA_HOME "/include/cccl"};
  for (int i = 0; i < flag_count; i++) options[OWN + i] = flags[i];
  size_t size = 0;
  if (!check(nvrtc, nvrtc->nvrtcCompileProgram(nvrtc->program, OWN + flag_count, options)) ||
      !check(nvrtc, nvrtc->nvrtcGetCUBINSize(nvrtc->program, &size)))
    return NULL;
  if (size == 0) {
    lc_fail(nvrtc->error,
            "cannot compile the kernel: with these flags, NVRTC gives no machine code");
    return NULL;
  }
  char *image = lc_new(nvrtc->error, size, 1);
  if (image && check(nvrtc, nvrtc->nvrtcGetCUBIN(nvrtc->program, image))) return image;
  free(image);
  return NULL;
}

static void destroy(compiler *nvrtc) {
  if (nvrtc->program) nvrtc->nvrtcDestroyProgram(&nvrtc->program);
}

char *lc_compile_recipe(lc_error *error, int capability, const lc_recipe *recipe) {
  static const char *const flags[] = {"--fmad=false"};
  compiler nvrtc = {.error = error};
  int version = lc_find_nvrtc(error);
  if (version == 0) return NULL;
  if (version != CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10 &&
      lc_is_transcendental(recipe)) {
    lc_fail(error, "NVRTC is of another version than the build, and may round differently");
    return NULL;
  }
  char *text = lc_program_source(error, recipe);
  char *image = text && create(&nvrtc, text, "") ? build(&nvrtc, capability, flags, 1) : NULL;
  destroy(&nvrtc);
  free(text);
  return image;
}

static char *lowered(compiler *nvrtc, const char *expression) {
  const char *name = "";
  char *copy = check(nvrtc, nvrtc->nvrtcGetLoweredName(nvrtc->program, expression, &name))
                   ? lc_new(nvrtc->error, strlen(name) + 1, 1)
                   : NULL;
  return copy ? memcpy(copy, name, strlen(name) + 1) : NULL;
}

/* An int in a mangled name is "Li", its digits and "E". This keeps the digits, and a space. */
static void keep_integers(char *name) {
  char *kept = name;
  for (const char *next = name; (next = strstr(next, "Li")); *kept++ = ' ')
    for (next += 2; *next != 'E'; next++) *kept++ = *next;
  *kept = '\0';
}

bool lc_compile_kernel(lc_error *error, int capability, const lc_source *source,
                       lc_binary *binary) {
  char address[LONGEST_NAME + 2], signature[LONGEST_NAME + 64];
  if (strlen(source->name) > LONGEST_NAME) return lc_fail_argument(error, 2, "name is too long");
  snprintf(address, sizeof address, "&%s", source->name);
  snprintf(signature, sizeof signature, "&lc_signature<decltype(lc_codes_of(%s))>", address);

  compiler nvrtc = {.error = error};
  char *preamble = lc_signature_source(error);
  binary->capability = capability;
  bool ok = preamble && create(&nvrtc, source->text, preamble) &&
            check(&nvrtc, nvrtc.nvrtcAddNameExpression(nvrtc.program, address)) &&
            check(&nvrtc, nvrtc.nvrtcAddNameExpression(nvrtc.program, signature)) &&
            (binary->image = build(&nvrtc, capability, source->flags, source->flag_count)) &&
            (binary->symbol = lowered(&nvrtc, address)) &&
            (binary->signature = lowered(&nvrtc, signature));
  if (ok) keep_integers(binary->signature);
  destroy(&nvrtc);
  free(preamble);
  return ok;
}
