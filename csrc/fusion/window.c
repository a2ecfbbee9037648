#include "fusion/window.h"

#include <stdlib.h>

#include "fusion/cost_model.h"
#include "fusion/evaluate.h"
#include "fusion/plans/plan_cache.h"
#include "fusion/plans/scheduler.h"

/* The window may keep this many of its largest arrays from the collector. */
#define MOST_HELD 8
/* Work on so many elements starts as soon as nothing later depends on it, lest the device idle. */
#define WORTH_STARTING (1 << 20)
#define LOOK_EVERY 32
/* What a backward pass computes again has to leave room for its own work, and both have to fit one
   program, since any cut between them is crossed by many values. */
#define MOST_WITH_SAVED 64
#define MOST_WITH_RECALLED (LC_MAX_STEPS - 12)

bool lc_open_pending(lc_device *device) {
  device->pending = lc_new(lc_error_of(device), 1, sizeof *device->pending);
  if (!device->pending) return false;
  lc_list_init(&device->pending->unstored);
  lc_list_init(&device->pending->dead);
  return (device->pending->plans = lc_plan_cache_new(lc_error_of(device))) != NULL;
}

void lc_close_pending(lc_device *device) {
  if (!device->pending) return;
  lc_abandon_all(device);
  lc_plan_cache_close(device->pending->plans);
  free(device->pending);
}

/* Counts a result for as long as it is required, and an input if it is newer than the window. */
static inline void weigh(lc_pending *pending, lc_expression *expression, bool is_new) {
  int sweep = 0;
  for (const lc_use *use = expression->in; use < expression->in + expression->arity; use++) {
    const lc_buffer *buffer = use->operand.buffer;
    lc_expression *source = buffer ? buffer->expression : NULL;
    if (source && is_new && !source->consumed) lc_consume(source);
    if (source && (use->dependency == LC_SAME_INDEX || use->dependency == LC_BY_LINE))
      sweep = (int)lc_max(sweep, source->sweep + (use->dependency == LC_BY_LINE));
    if (buffer && !source && buffer->serial > pending->window[0]->serial &&
        buffer->uses.previous == &use->link)
      pending->held += buffer->bytes;
  }
  pending->has_stacks |= expression->opcode == LC_STORE;
  size_t bytes = expression->result ? expression->result->bytes : 0;
  pending->held += lc_is_required(expression) ? bytes : 0;
  pending->largest = bytes > pending->largest ? bytes : pending->largest;
  if (bytes >= WORTH_STARTING || lc_is_reduction(expression)) {
    pending->most_elements = lc_max(pending->most_elements, lc_size(&expression->shape));
    pending->line_folds += expression->opcode == LC_FOLD && expression->line_length;
  }
  if ((expression->sweep = sweep) > 1)
    pending->outgrown |= sweep >= LC_MAX_SWEEPS || pending->line_folds > LC_MAX_FOLDS;
}

void lc_consume_inputs(const lc_expression *expression) {
  for (int k = 0; k < expression->arity; k++) {
    lc_expression *source = lc_source_of(&expression->in[k]);
    if (source) lc_consume(source);
  }
}

void lc_join_window(lc_expression *expression) {
  lc_pending *pending = expression->device->pending;
  pending->window[expression->place = pending->count++] = expression;
  /* A cut takes a block, which had better be one that garbage has now. */
  expression->device->context->pressed |= pending->count == LC_WINDOW;
  weigh(pending, expression, true);
}

/* The oldest `count` leave the window, and the rest close up. */
static void retire(lc_pending *pending, int count) {
  int total = pending->count;
  pending->count = 0;
  pending->held = pending->largest = 0;
  pending->most_elements = 0;
  pending->line_folds = 0;
  pending->outgrown = pending->has_holes = pending->has_stacks = pending->has_recalled = false;
  pending->has_saved &= count == 0;
  pending->may_recall &= !lc_list_empty(&pending->unstored);
  for (int i = 0; i < total; i++) {
    lc_expression *expression = pending->window[i];
    if (!expression) continue;
    if (i >= count) {
      pending->window[expression->place = pending->count++] = expression;
      weigh(pending, expression, false);
      pending->has_recalled |= expression->recalls > 0;
      continue;
    }
    expression->place = -1;
    expression->sweep = 0;
    pending->may_recall |= expression->transient && !lc_is_dead(expression->result);
    lc_list_push(&pending->unstored, &expression->link);
    lc_buffer_review(expression->result);
  }
}

void lc_tidy_window(lc_device *device) { retire(device->pending, 0); }

/* Storing a value from outside the window may store one that has been recalled into it. */
static bool tidied(lc_device *device, bool ok) {
  if (device->pending->has_holes) lc_tidy_window(device);
  return ok;
}

bool lc_store_unstored_readers(lc_buffer *buffer, bool at_any_cost) {
  lc_device *device = buffer->device;
  return tidied(device, lc_store_readers(buffer, at_any_cost));
}

static bool keep_what_crosses(lc_pending *pending, int cut) {
  for (int i = 0; i < cut; i++) {
    lc_expression *own = pending->window[i];
    if (own->result && own->result->awaited > 0 && !own->kept && !lc_is_cheap(own, ++pending->pass))
      lc_keep(own);
  }
  for (int i = cut; i < pending->count; i++) {
    for (int k = 0; k < pending->window[i]->arity; k++) {
      lc_expression *source = lc_source_of(&pending->window[i]->in[k]);
      if (source && source->place < cut && !lc_keep(source)) return false;
    }
  }
  return true;
}

/* Work that the script has let go of must not fail every later wait too. */
static void drop_dead(lc_pending *pending) {
  for (int i = 0; i < pending->count; i++) {
    lc_expression *expression = pending->window[i];
    if (!expression || expression->target || lc_is_reduction(expression) ||
        !lc_is_dead(expression->result))
      continue;
    expression->kept = false;
    expression->transient = true;
    lc_buffer_release(expression->result);
  }
}

/* After a failure, all that was not done stays in the window. */
static bool run_oldest(lc_pending *pending, int count) {
  if (!keep_what_crosses(pending, count)) count = pending->count;
  if (count > 0) pending->waits = pending->window[0]->device->env.waits;
  bool ok = true;
  for (bool is_unfinished = true; ok && is_unfinished && count > 0;) {
    ok = lc_run_cached_plan(pending, count, &is_unfinished);
    if (!is_unfinished) break;
    for (int i = count; i-- > 0;) count -= !pending->window[i];
    retire(pending, 0);
  }
  if (!ok) drop_dead(pending);
  retire(pending, ok ? count : 0);
  if (pending->count == 0) pending->holds_dead = false;
  return ok;
}

bool lc_perform_pending(lc_device *device) {
  lc_pending *pending = device->pending;
  return pending->count == 0 || run_oldest(pending, pending->count);
}

/* Its bytes, of which half count if it is stored anyway. */
static int64_t weight_of(const lc_expression *value) {
  int64_t bytes = lc_min((int64_t)value->result->bytes, INT64_MAX / LC_WINDOW / 8);
  return value->kept && value->opcode != LC_FOLD && !value->line_length ? bytes - bytes / 2 : bytes;
}

/* An array that is read on both sides of a cut is read twice. */
static void add_rereads(int64_t *change, lc_pending *pending) {
  uint64_t pass = ++pending->pass;
  for (int i = 0; i < pending->count; i++) {
    for (int k = 0; k < pending->window[i]->arity; k++) {
      lc_buffer *buffer = pending->window[i]->in[k].operand.buffer;
      if (!buffer || buffer->expression) continue;
      int64_t weight = lc_min((int64_t)buffer->bytes, INT64_MAX / LC_WINDOW / 8) / 2;
      if (buffer->met == pass) change[buffer->met_at + 1] += weight, change[i + 1] -= weight;
      buffer->met = pass;
      buffer->met_at = i;
    }
  }
}

/* What crosses each place, as its change from the place before. In the middle of a step, what has
   no reader yet is about to get one. */
static void weigh_cuts(int64_t *change, const lc_pending *pending, bool is_mid_step) {
  bool seen[LC_WINDOW] = {false};
  for (int i = pending->count - 1; i >= 0; i--) {
    const lc_expression *own = pending->window[i];
    if (own->result && (own->result->awaited > 0 || (is_mid_step && !own->consumed)))
      change[i + 1] += weight_of(own);
    for (int k = 0; k < own->arity; k++) {
      const lc_expression *source = lc_source_of(&own->in[k]);
      if (!source || source->place < 0 || seen[source->place]) continue;
      if (source->result->awaited > 0) continue;
      seen[source->place] = true;
      change[source->place + 1] += weight_of(source);
      change[i + 1] -= weight_of(source);
    }
  }
}

/* The last place, from the first third up to `last`, that the least weight crosses. A loop then
   gets cut at the same point of its body each time, and so keeps making the same programs. If more
   than `most` crosses each place, it is the end. A long body may end only after `last`, where less
   of what follows is known, so a place up to `latest` has to be twice as good. */
static int best_cut(lc_pending *pending, int last, int latest, int64_t most) {
  int64_t change[LC_WINDOW + 1] = {0}, crossing = 0, least = most;
  weigh_cuts(change, pending, last == pending->count - 1);
  if (most > 0 && pending->most_elements >= WORTH_STARTING) add_rereads(change, pending);
  int best = pending->count;
  for (int cut = 1; cut <= last; cut++) {
    crossing += change[cut];
    if (cut < pending->count / 3 || crossing > least) continue;
    least = crossing;
    best = cut;
  }
  for (int cut = last + 1; cut <= latest; cut++) {
    crossing += change[cut];
    if (crossing >= least / 2) continue;
    least = crossing / 4 * 7; /* and a still later one clearly better than this */
    best = cut;
  }
  return best;
}

/* After a wait the device is idle, and so takes as much as is crossed only by values that are to be
   stored in any case. */
static int first_cut(const lc_pending *pending, int last) {
  int reach = pending->count;
  for (int i = 0; i < last; i++)
    if (!pending->window[i]->consumed) last = i;
  for (int i = pending->count - 1; i > 0; i--) {
    const lc_expression *own = pending->window[i];
    for (int k = 0; k < own->arity; k++) {
      const lc_expression *source = lc_source_of(&own->in[k]);
      if (source && source->place >= 0 && (!source->kept || source->line_axes))
        reach = (int)lc_min(reach, source->place);
    }
    if (reach >= i && i <= last) return i;
  }
  return pending->count;
}

bool lc_make_room(lc_device *device, int count) {
  lc_pending *pending = device->pending;
  bool heavy = pending->held > device->pools[LC_DEVICE_MEMORY].slack &&
               pending->held / MOST_HELD > pending->largest;
  int middle = pending->count * 2 / 3;
  if (pending->count + count > LC_WINDOW)
    return run_oldest(pending, count > LC_WINDOW / 3
                                   ? pending->count
                                   : best_cut(pending, middle, pending->count * 7 / 8, INT64_MAX));
  /* Left to itself, the plan would part wherever it ran out, which differs from step to step. */
  if (pending->outgrown || heavy || (pending->has_saved && pending->count >= MOST_WITH_SAVED) ||
      (pending->has_recalled && pending->count >= MOST_WITH_RECALLED))
    return run_oldest(pending, best_cut(pending, pending->count - 1, 0, INT64_MAX));
  if (pending->most_elements < WORTH_STARTING || pending->count % LOOK_EVERY != 0) return true;
  int cut = best_cut(pending, middle, 0, 0);
  if (cut == pending->count && pending->waits != device->env.waits)
    cut = first_cut(pending, middle);
  return cut == pending->count || run_oldest(pending, cut);
}

/* The rest of the window can then go on merging. */
static bool store_alone(lc_expression *expression) {
  lc_device *device = expression->device;
  bool ok = lc_store_now(expression);
  lc_tidy_window(device);
  return ok;
}

bool lc_store_ahead(lc_buffer *buffer) {
  lc_expression *value = buffer->expression;
  return !value || value->place < 0 || value->opcode != LC_APPLY || lc_reads_window(value) ||
         store_alone(value);
}

bool lc_prepare_read(lc_buffer *buffer) {
  lc_expression *expression = buffer->expression;
  if (buffer->plan_key) lc_note_wanted(buffer->device->pending, buffer->plan_key);
  buffer->plan_key = 0;
  if (!expression) return true;
  if (expression->place >= 0 && !expression->reads_arrays) return store_alone(expression);
  if (expression->place >= 0) return lc_keep(expression) && lc_perform_pending(buffer->device);
  if (!expression->transient) lc_note_wanted(buffer->device->pending, expression->plan_key);
  return tidied(buffer->device, lc_store_now(expression));
}

bool lc_perform_writes(lc_device *device) {
  lc_pending *pending = device->pending;
  int count = pending->count;
  while (count > 0 && !pending->window[count - 1]->overwrites) count--;
  return count == 0 || run_oldest(pending, count);
}

bool lc_claim(lc_buffer *buffer) {
  lc_expression *expression = buffer->expression;
  if (!expression || !expression->transient) return true;
  if (expression->place < 0) return lc_prepare_read(buffer);
  if (!lc_buffer_allocate(buffer)) return false;
  expression->transient = expression->consumed = false;
  buffer->device->pending->held += buffer->bytes;
  return true;
}

bool lc_perform_if_eager(lc_context *context) {
  for (lc_device *device = context->devices; device && context->mode == LC_EAGER;
       device = device->next)
    if (!lc_perform_pending(device)) return false;
  return true;
}

bool lc_perform_dropped(lc_device *device) {
  lc_pending *pending = device->pending;
  for (int count = pending->count; pending->holds_dead && count > 0; count--) {
    const lc_expression *expression = pending->window[count - 1];
    if (!expression->consumed && lc_is_required(expression) && lc_is_dead(expression->result))
      return run_oldest(pending, count);
  }
  return true;
}

/* One that is still needed comes back to the list. */
bool lc_release_dead(lc_device *device) {
  lc_link waiting;
  bool ok = true;
  lc_list_init(&waiting);
  lc_list_move_all(&device->pending->dead, &waiting);
  while (ok && !lc_list_empty(&waiting)) {
    lc_buffer *buffer = LC_MEMBER(lc_buffer, among_dead, waiting.previous);
    lc_leave_dead(buffer);
    ok = lc_store_unstored_readers(buffer, false);
  }
  lc_list_move_all(&waiting, &device->pending->dead);
  return ok;
}

bool lc_reclaim(lc_context *context, bool *reclaimed) {
  for (lc_device *device = context->devices; device; device = device->next) {
    lc_pending *pending = device->pending;
    if (!pending->holds_dead && lc_list_empty(&pending->dead)) continue;
    *reclaimed = true;
    if (!lc_release_dead(device)) return false;
    bool is_held = pending->holds_dead || !lc_list_empty(&pending->dead);
    if (is_held && !(lc_perform_pending(device) && lc_release_dead(device))) return false;
  }
  return true;
}

/* Goes from the oldest, since storing a value mostly takes away older ones. One that has been back
   in the window may lie later, and if the next has gone, this begins again. */
static bool store_unstored(lc_pending *pending) {
  lc_link *list = &pending->unstored;
  for (lc_link *link = list->previous; link != list;) {
    lc_expression *expression = LC_MEMBER(lc_expression, link, link),
                  *next = link->previous == list ? NULL
                                                 : LC_MEMBER(lc_expression, link, link->previous);
    if (next) next->pins++;
    bool ok = lc_is_dead(expression->result) || lc_store_now(expression);
    link = !next ? list : next->forgotten || next->place >= 0 ? list->previous : &next->link;
    if (next) lc_unpin(next);
    if (!ok) return false;
  }
  return true;
}

static size_t optional_bytes(const lc_expression *expression) {
  return lc_is_required(expression) || lc_is_dead(expression->result) ? 0
                                                                      : expression->result->bytes;
}

size_t lc_optional_bytes(const lc_device *device) {
  const lc_pending *pending = device->pending;
  size_t bytes = 0;
  for (int i = 0; i < pending->count; i++) bytes += optional_bytes(pending->window[i]);
  for (lc_link *link = pending->unstored.next; link != &pending->unstored; link = link->next)
    bytes += optional_bytes(LC_MEMBER(lc_expression, link, link));
  return bytes;
}

bool lc_store_all(lc_context *context) {
  for (lc_device *device = context->devices; device; device = device->next) {
    lc_pending *pending = device->pending;
    for (int i = 0; i < pending->count; i++)
      if (!lc_is_dead(pending->window[i]->result) && !lc_keep(pending->window[i])) return false;
    if (!lc_perform_pending(device) || !store_unstored(pending)) return false;
  }
  return true;
}

static void abandon(lc_expression *expression) {
  expression->result->freed = true;
  lc_forget(expression);
}

void lc_abandon_all(lc_device *device) {
  lc_pending *pending = device->pending;
  while (pending->count > 0) abandon(pending->window[--pending->count]);
  while (!lc_list_empty(&pending->unstored))
    abandon(LC_MEMBER(lc_expression, link, pending->unstored.next));
  retire(pending, 0);
}
