/* NVRTC does not say what it has read, so the source is searched. That errs on the safe side: an
   #include counts even if it is in a comment or skipped, and in every folder that has the file. */
#include "cuda/jit/cache_key.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cuda/jit/paths.h"

#define MOST_FILES 1024
#define MOST_BYTES (16 << 20)

typedef struct {
  FILE *key;
  const lc_source *source;
  struct {
    dev_t device;
    ino_t file, folder; /* the same file includes others from wherever a link to it is */
  } seen[MOST_FILES];
  int count;
} search;

static bool add_includes(search *s, const char *text, const char *folder);

#define SPACES " \t\n\v\f\r"

typedef struct {
  const char *text;
  int length;
} slice;

static slice whole(const char *text) { return (slice){text, (int)strlen(text)}; }

/* What follows either spelling of an option, or else the flag itself, which may be the argument of
   the one before. NVRTC trims both. */
static slice argument_of(const char *flag, const char *brief, const char *full) {
  flag += strspn(flag, SPACES);
  const char *name = strncmp(flag, brief, strlen(brief)) == 0 ? brief : full;
  if (strncmp(flag, name, strlen(name)) == 0) flag += strlen(name);
  else if (flag[0] == '-') return (slice){NULL};
  slice argument = whole(flag + strspn(flag, "=" SPACES));
  while (argument.length > 0 && strchr(SPACES, argument.text[argument.length - 1]))
    argument.length--;
  return argument;
}

static bool is_new(search *s, const struct stat *file, const char *folder) {
  struct stat place = {0};
  stat(folder, &place);
  for (int i = 0; i < s->count; i++)
    if (s->seen[i].device == file->st_dev && s->seen[i].file == file->st_ino &&
        s->seen[i].folder == place.st_ino)
      return false;
  s->seen[s->count].device = file->st_dev;
  s->seen[s->count].file = file->st_ino;
  s->seen[s->count++].folder = place.st_ino;
  return true;
}

static bool add_contents(search *s, int file, size_t size, const char *folder) {
  char *text = calloc(size + 1, 1);
  bool ok = text && read(file, text, size) == (ssize_t)size && strlen(text) == size &&
            fwrite(text, 1, size + 1, s->key) == size + 1 && add_includes(s, text, folder);
  free(text);
  return ok;
}

static bool add_file(search *s, slice folder, slice name) {
  char path[PATH_MAX];
  struct stat status;
  if (snprintf(path, sizeof path, "%.*s/%.*s", name.text[0] == '/' ? 0 : folder.length, folder.text,
               name.length, name.text) >= (int)sizeof path)
    return false;
  if (stat(path, &status) != 0 || S_ISDIR(status.st_mode)) return true;
  if (!S_ISREG(status.st_mode) || s->count == MOST_FILES ||
      status.st_size > MOST_BYTES - ftell(s->key))
    return false;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  fprintf(s->key, "%s%c", path, 0);
  *strrchr(path, '/') = '\0';
  bool ok = !is_new(s, &status, path) || add_contents(s, file, (size_t)status.st_size, path);
  close(file);
  return ok;
}

static bool add_header(search *s, const char *folder, slice name) {
  bool ok = add_file(s, whole(folder), name) && add_file(s, whole("."), name);
  for (int i = 0; ok && i < s->source->flag_count; i++) {
    slice other = argument_of(s->source->flags[i], "-I", "--include-path");
    ok = !other.text || add_file(s, other, name);
  }
  return ok;
}

static bool follows(const char *text, const char *place, const char *ending) {
  size_t length = strlen(ending);
  return (size_t)(place - text) >= length && strncmp(place - length, ending, length) == 0;
}

static const char *before_blanks(const char *text, const char *place) {
  while (place > text && strchr(" \t", place[-1])) place--;
  return place;
}

/* Whether the word is the preprocessor's, and not prose. A comment may stand for a blank. */
static bool is_directive(const char *text, const char *word) {
  const char *mark = before_blanks(text, word);
  if (follows(text, mark, "*/")) return true;
  if (!follows(text, mark, "#") && !follows(text, mark, "%:")) return false;
  const char *start = before_blanks(text, mark - (mark[-1] == '#' ? 1 : 2));
  return start == text || strchr("\n\r\f\v", start[-1]) || follows(text, start, "*/") ||
         follows(text, start, "\xEF\xBB\xBF");
}

static bool add_spliced(search *s, const char *text, const char *folder) {
  if (strstr(text, "__TIME") || strstr(text, "__DATE__")) return false;
  for (const char *word = text; (word = strstr(word, "include")); word++) {
    const char *end = word + strlen("include");
    end += strncmp(end, "_next", 5) == 0 ? 5 : 0;
    if (isalnum((unsigned char)*end) || *end == '_') continue;
    bool asks = follows(text, word, "__has_") && end[strspn(end, " \t")] == '(';
    const char *name = end + strspn(end, " \t(");
    bool is_literal = *name == '"' || *name == '<';
    if (is_literal ? !add_header(s, folder, (slice){name + 1, (int)strcspn(name + 1, "\">\n")})
                   : asks || is_directive(text, word))
      return false;
  }
  return true;
}

/* A backslash joins two lines, even within a word. */
static bool add_includes(search *s, const char *text, const char *folder) {
  char *spliced = calloc(strlen(text) + 1, 1), *next = spliced;
  while (spliced && *text) {
    size_t joint = *text == '\\' ? 1 + strspn(text + 1, " \t\r") : 0;
    if (joint && text[joint] == '\n') text += joint + 1;
    else *next++ = *text++;
  }
  bool ok = spliced && add_spliced(s, spliced, folder);
  free(spliced);
  return ok;
}

static bool add_files(search *s) {
  bool ok = add_includes(s, s->source->text, ".");
  for (int i = 0; ok && i < s->source->flag_count; i++) {
    const char *flag = s->source->flags[i];
    slice name = argument_of(flag, "-include", "--pre-include");
    ok = (!name.text || add_header(s, ".", name)) && add_includes(s, flag, ".");
  }
  return ok;
}

/* A package that is installed or upgraded changes the folder that it has headers in. */
static long long time_of(const char *headers, const char *folder) {
  char path[PATH_MAX];
  struct stat status = {0};
  if (snprintf(path, sizeof path, "%s/%s", headers, folder) < (int)sizeof path) stat(path, &status);
  return status.st_mtime;
}

/* LD_LIBRARY_PATH may lead to another NVRTC. */
bool lc_cache_key(const lc_request *request, lc_bytes encoded, lc_bytes *key) {
  const char *libraries = getenv("LD_LIBRARY_PATH"), *headers = lc_get_paths()->headers;
  search s;
  s.key = open_memstream(&key->data, &key->size);
  s.source = &request->source;
  s.count = 0;
  if (!s.key) return false;
  fprintf(s.key, "%s%c%s %lld %lld%c", libraries ? libraries : "", 0, headers,
          time_of(headers, "."), time_of(headers, "cccl/cuda"), 0);
  fwrite(encoded.data, 1, encoded.size + 1, s.key);
  bool is_known = request->kind == LC_ASK_MODULE ? add_files(&s) : request->kind != LC_ASK_VERSION;
  return lc_end_bytes(s.key, key) && is_known;
}
