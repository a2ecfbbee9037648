#include "cuda/interpreter/batch.h"

#include "cuda/kernels/single_step.h"

#define CLUSTER 8
/* A job that would take its team more turns than this is better off with the whole GPU. */
#define MOST_TURNS 2
/* Once the grid is full, a block takes several shares of a job, which it has to decode only
   once. */
#define FULL_GRID 1024
#define MOST_SHARES 8

void lc_empty_batch(lc_batch *batch) {
  batch->used = sizeof batch->packet.teams;
  batch->count = 0;
  batch->number++;
}

bool lc_open_batch(lc_gpu *gpu) {
  gpu->batch = lc_new(gpu->error, 1, sizeof *gpu->batch);
  if (gpu->batch) lc_empty_batch(gpu->batch);
  return gpu->batch != NULL;
}

bool lc_suits_a_team(const lc_gpu *gpu, const lc_job *job) {
  int64_t turns = lc_ceil_div(job->blocks, gpu->overlaps ? CLUSTER : 1);
  if (job->traversal == LC_ALONG_LINES) {
    const lc_lines *lines = lc_lines_of(job);
    turns *= lc_ceil_div(lines->length, LC_VEC4 << lines->lane_bits);
  }
  return turns <= MOST_TURNS;
}

/* Notes that the job uses the operand's block, and returns the jobs that it has to follow. */
static uint32_t use_block(lc_batch *batch, const lc_operand *operand, uint32_t job) {
  if (!operand->data) return 0;
  const char *start = operand->data - operand->offset;
  size_t place = ((uintptr_t)start * 0x9e3779b97f4a7c15 >> 40) % LC_BLOCK_TABLE;
  while (batch->blocks[place].batch == batch->number && batch->blocks[place].start != start)
    place = (place + 1) % LC_BLOCK_TABLE;
  __typeof__(*batch->blocks) *block = &batch->blocks[place];
  if (block->batch != batch->number) *block = (__typeof__(*block)){batch->number, start};
  uint32_t earlier = operand->written ? block->users : block->writers;
  block->users |= job;
  block->writers |= operand->written ? job : 0;
  return earlier & ~job;
}

void lc_add_to_batch(lc_batch *batch, const lc_command *command, const lc_job *job,
                     const struct lc_loaded *code) {
  int place = batch->count++;
  batch->at[place] = (uint16_t)batch->used;
  batch->used += job->size;
  batch->codes[place] = code;
  memcpy(lc_job_at(batch, place), job, job->size);
  batch->follows[place] = 0;
  for (int i = 0; i < command->count; i++)
    batch->follows[place] |= use_block(batch, &command->operands[i], (uint32_t)1 << place);
  batch->first_is_single = place == 0 && !code && lc_singleness_of(command) != LC_NOT_SINGLE;
  if (batch->first_is_single) batch->first = lc_copy_command(command, batch->first_parts);
}

static const void *interpreter(bool is_common) {
  return is_common ? lc_gpu_common_interpreter() : lc_gpu_general_interpreter();
}

/* This loads the interpreter, which a script may never need. A small GPU may have no room for a
   whole cluster. */
static cudaError_t prepare(lc_gpu *gpu, bool is_common) {
  if (gpu->largest_teams[is_common]) return cudaSuccess;
  int bytes = gpu->shared_bytes - LC_INTERPRETER_BYTES, largest = 1;
  cudaLaunchConfig_t fullest = {{CLUSTER, 1, 1}, {LC_BLOCK, 1, 1}, (size_t)bytes};
  lc_gpu_prepare_to_load(gpu);
  cudaError_t status = cudaFuncSetAttribute(interpreter(is_common),
                                            cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  if (!status && gpu->overlaps)
    status = cudaOccupancyMaxPotentialClusterSize(&largest, interpreter(is_common), &fullest);
  if (!status) gpu->largest_teams[is_common] = (unsigned)lc_max(1, lc_min(largest, CLUSTER));
  return status;
}

static cudaError_t launch(lc_gpu *gpu, bool is_common, unsigned blocks, unsigned threads,
                          size_t shared_bytes, unsigned cluster) {
  lc_launch_size size = {{blocks, 1, 1}, {threads, 1, 1}, shared_bytes};
  return lc_gpu_launch_built_in(gpu, interpreter(is_common), &size, (void *[]){&gpu->batch->packet},
                                cluster);
}

/* Jobs that follow each other with no need to wait go to different blocks. */
static void line_up(lc_batch *batch, uint32_t team, unsigned size) {
  uint32_t running = 0, rank = 0;
  while (team) {
    int place = __builtin_ctz(team);
    lc_job *job = lc_job_at(batch, place);
    job->waits = batch->follows[place] & running;
    job->first_rank = (uint8_t)(rank % size);
    rank += job->blocks;
    running = (job->waits ? 0 : running) | (uint32_t)1 << place;
    team &= team - 1;
    job->next = team ? batch->at[__builtin_ctz(team)] : 0;
  }
}

/* A team has all the jobs that follow one another, however indirectly. */
static void form_teams(const lc_batch *batch, int first, int end, uint32_t *team_of) {
  for (int place = first; place < end; place++) {
    uint32_t team = (uint32_t)1 << place;
    for (uint32_t earlier = batch->follows[place] >> first << first; earlier; earlier &= ~team)
      team |= team_of[__builtin_ctz(earlier)];
    for (uint32_t members = team; members; members &= members - 1)
      team_of[__builtin_ctz(members)] = team;
  }
}

cudaError_t lc_interpret_teams(lc_gpu *gpu, int first, int end) {
  lc_batch *batch = gpu->batch;
  uint32_t team_of[LC_MAX_TEAMS];
  unsigned teams = 0, size = 1;
  size_t shared_bytes = 0;
  bool is_common = true;
  for (int place = first; place < end; place++) {
    const lc_job *job = lc_job_at(batch, place);
    is_common = is_common && lc_is_common(job);
    if (job->blocks > 1) size = CLUSTER;
    if (lc_shared_bytes_of(job) > shared_bytes) shared_bytes = lc_shared_bytes_of(job);
  }
  cudaError_t status = prepare(gpu, is_common);
  if (status) return status;
  size = (unsigned)lc_min(size, gpu->largest_teams[is_common]);
  form_teams(batch, first, end, team_of);
  for (int place = first; place < end; place++) {
    if (__builtin_ctz(team_of[place]) != place) continue;
    batch->packet.teams.first[teams++] = batch->at[place];
    line_up(batch, team_of[place], size);
  }
  batch->packet.teams.team_size = (uint16_t)size;
  batch->packet.teams.words = (uint16_t)((end < batch->count ? batch->at[end] : batch->used) / 8);
  return launch(gpu, is_common, teams * size, LC_BLOCK, shared_bytes, size);
}

cudaError_t lc_interpret_alone(lc_gpu *gpu, const lc_job *given) {
  lc_batch *batch = gpu->batch;
  batch->packet.teams.team_size = 0;
  batch->packet.teams.words = (uint16_t)((batch->used + given->size) / 8);
  batch->packet.teams.first[0] = batch->at[0] = (uint16_t)batch->used;
  lc_job *job = memcpy(lc_job_at(batch, 0), given, given->size);
  bool is_common = lc_is_common(job);
  cudaError_t status = prepare(gpu, is_common);
  if (status) return status;
  lc_choose_unroll(job, gpu->shared_bytes);
  int64_t blocks = lc_max(lc_min(job->blocks, FULL_GRID), job->blocks / MOST_SHARES);
  return launch(gpu, is_common, (unsigned)blocks, lc_threads_of(job), lc_shared_bytes_of(job), 1);
}
