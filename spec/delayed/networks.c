/* The commands of networks, term by term. Their plan is the routine itself. */
#include <math.h>

#include "delayed.h"

static double load(const lc_operand *operand, int64_t at) {
  return lc_load_float(operand->data, operand->dtype, at);
}

static void store(const lc_operand *operand, int64_t at, double value) {
  lc_store_float(operand->data, operand->dtype, at, value);
}

static double *new_sums(const lc_operand *operand) {
  return delayed_new((size_t)operand->stride[0] * sizeof(double));
}

static void store_sums(const lc_operand *operand, double *sums) {
  for (int64_t i = 0; i < operand->stride[0]; i++) store(operand, i, sums[i]);
  free(sums);
}

static void linear(const lc_command *command) {
  const lc_operand *out = command->operands, *a = out + 1, *b = out + 2;
  const int64_t *dim = command->shape.dim;
  for (int64_t i = 0; i < dim[0]; i++)
    for (int64_t j = 0; j < dim[1]; j++) {
      double sum = load(out + 3, j);
      for (int64_t k = 0; k < dim[2]; k++)
        sum += load(a, i * a->stride[0] + k * a->stride[1]) *
               load(b, k * b->stride[0] + j * b->stride[1]);
      store(out, i * dim[1] + j, sum);
    }
}

static int64_t coordinates_of(const lc_strided *layout, int64_t number, int64_t *coordinates) {
  int64_t at = 0;
  for (int64_t d = layout->ndim - 1; d >= 0; number /= layout->dim[d--])
    at += (coordinates[d] = number % layout->dim[d]) * layout->stride[d];
  return at;
}

static void convolve(const lc_command *command, const lc_convolution *c) {
  const lc_strided *y = c->operands, *x = y + 1, *w = y + 2;
  const lc_operand *operands = command->operands;
  int64_t taps = operands[2].stride[0] / w->dim[0], each = w->dim[0] * w->dim[1] / x->dim[1];
  double *sums = new_sums(&operands[c->written]);
  for (int64_t i = 0, place[5] = {0}, tap[5] = {0}, at[3]; i < operands->stride[0]; i++) {
    at[0] = coordinates_of(y, i, place);
    for (int64_t k = 0; k < taps; k++) {
      bool is_inside = true;
      at[2] = coordinates_of(w, place[1] * taps + k, tap);
      at[1] = place[0] * x->stride[0] + (place[1] / each * w->dim[1] + tap[1]) * x->stride[1];
      for (int d = 2; d < x->ndim; d++) {
        int64_t own = place[d] * c->stride[d - 2] + tap[d] * c->dilation[d - 2] - c->padding[d - 2];
        is_inside &= own >= 0 && own < x->dim[d];
        at[1] += own * x->stride[d];
      }
      int64_t a = (c->written + 1) % 3, b = (c->written + 2) % 3;
      if (is_inside) sums[at[c->written]] += load(&operands[a], at[a]) * load(&operands[b], at[b]);
    }
  }
  store_sums(&operands[c->written], sums);
}

/* One query of one head. */
typedef struct {
  const lc_command *command;
  const lc_attention *attention;
  int64_t row, head, query, queries, keys;
  double *sums[LC_ATTENTION_OPERANDS];
} query;

static int64_t listed(const query *q, int list) {
  const int32_t *places = (const int32_t *)q->command->operands[LC_PLACES].data;
  if (!places) abort();
  return places[list * q->command->as.attention.pitch + q->row];
}

/* The bias has the key in place of a width. */
static int64_t place_of(const query *q, int operand, int64_t key, int64_t i) {
  const lc_strided *own = &q->attention->operands[operand];
  bool is_of_keys = operand == LC_KEYS || operand == LC_VALUES || operand > LC_QUERY_GRADIENT;
  int list = operand == LC_STATISTICS ? LC_STATISTIC_STARTS : LC_QUERY_STARTS + is_of_keys;
  return (q->attention->is_packed ? listed(q, list) : q->row % own->dim[0] * own->stride[0]) +
         q->head * own->dim[1] / q->attention->operands[LC_QUERIES].dim[1] * own->stride[1] +
         (is_of_keys ? key : q->query % own->dim[2]) * own->stride[2] + i;
}

static double value(const query *q, int operand, int64_t key, int64_t i) {
  return load(&q->command->operands[operand], place_of(q, operand, key, i));
}

static double dot(const query *q, int a, int b, int64_t key) {
  double sum = 0;
  for (int64_t i = 0; i < q->attention->operands[a].dim[3]; i++)
    sum += value(q, a, key, i) * value(q, b, key, i);
  return sum;
}

static void add_to(const query *q, int target, double factor, int source, int64_t key) {
  if (!q->sums[target]) abort();
  for (int64_t i = 0; i < q->attention->operands[source].dim[3]; i++)
    q->sums[target][place_of(q, target, key, i)] += factor * value(q, source, key, i);
}

static double score(const query *q, int64_t key) {
  int64_t causality = q->attention->causality;
  if (causality && key > q->query + (causality == LC_ALIGN_LAST ? q->keys - q->queries : 0))
    return -INFINITY;
  return dot(q, LC_QUERIES, LC_KEYS, key) * q->command->as.attention.scale +
         (q->command->operands[LC_BIAS].data ? value(q, LC_BIAS, 0, key) : 0);
}

static void attend_forward(const query *q) {
  double top = -INFINITY, total = 0;
  for (int64_t key = 0; key < q->keys; key++) top = fmax(top, score(q, key));
  for (int64_t key = 0; top > -INFINITY && key < q->keys; key++) total += exp(score(q, key) - top);
  for (int64_t key = 0; top > -INFINITY && key < q->keys; key++)
    add_to(q, LC_ATTENDED, exp(score(q, key) - top) / total, LC_VALUES, key);
  if (q->sums[LC_STATISTICS])
    q->sums[LC_STATISTICS][place_of(q, LC_STATISTICS, 0, 0)] = top + log(total);
}

static void attend_backward(const query *q) {
  double sum = dot(q, LC_COTANGENT, LC_ATTENDED, 0);
  for (int64_t key = 0; key < q->keys; key++) {
    double weight = exp(score(q, key) - value(q, LC_STATISTICS, 0, 0));
    double pulled =
        weight * (dot(q, LC_COTANGENT, LC_VALUES, key) - sum) * q->command->as.attention.scale;
    add_to(q, LC_VALUE_GRADIENT, weight, LC_COTANGENT, key);
    add_to(q, LC_KEY_GRADIENT, pulled, LC_QUERIES, key);
    add_to(q, LC_QUERY_GRADIENT, pulled, LC_KEYS, key);
  }
}

static void attend(const lc_command *command, const lc_attention *attention) {
  const lc_operand *operands = command->operands;
  const int64_t *dim = attention->operands[LC_QUERIES].dim;
  query q = {command, attention};
  for (int i = 0; i < command->count; i++)
    if (operands[i].written) q.sums[i] = new_sums(&operands[i]);
  for (q.row = 0; q.row < dim[0]; q.row++) {
    bool varies = operands[LC_PLACES].data;
    q.queries = varies ? listed(&q, LC_QUERY_COUNTS) : command->as.attention.queries;
    q.keys = varies ? listed(&q, LC_KEY_COUNTS) : command->as.attention.keys;
    for (q.head = 0; q.head < dim[1]; q.head++)
      for (q.query = 0; q.query < q.queries; q.query++)
        (operands[LC_COTANGENT].data ? attend_backward : attend_forward)(&q);
  }
  for (int i = 0; i < command->count; i++)
    if (q.sums[i]) store_sums(&operands[i], q.sums[i]);
}

static void adam(const lc_command *command, const lc_operand *own) {
  const double *betas = command->as.adam.betas;
  const lc_operand *master = own[LC_MASTER].data ? &own[LC_MASTER] : own;
  double factors[3];
  for (int row = 0; row < 3; row++)
    factors[row] = load(command->operands, row * command->shape.dim[0] + own->value.i);
  for (int64_t i = 0; i < own->stride[0]; i++) {
    double p = load(own, i), g = load(&own[LC_GRADIENT], i);
    double mean = load(&own[LC_FIRST_MOMENT], i) * betas[0] + g * (1 - betas[0]);
    double square = load(&own[LC_SECOND_MOMENT], i) * betas[1] + g * g * (1 - betas[1]);
    store(own, i, load(master, i));
    p = load(own, i) == p ? load(master, i) : p;
    store(master, i,
          p * factors[LC_KEPT_SHARE] -
              mean * factors[LC_STEP_SIZE] /
                  (sqrt(square) / factors[LC_ROOT_CORRECTION] + command->as.adam.eps));
    store(own, i, load(master, i));
    store(&own[LC_FIRST_MOMENT], i, mean);
    store(&own[LC_SECOND_MOMENT], i, square);
  }
}

bool delayed_run_network(const lc_command *command) {
  const lc_routine *routine = command->code;
  switch (command->kind) {
  case LC_LINEAR: linear(command); return true;
  case LC_CONVOLVE: convolve(command, &routine->convolution); return true;
  case LC_ATTEND: attend(command, &routine->attention); return true;
  case LC_ADAM:
    for (int i = 1; i < command->count; i += LC_ADAM_OPERANDS) adam(command, &command->operands[i]);
    return true;
  default: return false;
  }
}
