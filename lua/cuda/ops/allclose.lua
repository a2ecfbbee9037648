-- cuda.allclose.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"

local cuda = core.public

---@param x any
---@return any
local function as_double(x)
  if dtypes.is_array(x) then
    return dtypes.cast(x, core.promote(x.dtype, "float64"))
  end
  return cuda.mul(x, 1.0)
end

---@param x any
---@return boolean
local function is_narrow(x)
  return dtypes.is_array(x) and dtypes.facts[x.dtype].native == "float32"
end

-- A double holds all of an integer but its last 11 bits.
---@return any
local function gap_between_integers(a, b)
  local function split(x)
    local low = dtypes.facts[dtypes.of(x)].width == 8 and x & 2047 or 0
    return as_double(x - low), as_double(low)
  end
  local a_high, a_low = split(a)
  local b_high, b_low = split(b)
  return (a_high - b_high) + (a_low - b_low)
end

-- The excess is NaN where b is infinite, so there only equality counts.
local ALLCLOSE = "allclose(a: operand, b: operand, {rtol: number, atol: number})"

define.composed(ALLCLOSE, function(a, b, rtol, atol)
  rtol, atol = rtol or 1e-5, atol or 1e-8
  check.that(rtol >= 0 and atol >= 0, rtol >= 0 and 4 or 3, "a tolerance cannot be negative or NaN")
  local convert = is_narrow(a) and is_narrow(b) and rtol <= 1 and atol <= 1 and dtypes.widen
    or as_double
  local x, y = convert(a), convert(b)
  local are_whole = dtypes.kind(a) == "integer" and dtypes.kind(b) == "integer"
  local gap = are_whole and gap_between_integers(a, b) or cuda.sub(x, y)
  local close = cuda.le(cuda.abs(gap) - rtol * cuda.abs(y), atol)
  close = cuda.bor(close, not are_whole and cuda.eq(x, y))
  return close == true or close ~= false and close:all()
end)
