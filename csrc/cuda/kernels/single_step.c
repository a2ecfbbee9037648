#include "cuda/kernels/single_step.h"

static const lc_operand *operand_of(const lc_command *command, const lc_step *step) {
  return &command->operands[step->in[LC_OPERAND_AT]];
}

/* Loads, perhaps an operation, and a store. */
static bool as_map(const lc_command *command, lc_map *map) {
  const lc_program *program = &command->as.program;
  const lc_step *store = &program->steps[program->length - 1], *step = program->steps;
  if (program->length > LC_MAX_ARITY + 2 || store->opcode != LC_STORE ||
      !operand_of(command, store)->data)
    return false;
  const lc_operand *in_slot[LC_MAX_SLOTS];
  for (; step->opcode == LC_LOAD || step->opcode == LC_LOAD_BY_ROW; step++)
    in_slot[step->slot] = operand_of(command, step);
  if (step != store && !(step + 1 == store && lc_is_operation(step) && step > program->steps))
    return false;
  /* A half is rounded before it is stored as anything else. */
  if (step != store && lc_is_half(step->dtype) && step->dtype != store->dtype) return false;
  map->operation = step == store
                       ? (lc_operation){LC_COPY, store->dtype}
                       : (lc_operation){step->op, step->compute, step->opcode == LC_COMPARE};
  map->shape = command->shape;
  map->index = command->index;
  map->count = 1 + lc_input_count(step);
  map->operands[0] = *operand_of(command, store);
  for (int k = 0; k < map->count - 1; k++) {
    int in = step->in[k];
    if (in < LC_FIRST_CONSTANT) map->operands[1 + k] = *in_slot[in];
    else
      map->operands[1 + k] = (lc_operand){.value = program->constants[in - LC_FIRST_CONSTANT],
                                          .dtype = step->from[k],
                                          .access = LC_IMMEDIATE};
  }
  if (!lc_is_half(map->operation.compute)) return true;
  /* Kernels copy a half as bits, or else cast it as they store. */
  lc_dtype *to = &map->operands[0].dtype, *from = &map->operands[1].dtype;
  if (*to == *from) *to = *from = LC_UINT16;
  map->operation.compute = lc_native_dtype(*from);
  return true;
}

static bool is_contiguous(const lc_command *command, const lc_operand *operand) {
  int64_t size = 1;
  for (int d = command->shape.ndim - 1; d >= 0; size *= command->shape.dim[d--])
    if (command->shape.dim[d] > 1 && operand->stride[d] != size) return false;
  return true;
}

static bool is_plain_fold(const lc_command *command) {
  const lc_step *steps = command->as.program.steps;
  return !LC_GOES_BY_STRIPS(command->as.program.traversal, command->shape) &&
         command->as.program.length == 2 && steps[0].opcode == LC_LOAD &&
         steps[1].opcode == LC_FOLD && is_contiguous(command, operand_of(command, steps));
}

/* A load, perhaps a gather by what it gives, and a sum or maximum of floats down rows of
   vectors. */
static bool is_common_fold_of_vectors(const lc_command *command) {
  const lc_program *program = &command->as.program;
  const lc_step *load = program->steps, *fold = load + program->length - 1;
  bool gathers = program->length == 3 && load[1].opcode == LC_GATHER &&
                 (load->dtype == LC_INT32 || load->dtype == LC_INT64);
  return program->traversal == LC_ALONG_ROWS && command->shape.ndim == 2 &&
         load->opcode == LC_LOAD && (gathers || program->length == 2) && fold->opcode == LC_FOLD &&
         (fold->op == LC_SUM_SINGLE || fold->op == LC_SUM_DOUBLE || LC_IS_FLOAT_MAX(fold->op));
}

/* A load of contiguous indices, a gather of entries of at most one dimension, and a store. */
static bool is_plain_take(const lc_command *command) {
  const lc_step *steps = command->as.program.steps;
  if (command->as.program.length != 3 || steps[0].opcode != LC_LOAD ||
      steps[1].opcode != LC_GATHER || steps[2].opcode != LC_STORE || command->shape.ndim > 2)
    return false;
  const lc_operand *indices = operand_of(command, &steps[0]),
                   *table = operand_of(command, &steps[1]), *out = operand_of(command, &steps[2]);
  return out->data && out->dtype == table->dtype && is_contiguous(command, out) &&
         indices->stride[0] == 1 && table->stride[0] == 0 &&
         (command->shape.ndim == 1 || indices->stride[1] == 0);
}

/* An index, perhaps a cast, and a store. */
static bool is_plain_range(const lc_command *command) {
  const lc_program *program = &command->as.program;
  const lc_step *index = program->steps, *store = index + program->length - 1;
  bool casts = program->length == 3 && index[1].opcode == LC_APPLY && index[1].op == LC_COPY &&
               index[1].dtype == store->dtype;
  return index->opcode == LC_INDEX && index->dtype == LC_INT64 &&
         !operand_of(command, index)->breakpoints && store->opcode == LC_STORE &&
         (casts || program->length == 2) && store->dtype != LC_BOOL && command->shape.ndim == 1 &&
         operand_of(command, store)->data && is_contiguous(command, operand_of(command, store));
}

static bool is_plain_draw(const lc_command *command) {
  const lc_step *draw = command->as.program.steps, *store = draw + 1;
  if (command->as.program.length != 2 || draw->opcode != LC_DRAW || store->opcode != LC_STORE)
    return false;
  const lc_operand *out = operand_of(command, store);
  return out->data && out->offset == 0 && out->dtype == draw->dtype && command->shape.ndim == 1 &&
         is_contiguous(command, out);
}

static cudaError_t range(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *index = command->operands;
  return lc_gpu_range(gpu, &(lc_command){LC_RANGE, 1, command->operands + 1, command->shape,
                                         .as.range = {.first.i = index->offset / lc_width(LC_INT64),
                                                      .step.i = index->stride[0]}});
}

static cudaError_t take(lc_gpu *gpu, const lc_command *command) {
  const lc_step *steps = command->as.program.steps;
  const lc_detail *detail = command->as.program.details;
  bool has_runs = command->shape.ndim == 2;
  lc_operand operands[] = {*operand_of(command, &steps[2]), *operand_of(command, &steps[1]),
                           *operand_of(command, &steps[0])};
  operands[1].stride[0] = has_runs ? operands[1].stride[1] : 1;
  return lc_gpu_pick(gpu,
                     &(lc_command){LC_TAKE,
                                   3,
                                   operands,
                                   {1, {has_runs ? command->shape.dim[1] : 1}},
                                   .as.pick = {command->shape.dim[0], detail->gather.pitch,
                                               LC_REPLACE, false, detail->gather.check, true}});
}

static lc_folding_job folding_job(const lc_command *command, const lc_step *step) {
  const lc_program *program = &command->as.program;
  const lc_operand *results = operand_of(command, step);
  return (lc_folding_job){program->details[step->in[LC_DETAIL_AT]].fold,
                          lc_split(&command->shape, program->first, program->end), command->index,
                          results[0].data, results[1].data};
}

lc_singleness lc_singleness_of(const lc_command *command) {
  lc_map map;
  if (command->kind != LC_PROGRAM) return LC_NOT_SINGLE;
  if (as_map(command, &map)) return lc_gpu_can_vectorize(&map) ? LC_SINGLE_BEST : LC_SINGLE_GENERAL;
  if (is_common_fold_of_vectors(command)) return LC_SINGLE_GENERAL;
  return is_plain_fold(command) || is_plain_take(command) || is_plain_range(command) ||
                 is_plain_draw(command)
             ? LC_SINGLE_BEST
             : LC_NOT_SINGLE;
}

cudaError_t lc_launch_single(lc_gpu *gpu, const lc_command *command) {
  const lc_program *program = &command->as.program;
  lc_map map;
  if (as_map(command, &map))
    return (lc_gpu_can_vectorize(&map) ? lc_gpu_map_vectors : lc_gpu_map)(gpu, &map);
  if (program->traversal == LC_EACH_ELEMENT)
    return (is_plain_draw(command)    ? lc_gpu_draw
            : is_plain_range(command) ? range
                                      : take)(gpu, command);
  const lc_step *steps = program->steps, *gather = program->length == 3 ? steps + 1 : NULL;
  lc_folding_job job = folding_job(command, &steps[program->length - 1]);
  if (LC_GOES_BY_STRIPS(program->traversal, command->shape))
    return lc_gpu_fold_vectors(gpu, &job, operand_of(command, steps),
                               gather ? operand_of(command, gather) : NULL,
                               gather ? &program->details[gather->in[LC_DETAIL_AT]] : NULL);
  return (program->traversal == LC_ALONG_ROWS ? lc_gpu_fold_rows : lc_gpu_fold_lines)(
      gpu, &job, operand_of(command, program->steps)->data);
}

cudaError_t lc_finish_folds(lc_gpu *gpu, const lc_command *command) {
  const lc_program *program = &command->as.program;
  lc_folding_job jobs[LC_MAX_FOLDS];
  int count = 0;
  if (command->kind != LC_PROGRAM || program->traversal == LC_EACH_ELEMENT) return cudaSuccess;
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++)
    if (step->opcode == LC_FOLD && operand_of(command, step)[1].data)
      jobs[count++] = folding_job(command, step);
  if (count == 0) return cudaSuccess;
  if (program->traversal == LC_ALONG_LINES) return lc_gpu_finish_lines(gpu, jobs, count);
  return (command->shape.ndim > 1 ? lc_gpu_finish_strips : lc_gpu_finish_rows)(gpu, jobs);
}
