-- Picking rows, and items within rows.
local along_axis = require "cuda.internal.along_axis"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

define.composed(":positions(j: jagged)", rows.positions)

define.jagged("take", function(j, indices, out, axis)
  axis = check.axis(4, axis or 1, j.ndim)
  check.that(axis ~= 2, 4, "take_along_axis picks within rows")
  if axis > 2 then
    return deliver.exactly(3, out, rows.on_values(j, cuda.take, indices, { axis = axis - 1 }))
  end
  return deliver.exactly(3, out, rows.take(j, check.value(2, check.indices(2, indices), "vector")))
end)

-- Waits, unless that is all the rows.
---@param first integer
---@param last integer
---@return any
local function share_rows(j, first, last)
  local offsets = j.offsets
  local count = #offsets:slice(2):slice(first, last)
  if count == #j then
    return core.with_rows(j.values, j)
  end
  first = count == 0 and 1 or math.max(first < 0 and #j + first + 1 or first, 1)
  offsets = offsets:slice(first, first + count)
  local bounds = offsets:slice(1, -1, { step = math.max(count, 1) }):totable()
  return core.with_offsets(j.values:slice(bounds[1] + 1, bounds[#bounds]), offsets - bounds[1])
end

define.jagged("slice", function(j, first, last, axis, step)
  last, axis, step = last or -1, check.axis(4, axis or 1, j.ndim), step or 1
  check.that(step ~= 0, 5, "step is zero")
  if axis == 2 and step < 0 and #j > 0 and not (first > 0 and last < 0) then
    -- Bounds that are the wrong way round for the longest row are refused as they would be there.
    cuda.zeros({}):broadcast_to(j:lengths():max()):slice(first, last, { step = step })
  end
  if axis > 2 then
    return rows.on_values(j, j.slice, first, last, { axis = axis - 1, step = step })
  elseif axis == 1 and step == 1 then
    return share_rows(j, first, last)
  end
  local copy = axis == 2 and rows.slice(j, first, last, step)
    or rows.take(j, cuda.range(1, #j):slice(first, last, { step = step }))
  -- Read-only, since a write would be lost where a view was expected.
  return rows.on_values(copy, cuda.broadcast_to, copy.values.shape)
end)

---@param slot integer
---@param dtype cuda.Dtype
---@return any
local function as_jagged(slot, value, dtype)
  return check.value(slot, type(value) == "table" and cuda.jagged(value, dtype) or value, "jagged")
end

define.jagged("filter", function(j, mask)
  if
    cuda.type(mask) ~= "jagged" and not (type(mask) == "table" and type(rawget(mask, 1)) == "table")
  then
    return rows.take(j, check.mask(2, mask, #j):nonzero())
  end
  mask = as_jagged(2, mask, "bool")
  check.that(mask.dtype == "bool", 2, "bool expected, got %s", mask.dtype)
  check.that(
    mask.ndim == 2,
    2,
    "one value for each item expected; reduce the inner axes with any or all"
  )
  core.check_rows(j, mask)
  return core.compact(j, mask)
end)

-- Positions that have inner dimensions pick each element by itself.
---@return any
local function take_within(j, positions)
  local values, k = j.values, dtypes.cast(positions, "int64")
  local starts, lengths =
    shapes.along(rows.starts(j), 1, k.ndim), shapes.along(j:lengths(), 1, k.ndim)
  local indices = cuda.where(
    k:lt(1),
    k,
    cuda.where(k:gt(lengths), k:minimum(math.maxinteger - #values) + #values, k + starts)
  )
  return k.ndim == 2 and core.take_in_rows(values, indices)
    or core.with_rows(along_axis.take(values, indices.values, 1, core.take_in_rows), k)
end

define.jagged("take_along_axis", function(j, positions, axis)
  local k = as_jagged(2, positions, "int64")
  axis = check.axis_along(3, axis, j)
  check.that(dtypes.kind(k) == "integer", 2, "integers expected, got %s", k.dtype)
  check.that(#k == #j, 2, "%d rows expected, got %d", #j, #k)
  check.that(
    k.ndim == j.ndim or k.ndim == 2 and axis == 2,
    2,
    "%d dimensions expected, got %d",
    j.ndim,
    k.ndim
  )
  if axis == 2 then
    return take_within(j, k)
  end
  core.check_rows(j, k)
  return rows.on_values(j, cuda.take_along_axis, k.values, axis - 1)
end)

define.jagged("topk", function(j, k, axis, smallest)
  axis = check.axis_along(3, axis, j)
  if axis > 2 then
    return rows.on_values(j, cuda.topk, k, { axis = axis - 1, smallest = smallest })
  end
  local positions = rows.slice(j:argsort { descending = not smallest }, 1, k, 1)
  return take_within(j, positions), positions
end)
