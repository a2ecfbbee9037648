/* How the interpreter runs the common steps: in a few instructions a quad, and with no call. */
#ifndef LC_COMMON_STEPS_CUH
#define LC_COMMON_STEPS_CUH

#include <type_traits>

#include "cuda/common/fold_lines.cuh"
#include "cuda/interpreter/async_copy.cuh"
#include "cuda/interpreter/decode.cuh"

template <int Op, class T>
LC_DEVICE void apply(const lc_job &job, unsigned number, const order &it, const hand &held) {
  using traits = lc_op_traits<Op>;
  home out = {it.out}, a = {it.a, it.a_pitch}, b = {it.b, it.b_pitch};
  if constexpr (Op == LC_WHERE) {
    home c = home_of(job, step_of(job, number).in[2]);
    EACH_IN(held)
    out.write(u, lc_compute<Op>(lc_cast<T>(a.read<bool>(u)), b.read<T>(u), c.read<T>(u)));
  } else if constexpr ((sizeof(T) == 4 ? LC_COMMON_ON_FLOAT32 : LC_COMMON_ON_FLOAT64) >> Op & 1) {
    EACH_IN(held) {
      lc_quad<T> x = a.read<T>(u), y = traits::arity > 1 ? b.read<T>(u) : x;
      out.write(u, lc_cast<std::conditional_t<traits::is_test, bool, T>>(lc_compute<Op>(x, y, y)));
    }
  }
}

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
          lc_fetch(at_address<uint4>(out.cell(u * PLANES + i)), (const uint4 *)from + i);
      } else {
        int64_t spacing = lc_spacing(walk.layout, port);
#pragma unroll
        for (int k = 0; k < LC_QUAD; k++)
          if (k < held.count(u))
            lc_fetch((&at_address<T>(out.cell(u * PLANES + k / PER_CELL)))[k % PER_CELL],
                     from + k * spacing);
      }
      from += gap;
    }
  }
  if (it.a_pitch) lc_await_fetches();
}

template <class T>
LC_DEVICE void store(const lc_walk &walk, const order &it, const hand &held, bool may_store) {
  const lc_port &port = at_address<lc_port>(it.b);
  if (!port.data || !may_store) return;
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
  EACH_IN(held)
  sum = lc_add_quad(sum, at_address<lc_fold>(it.b), home{it.a, it.a_pitch}.read<T>(u), 0,
                    held.count(u));
  total_in<Kind>({it.out}) = sum;
}

/* Returns false for an uncommon step. Of the lanes of a line, only one `may_store` its values. */
LC_DEVICE bool obey(const lc_job &job, unsigned number, const order &it, const hand &held,
                    bool may_store) {
#define APPLY(id, ...) \
  case id: apply<id, float>(job, number, it, held); break; \
  case id + LC_OP_COUNT: apply<id, double>(job, number, it, held); break;
  /* A switch becomes a tree of branches, so the commonest go first. */
  if (it.routine == LC_MUL) apply<LC_MUL, float>(job, number, it, held);
  else if (it.routine == LC_LOAD_4) load<uint32_t>(job.walk, it, held);
  else if (it.routine == LC_ADD) apply<LC_ADD, float>(job, number, it, held);
  else switch (it.routine) {
      LC_OPS(APPLY)
    case LC_LOAD_8: load<uint64_t>(job.walk, it, held); break;
    case LC_STORE_4: store<uint32_t>(job.walk, it, held, may_store); break;
    case LC_STORE_8: store<uint64_t>(job.walk, it, held, may_store); break;
    case LC_SPREAD_4: spread<uint32_t>(it, held); break;
    case LC_SPREAD_8: spread<uint64_t>(it, held); break;
    case LC_SUM_4: add<LC_SUM_SINGLE, float>(it, held); break;
    case LC_SUM_8: add<LC_SUM_DOUBLE, double>(it, held); break;
    case LC_SQUARES_4: add<LC_SQUARES_SINGLE, float>(it, held); break;
    case LC_SQUARES_8: add<LC_SQUARES_DOUBLE, double>(it, held); break;
    case LC_MAX_4: add<LC_MAX_FLOAT, float>(it, held); break;
    case LC_MAX_8: add<LC_MAX_FLOAT, double>(it, held); break;
    default: return false;
    }
  return true;
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_line(const lc_job &job, const lc_step &step, const lc_lane &lane) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const lc_fold &fold = detail_of(job, step).fold;
  unsigned results = step.in[LC_OPERAND_AT];
  home slot = home_of(job, step.slot);
  auto total = lc_join_lanes(total_in<Kind>(slot), lines.inner > 1, lines.lane_bits,
                             &at_address<lc_total<Kind>>(home_of(job, job.slots).address));
  lc_deliver(lines, lane, fold, total, lines.length, port_of(job, results).data,
             port_of(job, results + 1).data);
  if (job.sweeps == 1) return;
  lc_scalar result = lc_result_of(fold, total, lines.length);
  lc_by_width(fold.to,
              [&](auto zero) { slot.write(0, lc_repeat<decltype(zero), LC_QUAD>(result)); });
}

#endif
