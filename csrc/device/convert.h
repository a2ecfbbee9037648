/* Casts on the host. */
#ifndef LC_CONVERT_H
#define LC_CONVERT_H

#include "shared/dtype.h"

/* Casts `count` elements as astype does. Strides are in elements. */
void lc_convert(void *to, lc_dtype to_dtype, int64_t to_stride, const void *from,
                lc_dtype from_dtype, int64_t from_stride, int64_t count);

#endif
