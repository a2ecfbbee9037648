#include "binding/runtime/collector.h"

#include "fusion/window.h"

#define FEW_HANDLES 128
/* Each new array may cost the collector this many bytes of Lua's heap to go through. */
#define HEAP_PER_HANDLE 1024
/* Where steps find most garbage, it is mostly intermediates, which took the device no time. What
   they miss then has to be this many times larger to pay for a full collection. */
#define PATIENCE 8

#if LUA_VERSION_NUM == 504
#define BASIC_STEP 0
#else
#define BASIC_STEP ((size_t)0)
#endif

/* lua_gc would run a stopped collector too. Inside a finalizer, it answers -1. */
static bool may_collect(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) == 1; }

static size_t heap_bytes(lua_State *L) { return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024; }

/* Goes through the pools of all open devices, starting from null. */
static lc_pool *next_pool(lc_context *context, lc_pool *pool) {
  if (pool && pool->space + 1 < LC_SPACE_COUNT) return pool + 1;
  lc_device *device = pool ? pool->device->next : context->devices;
  return device ? device->pools : NULL;
}

/* Dead inputs count as garbage, but never as so much that each call would look for more. */
static size_t in_use(const lc_pool *pool) {
  size_t most = lc_pool_allowance(pool, pool->used) / 2;
  return pool->used - (pool->dead < most ? pool->dead : most);
}

bool lc_collect(lc_frame *frame) {
  if (!may_collect(frame->L)) return false;
  lua_gc(frame->L, LUA_GCCOLLECT);
  frame->state->heap_at_collection = heap_bytes(frame->L);
  frame->state->shared_bytes = 0;
  for (lc_pool *pool = NULL; (pool = next_pool(frame->context, pool));) {
    pool->after_step = in_use(pool);
    pool->after_collection = pool->used; /* dead inputs too, which another would not free either */
  }
  return true;
}

/* The host's memory is shared with all else, so there garbage may add only a little to a large
   heap, even if finding it takes longer than making it did. */
static bool pays(lc_frame *frame, const lc_pool *pool, size_t bytes, size_t patience) {
  size_t heap = heap_bytes(frame->L);
  return bytes >= pool->device->total_memory / 4 || bytes / patience >= heap * pool->pace ||
         (lc_is_on_host(pool) && bytes >= 2 * pool->slack && bytes >= heap / 4);
}

bool lc_pays_for_collection(lc_frame *frame, const lc_pool *pool, size_t bytes) {
  return pays(frame, pool, bytes, 1);
}

void lc_note_shared(lc_state *state, const lc_buffer *buffer) {
  state->shared_bytes += buffer->bytes;
  state->context.pressed |= state->shared_bytes >= buffer->device->pools->slack;
}

/* Work that fails here stays pending, and whoever next needs it gets the error. */
static void perform_dropped(lc_context *context) {
  for (lc_device *device = context->devices; device; device = device->next) {
    const lc_pool *pool = &device->pools[LC_DEVICE_MEMORY];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every device has its pools.
    if (device->pending->held >= pool->slack / 4) lc_perform_dropped(device);
    if (lc_pool_pressed(pool) && pool->dead >= pool->slack && pool->dead >= pool->used / 2)
      lc_release_dead(device);
  }
}

/* Returns whether it gave back at least half of what was taken since the one before. */
static bool step(lc_frame *frame) {
  lc_context *context = frame->context;
  size_t enough = 0, left = 0;
  for (lc_pool *pool = NULL; (pool = next_pool(context, pool));)
    enough += pool->after_step + (pool->used - pool->after_step) / 2;
  lua_gc(frame->L, LUA_GCSTEP, BASIC_STEP);
  for (lc_pool *pool = NULL; (pool = next_pool(context, pool));) left += pool->used;
  perform_dropped(context);
  return left < enough;
}

/* A step is cheap, and in generational mode finds all young garbage. Older garbage waits for a full
   collection, which comes once the memory in use has doubled and enough of it may be garbage. */
void lc_relieve_pressure(lc_frame *frame) {
  lc_context *context = frame->context;
  lc_state *state = frame->state;
  context->pressed = false;
  if (!may_collect(frame->L)) return;
  state->handle_slack = FEW_HANDLES + heap_bytes(frame->L) / HEAP_PER_HANDLE;
  const lc_pool *any = next_pool(context, NULL);
  if (any && state->shared_bytes >= any->slack &&
      lc_pays_for_collection(frame, any, state->shared_bytes))
    lc_collect(frame);
  bool pressed = lc_is_crowded(state);
  for (lc_pool *pool = NULL; (pool = next_pool(context, pool));) pressed |= lc_pool_pressed(pool);
  if (!pressed) return;

  size_t patience = step(frame) ? PATIENCE : 1;
  /* Steps put off the full collections that Lua would make for its own sake. */
  bool full = heap_bytes(frame->L) > 2 * state->heap_at_collection || lc_is_crowded(state);
  for (lc_pool *pool = NULL; (pool = next_pool(context, pool));) {
    size_t growth = pool->used - pool->after_collection;
    full |= growth >= pool->slack && growth >= pool->after_collection &&
            pays(frame, pool, growth, patience);
    pool->after_step = in_use(pool);
  }
  if (full && lc_collect(frame)) perform_dropped(context);
  state->handles_kept = state->handle_count;
}
