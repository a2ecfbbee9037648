/* take and put. */
#ifndef LC_INDEXING_H
#define LC_INDEXING_H

#include "array/call.h"

bool lc_take(lc_array *out, const lc_array *array, const lc_array *indices);
bool lc_check_integers(const lc_array *array, int argument);

#endif
