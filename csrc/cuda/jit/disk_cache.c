/* An entry is a header, the key, the path of NVRTC's library with its zero byte, and the reply. */
#include "cuda/jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT ((int64_t)256 << 20)
#define DIGITS 16
#define EXTENSION ".jit"

typedef struct {
  uint64_t checksum; /* of all that follows it */
  uint64_t key_size;
  int64_t library_size, library_time;
} header;

typedef struct {
  char text[DIGITS + sizeof EXTENSION + DIGITS + 1];
} file_name;

/* FNV-1a. */
static uint64_t hash(const char *data, size_t size) {
  uint64_t sum = 0xcbf29ce484222325;
  for (size_t i = 0; i < size; i++) sum = (sum ^ (unsigned char)data[i]) * 0x100000001b3;
  return sum;
}

static file_name name_for(lc_bytes key) {
  file_name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 EXTENSION, hash(key.data, key.size));
  return name;
}

static bool find_folder(char *path, size_t size) {
  const char *chosen = getenv("LUA_CUDA_CACHE"), *base = getenv("XDG_CACHE_HOME"),
             *home = getenv("HOME");
  int length = 0;
  if (chosen && *chosen) length = strcmp(chosen, "0") == 0 ? 0 : snprintf(path, size, "%s", chosen);
  else if (base && *base == '/') length = snprintf(path, size, "%s/lua-cuda", base);
  else if (home && *home == '/') length = snprintf(path, size, "%s/.cache/lua-cuda", home);
  return length > 0 && (size_t)length < size;
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  mkdir(path, 0700);
}

/* Whoever can write to it chooses what code runs. */
static int open_folder(bool creates) {
  char path[PATH_MAX];
  struct stat status;
  if (!find_folder(path, sizeof path)) return -1;
  if (creates) make_folders(path);
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return -1;
  if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == S_IWUSR)
    return folder;
  close(folder);
  return -1;
}

static bool describe_library(const char *path, header *head) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  head->library_size = status.st_size;
  head->library_time = status.st_mtime;
  return true;
}

static bool read_entry(int file, lc_bytes *entry) {
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
      status.st_size > LIMIT)
    return false;
  entry->size = (size_t)status.st_size;
  entry->data = calloc(entry->size + 1, 1);
  return entry->data && read(file, entry->data, entry->size) == status.st_size;
}

/* Leaves only the reply, if the entry is sound and is for that key. */
static bool unpack(lc_bytes *entry, lc_bytes key) {
  header stored, now = {0, key.size};
  size_t used = sizeof stored + key.size;
  if (entry->size <= used) return false;
  memcpy(&stored, entry->data, sizeof stored);
  now.checksum = hash(entry->data + sizeof now.checksum, entry->size - sizeof now.checksum);
  if (!describe_library(entry->data + used, &now) || memcmp(&stored, &now, sizeof now) != 0 ||
      memcmp(entry->data + sizeof stored, key.data, key.size) != 0)
    return false;
  used += strlen(entry->data + used) + 1;
  if (entry->size <= used) return false;
  entry->size -= used;
  memmove(entry->data, entry->data + used, entry->size + 1);
  return true;
}

/* A hit makes the entry the newest. */
bool lc_disk_cache_find(lc_bytes key, lc_bytes *reply) {
  int folder = open_folder(false);
  if (folder < 0) return false;
  int file = openat(folder, name_for(key).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(folder);
  if (file < 0) return false;
  lc_bytes entry = {0};
  bool found = read_entry(file, &entry) && unpack(&entry, key);
  if (found) futimens(file, NULL);
  close(file);
  if (found) *reply = entry;
  else free(entry.data);
  return found;
}

typedef struct {
  file_name name;
  int64_t size, time;
} listing;

static int newest_first(const void *left, const void *right) {
  const listing *a = left, *b = right;
  return (a->time < b->time) - (a->time > b->time);
}

/* The folder may have the user's own files too. Temporary ones count, or they would never go. */
static bool is_ours(const char *name) {
  return strspn(name, "0123456789abcdef") == DIGITS && strlen(name) < sizeof(file_name) &&
         strncmp(name + DIGITS, EXTENSION, strlen(EXTENSION)) == 0;
}

static void evict(DIR *folder) {
  lc_bytes list = {0};
  FILE *stream = open_memstream(&list.data, &list.size);
  if (!stream) return;
  struct stat status;
  for (const struct dirent *file; (file = readdir(folder));) {
    if (!is_ours(file->d_name) || fstatat(dirfd(folder), file->d_name, &status, 0) != 0) continue;
    listing entry = {{""}, status.st_size, status.st_mtime};
    memcpy(entry.name.text, file->d_name, strlen(file->d_name));
    fwrite(&entry, sizeof entry, 1, stream);
  }
  if (!lc_end_bytes(stream, &list)) return;
  listing *entries = (listing *)list.data;
  size_t count = list.size / sizeof *entries;
  qsort(entries, count, sizeof *entries, newest_first);
  for (int64_t i = 0, total = 0; i < (int64_t)count; i++)
    if ((total += entries[i].size) > LIMIT) unlinkat(dirfd(folder), entries[i].name.text, 0);
  free(list.data);
}

static bool pack(lc_bytes key, const char *library, lc_bytes reply, lc_bytes *entry) {
  header head = {0, key.size};
  FILE *stream =
      describe_library(library, &head) ? open_memstream(&entry->data, &entry->size) : NULL;
  if (!stream) return false;
  fwrite(&head, sizeof head, 1, stream);
  fwrite(key.data, 1, key.size, stream);
  fwrite(library, 1, strlen(library) + 1, stream);
  fwrite(reply.data, 1, reply.size, stream);
  if (!lc_end_bytes(stream, entry)) return false;
  head.checksum = hash(entry->data + sizeof head.checksum, entry->size - sizeof head.checksum);
  memcpy(entry->data, &head, sizeof head);
  return true;
}

static void write_entry(int folder, file_name name, lc_bytes entry) {
  file_name temporary;
  uint64_t number;
  if (getentropy(&number, sizeof number) != 0) return;
  snprintf(temporary.text, sizeof temporary.text, "%.16s" EXTENSION ".%016" PRIx64, name.text,
           number);
  int file = openat(folder, temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  bool is_whole = write(file, entry.data, entry.size) == (ssize_t)entry.size;
  if (close(file) != 0 || !is_whole || renameat(folder, temporary.text, folder, name.text) != 0)
    unlinkat(folder, temporary.text, 0);
}

void lc_disk_cache_store(lc_bytes key, const char *library, lc_bytes reply) {
  int descriptor = open_folder(true);
  if (descriptor < 0) return;
  lc_bytes entry = {0};
  if (pack(key, library, reply, &entry)) write_entry(descriptor, name_for(key), entry);
  free(entry.data);
  DIR *folder = fdopendir(descriptor);
  if (folder) evict(folder);
  if (folder) closedir(folder);
  else close(descriptor);
}
