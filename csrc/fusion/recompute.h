/* A transient value that was never stored comes back into the window when it is read again, with
   all that it needs. It is then computed inside its new readers, as a gradient's saved values are.
 */
#ifndef LC_RECOMPUTE_H
#define LC_RECOMPUTE_H

#include "array/call.h"
#include "fusion/window.h"

bool lc_recall_inputs(lc_device *device, const lc_input *inputs, int count);

/* lc_make_room, for one expression with these inputs. */
static inline bool lc_make_room_for(lc_device *device, const lc_input *inputs, int count) {
  return lc_make_room(device, 1) &&
         (!device->pending->may_recall || lc_recall_inputs(device, inputs, count));
}

/* A copy comes back too, since reading its original costs no more than reading it would. Says
   whether it did. The caller keeps the room that it has made in the window. */
bool lc_recall_copy(lc_expression *value);

/* Says that a value is to be read again much later. */
void lc_note_saved(lc_buffer *buffer);

/* Takes the blocks of a value that a transient one has read, and of those beneath it, if they are
   newer than the serial and need not be stored. They are transient from then on. */
void lc_make_transient(lc_expression *value, uint64_t serial);

#endif
