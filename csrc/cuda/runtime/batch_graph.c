#include "cuda/runtime/batch_graph.h"

#include "cuda/interpreter/batch.h"
#include "cuda/jit/tuning.h"
#include "cuda/runtime/compiled_job.h"

#define SETS 64
#define WAYS 2
#define SIGHTS_BEFORE_CAPTURE 4 /* which takes as long as a hundred launches */

/* Has no padding. A product has no code. */
typedef struct {
  const lc_loaded *code;
  uint32_t blocks;
  uint16_t at, width;
} node;

typedef struct {
  int count, sights;
  uint64_t last_seen;
  cudaGraphExec_t graph;
  node nodes[LC_MAX_TEAMS];
} entry;

typedef struct lc_batch_graphs {
  char *packet;
  entry entries[SETS][WAYS];
} lc_batch_graphs;

/* Asks for all the programs, so that they are compiled side by side. */
static bool list_nodes(lc_gpu *gpu, node *nodes) {
  lc_batch *batch = gpu->batch;
  bool are_ready = true;
  for (int place = 0; place < batch->count; place++) {
    lc_job *job = lc_job_at(batch, place);
    nodes[place] = (node){NULL, job->blocks, batch->at[place], job->slots};
    if (job->traversal == LC_PRODUCT) continue;
    job->is_in_memory = true;
    are_ready &= (nodes[place].code = lc_code_if_compiled(gpu, job, false)) != NULL;
    job->is_in_memory = false;
    nodes[place].blocks = lc_compiled_blocks(&job->walk, job->blocks);
  }
  return are_ready;
}

static entry *find(lc_batch_graphs *graphs, const node *nodes, int count) {
  uint64_t hash = 0;
  for (const node *n = nodes; n < nodes + count; n++)
    hash = (hash + (uintptr_t)n->code + n->blocks) * 0x9e3779b97f4a7c15;
  entry *set = graphs->entries[(hash >> 40) % SETS], *oldest = set;
  for (entry *each = set; each < set + WAYS; each++) {
    if (each->count == count && memcmp(each->nodes, nodes, (size_t)count * sizeof *nodes) == 0)
      return each;
    if (each->last_seen < oldest->last_seen) oldest = each;
  }
  if (oldest->graph) cudaGraphExecDestroy(oldest->graph); /* once its launches have ended */
  *oldest = (entry){count};
  memcpy(oldest->nodes, nodes, (size_t)count * sizeof *nodes);
  return oldest;
}

static cudaError_t launch_node(lc_gpu *gpu, const node *n) {
  const void *job = gpu->batch_graphs->packet + n->at;
  if (!n->code) return lc_gpu_multiply_small(gpu, job, n->blocks, n->width);
  lc_launch_size size = {{n->blocks, 1, 1}, {LC_BLOCK, 1, 1}};
  return lc_gpu_launch(gpu, (CUfunction)n->code->kernel, &size, (void *[]){&job},
                       gpu->capability >= 90, 1);
}

static cudaGraphExec_t capture(lc_gpu *gpu, const entry *e) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t ready = NULL;
  int64_t launches = gpu->env->launches;
  if (!cudaStreamBeginCapture(gpu->stream, cudaStreamCaptureModeRelaxed)) {
    cudaError_t status = cudaSuccess;
    for (int i = 0; !status && i < e->count; i++) status = launch_node(gpu, &e->nodes[i]);
    if (cudaStreamEndCapture(gpu->stream, &graph) || status ||
        cudaGraphInstantiate(&ready, graph, 0))
      ready = NULL;
  }
  if (graph) cudaGraphDestroy(graph);
  if (!ready) cudaGetLastError();
  gpu->env->launches = launches;
  return ready;
}

static bool open_graphs(lc_gpu *gpu) {
  lc_batch_graphs *graphs = calloc(1, sizeof *graphs);
  if (graphs && !cudaMalloc((void **)&graphs->packet, LC_PACKET_BYTES) &&
      !lc_gpu_load_packet_kernels(gpu))
    return (gpu->batch_graphs = graphs) != NULL;
  if (graphs) cudaFree(graphs->packet);
  cudaGetLastError();
  free(graphs);
  return false;
}

cudaGraphExec_t lc_graph_for_batch(lc_gpu *gpu) {
  node nodes[LC_MAX_TEAMS] = {0};
  if (!list_nodes(gpu, nodes) || !(gpu->batch_graphs || open_graphs(gpu))) return NULL;
  entry *found = find(gpu->batch_graphs, nodes, gpu->batch->count);
  found->last_seen = gpu->batch->number;
  if (found->sights < SIGHTS_BEFORE_CAPTURE && ++found->sights == SIGHTS_BEFORE_CAPTURE)
    found->graph = capture(gpu, found);
  return found->graph;
}

cudaError_t lc_launch_batch_graph(lc_gpu *gpu, cudaGraphExec_t graph) {
  gpu->batch->packet.destination = (uint64_t *)gpu->batch_graphs->packet;
  cudaError_t status = lc_gpu_store_packet(gpu, &gpu->batch->packet);
  return status ? status : cudaGraphLaunch(graph, gpu->stream);
}

void lc_close_batch_graphs(lc_gpu *gpu, bool destroy) {
  lc_batch_graphs *graphs = gpu->batch_graphs;
  for (int i = 0; graphs && destroy && i < SETS * WAYS; i++)
    if (graphs->entries[i / WAYS][i % WAYS].graph)
      cudaGraphExecDestroy(graphs->entries[i / WAYS][i % WAYS].graph);
  if (graphs && destroy) cudaFree(graphs->packet);
  free(graphs);
  gpu->batch_graphs = NULL;
}
