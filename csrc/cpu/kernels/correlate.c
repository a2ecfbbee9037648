#include "cpu/cpu.h"

/* Of a line of the result, which stays in the cache while every tap adds to it. */
#define PIECE 2048
#define GRAIN 32                /* results that are found or left out together */
#define TAPS_BETWEEN_LOOKS 4096 /* for an interrupt */

#define ADD_SCALED(T) \
  for (int64_t i = 0; i < count; i++) ((T *)sums)[i] += *(const T *)tap * ((const T *)values)[i]

LC_VECTORIZED static void add_scaled(lc_dtype dtype, void *restrict sums, const void *tap,
                                     const void *values, int64_t count) {
  if (dtype == LC_FLOAT32) ADD_SCALED(float);
  else if (dtype == LC_FLOAT64) ADD_SCALED(double);
  else ADD_SCALED(uint64_t);
}

/* Along a line, taps meet values that are `pitch` apart. */
static void add_taps(const lc_command *command, const lc_worker *worker, int64_t pitch,
                     int64_t line, int64_t first, int64_t end) {
  const lc_operand *out = &command->operands[0], *in = out + 1, *taps = out + 2;
  const lc_correlation *c = &command->as.correlation;
  const int64_t *dim = command->shape.dim;
  int64_t z = line / dim[1] + c->start[0], y = line % dim[1] + c->start[1], taps_done = 0;
  for (int64_t dz = lc_max(0, -z); dz < lc_min(c->taps[0], c->in[0] - z); dz++) {
    for (int64_t dx = lc_max(0, (-end - c->start[2]) / pitch),
                 stop = lc_min(c->taps[2], (c->in[2] - first - c->start[2]) / pitch + 1);
         dx < stop; dx++) {
      int64_t shift = c->start[2] + dx * pitch, from = lc_max(first, -shift),
              to = lc_min(end, c->in[2] - shift);
      for (int64_t dy = lc_max(0, -y); from < to && dy < lc_min(c->taps[1], c->in[1] - y); dy++) {
        if (++taps_done % TAPS_BETWEEN_LOOKS == 0 && lc_is_interrupted(worker)) return;
        add_scaled(out->dtype, lc_element(out, line * dim[2] + from),
                   lc_element(taps, (dz * c->taps[1] + dy) * c->taps[2] + dx),
                   lc_element(in, ((z + dz) * c->in[1] + y + dy) * c->in[2] + from + shift),
                   to - from);
      }
    }
  }
}

/* A last axis that the taps do not span, such as a picture's colours, joins the one before. */
static int64_t lengthen_lines(lc_command *command) {
  lc_correlation *c = &command->as.correlation;
  int64_t *dim = command->shape.dim, width = dim[2];
  if (c->taps[2] > 1 || c->in[2] != width) return 1;
  *c = (lc_correlation){{1, c->in[0], c->in[1] * width},
                        {1, c->taps[0], c->taps[1]},
                        {0, c->start[0], c->start[1] * width}};
  command->shape = (lc_shape){3, {1, dim[0], dim[1] * width}};
  return width;
}

typedef struct {
  lc_command command;
  int64_t pitch, across;
} correlation;

static void fill_piece(const correlation *c, const lc_worker *worker, int64_t line, int64_t first,
                       int64_t end) {
  const lc_operand *out = c->command.operands;
  int64_t start = line * c->command.shape.dim[2];
  const char *wanted = c->command.count > 3 ? out[3].data + start : NULL;
  memset(lc_element(out, start + first), 0, (size_t)((end - first) * lc_width(out->dtype)));
  for (int64_t stop; first < end; first = stop + GRAIN) {
    for (stop = wanted ? first : end;
         stop < end && memchr(wanted + stop, 1, (size_t)lc_min(GRAIN, end - stop));)
      stop = lc_min(stop + GRAIN, end);
    if (stop > first) add_taps(&c->command, worker, c->pitch, line, first, stop);
  }
}

static void fill_pieces(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const correlation *c = argument;
  for (int64_t piece = first; piece < end; piece++) {
    int64_t start = piece % c->across * PIECE;
    fill_piece(c, worker, piece / c->across, start, lc_min(start + PIECE, c->command.shape.dim[2]));
  }
}

void lc_cpu_correlate(lc_thread_pool *pool, const lc_command *command) {
  correlation c = {*command};
  const int64_t *dim = c.command.shape.dim, *taps = command->as.correlation.taps;
  c.pitch = lengthen_lines(&c.command);
  c.across = lc_ceil_div(dim[2], PIECE);
  lc_run_in_parallel(pool, fill_pieces, &c, dim[0] * dim[1] * c.across,
                     0.2 * (double)(taps[0] * taps[1] * taps[2] * lc_min(dim[2], PIECE)));
}
