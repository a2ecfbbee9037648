/* How the interpreter runs a step of any kind, on any dtypes. */
#ifndef LC_GENERAL_STEPS_CUH
#define LC_GENERAL_STEPS_CUH

#include <type_traits>

#include "cuda/common/draw.cuh"
#include "cuda/common/fold_vectors.cuh"
#include "cuda/common/piecewise.cuh"
#include "cuda/common/scan_lines.cuh"
#include "cuda/common/scatter.cuh"
#include "cuda/interpreter/shared_memory.cuh"

LC_DEVICE lc_register fetch(const lc_job &job, const lc_step &step, int input, unsigned u) {
  location from = location_of(job, step.in[input]);
  return lc_has_width(step.from[input], 8) ? from.read<uint64_t>(u)
                                           : lc_bits(from.read<uint32_t>(u));
}

LC_DEVICE lc_register operate(const lc_job &job, const lc_step &step, unsigned u) {
  unsigned op = step.op, compute = step.compute;
  lc_register a = fetch(job, step, 0, u), b = lc_takes(op, 2) ? fetch(job, step, 1, u) : a, c = b;
  if (op == LC_WHERE && (compute == LC_FLOAT16 || compute == LC_BFLOAT16)) {
    a = lc_recast(a, LC_BOOL, compute = LC_UINT16);
    c = fetch(job, step, 2, u);
  } else if (step.opcode == LC_COMPARE) {
    auto both = lc_comparable(a, step.from[0], b, step.from[1]);
    a = both.at[0];
    b = both.at[1];
  } else {
    a = lc_recast(a, step.from[0], compute);
    if (lc_takes(op, 2)) b = lc_recast(b, step.from[1], compute);
    if (lc_takes(op, 3)) c = lc_recast(fetch(job, step, 2, u), step.from[2], compute);
  }
#define OPERATE(id, name, T, ...) \
  case id: return lc_operate<T>(op, a, b, c);
  switch (compute) {
    LC_NATIVE_DTYPES(OPERATE)
  default: return a;
  }
}

LC_DEVICE void apply_any(const lc_job &job, const lc_step &step, unsigned size) {
  location out = location_of(job, step.slot);
  for (unsigned u = 0; u < size; u++) {
    lc_register value = operate(job, step, u);
    if (step.dtype != LC_BOOL) value = lc_recast(value, step.compute, step.dtype);
    if (lc_has_width(step.dtype, 8)) out.write(u, value);
    else out.write(u, lc_as<uint32_t>(value));
  }
}

LC_DEVICE lc_indices indices_at(const lc_job &job, const lc_step &step, const lc_place &place) {
  const lc_walk &walk = job.walk;
  lc_indices at = lc_linear_indices(walk, walk.layout, accessor_of(job, step.in[LC_OPERAND_AT]),
                                    step.op, place);
  for (unsigned left = LC_BREAKPOINTS_OF(step); left; left &= left - 1) {
    const auto &point = section<lc_breakpoint>(job, job.at.breakpoints, __ffs(left) - 1);
    at = lc_pass_breakpoint(walk, walk.layout, place, point, point.dim,
                            point.repeats ? LC_DIVIDES : LC_BENDS, at);
  }
  return at;
}

LC_DEVICE void follow_pieces(const lc_job &job, const lc_step &step, const thread_chunk &chunk) {
  const lc_accessor &accessor = accessor_of(job, step.in[LC_OPERAND_AT]);
  location out = location_of(job, step.slot);
  EACH_IN(chunk) {
    lc_place place = chunk.place(u);
    lc_indices at = indices_at(job, step, place);
    if (step.opcode == LC_LOAD_PIECEWISE)
      lc_by_width(step.dtype, [&](auto zero) {
        out.write(u, lc_load_at<decltype(zero)>(accessor, step.op, place.count, at));
      });
    else if (step.dtype == LC_BOOL) out.write(u, lc_indices_as<bool>(accessor, at));
    else out.write(u, lc_indices_as<int64_t>(accessor, at));
  }
}

LC_DEVICE void draw_any(const lc_job &job, const lc_step &step, const thread_chunk &chunk) {
  const lc_accessor &accessor = accessor_of(job, step.in[LC_OPERAND_AT]);
  const void *state = accessor_of(job, step.in[LC_OPERAND_AT] + 1).data;
  const lc_draw &draw = detail_of(job, step).draw;
  location out = location_of(job, step.slot);
  EACH_IN(chunk) {
    int64_t first = lc_offset(job.walk, job.walk.layout, accessor, chunk.place(u));
    if (step.dtype == LC_FLOAT32)
      out.write(u, lc_draw_vec4<float>(draw, state, step.compute, first));
    else if (step.dtype == LC_FLOAT64)
      out.write(u, lc_draw_vec4<double>(draw, state, step.compute, first));
    else out.write(u, lc_draw_vec4<int64_t>(draw, state, false, first));
  }
}

template <class T>
LC_DEVICE void scatter(const lc_job &job, const lc_step &step, const thread_chunk &chunk) {
  const lc_walk &walk = job.walk;
  const auto &picking = detail_of(job, step).gather;
  const lc_accessor &table = accessor_of(job, step.in[LC_OPERAND_AT]),
                    &picks = accessor_of(job, step.in[LC_OPERAND_AT] + 1);
  EACH_IN(chunk) {
    lc_place place = chunk.place(u);
    lc_scatter(
        walk, walk.layout, table, step.op, place, picking.check, picking.pitch,
        step.from[1] == LC_INT32
            ? lc_cast<int64_t>(lc_load<int32_t>(walk, walk.layout, picks, step.compute, place))
            : lc_load<int64_t>(walk, walk.layout, picks, step.compute, place),
        lc_as<T>(fetch(job, step, 0, u)));
  }
}

LC_DEVICE void access_any(const lc_job &job, const lc_step &step, const thread_chunk &chunk) {
  const lc_walk &walk = job.walk;
  const lc_accessor &accessor = accessor_of(job, step.in[LC_OPERAND_AT]);
  location out = location_of(job, step.slot);
  auto input = [&](unsigned u, unsigned dtype) {
    return lc_recast(fetch(job, step, 0, u), step.from[0], dtype);
  };
  lc_by_width(step.dtype, [&](auto zero) {
    using T = decltype(zero);
    EACH_IN(chunk) {
      lc_place place = chunk.place(u);
      if (step.opcode == LC_STORE) {
        lc_store(walk, walk.layout, accessor, step.op, place, lc_as<T>(input(u, step.dtype)));
      } else if (step.opcode == LC_LOAD) {
        out.write(u, lc_load<T>(walk, walk.layout, accessor, step.op, place));
      } else if (step.opcode == LC_GATHER) {
        const auto &gather = detail_of(job, step).gather;
        out.write(u, lc_gather<T>(walk, walk.layout, accessor, step.op, place, gather.check,
                                  gather.pitch, lc_as<int64_t>(input(u, LC_INT64))));
      } else {
        out.write(u, lc_load_by_row<T>(section<lc_row_index>(job, job.at.index), accessor, place));
      }
    }
  });
}

template <lc_fold_kind Kind>
using term_type =
    std::conditional_t<!LC_FOLDS_FLOATS(Kind), int64_t,
                       std::conditional_t<LC_INPUTS_OF(Kind) == LC_OF_SINGLES, float, double>>;

template <lc_fold_kind Kind>
LC_DEVICE lc_vec4<term_type<Kind>> terms(const lc_job &job, const lc_step &step, unsigned u) {
  lc_register values = fetch(job, step, 0, u);
  return lc_as<term_type<Kind>>(LC_FOLDS_FLOATS(Kind) ? values
                                                      : lc_recast(values, step.from[0], LC_INT64));
}

LC_DEVICE void add_any(const lc_job &job, const lc_step &step, int64_t position,
                       const thread_chunk &chunk) {
  with_kind(step.op, [&](auto kind) {
    auto &sum = total_in<kind.value>(location_of(job, step.slot));
    EACH_IN(chunk)
    sum = lc_add_vec4(sum, detail_of(job, step).fold, terms<kind.value>(job, step, u),
                      position + u * chunk.gap, chunk.count(u));
  });
}

template <lc_fold_kind Kind>
LC_DEVICE void scan(const lc_job &job, const lc_step &step, int64_t position,
                    const thread_chunk &chunk) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  auto &kept = total_in<Kind>(location_of(job, step.in[LC_TOTAL_AT]));
  auto so_far = position < chunk.gap ? lc_total<Kind>::identity() : kept;
  EACH_IN(chunk)
  location_of(job, step.slot)
      .write(u, lc_scan_vec4(so_far, lc_as<term_type<Kind>>(fetch(job, step, 0, u)),
                             lines.inner > 1, lines.lane_bits,
                             &at_address<uint4>(location_of(job, job.slots).address)));
  kept = so_far;
}

LC_DEVICE void scan_any(const lc_job &job, const lc_step &step, int64_t position,
                        const thread_chunk &chunk) {
  if (step.op == LC_SUM_SINGLE) scan<LC_SUM_SINGLE>(job, step, position, chunk);
  else if (step.op == LC_SUM_DOUBLE) scan<LC_SUM_DOUBLE>(job, step, position, chunk);
  else scan<LC_SUM_INTEGER>(job, step, position, chunk);
}

template <lc_fold_kind Kind>
LC_DEVICE lc_pack<term_type<Kind>, LC_PER_THREAD> whole_chunk(const lc_job &job,
                                                              const lc_step &step) {
  lc_pack<term_type<Kind>, LC_PER_THREAD> values;
#pragma unroll
  for (int u = 0; u < LC_PER_THREAD / LC_VEC4; u++)
    (lc_vec4<term_type<Kind>> &)values.at[u * LC_VEC4] = terms<Kind>(job, step, u);
  return values;
}

LC_DEVICE lc_tiling tiling_of(const lc_job &job, const lc_step &step) {
  return {detail_of(job, step).fold, section<lc_row_index>(job, job.at.index),
          accessor_of(job, step.in[LC_OPERAND_AT]).data, job.blocks};
}

/* The total so far waits in the plane after the slots. */
LC_DEVICE void fold_strip_column(const lc_job &job, const lc_step &step, const lc_place &first) {
  const lc_walk &walk = job.walk;
  int64_t start = first.column / LC_STRIP * LC_STRIP;
  lc_strip_column own_column = {start, lc_min(start + LC_STRIP, walk.columns),
                                walk.layout.ndim > 2 ? first.rest * walk.steps[1] + first.second
                                                     : first.second};
  with_kind(step.op, [&](auto kind) {
    auto &kept = total_in<kind.value>(location_of(job, job.slots));
    auto open = first.column == start ? lc_total<kind.value>::identity() : kept;
    lc_fold_strip_column(tiling_of(job, step), walk.rows, own_column, first.column,
                         whole_chunk<kind.value>(job, step), open,
                         accessor_of(job, step.in[LC_OPERAND_AT] + 1).data);
    kept = open;
  });
}

LC_DEVICE void fold_tile(const lc_job &job, const lc_step &step, unsigned tile) {
  unsigned results = step.in[LC_OPERAND_AT];
  uint4 *room = &at_address<uint4>(location_of(job, job.slots).address);
  with_kind(step.op, [&](auto kind) {
    lc_fold_tile(tiling_of(job, step), whole_chunk<kind.value>(job, step), tile,
                 (lc_summary<kind.value> *)accessor_of(job, results + 1).data,
                 (lc_total<kind.value> *)room, (lc_segment<kind.value> *)(room + LC_ROW_TILE));
  });
  __syncthreads(); /* the block's next tile has the same room */
}

/* Taking an address tells the compiler that the job is in shared memory. */
static __device__ __noinline__ void run_uncommon(unsigned job_address, unsigned number,
                                                 thread_chunk chunk, int64_t position,
                                                 bool may_store) {
  const lc_job &job = at_address<lc_job>(job_address);
  const lc_step &step = step_of(job, number);
  if (step.opcode == LC_APPLY || step.opcode == LC_COMPARE) apply_any(job, step, chunk.size);
  else if (step.opcode == LC_FOLD && LC_GOES_BY_STRIPS(job.traversal, job.walk.layout))
    fold_strip_column(job, step, chunk.first);
  else if (step.opcode == LC_FOLD && job.traversal == LC_ALONG_ROWS)
    fold_tile(job, step, (unsigned)position);
  else if (step.opcode == LC_FOLD) add_any(job, step, position, chunk);
  else if (step.opcode == LC_SCAN) scan_any(job, step, position, chunk);
  else if (step.opcode == LC_LOAD_PIECEWISE || step.opcode == LC_INDEX)
    follow_pieces(job, step, chunk);
  else if (step.opcode == LC_DRAW) draw_any(job, step, chunk);
  else if (step.opcode == LC_SCATTER && step.dtype == LC_FLOAT32) scatter<float>(job, step, chunk);
  else if (step.opcode == LC_SCATTER) scatter<double>(job, step, chunk);
  else if (step.opcode != LC_STORE || may_store) access_any(job, step, chunk);
}

#endif
