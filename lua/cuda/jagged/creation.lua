-- Jagged arrays from offsets, from padded matrices and from each other.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

-- A private copy as int64, in which a uint64 that is too large is negative.
---@param given any
---@param beside any
---@return any
local function copy_integers(given, beside)
  local list = check.value(2, check.indices(2, given), "vector")
  check.same_device(2, list, beside)
  return list:astype "int64"
end

define.composed("cuda.from_offsets(values: dense, offsets: dense|list)", function(values, offsets)
  check.that(values.ndim > 0, 1, "an array of shape {} has no items")
  offsets = copy_integers(offsets, values)
  check.that(#offsets > 0, 2, "offsets begin with 0, even for no rows")
  local path = cuda.concat { cuda.zeros(1, "int64"), offsets }
  local falls = path:slice(2):lt(path:slice(1, -2))
  local summary = cuda.stack {
    offsets:slice(1, 1),
    offsets:slice(-1),
    falls:argmax { keep = true },
    falls:sum { keep = true },
  }
  local first, last, place, fallen = table.unpack(summary:reshape(4):totable())
  check.that(first == 0, 2, "offsets begin with 0, not %d", first)
  check.that(fallen == 0, 2, "offset %d is less than the one before it", place)
  check.that(last == #values, 2, "offsets end with %d, but there are %d values", last, #values)
  return core.with_offsets(values, offsets)
end)

local GROUP = "cuda.group(values: dense, keys: dense|list|number, nrows: count)"
define.composed(GROUP, function(values, keys, count)
  check.that(values.ndim > 0, 1, "an array of shape {} has no items")
  keys = check.value(2, check.indices(2, keys), "vector")
  check.same_device(2, keys, values)
  check.that(#keys == #values, 2, "%d keys expected, one for each value, got %d", #values, #keys)
  if #keys > 0 then
    local least, most = keys:min {}, keys:max {}
    local worst = least:item() < 1 and least:item() or most:item()
    check.that(1 <= worst and worst <= count, 2, "key %d is out of range 1..%d", worst, count)
  end
  local lengths = cuda.zeros(count, "int64"):put(keys, 1, "add")
  return core.with_offsets(values:take(keys:argsort()), rows.offsets_for(lengths), lengths:all())
end)

define.composed(":pad(j: jagged, value: value, width?: count)", function(j, value, width)
  local values, columns = j.values, width or rows.longest(j)
  local result = cuda.full(shapes.replace(values.shape, 1, #j, columns), value, j.dtype)
  if result.size == 0 then
    return result
  end
  local positions = rows.positions(j)
  local places = (positions + cuda.range(0, #j - 1) * columns).values
  if width then
    local kept = positions:le(width).values:nonzero()
    places, values = places:take(kept), values:take(kept)
  end
  result:reshape(shapes.replace(values.shape, 1, #j * columns)):put(places, values)
  return result
end)

define.composed("cuda.unpad(matrix: matrix, lengths: dense|list)", function(matrix, lengths)
  local shape = matrix.shape
  local count, width = table.unpack(shape)
  lengths = copy_integers(lengths, matrix)
  check.that(
    #lengths == count,
    2,
    "%d lengths expected, one for each row, got %d",
    count,
    #lengths
  )
  local least, most, total = 0, 0, 0
  if count > 0 then
    least, most, total =
      table.unpack(cuda.stack({ lengths:min {}, lengths:max {}, lengths:sum {} }):totable())
  end
  check.that(
    least >= 0 and most <= width,
    2,
    "length %d is out of range 0..%d",
    least < 0 and least or most,
    width
  )
  local items = matrix:reshape { count * width, table.unpack(shape, 3) }
  return rows.runs(items, cuda.range(0, count - 1) * width + 1, lengths, total, 1)
end)

---@param parts any[]
---@param field string
---@return any[]
local function each(parts, field)
  local list = {}
  for i, part in ipairs(parts) do
    list[i] = part[field]
  end
  return list
end

---@param parts any[]
---@return any
local function append_rows(parts)
  local values, offsets, before = cuda.concat(each(parts, "values")), { cuda.zeros(1, "int64") }, 0
  for i, part in ipairs(parts) do
    offsets[i + 1], before = part.offsets:slice(2) + before, before + #part.values
  end
  return core.with_offsets(values, cuda.concat(offsets))
end

---@param parts any[]
---@return any
local function join_rows(parts)
  local total, dtype = 0, parts[1].dtype
  for i, part in ipairs(parts) do
    check.that(#part == #parts[1], 1, "at [%d]: %d rows expected, got %d", i, #parts[1], #part)
    total, dtype = total + #part.values, dtypes.common(dtype, part)
  end
  local values, offsets =
    cuda.alloc(shapes.replace(parts[1].values.shape, 1, total), dtype),
    cuda.zeros(#parts[1] + 1, "int64")
  for _, part in ipairs(parts) do
    offsets:add(part.offsets, offsets)
  end
  local filled = offsets:slice(1, -2):copy()
  for _, part in ipairs(parts) do
    local places <close> = rows.positions(part) + filled
    values:put(places, part)
    filled:add(part:lengths(), filled)
  end
  return core.with_offsets(values, offsets)
end

---@param j any
---@return string
local function inner_text(j)
  return shapes.text { table.unpack(j.shape, 3) }
end

define.jagged("concat", function(list, axis)
  local parts = check.list(1, list)
  axis = check.axis(2, axis or 1, parts[1].ndim)
  local shape = parts[1].shape
  for i, part in ipairs(parts) do
    local kind = cuda.type(part) or type(part)
    check.that(kind == "jagged", 1, "at [%d]: jagged array expected, got %s", i, kind)
    check.same_device(1, part, parts[1])
    local own = part.shape
    own[1], own[axis] = shape[1], own[axis] and shape[axis]
    check.that(
      shapes.text(own) == shapes.text(shape),
      1,
      "at [%d]: inner shapes %s and %s cannot be joined along axis %d",
      i,
      inner_text(parts[1]),
      inner_text(part),
      axis
    )
    if axis > 2 then
      core.check_rows(parts[1], part)
    end
  end
  return axis > 2 and core.with_rows(cuda.concat(each(parts, "values"), axis - 1), parts[1])
    or (axis == 1 and append_rows or join_rows)(parts)
end)
