-- Copies that join, repeat, shift or extend arrays.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

define.composed("cuda.stack(list: list, axis?: integer, {axis})", function(list, axis)
  local parts = check.list(1, list)
  check.that(parts[1] ~= nil, 1, "there is nothing to join")
  local shape = check.value(1, parts[1], "dense").shape
  axis = check.axis(2, axis or 1, #shape + 1)
  local stacked = table.move(shape, 1, #shape, 1, {})
  table.insert(stacked, axis, 1)
  for i, part in ipairs(parts) do
    local own = check.value(1, part, "dense").shape
    if not shapes.same(own, shape) then
      check.that(false, 1, "at [%d]: shape %s expected, got %s", i, shape, own)
    end
    parts[i] = part:reshape(stacked)
  end
  return cuda.concat(parts, axis)
end)

-- Repeats each item along the axis, or with `whole`, all of them in turn.
---@param a any
---@param axis integer
---@param times integer
---@param whole boolean
---@return any
local function stretch(a, axis, times, whole)
  local shape = a.shape
  check.that(shape[axis] <= math.maxinteger // math.max(times, 1), 2, "the result is too large")
  local first = whole and axis or axis + 1
  local outer, inner = shapes.product(shape, 1, first - 1), shapes.product(shape, first, #shape)
  local copies = a:reshape({ outer, 1, inner }):broadcast_to({ outer, times, inner }):copy()
  return copies:reshape(shapes.replace(shape, axis, shape[axis] * times))
end

define.composed("tile(a: dense, repetitions: shape)", function(a, times)
  local shape = a.shape
  for _ = #shape + 1, #times do
    table.insert(shape, 1, 1)
  end
  local result = times[1] and a:reshape(shape) or a:copy()
  for i = #times, 1, -1 do
    if times[i] ~= 1 or i == 1 then
      result = stretch(result, i + #shape - #times, times[i], true)
    end
  end
  return result
end)

local REPEAT = "repeat_each(a: dense, repeats: dense|list|number, axis?: integer, {axis})"

define.composed(REPEAT, function(a, repeats, axis)
  a = axis and a or shapes.flat(a)
  axis = check.axis(3, axis or 1, a.ndim)
  if math.type(repeats) then
    return stretch(a, axis, check.value(2, repeats, "count"), false)
  end
  repeats = check.indices(2, repeats):broadcast_to(a.shape[axis]):astype "int64"
  local least = #repeats > 0 and repeats:min() or 0
  check.that(least >= 0, 2, "%d is negative", least)
  check.that(repeats:astype("float64"):sum() < 2 ^ 62, 2, "the result is too large")
  return a:take(core.search(repeats:cumsum(), cuda.range(1, repeats:sum())), { axis = axis })
end)

define.fallback("roll", function(a, shifts, axes)
  local result = axes and a or shapes.flat(a)
  axes = axes or { 1 }
  check.that(#shifts == #axes or #shifts == 1, 2, "one shift for each axis expected")
  for i, axis in ipairs(axes) do
    result = result:roll(shifts[i] or shifts[1], check.axis(3, axis, result.ndim))
  end
  return axes[1] and result:reshape(a.shape) or a:copy()
end)

-- For a border that is as wide as its axis. Each takes places counted from 0, which may lie outside
-- a length, to places inside it.
local FOLDS = {
  edge = function(places, length)
    return places:clamp(0, length - 1)
  end,
  wrap = function(places, length)
    return places % length
  end,
  reflect = function(places, length)
    return length - 1 - (places % math.max(2 * length - 2, 1) - (length - 1)):abs()
  end,
}

---@param width any
---@param shape integer[]
---@return integer[][] the widths before and after, for each axis
local function widths_for(width, shape)
  local given, widths = check.list(2, width), {}
  check.that(#given == #shape, 2, "a width for each of %d axes expected", #shape)
  for d, item in ipairs(given) do
    local pair = check.value(2, item, "shape")
    check.that(#pair == 1 or #pair == 2, 2, "a width, or a pair of them, expected")
    widths[d] = { pair[1], pair[#pair] }
  end
  return widths
end

local BORDER =
  "border(a: dense, width: number|list, {mode: 'constant'|'edge'|'reflect'|'wrap', value: value})"

define.composed(BORDER, function(a, width, mode, value)
  check.that(not FOLDS[mode] or value == nil, 4, "only the mode 'constant' takes a value")
  local shape, result = a.shape, a
  local widths = type(width) == "table" and widths_for(width, shape)
  local filler = not FOLDS[mode]
      and cuda.full({}, value == nil and dtypes.zero(a.dtype) or value or false, a.dtype)
    or nil
  width = widths or check.value(2, width, "count")
  for d, length in ipairs(shape) do
    local before, after = widths and widths[d][1] or width, widths and widths[d][2] or width
    check.that(0.0 + before + after + length < 2 ^ 62, 2, "the result is too large")
    if before + after > 0 and (filler or math.max(before, after) < length) then
      result = core.border(result, d, before, after, mode or "constant", filler)
    elseif before + after > 0 then
      check.that(length > 0, 1, "axis %d is empty", d)
      local places = cuda.range(-before, length + after - 1)
      result = result:take(FOLDS[mode](places, length) + 1, { axis = d })
    end
  end
  return rawequal(result, a) and a:copy() or result
end)

local DIFF = "diff(a: array, axis?: integer, {axis, n: count, prepend: operand, append: operand})"

define.composed(DIFF, function(a, axis, n, ...)
  axis = check.axis(2, axis or -1, a.ndim)
  local parts = { a }
  for side = 1, 2 do
    local part = select(side, ...)
    if part ~= nil then
      part = dtypes.is_value(part) and cuda.full({}, part, dtypes.common(a, part)) or part
      part = part.ndim == 0 and part:broadcast_to(shapes.replace(a.shape, axis, 1)) or part
      table.insert(parts, side == 1 and 1 or #parts + 1, part)
    end
  end
  local joined = parts[2] and cuda.concat(parts, axis) or a
  local result = dtypes.widen(joined)
  for _ = 1, math.min(n or 1, joined.shape[axis]) do
    local later, earlier = shapes.slice(result, axis, 2), shapes.slice(result, axis, 1, -2)
    result = result.dtype == "bool" and later:ne(earlier) or later - earlier
  end
  return result == a and a:copy() or dtypes.cast(result, joined.dtype)
end)
