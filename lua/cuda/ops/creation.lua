-- New arrays that are made from others, or from their shapes.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

---@param position integer
---@param a any
---@param dtype any
---@return any
local function alloc_like(position, a, dtype)
  return core.alloc_like(a, dtype == nil and a.dtype or arguments.dtype(position, dtype))
end

define.common("alloc_like", function(a, dtype)
  return alloc_like(2, a, dtype)
end)

for name, number in pairs { zeros_like = 0, ones_like = 1 } do
  define.common(name, function(a, dtype)
    local result = alloc_like(2, a, dtype)
    return result:fill(result.dtype ~= "bool" and number or result.dtype == "bool" and number == 1)
  end)
end

define.common("full_like", function(a, value, dtype)
  return alloc_like(3, a, dtype):fill(value)
end)

-- For each element of the last two axes, how far it lies to the right of the main diagonal.
---@param shape integer[]
---@return any
local function diagonals(shape)
  return shapes.places(shape, #shape) - shapes.places(shape, #shape - 1)
end

define.plain("eye", function(rows, ...)
  local given, rest = {}, table.pack(...)
  for i = 1, rest.n do
    local kind = type(rest[i])
    local is_known = kind == "number" and i == 1 or kind == "string" or kind == "table"
    arguments.expect(
      kind == "nil" or is_known and not given[kind],
      i + 1,
      rest[i],
      "columns, dtype or options"
    )
    given[kind] = rest[i]
  end
  local shape = { arguments.count(1, rows), arguments.count(2, given.number or rows) }
  local k =
    arguments.integer(rest.n + 1, arguments.options(rest.n + 1, given.table, { k = "any" }).k or 0)
  local result = cuda.zeros(shape, given.string)
  return result.size > 0 and result:set(diagonals(shape):eq(k)) or result
end)

for name, compare in pairs { tril = cuda.le, triu = cuda.ge } do
  define.dense(name, function(a, offset)
    local k = arguments.integer(2, arguments.bare(2, "k", { k = "any" }, offset).k or 0)
    arguments.matrix(1, a)
    if a.size == 0 then
      return a:copy()
    end
    return cuda.where(compare(diagonals(a.shape), k), a, dtypes.zero(a.dtype))
  end)
end

define.plain("meshgrid", function(...)
  local grids, shape = table.pack(...), {}
  local count = type(grids[grids.n]) == "table" and grids.n - 1 or grids.n
  local indexing = arguments.options(count + 1, grids[count + 1], { indexing = "string" }).indexing
  arguments.that(
    (indexing or "xy") == "xy" or indexing == "ij",
    count + 1,
    "indexing is 'xy' or 'ij'"
  )
  local function axis_of(i)
    return indexing ~= "ij" and count > 1 and i <= 2 and 3 - i or i
  end
  for i = 1, count do
    arguments.vector(i, grids[i])
    shape[axis_of(i)] = #grids[i]
  end
  for i = 1, count do
    grids[i] = shapes.along(grids[i], axis_of(i), count):broadcast_to(shape):copy()
  end
  return table.unpack(grids, 1, count)
end)

define.plain("permutation", function(n)
  return cuda.randint(math.mininteger, math.maxinteger, arguments.count(1, n)):argsort()
end)
