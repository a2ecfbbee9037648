#include "cuda/jit/codegen_geometry.h"

#include <inttypes.h>

static int operand_count(const lc_program_key *key) {
  return (key->at.breakpoints - key->at.accessors) / (8 * (1 + key->layout.ndim));
}

static int breakpoint_count(const lc_program_key *key) {
  return (key->at.constants - key->at.breakpoints) / (int)sizeof(lc_breakpoint);
}

static void write_general_geometry(FILE *file, const lc_program_key *key) {
  const lc_sections *at = &key->at;
  fprintf(file,
          "const lc_walk &walk = AT(lc_walk, %zu);\nconst lc_lines &lines = AT(lc_lines, %d);\n",
          offsetof(lc_job, walk), at->lines);
  for (int i = 0; i < operand_count(key); i++)
    fprintf(file, "const lc_accessor &a%d = AT(lc_accessor, %d);\n", i, lc_accessor_at(key, i));
  for (int i = 0; i < breakpoint_count(key); i++)
    fprintf(file, "const lc_breakpoint &b%d = AT(lc_breakpoint, %zu);\n", i,
            at->breakpoints + (size_t)i * sizeof(lc_breakpoint));
}

static void write_integers(FILE *file, const void *first, int count, const char *ending) {
  for (int i = 0; i < count; i++) fprintf(file, "%" PRId64 ", ", ((const int64_t *)first)[i]);
  fputs(ending, file);
}

static bool is_mask(const lc_program_key *key, int operand) {
  for (const lc_step *step = key->steps; step < key->steps + key->length; step++)
    if (step->opcode == LC_INDEX && step->in[LC_OPERAND_AT] == operand)
      return step->dtype == LC_BOOL;
  return false;
}

static void write_exact_geometry(FILE *file, const lc_program_key *key) {
  lc_packed_job job;
  lc_geometry_of(&job, key);
  fputs("const lc_walk walk = {layout, ", file);
  write_integers(file, job.bytes + offsetof(lc_job, walk.count), 3 + key->layout.ndim, "};\n");
  if (key->traversal == LC_ALONG_LINES) {
    const lc_lines *lines = (const lc_lines *)(job.bytes + key->at.lines);
    fputs("const lc_lines lines = {", file);
    write_integers(file, lines, 4, "");
    fprintf(file, "%" PRIu32 ", %" PRIu32 ", %d};\n", lines->parts, lines->groups,
            lines->lane_bits);
  }
  for (int i = 0; i < operand_count(key); i++) {
    const int64_t *words = (const int64_t *)(job.bytes + lc_accessor_at(key, i));
    if (is_mask(key, i))
      fprintf(file, "const lc_accessor a%d = {{(char *)%" PRId64 "}, ", i, *words);
    else fprintf(file, "const lc_accessor a%d = {{AT(char *, %d)}, ", i, lc_accessor_at(key, i));
    write_integers(file, words + 1, key->layout.ndim, "};\n");
  }
  for (int i = 0; i < breakpoint_count(key); i++) {
    const lc_breakpoint *point = (const lc_breakpoint *)(job.bytes + key->at.breakpoints) + i;
    fprintf(file, "const lc_breakpoint b%d = {%d, %d, ", i, point->dim, point->repeats);
    write_integers(file, &point->start, 3, "};\n");
  }
}

void lc_write_geometry(FILE *file, const lc_program_key *key) {
  (key->geometry ? write_exact_geometry : write_general_geometry)(file, key);
}
