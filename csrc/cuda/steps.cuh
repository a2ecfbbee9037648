/* How the interpreter runs a step of any kind, on any dtypes. */
#ifndef LC_STEPS_CUH
#define LC_STEPS_CUH

#include <type_traits>

#include "cuda/lines.cuh"
#include "cuda/planes.cuh"
#include "cuda/tiles.cuh"

LC_DEVICE lc_register fetch(const lc_job &job, const lc_step &step, int input, unsigned u) {
  home from = home_of(job, step.in[input]);
  return lc_has_width<8>(step.from[input]) ? from.read<uint64_t>(u) : lc_bits(from.read<uint32_t>(u));
}

LC_DEVICE lc_register operate(const lc_job &job, const lc_step &step, unsigned u) {
  unsigned op = step.op, compute = step.compute;
  lc_register a = fetch(job, step, 0, u), b = lc_takes<2>(op) ? fetch(job, step, 1, u) : a, c = b;
  if (step.opcode == LC_COMPARE) {
    auto both = lc_comparable(a, step.from[0], b, step.from[1]);
    a = both.at[0];
    b = both.at[1];
  } else {
    a = lc_recast(a, step.from[0], compute);
    if (lc_takes<2>(op)) b = lc_recast(b, step.from[1], compute);
    if (lc_takes<3>(op)) c = lc_recast(fetch(job, step, 2, u), step.from[2], compute);
  }
#define OPERATE(id, name, T, ...) \
  case id: return lc_operate<T>(op, a, b, c);
  switch (compute) {
    LC_DTYPES(OPERATE)
  default: return a;
  }
}

static __device__ __noinline__ void apply_any(unsigned at, unsigned number, unsigned size) {
  const lc_job &job = job_at(at);
  const lc_step &step = step_of(job, number);
  home out = home_of(job, step.slot);
  for (unsigned u = 0; u < size; u++) {
    lc_register value = operate(job, step, u);
    if (lc_has_width<8>(step.dtype)) out.write(u, value);
    else out.write(u, lc_as<uint32_t>(value));
  }
}

static __device__ __noinline__ void access_any(unsigned at, unsigned number, hand held) {
  const lc_job &job = job_at(at);
  const lc_step &step = step_of(job, number);
  const lc_walk &walk = job.walk;
  const lc_port &port = port_of(job, step.in[LC_OPERAND_AT]);
  home out = home_of(job, step.slot);
  auto input = [&](unsigned u, unsigned dtype) {
    return lc_recast(fetch(job, step, 0, u), step.from[0], dtype);
  };
  lc_by_width(step.dtype, [&](auto zero) {
    using T = decltype(zero);
    EACH_IN(held) {
      lc_place place = held.place(u);
      if (step.opcode == LC_STORE) {
        lc_store(walk, walk.layout, port, step.op, place, lc_as<T>(input(u, step.dtype)));
      } else if (step.opcode == LC_LOAD) {
        out.write(u, lc_load<T>(walk, walk.layout, port, step.op, place));
      } else if (step.opcode == LC_GATHER) {
        const auto &gather = detail_of(job, step).gather;
        out.write(u, lc_gather<T>(walk, walk.layout, port, place, gather.check, gather.pitch,
                                  lc_as<int64_t>(input(u, LC_INT64))));
      } else {
        out.write(u, lc_load_by_row<T>(section<lc_row_index>(job, job.at.index), port, place));
      }
    }
  });
}

/* Calls body with the fold's kind as a type. */
template <class Body> LC_DEVICE void with_kind(unsigned kind, Body body) {
#define WITH_KIND(id, ...) \
  case id: return body(std::integral_constant<lc_fold_kind, id>());
  switch (kind) { LC_FOLD_KINDS(WITH_KIND) }
}

template <lc_fold_kind Kind>
using wide_type = std::conditional_t<LC_FOLDS_FLOATS(Kind), double, int64_t>;

template <lc_fold_kind Kind>
LC_DEVICE lc_quad<wide_type<Kind>> widened(const lc_job &job, const lc_step &step, unsigned u) {
  lc_register values = fetch(job, step, 0, u);
  return lc_as<wide_type<Kind>>(
      step.from[0] == LC_FLOAT32
          ? lc_widened<float>(values)
          : lc_recast(values, step.from[0], LC_FOLDS_FLOATS(Kind) ? LC_FLOAT64 : LC_INT64));
}

/* A line's total so far is in the fold's own slot. */
template <lc_fold_kind Kind> LC_DEVICE lc_total<Kind> &total_in(home slot) {
  return at_address<lc_total<Kind>>(slot.cell(0));
}

static __device__ __noinline__ void add_any(unsigned at, unsigned number, int64_t position, hand held) {
  const lc_job &job = job_at(at);
  const lc_step &step = step_of(job, number);
  with_kind(step.op, [&](auto kind) {
    auto &sum = total_in<kind.value>(home_of(job, step.slot));
    EACH_IN(held) sum = lc_add_quad(sum, detail_of(job, step).fold, widened<kind.value>(job, step, u),
                                    position + u * held.gap, held.count(u));
  });
}

static __device__ __noinline__ void finish_line(unsigned at, unsigned number, lc_lane lane) {
  const lc_job &job = job_at(at);
  const lc_step &step = step_of(job, number);
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const lc_fold &fold = detail_of(job, step).fold;
  unsigned results = step.in[LC_OPERAND_AT];
  home slot = home_of(job, step.slot);
  lc_scalar result;
  with_kind(step.op, [&](auto kind) {
    auto total = lc_join_lanes(total_in<kind.value>(slot), lines.inner > 1, lines.lane_bits,
                               &at_address<lc_total<kind.value>>(home_of(job, job.slots).address));
    lc_deliver(lines, lane, fold, total, lines.length, port_of(job, results).data,
               port_of(job, results + 1).data);
    if (job.sweeps != 1) result = lc_result_of(fold, total, lines.length);
  });
  if (job.sweeps != 1)
    lc_by_width(fold.to, [&](auto zero) { slot.write(0, lc_repeat<decltype(zero), LC_QUAD>(result)); });
}

static __device__ __noinline__ void fold_tile(unsigned at, unsigned number, unsigned tile) {
  const lc_job &job = job_at(at);
  const lc_step &step = step_of(job, number);
  unsigned results = step.in[LC_OPERAND_AT];
  lc_tiling work = {detail_of(job, step).fold, section<lc_row_index>(job, job.at.index),
                    port_of(job, results).data, job.blocks};
  uint4 *room = &at_address<uint4>(home_of(job, job.slots).address);
  with_kind(step.op, [&](auto kind) {
    lc_pack<wide_type<kind.value>, LC_PER_THREAD> values;
#pragma unroll
    for (int u = 0; u < LC_PER_THREAD / LC_QUAD; u++)
      (lc_quad<wide_type<kind.value>> &)values.at[u * LC_QUAD] = widened<kind.value>(job, step, u);
    lc_fold_tile(work, values, tile, (lc_summary<kind.value> *)port_of(job, results + 1).data,
                 (lc_total<kind.value> *)room, (lc_stretch<kind.value> *)(room + LC_ROW_TILE));
  });
  __syncthreads(); /* the block's next tile has the same room */
}

#endif
