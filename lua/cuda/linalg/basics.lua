-- The functions of cuda.linalg that need no library.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

---@return any
local function diagonal(a, offset)
  arguments.matrix(1, a)
  offset = arguments.integer(2, offset == nil and 0 or offset)
  local axis = offset < 0 and a.ndim - 1 or a.ndim
  local length = a.shape[axis]
  local skipped = math.abs(math.max(-length, math.min(offset, length)))
  return core.diagonal(shapes.slice(a, axis, skipped + 1))
end

define.within("linalg", "diagonal", function(a, options)
  return diagonal(a, arguments.bare(2, "offset", { offset = "any" }, options).offset)
end)

define.within("linalg", "trace", function(a, options)
  options = arguments.bare(2, "offset", { offset = "any", dtype = "string" }, options)
  return diagonal(a, options.offset):sum { axis = -1, dtype = options.dtype }
end)

define.within("linalg", "outer", function(a, b)
  arguments.vector(1, a)
  arguments.vector(2, b)
  return a:expand_dims(2) * b
end)

define.within("linalg", "cross", function(a, b, axis)
  axis = arguments.integer(3, arguments.given_axis(3, axis, -1))
  local components = {}
  for position = 1, 2 do
    local vectors = select(position, a, b)
    arguments.dense(position, vectors)
    local own = arguments.axis(3, axis, vectors.ndim)
    arguments.that(vectors.shape[own] == 3, position, "vectors of 3 expected, got %d",
      vectors.shape[own])
    components[position] = dtypes.widen(vectors):unstack(own)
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
