#include "cuda/libraries/cudnn.h"

#include "cuda/libraries/cublas.h"

#define OLDEST_VERSION 91600 /* earlier ones get some lengths of attention wrong */
#define MOST_DESCRIPTORS 192
#define MOST_OPERATIONS 64
#define MOST_ENGINES 256
#define LEAST_WORKSPACE (64 << 20) /* that any plan may ask for */

#define FUNCTIONS(X) \
  X(cudnnGetVersion) \
  X(cudnnGetErrorString) \
  X(cudnnCreate) \
  X(cudnnDestroy) \
  X(cudnnSetStream) \
  X(cudnnBackendCreateDescriptor) \
  X(cudnnBackendDestroyDescriptor) \
  X(cudnnBackendSetAttribute) \
  X(cudnnBackendGetAttribute) \
  X(cudnnBackendFinalize) \
  X(cudnnBackendExecute)

typedef struct lc_cudnn {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  void *handle; /* null if it cannot be used */
} lc_cudnn;

struct lc_cudnn_graph {
  const lc_cudnn *cudnn;
  int status, count, operation_count, binding_count;
  void *descriptors[MOST_DESCRIPTORS], *operations[MOST_OPERATIONS], *plan;
  int64_t bindings[LC_MOST_BINDINGS];
};

const lc_library lc_cudnn_library = {
    "cuDNN",
    "libcudnn9, 9.16 or later, or add its folder to LD_LIBRARY_PATH",
    {"libcudnn.so.9"},
    LC_FUNCTION_NAMES(FUNCTIONS)};

static bool lacks_memory(int status) {
  return status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
         status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
}

static bool check(lc_gpu *gpu, int status) {
  return status == CUDNN_STATUS_SUCCESS ||
         lc_library_failed(gpu, &lc_cudnn_library, lacks_memory(status),
                           gpu->cudnn->cudnnGetErrorString(status));
}

static bool open_cudnn(lc_gpu *gpu) {
  if (gpu->cudnn) return true;
  lc_cudnn *cudnn = gpu->cudnn = lc_new(gpu->error, 1, sizeof *cudnn);
  if (!cudnn) return false;
  bool is_there = lc_open_toolkit_library(gpu, &lc_cudnn_library, cudnn);
  if (is_there ? cudnn->cudnnGetVersion() < OLDEST_VERSION : !gpu->error->out_of_memory)
    return true;
  if (is_there && check(gpu, cudnn->cudnnCreate(&cudnn->handle)) &&
      check(gpu, cudnn->cudnnSetStream(cudnn->handle, gpu->stream)))
    return true;
  lc_close_cudnn(gpu, true);
  return false;
}

void lc_close_cudnn(lc_gpu *gpu, bool destroy) {
  if (destroy && gpu->cudnn && gpu->cudnn->handle) gpu->cudnn->cudnnDestroy(gpu->cudnn->handle);
  free(gpu->cudnn);
  gpu->cudnn = NULL;
}

/* The caller destroys it, if it is not null. */
static int describe(const lc_cudnn *cudnn, int type, const lc_attribute *attributes, void **made) {
  int status = cudnn->cudnnBackendCreateDescriptor(type, made);
  for (const lc_attribute *each = attributes; !status && each->values; each++)
    if (each->count > 0)
      status =
          cudnn->cudnnBackendSetAttribute(*made, each->name, each->type, each->count, each->values);
  return status ? status : cudnn->cudnnBackendFinalize(*made);
}

static void destroy(const lc_cudnn *cudnn, void *descriptor) {
  if (descriptor) cudnn->cudnnBackendDestroyDescriptor(descriptor);
}

void *lc_cudnn_describe(lc_cudnn_graph *graph, int type, const lc_attribute *attributes) {
  void **made = &graph->descriptors[graph->count++];
  if (!graph->status) graph->status = describe(graph->cudnn, type, attributes, made);
  return *made;
}

void lc_cudnn_add_operation(lc_cudnn_graph *graph, int type, const lc_attribute *attributes) {
  graph->operations[graph->operation_count++] = lc_cudnn_describe(graph, type, attributes);
}

int lc_cudnn_type(lc_dtype dtype) {
  static const int types[] = {[LC_FLOAT16] = CUDNN_DATA_HALF,
                              [LC_BFLOAT16] = CUDNN_DATA_BFLOAT16,
                              [LC_FLOAT32] = CUDNN_DATA_FLOAT,
                              [LC_FLOAT64] = CUDNN_DATA_DOUBLE};
  return types[dtype];
}

void *lc_cudnn_tensor(lc_cudnn_graph *graph, lc_tensor_form form) {
  bool is_virtual = form.binding == LC_VIRTUAL;
  if (!is_virtual) graph->bindings[graph->binding_count++] = form.binding;
  return lc_cudnn_describe(
      graph, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
      LC_ATTRIBUTES(
          LC_ENUM_ATTRIBUTE(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, form.type),
          {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, form.layout.ndim, form.layout.dim},
          {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, form.layout.ndim, form.layout.stride},
          LC_INTEGER_ATTRIBUTE(CUDNN_ATTR_TENSOR_UNIQUE_ID,
                               1 + (is_virtual ? LC_MOST_BINDINGS + graph->count : form.binding)),
          LC_INTEGER_ATTRIBUTE(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 16),
          {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual, &is_virtual},
          {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, form.by_value, &form.by_value},
          LC_PART_ATTRIBUTE(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, form.starts)));
}

/* On wider floats, tensor cores would drop most of the digits. */
static bool is_exact(const lc_cudnn *cudnn, void *configuration, lc_dtype dtype) {
  void *engine = NULL;
  int notes[32];
  int64_t count = 0;
  bool exact =
      !cudnn->cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine) &&
      !cudnn->cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) &&
      !cudnn->cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                       CUDNN_TYPE_NUMERICAL_NOTE, 32, &count, notes);
  for (int i = 0; exact && i < count; i++)
    exact = notes[i] != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS &&
            notes[i] != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
            (notes[i] != CUDNN_NUMERICAL_NOTE_TENSOR_CORE || dtype != LC_FLOAT32);
  destroy(cudnn, engine);
  return exact;
}

/* A few times the operands. */
static double most_workspace(const lc_routine *routine) {
  bool is_attention = routine->kind == LC_ATTENTION;
  const lc_strided *each =
      is_attention ? routine->attention.operands : routine->convolution.operands;
  double bytes = LEAST_WORKSPACE;
  for (int left = is_attention ? LC_ATTENTION_OPERANDS : LC_CONV_OPERANDS; left > 0;
       left--, each++) {
    double size = 4 * lc_width(routine->dtype);
    for (int d = 0; d < each->ndim; d++) size *= (double)each->dim[d];
    bytes += size;
  }
  return bytes;
}

/* An engine that turns out not to work is no failure of the graph's. */
static void try_engine(lc_cudnn_graph *graph, const lc_routine *routine, void *configuration,
                       int64_t *workspace) {
  const lc_cudnn *cudnn = graph->cudnn;
  void *plan = NULL;
  if (!is_exact(cudnn, configuration, routine->dtype)) return;
  int status = describe(
      cudnn, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
      LC_ATTRIBUTES({CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &cudnn->handle},
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)),
      &plan);
  if (lacks_memory(status)) graph->status = status;
  if (!status &&
      !cudnn->cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                       CUDNN_TYPE_INT64, 1, &(int64_t){0}, workspace) &&
      (double)*workspace <= most_workspace(routine))
    graph->plan = plan;
  else destroy(cudnn, plan);
}

/* They come in the order of cuDNN's guesses. None is timed, so each run makes the same choice. */
static void try_engines(lc_cudnn_graph *graph, const lc_routine *routine, void *whole, int mode,
                        int64_t *workspace) {
  const lc_cudnn *cudnn = graph->cudnn;
  void *guesses = lc_cudnn_describe(
      graph, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
      LC_ATTRIBUTES(LC_PART_ATTRIBUTE(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, whole),
                    LC_ENUM_ATTRIBUTE(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)));
  void *engines[MOST_ENGINES] = {0};
  int64_t count = 0;
  for (int i = 0; !graph->status && i < MOST_ENGINES; i++)
    graph->status =
        cudnn->cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &engines[i]);
  if (!graph->status)
    graph->status = cudnn->cudnnBackendGetAttribute(guesses, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                    CUDNN_TYPE_BACKEND_DESCRIPTOR, MOST_ENGINES,
                                                    &count, engines);
  for (int i = 0; i < MOST_ENGINES; i++) {
    bool is_tried = i < count && !graph->status && !graph->plan;
    if (is_tried) try_engine(graph, routine, engines[i], workspace);
    if (is_tried && graph->plan) graph->descriptors[graph->count++] = engines[i];
    else destroy(cudnn, engines[i]);
  }
}

bool lc_gpu_plan_network(lc_gpu *gpu, const lc_routine *routine, void **code,
                         size_t *scratch_bytes) {
  if (!lc_gpu_keep_reserve(gpu) || !open_cudnn(gpu)) return false;
  if (!gpu->cudnn->handle) return true;
  lc_cudnn_graph *graph = lc_new(gpu->error, 1, sizeof *graph);
  if (!graph) return false;
  graph->cudnn = gpu->cudnn;
  (routine->kind == LC_ATTENTION ? lc_build_attention : lc_build_convolution)(graph, routine);
  void *whole = lc_cudnn_describe(
      graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
      LC_ATTRIBUTES({CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                     graph->operation_count, graph->operations},
                    {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &gpu->cudnn->handle}));
  int64_t workspace = 0;
  try_engines(graph, routine, whole, CUDNN_HEUR_MODE_A, &workspace);
  if (!graph->plan) try_engines(graph, routine, whole, CUDNN_HEUR_MODE_FALLBACK, &workspace);
  int status = graph->status;
  *scratch_bytes = (size_t)lc_ceil_div(workspace, 256) * 256;
  if (graph->plan) *code = graph;
  else lc_gpu_unplan_network(graph);
  return !lacks_memory(status) || check(gpu, status);
}

void lc_gpu_unplan_network(void *code) {
  lc_cudnn_graph *graph = code;
  destroy(graph->cudnn, graph->plan);
  while (graph->count > 0) destroy(graph->cudnn, graph->descriptors[--graph->count]);
  free(graph);
}

bool lc_cudnn_execute(lc_gpu *gpu, const lc_command *command, void *const *addresses) {
  const lc_cudnn_graph *graph = command->code;
  int64_t ids[LC_MOST_BINDINGS];
  void *bound[LC_MOST_BINDINGS], *pack = NULL;
  for (int i = 0; i < graph->binding_count; i++) {
    ids[i] = 1 + graph->bindings[i];
    bound[i] = addresses[graph->bindings[i]];
  }
  int status = describe(
      gpu->cudnn, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
      LC_ATTRIBUTES(
          {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, graph->binding_count, bound},
          {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, graph->binding_count, ids},
          {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &command->scratch}),
      &pack);
  if (!status) status = gpu->cudnn->cudnnBackendExecute(gpu->cudnn->handle, graph->plan, pack);
  destroy(gpu->cudnn, pack);
  return check(gpu, status);
}
