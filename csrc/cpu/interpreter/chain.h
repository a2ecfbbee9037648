/* Float arithmetic in which each operation takes the result of the one before. A chain holds that
   in registers, where a loop for each operation would store it and load it again. */
#ifndef LC_CHAIN_H
#define LC_CHAIN_H

#include "cpu/cpu.h"

#define LC_MOST_LINKS 64

/* What a step has to do with chains. A `passing` result has one reader, and so may never be
   stored. */
typedef enum { LC_UNCHAINED, LC_CHAINED, LC_PASSING } lc_role;

/* A run of values, or else one that stands for them all. */
typedef struct {
  const void *data;
  bool is_uniform;
} lc_chain_input;

typedef struct {
  lc_dtype dtype;
  int64_t count;
  int length;
  lc_role last;
  struct lc_chain_link {
    int kind;
    union {
      char *data;
      lc_scalar value;
    };
  } links[LC_MOST_LINKS];
} lc_chain;

void lc_plan_chains(const lc_program *program, uint8_t *roles);
/* Nothing is read or written until the chain runs, but for uniform inputs. Any two runs of values
   are apart, or in just the same place. */
void lc_extend_chain(lc_chain *chain, const lc_step *step, lc_role role, char *out,
                     const lc_chain_input *in, int64_t count);
/* Leaves it empty. */
void lc_run_chain(lc_chain *chain);

#endif
