-- Norms of vectors and matrices.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local merge_axes = require "cuda.internal.merge_axes"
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
    return dtypes.kind(a) == "complex"
      and core.norm(a:real(), axis):hypot(core.norm(a:imag(), axis))
      or core.norm(a, axis)
  end
  local magnitudes = a:abs()
  if math.abs(order) == math.huge then
    return extreme(magnitudes, axis, order)
  elseif order == 0 then
    return magnitudes:ne(0):sum(axis):astype(magnitudes.dtype)
  elseif order == 1 then
    return magnitudes:sum(axis)
  end
  -- In units of the magnitude that counts most, no power overflows.
  local most = extreme(magnitudes, axis, order)
  local unit = cuda.where(most:isfinite() & most:gt(0), most, 1):detach()
  return ((magnitudes / unit:expand_dims(axis)) ^ order):sum(axis) ^ (1 / order) * unit
end

---@return any
local function rounded(norm, a)
  return dtypes.is_half(a.dtype) and norm:astype(a.dtype) or norm
end

local VECTOR_NORM =
  "linalg.vector_norm(a: dense, axis?: integers, {axis, keep: boolean, ord: number})"

define.composed(VECTOR_NORM, function(a, axes, keep, order)
  check.that(order == order, 4, "the order is NaN")
  local merged, along, finish = merge_axes(2, dtypes.as_float(a), axes, keep)
  return finish(rounded(norm_along(merged, along, order or 2), a))
end)

-- None is negative, but this way one that is 0 has no gradient.
---@return any
local function singular_values(a)
  return cuda.linalg.svdvals(a):abs()
end

-- Each gives a vector for each matrix, of which the norm is the greatest or the least value.
local MATRIX_NORMS = {
  [1] = function(a)
    return a:abs():sum(-2)
  end,
  [2] = singular_values,
  [math.huge] = function(a)
    return a:abs():sum(-1)
  end,
}

local MATRIX_NORM = "linalg.matrix_norm(a: matrix, {keep: boolean, ord: number|'fro'|'nuc'})"

define.composed(MATRIX_NORM, function(a, keep, order)
  local wide = dtypes.as_float(a)
  local norm
  if order == nil or order == "fro" then
    norm = cuda.linalg.vector_norm(wide, { -2, -1 })
  elseif order == "nuc" then
    norm = singular_values(wide):sum(-1)
  else
    local vectors = MATRIX_NORMS[math.abs(order)]
    check.that(vectors, 3, "order 'fro', 'nuc', or plus or minus 1, 2 or math.huge expected")
    norm = extreme(vectors(wide), a.ndim - 1, order)
  end
  return rounded(keep and norm:reshape(routines.batch(a, 1, 1)) or norm, a)
end)
