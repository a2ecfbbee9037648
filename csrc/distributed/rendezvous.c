#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for accept4
#include "distributed/rendezvous.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_STRANGERS 64 /* connections that have not yet said who they are */
#define RETRY_MILLISECONDS 50

/* The first rank sends this to each caller, and a caller says nothing until it has seen its own.
   All machines that CUDA runs on are little-endian. */
typedef struct {
  char mark[8];
  int64_t job;
} banner;

typedef struct {
  banner banner;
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
  const lc_rendezvous *where;
  struct addrinfo *addresses;
  char place[320];
  double start, deadline;
  greeting own;
  bool has_seen_other_job;
} rendezvous;

static int milliseconds_until(double deadline) {
  return (int)fmax(0, fmin(ceil((deadline - lc_seconds()) * 1000), 60000));
}

static int open_socket(const struct addrinfo *address) {
  return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Adds what has arrived to a message. False means that the other side has gone, or is a
   stranger. */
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

static bool receive(int connection, void *message, size_t size, const char *mark, double deadline) {
  for (size_t heard = 0; heard < size;)
    if (!wait_until(connection, POLLIN, deadline) ||
        !read_more(connection, message, size, &heard, mark))
      return false;
  return true;
}

static bool is_of_job(const rendezvous *m, const banner *shown) {
  return shown->job == m->own.banner.job;
}

typedef enum { NOBODY, STRANGER, ANSWERED } outcome;

/* A silent stranger holds a caller up only briefly, but a busy first rank gets ever longer. */
static outcome converse(rendezvous *m, int connection, answer *reply) {
  double now = lc_seconds();
  banner shown;
  if (!receive(connection, &shown, sizeof shown, GREETING_MARK,
               fmin(m->deadline, now + 1 + (now - m->start) / 4)))
    return STRANGER;
  m->has_seen_other_job |= !is_of_job(m, &shown);
  if (!is_of_job(m, &shown)) return STRANGER;
  return say(connection, &m->own, sizeof m->own) &&
                 receive(connection, reply, sizeof *reply, ANSWER_MARK, m->deadline)
             ? ANSWERED
             : NOBODY;
}

static outcome call(rendezvous *m, const struct addrinfo *address, answer *reply) {
  enum { SECONDS_TO_CONNECT = 5 }; /* then the name's next address has its turn */
  int connection = open_socket(address), failure = 0;
  if (connection < 0) return NOBODY;
  bool is_connected =
      (connect(connection, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
      wait_until(connection, POLLOUT, fmin(m->deadline, lc_seconds() + SECONDS_TO_CONNECT)) &&
      getsockopt(connection, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) == 0 &&
      failure == 0;
  outcome result = is_connected ? converse(m, connection, reply) : NOBODY;
  close(connection);
  return result;
}

static outcome call_any(rendezvous *m, answer *reply) {
  outcome best = NOBODY;
  for (const struct addrinfo *each = m->addresses; each && best != ANSWERED; each = each->ai_next) {
    outcome result = call(m, each, reply);
    if (result > best) best = result;
  }
  return best;
}

static void choose_port(rendezvous *m, int which) {
  in_port_t port = htons((uint16_t)(m->where->port + which));
  for (const struct addrinfo *each = m->addresses; each; each = each->ai_next)
    if (each->ai_family == AF_INET6) ((struct sockaddr_in6 *)each->ai_addr)->sin6_port = port;
    else ((struct sockaddr_in *)each->ai_addr)->sin_port = port;
}

static bool accept_answer(const rendezvous *m, const answer *reply) {
  if (reply->local_rank < 0) return lc_fail(m->error, "%.*s", (int)sizeof reply->id, reply->id);
  m->member->local_rank = reply->local_rank;
  memcpy(m->member->id, reply->id, sizeof reply->id);
  return true;
}

/* A free port most likely means that the first rank has not started. But a stranger may have had it
   then, so in time the later ones are tried as well. */
static bool visit(rendezvous *m) {
  enum { SECONDS_AT_FREE_PORT = 2 };
  for (answer reply;; poll(NULL, 0, RETRY_MILLISECONDS)) {
    for (int which = 0; which < m->where->port_count; which++) {
      choose_port(m, which);
      outcome result = call_any(m, &reply);
      if (result == ANSWERED) return accept_answer(m, &reply);
      if (result == NOBODY &&
          lc_seconds() - m->start < fmin(SECONDS_AT_FREE_PORT, m->member->timeout / 2))
        break;
    }
    if (milliseconds_until(m->deadline) == 0)
      return lc_fail(m->error, "no group formed at %s within %g s; %s", m->place,
                     m->member->timeout,
                     m->has_seen_other_job
                         ? "another job was there. If it is this one, give all its ranks one 'job'"
                         : "has every rank started?");
  }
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
static bool admit(const rendezvous *m, room *r) {
  int connection = accept4(r->seats[0].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection < 0) return errno != EMFILE && errno != ENFILE;
  int seat = r->size + r->arrivals++ % MOST_STRANGERS;
  vacate(r, seat);
  r->seats[seat].fd = connection;
  r->guests[seat].heard = 0;
  if (!say(connection, &m->own.banner, sizeof m->own.banner)) vacate(r, seat);
  return true;
}

static void listen_to(const rendezvous *m, room *r, int seat) {
  const greeting *said = &r->guests[seat].greeting;
  if (seat < r->size || !read_more(r->seats[seat].fd, &r->guests[seat].greeting, sizeof *said,
                                   &r->guests[seat].heard, GREETING_MARK)) {
    r->present -= seat < r->size;
    vacate(r, seat);
  } else if (r->guests[seat].heard < sizeof *said) {
    return;
  } else if (!is_of_job(m, &said->banner) || said->rank < 0 || said->rank >= said->size) {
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

static void fill(const rendezvous *m, room *r) {
  char *reason = r->refusal.id;
  while (r->present < r->size && !reason[0]) {
    int missing = 1, ready = poll(r->seats, (nfds_t)r->count, milliseconds_until(m->deadline));
    for (int seat = 1; ready > 0 && seat < r->count && !reason[0]; seat++)
      if (r->seats[seat].revents && r->seats[seat].fd >= 0) listen_to(m, r, seat);
    if ((ready < 0 && errno != EINTR) || (ready > 0 && r->seats[0].revents && !admit(m, r)))
      snprintf(reason, sizeof r->refusal.id, "rank 1 cannot take more calls: %s", strerror(errno));
    if (reason[0] || r->present == r->size || milliseconds_until(m->deadline) > 0) continue;
    while (r->seats[missing].fd >= 0) missing++;
    snprintf(reason, sizeof r->refusal.id, "rank %d did not start within %g s", missing + 1,
             m->member->timeout);
  }
}

static answer answer_for(const rendezvous *m, const room *r, int rank) {
  answer reply = {ANSWER_MARK};
  const char *machine = r->guests[rank].greeting.machine;
  for (int other = 0; other < rank; other++)
    reply.local_rank +=
        memcmp(machine, r->guests[other].greeting.machine, sizeof m->own.machine) == 0;
  memcpy(reply.id, m->member->id, sizeof reply.id);
  return reply;
}

/* It stops listening before it answers, so the next group's calls cannot reach this one. */
static bool preside(const rendezvous *m, int listener) {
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

/* Gives -1 and the cause if it cannot. */
static int open_listener(const rendezvous *m, int *cause) {
  *cause = 0;
  for (const struct addrinfo *address = m->addresses; address && *cause != EADDRINUSE;
       address = address->ai_next) {
    int listener = open_socket(address), yes = 1;
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
      return listener;
    *cause = errno;
    if (listener >= 0) close(listener);
  }
  return -1;
}

/* Where a port is taken, it may be by another first rank of this job, which should hear of that. */
static bool host(rendezvous *m) {
  int cause = EADDRINUSE;
  for (int which = 0; which < m->where->port_count && cause == EADDRINUSE; which++) {
    choose_port(m, which);
    int listener = open_listener(m, &cause);
    if (listener >= 0) return preside(m, listener);
    answer reply;
    if (cause == EADDRINUSE && call_any(m, &reply) == ANSWERED && !accept_answer(m, &reply))
      return false;
  }
  return lc_fail(m->error, "rank 1 cannot listen at %s: %s", m->place,
                 m->has_seen_other_job ? "another job is there" : strerror(cause));
}

bool lc_rendezvous_join(lc_error *error, const lc_rendezvous *where, lc_membership *member) {
  double now = lc_seconds();
  rendezvous m = {error,
                  member,
                  where,
                  .start = now,
                  .deadline = now + member->timeout,
                  .own = {{GREETING_MARK, where->job}, member->rank, member->size}};
  snprintf(m.place, sizeof m.place, where->port_count > 1 ? "%s:%d-%d" : "%s:%d", where->host,
           where->port, where->port + where->port_count - 1);
  gethostname(m.own.machine, sizeof m.own.machine);
  int status =
      getaddrinfo(where->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &m.addresses);
  if (status != 0) return lc_fail(error, "cannot find %s: %s", where->host, gai_strerror(status));
  bool ok = member->rank == 0 ? host(&m) : visit(&m);
  freeaddrinfo(m.addresses);
  return ok;
}
