-- How cuda.linalg calls LAPACK and cuSOLVER, which overwrite matrices that are stored by columns.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local routines = {}

-- The libraries count values and work space in 32 bits. Spectra need several matrices of that.
local LONGEST_SIDE, MOST_VALUES, MOST_FOR_SPECTRA = 25, 30, 28

---@param rows integer
---@param columns integer
---@param most? integer a power of two
---@return boolean
function routines.fits(rows, columns, most)
  return math.max(rows, columns) <= 1 << LONGEST_SIDE
    and rows * columns <= 1 << (most or MOST_VALUES)
end

---@param slot integer
---@param rows integer
---@param columns integer
---@param most? integer
function routines.check_size(slot, rows, columns, most)
  local cause = "a %dx%d matrix is too large; the limits are 2^%d values and 2^%d on a side"
  check.that(routines.fits(rows, columns, most), slot, cause, rows, columns, most or MOST_VALUES,
    LONGEST_SIDE)
end

---@param a any
---@return integer rows, integer columns
function routines.sides(a)
  local shape = a.shape
  return shape[#shape - 1], shape[#shape]
end

---The shape of `a`'s batch, followed by these lengths.
---@param a any
---@param ... integer
---@return integer[]
function routines.batch(a, ...)
  local shape = a.shape
  shape[#shape] = nil
  return shapes.replace(shape, #shape, ...)
end

---@class (private) cuda.Needs
---@field square boolean?
---@field spectrum boolean? it finds eigenvalues or singular values
---@field operand boolean? a second array follows. `fn` gets no matrix twice, and then the batch

---A view without the matrices that broadcasting has repeated.
---@param a any
---@return any
local function distinct(a)
  local strides = core.strides(a)
  for d = 1, a.ndim - 2 do
    a = strides[d] == 0 and shapes.slice(a, d, 1, 1) or a
  end
  return a
end

-- A library that runs out of memory may have overwritten its copy, so all of `fn` is repeated.
---@param fn function
---@return any[] results
local function call_with_room(fn, ...)
  local results = { pcall(fn, ...) }
  if table.remove(results, 1) then
    return results
  elseif not tostring(results[1]):find "ran out of memory" then
    error(results[1], 0)
  elseif collectgarbage "isrunning" then
    collectgarbage()
  end
  cuda.trim()
  return { fn(...) }
end

---A function of matrices. `fn` gets them in a dtype of the libraries', and halves are rounded once.
---@param signature string
---@param needs cuda.Needs
---@param fn function
function routines.define(signature, needs, fn)
  define.composed("linalg." .. signature, function(a, ...)
    local rows, columns = routines.sides(a)
    check.that(rows == columns or not needs.square, 1, "square matrix expected, got %dx%d",
      rows, columns)
    routines.check_size(1, rows, columns, needs.spectrum and MOST_FOR_SPECTRA or nil)
    local b = needs.operand and ... or nil
    local dtype = dtypes.fractional(dtypes.common(a, b))
    local wide = dtypes.is_half(dtype) and "float32" or dtype
    local results
    if b then
      check.same_device(2, a, b)
      results =
        call_with_room(fn, dtypes.cast(distinct(a), wide), b, routines.batch(a), select(2, ...))
    else
      results = call_with_room(fn, dtypes.cast(a, wide), ...)
    end
    for i, result in ipairs(dtypes.is_half(dtype) and results or {}) do
      results[i] = result.dtype == "float32" and result:astype(dtype) or result
    end
    return table.unpack(results)
  end)
end

---A copy for a routine to overwrite. Given that, it copies back to rows.
---@param a any
---@param dtype? cuda.Dtype
---@return any
function routines.turn(a, dtype)
  core.refuse_recording()
  return shapes.turned(a):astype(dtype or a.dtype)
end

---@param a any
---@param size integer
---@param columns? integer
---@return any a view of an identity matrix for each of `a`'s
function routines.identities(a, size, columns)
  columns = columns or size
  return cuda.eye(size, columns, a.dtype):broadcast_to(routines.batch(a, size, columns))
end

---Raises an error about the first matrix of a batch whose fault is not 0. Waits.
---@param faults any
---@param complaint string
function routines.check(faults, complaint)
  if not faults:any() then
    return
  end
  local place, indices, shape = shapes.flat(faults):nonzero()[1] - 1, "", faults.shape
  for d = #shape, 1, -1 do
    place, indices = place // shape[d], ("[%d]%s"):format(place % shape[d] + 1, indices)
  end
  local matrix = shape[1] and ("matrix %s of the batch"):format(indices) or "the matrix"
  check.that(false, 1, "%s %s", matrix, complaint)
end

---Refuses what an iteration might never end on, and gives each matrix's largest magnitude.
---@param columns any as from `turn`
---@return any largest, any values a view with a row of real numbers for each matrix
function routines.check_finite(columns)
  local parts = columns:reinterpret(dtypes.facts[columns.dtype].native)
  local height, width = routines.sides(parts)
  local values = parts:reshape(routines.batch(parts, height * width))
  local largest = height * width > 0 and values:abs():max(-1) or values:sum(-1)
  routines.check(~largest:isfinite(), "has a NaN or an infinity")
  return largest, values
end

---The same, and divides each matrix by a power of two, so that no square over- or underflows.
---@param columns any
---@return any scales with a last axis of 1
function routines.normalise(columns)
  local largest, values = routines.check_finite(columns)
  local least = cuda.finfo(values).smallest_normal
  local scales = (2 ^ (largest:log2():ceil() - 1)):maximum(least):expand_dims(-1)
  values:div(scales, values)
  return scales
end

return routines
