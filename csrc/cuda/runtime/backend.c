/* The CUDA back end's table. Each entry makes the GPU's context current, and then puts back the
   host program's. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda/interpreter/batch.h"
#include "cuda/jit/compiler.h"
#include "cuda/jit/paths.h"
#include "cuda/jit/program_cache.h"
#include "cuda/libraries/cublas.h"
#include "cuda/libraries/cublas_lt.h"
#include "cuda/libraries/cudnn.h"
#include "cuda/libraries/cufft.h"
#include "cuda/libraries/cusolver.h"
#include "cuda/libraries/nccl.h"
#include "cuda/runtime/batch_graph.h"
#include "cuda/runtime/graph_capture.h"
#include "cuda/runtime/interop.h"
#include "cuda/runtime/process.h"
#include "cuda/runtime/run_program.h"
#include "cuda/runtime/send_batch.h"
#include "cuda/runtime/submit.h"

/* Going through the driver, unlike cudaSetDevice, starts nothing on the device that is put back. */
static CUcontext enter(const lc_gpu *gpu) {
  CUcontext outer = NULL;
  gpu->get_context(&outer);
  if (outer != gpu->context) gpu->set_context(gpu->context);
  return outer;
}

/* With no context current, a thread's device is 0 anyway. */
static void leave(const lc_gpu *gpu, CUcontext outer) {
  if (outer != gpu->context && (outer || gpu->ordinal != 0)) gpu->set_context(outer);
}

static bool describe(lc_error *error, int ordinal, lc_device_info *info) {
  struct cudaDeviceProp properties;
  if (!lc_gpu_check(&(lc_gpu){error, ordinal}, cudaGetDeviceProperties(&properties, ordinal)))
    return false;
  snprintf(info->model, sizeof info->model, "%s", properties.name);
  snprintf(info->capability, sizeof info->capability, "%d.%d", properties.major, properties.minor);
  info->memory = properties.totalGlobalMem;
  return true;
}

static int capability(int ordinal) {
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
  return major * 10 + minor;
}

static void close_libraries(lc_gpu *gpu, bool destroy) {
  lc_close_cudnn(gpu, destroy);
  lc_close_cusolver(gpu, destroy);
  lc_close_cublas_lt(gpu, destroy);
  lc_close_cublas(gpu, destroy);
}

static void close_gpu(void *self) {
  lc_gpu *gpu = self;
  if (gpu->context && !lc_is_forked()) {
    CUcontext outer = enter(gpu);
    if (gpu->stream) cudaStreamSynchronize(gpu->stream);
    lc_close_batch_graphs(gpu, true);
    lc_program_cache_close(gpu->cache, lc_unload);
    gpu->cache = NULL;
    close_libraries(gpu, true);
    cudaFree(gpu->reserve);
    for (int i = 0; i < LC_FENCE_COUNT; i++)
      if (gpu->fences[i]) cudaEventDestroy(gpu->fences[i]);
    if (gpu->stream) cudaStreamDestroy(gpu->stream);
    cudaGetLastError();
    leave(gpu, outer);
  }
  lc_close_batch_graphs(gpu, false);
  lc_program_cache_close(gpu->cache, free);
  close_libraries(gpu, false);
  free(gpu->batch);
  free(gpu);
}

static cudaError_t start(lc_gpu *gpu) {
  int built_for = 0;
  cudaError_t status = cudaSetDevice(gpu->ordinal);
  if (status) return status;
  gpu->get_context(&gpu->context);
  status = cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking);
  for (int i = 0; !status && i < LC_FENCE_COUNT; i++)
    status = cudaEventCreateWithFlags(&gpu->fences[i], cudaEventDisableTiming);
  if (!status)
    status = cudaDeviceGetAttribute(&gpu->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                    gpu->ordinal);
  if (!status) status = lc_gpu_built_for(&built_for);
  gpu->capability = capability(gpu->ordinal);
  gpu->overlaps = built_for >= 90;
  gpu->env->is_slow_at_doubles = LC_IS_SLOW_AT_DOUBLES(built_for);
  gpu->env->slots = lc_slots_within(gpu->shared_bytes);
  gpu->env->longest_line = LC_LONGEST_LINE;
  gpu->env->large_program = LC_LARGE_PROGRAM;
  /* This is how WSL2 reaches the driver of Windows, which pages a full GPU to the host. */
  gpu->env->overcommits = access("/dev/dxg", F_OK) == 0;
  return status;
}

static void *open_gpu(lc_backend_env *env, int ordinal) {
  lc_gpu *gpu = lc_new(env->error, 1, sizeof *gpu);
  if (!gpu) return NULL;
  *gpu = (lc_gpu){env->error, ordinal, .env = env};
  bool ok = lc_open_batch(gpu) && lc_find_context_functions(gpu) &&
            (gpu->launch = LC_FIND_IN_DRIVER(gpu, cuLaunchKernelEx));
  if (ok) {
    CUcontext outer = NULL;
    gpu->get_context(&outer);
    ok = lc_gpu_check(gpu, start(gpu)) &&
         (gpu->cache = lc_program_cache_new(env, gpu->capability, lc_load_program, gpu));
    leave(gpu, outer);
  }
  if (ok) return gpu;
  close_gpu(gpu);
  return NULL;
}

static bool memory(void *self, size_t *available, size_t *total) {
  if (!lc_gpu_usable(self)) return false;
  CUcontext outer = enter(self);
  bool ok = lc_gpu_check(self, cudaMemGetInfo(available, total));
  leave(self, outer);
  return ok;
}

/* The only caller of cudaMalloc for arrays. */
static void *allocate(void *self, lc_space space, size_t bytes) {
  if (!lc_gpu_usable(self)) return NULL;
  void *block = NULL;
  CUcontext outer = enter(self);
  bool ok = space == LC_PINNED_MEMORY
                ? lc_gpu_check(self, cudaHostAlloc(&block, bytes, cudaHostAllocMapped))
                : lc_gpu_keep_reserve(self) && lc_gpu_check(self, cudaMalloc(&block, bytes));
  leave(self, outer);
  return ok ? block : NULL;
}

/* Waits for the stream, quietly: a fault stays with the context, and the next call reports it. */
static CUcontext enter_idle(lc_gpu *gpu) {
  CUcontext outer = enter(gpu);
  lc_flush_batch(gpu);
  cudaStreamSynchronize(gpu->stream);
  return outer;
}

static void release(void *self, lc_space space, void *block) {
  if (lc_is_forked()) return;
  CUcontext outer = enter_idle(self);
  (space == LC_PINNED_MEMORY ? cudaFreeHost : cudaFree)(block);
  cudaGetLastError();
  leave(self, outer);
}

/* A forked child has only the host's part of a thing to give back. */
static void destroy_when_idle(lc_gpu *gpu, void (*destroy)(void *), void *thing) {
  if (lc_is_forked()) {
    free(thing);
    return;
  }
  CUcontext outer = enter_idle(gpu);
  destroy(thing);
  cudaGetLastError();
  leave(gpu, outer);
}

static void unload(void *self, void *code) { destroy_when_idle(self, lc_unload, code); }

static void unplan(void *self, const lc_routine *routine, void *code) {
  destroy_when_idle(self, routine->kind == LC_FOURIER ? lc_gpu_unplan : lc_gpu_unplan_network,
                    code);
}

/* The driver and the libraries allocate for themselves, and may need what the module has cached. */
static bool trim_for_retry(lc_gpu *gpu) { return lc_trim_for_retry(gpu->env); }

static bool plan(void *self, const lc_routine *routine, void **code, size_t *scratch_bytes) {
  if (!lc_gpu_usable(self)) return false;
  CUcontext outer = enter(self);
  bool ok;
  do
    ok = routine->kind == LC_FOURIER
             ? (*code = lc_gpu_plan(self, &routine->transform, scratch_bytes)) != NULL
             : lc_gpu_plan_network(self, routine, code, scratch_bytes);
  while (!ok && trim_for_retry(self));
  leave(self, outer);
  return ok;
}

static bool submit(void *self, const lc_command *command) {
  if (!lc_gpu_usable(self)) return false;
  CUcontext outer = enter(self);
  bool ok;
  do
    ok = command->kind == LC_REPLAY ? lc_replay(self, command->code) : lc_gpu_submit(self, command);
  while (!ok && trim_for_retry(self));
  leave(self, outer);
  return ok;
}

static cudaError_t wait_until(const lc_gpu *gpu, int fence) {
  if (fence == LC_EVERYTHING) return cudaStreamSynchronize(gpu->stream);
  if (fence != LC_NOTHING) return cudaEventSynchronize(gpu->fences[fence]);
  cudaError_t status = cudaStreamQuery(gpu->stream);
  return status == cudaErrorNotReady ? cudaSuccess : status;
}

static bool wait_for(void *self, int fence) {
  lc_gpu *gpu = self;
  if (!lc_gpu_usable(gpu)) return false;
  CUcontext outer = enter(gpu);
  bool ok = lc_gpu_check(gpu, lc_send_batch(gpu)) && lc_gpu_check(gpu, wait_until(gpu, fence));
  leave(gpu, outer);
  if (fence == LC_EVERYTHING) gpu->may_have_printed = false;
  return ok && lc_check_groups(gpu);
}

static void drain(void *self) {
  if (lc_is_forked()) return;
  CUcontext outer = enter_idle(self);
  cudaGetLastError();
  leave(self, outer);
}

static bool reaches(void *self, const void *address) {
  CUcontext outer = enter(self);
  bool is_reached = lc_gpu_reaches(self, address);
  leave(self, outer);
  return is_reached;
}

static bool stream(void *self, void **found) {
  lc_gpu *gpu = self;
  if (!lc_gpu_usable(gpu)) return false;
  CUcontext outer = enter(gpu);
  bool ok = lc_gpu_check(gpu, lc_flush_batch(gpu));
  leave(gpu, outer);
  *found = gpu->stream;
  return ok;
}

static bool order(void *self, lc_ordering ordering, void *theirs) {
  if (!lc_gpu_usable(self)) return false;
  CUcontext outer = enter(self);
  bool ok = lc_gpu_check(self, lc_gpu_order(self, ordering, theirs));
  leave(self, outer);
  return ok;
}

/* One rank cannot join again by itself, so the caches are emptied beforehand. */
static void *join(void *self, const lc_membership *member) {
  lc_gpu *gpu = self;
  if (!lc_gpu_usable(gpu)) return NULL;
  gpu->env->trim(gpu->env);
  CUcontext outer = enter(self);
  void *code = lc_nccl_join(self, member);
  leave(self, outer);
  return code;
}

static void leave_group(void *self, void *code) { destroy_when_idle(self, lc_nccl_leave, code); }

/* A result arrives some microseconds before the driver says that its kernel has ended. */
static bool watch(void *self, const volatile uint64_t *word, uint64_t unwritten) {
  enum { ABOUT_A_MILLISECOND = 1 << 21 };
  lc_gpu *gpu = self;
  if (gpu->may_have_printed) return false;
  for (int looks = 0; looks < ABOUT_A_MILLISECOND; looks++)
    if (*word != unwritten) return true;
  return false;
}

static void *timestamp(void *self) {
  lc_gpu *gpu = self;
  if (!lc_gpu_usable(gpu)) return NULL;
  cudaEvent_t event = NULL;
  CUcontext outer = enter(gpu);
  bool ok = lc_gpu_check(gpu, lc_send_batch(gpu)) && lc_gpu_check(gpu, cudaEventCreate(&event)) &&
            lc_gpu_check(gpu, cudaEventRecord(event, gpu->stream));
  if (!ok && event) cudaEventDestroy(event);
  leave(gpu, outer);
  return ok ? event : NULL;
}

static bool has_passed(void *self, void *event) {
  if (lc_is_forked()) return true;
  CUcontext outer = enter(self);
  cudaError_t status = cudaEventQuery(event);
  cudaGetLastError();
  leave(self, outer);
  return status != cudaErrorNotReady;
}

static double seconds_between(void *self, void *earlier, void *later) {
  float milliseconds = 0;
  if (lc_is_forked()) return 0;
  CUcontext outer = enter(self);
  if (cudaEventSynchronize(later) || cudaEventElapsedTime(&milliseconds, earlier, later))
    cudaGetLastError();
  leave(self, outer);
  return milliseconds / 1e3;
}

static void drop_timestamp(void *self, void *event) {
  if (lc_is_forked()) return;
  CUcontext outer = enter(self);
  cudaEventDestroy(event);
  leave(self, outer);
}

static void name_work(const char *name) {
  if (name) nvtxRangePushA(name);
  else nvtxRangePop();
}

static bool scratch_bytes(void *self, const lc_command *command, size_t *bytes) {
  if (!lc_gpu_usable(self)) return false;
  CUcontext outer = enter(self);
  bool ok;
  do ok = lc_gpu_scratch(self, command, bytes);
  while (!ok && trim_for_retry(self));
  leave(self, outer);
  return ok;
}

static bool compile(lc_error *error, const lc_interrupt *interrupt, void *self,
                    const lc_source *source, lc_binary *binary) {
  return lc_compile_source(
      error, interrupt, self ? ((lc_gpu *)self)->capability : LC_OLDEST_CAPABILITY, source, binary);
}

static void *load(void *self, const lc_source *source, const lc_binary *binary) {
  if (!lc_gpu_usable(self)) return NULL;
  CUcontext outer = enter(self);
  lc_loaded *code;
  do code = lc_load_module(self, source, binary);
  while (!code && trim_for_retry(self));
  leave(self, outer);
  return code;
}

static void *find_kernel(void *self, void *module, const char *symbol) {
  if (!lc_gpu_usable(self)) return NULL;
  CUcontext outer = enter(self);
  lc_loaded *code;
  do code = lc_find_kernel(self, module, symbol);
  while (!code && trim_for_retry(self));
  leave(self, outer);
  return code;
}

static char *find_variable(void *self, void *module, const char *symbol) {
  if (!lc_gpu_usable(self)) return NULL;
  CUcontext outer = enter(self);
  char *address;
  do address = lc_find_variable(self, module, symbol);
  while (!address && trim_for_retry(self));
  leave(self, outer);
  return address;
}

static void *capture(void *self, const lc_command *commands, size_t count) {
  if (!lc_gpu_usable(self)) return NULL;
  CUcontext outer = enter(self);
  lc_loaded *code;
  do code = lc_capture(self, commands, count);
  while (!code && trim_for_retry(self));
  leave(self, outer);
  return code;
}

static void report(char *text, size_t size) {
  lc_error gpus, nvrtc;
  lc_text version;
  int driver = 0;
  if (lc_count_gpus(&gpus) > 0 && cudaDriverGetVersion(&driver) == cudaSuccess)
    lc_fail(&gpus, "supports CUDA %d.%d", driver / 1000, driver % 1000 / 10);
  if (lc_find_nvrtc(&nvrtc, &version)) lc_fail(&nvrtc, "found, %s", version.text);
  snprintf(text, size,
           "CUDA: built with toolkit %d.%d in %.300s, for " LC_ARCHITECTURES
           "\ndriver: %.300s%s\nNVRTC: %.500s\n",
           CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, lc_get_paths()->toolkit, gpus.message,
           driver ? "" : "; check that nvidia-smi lists a GPU, and CUDA_VISIBLE_DEVICES",
           nvrtc.message);
  lc_report_library(&lc_cublas_library, text, size);
  lc_report_library(&lc_cusolver_library, text, size);
  lc_report_library(&lc_cufft_library, text, size);
  lc_report_library(&lc_cudnn_library, text, size);
  lc_report_library(&lc_nccl_library, text, size);
}

const lc_backend lc_cuda_backend = {
    .name = "cuda",
    .multiplies_halves = true,
    .sums_products = true,
    .runs_networks = true,
    .dlpack_types = {2, 3},
    .count = lc_count_gpus,
    .capability = capability,
    .describe = describe,
    .open = open_gpu,
    .close = close_gpu,
    .memory = memory,
    .allocate = allocate,
    .release = release,
    .release_orphan = lc_release_orphan,
    .submit = submit,
    .wait = wait_for,
    .plan = plan,
    .unplan = unplan,
    .scratch_bytes = scratch_bytes,
    .fold_scratch = lc_fold_scratch,
    .lags = lc_gpu_lags,
    .watch = watch,
    .timestamp = timestamp,
    .has_passed = has_passed,
    .seconds_between = seconds_between,
    .drop_timestamp = drop_timestamp,
    .name_work = name_work,
    .check = lc_gpu_usable,
    .drain = drain,
    .reaches = reaches,
    .locate = lc_gpu_locate,
    .stream = stream,
    .order = order,
    .name_group = lc_nccl_name_group,
    .join = join,
    .leave_group = leave_group,
    .compile = compile,
    .load = load,
    .find_kernel = find_kernel,
    .find_variable = find_variable,
    .capture = capture,
    .unload = unload,
    .report = report,
};
