#include "fusion/recompute.h"

#define MOST_RECALLED (LC_WINDOW / 2)
/* A value that keeps being wanted is stored after all. */
#define MOST_RECALLS 8
/* The host takes longer to plan so few elements again than the device does to store them. */
#define FEW_ELEMENTS (1 << 16)

typedef struct {
  lc_expression *items[MOST_RECALLED];
  int count, depth;
  uint64_t pass;
} recall_list;

/* Lists sources before their readers. False if one of them had better be stored. */
static bool add(recall_list *list, lc_expression *value) {
  if (!value || value->place >= 0 || value->searched == list->pass) return true;
  if (value->recalls == MOST_RECALLS || ++list->depth > MOST_RECALLED) return false;
  for (int k = 0; k < value->arity; k++)
    if (!add(list, lc_source_of(&value->in[k]))) return false;
  if (list->count == MOST_RECALLED) return false;
  list->depth--;
  value->searched = list->pass;
  list->items[list->count++] = value;
  return true;
}

static void find(recall_list *list, lc_pending *pending, const lc_input *inputs, int count) {
  list->count = list->depth = 0;
  list->pass = ++pending->pass;
  for (int i = 0; i < count; i++) {
    lc_expression *value = inputs[i].array ? inputs[i].array->buffer->expression : NULL;
    int before = list->count;
    if (!value || !value->transient || add(list, value)) continue;
    while (list->count > before) list->items[--list->count]->searched = 0;
    list->depth = 0;
  }
}

/* Making room may push an input out, and so there is more to recall. What does not fit is stored.
 */
bool lc_recall_inputs(lc_device *device, const lc_input *inputs, int count) {
  lc_pending *pending = device->pending;
  recall_list list;
  find(&list, pending, inputs, count);
  for (int tries = 2; pending->count + list.count >= LC_WINDOW; tries--) {
    if (tries == 0) return true;
    if (!lc_make_room(device, list.count + 1)) return false;
    find(&list, pending, inputs, count);
  }
  for (int i = 0; i < list.count; i++) {
    lc_expression *value = list.items[i];
    lc_list_leave(&value->link);
    value->recalls++;
    pending->has_recalled = true;
    value->runs = 0;
    value->excess = value->price = 0;
    value->expected = false;
    lc_join_window(value);
  }
  return true;
}

bool lc_recall_copy(lc_expression *value) {
  if (value->transient || value->kept || value->recalls == MOST_RECALLS ||
      value->device->pending->count + LC_MAX_WRITES >= LC_WINDOW || !lc_is_plain_copy(value))
    return false;
  lc_list_leave(&value->link);
  value->recalls++;
  value->runs = 0;
  lc_join_window(value);
  return true;
}

void lc_note_saved(lc_buffer *buffer) {
  lc_expression *value = buffer->expression;
  if (!value || value->place < 0 || value->kept) return;
  if (lc_size(&value->shape) <= FEW_ELEMENTS) lc_keep(value);
  else buffer->device->pending->has_saved = true;
}

void lc_make_transient(lc_expression *value, uint64_t serial) {
  if (!value || value->place < 0 || value->transient || lc_is_required(value) ||
      !lc_may_be_transient(value) || value->result->serial <= serial || value->result->holds > 0)
    return;
  value->transient = true;
  lc_buffer_release(value->result);
  for (int k = 0; k < value->arity; k++) lc_make_transient(lc_source_of(&value->in[k]), serial);
}
