/* Steps decoded once for each block, so that the common ones take a few instructions and no call. */
#ifndef LC_ORDERS_CUH
#define LC_ORDERS_CUH

#include "cuda/planes.cuh"
#include "cuda/lines.cuh"

/* Before these come the operations on float32, and then those on float64. */
enum { LOAD_4 = 2 * LC_OP_COUNT, LOAD_8, STORE_4, STORE_8, SUM_FLOAT32, MAX_FLOAT32, UNCOMMON };

/* Addresses are in shared memory. A thread finds its input at a + a_pitch * threadIdx.x, and the
   pitch of a constant is 0. A step with a port or a fold has that as its `b`, and a choice its step. */
struct alignas(16) order {
  uint8_t routine, mode, a_pitch, b_pitch;
  unsigned out, a, b;
};

/* The first step is the highest bit. */
using step_set = unsigned[LC_MAX_STEPS / LC_WARP];

static __shared__ order orders[LC_MAX_STEPS];
/* The steps that each sweep runs for each quad, those it then runs for each line, and its folds. */
static __shared__ struct { step_set of_quads, of_lines, folds; } sweeps[LC_MAX_SWEEPS];

/* The compiler would work the address out again at each use, which is slow in a cluster. */
LC_DEVICE unsigned address_of(const void *shared) {
  unsigned address = (unsigned)__cvta_generic_to_shared(shared);
  asm("" : "+r"(address));
  return address;
}

template <class T> LC_DEVICE T &at_address(unsigned address) {
  return *(T *)__cvta_shared_to_generic(address);
}

/* Longer arithmetic would need the registers that the loop keeps its state in. */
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
  case LC_LOAD: return is_whole_words ? LOAD_4 + wide : UNCOMMON;
  case LC_STORE: return is_whole_words && step.from[0] == step.dtype ? STORE_4 + wide : UNCOMMON;
  case LC_SPREAD: return LC_COPY + wide * LC_OP_COUNT;
  case LC_FOLD:
    if (job.course != LC_ALONG_LINES || step.from[0] != LC_FLOAT32) return UNCOMMON;
    return step.op == LC_SUM_FLOAT ? SUM_FLOAT32 : step.op == LC_MAX_FLOAT ? MAX_FLOAT32 : UNCOMMON;
  case LC_APPLY:
    if (step.compute == LC_FLOAT32 && is_common_step<float>(step)) return step.op;
    if (step.compute == LC_FLOAT64 && is_common_step<double>(step)) return step.op + LC_OP_COUNT;
  }
  return UNCOMMON;
}

LC_DEVICE order order_for(const lc_job &job, const lc_step &step) {
  auto pitch = [&](int k) -> uint8_t { return step.in[k] < LC_FIRST_CONSTANT ? sizeof *cells : 0; };
  const void *b = step.opcode == LC_FOLD                            ? &detail_of(job, step)
                  : step.opcode == LC_LOAD || step.opcode == LC_STORE ? (void *)&port_of(job, step.in[LC_OPERAND_AT])
                  : step.op == LC_WHERE                             ? (void *)&step
                                                                    : &cells[first_cell(step.in[1])];
  return {(uint8_t)routine_of(job, step), step.op, pitch(0), pitch(1),
          address_of(&cells[first_cell(step.slot)]), address_of(&cells[first_cell(step.in[0])]),
          address_of(b)};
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

template <class T> LC_DEVICE lc_quad<T> read(unsigned first, unsigned pitch) {
  uint4 halves[2] = {at_address<uint4>(first + pitch * threadIdx.x)};
  if (sizeof(T) == 8) halves[1] = at_address<uint4>(first + pitch * (threadIdx.x + blockDim.x));
  lc_quad<T> values;
  memcpy(&values, halves, sizeof values);
  return values;
}

template <class T> LC_DEVICE void write(unsigned first, lc_quad<T> values) {
  uint4 halves[2] = {};
  memcpy(halves, &values, sizeof values);
  at_address<uint4>(first + sizeof *cells * threadIdx.x) = halves[0];
  if (sizeof(T) == 8) at_address<uint4>(first + sizeof *cells * (threadIdx.x + blockDim.x)) = halves[1];
}

template <int Op, lc_effort Effort, class T> LC_DEVICE void apply(const order &it) {
  using traits = lc_op_traits<Op>;
  if constexpr (Op == LC_WHERE) {
    const lc_step &step = at_address<lc_step>(it.b);
    write(it.out, lc_compute<Op>(lc_cast<T>(read<bool>(it.a, it.a_pitch)),
                                 lc_as<T>(get(first_cell(step.in[1]), sizeof(T) == 8)),
                                 lc_as<T>(get(first_cell(step.in[2]), sizeof(T) == 8))));
  } else if constexpr (is_common<Op, Effort, T>) {
    lc_quad<T> a = read<T>(it.a, it.a_pitch), b = traits::arity > 1 ? read<T>(it.b, it.b_pitch) : a;
    write(it.out, lc_cast<std::conditional_t<traits::is_test, bool, T>>(lc_compute<Op>(a, b, b)));
  }
}

template <lc_fold_kind Kind> LC_DEVICE void add_to_line(const order &it, int count) {
  auto &sum = at_address<lc_total<Kind>>(it.out + sizeof *cells * threadIdx.x);
  sum = lc_add_quad(sum, at_address<lc_fold>(it.b), read<float>(it.a, it.a_pitch), 0, count);
}

/* Returns false for an uncommon step. Of the lanes of a line, only one `may_store` its values. */
LC_DEVICE bool obey(const order it, const lc_walk &walk, lc_layout layout, const lc_place &place,
                    bool may_store) {
  const lc_port &port = at_address<lc_port>(it.b);
  unsigned routine = it.routine;
  /* A switch becomes a tree of branches, so the commonest go first. */
  if (routine <= LC_MUL) {
    lc_quad<float> a = read<float>(it.a, it.a_pitch), b = read<float>(it.b, it.b_pitch);
    write(it.out, routine == LC_MUL   ? lc_compute<LC_MUL>(a, b, b)
                  : routine == LC_ADD ? lc_compute<LC_ADD>(a, b, b)
                                      : lc_compute<LC_SUB>(a, b, b));
  } else if (routine < LOAD_4) {
#define APPLY(id, name, arity, domain, form, effort, ...) \
  case id: apply<id, effort, float>(it); break; \
  case id + LC_OP_COUNT: apply<id, effort, double>(it); break;
    switch (routine) { LC_OPS(APPLY) }
  } else if (routine == LOAD_4) {
    write(it.out, lc_load<uint32_t>(walk, layout, port, it.mode, place));
  } else if (routine == STORE_4) {
    if (may_store) lc_store(walk, layout, port, it.mode, place, read<uint32_t>(it.a, it.a_pitch));
  } else if (routine == SUM_FLOAT32) {
    add_to_line<LC_SUM_FLOAT>(it, place.count);
  } else if (routine == LOAD_8) {
    write(it.out, lc_load<uint64_t>(walk, layout, port, it.mode, place));
  } else if (routine == STORE_8) {
    if (may_store) lc_store(walk, layout, port, it.mode, place, read<uint64_t>(it.a, it.a_pitch));
  } else if (routine == MAX_FLOAT32) {
    add_to_line<LC_MAX_FLOAT>(it, place.count);
  }
  return routine != UNCOMMON;
}

static_assert(LC_ADD < LC_MUL && LC_SUB < LC_MUL && LC_MUL == 2, "obey takes these three at once");

#endif
