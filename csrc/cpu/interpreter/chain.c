#include "cpu/interpreter/chain.h"

#define REGISTERS 8

/* X(name, what the held value `a` becomes, given the link's own value `b`) */
#define LINKS(X) \
  X(TAKE, b) \
  X(PLUS, a + b) \
  X(TIMES, (a) * (b)) \
  X(MINUS, a - b) \
  X(FROM, b - a) \
  X(OVER, a / b) \
  X(UNDER, b / a)

/* Each has a second kind, for a uniform value. */
#define KINDS(name, ...) name, name##_UNIFORM,
enum { LINKS(KINDS) ROOT, GIVE };

static int kind_for(lc_op op, bool holds_second) {
  switch (op) {
  case LC_ADD: return PLUS;
  case LC_MUL: return TIMES;
  case LC_SUB: return holds_second ? FROM : MINUS;
  case LC_DIV: return holds_second ? UNDER : OVER;
  case LC_SQRT: return ROOT;
  default: return -1;
  }
}

static bool can_chain(const lc_step *step) {
  return step->opcode == LC_APPLY && kind_for(step->op, false) >= 0 &&
         (step->dtype == LC_FLOAT32 || step->dtype == LC_FLOAT64) && step->compute == step->dtype &&
         step->from[0] == step->dtype && (step->op == LC_SQRT || step->from[1] == step->dtype);
}

/* One operation alone is faster in a loop of its own. */
void lc_plan_chains(const lc_program *program, uint8_t *roles) {
  int giver[LC_MAX_SLOTS], readers[LC_MAX_STEPS], chained = 0;
  for (int i = 0; i < program->length; i++) {
    const lc_step *step = &program->steps[i];
    for (int k = 0; k < lc_input_count(step); k++)
      if (step->in[k] < LC_FIRST_CONSTANT) readers[giver[step->in[k]]]++;
    if (!lc_is_write(step)) giver[step->slot] = i;
    readers[i] = 0;
    chained += roles[i] = can_chain(step);
  }
  for (int i = 0; i < program->length; i++)
    roles[i] = !roles[i] || chained < 2 ? LC_UNCHAINED : readers[i] == 1 ? LC_PASSING : LC_CHAINED;
}

static void add_link(lc_chain *chain, int kind, lc_chain_input with) {
  struct lc_chain_link *link = &chain->links[chain->length++];
  *link = (struct lc_chain_link){kind + with.is_uniform, {(char *)with.data}};
  if (with.is_uniform) link->value = *(const lc_scalar *)with.data;
}

void lc_extend_chain(lc_chain *chain, const lc_step *step, lc_role role, char *out,
                     const lc_chain_input *in, int64_t count) {
  if (chain->dtype != step->dtype || chain->count != count || chain->length + 3 > LC_MOST_LINKS)
    lc_run_chain(chain);
  const void *held = chain->length > 0 ? chain->links[chain->length - 1].data : NULL;
  bool is_unary = step->op == LC_SQRT, holds_second = in[1].data == held || in[0].is_uniform;
  if (in[holds_second].data != held) add_link(chain, TAKE, in[holds_second]);
  else chain->length -= chain->last == LC_PASSING;
  add_link(chain, kind_for(step->op, holds_second),
           is_unary ? (lc_chain_input){0} : in[!holds_second]);
  add_link(chain, GIVE, (lc_chain_input){out});
  chain->dtype = step->dtype;
  chain->count = count;
  chain->last = role;
}

#define EACH_REGISTER _Pragma("GCC unroll 8") for (int r = 0; r < registers; r++)
#define CASES(name, result) \
  case name: \
    own = (vector *)(link->data + at); \
    EACH_REGISTER { \
      vector a = held[r], b = own[r]; \
      (void)a; \
      held[r] = result; \
    } \
    break; \
  case name##_UNIFORM: \
    EACH_REGISTER { \
      vector a = held[r], b = *(const T *)&link->value - (vector){0}; \
      (void)a; \
      held[r] = result; \
    } \
    break;

/* Takes so many registers of values through all the links, for as long as there are enough left. */
#define SWEEP(Type, lanes, how_many) \
  for (; at + sizeof(Type) * (lanes) * (how_many) <= end; \
       at += sizeof(Type) * (lanes) * (how_many)) { \
    typedef Type T; \
    typedef T vector __attribute__((vector_size(sizeof(T) * (lanes)), aligned(sizeof(T)))); \
    enum { registers = (how_many) }; \
    vector held[registers] = {0}, *own; \
    for (const struct lc_chain_link *link = chain->links; link < last; link++) { \
      switch (link->kind) { \
        LINKS(CASES) \
      case ROOT: \
        EACH_REGISTER { \
          vector root, square = held[r]; \
          for (size_t i = 0; i < (lanes); i++) root[i] = sqrt(square[i]); \
          held[r] = root; \
        } \
        break; \
      case GIVE: \
        own = (vector *)(link->data + at); \
        EACH_REGISTER own[r] = held[r]; \
        break; \
      default: __builtin_unreachable(); \
      } \
    } \
  }
#define SWEEPS(Type, size) \
  { \
    size_t at = 0, end = (size_t)chain->count * sizeof(Type); \
    SWEEP(Type, (size) / sizeof(Type), REGISTERS) \
    SWEEP(Type, (size) / sizeof(Type), 1) \
    SWEEP(Type, 16 / sizeof(Type), 1) \
    SWEEP(Type, 1, 1) \
  }
#define DEFINE_RUN(name, attributes, size) \
  attributes static void name(const lc_chain *chain) { \
    const struct lc_chain_link *last = chain->links + chain->length; \
    if (chain->dtype == LC_FLOAT32) SWEEPS(float, size) \
    else SWEEPS(double, size) \
  }

/* Clones would not do, since the size of a vector is in its type. */
DEFINE_RUN(run, , 16)
#ifdef __x86_64__
DEFINE_RUN(run_with_avx2, __attribute__((target("avx2"))), 32)
DEFINE_RUN(run_with_avx512, __attribute__((target("avx512f"))), 64)
#define WIDEST_RUN \
  (__builtin_cpu_supports("avx512f") ? run_with_avx512 \
   : __builtin_cpu_supports("avx2")  ? run_with_avx2 \
                                     : run)
#else
#define WIDEST_RUN run
#endif

void lc_run_chain(lc_chain *chain) {
  if (chain->length > 0) WIDEST_RUN(chain);
  chain->length = 0;
}
