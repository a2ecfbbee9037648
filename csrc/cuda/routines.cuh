/* How the interpreter runs the common steps: in a few instructions a quad, and with no call. */
#ifndef LC_ROUTINES_CUH
#define LC_ROUTINES_CUH

#include <cuda_pipeline.h>

#include "cuda/orders.cuh"
#include "cuda/steps.cuh"

template <int Op, lc_effort Effort, class T>
LC_DEVICE void apply(unsigned at, unsigned number, const order &it, const hand &held) {
  using traits = lc_op_traits<Op>;
  home out = {it.out}, a = {it.a, it.a_pitch}, b = {it.b, it.b_pitch};
  if constexpr (Op == LC_WHERE) {
    home c = home_of(job_at(at), step_of(job_at(at), number).in[2]);
    EACH_IN(held) out.write(u, lc_compute<Op>(lc_cast<T>(a.read<bool>(u)), b.read<T>(u), c.read<T>(u)));
  } else if constexpr (is_common<Op, Effort, T>) {
    EACH_IN(held) {
      lc_quad<T> x = a.read<T>(u), y = traits::arity > 1 ? b.read<T>(u) : x;
      out.write(u, lc_cast<std::conditional_t<traits::is_test, bool, T>>(lc_compute<Op>(x, y, y)));
    }
  }
}

/* Elements go straight to shared memory, so that any number can be on their way at once. */
template <class T> LC_DEVICE void load(const lc_walk &walk, const order &it, const hand &held) {
  constexpr int PLANES = sizeof(T) / 4, PER_CELL = LC_QUAD / PLANES;
  const lc_port &port = at_address<lc_port>(it.b);
  const T *from = (const T *)port.data + lc_offset(walk, walk.layout, port, held.first);
  home out = {it.out};
  int64_t gap = held.gap * port.stride[0];
  if (it.mode == LC_PORT_UNIFORM) {
    T value = held.first.count > 0 ? *from : T();
    EACH_IN(held) out.write<T>(u, {{value, value, value, value}});
  } else {
    EACH_IN(held) {
      if (it.mode == LC_PORT_PACKED && held.count(u) == LC_QUAD) {
        for (int i = 0; i < PLANES; i++)
          __pipeline_memcpy_async(&at_address<T>(out.cell(u * PLANES + i)), from + i * PER_CELL, sizeof *cells);
      } else {
        int64_t spacing = lc_spacing(walk.layout, port);
#pragma unroll
        for (int k = 0; k < LC_QUAD; k++)
          if (k < held.count(u))
            __pipeline_memcpy_async(&at_address<T>(out.cell(u * PLANES + k / PER_CELL)) + k % PER_CELL,
                                    from + k * spacing, sizeof(T));
      }
      from += gap;
    }
  }
  if (!it.a_pitch) return;
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

template <class T> LC_DEVICE void store(const lc_walk &walk, const order &it, const hand &held) {
  const lc_port &port = at_address<lc_port>(it.b);
  if (!port.data) return;
  T *to = (T *)port.data + lc_offset(walk, walk.layout, port, held.first);
  int64_t gap = held.gap * port.stride[0], spacing = lc_spacing(walk.layout, port);
  EACH_IN(held) {
    lc_store_pack(to, home{it.a, it.a_pitch}.read<T>(u),
                  it.mode == LC_PORT_PACKED && held.count(u) == LC_QUAD, held.count(u), spacing);
    to += gap;
  }
}

template <class T> LC_DEVICE void spread(const order &it, const hand &held) {
  lc_quad<T> value = home{it.a}.read<T>(0);
  EACH_IN(held) home{it.out}.write(u, value);
}

template <lc_fold_kind Kind, class T> LC_DEVICE void add(const order &it, const hand &held) {
  lc_total<Kind> sum = total_in<Kind>({it.out});
  EACH_IN(held) sum = lc_add_quad(sum, at_address<lc_fold>(it.b), home{it.a, it.a_pitch}.read<T>(u), 0, held.count(u));
  total_in<Kind>({it.out}) = sum;
}

/* `position` is the place in a line, or the number of a tile. Of the lanes of a line, only one
   `may_store` its values. */
LC_DEVICE void obey(unsigned at, const lc_walk &walk, unsigned number, const order &it,
                    const hand &held, int64_t position, bool may_store) {
  /* A switch becomes a tree of branches, so the commonest go first. */
  if (it.routine == LC_MUL) return apply<LC_MUL, LC_LIGHT, float>(at, number, it, held);
  if (it.routine == LOAD_4) return load<uint32_t>(walk, it, held);
  if (it.routine == LC_ADD) return apply<LC_ADD, LC_LIGHT, float>(at, number, it, held);
#define APPLY(id, name, arity, domain, form, effort, ...) \
  case id: return apply<id, effort, float>(at, number, it, held); \
  case id + LC_OP_COUNT: return apply<id, effort, double>(at, number, it, held);
  switch (it.routine) {
    LC_OPS(APPLY)
  case LOAD_8: return load<uint64_t>(walk, it, held);
  case STORE_4: return may_store ? store<uint32_t>(walk, it, held) : void();
  case STORE_8: return may_store ? store<uint64_t>(walk, it, held) : void();
  case SPREAD_4: return spread<uint32_t>(it, held);
  case SPREAD_8: return spread<uint64_t>(it, held);
  case SUM_4: return add<LC_SUM_FLOAT, float>(it, held);
  case SUM_8: return add<LC_SUM_FLOAT, double>(it, held);
  case MAX_4: return add<LC_MAX_FLOAT, float>(it, held);
  case APPLY_ANY: return apply_any(at, number, held.size);
  case ADD_ANY: return add_any(at, number, position, held);
  case FOLD_TILE: return fold_tile(at, number, (unsigned)position);
  default:
    if (may_store || step_of(job_at(at), number).opcode != LC_STORE) access_any(at, number, held);
  }
}

#endif
