/* A convolution or one of its gradients, as a graph of one operation. */
#include "cuda/libraries/cudnn.h"

/* By the operand that is written. */
static const struct {
  int type, alpha, beta, settings, operands[LC_CONV_OPERANDS];
} operations[] = {
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW}}};

void lc_build_convolution(lc_cudnn_graph *graph, const lc_routine *routine) {
  const lc_convolution *c = &routine->convolution;
  int64_t rank = c->operands->ndim - 2;
  lc_dtype native = lc_native_dtype(routine->dtype);
  void *tensors[LC_CONV_OPERANDS];
  for (int i = 0; i < LC_CONV_OPERANDS; i++)
    tensors[i] =
        lc_cudnn_tensor(graph, (lc_tensor_form){i, lc_cudnn_type(routine->dtype), c->operands[i]});
  void *settings = lc_cudnn_describe(
      graph, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      LC_ATTRIBUTES(LC_ENUM_ATTRIBUTE(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                                      lc_cudnn_type(native)),
                    LC_ENUM_ATTRIBUTE(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                                      CUDNN_CROSS_CORRELATION),
                    LC_INTEGER_ATTRIBUTE(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, rank),
                    {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, c->padding},
                    {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, c->padding},
                    {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, c->dilation},
                    {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, c->stride}));
  int scalar = native == LC_FLOAT64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  const int *names = operations[c->written].operands;
  lc_cudnn_add_operation(graph, operations[c->written].type,
                         LC_ATTRIBUTES(LC_PART_ATTRIBUTE(names[0], tensors[0]),
                                       LC_PART_ATTRIBUTE(names[1], tensors[1]),
                                       LC_PART_ATTRIBUTE(names[2], tensors[2]),
                                       LC_PART_ATTRIBUTE(operations[c->written].settings, settings),
                                       {operations[c->written].alpha, scalar, 1, lc_one(native)},
                                       {operations[c->written].beta, scalar, 1, &(double){0}}));
}

bool lc_gpu_convolve(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  return lc_cudnn_execute(gpu, command,
                          (void *[]){operands[0].data, operands[1].data, operands[2].data});
}
