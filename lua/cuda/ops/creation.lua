-- New arrays that are made from others, or from their shapes.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local function full_like(a, value, dtype)
  return cuda.type(a) == "array" and cuda.full(a.shape, value, dtype or a.dtype)
    or a:alloc_like(dtype):fill(value)
end

for name, number in pairs { zeros_like = 0, ones_like = 1 } do
  define.composed(name .. "(a: array, dtype?: dtype)", function(a, dtype)
    return full_like(a, (dtype or a.dtype) ~= "bool" and number or number == 1, dtype)
  end)
end

define.composed("full_like(a: array, value: value, dtype?: dtype)", full_like)

-- For each element of the last two axes, how far it lies to the right of the main diagonal.
---@param shape integer[]
---@return any
local function diagonals(shape)
  return shapes.places(shape, #shape) - shapes.places(shape, #shape - 1)
end

local EYE = "cuda.eye(rows: count, columns?: count, dtype?: dtype, {k: integer})"

define.composed(EYE, function(rows, columns, dtype, k)
  local shape = { rows, columns or rows }
  local zeros = cuda.zeros(shape, dtype)
  return zeros.size > 0 and diagonals(shape):eq(k or 0):astype(zeros.dtype) or zeros
end)

for name, compare in pairs { tril = cuda.le, triu = cuda.ge } do
  define.composed(name .. "(a: matrix, k?: integer, {k})", function(a, k)
    if a.size == 0 then
      return a:copy()
    end
    return cuda.where(compare(diagonals(a.shape), k or 0), a, dtypes.zero(a.dtype))
  end)
end

define.composed("cuda.meshgrid(...: vector, {indexing: 'xy'|'ij'})", function(indexing, ...)
  local grids, count, shape = { ... }, select("#", ...), {}
  local function axis_of(i)
    return indexing ~= "ij" and count > 1 and i <= 2 and 3 - i or i
  end
  for i = 1, count do
    shape[axis_of(i)] = #grids[i]
  end
  for i = 1, count do
    grids[i] = shapes.along(grids[i], axis_of(i), count):broadcast_to(shape):copy()
  end
  return table.unpack(grids, 1, count)
end)

define.composed("cuda.permutation(n: count)", function(n)
  return cuda.randint(math.mininteger, math.maxinteger, n):argsort()
end)
