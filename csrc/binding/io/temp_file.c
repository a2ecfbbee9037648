/* The file that a save writes, and that takes the target's place once it is whole.

   A draft is anonymous where the file system allows, and so vanishes with a process that is killed.
   Whenever it has a name, its writer holds a lock on it; one that nobody has locked is stale. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for O_TMPFILE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "binding/openers.h"

/* A draft's name is this, random hexadecimal digits, a dash and the machine's name. */
#define PREFIX ".lua-cuda-draft-"
enum { DIGITS = 16, SECONDS_IN_A_DAY = 24 * 60 * 60 };

/* One of the io library's files. */
typedef struct {
  luaL_Stream stream;
  bool is_named;
  char path[PATH_MAX], descriptor_path[32];
} draft;

static int close_draft(lua_State *L) {
  const draft *self = lua_touserdata(L, 1);
  if (self->is_named) unlink(self->path);
  return luaL_fileresult(L, fclose(self->stream.f) == 0, NULL);
}

static bool choose_path(draft *self, const char *folder) {
  char host[HOST_NAME_MAX + 1];
  uint64_t number;
  if (getentropy(&number, sizeof number) != 0 || gethostname(host, sizeof host) != 0) return false;
  errno = ENAMETOOLONG;
  return snprintf(self->path, sizeof self->path, "%s" PREFIX "%0*" PRIx64 "-%s", folder, DIGITS,
                  number, host) < (int)sizeof self->path;
}

static int open_anonymous(draft *self, const char *folder, mode_t mode) {
  int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (fd < 0) return -1;
  flock(fd, LOCK_EX);
  snprintf(self->descriptor_path, sizeof self->descriptor_path, "/proc/self/fd/%d", fd);
  if (access(self->descriptor_path, F_OK) == 0) return fd;
  close(fd); /* without /proc it could never get a name */
  return -1;
}

static int open_named(draft *self, mode_t mode) {
  for (;;) {
    int fd = open(self->path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (fd < 0) return -1;
    flock(fd, LOCK_EX); /* where there are no locks, no draft counts as stale */
    self->is_named = access(self->path, F_OK) == 0;
    if (self->is_named) return fd;
    close(fd); /* it was taken for stale before it was locked */
  }
}

static int open_draft(lc_frame *frame) {
  static const char *const kinds[] = {"named", "anonymous", NULL};
  lua_State *L = frame->L;
  const char *folder = luaL_checkstring(L, 1);
  bool is_anonymous = luaL_checkoption(L, 2, NULL, kinds);
  mode_t mode = lua_toboolean(L, 3) ? 0600 : 0666;
  draft *self = memset(lua_newuserdatauv(L, sizeof *self, 0), 0, sizeof *self);
  luaL_setmetatable(L, LUA_FILEHANDLE);
  if (!choose_path(self, folder)) return luaL_fileresult(L, false, NULL);
  int fd = is_anonymous ? open_anonymous(self, folder, mode) : open_named(self, mode);
  if (fd < 0) return luaL_fileresult(L, false, NULL);
  self->stream.f = fdopen(fd, "r+b");
  if (!self->stream.f) {
    close(fd);
    if (self->is_named) unlink(self->path);
    errno = ENOMEM;
    return luaL_fileresult(L, false, NULL);
  }
  self->stream.closef = close_draft;
  return 1;
}

/* Only root can give a file away, but its owner may still be able to keep its group. */
static void copy_permissions(int fd, const struct stat *old) {
  (void)(fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0);
  fchmod(fd, old->st_mode & 0777);
}

/* NFS reports a failed write on closing. Closing a copy of the descriptor keeps the lock. */
static bool flush(FILE *file) {
  int copy = fflush(file) == 0 ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
  return copy >= 0 && close(copy) == 0;
}

/* A link cannot replace a file, so an anonymous draft gets its own name first. */
static int commit_draft(lc_frame *frame) {
  lua_State *L = frame->L;
  draft *self = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, self->stream.closef == close_draft, 1, "open draft expected");
  const char *target = luaL_checkstring(L, 2);
  if (!flush(self->stream.f) ||
      (!self->is_named &&
       linkat(AT_FDCWD, self->descriptor_path, AT_FDCWD, self->path, AT_SYMLINK_FOLLOW) != 0))
    return luaL_fileresult(L, false, NULL);
  struct stat old;
  if (stat(target, &old) == 0) copy_permissions(fileno(self->stream.f), &old);
  self->is_named = rename(self->path, target) != 0;
  return luaL_fileresult(L, !self->is_named, NULL);
}

/* Another machine's locks may not show here, so its drafts must also have lain for a day. */
static void remove_if_stale(int folder, const char *name, const char *host) {
  if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) return;
  const char *digits = name + strlen(PREFIX);
  if (strspn(digits, "0123456789abcdef") != DIGITS || digits[DIGITS] != '-') return;
  int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return;
  struct stat status;
  if (fstat(fd, &status) == 0 &&
      (strcmp(digits + DIGITS + 1, host) == 0 || time(NULL) - status.st_mtime > SECONDS_IN_A_DAY) &&
      flock(fd, LOCK_SH | LOCK_NB) == 0)
    unlinkat(folder, name, 0);
  close(fd);
}

/* How many names it looked at. */
static int remove_stale_drafts(lc_frame *frame) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host);
  lua_Integer count = 0;
  DIR *folder = opendir(luaL_checkstring(frame->L, 1));
  if (folder) {
    for (const struct dirent *file; (file = readdir(folder)); count++)
      remove_if_stale(dirfd(folder), file->d_name, host);
    closedir(folder);
  }
  lua_pushinteger(frame->L, count);
  return 1;
}

/* The file that saving would replace, links followed, and true; just the path if there is
   none; or nil and a message. */
static int find_target(lc_frame *frame) {
  const char *path = luaL_checkstring(frame->L, 1);
  char resolved[PATH_MAX];
  struct stat status;
  if (!realpath(path, resolved) || stat(resolved, &status) != 0)
    return errno == ENOENT ? 1 : luaL_fileresult(frame->L, false, NULL);
  if (!S_ISREG(status.st_mode)) {
    lua_pushnil(frame->L);
    lua_pushliteral(frame->L, "not a regular file");
    return 2;
  }
  /* Renaming over a file would not ask. */
  if (access(resolved, W_OK) != 0) return luaL_fileresult(frame->L, false, NULL);
  lua_pushstring(frame->L, resolved);
  lua_pushboolean(frame->L, true);
  return 2;
}

/* What the symbolic link says, or nothing if it is not one. */
static int read_link(lc_frame *frame) {
  char text[PATH_MAX];
  ssize_t length = readlink(luaL_checkstring(frame->L, 1), text, sizeof text);
  if (length > 0) lua_pushlstring(frame->L, text, (size_t)length);
  return length > 0;
}

void lc_open_drafts(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.open_draft(folder: string, kind: 'anonymous'|'named', private?: boolean)", open_draft},
      {"core.commit_draft(draft: any, target: string)", commit_draft},
      {"core.remove_stale_drafts(folder: string)", remove_stale_drafts},
      {"core.find_target(path: string)", find_target},
      {"core.read_link(path: string)", read_link},
  };
  LC_DEFINE(L, functions);
}
