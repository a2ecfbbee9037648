/* NCCL's kernels wait for a dead rank for ever. So each group has a thread that watches its
   progress and aborts it, which ends them, and with that any wait for the stream. */
#include "cuda/libraries/nccl.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

/* From nccl.h, which a toolkit need not have. The configuration is as in 2.14, which later versions
   go on taking. */
typedef struct {
  char bytes[128];
} ncclUniqueId;
typedef struct {
  size_t size;
  unsigned magic, version;
  int blocking, unset;
} ncclConfig;
enum { SUCCESS, IN_PROGRESS = 7 };
enum { INT8, UINT8, INT32, UINT32, INT64, UINT64, FLOAT32 = 7, FLOAT64 };

int ncclGetUniqueId(ncclUniqueId *);
int ncclCommInitRankConfig(void **, int size, ncclUniqueId, int rank, ncclConfig *);
int ncclCommGetAsyncError(void *, int *);
int ncclCommFinalize(void *), ncclCommDestroy(void *), ncclCommAbort(void *);
const char *ncclGetErrorString(int), *ncclGetLastError(void *);
int ncclGroupStart(void), ncclGroupEnd(void);
int ncclAllReduce(const void *, void *, size_t, int type, int op, void *, cudaStream_t);
int ncclReduceScatter(const void *, void *, size_t, int type, int op, void *, cudaStream_t);
int ncclBroadcast(const void *, void *, size_t, int type, int root, void *, cudaStream_t);
int ncclAllGather(const void *, void *, size_t, int type, void *, cudaStream_t);
int ncclSend(const void *, size_t, int type, int peer, void *, cudaStream_t);
int ncclRecv(void *, size_t, int type, int peer, void *, cudaStream_t);

#define FUNCTIONS(X) \
  X(ncclGetUniqueId) \
  X(ncclCommInitRankConfig) \
  X(ncclCommGetAsyncError) \
  X(ncclCommFinalize) \
  X(ncclCommDestroy) \
  X(ncclCommAbort) \
  X(ncclGetErrorString) \
  X(ncclGetLastError) \
  X(ncclGroupStart) \
  X(ncclGroupEnd) \
  X(ncclAllReduce) \
  X(ncclReduceScatter) \
  X(ncclBroadcast) \
  X(ncclAllGather) \
  X(ncclSend) \
  X(ncclRecv)

const lc_library lc_nccl_library = {"NCCL",
                                    "libnccl2, 2.14 or later, or add its folder to LD_LIBRARY_PATH",
                                    {"libnccl.so.2"},
                                    LC_FUNCTION_NAMES(FUNCTIONS)};

typedef struct lc_nccl {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  __typeof__(cuStreamWriteValue32) *write_value;
  struct lc_nccl *next;
  lc_gpu *gpu;
  double timeout;
  volatile uint32_t *finished; /* in pinned memory; the stream counts the commands there */
  pthread_t watcher;
  pthread_mutex_t lock; /* over the rest */
  pthread_cond_t closing;
  void *communicator; /* null once broken */
  uint32_t issued;
  bool is_closing, is_reported;
  char trouble[400];
} lc_nccl;

bool lc_nccl_name_group(lc_error *error, lc_membership *member) {
  lc_nccl nccl;
  ncclUniqueId id = {0};
  if (!lc_open_library(error, &lc_nccl_library, &nccl)) return false;
  int result = member->rank == 0 ? nccl.ncclGetUniqueId(&id) : SUCCESS;
  memcpy(member->id, &id, sizeof id);
  return result == SUCCESS ||
         lc_fail(error, "NCCL does not start: %s", nccl.ncclGetErrorString(result));
}

static void abort_group(lc_nccl *group, int result) {
  if (result == IN_PROGRESS)
    snprintf(group->trouble, sizeof group->trouble,
             "no progress for %g s; a rank has died, or has not made the same call",
             group->timeout);
  else
    snprintf(group->trouble, sizeof group->trouble, "NCCL: %s; %s",
             group->ncclGetErrorString(result), group->ncclGetLastError(NULL));
  if (group->communicator) group->ncclCommAbort(group->communicator);
  group->communicator = NULL;
}

static bool report(lc_nccl *group) {
  group->is_reported = true;
  return lc_fail(group->gpu->error, "the communicator is broken: %s", group->trouble);
}

static int state_of(const lc_nccl *group) {
  int state, result = group->ncclCommGetAsyncError(group->communicator, &state);
  return result == SUCCESS ? state : result;
}

/* No call blocks, since it might wait for a dead rank. Each is polled to its end instead. */
static bool complete(lc_nccl *group, int result) {
  for (double start = lc_seconds(), waited = 0; result == IN_PROGRESS && waited < group->timeout;
       waited = lc_seconds() - start) {
    if (waited < 0.001) sched_yield();
    else nanosleep(&(struct timespec){0, 200000}, NULL);
    result = state_of(group);
  }
  if (result != SUCCESS) abort_group(group, result);
  return result == SUCCESS;
}

static void *watch(void *argument) {
  lc_nccl *group = argument;
  uint32_t seen = 0;
  double since = lc_seconds();
  group->gpu->set_context(group->gpu->context);
  pthread_mutex_lock(&group->lock);
  while (!group->is_closing && group->communicator) {
    uint32_t finished = *group->finished;
    bool is_idle = finished == group->issued;
    if (is_idle || finished != seen) since = lc_seconds();
    seen = finished;
    int state = is_idle ? SUCCESS : state_of(group);
    if (state == SUCCESS && lc_seconds() - since > group->timeout) state = IN_PROGRESS;
    if (state != SUCCESS) abort_group(group, state);
    struct timespec next;
    timespec_get(&next, TIME_UTC);
    next.tv_nsec += 50000000;
    next = (struct timespec){next.tv_sec + next.tv_nsec / 1000000000, next.tv_nsec % 1000000000};
    pthread_cond_timedwait(&group->closing, &group->lock, &next);
  }
  pthread_mutex_unlock(&group->lock);
  return NULL;
}

static bool start(lc_nccl *group, const lc_membership *member) {
  lc_gpu *gpu = group->gpu;
  void *counter = NULL;
  if (!lc_open_library(gpu->error, &lc_nccl_library, group) ||
      !(group->write_value = LC_FIND_IN_DRIVER(gpu, cuStreamWriteValue32)) ||
      !lc_gpu_check(gpu, cudaHostAlloc(&counter, sizeof *group->finished, cudaHostAllocMapped)))
    return false;
  group->finished = counter;
  *group->finished = 0;
  ncclUniqueId id;
  memcpy(&id, member->id, sizeof id);
  ncclConfig config = {sizeof config, 0xcafebeef, 21400, .blocking = 0, INT_MIN};
  int result =
      group->ncclCommInitRankConfig(&group->communicator, member->size, id, member->rank, &config);
  if (!complete(group, result == SUCCESS ? IN_PROGRESS : result)) return report(group);
  if (lc_start_thread(&group->watcher, watch, group)) return true;
  group->ncclCommAbort(group->communicator);
  return lc_fail(gpu->error, "cannot start a thread for the communicator");
}

void *lc_nccl_join(lc_gpu *gpu, const lc_membership *member) {
  lc_nccl *group = lc_new(gpu->error, 1, sizeof *group);
  if (!group) return NULL;
  *group = (lc_nccl){.next = gpu->groups,
                     .gpu = gpu,
                     .timeout = member->timeout,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .closing = PTHREAD_COND_INITIALIZER};
  if (start(group, member)) return gpu->groups = group;
  cudaFreeHost((void *)group->finished);
  free(group);
  return NULL;
}

/* Finalizing lets the last messages leave. */
void lc_nccl_leave(void *code) {
  lc_nccl *group = code, **link = &group->gpu->groups;
  pthread_mutex_lock(&group->lock);
  group->is_closing = true;
  pthread_cond_signal(&group->closing);
  pthread_mutex_unlock(&group->lock);
  pthread_join(group->watcher, NULL);
  if (group->trouble[0] && !group->is_reported) lc_print_unreported(group->trouble);
  if (group->communicator && complete(group, group->ncclCommFinalize(group->communicator)))
    group->ncclCommDestroy(group->communicator);
  while (*link != group) link = &(*link)->next;
  *link = group->next;
  cudaFreeHost((void *)group->finished);
  free(group);
}

static int type_of(lc_dtype dtype) {
  lc_dtype_info info = lc_dtype_describe(dtype);
  if (info.kind == LC_KIND_FLOAT) return info.width == 4 ? FLOAT32 : FLOAT64;
  return (info.width == 1 ? INT8 : info.width == 4 ? INT32 : INT64) + !info.is_signed;
}

static int combine(const lc_nccl *group, const lc_command *command) {
  static const int ops[] = {
      [LC_BY_SUM] = 0, [LC_BY_PRODUCT] = 1, [LC_BY_MAXIMUM] = 2, [LC_BY_MINIMUM] = 3};
  lc_collective how = command->as.collective;
  lc_dtype dtype = command->operands[0].dtype;
  void *out = command->operands[0].data, *in = command->operands[1].data,
       *all = group->communicator;
  size_t count = (size_t)command->shape.dim[0], bytes = count * (size_t)lc_width(dtype);
  cudaStream_t stream = group->gpu->stream;
  if (how.kind == LC_BROADCAST)
    return group->ncclBroadcast(in, out, bytes, UINT8, how.root, all, stream);
  if (how.kind == LC_ALL_GATHER) return group->ncclAllGather(in, out, bytes, UINT8, all, stream);
  return (how.kind == LC_ALL_REDUCE ? group->ncclAllReduce : group->ncclReduceScatter)(
      in, out, count, type_of(dtype), ops[how.combination], all, stream);
}

/* The group's end reports a failure of any call within it. */
static int post(const lc_nccl *group, const lc_command *command) {
  group->ncclGroupStart();
  for (int i = 0; i < command->count; i++) {
    const lc_operand *each = &command->operands[i];
    size_t bytes = (size_t)each->stride[0];
    int peer = (int)each->value.i;
    if (each->written)
      group->ncclRecv(each->data, bytes, UINT8, peer, group->communicator, group->gpu->stream);
    else group->ncclSend(each->data, bytes, UINT8, peer, group->communicator, group->gpu->stream);
  }
  return group->ncclGroupEnd();
}

bool lc_nccl_submit(const lc_command *command) {
  lc_nccl *group = command->code;
  pthread_mutex_lock(&group->lock);
  bool ok = (group->communicator &&
             complete(group, (command->kind == LC_POST ? post : combine)(group, command))) ||
            report(group);
  uint32_t number = group->issued += ok;
  pthread_mutex_unlock(&group->lock);
  group->gpu->env->launches += ok;
  CUresult written =
      ok ? group->write_value(group->gpu->stream, (CUdeviceptr)group->finished, number, 0)
         : CUDA_SUCCESS;
  return ok && lc_gpu_check(group->gpu, (cudaError_t)written);
}

bool lc_check_groups(lc_gpu *gpu) {
  bool ok = true;
  for (lc_nccl *group = gpu->groups; ok && group; group = group->next) {
    pthread_mutex_lock(&group->lock);
    ok = group->communicator || group->is_reported || report(group);
    pthread_mutex_unlock(&group->lock);
  }
  return ok;
}
