/* How the interpreter runs a step of any kind, on any dtypes. */
#ifndef LC_STEPS_CUH
#define LC_STEPS_CUH

#include <type_traits>

#include "cuda/lines.cuh"
#include "cuda/planes.cuh"
#include "cuda/tiles.cuh"

LC_DEVICE lc_register operate(const lc_step &step) {
  unsigned op = step.op, compute = step.compute;
  lc_register a = fetch(step, 0), b = lc_takes<2>(op) ? fetch(step, 1) : a, c = b;
  if (step.opcode == LC_COMPARE) {
    auto both = lc_comparable(a, step.from[0], b, step.from[1]);
    a = both.at[0];
    b = both.at[1];
  } else {
    a = lc_recast(a, step.from[0], compute);
    if (lc_takes<2>(op)) b = lc_recast(b, step.from[1], compute);
    if (lc_takes<3>(op)) c = lc_recast(fetch(step, 2), step.from[2], compute);
  }
#define OPERATE(id, name, T, ...) \
  case id: return lc_operate<T>(op, a, b, c);
  switch (compute) {
    LC_DTYPES(OPERATE)
  default: return a;
  }
}

LC_DEVICE void access(const lc_job &job, const lc_step &step, const lc_place &place) {
  const lc_walk &walk = job.walk;
  const lc_port &port = port_of(job, step.in[LC_OPERAND_AT]);
  lc_register value;
  if (step.opcode == LC_STORE || step.opcode == LC_GATHER)
    value = lc_recast(fetch(step, 0), step.from[0], step.opcode == LC_STORE ? step.dtype : LC_INT64);
  lc_by_width(step.dtype, [&](auto zero) {
    using T = decltype(zero);
    if (step.opcode == LC_STORE)
      return lc_store(walk, walk.layout, port, step.op, place, lc_as<T>(value));
    lc_quad<T> loaded;
    if (step.opcode == LC_LOAD) {
      loaded = lc_load<T>(walk, walk.layout, port, step.op, place);
    } else if (step.opcode == LC_GATHER) {
      const auto &gather = detail_of(job, step).gather;
      loaded = lc_gather<T>(walk, walk.layout, port, place, gather.check, gather.pitch,
                            lc_as<int64_t>(value));
    } else {
      loaded = lc_load_by_row<T>(section<lc_row_index>(job, job.at.index), port, place);
    }
    put(first_cell(step.slot), sizeof(T) == 8, lc_bits(loaded));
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

/* A line's total so far is in the fold's own slot. A tile's values wait in the planes after the slots. */
LC_DEVICE void add_to_fold(const lc_job &job, const lc_step &step, int64_t position, int count) {
  lc_register values = fetch(step, 0);
  values = step.from[0] == LC_FLOAT32
               ? lc_widened<float>(values)
               : lc_recast(values, step.from[0], LC_FOLDS_FLOATS(step.op) ? LC_FLOAT64 : LC_INT64);
  if (job.course == LC_ALONG_ROWS)
    return put(first_cell(job.slots + (unsigned)position % LC_PER_THREAD / 2), true, values);
  with_kind(step.op, [&](auto kind) {
    auto &sum = (lc_total<kind.value> &)plane(step.slot);
    sum = lc_add_quad(sum, detail_of(job, step).fold, lc_as<wide_type<kind.value>>(values), position, count);
  });
}

LC_DEVICE void run_step(const lc_job &job, const lc_step &step, const lc_place &place,
                        int64_t position, bool may_store) {
  if (step.opcode == LC_APPLY || step.opcode == LC_COMPARE)
    put(first_cell(step.slot), lc_has_width<8>(step.dtype), operate(step));
  else if (step.opcode == LC_FOLD) add_to_fold(job, step, position, place.count);
  else if (step.opcode != LC_STORE || may_store) access(job, step, place);
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_line(const lc_job &job, const lc_step &step, const lc_lane &lane) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const lc_fold &fold = detail_of(job, step).fold;
  unsigned results = step.in[LC_OPERAND_AT];
  auto total = lc_join_lanes((lc_total<Kind> &)plane(step.slot), lines.inner > 1, lines.lane_bits,
                             (lc_total<Kind> *)&cells[first_cell(job.slots)]);
  lc_deliver(lines, lane, fold, total, lines.length, port_of(job, results).data,
             port_of(job, results + 1).data);
  if (job.sweeps == 1) return;
  lc_scalar result = lc_result_of(fold, total, lines.length);
  put(first_cell(step.slot), true, lc_by_width(fold.to, [&](auto zero) {
        return lc_bits(lc_repeat<decltype(zero), LC_QUAD>(result));
      }));
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_tile(const lc_job &job, const lc_step &step, unsigned tile) {
  unsigned results = step.in[LC_OPERAND_AT];
  lc_tiling work = {detail_of(job, step).fold, section<lc_row_index>(job, job.at.index),
                    port_of(job, results).data, job.blocks};
  lc_pack<wide_type<Kind>, LC_PER_THREAD> values;
#pragma unroll
  for (int i = 0; i < LC_PER_THREAD / 2; i++)
    memcpy(&values.at[2 * i], &plane(job.slots + i), sizeof(uint4));
  uint4 *room = &cells[first_cell(job.slots + LC_PER_THREAD / 2)];
  lc_fold_tile(work, values, tile, (lc_summary<Kind> *)port_of(job, results + 1).data,
               (lc_total<Kind> *)room, (lc_stretch<Kind> *)(room + LC_ROW_TILE));
}

#endif
