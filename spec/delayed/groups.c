/* Up to three processes that talk through shared memory. As with NCCL, a send ends only once it has
   been received, so a run of messages that is cut in the wrong place deadlocks. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memfd_create
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/cpu.h"
#include "delayed.h"

#define MOST_RANKS 3

typedef struct {
  atomic_long bytes; /* 0 while it is empty */
  char data[1 << 16];
} mailbox;

typedef struct {
  atomic_int joined;
  mailbox boxes[MOST_RANKS][MOST_RANKS]; /* by sender, then receiver */
} shared;

typedef struct {
  lc_membership member;
  shared *shared;
  bool is_broken;
} group;

/* The first rank keeps the descriptor for as long as it runs. */
bool delayed_name_group(lc_error *error, lc_membership *member) {
  if (member->rank > 0) return true;
  int file = memfd_create("group", MFD_CLOEXEC);
  snprintf(member->id, sizeof member->id, "/proc/%d/fd/%d", getpid(), file);
  return ftruncate(file, sizeof(shared)) == 0 || lc_fail(error, "no shared memory");
}

void *delayed_join(void *device, const lc_membership *member) {
  int file = open(member->id, O_RDWR);
  group *made = delayed_new(sizeof *made);
  *made = (group){*member, mmap(NULL, sizeof(shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)};
  if (made->shared == MAP_FAILED || member->size > MOST_RANKS) abort();
  close(file);
  made->shared->joined++;
  while (made->shared->joined < member->size) usleep(100);
  return made;
}

void delayed_leave(void *device, void *code) {
  munmap(((group *)code)->shared, sizeof(shared));
  free(code);
}

/* Moves one piece if it can, and returns whether the message is through. */
static bool advance(const group *g, lc_operand *message) {
  int me = g->member.rank, peer = (int)message->value.i;
  mailbox *box = message->written ? &g->shared->boxes[peer][me] : &g->shared->boxes[me][peer];
  int64_t *left = message->stride, held = box->bytes,
          bytes = message->written ? held
                  : held           ? 0
                                   : lc_min(*left, sizeof box->data);
  if (bytes == 0 || bytes > *left) return *left == 0 && held == 0;
  if (message->written) memcpy(message->data, box->data, (size_t)bytes);
  else memcpy(box->data, message->data, (size_t)bytes);
  box->bytes = message->written ? 0 : bytes;
  message->data += bytes;
  *left -= bytes;
  return message->written && *left == 0;
}

static bool deliver(const group *g, const lc_operand *given, int count) {
  lc_operand *messages = memcpy(delayed_new(count * sizeof *given), given, count * sizeof *given);
  int left = count;
  for (double start = lc_seconds(); left > 0 && lc_seconds() - start < g->member.timeout;) {
    bool is_busy[2][MOST_RANKS] = {0};
    for (lc_operand *each = messages; each < messages + count; each++) {
      bool *busy = &is_busy[each->written][each->value.i];
      if (!each->data || *busy) continue;
      *busy = !advance(g, each);
      if (!*busy) each->data = NULL;
      left -= !*busy;
    }
    usleep(10);
  }
  free(messages);
  return left == 0;
}

/* NCCL's min and max of floats are fmin and fmax, which drop NaN. */
static void drop_nans(lc_dtype dtype, void *held, void *given, int64_t count) {
  for (int64_t i = 0; lc_is_float(dtype) && i < count; i++) {
    double x = lc_load_float(held, dtype, i), y = lc_load_float(given, dtype, i);
    if (x != x) lc_store_float(held, dtype, i, y);
    else if (y != y) lc_store_float(given, dtype, i, x);
  }
}

static bool combine(const group *g, const lc_command *command) {
  static const lc_op ops[] = {[LC_BY_SUM] = LC_ADD,
                              [LC_BY_PRODUCT] = LC_MUL,
                              [LC_BY_MAXIMUM] = LC_MAXIMUM,
                              [LC_BY_MINIMUM] = LC_MINIMUM};
  lc_collective how = command->as.collective;
  const lc_operand *out = command->operands, *in = out + 1;
  int size = g->member.size;
  int64_t bytes = command->shape.dim[0] * lc_width(in->dtype);
  char *all = delayed_new((size_t)(size * bytes));
  lc_operand messages[2 * MOST_RANKS], *next = messages;
  for (int peer = 0; peer < size; peer++) {
    char *share = in->data + (how.kind == LC_REDUCE_SCATTER ? peer * bytes : 0);
    *next++ = (lc_operand){.data = share, .value.i = peer, .stride = {bytes}};
    *next++ = (lc_operand){
        .data = all + peer * bytes, .value.i = peer, .written = true, .stride = {bytes}};
  }
  bool ok = deliver(g, messages, 2 * size);
  memcpy(out->data, all + (how.kind == LC_BROADCAST ? how.root * bytes : 0),
         (size_t)(how.kind == LC_ALL_GATHER ? size * bytes : bytes));
  for (int peer = 1; how.kind != LC_BROADCAST && how.kind != LC_ALL_GATHER && peer < size; peer++) {
    if (how.combination == LC_BY_MAXIMUM || how.combination == LC_BY_MINIMUM)
      drop_nans(in->dtype, out->data, all + peer * bytes, command->shape.dim[0]);
    lc_cpu_apply(ops[how.combination], in->dtype, out->data,
                 (const void *[]){out->data, all + peer * bytes, all}, 0, command->shape.dim[0]);
  }
  free(all);
  return ok;
}

bool delayed_communicate(lc_error *error, const lc_command *command, bool *has_lost_rank) {
  group *g = command->code;
  if (g->is_broken) return lc_fail(error, DELAYED_BROKEN);
  g->is_broken = command->kind == LC_POST ? !deliver(g, command->operands, command->count)
                                          : !combine(g, command);
  *has_lost_rank |= g->is_broken;
  return true;
}
