#include "ops/concat.h"

#include <inttypes.h>

#include "array/view.h"
#include "fusion/calls/defer.h"
#include "ops/elementwise.h"
#include "ops/resolve_call.h"
#include "ops/stacks.h"

/* A join that is one expression. Its parts are slices of one source, or of two. */
typedef struct {
  int along, count, sources;
  const lc_array *parts[LC_MAX_PIECES], *first_of[2];
  int source_of[LC_MAX_PIECES];
} join;

static bool are_slices_of_one(const lc_array *a, const lc_array *b, int along) {
  for (int d = 0; d < a->shape.ndim; d++)
    if (d != along && a->shape.dim[d] > 1 && a->stride[d] != b->stride[d]) return false;
  return a->buffer == b->buffer;
}

static bool plan_join(join *j, const lc_array *parts, int64_t count, lc_dtype dtype) {
  for (const lc_array *part = parts; part < parts + count; part++) {
    if (lc_size(&part->shape) == 0) continue;
    int source = 0;
    while (source < j->sources && !are_slices_of_one(part, j->first_of[source], j->along)) source++;
    if (source == 2 || j->count == LC_MAX_PIECES || part->dtype != dtype) return false;
    if (source == j->sources) j->first_of[j->sources++] = part;
    j->source_of[j->count] = source;
    j->parts[j->count++] = part;
  }
  return j->count > 0;
}

/* Where the other source is taken, the index stays at an element of this one. Gives the span. */
static lc_array index_source(lc_index *index, const join *j, int source) {
  lc_array all = *j->first_of[source];
  int64_t width = lc_width(all.dtype);
  lc_span span = lc_span_of(&all);
  lc_piece pieces[LC_MAX_PIECES];
  for (int d = 0; d < all.shape.ndim; d++) index->stride[d] = all.stride[d];
  for (int i = 0; i < j->count; i++) {
    const lc_array *part = j->parts[i];
    pieces[i] = (lc_piece){part->shape.dim[j->along], all.offset / width};
    if (j->source_of[i] != source) continue;
    pieces[i].first = part->offset / width;
    pieces[i].step = part->stride[j->along];
    span =
        (lc_span){lc_min(span.from, lc_span_of(part).from), lc_max(span.to, lc_span_of(part).to)};
  }
  lc_set_pieces(index, j->along, pieces, j->count);
  all.offset = span.from;
  lc_set_row_major(&all, lc_vector((span.to - span.from) / width));
  return all;
}

static bool defer_join(lc_array *out, const join *j, lc_shape shape) {
  lc_index indices[LC_MAX_ARITY] = {{0}};
  lc_piece choices[LC_MAX_PIECES];
  lc_array first = index_source(&indices[1], j, 0);
  lc_call call = lc_cast_call(&first, first.dtype);
  call.shape = shape;
  if (j->sources == 1) return lc_perform_at(&call, &indices[1], out);
  lc_array second = index_source(&indices[2], j, 1);
  for (int i = 0; i < j->count; i++)
    choices[i] = (lc_piece){j->parts[i]->shape.dim[j->along], j->source_of[i] == 0};
  lc_set_pieces(indices, j->along, choices, j->count);
  call.operation = (lc_operation){LC_WHERE, first.dtype}; /* even a half, whose bits then stay */
  call.arity = 3;
  call.in[0] = lc_of_value((lc_value){LC_BOOL});
  call.in[1] = lc_of(&first);
  call.in[2] = lc_of(&second);
  return lc_perform_at(&call, indices, out);
}

static bool defer_complex_join(lc_array *out, const join *j, lc_shape shape) {
  lc_array joined[2] = {0}, parts[LC_MAX_PIECES];
  lc_dtype dtype = j->parts[0]->dtype;
  bool ok = true;
  for (int which = 0; ok && which < 2; which++) {
    join real = {j->along};
    for (int i = 0; i < j->count; i++) parts[i] = lc_part(j->parts[i], which);
    ok = plan_join(&real, parts, j->count, lc_part_dtype(dtype)) &&
         defer_join(&joined[which], &real, shape);
  }
  ok = ok &&
       lc_interleave(
           &(lc_call){
               .result = dtype, 2, {lc_of(joined), lc_of(joined + 1)}, lc_device_of(joined), shape},
           out);
  LC_CLOSE_ALL(joined, joined + 1);
  return ok;
}

/* The first write would store the other parts, if they were deferred and went one by one. */
static bool write_parts(const lc_array *out, const lc_array *parts, int64_t count, int along) {
  lc_call calls[LC_MAX_WRITES];
  lc_array places[LC_MAX_WRITES];
  int waiting = 0;
  bool ok = true;
  for (int64_t i = 0, start = 0; ok && i < count; start += parts[i++].shape.dim[along]) {
    lc_array *place = &places[waiting];
    *place = *out;
    lc_narrow(place, along, start, parts[i].shape.dim[along], 1);
    if (lc_is_complex(out->dtype) || !parts[i].buffer->expression || lc_size(&place->shape) == 0)
      ok = lc_assign(place, lc_of(&parts[i]));
    else ok = lc_resolve_assignment(&calls[waiting++], place, lc_of(&parts[i]));
    if (!ok || waiting == 0 || (waiting < LC_MAX_WRITES && i < count - 1)) continue;
    ok = lc_perform_together(calls, places, waiting);
    waiting = 0;
  }
  return ok;
}

bool lc_concat(lc_array *out, const lc_array *parts, int64_t count, int along, lc_shape shape,
               lc_dtype dtype) {
  join j = {along};
  bool defers = lc_device_of(parts)->context->mode != LC_EAGER;
  bool joins = defers && plan_join(&j, parts, count, dtype);
  /* A join is the better where all of it is read at once, unless each part then costs much. */
  if (defers && lc_can_stack(parts, count, along) &&
      (!joins || (along == shape.ndim - 1 && count <= LC_MAX_ARITY) ||
       (j.sources > 1 && lc_are_large_formulas(parts, count))))
    return lc_stack(out, parts, (int)count, along, dtype);
  if (joins) return (lc_is_complex(dtype) ? defer_complex_join : defer_join)(out, &j, shape);
  return lc_array_new(out, lc_device_of(parts), dtype, shape) &&
         write_parts(out, parts, count, along);
}

bool lc_primitive_concat(lc_array *out, const lc_argument *arg) {
  const lc_array *parts = arg[1].arrays.items;
  int64_t count = arg[1].arrays.count, axis = lc_integer_or(&arg[2], 1);
  lc_error *error = lc_errors(parts);
  lc_shape shape = parts->shape;
  lc_dtype dtype = parts->dtype;
  int along;
  for (int64_t i = 0; i < count; i++)
    if (parts[i].shape.ndim == 0)
      return lc_fail_argument(error, 1,
                              "at [%" PRId64
                              "]: an array of shape {} has no axis to join along; use reshape(1)",
                              i + 1);
  if (!lc_check_axis(error, 2, &shape, axis, &along)) return false;
  for (int64_t i = 1; i < count; i++) {
    lc_shape others = parts[i].shape;
    others.dim[along] = shape.dim[along];
    if (!lc_check_device(&parts[i], 1, lc_device_of(parts))) return false;
    if (!lc_same_shape(&others, &shape))
      return lc_fail_argument(error, 1, "shapes %s and %s cannot be joined along axis %d",
                              lc_shape_text(&parts->shape).text,
                              lc_shape_text(&parts[i].shape).text, along + 1);
    if (__builtin_add_overflow(shape.dim[along], parts[i].shape.dim[along], &shape.dim[along]))
      return lc_fail(error, "the result is too large");
    dtype = lc_promote(dtype, parts[i].dtype);
  }
  return lc_check_size(error, &shape, dtype) && lc_concat(out, parts, count, along, shape, dtype);
}
