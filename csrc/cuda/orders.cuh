/* Steps as the interpreter decodes them, once for each block. */
#ifndef LC_ORDERS_CUH
#define LC_ORDERS_CUH

#include "cuda/planes.cuh"

/* Before these come the operations on float32, and then those on float64. */
enum {
  LOAD_4 = 2 * LC_OP_COUNT, LOAD_8, STORE_4, STORE_8, SPREAD_4, SPREAD_8, SUM_4, SUM_8, MAX_4,
  APPLY_ANY, ACCESS_ANY, ADD_ANY, FOLD_TILE
};

/* A step with a port or a fold has the address of that as its `b`. A load that another follows has
   no `a_pitch`, and leaves the waiting to that one. */
struct alignas(16) order {
  uint8_t routine, mode, a_pitch, b_pitch;
  unsigned out, a, b;
};

/* The first step is the highest bit. */
using step_set = unsigned[LC_MAX_STEPS / LC_WARP];

static __shared__ order orders[LC_MAX_STEPS];
/* The steps that each sweep runs for each quad, those it then runs for each line, and its folds. */
static __shared__ struct { step_set of_quads, of_lines, folds; } sweeps[LC_MAX_SWEEPS];

/* The rest take long enough for a call not to matter. */
template <int Op, lc_effort Effort, class T>
constexpr bool is_common =
    LC_COMPUTES_IN(lc_op_traits<Op>::domain, T) && Op != LC_CLAMP &&
    (Effort == LC_LIGHT || Op == LC_DIV || Op == LC_SQRT ||
     (sizeof(T) == 4 && (Op == LC_EXP || Op == LC_LOG || Op == LC_TANH)));

template <class T> LC_DEVICE bool is_common_step(const lc_step &step) {
#define COMMON_BIT(id, name, arity, domain, form, effort, ...) \
  | (uint64_t)is_common<id, effort, T> << (id)
  unsigned op = step.op, compute = step.compute;
  return (0 LC_OPS(COMMON_BIT)) >> op & 1 && step.from[0] == (op == LC_WHERE ? LC_BOOL : compute) &&
         (!lc_takes<2>(op) || step.from[1] == compute) &&
         (!lc_takes<3>(op) || step.from[2] == compute);
}

LC_DEVICE unsigned routine_of(const lc_job &job, const lc_step &step) {
  bool wide = lc_has_width<8>(step.dtype), is_whole_words = wide || lc_has_width<4>(step.dtype);
  switch (step.opcode) {
  case LC_LOAD: return is_whole_words ? LOAD_4 + wide : ACCESS_ANY;
  case LC_STORE: return is_whole_words && step.from[0] == step.dtype ? STORE_4 + wide : ACCESS_ANY;
  case LC_SPREAD: return SPREAD_4 + wide;
  case LC_FOLD:
    if (job.course == LC_ALONG_ROWS) return FOLD_TILE;
    if (step.op == LC_SUM_FLOAT) return SUM_4 + lc_has_width<8>(step.from[0]);
    return step.op == LC_MAX_FLOAT && step.from[0] == LC_FLOAT32 ? MAX_4 : ADD_ANY;
  case LC_APPLY:
    if (step.compute == LC_FLOAT32 && is_common_step<float>(step)) return step.op;
    if (step.compute == LC_FLOAT64 && is_common_step<double>(step)) return step.op + LC_OP_COUNT;
    return APPLY_ANY;
  default: return step.opcode == LC_COMPARE ? APPLY_ANY : ACCESS_ANY;
  }
}

/* A program never ends with a load. */
LC_DEVICE order order_for(const lc_job &job, const lc_step &step) {
  home a = home_of(job, step.in[0]), b = home_of(job, step.in[1]);
  if (step.opcode == LC_FOLD) b.address = address_of(&detail_of(job, step));
  else if (step.opcode != LC_APPLY) b.address = address_of(&port_of(job, step.in[LC_OPERAND_AT]));
  const lc_step &next = (&step)[step.opcode == LC_LOAD];
  if (step.opcode == LC_LOAD)
    a.pitch = next.opcode != LC_LOAD || next.sweeps != step.sweeps || next.dtype != step.dtype;
  return {(uint8_t)routine_of(job, step), step.op, (uint8_t)a.pitch, (uint8_t)b.pitch,
          home_of(job, step.slot).address, a.address, b.address};
}

/* The whole block calls it, and must then wait for itself. */
LC_DEVICE void decode(const lc_job &job) {
  unsigned constants = (job.at.details - job.at.constants) / sizeof(lc_scalar);
  for (unsigned i = threadIdx.x; i < constants; i += blockDim.x)
    (lc_pack<uint64_t, 2> &)cells[i] =
        lc_repeat<uint64_t, 2>(section<lc_scalar>(job, job.at.constants, i));
  for (unsigned i = threadIdx.x; i - i % LC_WARP < job.length; i += blockDim.x) {
    const lc_step &step = step_of(job, i < job.length ? i : 0);
    if (i < job.length) orders[i] = order_for(job, step);
    auto steps_that = [&](bool pass) { return __brev(__ballot_sync(~0u, i < job.length && pass)); };
    unsigned of_lines = steps_that(step.sweeps & LC_PER_LINE),
             folds = steps_that(step.opcode == LC_FOLD);
    for (unsigned sweep = 0; sweep < (job.sweeps & ~LC_PER_LINE); sweep++) {
      unsigned all = steps_that(step.sweeps >> sweep & 1);
      if (i % LC_WARP != 0) continue;
      sweeps[sweep].of_quads[i / LC_WARP] = all & ~of_lines;
      sweeps[sweep].of_lines[i / LC_WARP] = all & of_lines;
      sweeps[sweep].folds[i / LC_WARP] = all & folds;
    }
  }
}

template <class Body> LC_DEVICE void for_steps(const step_set &set, unsigned length, Body body) {
  unsigned list = address_of(orders);
#pragma unroll 1
  for (unsigned first = 0; first < length; first += LC_WARP) {
#pragma unroll 1
    for (unsigned left = set[first / LC_WARP]; left;) {
      unsigned place = __clz(left);
      left ^= 0x80000000 >> place;
      body(first + place, order(at_address<order>(list + (first + place) * sizeof(order))));
    }
  }
}

#endif
