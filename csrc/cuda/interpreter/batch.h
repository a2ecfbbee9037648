/* Jobs that take less time than a launch does wait here, to go out many at once. */
#ifndef LC_BATCH_H
#define LC_BATCH_H

#include "cuda/runtime/gpu.h"

#define LC_BLOCK_TABLE 512 /* more than a packet has accessors */

/* Sets of jobs are bits. */
typedef struct lc_batch {
  lc_packet packet;
  size_t used;
  int count;
  uint16_t at[LC_MAX_TEAMS];
  uint32_t follows[LC_MAX_TEAMS];
  const struct lc_loaded *codes[LC_MAX_TEAMS]; /* of those that are too large for a team */
  uint64_t number;
  struct {
    uint64_t batch; /* entries of earlier batches count as empty */
    const char *start;
    uint32_t users, writers;
  } blocks[LC_BLOCK_TABLE];
  /* The first job again, if it has a kernel of its own, in case no other joins it. */
  bool first_is_single;
  lc_command first;
  lc_operand first_parts[8];
} lc_batch;

bool lc_open_batch(lc_gpu *gpu);
void lc_empty_batch(lc_batch *batch);
bool lc_suits_a_team(const lc_gpu *gpu, const lc_job *job);
/* There is room for it. One that suits no team comes with its code. */
void lc_add_to_batch(lc_batch *batch, const lc_command *command, const lc_job *job,
                     const struct lc_loaded *code);
/* Runs the jobs from `first` up to `end` as teams, with one launch. */
cudaError_t lc_interpret_teams(lc_gpu *gpu, int first, int end);
/* Runs one job of any size in the interpreter. The batch is empty. */
cudaError_t lc_interpret_alone(lc_gpu *gpu, const lc_job *job);

static inline bool lc_has_room_for(const lc_batch *batch, const lc_job *job) {
  return batch->count < LC_MAX_TEAMS && batch->used + job->size <= LC_PACKET_BYTES;
}

static inline lc_job *lc_job_at(lc_batch *batch, int place) {
  return (lc_job *)((char *)&batch->packet + batch->at[place]);
}

#endif
