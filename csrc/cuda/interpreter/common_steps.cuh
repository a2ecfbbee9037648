/* How the interpreter runs the common steps: in a few instructions a vec4, and with no call. */
#ifndef LC_COMMON_STEPS_CUH
#define LC_COMMON_STEPS_CUH

#include <type_traits>

#include "cuda/common/async_copy.cuh"
#include "cuda/common/fold_lines.cuh"
#include "cuda/interpreter/decode.cuh"

template <int Op, class T>
LC_DEVICE void apply(const lc_job &job, unsigned number, const instruction &it,
                     const thread_chunk &chunk) {
  using traits = lc_op_traits<Op>;
  location out = {it.out}, a = {it.a, it.a_pitch}, b = {it.b, it.b_pitch};
  if constexpr (Op == LC_WHERE) {
    location c = location_of(job, step_of(job, number).in[2]);
    EACH_IN(chunk)
    out.write(u, lc_compute<Op>(lc_cast<T>(a.read<bool>(u)), b.read<T>(u), c.read<T>(u)));
  } else if constexpr ((sizeof(T) == 4 ? LC_COMMON_ON_FLOAT32 : LC_COMMON_ON_FLOAT64) >> Op & 1) {
    EACH_IN(chunk) {
      lc_vec4<T> x = a.read<T>(u), y = traits::arity > 1 ? b.read<T>(u) : x;
      out.write(u, lc_cast<std::conditional_t<traits::is_test, bool, T>>(lc_compute<Op>(x, y, y)));
    }
  }
}

template <class T>
LC_DEVICE void load(const lc_walk &walk, const instruction &it, const thread_chunk &chunk) {
  constexpr int PLANES = sizeof(T) / 4, PER_CELL = LC_VEC4 / PLANES;
  const lc_accessor &accessor = at_address<lc_accessor>(it.b);
  const T *from = (const T *)accessor.data + lc_offset(walk, walk.layout, accessor, chunk.first);
  location out = {it.out};
  int64_t gap = chunk.gap * accessor.stride[0];
  if (it.mode == LC_UNIFORM) {
    T value = chunk.first.count > 0 ? *from : T();
    EACH_IN(chunk) out.write<T>(u, {{value, value, value, value}});
  } else {
    EACH_IN(chunk) {
      if (it.mode == LC_PACKED && chunk.count(u) == LC_VEC4) {
        for (int i = 0; i < PLANES; i++)
          lc_fetch(at_address<uint4>(out.cell(u * PLANES + i)), (const uint4 *)from + i);
      } else {
        int64_t spacing = lc_spacing(walk.layout, accessor);
#pragma unroll
        for (int k = 0; k < LC_VEC4; k++)
          if (k < chunk.count(u))
            lc_fetch((&at_address<T>(out.cell(u * PLANES + k / PER_CELL)))[k % PER_CELL],
                     from + k * spacing);
      }
      from += gap;
    }
  }
  if (it.a_pitch) lc_await_fetches();
}

template <class T>
LC_DEVICE void store(const lc_walk &walk, const instruction &it, const thread_chunk &chunk,
                     bool may_store) {
  const lc_accessor &accessor = at_address<lc_accessor>(it.b);
  if (!accessor.data || !may_store) return;
  T *to = (T *)accessor.data + lc_offset(walk, walk.layout, accessor, chunk.first);
  int64_t gap = chunk.gap * accessor.stride[0], spacing = lc_spacing(walk.layout, accessor);
  EACH_IN(chunk) {
    lc_store_pack(to, location{it.a, it.a_pitch}.read<T>(u),
                  it.mode == LC_PACKED && chunk.count(u) == LC_VEC4, chunk.count(u), spacing);
    to += gap;
  }
}

template <class T> LC_DEVICE void spread(const instruction &it, const thread_chunk &chunk) {
  lc_vec4<T> value = location{it.a}.read<T>(0);
  EACH_IN(chunk) location{it.out}.write(u, value);
}

template <lc_fold_kind Kind, class T>
LC_DEVICE void add(const instruction &it, const thread_chunk &chunk) {
  lc_total<Kind> sum = total_in<Kind>({it.out});
  EACH_IN(chunk)
  sum = lc_add_vec4(sum, at_address<lc_fold>(it.b), location{it.a, it.a_pitch}.read<T>(u), 0,
                    chunk.count(u));
  total_in<Kind>({it.out}) = sum;
}

/* Returns false for an uncommon step. Of the lanes of a line, only one `may_store` its values. */
LC_DEVICE bool run_common(const lc_job &job, unsigned number, const instruction &it,
                          const thread_chunk &chunk, bool may_store) {
#define APPLY(id, ...) \
  case id: apply<id, float>(job, number, it, chunk); break; \
  case id + LC_OP_COUNT: apply<id, double>(job, number, it, chunk); break;
  /* A switch becomes a tree of branches, so the commonest go first. */
  if (it.handler == LC_MUL) apply<LC_MUL, float>(job, number, it, chunk);
  else if (it.handler == LC_LOAD_4) load<uint32_t>(job.walk, it, chunk);
  else if (it.handler == LC_ADD) apply<LC_ADD, float>(job, number, it, chunk);
  else switch (it.handler) {
      LC_OPS(APPLY)
    case LC_LOAD_8: load<uint64_t>(job.walk, it, chunk); break;
    case LC_STORE_4: store<uint32_t>(job.walk, it, chunk, may_store); break;
    case LC_STORE_8: store<uint64_t>(job.walk, it, chunk, may_store); break;
    case LC_SPREAD_4: spread<uint32_t>(it, chunk); break;
    case LC_SPREAD_8: spread<uint64_t>(it, chunk); break;
    case LC_SUM_4: add<LC_SUM_SINGLE, float>(it, chunk); break;
    case LC_SUM_8: add<LC_SUM_DOUBLE, double>(it, chunk); break;
    case LC_SQUARES_4: add<LC_SQUARES_SINGLE, float>(it, chunk); break;
    case LC_SQUARES_8: add<LC_SQUARES_DOUBLE, double>(it, chunk); break;
    case LC_MAX_4: add<LC_MAX_SINGLE, float>(it, chunk); break;
    case LC_MAX_8: add<LC_MAX_DOUBLE, double>(it, chunk); break;
    default: return false;
    }
  return true;
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_line(const lc_job &job, const lc_step &step, const lc_lane &lane) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const lc_fold &fold = detail_of(job, step).fold;
  unsigned results = step.in[LC_OPERAND_AT];
  location slot = location_of(job, step.slot);
  auto total = lc_join_lanes(total_in<Kind>(slot), lines.inner > 1, lines.lane_bits,
                             &at_address<lc_total<Kind>>(location_of(job, job.slots).address));
  lc_deliver(lines, lane, fold, total, lines.length, accessor_of(job, results).data,
             accessor_of(job, results + 1).data);
  if (job.sweeps == 1) return;
  lc_scalar result = lc_result_of(fold, total, lines.length);
  lc_by_width(fold.to,
              [&](auto zero) { slot.write(0, lc_repeat<decltype(zero), LC_VEC4>(result)); });
}

#endif
