#include "io/picture.h"

#include <inttypes.h>
#include <stdlib.h>

bool lc_allocate_picture(lc_error *error, lc_picture *picture) {
  int64_t pixels = picture->height * picture->width;
  if (pixels > LC_MOST_PIXELS)
    return lc_fail(error, "a picture of %" PRId64 " by %" PRId64 " has more than %d pixels",
                   picture->width, picture->height, LC_MOST_PIXELS);
  picture->pixels = malloc((size_t)(pixels * picture->channels * picture->depth) + 1);
  return picture->pixels || lc_fail_host_memory(error);
}
