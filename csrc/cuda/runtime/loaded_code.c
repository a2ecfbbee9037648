#include "cuda/runtime/loaded_code.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/jit/codegen.h"
#include "cuda/jit/compiler.h"
#include "cuda/runtime/process.h"
#include "shared/parallel_for.h"

void lc_unload(void *loaded) {
  lc_loaded *code = loaded;
  if (code->library) cudaLibraryUnload(code->library);
  if (code->graph) cudaGraphExecDestroy(code->graph);
  free(code);
}

static lc_loaded *unless_failed(lc_loaded *code, bool ok) {
  if (code && !ok) lc_unload(code);
  return ok ? code : NULL;
}

static lc_loaded *load(lc_gpu *gpu, const char *image) {
  lc_loaded *code = lc_new(gpu->error, 1, sizeof *code);
  return unless_failed(code, code && lc_gpu_make_room_to_load(gpu) &&
                                 lc_gpu_check(gpu, cudaLibraryLoadData(&code->library, image, NULL,
                                                                       NULL, 0, NULL, NULL, 0)));
}

static bool find(lc_gpu *gpu, lc_loaded *code, const lc_loaded *module, const char *symbol) {
  struct cudaFuncAttributes attributes;
  if (!lc_gpu_check(gpu, cudaLibraryGetKernel(&code->kernel, module->library, symbol)) ||
      !lc_gpu_check(gpu, cudaFuncGetAttributes(&attributes, code->kernel)))
    return false;
  code->max_threads = (unsigned)attributes.maxThreadsPerBlock;
  code->shared_allowed = (size_t)attributes.maxDynamicSharedSizeBytes;
  code->max_shared = (size_t)gpu->shared_bytes - attributes.sharedSizeBytes;
  return true;
}

void *lc_load_program(void *gpu, const char *image, const lc_program_key *key) {
  enum { PERCENT_FOR_TILES = 40 };
  lc_loaded *code = load(gpu, image);
  code = unless_failed(code, code && find(gpu, code, code, LC_PROGRAM_KERNEL));
  /* Tiles would take nearly all that shared memory and the nearest cache have between them. */
  if (code && lc_gathers_in_tiles(key))
    cudaFuncSetAttribute(code->kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                         PERCENT_FOR_TILES);
  return code;
}

lc_loaded *lc_load_module(lc_gpu *gpu, const lc_source *source, const lc_binary *binary) {
  if (!gpu->flushes_at_exit && strstr(binary->symbols, "vprintf"))
    gpu->flushes_at_exit = lc_flush_at_exit(gpu->ordinal);
  if (binary->capability == gpu->capability) return load(gpu, binary->image);
  lc_binary own = {0};
  lc_loaded *code =
      lc_compile_source(gpu->error, gpu->env->interrupt, gpu->capability, source, &own)
          ? load(gpu, own.image)
          : NULL;
  lc_binary_close(&own);
  return code;
}

lc_loaded *lc_find_kernel(lc_gpu *gpu, const lc_loaded *module, const char *symbol) {
  lc_loaded *code = lc_new(gpu->error, 1, sizeof *code);
  return unless_failed(code,
                       code && lc_gpu_make_room_to_load(gpu) && find(gpu, code, module, symbol));
}

char *lc_find_variable(lc_gpu *gpu, const lc_loaded *module, const char *symbol) {
  void *address = NULL;
  cudaError_t status = cudaLibraryGetGlobal(&address, NULL, module->library, symbol);
  if (lc_gpu_check(gpu, status)) return address;
  if (status == cudaErrorSymbolNotFound)
    lc_fail_argument(gpu->error, 2, "the compiler left this variable out; take its 'static' away");
  return NULL;
}

/* All blocks of a cooperative launch run at once. */
static bool check_room(lc_gpu *gpu, const lc_loaded *code, const lc_launch_size *size) {
  int threads = (int)(size->block[0] * size->block[1] * size->block[2]), each, processors;
  int64_t blocks = (int64_t)size->grid[0] * size->grid[1] * size->grid[2];
  return lc_gpu_check(gpu, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, code->kernel,
                                                                         threads, size->shared)) &&
         lc_gpu_check(gpu, cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount,
                                                  gpu->ordinal)) &&
         (blocks <= (int64_t)each * processors ||
          lc_fail_argument(gpu->error, 2, "a cooperative launch can have %d such blocks, not %lld",
                           each * processors, (long long)blocks));
}

static bool check_limits(lc_gpu *gpu, lc_loaded *code, const lc_launch_size *size) {
  unsigned threads = size->block[0] * size->block[1] * size->block[2];
  if (threads > code->max_threads)
    return lc_fail_argument(gpu->error, 2, "a block of this kernel can have %u threads, not %u",
                            code->max_threads, threads);
  if (size->shared > code->max_shared)
    return lc_fail_argument(gpu->error, 2,
                            "a block of this kernel can have %zu bytes of shared memory, not %zu",
                            code->max_shared, size->shared);
  if (size->shared <= code->shared_allowed) return true;
  if (!lc_gpu_check(gpu,
                    cudaFuncSetAttribute(code->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)size->shared)))
    return false;
  code->shared_allowed = size->shared;
  return true;
}

static void *value_of(const lc_command *command, lc_operand *operand) {
  if (operand->access == LC_IN_BYTES) return (char *)command->bytes + operand->offset;
  return operand->access == LC_IMMEDIATE ? (void *)&operand->value : (void *)&operand->data;
}

/* A user's kernel does not wait for its predecessor, so it is launched the plain way. */
bool lc_launch_kernel(lc_gpu *gpu, const lc_command *command) {
  lc_loaded *code = command->code;
  const lc_launch_size *size = &command->as.launch.size;
  void *arguments[LC_MAX_PARAMETERS];
  for (int i = 0; i < command->as.launch.parameters; i++)
    arguments[i] = value_of(command, &command->operands[i]);
  gpu->may_have_printed = true;
  return check_limits(gpu, code, size) && (!size->cooperative || check_room(gpu, code, size)) &&
         lc_gpu_check(gpu, lc_gpu_launch(gpu, (CUfunction)code->kernel, size, arguments, false, 1));
}

static unsigned power_of_two_for(int64_t count, int64_t most) {
  unsigned power = 1;
  while (power < count && power < most) power *= 2;
  return power;
}

/* A block is a patch of the indices, a warp wide where it can be. Past the grid's limit in y or z,
   there are several launches. */
bool lc_launch_loop(lc_gpu *gpu, const lc_command *command) {
  enum { LONGEST = 65535, DEEPEST = 64, WARP = 32 };
  const lc_loaded *code = command->code;
  const int64_t *dim = command->shape.dim;
  unsigned others = power_of_two_for(dim[0] * dim[1], LC_BLOCK / WARP),
           x = power_of_two_for(dim[2], LC_BLOCK / others),
           y = power_of_two_for(dim[1], LC_BLOCK / x),
           z = power_of_two_for(dim[0], lc_min(DEEPEST, LC_BLOCK / x / y));
  lc_loop_range range = {{0}, {dim[0], dim[1], dim[2]}};
  void *arguments[2 + LC_MAX_PARAMETERS] = {&range, (void *)command->bytes};
  for (int i = 0; i < command->count; i++) arguments[2 + i] = &command->operands[i].data;
  for (int64_t *done = range.done; done[0] < dim[0]; done[0] += (int64_t)LONGEST * z) {
    for (done[1] = 0; done[1] < dim[1]; done[1] += (int64_t)LONGEST * y) {
      lc_launch_size size = {{(unsigned)lc_ceil_div(dim[2], x),
                              (unsigned)lc_min(LONGEST, lc_ceil_div(dim[1] - done[1], y)),
                              (unsigned)lc_min(LONGEST, lc_ceil_div(dim[0] - done[0], z))},
                             {x, y, z}};
      if (!lc_gpu_check(gpu, lc_gpu_launch(gpu, (CUfunction)code->kernel, &size, arguments,
                                           gpu->capability >= 90, 1)))
        return false;
    }
  }
  return true;
}
