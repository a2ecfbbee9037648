#include "fusion/overwrite.h"

#include <stdlib.h>

#include "array/view.h"
#include "fusion/cone.h"
#include "fusion/evaluate.h"
#include "fusion/snapshot.h"
#include "fusion/window.h"

static lc_use *use_at(lc_link *link) { return LC_MEMBER(lc_use, link, link); }

void lc_move_uses(lc_buffer *from, lc_buffer *to) {
  to->used_from = from->used_from;
  to->used_to = from->used_to;
  while (lc_is_used(from)) {
    lc_use *use = use_at(from->uses.previous);
    lc_list_remove(&use->link);
    lc_list_push(&to->uses, &use->link);
    use->operand.buffer = to;
  }
}

/* Copies the elements of `part`, a view of `from`, to the same places in `to`. */
static bool copy_part(lc_buffer *to, lc_buffer *from, lc_array part) {
  lc_array place = part;
  place.buffer = to;
  part.buffer = from;
  return lc_copy_now(&place, &part);
}

static lc_array run_of(lc_dtype dtype, int64_t from, int64_t to) {
  return (lc_array){.offset = from,
                    .dtype = dtype,
                    .shape = lc_vector((to - from) / lc_width(dtype)),
                    .stride = {1}};
}

/* The same elements, in the order in which they lie, and with no dimension of 1. */
static lc_array in_memory_order(const lc_array *view) {
  lc_array sorted = {.offset = lc_span_of(view).from, .dtype = view->dtype};
  for (int d = 0; d < view->shape.ndim; d++) {
    if (view->shape.dim[d] == 1) continue;
    int place = sorted.shape.ndim++;
    sorted.shape.dim[place] = view->shape.dim[d];
    sorted.stride[place] = llabs(view->stride[d]);
    for (; place > 0 && sorted.stride[place - 1] < sorted.stride[place]; place--)
      lc_swap_axes(&sorted, place - 1, place);
  }
  return sorted;
}

/* Copies what lies before the view, after it, and in the gaps along each of its dimensions. */
static bool copy_around(lc_buffer *to, lc_buffer *from, const lc_array *view) {
  lc_span span = lc_span_of(view);
  lc_array sorted = in_memory_order(view);
  int64_t reach = 1;
  for (int d = sorted.shape.ndim - 1; d >= 0; d--) {
    lc_array gaps = sorted;
    if (sorted.stride[d] < reach || (sorted.stride[d] > reach && d + 1 == LC_MAX_DIMS))
      return copy_part(to, from, run_of(LC_UINT8, 0, (int64_t)from->bytes));
    if (sorted.stride[d] > reach) {
      gaps.offset += reach * lc_width(view->dtype);
      gaps.shape.ndim = d + 2;
      gaps.shape.dim[d]--;
      gaps.shape.dim[d + 1] = sorted.stride[d] - reach;
      gaps.stride[d + 1] = 1;
      if (!copy_part(to, from, gaps)) return false;
    }
    reach += (sorted.shape.dim[d] - 1) * sorted.stride[d];
  }
  return copy_part(to, from, run_of(view->dtype, 0, span.from)) &&
         copy_part(to, from, run_of(view->dtype, span.to, (int64_t)from->bytes));
}

/* The bytes that storing its readers would write, beyond what is required anyway. */
static size_t cost_of_storing(const lc_buffer *buffer) {
  size_t bytes = 0;
  for (lc_link *link = buffer->uses.next; link != &buffer->uses && bytes <= buffer->bytes;
       link = link->next) {
    const lc_expression *reader = use_at(link)->reader;
    if (!lc_is_required(reader)) bytes += reader->result->bytes;
  }
  return bytes;
}

static bool store_readers(lc_buffer *buffer) {
  bool in_window = false;
  for (lc_link *link = buffer->uses.next; link != &buffer->uses; link = link->next) {
    lc_expression *reader = use_at(link)->reader;
    in_window |= reader->place >= 0;
    reader->kept |= reader->place >= 0 && reader->result->has_memory;
  }
  if (in_window && !lc_perform_pending(buffer->device)) return false;
  if (!lc_store_unstored_readers(buffer, true)) return false;
  buffer->used_from = INT64_MAX;
  buffer->used_to = 0;
  return true;
}

static bool settle(lc_buffer *buffer) {
  lc_buffer *copy = cost_of_storing(buffer) > buffer->bytes
                        ? lc_buffer_allocated(buffer->device, LC_DEVICE_MEMORY, buffer->bytes)
                        : NULL;
  if (!copy) return store_readers(buffer);
  bool ok = copy_part(copy, buffer, run_of(LC_UINT8, 0, (int64_t)buffer->bytes));
  if (ok) lc_move_uses(buffer, copy);
  lc_buffer_drop(copy);
  return ok;
}

bool lc_prepare_write(lc_buffer *buffer) {
  return lc_protect_snapshots(buffer) && lc_prepare_read(buffer) &&
         (!lc_is_used(buffer) || settle(buffer));
}

static bool is_in_use(const lc_array *out) {
  const lc_buffer *buffer = out->buffer;
  if (!lc_is_used(buffer)) return false;
  lc_span span = lc_span_of(out);
  return span.from < buffer->used_to && buffer->used_from < span.to;
}

bool lc_prepare_write_to(const lc_array *out) {
  return lc_protect_snapshots(out->buffer) && lc_prepare_read(out->buffer) &&
         (!is_in_use(out) || settle(out->buffer));
}

static bool may_move(const lc_buffer *buffer) {
  return buffer->address_keepers == 0 && !buffer->device->context->recording;
}

lc_buffer *lc_room_for_readers(const lc_array *out) {
  lc_buffer *buffer = out->buffer;
  size_t rest = buffer->bytes - (size_t)lc_nbytes(out), quarter = buffer->bytes / 4;
  bool pays = may_move(buffer) && rest <= 3 * quarter &&
              cost_of_storing(buffer) > (rest > quarter ? rest : quarter);
  return pays ? lc_buffer_allocated(buffer->device, LC_DEVICE_MEMORY, buffer->bytes) : NULL;
}

void lc_move_readers(lc_buffer *buffer, lc_buffer *old) {
  lc_swap_blocks(buffer, old);
  lc_move_uses(buffer, old);
}

bool lc_begin_overwrite(const lc_array *out, lc_buffer **old) {
  *old = NULL;
  if (!is_in_use(out)) return true;
  if (!(*old = lc_room_for_readers(out))) return settle(out->buffer);
  lc_move_readers(out->buffer, *old);
  return copy_around(out->buffer, *old, out);
}

bool lc_may_write_later(const lc_buffer *buffer) {
  return may_move(buffer) && !lc_is_exposed(buffer) && buffer->holds == 0 &&
         !buffer->awaits_message && !buffer->awaits_replay;
}

void lc_end_overwrite(lc_buffer *buffer, lc_buffer *old, bool written) {
  if (old && !written) lc_move_readers(old, buffer);
  lc_buffer_drop(old);
}
