#include "cuda/jit/worker/embedded_headers.h"

/* The Makefile knows that this file depends on every header. */
#define EMBEDDED(X) \
  X(half, "shared/half.h") \
  X(dtype, "shared/dtype.h") \
  X(fault, "shared/fault.h") \
  X(pair, "shared/pair.h") \
  X(arith, "shared/arith.h") \
  X(breakpoint, "shared/breakpoint.h") \
  X(row_index, "shared/row_index.h") \
  X(fold, "shared/fold.h") \
  X(random, "shared/random.h") \
  X(draw, "cuda/common/draw.cuh") \
  X(scatter, "cuda/common/scatter.cuh") \
  X(sort_key, "shared/sort_key.h") \
  X(loop_steps, "shared/parallel_for.h") \
  X(walk, "cuda/common/iteration.h") \
  X(element, "cuda/common/element.cuh") \
  X(vec4, "cuda/common/vec4.cuh") \
  X(piecewise, "cuda/common/piecewise.cuh") \
  X(total, "cuda/common/total.cuh") \
  X(single_totals, "cuda/common/single_totals.cuh") \
  X(lines, "cuda/common/fold_lines.cuh") \
  X(scans, "cuda/common/scan_lines.cuh") \
  X(tiles, "cuda/common/fold_rows.cuh") \
  X(strips, "cuda/common/fold_vectors.cuh") \
  X(atomic, "cuda/common/atomic.cuh") \
  X(divide_sqrt, "cuda/jit/include/divide_sqrt.cuh") \
  X(loop, "cuda/jit/include/parallel_for.cuh") \
  X(host_names, "cuda/jit/include/host_names.cuh") \
  X(cub, "cuda/jit/include/cub.cuh") \
  X(prelude, "cuda/jit/include/prelude.cuh") \
  X(signature, "cuda/jit/include/signature.cuh") \
  X(constants, "cuda/jit/include/constants.cuh")
#define EMBED(name, path) \
  __asm__(".pushsection .rodata\nlc_text_of_" #name ":\n.incbin \"csrc/" path \
          "\"\n.byte 0\n.popsection"); \
  __attribute__((visibility("hidden"))) extern const char lc_text_of_##name[];
EMBEDDED(EMBED)

#define CONSTANTS "#include \"cuda/jit/include/constants.cuh\"\n"
#define HOST_NAMES "#include \"cuda/jit/include/host_names.cuh\"\n"
#define VERSION_AS(name) \
  "#ifndef " name "\n#define " name \
  " (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\n#endif\n"
#define FROM_TOOLKIT(name) \
  HOST_NAMES "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"

/* X(name, text). What the empty ones declare is built into NVRTC, or is for host code. */
// clang-format off
#define STANDARD(X) \
  X("stdint.h", CONSTANTS) X("cstdint", CONSTANTS) X("math.h", CONSTANTS) X("cmath", CONSTANTS) \
  X("float.h", CONSTANTS) X("limits.h", CONSTANTS) \
  X("cfloat", HOST_NAMES) X("climits", HOST_NAMES) X("cstddef", HOST_NAMES) X("cstdlib", HOST_NAMES) \
  X("cstring", HOST_NAMES) X("inttypes.h", HOST_NAMES) X("cinttypes", HOST_NAMES) X("sys/types.h", HOST_NAMES) \
  X("algorithm", HOST_NAMES) X("initializer_list", "") X("new", "") \
  X("array", FROM_TOOLKIT("array")) X("bit", FROM_TOOLKIT("bit")) \
  X("complex", FROM_TOOLKIT("complex")) X("functional", FROM_TOOLKIT("functional")) \
  X("limits", FROM_TOOLKIT("limits")) X("numeric", FROM_TOOLKIT("numeric")) \
  X("tuple", FROM_TOOLKIT("tuple")) X("type_traits", FROM_TOOLKIT("type_traits")) \
  X("utility", FROM_TOOLKIT("utility")) X("iterator", FROM_TOOLKIT("iterator")) \
  X("cub/cub.cuh", "#include \"cuda/jit/include/cub.cuh\"\n") \
  X("stdbool.h", "") X("stddef.h", "") X("stdio.h", "") X("cstdio", "") X("stdlib.h", "") \
  X("string.h", "") X("assert.h", "") X("cassert", "") X("time.h", "") X("ctime", "") \
  X("stdarg.h", "") X("ctype.h", "") X("errno.h", "") X("memory.h", "") X("unistd.h", "") \
  X("sys/time.h", "") X("omp.h", "") X("chrono", "") X("fstream", "") X("iomanip", "") \
  X("iostream", "") X("map", "") X("memory", "") X("random", "") X("sstream", "") \
  X("stdexcept", "") X("string", "") X("vector", "") \
  X("cuda.h", VERSION_AS("CUDA_VERSION")) X("cuda_runtime.h", VERSION_AS("CUDART_VERSION")) \
  X("cuda_profiler_api.h", "") X("cublas_v2.h", "") X("cublasLt.h", "") \
  X("cusparse.h", "") X("cusolverDn.h", "")
// clang-format on

#define EMBEDDED_NAME(name, path) path,
#define EMBEDDED_TEXT(name, path) lc_text_of_##name,
#define STANDARD_NAME(name, text) name,
#define STANDARD_TEXT(name, text) (text),
const char *const lc_header_names[] = {EMBEDDED(EMBEDDED_NAME) STANDARD(STANDARD_NAME)};
const char *const lc_header_texts[] = {EMBEDDED(EMBEDDED_TEXT) STANDARD(STANDARD_TEXT)};
const int lc_header_count = sizeof lc_header_names / sizeof *lc_header_names;
