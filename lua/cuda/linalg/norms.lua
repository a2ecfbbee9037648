-- Norms of vectors and matrices.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local merge_axes = require "cuda.ops.axes"
local routines = require "cuda.linalg.routines"

local cuda = core.public

-- Over no values at all, the greatest is 0 and the least is infinite.
---@param sign number
---@return any
local function extreme(magnitudes, axis, sign)
  if magnitudes.shape[axis] == 0 then
    return magnitudes:sum(axis):fill(sign > 0 and 0 or math.huge)
  end
  return magnitudes[sign > 0 and "max" or "min"](magnitudes, axis)
end

---@param order number
---@return any
local function norm_along(a, axis, order)
  if order == 2 then
    local squares = dtypes.kind(a) == "complex" and a:real():square() + a:imag():square() or a * a
    return squares:sum(axis):sqrt()
  end
  local magnitudes = a:abs()
  if math.abs(order) == math.huge then
    return extreme(magnitudes, axis, order)
  elseif order == 0 then
    return magnitudes:ne(0):sum(axis):astype(magnitudes.dtype)
  end
  return order == 1 and magnitudes:sum(axis) or (magnitudes ^ order):sum(axis) ^ (1 / order)
end

---@return any
local function rounded(norm, a)
  return dtypes.is_half(a.dtype) and norm:astype(a.dtype) or norm
end

local VECTOR_OPTIONS = { axis = "any", keep = "boolean", ord = "number" }

define.within("linalg", "vector_norm", function(a, axis, options)
  arguments.dense(1, a)
  options = arguments.bare(2, "axis", VECTOR_OPTIONS, axis, options)
  arguments.that(options.ord == options.ord, 2, "the order is NaN")
  local merged, along, finish = merge_axes(2, dtypes.as_float(a), options)
  return finish(rounded(norm_along(merged, along, options.ord or 2), a))
end)

-- Each gives a vector for each matrix, of which the norm is the greatest or the least value.
local MATRIX_NORMS = {
  [1] = function(a)
    return a:abs():sum(-2)
  end,
  [2] = function(a)
    return cuda.linalg.svdvals(a)
  end,
  [math.huge] = function(a)
    return a:abs():sum(-1)
  end,
}

define.within("linalg", "matrix_norm", function(a, options)
  arguments.matrix(1, a)
  options = arguments.options(2, options, { keep = "boolean", ord = "any" })
  local order, wide = options.ord, dtypes.as_float(a)
  local norm
  if order == nil or order == "fro" then
    norm = cuda.linalg.vector_norm(wide, { -2, -1 })
  elseif order == "nuc" then
    norm = cuda.linalg.svdvals(wide):sum(-1)
  else
    local listed = "order 'fro', 'nuc', or plus or minus 1, 2 or math.huge"
    local vectors = arguments.choice(2, MATRIX_NORMS, math.type(order) and math.abs(order), listed)
    norm = extreme(vectors(wide), a.ndim - 1, order)
  end
  return rounded(options.keep and norm:reshape(routines.batch(a, 1, 1)) or norm, a)
end)
