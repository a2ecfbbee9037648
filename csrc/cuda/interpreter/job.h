/* A program or a small matrix product, packed to be a kernel's parameter. */
#ifndef LC_JOB_H
#define LC_JOB_H

#include "cuda/common/partition.h"

/* After the traversals of programs. */
enum { LC_PRODUCT = LC_ALONG_ROWS + 1 };

/* Where a job's parts begin, in bytes from its start. Accessors have only the walk's dimensions. */
typedef struct {
  uint16_t lines, index, accessors, breakpoints, constants, details, steps;
} lc_sections;

/* In its steps, the `op` of one that has an operand is the accessor's mode, and a load's `from` has
   its breakpoints, whose dimensions are the walk's. A product's walk has the result's rows and
   columns, and as its count the length of the sums; its slots are its width. */
typedef struct {
  uint8_t traversal, length, slots;
  uint8_t sweeps;      /* with LC_PER_LINE, if some step is */
  uint16_t size, next; /* the next of its team, in bytes from the packet's start; or 0 */
  uint8_t unroll;      /* how many vec4s an interpreting thread takes at once */
  uint8_t line_slots;  /* the first so many have one vec4 even so */
  uint8_t first_rank;  /* the block of its team that begins it */
  bool waits;          /* for its team to finish the jobs before it */
  lc_sections at;
  bool backwards;    /* a compiled program takes its blocks from the last */
  bool is_in_memory; /* a compiled program is given its address */
  uint32_t blocks;
  lc_walk walk; /* cut short after its dimensions */
} lc_job;

#define LC_BREAKPOINTS_OF(load) ((unsigned)(load).from[0] | (unsigned)(load).from[1] << 8)

#define LC_LARGEST_JOB \
  (sizeof(lc_job) + sizeof(lc_lines) + sizeof(lc_row_index) + \
   sizeof(int64_t) * (LC_MAX_OPERAND_WORDS + LC_MAX_CONSTANTS) + \
   sizeof(lc_detail) * LC_MAX_FOLDS + sizeof(lc_step) * LC_MAX_STEPS)

typedef union {
  lc_job header;
  char bytes[LC_LARGEST_JOB];
} lc_packed_job;

#define LC_MAX_TEAMS 30
#define LC_PACKET_BYTES 4096

/* What the interpreter is given. Each team of blocks runs its jobs in order. */
typedef union {
  struct {
    uint16_t team_size; /* 0 if the grid is one team */
    uint16_t words;     /* of the packet, that are in use */
    uint16_t first[LC_MAX_TEAMS];
  } teams;
  uint64_t *destination; /* in their place, for one that is to be stored */
  uint64_t words[LC_PACKET_BYTES / 8];
} lc_packet;

/* A product's factors pass through shared memory in blocks of this size. */
#define LC_PRODUCT_SIDE 16
#define LC_PRODUCT_DEPTH 64

#define LC_PRODUCT_PITCH (LC_PRODUCT_DEPTH + LC_VEC4)

/* The interpreter keeps 16 bytes for each thread in a plane. After the slots it needs one to join
   lanes, or for rows, enough for a tile's totals. */
#define LC_PLANE_BYTES 16
#define LC_ROW_PLANES (LC_PER_THREAD + 1)
#define LC_CONSTANT_BYTES ((size_t)LC_MAX_CONSTANTS * LC_PLANE_BYTES)
#define LC_INTERPRETER_BYTES 7168 /* that it has whatever the job */
#define LC_PLANES_BEFORE(job, slot) \
  ((slot) < (job).line_slots ? (slot) \
                             : (job).line_slots + ((slot) - (job).line_slots) * (job).unroll)

bool lc_is_small_product(const lc_command *command);
void lc_pack_job(lc_packed_job *job, const lc_command *command);
bool lc_is_common(const lc_job *job);
/* Whether the built-in kernels would run its steps sooner, one by one. */
bool lc_is_slow_to_interpret(const lc_job *job);
/* Gives each thread as many vec4s as leave room for enough blocks, on a GPU where one can have
   `shared_bytes`. */
void lc_choose_unroll(lc_job *job, int shared_bytes);

/* How many blocks of each interpreter are to fit a multiprocessor. */
#define LC_COMMON_BLOCKS 3
#define LC_GENERAL_BLOCKS 2

/* The most that a program may have there. */
static inline int lc_slots_within(int shared_bytes) {
  int64_t left = shared_bytes - LC_INTERPRETER_BYTES - (int64_t)LC_CONSTANT_BYTES -
                 (int64_t)LC_ROW_PLANES * LC_PLANE_BYTES * LC_TILE_THREADS;
  return (int)lc_min(left / LC_PLANE_BYTES / LC_BLOCK, LC_MAX_SLOTS);
}

#define LC_GOES_BY_STRIPS(traversal, layout) ((traversal) == LC_ALONG_ROWS && (layout).ndim > 1)

static inline unsigned lc_threads_of(const lc_job *job) {
  return job->traversal == LC_ALONG_ROWS ? LC_TILE_THREADS : LC_BLOCK;
}

static inline size_t lc_shared_bytes_of(const lc_job *job) {
  if (job->traversal == LC_PRODUCT) return sizeof(double) * 2 * LC_PRODUCT_SIDE * LC_PRODUCT_PITCH;
  size_t planes =
      LC_PLANES_BEFORE(*job, job->slots) +
      (job->traversal == LC_ALONG_ROWS ? LC_ROW_PLANES : job->traversal == LC_ALONG_LINES);
  return LC_CONSTANT_BYTES + planes * LC_PLANE_BYTES * lc_threads_of(job);
}

static inline const lc_lines *lc_lines_of(const lc_job *job) {
  return (const lc_lines *)((const char *)job + job->at.lines);
}

#endif
