/* One long piece of work, on threads that last only as long. */
#ifndef LC_SHARES_H
#define LC_SHARES_H

#define LC_MOST_SHARES 8

/* Calls `run` for each share from 0, all at once as far as threads can be had. */
void lc_run_shares(int count, void (*run)(void *argument, int share, int count), void *argument);

#endif
