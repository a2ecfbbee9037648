-- The functions of cuda.linalg that need no library.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

---@return any
local function diagonal(a, offset)
  offset = offset or 0
  local axis = offset < 0 and a.ndim - 1 or a.ndim
  local length = a.shape[axis]
  local skipped = math.abs(math.max(-length, math.min(offset, length)))
  return core.diagonal(shapes.slice(a, axis, skipped + 1))
end

define.composed("linalg.diagonal(a: matrix, offset?: integer, {offset})", diagonal)

local TRACE = "linalg.trace(a: matrix, offset?: integer, {offset, dtype: dtype})"

define.composed(TRACE, function(a, offset, dtype)
  return diagonal(a, offset):sum { axis = -1, dtype = dtype }
end)

define.composed("linalg.outer(a: vector, b: vector)", function(a, b)
  return a:expand_dims(2) * b
end)

define.composed("linalg.cross(a: dense, b: dense, axis?: integer, {axis})", function(a, b, axis)
  axis = axis or -1
  local components = {}
  for slot, vectors in ipairs { a, b } do
    local own = check.axis(3, axis, vectors.ndim)
    check.that(vectors.shape[own] == 3, slot, "vectors of 3 expected, got %d",
      vectors.shape[own])
    components[slot] = dtypes.widen(vectors):unstack(own)
  end
  local u, v = table.unpack(components)
  local product = {
    u[2] * v[3] - u[3] * v[2], u[3] * v[1] - u[1] * v[3], u[1] * v[2] - u[2] * v[1],
  }
  return dtypes.cast(cuda.stack(product, axis), dtypes.common(a, b))
end)

for _, name in ipairs { "matmul", "matrix_transpose", "tensordot", "vecdot" } do
  cuda.linalg[name] = cuda[name]
end
