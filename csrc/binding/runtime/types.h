/* The types of the module's userdata. */
#ifndef LC_TYPES_H
#define LC_TYPES_H

#include "base/error.h"
#include "shared/dtype.h"

/* X(enumerator, name, description, user values). Jagged arrays are told from dense ones by their
   rows, and share their metatable. */
#define LC_TYPES(X) \
  X(LC_ARRAY, "array", "array", 0) \
  X(LC_JAGGED, "jagged", "jagged array", 0) \
  X(LC_POINTERS, "pointers", "pointer table", 0) \
  X(LC_KERNEL, "kernel", "kernel", 1) \
  X(LC_MODULE, "module", "module", 1) \
  X(LC_GRAPH, "graph", "graph", 1) \
  X(LC_EVENT, "event", "event", 0) \
  X(LC_COMMUNICATOR, "communicator", "communicator", 0) \
  X(LC_FUNCTION, "fused", "fused function", 1)
typedef enum { LC_TYPES(LC_ENUMERATOR) LC_TYPE_COUNT } lc_type;

#define LC_ON(type) (1u << (type))
#define LC_ON_ARRAYS (LC_ON(LC_ARRAY) | LC_ON(LC_JAGGED))

#endif
