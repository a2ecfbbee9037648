/* Writes expressions out as one program. */
#ifndef LC_LOWER_H
#define LC_LOWER_H

#include "fusion/lowering/lowered.h"

/* Room for one window, and the writes at its end. */
#define LC_MAX_CONE (2 * LC_WINDOW)

/* The expressions that one program computes, in two orders: as the script made them, and depth
   first from the outputs. Either may keep far fewer values alive than the other. All but those with
   one value for each line go over the model's shape. */
typedef struct {
  const lc_expression *model;
  const lc_expression *fold; /* one of its folds, which all go the same way */
  lc_expression *scan;       /* one of its scans, which go that way too */
  lc_rows *rows;
  uint64_t pass; /* marks the members */
  bool scatters;
  int count;
  lc_expression *members[LC_MAX_CONE], *by_depth[LC_MAX_CONE];
} lc_cone;

#define LC_MAX_INSTANCES 128

/* An expression, computed at an index that is not its own. */
typedef struct {
  lc_expression *expression;
  lc_index index;
  bool per_line;
  int first_step, end_step; /* those that it added to the program */
  int value;
} lc_instance;

typedef struct {
  int count;
  lc_instance instances[LC_MAX_INSTANCES]; /* readers first */
} lc_expansion;

/* Whether a program that computes the value also has a step to store it. */
static inline bool lc_is_output(const lc_expression *expression) {
  return lc_is_required(expression) || expression->expected;
}

/* Whether two folds or scans over one shape can be in one program. */
static inline bool lc_fold_alike(const lc_expression *a, const lc_expression *b) {
  return a->traversal == LC_ALONG_LINES && b->traversal == LC_ALONG_LINES && a->axes == b->axes;
}

/* A gather's indices are checked only once. */
static inline lc_detail lc_detail_of(const lc_expression *expression) {
  lc_detail detail = expression->detail;
  if (expression->opcode == LC_GATHER && expression->runs > 0) detail.gather.check.fault = NULL;
  return detail;
}

/* Fails, with no error, if it takes more than one program. */
bool lc_lower(lc_lowered *out, const lc_cone *cone, lc_expression *const *order);
/* Writes the steps that would compute a use's value at its index, with a load for each kept value.
   Fails, with no error, if there are none, or they would leave too little room for the rest. */
bool lc_try_expanding(lc_lowered *out, lc_expansion *expansion, const lc_use *use, int most_steps);

#endif
