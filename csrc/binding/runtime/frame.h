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

#include "base/recent.h"
#include "binding/args/signature.h"
#include "device/context.h"
#include "ops/primitives.h"

#if LUA_VERSION_NUM != 504 && LUA_VERSION_NUM != 505
#error "lua-cuda needs the headers of Lua 5.4 or 5.5"
#endif

#define LC_STATE_KEY "lua-cuda state"

typedef struct lc_frame lc_frame;

/* What the script is inside of. A finalizer that runs meanwhile is not. */
typedef struct {
  lua_State *fusing;             /* the thread that is in a fused function; only ever compared */
  const lc_frame *outer, *inner; /* the first and the latest of the composed operations */
  lc_device *own_device;         /* the current one, as the first found it */
  struct lc_trace *trace;        /* that one of them is making */
  bool ignores_tapes;            /* a rule is computing its result */
  int collector_state;           /* as that, or else a graph's recording, found it */
} lc_nesting;

/* The userdata that a Lua state has one of. */
typedef struct {
  lc_context context;
  lc_link handles;
  lc_free_list free_handles;
  /* How many are open, the fewest since the collector was last prompted, and how many more than
     that are worth no effort. */
  size_t handle_count, handles_kept, handle_slack;
  bool closed;
  struct {
    pid_t process; /* 0 until indices are first used */
    pthread_t thread;
  } indexer;
  bool has_scopes; /* until the first cuda.scope, new arrays need not look for one */
  lc_nesting nesting;
  uint64_t handles_made;
  int open_tapes;          /* while there is none, no array is tracked */
  uint64_t serial_at_tape; /* the context's, when the last was opened */
  struct {
    uint64_t handles_made;
    int open_tapes;
  } at_recording;            /* when the last graph began */
  lc_recent calls;           /* of composed operations, that have no trace yet */
  size_t heap_at_collection; /* Lua's own bytes after the last full collection asked for here */
  size_t shared_bytes;       /* that have left the pools, or come from elsewhere, since then */
  char host_message[512];
  char home[256]; /* how the chunk names of the module's Lua files begin */
} lc_state;

/* Its user values. A metatable and a table of methods follow for each type. */
enum {
  LC_CORE_TABLE = 1,
  LC_SCOPES,
  LC_LOOPS,     /* lists of translations, by their function's fingerprint */
  LC_TRACKED,   /* the tapes' nodes, by the serial of a buffer or the key of a snapshot */
  LC_LAYOUTS,   /* by the string that binding/ops/tape.c packs one into */
  LC_PRINTABLE, /* the metatable of the plain tables that print their contents */
  LC_METATABLES,
  LC_METHODS = LC_METATABLES + LC_TYPE_COUNT,
  LC_USER_VALUES = LC_METHODS + LC_TYPE_COUNT - 1
};

/* Returns how many results it pushed. It runs again if a collection may cure its failure. */
typedef int lc_body(lc_frame *);
#define LC_FAILED (-1)

/* How a function in C is defined. */
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): rows list these in order
  const char *signature;
  lc_body *body;
  int variant;                   /* for a body that serves several functions */
  const char *hint;              /* on a wrong argument after those that are needed */
  const char *metamethod;        /* that it is too */
  const lc_primitive *primitive; /* that it is */
  lua_CFunction entry;           /* in place of lc_enter */
  bool is_pure;                  /* it looks only at dtypes and shapes, and changes nothing */
  bool takes_tracked;            /* it needs no rule for that, as a pure one and a view do not */
} lc_definition;

/* The bodies that a function may have in Lua. Each is a user value of its lc_function. */
typedef enum {
  LC_NO_FORM,
  LC_FALLBACK_FORM,
  LC_JAGGED_FORM,
  LC_COMPLEX_FORM,
  LC_PLAIN_FORM,
  LC_RULE_FORM, /* for tracked arguments */
  LC_LINK_FORM  /* for the same, after a primitive has run as usual; it gets the result first */
} lc_form;
/* Its other user values. */
enum { LC_TRACES = LC_LINK_FORM + 1, LC_SIGNATURE_TEXT };

typedef struct {
  lc_definition row;
  lc_state *state;
  char name[32];
  unsigned forms; /* LC_ON bits */
  int out_slot;   /* or 0 */
  bool has_early_dtype, converts;
  unsigned traces;        /* that have been made */
  bool reads_slots;       /* on Lua's stack, so each needs a value there */
  lc_signature signature; /* last, since the userdata ends with the last formal */
} lc_function;

struct lc_frame {
  lua_State *L;
  lc_state *state;
  lc_context *context;
  lc_error *error;
  const lc_function *function;
  struct lc_box *made;  /* closed again if the body fails */
  lc_argument *actuals; /* by slot */
  int options_at;       /* the place of the table, or 0 */
  unsigned named;       /* a bit for each slot that it filled */
  int left_out;         /* the slot that a dtype came early for, or 0 */
  int last_object;      /* the last slot that has a userdata of the module's, or 0 */
  bool is_operator, has_tracked;
  int complex_slot; /* the first real one that has something complex, or 0 */
};

/* For a continuation, whose first frame is gone. */
lc_frame lc_frame_of(lua_State *L);
/* The innermost line of Lua that is not the module's own. Returns its level, or 0 for none. */
int lc_find_caller(const lc_frame *frame, lua_Debug *level);
/* The same as text, or "". */
void lc_name_caller(const lc_frame *frame, char *site, size_t size);

/* The third upvalue, after the state and the function. */
#define LC_ARRAY_METATABLE lua_upvalueindex(3)

static inline int lc_results(bool ok, int count) { return ok ? count : LC_FAILED; }

static inline void lc_push_user_value(lua_State *L, int which) {
  lua_getiuservalue(L, lua_upvalueindex(1), which);
}

static inline void lc_make_printable(lua_State *L) {
  lc_push_user_value(L, LC_PRINTABLE);
  lua_setmetatable(L, -2);
}

#endif
