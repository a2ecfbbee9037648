-- Dense functions, as they work within each row.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

define.jagged("flip", function(j, axis)
  local axes = check.axes(2, axis or { 2 }, j.ndim)
  j = core.with_rows(j.values, j)
  for _, d in ipairs(axes) do
    j = d == 1 and rows.take(j, cuda.range(#j, 1, -1))
      or d == 2 and j.values:take(j.offsets:slice(2) + 1 - rows.positions(j))
      or rows.on_values(j, cuda.flip, d - 1)
  end
  return j
end)

define.jagged("reshape", function(j, shape)
  check.that(shape[1] == #j and shape[2] == -1, 2,
    "the rows stay, so the shape must begin %d, -1", #j)
  return rows.on_values(j, j.values.reshape, { #j.values, table.unpack(shape, 3) })
end)

define.jagged("diff", function(j, axis, n, prepend, append)
  check.that(prepend == nil and append == nil, prepend == nil and 5 or 4, "it needs a dense array")
  local result = dtypes.widen(j)
  axis, n = check.axis_along(2, axis, j), n or 1
  if axis > 2 then
    return rows.on_values(j, cuda.diff, { axis = axis - 1, n = n })
  end
  while n > 0 and #result.values > 0 do
    local steps = cuda[j.dtype == "bool" and "ne" or "sub"](result, rows.earlier(result, 1))
    result, n = core.compact(steps, rows.positions(result):gt(1)), n - 1
  end
  return result == j and j:copy() or dtypes.cast(result, j.dtype)
end)

define.jagged("unique_values", function(j, axis)
  check.that(j.ndim == 2, 1, "rows of single values expected, got inner dimensions")
  check.axis_along(2, axis, j)
  local sorted = dtypes.kind(j) ~= "complex" and j:sort() or j:take_along_axis(j:imag():argsort())
  if dtypes.kind(j) == "complex" then
    sorted = sorted:take_along_axis(sorted:real():argsort())
  end
  return core.compact(sorted, rows.positions(j):eq(1) | sorted:ne(rows.earlier(sorted, 1)))
end)

define.jagged("matmul", function(j, m, out, given)
  check.that(j.ndim > 2, 1, "rows of vectors expected, got rows of single values")
  check.that(m.ndim <= 2, 2, "one matrix or vector expected")
  local shape = j.values.shape
  check.that(
    m.shape[1] == shape[#shape],
    2,
    "vectors of %d cannot multiply shape %s",
    shape[#shape],
    m.shape
  )
  local vectors = j.values:reshape { shapes.product(shape, 1, #shape - 1), shape[#shape] }
  local dtype = deliver.dtype_for(dtypes.common(j, m), out)
  local product = cuda.matmul(vectors, m, { dtype = given or dtype })
  shape[#shape] = product.shape[2]
  return deliver.exactly(3, out, core.with_rows(product:reshape(shape), j))
end)
