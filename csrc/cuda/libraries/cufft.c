#include "cuda/libraries/cufft.h"

#include <cufftXt.h>
#include <stdio.h>

#include "cuda/libraries/cublas.h"

#define FUNCTIONS(X) \
  X(cufftCreate) \
  X(cufftDestroy) \
  X(cufftSetAutoAllocation) \
  X(cufftSetStream) \
  X(cufftSetWorkArea) \
  X(cufftXtMakePlanMany) \
  X(cufftXtExec)

typedef struct {
  FUNCTIONS(LC_DECLARE_FUNCTION)
  cufftHandle handle;
  int sign;
} plan;

const lc_library lc_cufft_library = {"cuFFT",
                                     LC_FROM_TOOLKIT("libcufft"),
                                     {"libcufft.so." LC_QUOTE(CUFFT_VER_MAJOR)},
                                      LC_FUNCTION_NAMES(FUNCTIONS)};

static bool check(lc_gpu *gpu, cufftResult status) {
  if (status == CUFFT_SUCCESS) return true;
  lc_text number;
  snprintf(number.text, sizeof number.text, "status %d", status);
  return lc_library_failed(gpu, &lc_cufft_library, status == CUFFT_ALLOC_FAILED,
                           status == CUFFT_INVALID_SIZE ? "it has no transform of this size"
                                                        : number.text);
}

static bool make(lc_gpu *gpu, plan *self, const lc_transform *transform, size_t *scratch_bytes) {
  const int64_t *given = transform->lengths;
  long long lengths[] = {given[0], given[1], given[2]};
  lc_direction direction = transform->direction;
  cudaDataType real = lc_cuda_dtype(transform->part),
               both = transform->part == LC_FLOAT64 ? CUDA_C_64F : CUDA_C_32F;
  self->sign = direction == LC_FORWARD || direction == LC_FROM_REAL ? CUFFT_FORWARD : CUFFT_INVERSE;
  return check(gpu, self->cufftSetAutoAllocation(self->handle, false)) &&
         check(gpu, self->cufftXtMakePlanMany(self->handle, (int)transform->rank, lengths, NULL, 1,
                                              1, direction == LC_FROM_REAL ? real : both, NULL, 1,
                                              1, direction == LC_TO_REAL ? real : both,
                                              transform->batch, scratch_bytes, both)) &&
         check(gpu, self->cufftSetStream(self->handle, gpu->stream));
}

void *lc_gpu_plan(lc_gpu *gpu, const lc_transform *transform, size_t *scratch_bytes) {
  plan *self = lc_new(gpu->error, 1, sizeof *self);
  if (self && lc_gpu_keep_reserve(gpu) && lc_open_toolkit_library(gpu, &lc_cufft_library, self) &&
      check(gpu, self->cufftCreate(&self->handle))) {
    if (make(gpu, self, transform, scratch_bytes)) return self;
    self->cufftDestroy(self->handle);
  }
  free(self);
  return NULL;
}

void lc_gpu_unplan(void *made) {
  plan *self = made;
  self->cufftDestroy(self->handle);
  free(self);
}

bool lc_gpu_transform(lc_gpu *gpu, const lc_command *command) {
  const plan *self = command->code;
  return (!command->scratch ||
          check(gpu, self->cufftSetWorkArea(self->handle, command->scratch))) &&
         check(gpu, self->cufftXtExec(self->handle, command->operands[1].data,
                                      command->operands[0].data, self->sign));
}
