/* Lets deferred work go on seeing the values that a buffer had, when it is written. */
#ifndef LC_OVERWRITE_H
#define LC_OVERWRITE_H

#include "fusion/expression.h"

/* For a write whose elements are not known. */
bool lc_prepare_write(lc_buffer *buffer);
/* For one that may leave some elements of `out` as they are. */
bool lc_prepare_write_to(const lc_array *out);
/* For a write to all of `out`. Its buffer may move to another block, which lacks those elements, so
   until the write is queued, `old` stays open. Pass it to lc_end_overwrite in any case. */
bool lc_begin_overwrite(const lc_array *out, lc_buffer **old);
/* Whether only the module could see when it is written. */
bool lc_may_write_later(const lc_buffer *buffer);
/* A buffer in which its readers could keep the old block, if that pays and there is memory. */
lc_buffer *lc_room_for_readers(const lc_array *out);
void lc_move_uses(lc_buffer *from, lc_buffer *to);
/* Exchanges the two blocks, and has the uses follow theirs. */
void lc_move_readers(lc_buffer *buffer, lc_buffer *old);
/* Moves the buffer back, if the write has failed. */
void lc_end_overwrite(lc_buffer *buffer, lc_buffer *old, bool written);

#endif
