#include "cuda/interpreter/job.h"

#include "cuda/interpreter/handler_ids.h"
#include "cuda/jit/tuning.h"

_Static_assert(sizeof((lc_packet *)0)->teams + LC_LARGEST_JOB <= LC_PACKET_BYTES,
               "a program may not fit its packet");

#define SYSTEM_BYTES 1024 /* of shared memory, for each block */
#define MOST_UNROLL 8
#define FEW_BLOCKS 256

/* cuBLAS takes longer to call than these take to compute. */
bool lc_is_small_product(const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  return command->kind == LC_MATMUL && mnk[3] == 1 &&
         command->operands[1].dtype == lc_native_dtype(command->operands[1].dtype) &&
         mnk[2] <= (int64_t)2 * LC_PRODUCT_DEPTH &&
         lc_ceil_div(mnk[0], LC_PRODUCT_SIDE) * lc_ceil_div(mnk[1], LC_PRODUCT_SIDE) <= 16;
}

static uint16_t add_section(lc_packed_job *job, char **end, const void *items, int count,
                            size_t size) {
  return (uint16_t)((char *)lc_append(end, items, count, size) - job->bytes);
}

static char *end_of_walk(lc_packed_job *job) {
  return (char *)&job->header.walk.steps[job->header.walk.layout.ndim];
}

static void pack_product(lc_packed_job *job, const lc_command *command) {
  const int64_t *mnk = command->shape.dim;
  job->header = (lc_job){LC_PRODUCT, .slots = (uint8_t)lc_width(command->operands[0].dtype),
                         .blocks = (uint32_t)(lc_ceil_div(mnk[0], LC_PRODUCT_SIDE) *
                                              lc_ceil_div(mnk[1], LC_PRODUCT_SIDE)),
                         .walk = {{2}, mnk[2], mnk[0], mnk[1]}};
  char *end = end_of_walk(job);
  job->header.at.accessors = (uint16_t)(end - job->bytes);
  for (const lc_operand *operand = command->operands; operand < command->operands + 3; operand++) {
    lc_append(&end, &operand->data, 1, sizeof operand->data);
    lc_append(&end, operand->stride, 2, sizeof *operand->stride);
  }
  job->header.size = (uint16_t)(end - job->bytes);
}

void lc_pack_job(lc_packed_job *job, const lc_command *command) {
  if (command->kind == LC_MATMUL) {
    pack_product(job, command);
    return;
  }
  const lc_program *program = &command->as.program;
  lc_job *header = &job->header;
  lc_order order;
  lc_lines lines = {0};
  memset(header, 0, offsetof(lc_job, walk));
  header->traversal = (uint8_t)program->traversal;
  header->length = (uint8_t)program->length;
  header->slots = (uint8_t)program->slots;
  header->sweeps = (uint8_t)program->sweeps;
  header->unroll = program->traversal == LC_ALONG_ROWS ? LC_PER_THREAD / LC_VEC4 : 1;
  if (program->traversal == LC_EACH_ELEMENT) {
    header->blocks = (uint32_t)lc_plan_walk(&header->walk, order, &command->shape,
                                            command->operands, command->count, program);
  } else {
    lc_shape three = lc_split(&command->shape, program->first, program->end);
    lc_plan_fold_walk(&header->walk, order, &command->shape, program->first, program->end);
    lines = lc_plan_lines(&three, false);
    header->walk.rows = three.dim[2];
    header->blocks = program->traversal == LC_ALONG_LINES ? lines.parts * lines.groups
                     : three.dim[2] > 1                   ? lc_strip_blocks(&three)
                                        : (uint32_t)lc_ceil_div(three.dim[1], LC_ROW_TILE);
  }

  char *end = end_of_walk(job);
  uint8_t modes[LC_MAX_OPERANDS];
  header->at.lines =
      add_section(job, &end, &lines, program->traversal == LC_ALONG_LINES, sizeof lines);
  header->at.index =
      add_section(job, &end, &command->index, command->rows != NULL, sizeof command->index);
  header->at.accessors = (uint16_t)(end - job->bytes);
  for (int i = 0; i < command->count; i++) {
    modes[i] = (uint8_t)lc_plan_accessor((lc_accessor *)end, &command->operands[i],
                                         program->breakpoints, &header->walk, order);
    end += sizeof(int64_t) * (1 + (size_t)header->walk.layout.ndim);
  }
  header->at.breakpoints = add_section(job, &end, program->breakpoints, program->breakpoint_count,
                                       sizeof(lc_breakpoint));
  for (lc_breakpoint *point = (lc_breakpoint *)(job->bytes + header->at.breakpoints);
       (char *)point < end; point++) {
    int place = 0;
    while (order[place] != point->dim) place++;
    point->dim = place;
  }
  header->at.constants =
      add_section(job, &end, program->constants, program->constant_count, sizeof(lc_scalar));
  header->at.details =
      add_section(job, &end, program->details, program->detail_count, sizeof(lc_detail));
  header->at.steps = add_section(job, &end, program->steps, program->length, sizeof(lc_step));
  for (lc_step *step = (lc_step *)(job->bytes + header->at.steps); (char *)step < end; step++) {
    header->sweeps |= step->sweeps & LC_PER_LINE;
    if (lc_is_load(step) || lc_is_write(step) || step->opcode == LC_GATHER)
      step->op = modes[step->in[LC_OPERAND_AT]];
    if (step->opcode == LC_SCATTER) step->compute = modes[step->in[LC_OPERAND_AT] + 1];
    unsigned breakpoints =
        lc_is_load(step) ? command->operands[step->in[LC_OPERAND_AT]].breakpoints : 0;
    if (breakpoints)
      step->from[0] = (uint8_t)breakpoints, step->from[1] = (uint8_t)(breakpoints >> 8);
  }
  header->size = (uint16_t)((end - job->bytes + 7) / 8 * 8);
  if (lc_size(&command->shape) >= LC_LARGE_PROGRAM)
    header->walk.layout.turns =
        (uint8_t)lc_choose_turns(header->walk.layout, header->blocks, command);
}

static const lc_step *steps_of(const lc_job *job) {
  return (const lc_step *)((const char *)job + job->at.steps);
}

bool lc_is_common(const lc_job *job) {
  for (const lc_step *step = steps_of(job); step < steps_of(job) + job->length; step++)
    if (lc_handler_for(step, job->traversal) == LC_UNCOMMON) return false;
  return true;
}

/* In the time that it takes to move a byte for each element. Alone, a step that loads or spreads
   takes none, unless it has pieces to copy. */
bool lc_is_slow_to_interpret(const lc_job *job) {
  enum { COMMON = 3, UNCOMMON = 20, SHORT_ROWS = 6 };
  int interpreted = 0, alone = 0;
  for (const lc_step *step = steps_of(job); step < steps_of(job) + job->length; step++) {
    if (step->sweeps & LC_PER_LINE) continue;
    interpreted += __builtin_popcount(step->sweeps) *
                   (lc_handler_for(step, job->traversal) == LC_UNCOMMON ? UNCOMMON : COMMON);
    if (step->opcode == LC_LOAD_PIECEWISE || step->opcode == LC_DRAW)
      alone += 2 * lc_width(step->dtype);
    if (step->opcode == LC_SCAN) alone += UNCOMMON + 2 * COMMON;
    if (!lc_is_operation(step) && step->opcode != LC_FOLD) continue;
    alone += step->opcode == LC_FOLD ? 0 : lc_width(step->dtype);
    for (int k = 0; k < lc_input_count(step); k++)
      alone += step->in[k] < LC_FIRST_CONSTANT ? lc_width(step->from[k]) : 0;
  }
  return interpreted * (job->walk.layout.few_columns ? SHORT_ROWS : 1) >
         alone + alone / 8 + 3 * COMMON;
}

/* A thread's vec4s lie in one row, which is shared out as if it were that many times shorter. */
static void shorten_rows(lc_job *job, int64_t unroll) {
  lc_walk *walk = &job->walk;
  int64_t unit = walk->layout.patched  ? 1
                 : walk->layout.spread ? LC_WARP
                                       : LC_PATCH_VEC4S,
          steps = lc_ceil_div(walk->steps[0], unroll * unit) * unit;
  if (steps >= walk->steps[0]) return;
  job->unroll = (uint8_t)lc_ceil_div(walk->steps[0], steps);
  walk->count = walk->count / walk->steps[0] * steps;
  walk->steps[0] = steps;
  job->blocks = (uint32_t)(walk->layout.patched ? walk->count : lc_ceil_div(walk->count, LC_BLOCK));
}

void lc_choose_unroll(lc_job *job, int shared_bytes) {
  if (job->traversal > LC_ALONG_LINES || job->walk.layout.folded > 1) return;
  const lc_step *steps = steps_of(job);
  for (const lc_step *step = steps; step < steps + job->length; step++) {
    if (lc_is_of_lines(step) && step->opcode != LC_STORE) job->line_slots += lc_slots_for(step);
    job->line_slots += step->opcode == LC_SCAN;
  }
  int share = shared_bytes / (lc_is_common(job) ? LC_COMMON_BLOCKS : LC_GENERAL_BLOCKS) -
              LC_INTERPRETER_BYTES - SYSTEM_BYTES;
  int64_t planes = (share - (int64_t)LC_CONSTANT_BYTES) / LC_PLANE_BYTES / LC_BLOCK,
          unroll = lc_min((planes - (job->traversal == LC_ALONG_LINES) - job->line_slots) /
                              lc_max(job->slots - job->line_slots, 1),
                          MOST_UNROLL);
  if (job->traversal == LC_EACH_ELEMENT) {
    shorten_rows(job, lc_max(lc_min(unroll, job->blocks / FEW_BLOCKS), 1));
    return;
  }
  const lc_lines *lines = lc_lines_of(job);
  int64_t vec4s = lc_ceil_div(lines->part_length, LC_VEC4 << lines->lane_bits);
  job->unroll = (uint8_t)lc_ceil_div(vec4s, lc_ceil_div(vec4s, lc_max(unroll, 1)));
}
