/* One GPU as one Lua state has opened it, and the launchers that the .cu files define. */
#ifndef LC_GPU_H
#define LC_GPU_H

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <stdlib.h>

#include "device/command.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "cuda/interpreter/job.h"
#include "device/backend.h"

#define LC_KNOWN_KERNELS 2039 /* far more than there are */

/* A built-in kernel, as C++ names it and as the driver does. */
typedef struct {
  const void *symbol;
  CUfunction function;
} lc_known_kernel;

typedef struct {
  lc_error *error;
  int ordinal, capability;
  int shared_bytes; /* the most that a block can have */
  CUcontext context;
  __typeof__(cuCtxGetCurrent) *get_context;
  __typeof__(cuCtxSetCurrent) *set_context;
  __typeof__(cuLaunchKernelEx) *launch;
  cudaStream_t stream;
  cudaEvent_t fences[LC_FENCE_COUNT];
  cudaError_t lost; /* the fault that ended the context, or the lack of memory that lost work */
  void *reserve;    /* see memory_reserve.c */
  bool overlaps;    /* the built-in kernels were compiled for dependent launch */
  bool may_have_printed; /* since the last wait, which is when CUDA shows it */
  bool went_backwards;   /* the last kernel that filled the cache */
  bool flushes_at_exit;
  unsigned largest_teams[2]; /* of each interpreter, or 0 until it is ready */
  struct lc_loaded *capturing;
  lc_backend_env *env;
  struct lc_cublas *cublas;
  struct lc_cublas_lt *cublas_lt;
  struct lc_cudnn *cudnn;
  struct lc_cusolver *cusolver;
  struct lc_batch *batch;
  struct lc_batch_graphs *batch_graphs;
  struct lc_program_cache *cache;
  struct lc_nccl *groups;
  lc_known_kernel known[LC_KNOWN_KERNELS];
} lc_gpu;

/* status.c. These report a status that is not success, and a GPU that is lost for good. */
bool lc_gpu_check(lc_gpu *gpu, cudaError_t status);
bool lc_gpu_usable(void *gpu);
bool lc_lacks_memory(cudaError_t status);
void *lc_find_in_driver(lc_gpu *gpu, const char *name);
#define LC_FIND_IN_DRIVER(gpu, name) __extension__(__typeof__(name) *) lc_find_in_driver(gpu, #name)
bool lc_find_context_functions(lc_gpu *gpu);

/* memory_reserve.c. The first fails if there is no room for the reserve. The second gives it to the
   driver if that is what `status` asks for, and then says to try again. */
bool lc_gpu_keep_reserve(lc_gpu *gpu);
bool lc_gpu_spend_reserve(lc_gpu *gpu, cudaError_t status);
/* Spends it beforehand if the device is full: a built-in kernel that has once failed to load goes
 * on failing. */
void lc_gpu_prepare_to_load(lc_gpu *gpu);
/* The same before loads that can be put off, and so fails if even that leaves no room. */
bool lc_gpu_make_room_to_load(lc_gpu *gpu);

/* launch.c. With `overlap`, a kernel may start before the one ahead of it has finished, and so must
   begin with lc_await_predecessor. `cluster` is how many blocks can wait for each other. */
cudaError_t lc_gpu_launch(const lc_gpu *gpu, CUfunction kernel, const lc_launch_size *size,
                          void **arguments, bool overlap, unsigned cluster);
cudaError_t lc_gpu_launch_built_in(lc_gpu *gpu, const void *symbol, const lc_launch_size *size,
                                   void **arguments, unsigned cluster);

/* Whether a kernel over so many elements is to take its blocks from the last. A large one begins
   where the one before it ended, since the cache still has that. */
bool lc_gpu_turn_round(lc_gpu *gpu, int64_t elements);

/* The architecture whose code the built-in kernels run here: 90 for sm_90. */
cudaError_t lc_gpu_built_for(int *capability);

/* The kernels that take an lc_packet. */
const void *lc_gpu_common_interpreter(void);
const void *lc_gpu_general_interpreter(void);

/* packet.cu. The job of a product is in the GPU's memory. */
cudaError_t lc_gpu_load_packet_kernels(lc_gpu *gpu);
cudaError_t lc_gpu_store_packet(lc_gpu *gpu, lc_packet *packet);
cudaError_t lc_gpu_multiply_small(lc_gpu *gpu, const void *job, unsigned blocks, int width);

/* A program of one operation. The first operand is the result. */
typedef struct {
  lc_operation operation;
  lc_shape shape;
  lc_row_index index;
  int count;
  lc_operand operands[1 + LC_MAX_ARITY];
} lc_map;

bool lc_gpu_can_vectorize(const lc_map *command);
cudaError_t lc_gpu_map_vectors(lc_gpu *gpu, const lc_map *command);
cudaError_t lc_gpu_map(lc_gpu *gpu, const lc_map *command);

/* A program that only stores random numbers, in a new array. */
cudaError_t lc_gpu_draw(lc_gpu *gpu, const lc_command *command);

/* One fold. If it has scratch memory, the pass over its input leaves it to be finished. */
typedef struct {
  lc_fold fold;
  lc_shape three;
  lc_row_index index;
  void *results, *scratch;
} lc_folding_job;

cudaError_t lc_gpu_fold_lines(lc_gpu *gpu, const lc_folding_job *job, const void *in);
cudaError_t lc_gpu_finish_lines(lc_gpu *gpu, const lc_folding_job *jobs, int count);
cudaError_t lc_gpu_fold_rows(lc_gpu *gpu, const lc_folding_job *job, const void *in);
cudaError_t lc_gpu_finish_rows(lc_gpu *gpu, const lc_folding_job *job);
/* Sums or maxima of floats over two dimensions. With a table, what is loaded is int32 or int64. */
cudaError_t lc_gpu_fold_vectors(lc_gpu *gpu, const lc_folding_job *job, const lc_operand *loaded,
                                const lc_operand *table, const lc_detail *detail);
cudaError_t lc_gpu_finish_strips(lc_gpu *gpu, const lc_folding_job *job);

#define LC_DECLARE_ON_GPU(kind, name) \
  cudaError_t lc_gpu_##name(lc_gpu *gpu, const lc_command *command);
LC_KERNEL_COMMANDS(LC_DECLARE_ON_GPU)

cudaError_t lc_gpu_adam(lc_gpu *gpu, const lc_command *command);

/* Other kernels that some of those hand their work to. */
bool lc_gpu_sorts_by_merging(const lc_command *command);
cudaError_t lc_gpu_merge_sort(lc_gpu *gpu, const lc_command *command);
bool lc_gpu_can_select(const lc_command *command);
cudaError_t lc_gpu_select(lc_gpu *gpu, const lc_command *command);
bool lc_gpu_is_deep_matmul(const lc_command *command);
cudaError_t lc_gpu_deep_matmul(lc_gpu *gpu, const lc_command *command);
bool lc_gpu_can_histogram(const lc_command *command);
cudaError_t lc_gpu_histogram(lc_gpu *gpu, const lc_command *command);

/* How much scratch memory they need. */
cudaError_t lc_gpu_sort_scratch(const lc_command *command, size_t *bytes);
size_t lc_gpu_merge_scratch(const lc_command *command);
size_t lc_gpu_deep_matmul_scratch(const lc_command *command);
size_t lc_gpu_scan_scratch(const lc_command *command);
size_t lc_gpu_softmax_scratch(const lc_command *command);
#define LC_WORD_TOTALS 512 /* the int64 for LC_PLAN_ROWS and LC_INDEX_MASK */

#ifdef __cplusplus
}
#endif

#endif
