-- Eigenvalues and singular values, for the functions that rest on them.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local routines = require "cuda.linalg.routines"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local spectra = {}

local STUCK = "does not converge"
-- Up to here a GPU takes a whole batch at once, if it may give all of U.
local FEW_ROWS = 32
-- It wants work space of 256 values for each row, so a long, narrow matrix is made square first.
local MANY_ROWS, FEW_COLUMNS = 1 << 14, 64

---@return any
local function reals(a, length)
  return cuda.alloc(routines.batch(a, length), dtypes.facts[a.dtype].native)
end

---@param a any of which the lower triangle is read
---@param with_vectors boolean
---@return any values, any vectors
function spectra.hermitian(a, with_vectors)
  local columns, values = routines.turn(a:tril()), reals(a, (routines.sides(a)))
  local scales = routines.normalise(columns)
  routines.check(core.decompose("eigh", columns, values, with_vectors and columns), STUCK)
  return values * scales, with_vectors and routines.turn(columns) or nil
end

-- A real matrix's conjugate pairs come as one vector's real part, and then its imaginary part.
---@return any
local function unpack_pairs(vectors, imaginary)
  local side = imaginary:expand_dims(-2)
  local is_first, is_second = side:gt(0), side:lt(0)
  return cuda.complex(
    cuda.where(is_second, vectors:roll(1, -1), vectors),
    cuda.where(is_first, vectors:roll(-1, -1), cuda.where(is_second, -vectors, 0))
  )
end

---@param a any
---@param with_vectors boolean
---@return any values, any vectors
function spectra.general(a, with_vectors)
  local columns, n, is_real = routines.turn(a), routines.sides(a), dtypes.kind(a) ~= "complex"
  routines.check_finite(columns)
  local values = cuda.alloc(routines.batch(a, is_real and 2 * n or n), a.dtype)
  local vectors = with_vectors and columns:alloc_like() or nil
  routines.check(core.decompose("eig", columns, values, vectors or false), STUCK)
  vectors = vectors and routines.turn(vectors)
  if not is_real then
    return values, vectors
  end
  local re, im = shapes.slice(values, -1, 1, n), shapes.slice(values, -1, n + 1)
  return cuda.complex(re, im), vectors and unpack_pairs(vectors, im)
end

---Turns `columns` into Q, if that is wanted.
---@return any r
local function reduce_to_square(columns, with_q)
  local n = routines.sides(columns)
  local factors = cuda.alloc(routines.batch(columns, n), columns.dtype)
  core.decompose("reflect", columns, factors)
  local r = shapes.slice(shapes.turned(columns), -2, 1, n):triu()
  if with_q then
    core.decompose("form_q", columns, factors)
  end
  return r
end

---@return any u, any values, any v, any scales
local function of_tall(a, extent)
  local m, n = routines.sides(a)
  local width = (extent == "full" or m <= FEW_ROWS) and m or n
  local columns, values = routines.turn(a), reals(a, n)
  local scales = routines.normalise(columns)
  local u, v, more
  if m > MANY_ROWS and 0 < n and n <= FEW_COLUMNS and extent ~= "full" then
    u, values, v, more = of_tall(reduce_to_square(columns, extent), extent)
    return u and shapes.turned(columns):matmul(u), values * more, v, scales
  elseif extent then
    u = n == 0 and routines.identities(a, width, m):copy()
      or cuda.alloc(routines.batch(a, width, m), a.dtype)
    v = cuda.alloc(routines.batch(a, n, n), a.dtype)
  end
  local faults = core.decompose("svd", columns, values, u, v)
  if values.dtype == "float32" and faults:lt(0):any() then
    for _, spoiled in ipairs { columns, u, v } do
      spoiled:free()
    end
    u, values, v, more = of_tall(a:astype(dtypes.common(a, "float64")), extent)
    values = (values * (more / scales)):astype "float32"
    return u and u:astype(a.dtype), values, v and v:astype(a.dtype), scales
  end
  routines.check(faults, STUCK)
  u = extent == "thin" and shapes.slice(u, -2, 1, n) or u
  return u and shapes.turned(u), values, v and shapes.turned(v), scales
end

---Gives views of U and V, where `a` is U times the values times V's conjugate transpose. The values
---are in units of a scale for each matrix, so that none overflows.
---@param a any
---@param extent? "thin"|"full" without it there are only values
---@return any u, any values, any v, any scales
function spectra.singular(a, extent)
  local m, n = routines.sides(a)
  if m >= n then
    return of_tall(a, extent)
  end
  local v, values, u, scales = of_tall(dtypes.conjugate(shapes.turned(a)), extent)
  return u, values, v, scales
end

return spectra
