/* When deferred work is done. */
#ifndef LC_WINDOW_H
#define LC_WINDOW_H

#include "fusion/expression.h"

bool lc_open_pending(lc_device *device);
void lc_close_pending(lc_device *device);

/* Runs the older part of the window, unless it can take `count` more. Call it before making
   them. */
bool lc_make_room(lc_device *device, int count);
/* Its deferred inputs are no longer required. Joining the window does this too. */
void lc_consume_inputs(const lc_expression *expression);
void lc_join_window(lc_expression *expression);
/* Takes out what has been forgotten while it waited. */
void lc_tidy_window(lc_device *device);
/* lc_store_readers, which leaves the window in order. */
bool lc_store_unstored_readers(lc_buffer *buffer, bool at_any_cost);
/* Computes all that is required. */
bool lc_perform_pending(lc_device *device);
/* Computes all that is required, up to the last deferred write. */
bool lc_perform_writes(lc_device *device);
/* Gives a buffer its values. */
bool lc_prepare_read(lc_buffer *buffer);
/* Stores elementwise work that needs nothing from the window, and leaves any other value alone. */
bool lc_store_ahead(lc_buffer *buffer);
/* Makes a fused function's result an ordinary one. */
bool lc_claim(lc_buffer *buffer);

/* In eager mode, only a fused function's work waits, and only until that returns. */
bool lc_perform_if_eager(lc_context *context);
/* Computes the results that the script dropped unread, so that their memory can be reused. */
bool lc_perform_dropped(lc_device *device);
/* Stores the values outside the window that keep dead inputs. */
bool lc_release_dead(lc_device *device);
/* Does the work that keeps dead memory, on every device. `reclaimed` says if there was any. */
bool lc_reclaim(lc_context *context, bool *reclaimed);

/* What lc_store_all would write beyond what is required, and so what a collection might save it. */
size_t lc_optional_bytes(const lc_device *device);
/* Stores every value that the script can still reach. */
bool lc_store_all(lc_context *context);
/* Frees every deferred value, without computing it. */
void lc_abandon_all(lc_device *device);

#endif
