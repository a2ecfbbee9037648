#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for accept4
#include "device/meeting.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_STRANGERS 64 /* connections that have not yet said who they are */
#define RETRY_MILLISECONDS 50

/* All machines that CUDA runs on are little-endian. */
typedef struct {
  char mark[8];
  int32_t rank, size;
  char machine[64];
} greeting;

typedef struct {
  char mark[8];
  int32_t local_rank; /* or -1, with the reason in place of the id */
  char id[sizeof((lc_membership *)0)->id];
} answer;

#define GREETING_MARK "luacuda?"
#define ANSWER_MARK "luacuda!"

typedef struct {
  lc_error *error;
  lc_membership *member;
  struct addrinfo *addresses;
  char place[320];
  double deadline;
  greeting own;
} meeting;

static int milliseconds_until(double deadline) {
  return (int)fmax(0, fmin(ceil((deadline - lc_seconds()) * 1000), 60000));
}

static int open_socket(const struct addrinfo *address) {
  return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Adds what has arrived to a message. False means that the other side has gone, or is a stranger.
 */
static bool read_more(int connection, void *message, size_t size, size_t *heard, const char *mark) {
  ssize_t count = recv(connection, (char *)message + *heard, size - *heard, 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  *heard += (size_t)count;
  return memcmp(message, mark, *heard < strlen(mark) ? *heard : strlen(mark)) == 0;
}

/* A few bytes always fit a new connection's buffer. */
static bool say(int connection, const void *message, size_t size) {
  return send(connection, message, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool wait_until(int connection, short event, double deadline) {
  for (int left; (left = milliseconds_until(deadline)) > 0;)
    if (poll(&(struct pollfd){connection, event}, 1, left) > 0) return true;
  return false;
}

static bool call(const meeting *m, const struct addrinfo *address, answer *reply) {
  enum { SECONDS_TO_CONNECT = 5 }; /* then the name's next address has its turn */
  int connection = open_socket(address);
  if (connection < 0) return false;
  bool ok =
      (connect(connection, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
      wait_until(connection, POLLOUT, fmin(m->deadline, lc_seconds() + SECONDS_TO_CONNECT)) &&
      say(connection, &m->own, sizeof m->own);
  for (size_t heard = 0; ok && heard < sizeof *reply;)
    ok = wait_until(connection, POLLIN, m->deadline) &&
         read_more(connection, reply, sizeof *reply, &heard, ANSWER_MARK);
  close(connection);
  return ok;
}

static bool call_any(const meeting *m, answer *reply) {
  for (const struct addrinfo *address = m->addresses; address; address = address->ai_next)
    if (call(m, address, reply)) return true;
  return false;
}

static bool accept_answer(const meeting *m, const answer *reply) {
  if (reply->local_rank < 0) return lc_fail(m->error, "%.*s", (int)sizeof reply->id, reply->id);
  m->member->local_rank = reply->local_rank;
  memcpy(m->member->id, reply->id, sizeof reply->id);
  return true;
}

static bool visit(const meeting *m) {
  answer reply;
  while (!call_any(m, &reply)) {
    if (milliseconds_until(m->deadline) == 0)
      return lc_fail(m->error, "no group formed at %s within %g s; has every rank started?",
                     m->place, m->member->timeout);
    poll(NULL, 0, RETRY_MILLISECONDS);
  }
  return accept_answer(m, &reply);
}

/* Seat 0 is the listener's, and each other rank has its own. Strangers sit after those. */
typedef struct {
  struct pollfd *seats;
  struct {
    greeting greeting;
    size_t heard;
  } * guests;
  int count, size, present, arrivals;
  answer refusal;
} room;

static void vacate(room *r, int seat) {
  if (r->seats[seat].fd >= 0) close(r->seats[seat].fd);
  r->seats[seat].fd = -1;
}

/* With no seat free, a stranger has to leave. A rank that does so calls again. */
static bool admit(room *r) {
  int connection = accept4(r->seats[0].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection < 0) return errno != EMFILE && errno != ENFILE;
  int seat = r->size + r->arrivals++ % MOST_STRANGERS;
  vacate(r, seat);
  r->seats[seat].fd = connection;
  r->guests[seat].heard = 0;
  return true;
}

static void listen_to(room *r, int seat) {
  const greeting *said = &r->guests[seat].greeting;
  if (seat < r->size || !read_more(r->seats[seat].fd, &r->guests[seat].greeting, sizeof *said,
                                   &r->guests[seat].heard, GREETING_MARK)) {
    r->present -= seat < r->size;
    vacate(r, seat);
  } else if (r->guests[seat].heard < sizeof *said) {
    return;
  } else if (said->rank < 0 || said->rank >= said->size) {
    vacate(r, seat);
  } else if (said->size != r->size) {
    snprintf(r->refusal.id, sizeof r->refusal.id,
             "the ranks disagree on the size: %d for rank 1, and %d for rank %d", r->size,
             said->size, said->rank + 1);
  } else if (r->seats[said->rank].fd >= 0) {
    snprintf(r->refusal.id, sizeof r->refusal.id, "two processes are rank %d", said->rank + 1);
  } else {
    r->guests[said->rank] = r->guests[seat];
    r->seats[said->rank].fd = r->seats[seat].fd;
    r->seats[seat].fd = -1;
    r->present++;
  }
}

static void fill(const meeting *m, room *r) {
  char *reason = r->refusal.id;
  while (r->present < r->size && !reason[0]) {
    int missing = 1, ready = poll(r->seats, (nfds_t)r->count, milliseconds_until(m->deadline));
    for (int seat = 1; ready > 0 && seat < r->count && !reason[0]; seat++)
      if (r->seats[seat].revents && r->seats[seat].fd >= 0) listen_to(r, seat);
    if ((ready < 0 && errno != EINTR) || (ready > 0 && r->seats[0].revents && !admit(r)))
      snprintf(reason, sizeof r->refusal.id, "rank 1 cannot take more calls: %s", strerror(errno));
    if (reason[0] || r->present == r->size || milliseconds_until(m->deadline) > 0) continue;
    while (r->seats[missing].fd >= 0) missing++;
    snprintf(reason, sizeof r->refusal.id, "rank %d did not start within %g s", missing + 1,
             m->member->timeout);
  }
}

static answer answer_for(const meeting *m, const room *r, int rank) {
  answer reply = {ANSWER_MARK};
  const char *machine = r->guests[rank].greeting.machine;
  for (int other = 0; other < rank; other++)
    reply.local_rank +=
        memcmp(machine, r->guests[other].greeting.machine, sizeof m->own.machine) == 0;
  memcpy(reply.id, m->member->id, sizeof reply.id);
  return reply;
}

/* It stops listening before it answers, so the next group's calls cannot reach this one. */
static bool preside(const meeting *m, int listener) {
  int size = m->member->size;
  room r = {
      .count = size + MOST_STRANGERS, .size = size, .present = 1, .refusal = {ANSWER_MARK, -1}};
  bool ok = (r.seats = lc_new(m->error, (size_t)r.count, sizeof *r.seats)) &&
            (r.guests = lc_new(m->error, (size_t)r.count, sizeof *r.guests));
  if (ok) {
    for (int seat = 0; seat < r.count; seat++)
      r.seats[seat] = (struct pollfd){seat == 0 ? listener : -1, POLLIN};
    r.guests[0].greeting = m->own;
    fill(m, &r);
  }
  close(listener);
  for (int seat = 1; ok && seat < r.count; seat++) {
    bool is_whole = !r.refusal.id[0];
    if (r.seats[seat].fd >= 0 && (seat < size || (!is_whole && r.guests[seat].heard > 0))) {
      answer reply = is_whole ? answer_for(m, &r, seat) : r.refusal;
      say(r.seats[seat].fd, &reply, sizeof reply);
    }
    vacate(&r, seat);
  }
  free(r.seats);
  free(r.guests);
  m->member->local_rank = 0;
  return ok && (!r.refusal.id[0] || accept_answer(m, &r.refusal));
}

/* Where the address is taken, it may be by another first rank, which should hear of that too. */
static bool host(meeting *m) {
  int cause = 0;
  for (const struct addrinfo *address = m->addresses; address && cause != EADDRINUSE;
       address = address->ai_next) {
    int listener = open_socket(address), yes = 1;
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
      return preside(m, listener);
    cause = errno;
    if (listener >= 0) close(listener);
  }
  answer reply;
  m->deadline = fmin(m->deadline, lc_seconds() + 1);
  if (cause == EADDRINUSE && call_any(m, &reply) && !accept_answer(m, &reply)) return false;
  return lc_fail(m->error, "rank 1 cannot listen at %s: %s", m->place, strerror(cause));
}

bool lc_meet(lc_error *error, const char *name, const char *port, lc_membership *member) {
  meeting m = {error, member, .deadline = lc_seconds() + member->timeout,
               .own = {GREETING_MARK, member->rank, member->size}};
  snprintf(m.place, sizeof m.place, "%s:%s", name, port);
  gethostname(m.own.machine, sizeof m.own.machine);
  struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  int status = getaddrinfo(name, port, &wanted, &m.addresses);
  if (status != 0) return lc_fail(error, "cannot find %s: %s", m.place, gai_strerror(status));
  bool ok = member->rank == 0 ? host(&m) : visit(&m);
  freeaddrinfo(m.addresses);
  return ok;
}
