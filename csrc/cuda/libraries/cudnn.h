/* cuDNN: plans for graphs of operations, which cudnn_convolution.c and cudnn_attention.c build. */
#ifndef LC_CUDNN_H
#define LC_CUDNN_H

#include "cuda/libraries/cudnn_abi.h"
#include "cuda/runtime/gpu.h"

extern const lc_library lc_cudnn_library;

/* It declines if cuDNN is missing or too old, or has no exact method. */
bool lc_gpu_plan_network(lc_gpu *gpu, const lc_routine *routine, void **code,
                         size_t *scratch_bytes);
void lc_gpu_unplan_network(void *code);
void lc_close_cudnn(lc_gpu *gpu, bool destroy);

bool lc_gpu_convolve(lc_gpu *gpu, const lc_command *command);
/* What a command needs beyond its plan's scratch, and after that. */
size_t lc_gpu_attention_scratch(const lc_command *command);
bool lc_gpu_attend(lc_gpu *gpu, const lc_command *command);

/* The rest is for building. After a failure, further calls do nothing. */
typedef struct lc_cudnn_graph lc_cudnn_graph;

void lc_build_convolution(lc_cudnn_graph *graph, const lc_routine *routine);
void lc_build_attention(lc_cudnn_graph *graph, const lc_routine *routine);

/* A list of these ends with one that has no values. One whose count is 0 is left out. */
typedef struct {
  int name, type;
  int64_t count;
  const void *values;
} lc_attribute;
#define LC_ATTRIBUTES(...) ((const lc_attribute[]){__VA_ARGS__, {0}})
#define LC_ENUM_ATTRIBUTE(name, type, value) \
  { \
    name, type, 1, &(int) { value } \
  }
#define LC_INTEGER_ATTRIBUTE(name, value) \
  { \
    name, CUDNN_TYPE_INT64, 1, &(int64_t) { value } \
  }
#define LC_PART_ATTRIBUTE(name, part) \
  { \
    name, CUDNN_TYPE_BACKEND_DESCRIPTOR, (part) != NULL, &(void *) { part } \
  }

void *lc_cudnn_describe(lc_cudnn_graph *graph, int type, const lc_attribute *attributes);
void lc_cudnn_add_operation(lc_cudnn_graph *graph, int type, const lc_attribute *attributes);

#define LC_MOST_BINDINGS 32
#define LC_VIRTUAL (-1)

typedef struct {
  int binding; /* the place of its address, or LC_VIRTUAL for what is never stored */
  int type;
  lc_strided layout;
  void *starts;  /* a tensor that says where each of the batch begins, or null */
  bool by_value; /* the address is the host's */
} lc_tensor_form;

int lc_cudnn_type(lc_dtype dtype);
void *lc_cudnn_tensor(lc_cudnn_graph *graph, lc_tensor_form form);
bool lc_cudnn_execute(lc_gpu *gpu, const lc_command *command, void *const *addresses);

#endif
