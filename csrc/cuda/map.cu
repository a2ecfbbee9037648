/* Elementwise operations on any layout and any dtypes: one kernel for each dtype computed in. */
#include "cuda/launch.cuh"
#include "cuda/quad.cuh"

#define PORTS 4

using ports = lc_several<lc_port, PORTS>;

template <class T>
LC_DEVICE lc_quad<T> load_as(const lc_walk &walk, const lc_port &port, const lc_place<PORTS> &place,
                             int64_t offset) {
  if (port.mode == LC_PORT_IMMEDIATE) return lc_repeat<T, LC_QUAD>(port.value);
  if (port.mode == LC_PORT_BY_ROW)
    return lc_load_by_row<T>(port, lc_rows_of(walk.index, place.column, place.count));
  return lc_load<T>(port, offset, place.count);
}

/* Casts pass through a 64-bit type that holds the value exactly, as lc_convert's do. These two are
   not inlined, so that all the kernels share them. */
static __device__ __noinline__ lc_quad<uint64_t>
load_wide(const lc_walk &walk, const lc_port &port, int64_t column, int count, int64_t offset) {
  lc_place<PORTS> place = {column, count};
#define LOAD_INTEGERS(id, name, T, ...) \
  case id: return lc_cast<uint64_t>(load_as<T>(walk, port, place, offset));
  switch (port.dtype) {
    LC_INTEGER_DTYPES(LOAD_INTEGERS)
  case LC_BOOL: return lc_cast<uint64_t>(load_as<uint8_t>(walk, port, place, offset));
  case LC_FLOAT64: return load_as<uint64_t>(walk, port, place, offset);
  default: return lc_bit_cast<uint64_t>(lc_cast<double>(load_as<float>(walk, port, place, offset)));
  }
}

template <class T> LC_DEVICE lc_quad<T> narrow(lc_quad<uint64_t> wide, lc_dtype source) {
  if (lc_is_float(source)) return lc_cast<T>(lc_bit_cast<double>(wide));
  return source == LC_UINT64 ? lc_cast<T>(wide) : lc_cast<T>(lc_bit_cast<int64_t>(wide));
}

static __device__ __noinline__ void store_wide(const lc_port &port, int64_t offset, int count,
                                               lc_quad<uint64_t> wide, lc_dtype source) {
#define STORE(id, name, T, ...) \
  case id: return lc_store(port, offset, count, narrow<T>(wide, source));
  switch (port.dtype) {
    LC_DTYPES(STORE)
  default: break;
  }
}

template <class T>
LC_DEVICE lc_quad<T> load(const lc_walk &walk, const lc_port &port, const lc_place<PORTS> &place,
                          int64_t offset, lc_dtype compute) {
  if (port.dtype == compute) return load_as<T>(walk, port, place, offset);
  return narrow<T>(load_wide(walk, port, place.column, place.count, offset), port.dtype);
}

LC_DEVICE lc_quad<double> load_residues(const lc_walk &walk, const lc_port &port,
                                        const lc_place<PORTS> &place, int64_t offset) {
  lc_quad<uint64_t> wide = load_wide(walk, port, place.column, place.count, offset);
  return port.dtype == LC_UINT64  ? lc_residues(wide)
         : port.dtype == LC_INT64 ? lc_residues(lc_bit_cast<int64_t>(wide))
                                  : lc_quad<double>();
}

template <class T>
LC_DEVICE lc_quad<T> compute(lc_op op, lc_quad<T> a, lc_quad<T> b, lc_quad<T> c) {
#define COMPUTE(id, name, arity, domain, ...) \
  case id: \
    if constexpr (LC_COMPUTES_IN(domain, T)) return lc_compute<id>(a, b, c); \
    break;
  switch (op) {
    LC_OPS(COMPUTE)
  default: break;
  }
  return a;
}

template <class T>
__global__ void __launch_bounds__(LC_BLOCK)
    map(const __grid_constant__ lc_walk walk, const __grid_constant__ ports all,
        lc_operation operation, int arity) {
  lc_place<PORTS> place = lc_locate(walk, all);
  lc_await_predecessor();
  if (place.count <= 0) return;
  lc_quad<T> in[PORTS - 1] = {};
#pragma unroll
  for (int i = 0; i < PORTS - 1; i++)
    if (i < arity)
      in[i] = load<T>(walk, all.at[i + 1], place, place.offset[i + 1], operation.compute);
  if constexpr (std::is_same_v<T, double>)
    if (operation.exact)
      lc_break_ties(in[0], in[1], load_residues(walk, all.at[1], place, place.offset[1]),
                    load_residues(walk, all.at[2], place, place.offset[2]));

  lc_quad<T> result = compute(operation.op, in[0], in[1], in[2]);
  using Wide = std::conditional_t<LC_IS_FLOAT(T), double, uint64_t>;
  if (all.at[0].dtype == operation.compute)
    lc_store(all.at[0], place.offset[0], place.count, result);
  else
    store_wide(all.at[0], place.offset[0], place.count,
               lc_bit_cast<uint64_t>(lc_cast<Wide>(result)), operation.compute);
}

cudaError_t lc_gpu_map(lc_gpu *gpu, const lc_command *command) {
  lc_walk walk;
  ports all = {};
  unsigned blocks = (unsigned)lc_plan_walk(command, &walk, all.at, true);
  return lc_with_dtype(command->as.operation.compute, [&](auto tag) {
    return lc_launch(gpu, map<LC_TYPE_OF(tag)>, blocks, LC_BLOCK, walk, all, command->as.operation,
                     command->count - 1);
  });
}
