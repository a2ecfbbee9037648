/* Elementwise operations at the speed of memory: one kernel for each operation and dtype, for
   operands of that dtype, or of one kind of half, whose rows are contiguous and aligned. */
#include "cuda/kernels/launch.cuh"

#define VECTOR_BYTES 16
#define MAX_ROWS 65535 /* the grid's second dimension */

struct rows {
  char *data; /* null for an immediate value */
  union {
    int64_t pitch; /* in bytes */
    lc_scalar value;
  };
};

template <class T, class Stored, int N>
LC_DEVICE lc_pack<T, N> load(rows from, int64_t first, int64_t count) {
  if (!from.data) return lc_repeat<T, N>(from.value);
  return lc_cast<T>(lc_load_pack<N>((const Stored *)(from.data + blockIdx.y * from.pitch) + first,
                                    count >= N, count));
}

template <int Op, class T, class Stored = T>
__global__ void __launch_bounds__(LC_BLOCK)
    map_vectors(int64_t length, rows out, rows a, rows b, bool backwards) {
  constexpr int N = VECTOR_BYTES / sizeof(Stored);
  using Result = std::conditional_t<lc_op_traits<Op>::is_test, bool, Stored>;
  int64_t first = ((int64_t)lc_block_number(backwards) * LC_BLOCK + threadIdx.x) * N,
          count = length - first;
  lc_await_predecessor();
  if (count <= 0) return;
  auto x = load<T, Stored, N>(a, first, count),
       y = lc_op_traits<Op>::arity > 1 ? load<T, Stored, N>(b, first, count) : x;
  lc_store_pack((Result *)(out.data + blockIdx.y * out.pitch) + first,
                lc_cast<Result>(lc_compute<Op>(x, y, y)), count >= N, count);
}

using kernel = void (*)(int64_t, rows, rows, rows, bool);

/* Slow arithmetic gains nothing here, and would only lengthen the build. */
template <int Op, class T, class Stored> static kernel instantiate() {
  using traits = lc_op_traits<Op>;
  if constexpr (traits::has_own_kernels && Op != LC_COPY && LC_COMPUTES_IN(traits::domain, T) &&
                !(lc_stores_half<Stored> && traits::cost >= LC_TRANSCENDENTAL))
    return map_vectors<Op, T, Stored>;
  else return nullptr;
}

template <class T, class Stored> static kernel find_for(lc_op op) {
#define CASE(id, ...) \
  case id: return instantiate<id, T, Stored>();
  switch (op) {
    LC_OPS(CASE)
  default: return nullptr;
  }
}

/* The dtype of the first array that it reads, if that is a half that it computes on. */
static lc_dtype stored_dtype(const lc_map *command) {
  lc_operation operation = command->operation;
  const lc_operand *first = &command->operands[1];
  if (first->access == LC_IMMEDIATE && command->count > 2) first++;
  return lc_is_half(first->dtype) && operation.compute == LC_FLOAT32 && operation.op != LC_COPY
             ? first->dtype
             : operation.compute;
}

static kernel find_kernel(const lc_map *command) {
  lc_op op = command->operation.op;
  lc_dtype stored = stored_dtype(command);
  if (op == LC_COPY)
    return lc_with_width(lc_width(stored),
                         [](auto tag) -> kernel { return map_vectors<LC_COPY, LC_TYPE_OF(tag)>; });
  if (stored == LC_FLOAT16) return find_for<float, lc_float16>(op);
  if (stored == LC_BFLOAT16) return find_for<float, lc_bfloat16>(op);
  return lc_with_dtype(stored,
                       [&](auto tag) { return find_for<LC_TYPE_OF(tag), LC_TYPE_OF(tag)>(op); });
}

static rows rows_of(const lc_map *command, int which) {
  const lc_operand *operand = &command->operands[which < command->count ? which : 1];
  rows found = {operand->data,
                {command->shape.ndim == 2 ? operand->stride[0] * lc_width(operand->dtype) : 0}};
  if (operand->access == LC_IMMEDIATE) found.value = operand->value;
  return found;
}

bool lc_gpu_can_vectorize(const lc_map *command) {
  lc_operation operation = command->operation;
  const lc_shape *shape = &command->shape;
  lc_dtype stored = stored_dtype(command);
  bool long_rows = shape->ndim == 2 && shape->dim[0] <= MAX_ROWS &&
                   shape->dim[1] * lc_width(stored) >= LC_BLOCK * VECTOR_BYTES;
  if (operation.exact || (shape->ndim > 1 && !long_rows)) return false;
  for (int i = 0; i < command->count; i++) {
    const lc_operand *operand = &command->operands[i];
    lc_dtype wanted = operand->access == LC_IMMEDIATE                           ? operation.compute
                      : i == 0 && lc_op_describe(operation.op)->form == LC_TEST ? LC_BOOL
                                                                                : stored;
    if (operand->dtype != wanted) return false;
    if (operand->access == LC_IMMEDIATE) continue;
    if (operand->access == LC_BY_ROW || operand->stride[shape->ndim - 1] != 1) return false;
    if (((intptr_t)operand->data | rows_of(command, i).pitch) % VECTOR_BYTES != 0) return false;
  }
  return find_kernel(command) != nullptr;
}

cudaError_t lc_gpu_map_vectors(lc_gpu *gpu, const lc_map *command) {
  const lc_shape *shape = &command->shape;
  int64_t length = shape->dim[shape->ndim - 1],
          per_block = LC_BLOCK * VECTOR_BYTES / lc_width(stored_dtype(command));
  dim3 grid((unsigned)lc_ceil_div(length, per_block),
            shape->ndim == 2 ? (unsigned)shape->dim[0] : 1);
  return lc_launch(gpu, find_kernel(command), grid, LC_BLOCK, length, rows_of(command, 0),
                   rows_of(command, 1), rows_of(command, 2), lc_gpu_turn_round(gpu, length));
}

cudaError_t lc_gpu_built_for(int *capability) {
  cudaFuncAttributes attributes = {};
  cudaError_t status = cudaFuncGetAttributes(&attributes, map_vectors<LC_COPY, uint32_t>);
  *capability = attributes.ptxVersion;
  return status;
}
