/* The kernel that runs any packet of jobs. Each thread takes a quad through a program, and keeps
   its slots in shared memory. */
#include "cuda/launch.cuh"
#include "cuda/lines.cuh"
#include "cuda/product.cuh"
#include "cuda/register.cuh"
#include "cuda/tiles.cuh"

extern __shared__ uint4 planes[];

template <class T> LC_DEVICE const T &section(const lc_job &job, unsigned at, unsigned index = 0) {
  return ((const T *)((const char *)&job + at))[index];
}

LC_DEVICE const lc_port &port_of(const lc_job &job, unsigned number) {
  return section<lc_port>(job, job.at.ports + number * 8 * (1 + job.walk.layout.ndim));
}

LC_DEVICE const lc_detail &detail_of(const lc_job &job, const lc_step &step) {
  return section<lc_detail>(job, job.at.details, step.in[LC_DETAIL_AT]);
}

LC_DEVICE uint4 &plane(unsigned slot) { return planes[slot * blockDim.x + threadIdx.x]; }

LC_DEVICE lc_register get(unsigned slot, bool wide) {
  uint4 halves[2] = {plane(slot)};
  if (wide) halves[1] = plane(slot + 1);
  lc_register bits;
  memcpy(&bits, halves, sizeof bits);
  return bits;
}

LC_DEVICE void put(unsigned slot, bool wide, const lc_register &bits) {
  uint4 halves[2];
  memcpy(halves, &bits, sizeof bits);
  plane(slot) = halves[0];
  if (wide) plane(slot + 1) = halves[1];
}

LC_DEVICE lc_register fetch(const lc_job &job, const lc_step &step, int input) {
  unsigned in = step.in[input];
  if (in < LC_FIRST_CONSTANT) return get(in, lc_has_width<8>(step.from[input]));
  return lc_repeat<uint64_t, LC_QUAD>(
      section<lc_scalar>(job, job.at.constants, in - LC_FIRST_CONSTANT));
}

static __device__ __noinline__ lc_register operate_on_integers(unsigned op, unsigned compute,
                                                               lc_register a, lc_register b,
                                                               lc_register c) {
#define OPERATE(id, name, T, ...) \
  case id: return lc_operate<T>(op, a, b, c);
  switch (compute) {
    LC_INTEGER_DTYPES(OPERATE)
  default: return lc_operate<bool>(op, a, b, c);
  }
}

LC_DEVICE lc_register operate(const lc_job &job, const lc_step &step) {
  unsigned op = step.op, compute = step.compute;
  /* Nearly all steps are of this kind, which needs half the registers. */
  if (compute == LC_FLOAT32 && step.from[0] == LC_FLOAT32 && !lc_takes<3>(op) &&
      (!lc_takes<2>(op) || step.from[1] == LC_FLOAT32)) {
    auto narrow = [&](unsigned in) {
      return in < LC_FIRST_CONSTANT ? get(in, false)
                                    : lc_repeat<uint64_t, LC_QUAD>(section<lc_scalar>(
                                          job, job.at.constants, in - LC_FIRST_CONSTANT));
    };
    lc_register a = narrow(step.in[0]), b = lc_takes<2>(op) ? narrow(step.in[1]) : a;
    return lc_operate<float>(op, a, b, b);
  }
  lc_register a = fetch(job, step, 0), b = lc_takes<2>(op) ? fetch(job, step, 1) : a, c = b;
  if (step.opcode == LC_COMPARE) {
    auto both = lc_comparable(a, step.from[0], b, step.from[1]);
    a = both.at[0];
    b = both.at[1];
  } else {
    a = lc_recast(a, step.from[0], compute);
    if (lc_takes<2>(op)) b = lc_recast(b, step.from[1], compute);
    if (lc_takes<3>(op)) c = lc_recast(fetch(job, step, 2), step.from[2], compute);
  }
  if (compute == LC_FLOAT64) return lc_operate<double>(op, a, b, c);
  return compute == LC_FLOAT32 ? lc_operate<float>(op, a, b, c)
                               : operate_on_integers(op, compute, a, b, c);
}

/* Calls body with the fold's kind as a type. */
template <class Body> LC_DEVICE void with_kind(unsigned kind, Body body) {
#define WITH_KIND(id, ...) \
  case id: return body(std::integral_constant<lc_fold_kind, id>());
  switch (kind) { LC_FOLD_KINDS(WITH_KIND) }
}

template <lc_fold_kind Kind>
using wide_type = std::conditional_t<LC_FOLDS_FLOATS(Kind), double, int64_t>;

/* A line's total so far is in the fold's own slot. A tile's values wait in the planes after the
 * slots. */
LC_DEVICE void add_to_fold(const lc_job &job, const lc_step &step, const lc_place &place,
                           int64_t position) {
  lc_register values = fetch(job, step, 0);
  values = step.from[0] == LC_FLOAT32
               ? lc_widened<float>(values)
               : lc_recast(values, step.from[0], LC_FOLDS_FLOATS(step.op) ? LC_FLOAT64 : LC_INT64);
  if (job.course == LC_ALONG_ROWS)
    return put(job.slots + (unsigned)position % LC_PER_THREAD / 2, true, values);
  with_kind(step.op, [&](auto kind) {
    auto &sum = (lc_total<kind.value> &)plane(step.slot);
    sum = lc_add_quad(sum, detail_of(job, step).fold, lc_as<wide_type<kind.value>>(values),
                      position, place.count);
  });
}

LC_DEVICE void run_step(const lc_job &job, const lc_step &step, const lc_place &place,
                        int64_t position, bool may_store) {
  const lc_walk &walk = job.walk;
  lc_register value;
  if (step.opcode == LC_APPLY || step.opcode == LC_COMPARE) {
    value = operate(job, step);
  } else if (step.opcode == LC_FOLD) {
    return add_to_fold(job, step, place, position);
  } else if (step.opcode == LC_SPREAD) {
    value = fetch(job, step, 0);
  } else {
    const lc_port &port = port_of(job, step.in[LC_OPERAND_AT]);
    if (step.opcode == LC_STORE || step.opcode == LC_GATHER)
      value = lc_recast(fetch(job, step, 0), step.from[0],
                        step.opcode == LC_STORE ? step.dtype : LC_INT64);
    lc_by_width(step.dtype, [&](auto zero) {
      using T = decltype(zero);
      if (step.opcode == LC_LOAD) {
        value = lc_bits(lc_load<T>(walk, walk.layout, port, step.op, place));
      } else if (step.opcode == LC_STORE) {
        if (may_store) lc_store(walk, walk.layout, port, step.op, place, lc_as<T>(value));
      } else if (step.opcode == LC_GATHER) {
        const auto &gather = detail_of(job, step).gather;
        value = lc_bits(lc_gather<T>(walk, walk.layout, port, place, gather.check, gather.pitch,
                                     lc_as<int64_t>(value)));
      } else {
        value = lc_bits(lc_load_by_row<T>(section<lc_row_index>(job, job.at.index), port, place));
      }
    });
    if (step.opcode == LC_STORE) return;
  }
  put(step.slot, lc_has_width<8>(step.dtype), value);
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_line(const lc_job &job, const lc_step &step, const lc_lane &lane) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  const lc_fold &fold = detail_of(job, step).fold;
  unsigned results = step.in[LC_OPERAND_AT];
  auto total = lc_join_lanes((lc_total<Kind> &)plane(step.slot), lines.inner > 1, lines.lane_bits,
                             (lc_total<Kind> *)&planes[job.slots * LC_BLOCK]);
  lc_deliver(lines, lane, fold, total, lines.length, port_of(job, results).data,
             port_of(job, results + 1).data);
  if (job.sweeps == 1) return;
  lc_scalar result = lc_result_of(fold, total, lines.length);
  put(step.slot, true, lc_by_width(fold.to, [&](auto zero) {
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
  uint4 *room = &planes[(job.slots + LC_PER_THREAD / 2) * LC_TILE_THREADS];
  lc_fold_tile(work, values, tile, (lc_summary<Kind> *)port_of(job, results + 1).data,
               (lc_total<Kind> *)room, (lc_stretch<Kind> *)(room + LC_ROW_TILE));
}

static __device__ __noinline__ void finish_fold(const lc_job &job, const lc_step &step,
                                                unsigned block) {
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  with_kind(step.op, [&](auto kind) {
    if (job.course == LC_ALONG_ROWS) finish_tile<kind.value>(job, step, block);
    else
      finish_line<kind.value>(job, step,
                              lc_lane_of(lines, lines.inner > 1, lines.lane_bits, block));
  });
}

template <class Body> LC_DEVICE void for_folds(const lc_job &job, unsigned sweep_bit, Body body) {
  for (unsigned i = 0; i < job.length; i++) {
    const lc_step &step = section<lc_step>(job, job.at.steps, i);
    if (step.opcode == LC_FOLD && step.sweeps & sweep_bit) body(step);
  }
}

/* All kinds of program share one loop, so that the code of the steps exists once. */
LC_DEVICE void run_block(const lc_job &job, unsigned block) {
  const lc_walk &walk = job.walk;
  const lc_lines &lines = section<lc_lines>(job, job.at.lines);
  for (unsigned sweep = 0; sweep < (job.sweeps & ~LC_PER_LINE); sweep++) {
    lc_lane lane = {0, lc_first_of_thread(block), lc_first_of_thread(block) + LC_PER_THREAD};
    if (job.course == LC_ALONG_LINES) {
      lane = lc_lane_of(lines, lines.inner > 1, lines.lane_bits, block);
      for_folds(job, 1 << sweep, [](const lc_step &step) {
        (lc_accumulator &)plane(step.slot) = lc_fold_identity((lc_fold_kind)step.op);
      });
    }
    unsigned wanted = 1 << sweep;
    for (int64_t position = lane.start;;) {
      lc_place place;
      if (job.course == LC_EACH_ELEMENT) {
        place = lc_locate(walk, walk.layout, block);
      } else if (__any_sync(~0u, position < lane.end)) {
        place = job.course == LC_ALONG_ROWS
                    ? lc_place_at(walk, walk.layout, position, 0, true)
                    : lc_place_in_line(walk, walk.layout, lines, lane, position);
      } else {
        for_folds(job, wanted, [&](const lc_step &step) { finish_fold(job, step, block); });
        if (!(job.sweeps & LC_PER_LINE)) break;
        place = lc_place_of_line(walk, walk.layout, lane, false);
        wanted |= LC_PER_LINE;
      }
      for (unsigned i = 0; i < job.length; i++) {
        const lc_step &step = section<lc_step>(job, job.at.steps, i);
        if ((step.sweeps & (wanted | LC_PER_LINE)) == wanted)
          run_step(job, step, place, position, !(wanted & LC_PER_LINE) || lane.number == 0);
      }
      if (job.course == LC_EACH_ELEMENT || wanted & LC_PER_LINE) break;
      position = job.course == LC_ALONG_ROWS
                     ? position + LC_QUAD
                     : lc_next_position(position, place.count, lines.lane_bits);
    }
  }
}

LC_DEVICE void await_team(unsigned size) {
#if __CUDA_ARCH__ >= 900
  if (size > 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
  __syncthreads();
}

static __global__ void __launch_bounds__(LC_BLOCK, 3)
    interpret(const __grid_constant__ lc_packet packet) {
  unsigned size = packet.teams.team_size, team = size ? blockIdx.x / size : 0,
           rank = blockIdx.x - team * size;
  lc_await_predecessor();
  for (unsigned at = packet.teams.first[team];;) {
    const lc_job &job = *(const lc_job *)((const char *)&packet + at);
    for (unsigned block = rank; block < job.blocks; block += size ? size : gridDim.x) {
      if (job.course != LC_PRODUCT) run_block(job, block);
      else if (job.slots == sizeof(float))
        lc_multiply_block(job.walk, port_of(job, 0), port_of(job, 1), port_of(job, 2), block,
                          (float *)planes);
      else
        lc_multiply_block(job.walk, port_of(job, 0), port_of(job, 1), port_of(job, 2), block,
                          (double *)planes);
    }
    if (!(at = job.next)) return;
    await_team(size);
  }
}

const void *lc_gpu_interpreter(void) { return (const void *)interpret; }
