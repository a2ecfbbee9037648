#include "cuda/sources.h"

#include <stdio.h>
#include <stdlib.h>

/* The Makefile knows that this file depends on every header. */
#define EMBEDDED(X) \
  X(half, "shared/half.h") \
  X(dtype, "shared/dtype.h") \
  X(fault, "shared/fault.h") \
  X(arith, "shared/arith.h") \
  X(row_index, "shared/row_index.h") \
  X(fold, "shared/fold.h") \
  X(walk, "cuda/walk.h") \
  X(element, "cuda/element.cuh") \
  X(quad, "cuda/quad.cuh") \
  X(total, "cuda/total.cuh") \
  X(lines, "cuda/lines.cuh") \
  X(tiles, "cuda/tiles.cuh") \
  X(strips, "cuda/strips.cuh") \
  X(prelude, "cuda/prelude.cuh") \
  X(signature, "cuda/signature.cuh") \
  X(constants, "cuda/constants.cuh")
#define EMBED(name, path) \
  __asm__(".pushsection .rodata\nlc_text_of_" #name ":\n.incbin \"csrc/" path \
          "\"\n.byte 0\n.popsection"); \
  __attribute__((visibility("hidden"))) extern const char lc_text_of_##name[];
EMBEDDED(EMBED)

#define CONSTANTS "#include \"cuda/constants.cuh\"\n"

/* X(name, text) for the C headers. What the empty ones declare is built into NVRTC. */
#define STANDARD(X) \
  X("stdint.h", CONSTANTS) \
  X("cstdint", CONSTANTS) \
  X("math.h", CONSTANTS) \
  X("cmath", CONSTANTS) \
  X("float.h", CONSTANTS) \
  X("limits.h", CONSTANTS) \
  X("stdbool.h", "") \
  X("stddef.h", "") \
  X("stdio.h", "") \
  X("cstdio", "") \
  X("stdlib.h", "") \
  X("string.h", "") \
  X("assert.h", "") \
  X("cuda.h", "") \
  X("cuda_runtime.h", "")

#define EMBEDDED_NAME(name, path) path,
#define EMBEDDED_TEXT(name, path) lc_text_of_##name,
#define STANDARD_NAME(name, text) name,
#define STANDARD_TEXT(name, text) text,
const char *const lc_header_names[] = {EMBEDDED(EMBEDDED_NAME) STANDARD(STANDARD_NAME)};
const char *const lc_header_texts[] = {EMBEDDED(EMBEDDED_TEXT) STANDARD(STANDARD_TEXT)};
_Static_assert(sizeof((const char *[]) {
                 EMBEDDED(EMBEDDED_NAME)
                 STANDARD(STANDARD_NAME)
               }) == sizeof lc_header_names,
               "LC_HEADER_COUNT is wrong");

typedef struct {
  FILE *file;
  char *text;
  size_t size;
} writer;

static bool begin(lc_error *error, writer *out) {
  out->file = open_memstream(&out->text, &out->size);
  return out->file || lc_fail_host_memory(error);
}

static char *end(lc_error *error, writer *out) {
  bool failed = ferror(out->file);
  if (fclose(out->file) == 0 && !failed) return out->text;
  free(out->text);
  lc_fail_host_memory(error);
  return NULL;
}

char *lc_program_source(lc_error *error, const lc_recipe *recipe) {
  writer out;
  if (!begin(error, &out)) return NULL;
  lc_translate(out.file, recipe);
  return end(error, &out);
}

static void write_code(FILE *file, const char *type, lc_dtype dtype) {
  fprintf(file, "template <> struct lc_type_code<%s> : lc_number<%d> {};\n", type, dtype);
}

char *lc_signature_source(lc_error *error) {
  writer out;
  if (!begin(error, &out)) return NULL;
  fprintf(
      out.file,
      "constexpr int lc_void = %d, lc_unknown = %d, lc_const = %d, lc_pointer = %d, lc_lane = %d;\n"
      "#include \"cuda/signature.cuh\"\n",
      LC_PARAMETER_VOID, LC_PARAMETER_UNKNOWN, LC_PARAMETER_CONST, LC_PARAMETER_POINTER,
      LC_PARAMETER_LANE);
  for (lc_dtype dtype = 0; dtype < LC_DTYPE_COUNT; dtype++)
    if (lc_native_dtype(dtype) == dtype) write_code(out.file, lc_c_name(dtype), dtype);
  write_code(out.file, "__half", LC_FLOAT16);
  write_code(out.file, "__nv_bfloat16", LC_BFLOAT16);
  write_code(out.file, "char", LC_IS_SIGNED(char) ? LC_INT8 : LC_UINT8);
  write_code(out.file, "long", LC_INT64);
  write_code(out.file, "unsigned long", LC_UINT64);
  fputs("LC_ALL_VECTORS\n", out.file);
  return end(error, &out);
}
