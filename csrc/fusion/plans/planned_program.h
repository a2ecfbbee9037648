/* A lowered program that names a window's arrays and numbers by their places. */
#ifndef LC_PLANNED_PROGRAM_H
#define LC_PLANNED_PROGRAM_H

#include "fusion/lowering/lower.h"
#include "fusion/plans/window_key.h"

typedef struct {
  uint8_t place;
  bool kept, expected;
  bool stored; /* if it is an output: it had memory, and so was not skipped */
} lc_planned_member;

/* Where a part of the command comes from: a binding, an input, or the expression at a place. */
typedef struct {
  enum { LC_FIXED, LC_OF_BINDING, LC_OF_TARGET, LC_OF_EXPRESSION } kind;
  int16_t place, input;
  int64_t offset;
} lc_origin;

typedef struct lc_planned_program {
  struct lc_planned_program *next;
  lc_command command;
  int member_count;
  lc_planned_member *members;
  lc_origin origins[]; /* of the operands, the constants and the details */
} lc_planned_program;

/* The programs of a plan that is being made. */
typedef struct lc_plan_draft {
  const lc_window_key *key;
  lc_planned_program *first, **end;
  size_t bytes;
  bool is_spoiled; /* it could not be run again, or there was no memory to keep it */
} lc_plan_draft;

/* For each program, just before it runs; with no cone, for other work. The draft may be null. */
void lc_note_program(lc_plan_draft *draft, const lc_cone *cone, const lc_lowered *lowered);
void lc_free_programs(lc_planned_program *first);
/* Points it at a window with the same key, in which the programs before it have run. Fails, with no
   error, if its results would not be stored as they were. */
bool lc_rebind(lc_planned_program *program, const lc_window_key *key, lc_pending *pending);
bool lc_run_again(lc_planned_program *program, lc_pending *pending);

#endif
