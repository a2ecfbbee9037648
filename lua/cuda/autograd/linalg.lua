-- The gradients of linear algebra.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local routines = require "cuda.linalg.routines"
local shapes = require "cuda.internal.shapes"
local solving = require "cuda.linalg.solving"
local tape = require "cuda.autograd.tape"

local cuda, linalg = core.public, core.public.linalg
local link, link_all, untracked = tape.link, tape.link_all, core.untracked
local conjugate, sides, slice, where = dtypes.conjugate, routines.sides, shapes.slice, cuda.where

---@param a any
---@return any
local function adjoint(a)
  return conjugate(shapes.turned(a))
end

---@return any
local function product(a, b, ...)
  return b and product(a:matmul(b), ...) or a
end

-- A value for each matrix, for each column, and for each row.
local function by_matrix(x) return x:expand_dims { -2, -1 } end
local function by_column(x) return x:expand_dims(-2) end
local function by_row(x) return x:expand_dims(-1) end

---@return any
local function is_diagonal(a)
  return cuda.eye((sides(a)), "bool")
end

-- The lower triangle with half of the diagonal.
---@return any
local function lower_half(a)
  return where(is_diagonal(a), a / 2, a:tril())
end

-- From the gradient for a Hermitian matrix to that for the triangle which is read.
---@return any
local function for_lower_triangle(g)
  return lower_half(g + adjoint(g))
end

-- `b` times the inverse of `a`'s adjoint, or that inverse times `b`.
local function over_adjoint(b, a) return adjoint(linalg.solve(a, adjoint(b))) end
local function under_adjoint(a, b) return linalg.solve(adjoint(a), b) end

local function pull_solution(gs, a, x, is_vector)
  local g = under_adjoint(a, is_vector and by_row(gs[1]) or gs[1])
  return { -g:matmul(adjoint(is_vector and by_row(x) or x)), is_vector and g:squeeze(-1) or g }
end

define.rule(linalg.solve, function(a, b)
  local x = untracked(linalg.solve, a, b)
  link_all({ x }, { a, b }, pull_solution, a, x, b.ndim == 1)
  return x
end)

local function pull_inverse(g, y)
  return -product(adjoint(y), g, adjoint(y))
end

define.rule(linalg.inv, function(a)
  local y = untracked(linalg.inv, a)
  link(y, a, pull_inverse, y)
  return y
end)

-- Where there is no inverse, the cofactors come from the other singular values.
local function pull_determinant(g, a, y)
  if y:abs():ge(cuda.finfo(y).smallest_normal):all() then
    return by_matrix(g * conjugate(y)) * adjoint(linalg.inv(a))
  end
  local u, values, vh = linalg.svd(a)
  local others = where(is_diagonal(a), 1, by_column(values)):prod(-1)
  return by_matrix(g * conjugate(linalg.det(u) * linalg.det(vh)))
    * (u * by_column(others)):matmul(vh)
end

define.rule(linalg.det, function(a)
  local y = untracked(linalg.det, a)
  link(y, a, pull_determinant, a, y)
  return y
end)

local function pull_logarithm(gs, a, sign)
  local g = gs[2] or 0
  g = gs[1] and cuda.complex(g, (sign:conj() * gs[1]):imag()) or g
  return { by_matrix(g) * adjoint(linalg.inv(a)) }
end

define.rule(linalg.slogdet, function(a)
  local sign, logarithm = untracked(linalg.slogdet, a)
  local turns = dtypes.kind(a) == "complex"
  link_all({ turns and sign, logarithm }, { a }, pull_logarithm, a, turns and sign)
  return sign, logarithm
end)

local function pull_cholesky(g, factor, upper)
  if upper then
    return adjoint(pull_cholesky(adjoint(g), adjoint(factor)))
  end
  local middle = lower_half(adjoint(factor):matmul(g))
  return for_lower_triangle(over_adjoint(under_adjoint(factor, middle), adjoint(factor)))
end

define.rule(linalg.cholesky, function(a, upper)
  local factor = untracked(linalg.cholesky, a, { upper = upper })
  link(factor, a, pull_cholesky, factor, upper or false)
  return factor
end)

-- Past the first square, a wide matrix's columns are only multiplied by Q's adjoint.
local function pull_qr(gs, q, r)
  local k = math.min(sides(r))
  check.that(not gs[1] or select(2, sides(q)) == k, 0,
    "the complete q has no gradient; take the mode 'reduced', or %s", check.INSTEAD)
  q, r = slice(q, -1, 1, k), slice(r, -2, 1, k)
  local gq, gr = gs[1] or q:zeros_like(), gs[2] and slice(gs[2], -2, 1, k) or r:zeros_like()
  local square, g_rest = slice(r, -1, 1, k), slice(gr, -1, k + 1)
  gq = gq + product(q, slice(r, -1, k + 1), adjoint(g_rest))
  local lower = lower_half(square:matmul(adjoint(slice(gr, -1, 1, k))) - adjoint(gq):matmul(q))
  local g = over_adjoint(gq + q:matmul(lower + adjoint(lower)), square)
  return { cuda.concat({ g, q:matmul(g_rest) }, -1) }
end

define.rule(linalg.qr, function(a, mode)
  local q, r = untracked(linalg.qr, a, { mode = mode })
  link_all({ q, r }, { a }, pull_qr, q, r)
  return q, r
end)

-- A complex vector is only defined up to a phase, so nothing that depends on that has a gradient.
---@param turning any what each vector's phase does to the result
---@param g any the cotangents, in the vectors' basis
local function check_phases(turning, g)
  if dtypes.kind(g) == "complex" and g.size > 0 then
    local bound = g:detach():abs():max {} * math.sqrt(cuda.finfo(g).eps)
    check.that(not turning:imag():abs():gt(bound):any(), 0,
      "the result depends on the phases of complex vectors, which are arbitrary; %s", check.INSTEAD)
  end
end

-- How fast each pair of vectors turns into each other. Equal values leave that open, which does no
-- harm where it has no cotangent.
---@return any
local function over_gaps(g, values)
  local gaps = where(is_diagonal(g), math.huge, by_column(values) - by_row(values))
  return core.chain(g, 1 / gaps)
end

local function pull_eigh(gs, values, vectors)
  local middle = where(is_diagonal(vectors), gs[1] and by_column(gs[1]) or 0, vectors:zeros_like())
  if gs[2] then
    local turning = adjoint(vectors):matmul(gs[2])
    check_phases(core.diagonal(turning), turning)
    middle = middle + over_gaps((turning - adjoint(turning)) / 2, values)
  end
  return { for_lower_triangle(product(vectors, middle, adjoint(vectors))) }
end

define.rule(linalg.eigh, function(a)
  local values, vectors = untracked(linalg.eigh, a)
  link_all({ values, vectors }, { a }, pull_eigh, values, vectors)
  return values, vectors
end)

define.rule(linalg.eigvalsh, function(a)
  return (linalg.eigh(a))
end)

local function pull_svd(gs, u, values, vh)
  local k, gu, gv = values.shape[values.ndim], gs[1], gs[3] and adjoint(gs[3])
  check.that((not gu or select(2, sides(u)) == k) and (not gv or sides(vh) == k), 0,
    "full factors that are wider than the thin ones have no gradient; pass "
      .. "{full_matrices = false}, or %s", check.INSTEAD)
  local v = adjoint(slice(vh, -2, 1, k))
  u = slice(u, -1, 1, k)
  local total = gs[2] and (u * by_column(gs[2])):matmul(adjoint(v)) or 0
  if not (gu or gv) then
    return { total }
  end
  gu, gv = gu or u:zeros_like(), gv or v:zeros_like()
  local left, right = adjoint(u):matmul(gu), adjoint(v):matmul(gv)
  check_phases(core.diagonal(left + right), cuda.concat { left, right })
  local skew_left, skew_right = left - adjoint(left), right - adjoint(right)
  local inverses = by_column(1 / values)
  local middle =
    over_gaps(skew_left * by_column(values) + by_row(values) * skew_right, values * values)
    + core.chain(where(is_diagonal(left), skew_left / 2, 0), inverses)
  total = total + product(u, middle, adjoint(v))
  if sides(u) > k then
    total = total + core.chain(gu - u:matmul(left), inverses):matmul(adjoint(v))
  elseif sides(v) > k then
    total = total + u:matmul(adjoint(core.chain(gv - v:matmul(right), inverses)))
  end
  return { total }
end

define.rule(linalg.svd, function(a, full)
  local u, values, vh = untracked(linalg.svd, a, { full_matrices = full })
  link_all({ u, values, vh }, { a }, pull_svd, u, values, vh)
  return u, values, vh
end)

define.rule(linalg.svdvals, function(a)
  return (select(2, linalg.svd(a, { full_matrices = false })))
end)

-- G. Golub and V. Pereyra's formula, which holds for as long as the rank stays the same.
local function pull_pseudo_inverse(g, a, y)
  local yh, gh = adjoint(y), adjoint(g)
  local left, right = product(gh, y, yh), yh:matmul(y:matmul(gh))
  return left - a:matmul(y:matmul(left)) + right - right:matmul(y:matmul(a))
    - yh:matmul(g:matmul(yh))
end

-- A tolerance of the script's own may drop more than rounding errors, so that formula is not used.
---@param slot integer
---@param default number?
---@return any
local function pseudo_inverse(a, slot, rtol, default)
  if rtol then
    local u, values, vh = linalg.svd(a, { full_matrices = false })
    local counts = solving.significant(values, solving.tolerance(slot, rtol))
    return (adjoint(vh) / by_column(where(counts, values, math.huge))):matmul(adjoint(u))
  end
  local y = untracked(linalg.pinv, a, { rtol = default })
  link(y, a, pull_pseudo_inverse, a, y)
  return y
end

define.rule(linalg.pinv, function(a, rtol)
  return pseudo_inverse(a, 2, rtol)
end)

define.rule(linalg.lstsq, function(a, b, rtol)
  local dtype = dtypes.fractional(dtypes.common(a, b))
  local wide, default = solving.for_least_squares(dtypes.widen(dtypes.cast(a, dtype)))
  return dtypes.cast(pseudo_inverse(wide, 3, rtol, default):matmul(b), dtype)
end)

define.rule(linalg.matrix_rank, function(a, rtol)
  return untracked(linalg.matrix_rank, a, { rtol = rtol })
end)

for _, name in ipairs { "eig", "eigvals" } do
  define.rule(linalg[name], function(a)
    check.untracked(1, a)
  end)
end
