-- Systems of equations, inverses and determinants.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local routines = require "cuda.linalg.routines"
local shapes = require "cuda.internal.shapes"
local spectra = require "cuda.linalg.spectra"

local cuda = core.public

---@param a any
---@param sides any right-hand sides by columns, which become the solutions
---@return any columns, any pivots, any faults
local function factorise(a, sides)
  local columns = routines.turn(a)
  local pivots = cuda.alloc(routines.batch(a, (routines.sides(a))), "int32")
  return columns, pivots, core.decompose("lu", columns, pivots, sides)
end

-- A GPU's search for a pivot may pass over a NaN, and find the matrix singular.
---@return any
local function has_nan(a)
  return a:isnan():any { axis = { -2, -1 } }
end

-- The batch's axes, with those along which `a` repeats after the others; and how often it repeats.
---@param own integer[] the batch of `a`
---@param shape integer[] that of the sides
---@return integer[] order, integer repeats
local function repeats_last(own, shape)
  local order, later, repeats = {}, {}, 1
  for d, length in ipairs(shape) do
    local is_repeated = (own[d - #shape + #own] or 1) == 1
    table.insert(is_repeated and later or order, d)
    repeats = repeats * (is_repeated and length or 1)
  end
  return table.move(later, 1, #later, #order + 1, order), repeats
end

-- Each matrix is factorised once for all the sides that it meets, as so many more columns.
---@return any
local function solve(a, b)
  local n, count = routines.sides(b)
  local order, repeats = repeats_last(routines.batch(a), routines.batch(b))
  if not routines.fits(n, count * repeats) and repeats > 1 then
    return solve(a:broadcast_to(routines.batch(b, n, n)), b)
  end
  routines.check_size(2, n, count)
  local front, moves = {}, false
  for i, d in ipairs(order) do
    front[i], moves = i, moves or d ~= i
  end
  local sides = routines.turn(moves and b:moveaxis(order, front) or b, a.dtype)
  local factors, _, faults = factorise(a, sides)
  local solutions = moves and shapes.turned(sides):moveaxis(front, order):copy()
    or count == 1 and sides:reshape(b.shape) or routines.turn(sides)
  local overflows = ~core.diagonal(factors):isfinite():all(-1)
  if not (faults:ne(0) | overflows):any() then
    return solutions
  end
  overflows = overflows & a:isfinite():all { axis = { -2, -1 } }
  if overflows:any() then
    local scales = cuda.where(overflows, 2 ^ -30, 1):astype "float32":expand_dims { -2, -1 }
    return solve(a * scales, b * scales)
  end
  local spoiled = has_nan(a)
  routines.check(faults:ne(0) & ~spoiled, "is singular")
  return cuda.where(spoiled:expand_dims { -2, -1 }, 0 / 0, solutions)
end

-- A vector stands for one column. The solver gets sides for the whole batch.
---@param solver fun(a: any, b: any, ...): any
---@return function
local function with_sides(solver)
  return function(a, b, batch, ...)
    local rows, is_vector = routines.sides(a), b.ndim == 1
    check.that((b.shape[b.ndim - 1] or b.shape[1]) == rows, 2,
      "a vector of %d, or matrices of as many rows, expected, got shape %s", rows,
      b.shape)
    b = is_vector and b:expand_dims(2) or b
    local shape = cuda.broadcast_shapes(batch, routines.batch(b))
    table.move({ routines.sides(b) }, 1, 2, #shape + 1, shape)
    local solutions = solver(a, b:broadcast_to(shape), ...)
    return is_vector and solutions:squeeze(-1) or solutions
  end
end

routines.define("solve(a: matrix, b: dense)", { square = true, operand = true }, with_sides(solve))

routines.define("inv(a: matrix)", { square = true }, function(a)
  return solve(a, routines.identities(a, (routines.sides(a))))
end)

---@return any diagonal, any parity
local function pivoted_diagonal(a)
  local columns, pivots = factorise(a)
  local swaps = pivots:ne(cuda.range(1, (routines.sides(a)))):sum(-1)
  local diagonal = cuda.where(has_nan(a):expand_dims(-1), 0 / 0, core.diagonal(columns))
  return diagonal, (1 - swaps % 2 * 2):astype(dtypes.facts[a.dtype].native)
end

---@return any sign, any logarithm
local function sign_and_logarithm(diagonal, parity)
  local is_singular = diagonal:eq(0):any(-1)
  return cuda.where(is_singular, 0, diagonal:sign():prod(-1) * parity),
    cuda.where(is_singular, -math.huge, diagonal:abs():log():sum(-1))
end

routines.define("slogdet(a: matrix)", { square = true }, function(a)
  return sign_and_logarithm(pivoted_diagonal(a))
end)

-- The product is more exact, unless it leaves the dtype's range on the way.
routines.define("det(a: matrix)", { square = true }, function(a)
  local diagonal, parity = pivoted_diagonal(a)
  local product, sign, logarithm = diagonal:prod(-1) * parity, sign_and_logarithm(diagonal, parity)
  local is_normal = diagonal:abs():cumprod(-1):ge(cuda.finfo(a).smallest_normal):all(-1)
  return cuda.where(product:isfinite() & is_normal, product, sign * logarithm:exp())
end)

---@return any a number, or an array that broadcasts against singular values
local function tolerance(slot, rtol, default)
  if dtypes.is_array(rtol) then
    return rtol:expand_dims(-1)
  end
  check.that((rtol or 0) >= 0, slot, "a tolerance from 0 expected")
  return rtol or default
end

---@return number
local function default_tolerance(a)
  return math.max(routines.sides(a)) * cuda.finfo(a).eps
end

---@return any which singular values are more than rounding errors
local function significant(values, rtol)
  return values:gt(shapes.slice(values, -1, 1, 1) * rtol)
end

---@return any left, any right whose product is the pseudo-inverse
local function pseudo_inverse(a, rtol)
  local u, values, v, scales = spectra.singular(a, "thin")
  local divisors = cuda.where(significant(values, rtol), values, math.huge)
  return v / divisors:expand_dims(-2) / scales:expand_dims(-1), dtypes.conjugate(shapes.turned(u))
end

routines.define("pinv(a: matrix, {rtol: number|dense})", { spectrum = true }, function(a, rtol)
  return cuda.matmul(pseudo_inverse(a, tolerance(2, rtol, default_tolerance(a))))
end)

routines.define("matrix_rank(a: matrix, {rtol: number|dense})", { spectrum = true },
  function(a, rtol)
  rtol = tolerance(2, rtol, default_tolerance(a))
  return significant((select(2, spectra.singular(a))), rtol):sum(-1)
end)

-- In float32, the usual tolerance for many rows would swallow the data. In float64 it has only the
-- input's own rounding to allow for.
---@return any wide, number tolerance
local function for_least_squares(a)
  local wide = dtypes.cast(a, core.promote(a.dtype, "float64"))
  local rounding = math.min(routines.sides(a)) * cuda.finfo(a).eps
  return wide, math.max(rounding, default_tolerance(wide))
end

local function least_squares(a, b, rtol)
  local wide, default = for_least_squares(a)
  local left, right = pseudo_inverse(wide, tolerance(3, rtol, default))
  return dtypes.cast(left:matmul(right:matmul(b)), a.dtype)
end

routines.define("lstsq(a: matrix, b: dense, {rtol: number|dense})",
  { spectrum = true, operand = true }, with_sides(least_squares))

define.composed("linalg.matrix_power(a: matrix, n: integer)", function(a, exponent)
  local n, columns = routines.sides(a)
  check.that(n == columns, 1, "square matrix expected, got %dx%d", n, columns)
  local base, power = dtypes.widen(a), nil
  base = exponent < 0 and cuda.linalg.inv(base) or base
  local bits = math.abs(exponent) -- shifts take the least integer as 2^63
  while bits ~= 0 do
    power = bits & 1 == 1 and (power and power:matmul(base) or base) or power
    bits = bits >> 1
    base = bits ~= 0 and base:matmul(base) or base
  end
  power = power or routines.identities(a, n)
  return power:astype(exponent < 0 and dtypes.fractional(a.dtype) or a.dtype)
end)

return { for_least_squares = for_least_squares, significant = significant, tolerance = tolerance }
