-- softmax, which for jagged rows has a primitive too.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"

local cuda = core.public

define.composed("softmax(a: real array, axis?: integer, {axis})", function(a, axis)
  axis = check.axis_along(2, axis, a)
  local x, along = dtypes.as_float(a), { axis = axis, keep = true }
  -- Composed, it reads the values three times and keeps totals even for empty rows.
  if cuda.type(a) == "jagged" and axis == 2 and (a.ndim == 2 or #a > #a.values) then
    return dtypes.cast(core.softmax_rows(x), dtypes.fractional(a.dtype))
  end
  local weights = (x.shape[axis] == 0 and x or x - x:max(along)):exp()
  return dtypes.cast(weights / weights:sum(along), dtypes.fractional(a.dtype))
end)
