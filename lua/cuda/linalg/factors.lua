-- Factorisations.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local routines = require "cuda.linalg.routines"
local shapes = require "cuda.internal.shapes"
local spectra = require "cuda.linalg.spectra"

local cuda = core.public

-- Read by columns, the upper triangle of a plain copy is a lower one.
routines.define("cholesky(a: matrix, {upper: boolean})", { square = true }, function(a, upper)
  local columns = routines.turn(upper and shapes.turned(a) or a)
  local failed = core.decompose("cholesky", columns):ne(0)
  local factor = upper and columns:triu() or shapes.turned(columns):tril()
  -- Not every library minds a NaN.
  local is_sound = core.diagonal(columns):real():gt(0):all(-1)
  routines.check(failed | ~is_sound, "is not positive definite")
  return factor
end)

---@param a any
---@param width integer of Q
---@return any q, any r
local function householder(a, width)
  local m, n = routines.sides(a)
  local k = math.min(m, n)
  local columns, factors = routines.turn(a), cuda.alloc(routines.batch(a, k), a.dtype)
  core.decompose("reflect", columns, factors)
  local r = shapes.slice(shapes.turned(columns), -2, 1, width):triu()
  if k == 0 then
    return routines.identities(a, m, width):copy(), r
  end
  local q = cuda.zeros(routines.batch(a, width, m), a.dtype)
  shapes.slice(q, -2, 1, k):set(shapes.slice(columns, -2, 1, k))
  core.decompose("form_q", q, factors)
  return routines.turn(q), r
end

routines.define("qr(a: matrix, {mode: 'reduced'|'complete'})", {}, function(a, mode)
  local m, n = routines.sides(a)
  local is_complete = mode == "complete"
  local width = is_complete and m or math.min(m, n)
  routines.check_size(1, m, width)
  if m == 0 or n <= 2 * m then
    return householder(a, width)
  end
  -- The libraries want work space for each column, and only the first m decide Q.
  local q, square = householder(shapes.slice(a, -1, 1, m), m)
  local r = dtypes.conjugate(shapes.turned(q)):matmul(a)
  shapes.slice(r, -1, 1, m):set(square)
  return q, r
end)

for name, find in pairs { eig = spectra.general, eigh = spectra.hermitian } do
  local needs = { square = true, spectrum = true }
  routines.define(name .. "(a: matrix)", needs, function(a)
    return find(a, true)
  end)
  routines.define(name:gsub("eig", "eigvals") .. "(a: matrix)", needs, function(a)
    return find(a, false)
  end)
end

routines.define("svd(a: matrix, {full_matrices: boolean})", { spectrum = true }, function(a, full)
  local is_full = full ~= false
  check.that(not is_full or math.max(routines.sides(a)) <= 1 << 15, 1,
    "square factors with a side past 2^15 are too large; pass { full_matrices = false }")
  local u, values, v, scales = spectra.singular(a, is_full and "full" or "thin")
  return u:copy(), values * scales, dtypes.conjugate(shapes.turned(v)):copy()
end)

routines.define("svdvals(a: matrix)", { spectrum = true }, function(a)
  local _, values, _, scales = spectra.singular(a)
  return values * scales
end)
