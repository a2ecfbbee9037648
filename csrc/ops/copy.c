/* The primitives that copy: into a new array, onto another device, or over an array. */
#include "ops/elementwise.h"
#include "ops/host_copy.h"
#include "ops/jagged/row_index.h"
#include "ops/primitives.h"

bool lc_primitive_copy(lc_array *out, const lc_argument *arg) {
  return lc_astype(out, arg[1].array, arg[1].array->dtype);
}

bool lc_keeps_parts(const lc_argument *arg) {
  return !lc_is_complex(arg[1].array->dtype) || lc_is_complex(arg[2].dtype);
}

bool lc_primitive_astype(lc_array *out, const lc_argument *arg) {
  return lc_astype(out, arg[1].array, arg[2].dtype);
}

bool lc_primitive_alloc_like(lc_array *out, const lc_argument *arg) {
  return lc_array_like(out, arg[1].array, arg[2].given ? arg[2].dtype : arg[1].array->dtype);
}

static bool copy_to(lc_array *out, const lc_array *array, lc_device *device) {
  if (device == lc_device_of(array)) return lc_astype(out, array, array->dtype);
  if (!lc_send(out, array, device)) return false;
  if (!array->rows) return true;
  lc_array offsets = lc_offsets(array->rows), sent = {0};
  bool ok =
      lc_send(&sent, &offsets, device) && lc_attach_rows(out, &sent, array->rows->ranked != NULL);
  lc_array_close(&sent);
  return ok;
}

bool lc_primitive_to(lc_array *out, const lc_argument *arg) {
  return copy_to(out, arg[1].array, arg[2].device);
}

static bool assign(const lc_array *out, const lc_argument *source) {
  if (!source->array || lc_device_of(source->array) == lc_device_of(out))
    return lc_assign(out, lc_input_of(source));
  lc_array near = {0};
  bool ok = copy_to(&near, source->array, lc_device_of(out)) && lc_assign(out, lc_of(&near));
  lc_array_close(&near);
  return ok;
}

bool lc_primitive_set(lc_array *out, const lc_argument *arg) {
  if (!assign(out, &arg[2])) return false;
  out->per_row_of = 0;
  return true;
}

bool lc_primitive_set_entry(lc_array *out, const lc_argument *arg) {
  lc_array entry = {0};
  lc_array_share(&entry, out);
  bool ok = lc_primitive_select(&entry, arg) && assign(&entry, &arg[3]);
  lc_array_close(&entry);
  return ok;
}
