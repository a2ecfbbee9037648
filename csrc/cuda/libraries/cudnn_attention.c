/* Attention and its gradients, written out operation by operation. cuDNN knows these patterns, and
   makes one kernel of each. It would not know them in another order, or with other types. */
#include <math.h>

#include "cuda/libraries/cudnn.h"

/* What is bound beyond the command's operands. The first five are the rows of LC_PLACES. */
enum {
  FIRST_PLACES = LC_ATTENTION_OPERANDS,
  ROW_SUMS = FIRST_PLACES + LC_STATISTIC_STARTS + 1,
  QUERY_SUMS,
  SCALE, /* from here on they are numbers on the host */
  ONE,
  UNSEEN,
  QUERY_COUNT,
  KEY_COUNT,
  BINDING_COUNT
};

typedef struct {
  void *descriptor;
  lc_strided layout;
} tensor;

typedef struct {
  lc_cudnn_graph *graph;
  const lc_attention *attention;
  int half;
  tensor bound[BINDING_COUNT];
  void *query_counts, *key_counts; /* or null */
} builder;

static lc_strided in_rows(int64_t batch, int64_t heads, int64_t rows, int64_t columns) {
  return (lc_strided){
      4, {batch, heads, rows, columns}, {heads * rows * columns, rows * columns, columns, 1}};
}

static lc_strided turned(lc_strided a) {
  return (lc_strided){4,
                      {a.dim[0], a.dim[1], a.dim[3], a.dim[2]},
                      {a.stride[0], a.stride[1], a.stride[3], a.stride[2]}};
}

static tensor make(builder *b, lc_tensor_form form) {
  if (form.binding != LC_VIRTUAL && b->bound[form.binding].descriptor)
    return b->bound[form.binding];
  tensor made = {lc_cudnn_tensor(b->graph, form), form.layout};
  if (form.binding != LC_VIRTUAL) b->bound[form.binding] = made;
  return made;
}

static tensor unstored(builder *b, int type, lc_strided layout) {
  return make(b, (lc_tensor_form){LC_VIRTUAL, type, layout});
}

static tensor number(builder *b, int binding) {
  int type = binding >= QUERY_COUNT ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
  return make(b, (lc_tensor_form){binding, type, in_rows(1, 1, 1, 1), .by_value = true});
}

static tensor places(builder *b, int row) {
  int64_t count = b->attention->operands[LC_QUERIES].dim[0] + (row >= LC_QUERY_STARTS);
  return make(b, (lc_tensor_form){FIRST_PLACES + row, CUDNN_DATA_INT32, in_rows(count, 1, 1, 1)});
}

static lc_tensor_form form_of(builder *b, int operand) {
  bool is_of_keys = operand == LC_KEYS || operand == LC_VALUES || operand > LC_QUERY_GRADIENT;
  int row = operand == LC_STATISTICS ? LC_STATISTIC_STARTS
            : is_of_keys             ? LC_KEY_STARTS
                                     : LC_QUERY_STARTS;
  lc_strided layout = b->attention->operands[operand];
  /* Left to broadcast a bias over the queries itself, cuDNN gives wrong gradients. */
  if (operand == LC_BIAS && layout.dim[2] == 1) {
    layout.dim[2] = b->attention->operands[LC_QUERIES].dim[2];
    layout.stride[2] = 0;
  }
  return (lc_tensor_form){operand, operand == LC_STATISTICS ? CUDNN_DATA_FLOAT : b->half, layout,
                          b->attention->is_packed ? places(b, row).descriptor : NULL};
}

static tensor operand(builder *b, int which) { return make(b, form_of(b, which)); }

static tensor turned_operand(builder *b, int which) {
  lc_tensor_form form = form_of(b, which);
  form.layout = turned(form.layout);
  return make(b, form);
}

/* In float32, as many values as the operand has. */
static tensor scratch_like(builder *b, int binding, int which) {
  lc_tensor_form form = form_of(b, which);
  form.binding = binding;
  form.type = CUDNN_DATA_FLOAT;
  return make(b, form);
}

static bool has(const builder *b, int which) { return b->attention->operands[which].ndim > 0; }

typedef struct {
  int mode, type; /* that it computes in, which is float32 by default */
  tensor x, other, condition;
  int64_t axis;
} pointwise;

static tensor apply_into(builder *b, pointwise p, tensor result) {
  void *settings = lc_cudnn_describe(
      b->graph, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
      LC_ATTRIBUTES(LC_ENUM_ATTRIBUTE(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, p.mode),
                    LC_ENUM_ATTRIBUTE(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, p.type),
                    {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, p.axis > 0, &p.axis}));
  lc_cudnn_add_operation(
      b->graph, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
      LC_ATTRIBUTES(
          LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings),
          LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, p.x.descriptor),
          LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result.descriptor),
          LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, p.other.descriptor),
          LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_POINTWISE_TDESC, p.condition.descriptor)));
  return result;
}

static tensor apply_as(builder *b, int type, pointwise p) {
  const int64_t *dim = p.x.layout.dim;
  return apply_into(b, p, unstored(b, type, in_rows(dim[0], dim[1], dim[2], dim[3])));
}

static tensor apply(builder *b, int mode, tensor x, tensor other) {
  return apply_as(b, CUDNN_DATA_FLOAT, (pointwise){mode, .x = x, other});
}

static tensor apply_in(builder *b, int type, int mode, tensor x, tensor other) {
  return apply_as(b, type, (pointwise){mode, type, x, other});
}

static tensor index_along(builder *b, int type, tensor x, int axis) {
  return apply_as(b, CUDNN_DATA_INT32,
                  (pointwise){CUDNN_POINTWISE_GEN_INDEX, type, x, .axis = axis});
}

static tensor reduce_rows(builder *b, int reduction, tensor x) {
  const int64_t *dim = x.layout.dim;
  tensor result = unstored(b, CUDNN_DATA_FLOAT, in_rows(dim[0], dim[1], dim[2], 1));
  void *settings = lc_cudnn_describe(
      b->graph, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
      LC_ATTRIBUTES(
          LC_ENUM_ATTRIBUTE(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT),
          LC_ENUM_ATTRIBUTE(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE,
                            reduction)));
  lc_cudnn_add_operation(
      b->graph, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
      LC_ATTRIBUTES(LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_REDUCTION_DESC, settings),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result.descriptor)));
  return result;
}

/* Only so many rows and columns count, and so many terms, where those are not null. */
static tensor multiply(builder *b, tensor x, tensor y, tensor result, void *rows, void *columns,
                       void *terms) {
  void *settings =
      lc_cudnn_describe(b->graph, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
                        LC_ATTRIBUTES(LC_ENUM_ATTRIBUTE(CUDNN_ATTR_MATMUL_COMP_TYPE,
                                                        CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)));
  lc_cudnn_add_operation(
      b->graph, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
      LC_ATTRIBUTES(LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_ADESC, x.descriptor),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_BDESC, y.descriptor),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result.descriptor),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, rows),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, columns),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, terms),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings)));
  return result;
}

static tensor turn(builder *b, int type, tensor x, void *starts) {
  tensor result = make(b, (lc_tensor_form){LC_VIRTUAL, type, turned(x.layout), starts});
  lc_cudnn_add_operation(
      b->graph, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
      LC_ATTRIBUTES(LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor),
                    LC_PART_ATTRIBUTE(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result.descriptor)));
  return result;
}

/* The products of each query's vector with each key's. */
static tensor pair_up(builder *b, int of_queries, int of_keys) {
  tensor x = operand(b, of_queries), y = turned_operand(b, of_keys);
  lc_strided pairs = in_rows(x.layout.dim[0], x.layout.dim[1], x.layout.dim[2], y.layout.dim[3]);
  return multiply(b, x, y, unstored(b, CUDNN_DATA_FLOAT, pairs), b->query_counts, b->key_counts,
                  NULL);
}

static tensor keep_where(builder *b, tensor condition, tensor scores) {
  return apply_as(
      b, CUDNN_DATA_FLOAT,
      (pointwise){CUDNN_POINTWISE_BINARY_SELECT, .x = scores, number(b, UNSEEN), condition});
}

static tensor score(builder *b) {
  tensor scores = pair_up(b, LC_QUERIES, LC_KEYS);
  scores = apply(b, CUDNN_POINTWISE_MUL, scores, number(b, SCALE));
  if (has(b, LC_BIAS)) scores = apply(b, CUDNN_POINTWISE_ADD, scores, operand(b, LC_BIAS));
  if (!has(b, LC_PLACES)) return scores;
  tensor row = index_along(b, CUDNN_DATA_INT32, scores, 2);
  tensor column = index_along(b, CUDNN_DATA_INT32, scores, 3);
  row = apply_in(b, CUDNN_DATA_BOOLEAN, CUDNN_POINTWISE_CMP_LT, row, places(b, LC_QUERY_COUNTS));
  column =
      apply_in(b, CUDNN_DATA_BOOLEAN, CUDNN_POINTWISE_CMP_LT, column, places(b, LC_KEY_COUNTS));
  return keep_where(b, apply_in(b, CUDNN_DATA_BOOLEAN, CUDNN_POINTWISE_LOGICAL_AND, row, column),
                    scores);
}

static tensor hide_later_keys(builder *b, tensor scores) {
  if (b->attention->causality == LC_NOT_CAUSAL) return scores;
  tensor row = index_along(b, CUDNN_DATA_FLOAT, scores, 2);
  tensor column = index_along(b, CUDNN_DATA_FLOAT, scores, 3);
  if (b->attention->causality == LC_ALIGN_LAST) {
    bool varies = has(b, LC_PLACES);
    row = apply_in(b, CUDNN_DATA_INT32, CUDNN_POINTWISE_ADD, row,
                   varies ? places(b, LC_KEY_COUNTS) : number(b, KEY_COUNT));
    row = apply_in(b, CUDNN_DATA_INT32, CUDNN_POINTWISE_SUB, row,
                   varies ? places(b, LC_QUERY_COUNTS) : number(b, QUERY_COUNT));
  }
  return keep_where(b, apply_in(b, CUDNN_DATA_BOOLEAN, CUDNN_POINTWISE_CMP_GE, row, column),
                    scores);
}

static void build_forward(builder *b) {
  tensor scores = hide_later_keys(b, score(b)),
         top = reduce_rows(b, CUDNN_REDUCE_TENSOR_MAX, scores);
  tensor weights =
      apply(b, CUDNN_POINTWISE_EXP, apply(b, CUDNN_POINTWISE_SUB, scores, top), (tensor){0});
  tensor total = reduce_rows(b, CUDNN_REDUCE_TENSOR_ADD, weights);
  tensor logarithm = apply(b, CUDNN_POINTWISE_LOG, total, (tensor){0});
  apply_into(b, (pointwise){CUDNN_POINTWISE_ADD, .x = top, logarithm},
             has(b, LC_STATISTICS) ? operand(b, LC_STATISTICS)
                                   : unstored(b, CUDNN_DATA_FLOAT, top.layout));
  weights = apply_as(b, b->half, (pointwise){CUDNN_POINTWISE_DIV, .x = weights, total});
  tensor values = operand(b, LC_VALUES);
  multiply(b, weights, values, operand(b, LC_ATTENDED), b->query_counts, NULL, b->key_counts);
}

/* Each key's sum over the queries. */
static void pull_to_keys(builder *b, tensor weights, int of_queries, int gradient) {
  tensor by_key = turn(b, b->half, weights, NULL), vectors = operand(b, of_queries);
  multiply(b, by_key, vectors, operand(b, gradient), b->key_counts, NULL, b->query_counts);
}

static void build_backward(builder *b) {
  tensor g = operand(b, LC_COTANGENT);
  tensor sums = reduce_rows(b, CUDNN_REDUCE_TENSOR_ADD,
                            apply(b, CUDNN_POINTWISE_MUL, g, operand(b, LC_ATTENDED)));
  pointwise unchanged = {CUDNN_POINTWISE_MUL, .x = sums, number(b, ONE)};
  sums = apply_into(b, unchanged, scratch_like(b, ROW_SUMS, LC_STATISTICS));

  tensor scores = score(b);
  scores = hide_later_keys(b, apply(b, CUDNN_POINTWISE_SUB, scores, operand(b, LC_STATISTICS)));
  tensor weights = apply(b, CUDNN_POINTWISE_EXP, scores, (tensor){0});
  pull_to_keys(b, weights, LC_COTANGENT, LC_VALUE_GRADIENT);

  tensor pulled = apply(b, CUDNN_POINTWISE_SUB, pair_up(b, LC_COTANGENT, LC_VALUES), sums);
  pulled = apply(b, CUDNN_POINTWISE_MUL, pulled, weights);
  pulled = apply(b, CUDNN_POINTWISE_MUL, pulled, number(b, SCALE));
  pull_to_keys(b, pulled, LC_QUERIES, LC_KEY_GRADIENT);

  tensor keys = turn(b, b->half, b->bound[LC_KEYS], form_of(b, LC_KEYS).starts);
  tensor wide = scratch_like(b, QUERY_SUMS, LC_QUERY_GRADIENT);
  multiply(b, pulled, keys, wide, b->query_counts, NULL, b->key_counts);
  apply_into(b, (pointwise){CUDNN_POINTWISE_IDENTITY, .x = wide}, operand(b, LC_QUERY_GRADIENT));
}

void lc_build_attention(lc_cudnn_graph *graph, const lc_routine *routine) {
  builder b = {graph, &routine->attention, lc_cudnn_type(routine->dtype)};
  if (has(&b, LC_PLACES)) {
    b.query_counts = places(&b, LC_QUERY_COUNTS).descriptor;
    b.key_counts = places(&b, LC_KEY_COUNTS).descriptor;
  }
  (has(&b, LC_COTANGENT) ? build_backward : build_forward)(&b);
}

/* Whole tiles may reach past the last query. */
static size_t bytes_for_sums(const lc_command *command, int64_t width) {
  const int64_t *dim = command->shape.dim;
  size_t bytes = (size_t)((dim[0] + 128) * dim[1] * width) * sizeof(float);
  return command->operands[LC_COTANGENT].data ? (bytes + 255) / 256 * 256 : 0;
}

size_t lc_gpu_attention_scratch(const lc_command *command) {
  return bytes_for_sums(command, 1) + bytes_for_sums(command, command->shape.dim[2]);
}

bool lc_gpu_attend(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands, *table = &operands[LC_PLACES];
  float numbers[] = {command->as.attention.scale, 1, -INFINITY};
  int32_t counts[] = {(int32_t)command->as.attention.queries, (int32_t)command->as.attention.keys};
  void *addresses[BINDING_COUNT] = {
      [SCALE] = numbers, numbers + 1, numbers + 2, counts, counts + 1};
  for (int i = 0; i < LC_ATTENTION_OPERANDS; i++) addresses[i] = operands[i].data;
  for (int row = 0; table->data && row <= LC_STATISTIC_STARTS; row++)
    addresses[FIRST_PLACES + row] = (int32_t *)table->data + row * command->as.attention.pitch;
  if (operands[LC_COTANGENT].data) {
    char *sums =
        (char *)command->scratch + command->scratch_bytes - lc_gpu_attention_scratch(command);
    addresses[ROW_SUMS] = sums;
    addresses[QUERY_SUMS] = sums + bytes_for_sums(command, 1);
  }
  return lc_cudnn_execute(gpu, command, addresses);
}
