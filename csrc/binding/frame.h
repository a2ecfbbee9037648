/* How Lua calls into the module.

   Any Lua allocation can run a finalizer, which may free an operand or call the module. So a body
   makes its Lua objects first, and from fetching an operand until it is done with it, allocates
   nothing in Lua. Bodies do not raise: they return LC_FAILED, with the reason in `error`. */
#ifndef LC_FRAME_H
#define LC_FRAME_H

#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>
#include <sys/types.h>

#include "device/context.h"

#if LUA_VERSION_NUM != 504 && LUA_VERSION_NUM != 505
#error "lua-cuda needs the headers of Lua 5.4 or 5.5"
#endif

#define LC_STATE_KEY "lua-cuda state"

/* X(enumerator, name, description, user values, whether it has `free`). Jagged arrays are told from
   dense ones by their rows, and share their metatable. */
#define LC_TYPES(X) \
  X(LC_ARRAY, "array", "array", 0, true) \
  X(LC_JAGGED, "jagged", "jagged array", 0, true) \
  X(LC_POINTERS, "pointers", "pointer table", 0, true) \
  X(LC_KERNEL, "kernel", "kernel", 1, true) \
  X(LC_MODULE, "module", "module", 1, true) \
  X(LC_GRAPH, "graph", "graph", 1, true) \
  X(LC_EVENT, "event", "event", 0, true) \
  X(LC_COMMUNICATOR, "communicator", "communicator", 0, true) \
  X(LC_FUNCTION, "fused", "fused function", 1, false)
typedef enum { LC_TYPES(LC_ENUMERATOR) LC_TYPE_COUNT } lc_type;

/* The userdata that a Lua state has one of. */
typedef struct {
  lc_context context;
  lc_link handles;
  lc_spares spare_handles;
  /* How many are open, the fewest since the collector was last prompted, and how many more than
     that are worth no effort. */
  size_t handle_count, handles_kept, handle_slack;
  bool closed;
  struct {
    pid_t process; /* 0 until indices are first used */
    pthread_t thread;
  } indexer;
  bool has_scopes;       /* until the first cuda.scope, new arrays need not look for one */
  lua_State *fusing;     /* the thread that is inside a fused function; only ever compared */
  const char *composing; /* the name of the outermost composed operation that is running */
  int collector_state;   /* as that found it */
  uint64_t handles_made;
  size_t heap_at_collection; /* Lua's own bytes after the last full collection asked for here */
  size_t shared_bytes;       /* that have left the pools, or come from elsewhere, since then */
  char host_message[512];
  char home[256]; /* how the chunk names of the module's Lua files begin */
} lc_state;

/* Its user values. A metatable and a table of methods follow for each type. */
enum {
  LC_CORE_TABLE = 1,
  LC_SCOPES,
  LC_FURTHER_FORMS, /* these three are filled from Lua, by function name */
  LC_JAGGED_FORMS,
  LC_COMPLEX_FORMS,
  LC_LOOPS, /* lists of translations, by their function's fingerprint */
  LC_METATABLES,
  LC_METHODS = LC_METATABLES + LC_TYPE_COUNT,
  LC_USER_VALUES = LC_METHODS + LC_TYPE_COUNT - 1
};

typedef struct lc_frame lc_frame;
/* Returns how many results it pushed. It runs again if a collection may cure its failure. */
typedef int lc_body(lc_frame *);
#define LC_FAILED (-1)
#define LC_VARIADIC (-1)

/* Where a function is stored. Under a type, a name that begins with "__" is a metamethod. */
#define LC_ON(type) (1u << (type))
#define LC_ON_DENSE LC_ON(LC_ARRAY)
#define LC_ON_ARRAYS (LC_ON_DENSE | LC_ON(LC_JAGGED))
#define LC_PUBLIC LC_ON(LC_TYPE_COUNT)
#define LC_PRIVATE LC_ON(LC_TYPE_COUNT + 1)

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): rows list these in order
  const char *name;
  lc_body *body;
  int arity; /* missing arguments become nil, and extra ones are dropped */
  unsigned places;
  int variant;         /* for a body that serves several functions */
  const char *called;  /* in errors, where that is not `name` */
  const char *surplus; /* refuses one more argument, where a script would expect it to count */
  bool moves_complex;  /* it takes complex arrays and dtypes itself */
} lc_function;

/* What to say of a surplus argument that was probably meant as one of these. */
#define LC_NO_DEVICE "choose the device with cuda.use"
#define LC_NO_OUT "the result is a new array"
#define LC_NO_DTYPE "convert with astype"

struct lc_frame {
  lua_State *L;
  lc_state *state;
  lc_context *context;
  lc_error *error;
  const lc_function *function;
  int forms;           /* where a body that fails would have Lua take over the call, or 0 */
  struct lc_box *made; /* closed again if the body fails */
  struct {
    int argument, first; /* the table's place, and that of its first value */
    const char *const *names;
  } options;
};

/* For a continuation, whose first frame is gone. */
lc_frame lc_frame_of(lua_State *L);
/* The innermost line of Lua that is not the module's own. Returns its level, or 0 for none. */
int lc_find_caller(const lc_frame *frame, lua_Debug *level);
/* The same as text, or "". */
void lc_name_caller(const lc_frame *frame, char *site, size_t size);

static inline int lc_results(bool ok, int count) { return ok ? count : LC_FAILED; }

/* For arguments that only a form written in Lua understands. */
static inline int lc_delegate(lc_frame *frame) {
  frame->forms = LC_FURTHER_FORMS;
  lc_fail(frame->error, "this form needs the Lua part of the module");
  return LC_FAILED;
}

static inline void lc_push_user_value(lua_State *L, int which) {
  lua_getiuservalue(L, lua_upvalueindex(1), which);
}

#endif
