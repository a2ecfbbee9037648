-- Systems of equations, inverses and determinants.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local routines = require "cuda.linalg.routines"
local shapes = require "cuda.ops.shapes"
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

-- One matrix is factorised once for a whole batch of sides, which are then so many more columns.
---@return any
local function solve(a, b, options)
  arguments.nothing(3, options)
  local shape = cuda.broadcast_shapes(routines.batch(a), routines.batch(b))
  local n, count = routines.sides(b)
  local is_single, batch = a.size == n * n, shapes.product(shape, 1, #shape)
  routines.check_size(2, n, is_single and count * batch or count)
  table.move({ n, count }, 1, 2, #shape + 1, shape)
  local sides = routines.turn(b:broadcast_to(shape), a.dtype)
  local _, _, faults =
    factorise(is_single and a or a:broadcast_to(routines.batch(sides, n, n)), sides)
  local solutions = count == 1 and sides:reshape(shape) or routines.turn(sides)
  if not faults:any() then
    return solutions
  end
  local spoiled = has_nan(a)
  routines.check(faults:ne(0) & ~spoiled, "is singular")
  return cuda.where(spoiled:expand_dims { -2, -1 }, 0 / 0, solutions)
end

-- A vector stands for one column.
---@param solver fun(a: any, b: any, options: any): any
---@return function
local function with_sides(solver)
  return function(a, b, options)
    local rows, shape = routines.sides(a), b.shape
    arguments.that((shape[b.ndim - 1] or shape[1]) == rows, 2,
      "a vector of %d, or matrices of as many rows, expected, got shape %s", rows,
        shapes.text(shape))
    return b.ndim == 1 and solver(a, b:expand_dims(2), options):squeeze(-1)
      or solver(a, b, options)
  end
end

routines.define("solve", { square = true, operand = true }, with_sides(solve))

routines.define("inv", { square = true }, function(a, options)
  arguments.nothing(2, options)
  return solve(a, routines.identities(a, (routines.sides(a))))
end)

---@return any diagonal, any parity
local function pivoted_diagonal(a, options)
  arguments.nothing(2, options)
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

routines.define("slogdet", { square = true }, function(a, options)
  return sign_and_logarithm(pivoted_diagonal(a, options))
end)

-- The product is more exact, unless it leaves the dtype's range on the way.
routines.define("det", { square = true }, function(a, options)
  local diagonal, parity = pivoted_diagonal(a, options)
  local product, sign, logarithm = diagonal:prod(-1) * parity, sign_and_logarithm(diagonal, parity)
  local is_normal = diagonal:abs():cumprod(-1):ge(cuda.finfo(a).smallest_normal):all(-1)
  return cuda.where(product:isfinite() & is_normal, product, sign * logarithm:exp())
end)

---@return any a number, or an array that broadcasts against singular values
local function tolerance(position, options, default)
  local rtol = arguments.options(position, options, { rtol = "any" }).rtol
  if dtypes.is_array(rtol) then
    arguments.dense(position, rtol)
    return rtol:expand_dims(-1)
  end
  arguments.expect(rtol == nil or math.type(rtol) and rtol >= 0, position, rtol,
    "a tolerance from 0")
  return rtol or default
end

---@return number
local function usual_tolerance(a)
  return math.max(routines.sides(a)) * cuda.finfo(a).eps
end

---@return any which singular values are more than rounding errors
local function significant(values, rtol)
  return values:gt(shapes.slice(values, -1, 1, 1) * rtol)
end

---@return any left, any right whose product is the pseudo-inverse
local function pseudo_inverse(a, rtol)
  local u, values, v = spectra.singular(a, "thin")
  local divisors = cuda.where(significant(values, rtol), values, math.huge)
  return v / divisors:expand_dims(-2), dtypes.conjugate(shapes.turned(u))
end

routines.define("pinv", { spectrum = true }, function(a, options)
  return cuda.matmul(pseudo_inverse(a, tolerance(2, options, usual_tolerance(a))))
end)

routines.define("matrix_rank", { spectrum = true }, function(a, options)
  local rtol = tolerance(2, options, usual_tolerance(a))
  return significant((select(2, spectra.singular(a))), rtol):sum(-1)
end)

-- In float32, the usual tolerance for many rows would swallow the data. In float64 it has only the
-- input's own rounding to allow for.
routines.define("lstsq", { spectrum = true, operand = true }, with_sides(function(a, b, options)
  cuda.broadcast_shapes(routines.batch(a), routines.batch(b))
  local wide = dtypes.cast(a, core.promote(a.dtype, "float64"))
  local rounding = math.min(routines.sides(a)) * cuda.finfo(a).eps
  local left, right =
    pseudo_inverse(wide, tolerance(3, options, math.max(rounding, usual_tolerance(wide))))
  return dtypes.cast(left:matmul(right:matmul(b)), a.dtype)
end))

define.within("linalg", "matrix_power", function(a, exponent)
  arguments.matrix(1, a)
  local n, columns = routines.sides(a)
  arguments.that(n == columns, 1, "square matrix expected, got %dx%d", n, columns)
  exponent = arguments.integer(2, exponent)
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
