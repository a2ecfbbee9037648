/* The best few of each row. A warp keeps them in order, one to a lane, and most values are turned
   away by one comparison with the last. */
#include "cuda/kernels/launch.cuh"
#include "shared/sort_key.h"

#define IN_FLIGHT 4
/* A warp takes longer over a row than a sort does, unless the row is short or there are many. */
#define SHORT_ROW 16384
#define MANY_ROWS 64

struct selection {
  const void *in;
  int64_t *out;
  int64_t rows;
  int length, limit;
  lc_key_rule rule;
};

template <class Bits, class Key> __global__ void select_best(selection job) {
  int64_t row = lc_thread_number() / LC_WARP;
  int lane = threadIdx.x % LC_WARP, filled = 0, place = 0;
  Key key = 0, last = 0;
  const Bits *in = (const Bits *)job.in + row * job.length;
  lc_await_predecessor();
  if (row >= job.rows) return;
  for (int first = 0; first < job.length; first += IN_FLIGHT * LC_WARP) {
    Bits values[IN_FLIGHT];
#pragma unroll
    for (int i = 0, at = first + lane; i < IN_FLIGHT; i++, at += LC_WARP)
      values[i] = at < job.length ? in[at] : 0;
#pragma unroll
    for (int i = 0, at = first; i < IN_FLIGHT; i++, at += LC_WARP) {
      Key offered = LC_KEY(Key, (Key)values[i], job.rule);
      auto better = [&] {
        return __ballot_sync(~0u, at + lane < job.length && (filled < job.limit || offered < last));
      };
      for (unsigned waiting = better(); waiting; waiting &= (waiting - 1) & better()) {
        int from = __ffs(waiting) - 1;
        Key newcomer = __shfl_sync(~0u, offered, from), key_below = __shfl_up_sync(~0u, key, 1);
        int rank = __popc(__ballot_sync(~0u, lane < filled && key <= newcomer)),
            place_below = __shfl_up_sync(~0u, place, 1);
        if (lane >= rank) key = lane == rank ? newcomer : key_below;
        if (lane >= rank) place = lane == rank ? at + from : place_below;
        filled += filled < job.limit;
        last = __shfl_sync(~0u, key, job.limit - 1);
      }
    }
  }
  if (lane < job.limit) job.out[row * job.limit + lane] = place + 1;
}

bool lc_gpu_can_select(const lc_command *command) {
  const lc_row_index *index = &command->index;
  return command->as.sort.limit > 0 && command->as.sort.limit <= LC_WARP &&
         index->length <= lc_min(SHORT_ROW * lc_max(index->rows / MANY_ROWS * 8, 1), 1 << 30);
}

cudaError_t lc_gpu_select(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *in = &command->operands[1];
  selection job = {in->data,
                   (int64_t *)command->operands[0].data,
                   command->index.rows,
                   (int)command->index.length,
                   (int)command->as.sort.limit,
                   lc_key_rule_for(in->dtype, command->as.sort.descending)};
  return lc_with_width(lc_width(in->dtype), [&](auto tag) {
    using Bits = LC_TYPE_OF(tag);
    return lc_launch_each(gpu, select_best<Bits, std::common_type_t<Bits, uint32_t>>,
                          job.rows * LC_WARP, job);
  });
}
