#include "kernel/parameter.h"

#include <inttypes.h>
#include <stdio.h>

#include "array/operand.h"

lc_parameter lc_parameter_of(int code, int size, int alignment) {
  return (lc_parameter){code % LC_PARAMETER_CONST,
                        code % LC_PARAMETER_LANE / LC_PARAMETER_POINTER,
                        code / LC_PARAMETER_LANE + 1,
                        code % LC_PARAMETER_POINTER >= LC_PARAMETER_CONST,
                        size,
                        alignment};
}

lc_text lc_parameter_text(const lc_parameter *parameter) {
  const char *name = parameter->type == LC_PARAMETER_VOID ? "void"
                     : parameter->type == LC_PARAMETER_STRUCT
                         ? "struct"
                         : lc_c_name((lc_dtype)parameter->type);
  char lanes[16] = "";
  if (parameter->lanes > 1) snprintf(lanes, sizeof lanes, "[%d]", parameter->lanes);
  lc_text result;
  snprintf(result.text, sizeof result.text, "%s%s%s%.*s", parameter->is_const ? "const " : "", name,
           lanes, parameter->stars ? parameter->stars + 1 : 0, " ***");
  return result;
}

static const char *described(const lc_kernel_argument *argument) {
  if (argument->pointers) return "a pointer table";
  if (argument->input.array) return argument->input.array->rows ? "a jagged array" : "an array";
  return argument->input.value.dtype == LC_BOOL ? "a boolean" : "a number";
}

static bool check_elements(lc_error *error, const lc_parameter *parameter, lc_dtype dtype,
                           bool readonly) {
  /* cuFloatComplex is float2, and cuDoubleComplex is double2. */
  lc_dtype seen_as = parameter->lanes == 2 ? lc_part_dtype(dtype) : dtype;
  if (parameter->type < LC_DTYPE_COUNT && parameter->type != (int)seen_as)
    return lc_fail(error, "%s expected, got %s", lc_dtype_name((lc_dtype)parameter->type),
                   lc_dtype_name(dtype));
  return !readonly || parameter->is_const ||
         lc_fail(error, "a read-only array needs a pointer to const");
}

static bool bind_array(lc_error *error, const lc_parameter *parameter, const lc_array *array,
                       lc_operand *operand) {
  if (!check_elements(error, parameter, array->dtype, array->readonly)) return false;
  if (!lc_is_contiguous(array)) return lc_fail(error, "array is not contiguous; use copy");
  if (lc_nbytes(array) % parameter->size != 0)
    return parameter->type == LC_PARAMETER_STRUCT
               ? lc_fail(error, "whole structs of %d bytes expected, got %" PRId64 " bytes",
                         parameter->size, lc_nbytes(array))
               : lc_fail(error, "whole groups of %d expected, got %" PRId64 " elements",
                         parameter->size / lc_width(array->dtype), lc_size(&array->shape));
  if (array->offset % parameter->alignment != 0)
    return lc_fail(error, "view is not aligned to %d bytes; use copy", parameter->alignment);
  lc_set_operand(operand, array, !parameter->is_const);
  return true;
}

bool lc_bind(lc_error *error, const lc_parameter *parameter, const lc_kernel_argument *argument,
             lc_operand *operand) {
  const lc_array *array = argument->input.array;
  const lc_pointers *pointers = argument->pointers;
  if (parameter->stars > 2 || (parameter->lanes > 1 && parameter->stars == 2))
    return lc_fail(error, "no Lua value but cuda.null converts to this type");
  if (parameter->stars == 2) {
    if (!pointers) return lc_fail(error, "pointer table expected, got %s", described(argument));
    *operand = lc_as_source(&pointers->table);
    return lc_pointers_check_targets(pointers) &&
           (pointers->target_count == 0 ||
            check_elements(error, parameter, pointers->dtype, pointers->readonly));
  }
  if (parameter->stars == 1) {
    if (!array || array->rows)
      return lc_fail(error, "array expected, got %s%s", described(argument),
                     array ? "; pass its values" : "");
    return bind_array(error, parameter, array, operand);
  }
  lc_dtype dtype = (lc_dtype)parameter->type;
  if (array || pointers)
    return lc_fail(error, "%s expected, got %s", dtype == LC_BOOL ? "boolean" : "number",
                   described(argument));
  *operand = (lc_operand){.access = LC_IMMEDIATE,
                          .dtype = dtype,
                          .value = lc_cast_value(argument->input.value, dtype).as};
  return lc_check_fit(error, 0, argument->input.value, dtype);
}
