#include "cuda/jit/codegen.h"

#include <inttypes.h>

#include "cuda/jit/codegen_geometry.h"

/* Step i gives the variable vi: a vec4 for a line's value, and otherwise one for each unrolled
   iteration. */
typedef struct {
  FILE *file;
  const lc_program_key *key;
  uint8_t sources[LC_MAX_STEPS][LC_MAX_ARITY]; /* the step or constant behind each input */
} writer;

static bool is_per_line(const lc_step *step) { return step->sweeps & LC_PER_LINE; }

static bool has_strips(const lc_program_key *key) {
  return LC_GOES_BY_STRIPS(key->traversal, key->layout);
}

static void find_sources(writer *w) {
  uint8_t in_slot[LC_MAX_SLOTS] = {0};
  for (int i = 0; i < w->key->length; i++) {
    const lc_step *step = &w->key->steps[i];
    for (int k = 0; k < lc_input_count(step); k++)
      w->sources[i][k] = step->in[k] < LC_FIRST_CONSTANT ? in_slot[step->in[k]] : step->in[k];
    if (!lc_is_write(step)) in_slot[step->slot] = (uint8_t)i;
  }
}

typedef struct {
  char text[80];
} phrase;

static phrase input(const writer *w, int i, int k) {
  const lc_step *step = &w->key->steps[i];
  phrase name;
  if (k >= lc_input_count(step)) k = 0;
  int source = w->sources[i][k];
  if (k == 1 && step->opcode == LC_APPLY && step->op == LC_POW && step->in[LC_DETAIL_AT]) {
    int twice = (int8_t)step->in[LC_DETAIL_AT];
    snprintf(name.text, sizeof name.text, "lc_vec4<%s>{{%d / 2., %d / 2., %d / 2., %d / 2.}}",
             lc_c_name(step->from[k]), twice, twice, twice, twice);
  } else if (source >= LC_FIRST_CONSTANT) {
    snprintf(name.text, sizeof name.text, "lc_repeat<%s, LC_VEC4>(AT(lc_scalar, %d))",
             lc_c_name(step->from[k]), w->key->at.constants + 8 * (source - LC_FIRST_CONSTANT));
  } else {
    const lc_step *giver = &w->key->steps[source];
    snprintf(name.text, sizeof name.text, "v%d%s", source,
             giver->opcode == LC_FOLD || is_per_line(giver) ? "" : "[u]");
  }
  return name;
}

static bool is_on_singles(const lc_step *step, lc_op op) {
  return step->opcode == LC_APPLY && step->op == op && step->dtype == LC_FLOAT32 &&
         step->compute == LC_FLOAT32 && step->from[0] == LC_FLOAT32 &&
         step->from[lc_input_count(step) - 1] == LC_FLOAT32;
}

static void write_piecewise(const writer *w, const lc_step *step, const char *place) {
  int accessor = step->in[LC_OPERAND_AT];
  if (step->opcode == LC_INDEX)
    fprintf(w->file, "lc_indices_as<%s>(a%d, ", lc_c_name(step->dtype), accessor);
  else
    fprintf(w->file, "lc_load_at<%s>(a%d, %d, %s.count, ", lc_c_name(step->dtype), accessor,
            step->op, place);
  for (unsigned left = LC_BREAKPOINTS_OF(*step); left; left &= left - 1) {
    int i = __builtin_ctz(left);
    fprintf(w->file, "lc_pass_breakpoint(walk, layout, %s, b%d, %d, %d, ", place, i,
            w->key->breakpoint_dims[i], w->key->breakpoint_kinds[i]);
  }
  fprintf(w->file, "lc_linear_indices(walk, layout, a%d, %d, %s))", accessor, step->op, place);
  for (unsigned left = LC_BREAKPOINTS_OF(*step); left; left &= left - 1) fputc(')', w->file);
  fputs(";\n", w->file);
}

static void write_value(const writer *w, int i, const char *place) {
  const lc_step *step = &w->key->steps[i];
  const char *type = lc_c_name(step->dtype);
  int few = w->key->layout.few_columns, elements = few ? few : LC_VEC4,
      accessor = step->in[LC_OPERAND_AT],
      detail = w->key->at.details + step->in[LC_DETAIL_AT] * (int)sizeof(lc_detail);
  if (step->opcode == LC_LOAD && LC_PLANES_OF(*step))
    fprintf(w->file, "lc_load_plane<%s, %d, %d>(walk, layout, a%d, %d, %s);\n", type,
            LC_PLANES_OF(*step), step->in[LC_DETAIL_AT], accessor, step->in[0], place);
  else if (step->opcode == LC_LOAD)
    fprintf(w->file, "lc_load%s<%s>(walk, layout, a%d, %d, %s);\n",
            lc_gathers_in_tiles(w->key) ? "_in_passing" : "", type, accessor, step->op, place);
  else if (step->opcode == LC_LOAD_BY_ROW)
    fprintf(w->file, "lc_load_by_row<%s>(index, a%d, %s);\n", type, accessor, place);
  else if (step->opcode == LC_DRAW)
    fprintf(w->file,
            "lc_draw_vec4<%s>(AT(lc_draw, %d), a%d.data, %d, lc_offset(walk, layout, a%d, %s, "
            "LC_PACKED));\n",
            type, detail, accessor + 1, step->compute, accessor, place);
  else if (lc_is_load(step)) write_piecewise(w, step, place);
  else if (step->opcode == LC_GATHER)
    fprintf(w->file,
            "lc_gather<%s>(walk, layout, a%d, %d, %s, AT(lc_index_check, %d), "
            "AT(int64_t, %d), %s);\n",
            type, accessor, step->op, place, detail,
            detail + (int)offsetof(lc_detail, gather.pitch), input(w, i, 0).text);
  else if (step->opcode == LC_SCAN)
    fprintf(w->file, "lc_scan_vec4(sum%d, %s, ACROSS, BITS, room);\n", i, input(w, i, 0).text);
  else if (step->opcode == LC_SPREAD) fprintf(w->file, "%s;\n", input(w, i, 0).text);
  else if (is_on_singles(step, LC_DIV) && !is_per_line(step))
    fprintf(w->file, "lc_quotients<%d>(%s, %s);\n", elements, input(w, i, 0).text,
            input(w, i, 1).text);
  else if (is_on_singles(step, LC_SQRT) && !is_per_line(step))
    fprintf(w->file, "lc_roots<%d>(%s);\n", elements, input(w, i, 0).text);
  else
    fprintf(w->file, "lc_apply_step<%d, %s, %s, %d>(%s, %s, %s);\n", step->op,
            lc_c_name(step->compute), type, step->opcode == LC_COMPARE, input(w, i, 0).text,
            input(w, i, 1).text, input(w, i, 2).text);
}

static void write_step(const writer *w, int i) {
  const lc_step *step = &w->key->steps[i];
  const char *type = lc_c_name(step->dtype);
  bool per_line = is_per_line(step);
  if (step->opcode == LC_STORE) {
    fprintf(w->file, "%slc_store(walk, layout, a%d, %d, %s, lc_cast<%s>(%s));\n",
            per_line ? "" : "EACH ", step->in[LC_OPERAND_AT], step->op,
            per_line ? "lc_place_of_line(walk, layout, lines, lane, true)" : "place[u]", type,
            input(w, i, 0).text);
  } else if (step->opcode == LC_SCATTER) {
    int table = step->in[LC_OPERAND_AT],
        detail = w->key->at.details + step->in[LC_DETAIL_AT] * (int)sizeof(lc_detail);
    fprintf(w->file,
            "EACH lc_scatter(walk, layout, a%d, %d, place[u], AT(lc_index_check, %d), "
            "AT(int64_t, %d), lc_load<%s>(walk, layout, a%d, %d, place[u]), %s);\n",
            table, step->op, detail, detail + (int)offsetof(lc_detail, gather.pitch),
            lc_c_name(step->from[1]), table + 1, step->compute, input(w, i, 0).text);
  } else if (step->opcode != LC_FOLD) {
    if (per_line) fprintf(w->file, "lc_vec4<%s> v%d = ", type, i);
    else fprintf(w->file, "lc_vec4<%s> v%d[UNROLL];\nEACH v%d[u] = ", type, i, i);
    write_value(w, i, per_line ? "lc_place_of_line(walk, layout, lines, lane, false)" : "place[u]");
  } else if (w->key->traversal == LC_ALONG_LINES) {
    fprintf(w->file,
            "EACH sum%d = lc_add_vec4(sum%d, fold%d, %s, position + u * STEP, place[u].count);\n",
            i, i, i, input(w, i, 0).text);
  } else {
    fprintf(w->file,
            "lc_pack<%s, LC_PER_THREAD> values;\nEACH memcpy(&values.at[u * LC_VEC4], &%s, sizeof "
            "values / UNROLL);\n",
            lc_c_name(step->from[0]), input(w, i, 0).text);
    if (has_strips(w->key))
      fprintf(w->file,
              "lc_fold_strip_column({fold%d, index, AT(char *, %d)}, walk.rows, own_column, "
              "position, values, "
              "sum%d, AT(char *, %d));\n",
              i, lc_accessor_at(w->key, step->in[LC_OPERAND_AT]), i,
              lc_accessor_at(w->key, step->in[LC_OPERAND_AT] + 1));
  }
}

static void begin_fold(const writer *w, int i) {
  const lc_step *step = &w->key->steps[i];
  int detail = step->in[LC_DETAIL_AT];
  fprintf(w->file,
          "constexpr auto kind%d = (lc_fold_kind)%d;\n"
          "const lc_fold fold%d = {kind%d, (lc_dtype)%d, (lc_dtype)%d, %" PRIu64 "ULL, %d, %d};\n"
          "auto sum%d = lc_total<kind%d>::identity();\n",
          i, step->op, i, i, step->from[0], step->dtype, w->key->flips[detail],
          w->key->means[detail], lc_is_signed(step->from[0]), i, i);
}

static void finish_fold(const writer *w, int i) {
  const lc_step *step = &w->key->steps[i];
  int results = lc_accessor_at(w->key, step->in[LC_OPERAND_AT]),
      scratch = lc_accessor_at(w->key, step->in[LC_OPERAND_AT] + 1);
  if (w->key->traversal == LC_ALONG_ROWS)
    fprintf(w->file,
            "alignas(16) __shared__ decltype(sum%d) finished[LC_ROW_TILE];\n"
            "__shared__ lc_segment<kind%d> warps[2];\n%s"
            "lc_fold_tile({fold%d, index, AT(char *, %d), gridDim.x}, values, blockIdx.x, "
            "(lc_summary<kind%d> *)AT(char *, %d), finished, warps);\n",
            i, i, lc_gathers_in_tiles(w->key) ? "lc_transpose_warp(values, finished);\n" : "", i,
            results, i, scratch);
  else
    fprintf(
        w->file,
        "sum%d = lc_join_lanes(sum%d, ACROSS, BITS, (decltype(sum%d) *)room);\n"
        "lc_deliver(lines, lane, fold%d, sum%d, lines.length, AT(char *, %d), AT(char *, %d));\n"
        "auto v%d = lc_repeat<%s, LC_VEC4>(lc_result_of(fold%d, sum%d, lines.length));\n",
        i, i, i, i, i, results, scratch, i, lc_c_name(step->dtype), i, i);
}

/* The loads go first, so that they are all in flight at once. */
static void write_one_sweep(const writer *w) {
  const lc_program_key *key = w->key;
  const lc_step *steps = key->steps;
  for (int loads = 1; loads >= 0; loads--)
    for (int i = 0; i < key->length; i++)
      if (!is_per_line(&steps[i]) && lc_is_load(&steps[i]) == loads) write_step(w, i);
  if (has_strips(key)) {
    fputs("}\n", w->file);
    return;
  }
  if (key->traversal == LC_ALONG_LINES)
    fputs(key->layout.folded > 1 && !key->layout.whole
              ? "position = lc_next_position(position, place[0].count, BITS);\n}\n"
              : "position += UNROLL * STEP;\n}\n",
          w->file);
  for (int i = 0; i < key->length; i++) {
    if (steps[i].opcode == LC_FOLD) finish_fold(w, i);
    else if (is_per_line(&steps[i])) write_step(w, i);
  }
}

static void write_places_in_lines(const writer *w) {
  const lc_program_key *key = w->key;
  fprintf(w->file,
          "constexpr int ACROSS = %d, BITS = %d, STEP = LC_VEC4 << BITS;\n"
          "__shared__ uint4 room[ACROSS ? LC_BLOCK : LC_BLOCK / LC_WARP];\n"
          "lc_lane lane = lc_lane_of(lines, ACROSS, BITS, share);\n"
          "lc_int position = lane.start;\n"
          "if (turn == 0) lc_await_predecessor();\n%s"
          "EACH place[u] = lc_place_in_line(walk, layout, lines, lane, position + u * STEP);\n%s",
          key->across, key->lane_bits,
          key->sweeps > 1 ? ""
          : key->one_turn ? "{\n"
                          : "#pragma unroll 1\nwhile (position < lane.end) {\n",
          key->full ? "EACH place[u].count = LC_VEC4;\n" : "");
}

static void write_places(const writer *w) {
  const lc_program_key *key = w->key;
  if (key->traversal == LC_EACH_ELEMENT)
    fprintf(
        w->file,
        "EACH place[u] = lc_locate_turn(walk, layout, block, u);\nlc_await_predecessor();\n%s\n",
        key->full          ? "EACH place[u].count = LC_VEC4;"
        : key->unroll == 1 ? "if (place[0].count == 0) return;"
                           : "");
  else if (has_strips(key))
    fputs("const lc_strip_column own_column = lc_strip_column_of(walk, "
          "blockIdx.x);\nlc_await_predecessor();\n"
          "#pragma unroll 1\n"
          "for (int64_t position = own_column.start; position < own_column.end; position += "
          "LC_PER_THREAD) "
          "{\n"
          "EACH place[u] = lc_place_at(walk, layout, position + u * LC_VEC4, own_column.column, "
          "true);\n",
          w->file);
  else if (key->traversal == LC_ALONG_ROWS)
    fprintf(w->file,
            "EACH place[u] = lc_place_at(walk, layout, %s, 0, true);\nlc_await_predecessor();\n",
            lc_gathers_in_tiles(key) ? "lc_first_in_turn(blockIdx.x, u)"
                                     : "lc_first_of_thread(blockIdx.x) + u * LC_VEC4");
  else write_places_in_lines(w);
}

void lc_generate_source(FILE *file, const lc_program_key *key) {
  static const char *const headers[] = {[LC_EACH_ELEMENT] = "vec4",
                                        [LC_ALONG_LINES] = "scan_lines",
                                        [LC_ALONG_ROWS] = "fold_vectors"};
  writer w = {file, key};
  lc_layout layout = key->layout;
  find_sources(&w);
  if (key->narrow) fputs("#define LC_NARROW\n", file);
  if (key->traversal == LC_ALONG_LINES) fprintf(file, "#define LC_ONE_PART %d\n", key->one_part);
  fprintf(file, "#define LC_FOLDS_IN_PAIRS %d\n", key->folds_in_pairs);
  fprintf(file,
          "#include \"cuda/common/%s.cuh\"\n"
          "#include \"cuda/common/piecewise.cuh\"\n"
          "#include \"cuda/common/draw.cuh\"\n"
          "#include \"cuda/common/scatter.cuh\"\n"
          "#include \"cuda/jit/include/divide_sqrt.cuh\"\n"
          "#define AT(T, offset) (*(T const *)((const char *)&job + offset))\n"
          "#define EACH _Pragma(\"unroll\") for (int u = 0; u < UNROLL; u++)\n"
          "extern \"C\" __global__ void __launch_bounds__(%d) " LC_PROGRAM_KERNEL,
          headers[key->traversal], key->traversal == LC_ALONG_ROWS ? LC_TILE_THREADS : LC_BLOCK);
  fprintf(file,
          key->is_in_memory ? "(const uint64_t *words) {\n"
                              "__shared__ lc_several<uint64_t, %d> job;\n"
                              "for (int i = threadIdx.x; i < sizeof job / 8; i += LC_BLOCK) "
                              "job.at[i] = words[i];\n"
                              "__syncthreads();\n"
                            : "(const __grid_constant__ lc_several<uint64_t, %d> job) {\n",
          key->at.steps / 8);
  fprintf(file,
          "constexpr int UNROLL = %d;\n"
          "constexpr lc_layout layout = {%d, %d, %d, %d, %d, %d, %d, %d};\n"
          "const unsigned block = lc_block_number(AT(bool, %zu));\n"
          "const lc_row_index &index = AT(lc_row_index, %d);\n"
          "lc_place place[UNROLL];\n",
          key->unroll, layout.ndim, layout.folded, layout.patched, layout.spread, layout.whole,
          layout.few_columns, layout.turns, layout.down, offsetof(lc_job, backwards),
          key->at.index);
  lc_write_geometry(file, key);
  fputs(key->traversal != LC_ALONG_LINES
            ? "{\n"
            : "#pragma unroll 1\nfor (int turn = 0; turn < layout.turns; turn++) {\n"
              "const unsigned share = block * layout.turns + turn;\n"
              "if (turn > 0 && share >= lines.parts * lines.groups) break;\n",
        file);
  for (int i = 0; i < key->length; i++) {
    const lc_step *step = &key->steps[i];
    if (step->opcode == LC_FOLD) begin_fold(&w, i);
    if (step->opcode == LC_SCAN)
      fprintf(file, "auto sum%d = lc_total<(lc_fold_kind)%d>::identity();\n", i, step->op);
  }
  write_places(&w);
  if (key->sweeps == 1) write_one_sweep(&w);
  for (int i = 0; key->sweeps > 1 && i < key->length; i++) {
    write_step(&w, i);
    if (key->steps[i].opcode == LC_FOLD) finish_fold(&w, i);
  }
  fputs("}\n}\n", file);
}
