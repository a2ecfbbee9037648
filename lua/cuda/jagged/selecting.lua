-- Picking rows, and items within rows.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local gather = require "cuda.ops.gather"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

define.jagged_method("positions", rows.positions)

define.jagged("take", function(j, indices, out)
  local options = type(out) == "table"
      and arguments.options(3, out, { axis = "number", out = "any" })
    or { out = out }
  local axis = arguments.axis(3, options.axis or 1, j.ndim)
  arguments.that(axis ~= 2, 3, "take_along_axis picks within rows")
  if axis > 2 then
    return define.deliver_exactly(
      3,
      options.out,
      rows.on_values(j, cuda.take, indices, { axis = axis - 1 })
    )
  end
  indices = arguments.indices(2, indices)
  arguments.vector(2, indices)
  return define.deliver_exactly(3, options.out, rows.take(j, indices))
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

define.jagged("slice", function(j, first, last, options)
  options = arguments.options(4, options, { axis = "number", step = "number" })
  first, last = arguments.integer(2, first), arguments.integer(3, last == nil and -1 or last)
  local axis, step =
    arguments.axis(4, options.axis or 1, j.ndim), arguments.integer(4, options.step or 1)
  arguments.that(step ~= 0, 4, "step is zero")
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

---@param position integer
---@param dtype cuda.Dtype
---@return any
local function as_jagged(position, value, dtype)
  value = type(value) == "table" and cuda.jagged(value, dtype) or value
  arguments.jagged(position, value)
  return value
end

define.jagged("filter", function(j, mask)
  if
    cuda.type(mask) ~= "jagged" and not (type(mask) == "table" and type(rawget(mask, 1)) == "table")
  then
    return rows.take(j, arguments.mask(2, mask, #j):nonzero())
  end
  mask = as_jagged(2, mask, "bool")
  arguments.that(mask.dtype == "bool", 2, "bool expected, got %s", mask.dtype)
  arguments.that(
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
    or core.with_rows(gather(values, indices.values, 1, core.take_in_rows), k)
end

define.jagged("take_along_axis", function(j, positions, axis)
  local k = as_jagged(2, positions, "int64")
  axis = arguments.axis_along(3, arguments.given_axis(3, axis), j)
  arguments.that(dtypes.kind(k) == "integer", 2, "integers expected, got %s", k.dtype)
  arguments.that(#k == #j, 2, "%d rows expected, got %d", #j, #k)
  arguments.that(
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

define.jagged("topk", function(j, k, axis, options)
  options = arguments.bare(3, "axis", { axis = "any", smallest = "boolean" }, axis, options)
  arguments.real(1, j)
  k, axis = arguments.count(2, k), arguments.axis_along(3, options.axis, j)
  if axis > 2 then
    return rows.on_values(j, cuda.topk, k, { axis = axis - 1, smallest = options.smallest })
  end
  local positions = rows.slice(j:argsort { descending = not options.smallest }, 1, k, 1)
  return take_within(j, positions), positions
end)
