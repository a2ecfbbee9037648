/* Sends and receives wait here, to go out as one group: when the script waits, or uses what it is
   receiving. So a ring cannot deadlock, even with other work between its calls. */
#ifndef LC_SEND_RECEIVE_H
#define LC_SEND_RECEIVE_H

#include <pthread.h>

#include "device/memory/buffer.h"

typedef struct {
  lc_membership member;
  lc_device *device; /* this and the next are null in a group of one */
  void *code;        /* null too once it has left its group */
  pid_t process;     /* that joined, or 0 */
  pthread_t thread;  /* that used it last */
} lc_communicator;

/* The operand has the form that LC_POST takes. Its contents must be ready, and if it is sent,
   must never change. */
bool lc_add_message(const lc_communicator *group, const lc_operand *message);
bool lc_post_messages(lc_device *device);
/* Whether a receive that is waiting will write any of those bytes. */
bool lc_awaits_bytes(const lc_buffer *buffer, int64_t from, int64_t to);

typedef struct lc_messages {
  const lc_communicator *group;
  int count, room;
  lc_operand items[];
} lc_messages;

#endif
