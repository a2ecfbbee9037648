/* Copying from the page cache is slower than the bus to a GPU, so a few threads share each piece.
 */
#ifndef LC_PARALLEL_READ_H
#define LC_PARALLEL_READ_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define LC_MOST_READERS 3 /* beside the caller */

typedef struct {
  int file, count;
  pthread_t threads[LC_MOST_READERS];
  pthread_mutex_t lock; /* for the rest */
  char *to;
  int64_t position, left;
  int busy, failure;
  bool is_over;
} lc_readers;

/* They never sleep, so they are for one long read. There may be none. */
void lc_start_readers(lc_readers *readers, int file, int64_t position);
/* The next bytes. Gives 0, an errno, or -1 if the file ends first. */
int lc_read_together(lc_readers *readers, void *to, int64_t bytes);
void lc_stop_readers(lc_readers *readers);

#endif
