/* One elementwise operation on any layout and any dtypes: a kernel for each dtype computed in. */
#include "cuda/interpreter/register.cuh"
#include "cuda/kernels/launch.cuh"

struct operand {
  lc_accessor accessor;
  lc_scalar value; /* repeated to fill its bytes */
  lc_dtype dtype;
  lc_accessor_mode mode;
};

struct job {
  lc_walk walk;
  lc_row_index index;
  lc_operation operation;
  lc_dtype result;
  int arity;
  operand out, in[LC_MAX_ARITY];
};

template <class T>
LC_DEVICE lc_vec4<T> load_as(const job &work, const operand &from, const lc_place &place) {
  if (from.mode == LC_IMMEDIATE_VALUE) return lc_repeat<T, LC_VEC4>(from.value);
  if (from.mode == LC_PER_ROW) return lc_load_by_row<T>(work.index, from.accessor, place);
  return lc_load<T>(work.walk, work.walk.layout, from.accessor, from.mode, place);
}

template <class T>
LC_DEVICE void store_as(const job &work, const lc_place &place, const lc_register &values) {
  lc_store(work.walk, work.walk.layout, work.out.accessor, work.out.mode, place, lc_as<T>(values));
}

/* These two are not inlined, so that all the kernels share them. */
static __device__ __noinline__ lc_register load_any(const job &work, const operand &from,
                                                    lc_place place) {
  return lc_by_width(
      from.dtype, [&](auto zero) { return lc_bits(load_as<decltype(zero)>(work, from, place)); });
}

static __device__ __noinline__ void store_any(const job &work, lc_place place, lc_register values) {
  values = lc_recast(values, work.result, work.out.dtype);
  lc_by_width(work.out.dtype, [&](auto zero) { store_as<decltype(zero)>(work, place, values); });
}

/* A multiprocessor of sm_75 holds only 1,024 threads. */
#if __CUDA_ARCH__ == 750
#define MOST_BLOCKS 4
#else
#define MOST_BLOCKS 6
#endif

/* Casts need many registers, which leaves fewer loads in flight, so float32 has a kernel
   without. */
template <class T, bool Casts>
__global__ void __launch_bounds__(LC_BLOCK, Casts ? 4 : MOST_BLOCKS)
    map(const __grid_constant__ job work) {
  lc_place place = lc_locate(work.walk, work.walk.layout, blockIdx.x);
  lc_operation operation = work.operation;
  lc_await_predecessor();
  if (place.count == 0) return;
  lc_vec4<T> in[LC_MAX_ARITY] = {};
  if (std::is_same_v<T, double> && operation.exact) {
    auto both = lc_comparable(load_any(work, work.in[0], place), work.in[0].dtype,
                              load_any(work, work.in[1], place), work.in[1].dtype);
    in[0] = lc_as<T>(both.at[0]);
    in[1] = lc_as<T>(both.at[1]);
  } else {
#pragma unroll
    for (int i = 0; i < LC_MAX_ARITY; i++) {
      const operand &from = work.in[i];
      if (i >= work.arity) break;
      if (!Casts || from.dtype == operation.compute) in[i] = load_as<T>(work, from, place);
      else
        in[i] = lc_as<T>(lc_converted(load_any(work, from, place), from.dtype, operation.compute));
    }
  }
  lc_register result = lc_operate<T>(operation.op, lc_bits(in[0]), lc_bits(in[1]), lc_bits(in[2]));
  if (!Casts || (work.out.dtype == operation.compute && work.result == operation.compute))
    store_as<T>(work, place, result);
  else store_any(work, place, result);
}

cudaError_t lc_gpu_map(lc_gpu *gpu, const lc_map *command) {
  lc_operation operation = command->operation;
  job work = {{},
              command->index,
              operation,
              lc_op_describe(operation.op)->form == LC_TEST ? LC_BOOL : operation.compute,
              command->count - 1};
  lc_order order;
  const lc_program none = {};
  bool only_singles = work.result == LC_FLOAT32;
  unsigned blocks = (unsigned)lc_plan_walk(&work.walk, order, &command->shape, command->operands,
                                           command->count, &none);
  for (int i = 0; i < command->count; i++) {
    const lc_operand *given = &command->operands[i];
    operand &planned = i == 0 ? work.out : work.in[i - 1];
    planned = {{}, given->value, given->dtype};
    only_singles &= given->dtype == LC_FLOAT32;
    planned.mode = lc_plan_accessor(&planned.accessor, given, nullptr, &work.walk, order);
  }
  if (only_singles) return lc_launch(gpu, map<float, false>, blocks, LC_BLOCK, work);
  return lc_with_dtype(operation.compute, [&](auto tag) {
    return lc_launch(gpu, map<LC_TYPE_OF(tag), true>, blocks, LC_BLOCK, work);
  });
}
