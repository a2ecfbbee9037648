-- Elementwise operations on complex numbers.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local formulas = require "cuda.complex.formulas"
local parts = require "cuda.complex.parts"

local cuda = core.public
local where = cuda.where

-- Binary formulas take a + ib and c + id. A real operand lacks its b or d, and may be a number.
---@type table<string, function>
local binary = {}

function binary.add(a, b, c, d)
  return a + c, b and d and b + d or b or d
end

function binary.sub(a, b, c, d)
  return a - c, b and d and b - d or b or -d
end

function binary.mul(a, b, c, d)
  if b and d then
    return a * c - b * d, a * d + b * c
  end
  return a * c, b and b * c or a * d
end

---@param beside any an array of floats
---@return any, any
local function whole(re, im, beside)
  return dtypes.is_array(re) and re or cuda.full({}, re, beside.dtype),
    im or cuda.zeros({}, beside.dtype)
end

function binary.div(a, b, c, d)
  if not d then
    return a / c, b / c
  end
  a, b = whole(a, b, d)
  return formulas.divide(a, b, c, d)
end

local LARGEST_EXACT_POWER = 100

---@param n integer from 1
---@return any, any
local function whole_power(a, b, n)
  if n == 1 then
    return a, b
  end
  local re, im = whole_power(a, b, n // 2)
  re, im = binary.mul(re, im, re, im)
  if n % 2 == 1 then
    return binary.mul(re, im, a, b)
  end
  return re, im
end

-- Dividing last rounds less, unless the power leaves the dtype's range before that.
---@param n integer from 1
---@return any, any
local function inverse_power(a, b, n)
  local re, im = whole_power(a, b, n)
  local size = re:abs():maximum(im:abs())
  local is_normal = size:isfinite() & size:ge(cuda.finfo(a).smallest_normal)
  re, im = binary.div(1, nil, where(is_normal, re, a), where(is_normal, im, b))
  local far_re, far_im = whole_power(re, im, n)
  local is_done = is_normal | a:eq(0) & b:eq(0)
  return where(is_done, re, far_re), where(is_done, im, far_im)
end

function binary.pow(a, b, c, d)
  local n = not d and math.type(c) and math.tointeger(c)
  if n and n ~= 0 and -LARGEST_EXACT_POWER <= n and n <= LARGEST_EXACT_POWER then
    return (n < 0 and inverse_power or whole_power)(a, b, math.abs(n))
  end
  a, b = whole(a, b, b or d)
  local size, angle = formulas.unary.log(a, b)
  local re, im = formulas.unary.exp(binary.mul(size, angle, c, d))
  local is_one = cuda.band(cuda.eq(c, 0), cuda.eq(d or 0, 0))
  local is_zero = a:eq(0) & b:eq(0) & cuda.gt(c, 0)
  return where(is_one, 1, where(is_zero, 0, re)), where(is_one | is_zero, 0, im)
end

function binary.eq(a, b, c, d)
  return cuda.eq(a, c) & cuda.eq(b or 0, d or 0)
end

function binary.ne(...)
  return ~binary.eq(...)
end

-- The parts of each operand in turn, as arrays of one dtype; but a real number stays as it is.
---@param first integer the slot of the first
---@param out any
---@param takes_numbers boolean? whether the parts of a complex number may stay so too
---@return table
local function all_parts(first, out, takes_numbers, ...)
  local operands, list = { ... }, { n = 2 * select("#", ...) }
  for i = 1, list.n // 2 do
    list[2 * i - 1], list[2 * i] = parts.of(first + i - 1, operands[i])
  end
  local dtype = dtypes.facts[deliver.dtype_for(dtypes.common(...), out)].native
  for i = 1, list.n do
    local part = list[i]
    part = type(part) == "boolean" and (part and 1 or 0) or part
    local is_lifted = not takes_numbers and math.type(part) and list[i + i % 2]
    list[i] = is_lifted and cuda.full({}, part, dtype) or dtypes.cast(part, dtype)
  end
  return list
end

---@param slot integer that of `out`
---@param has_array boolean whether some operand was one
---@return any
local function finish(slot, out, has_array, re, im)
  if im and dtypes.is_array(out) and dtypes.kind(out) == "complex" then
    return parts.store(out, re, im)
  end
  local result = im and parts.join(re, im) or re
  if out == nil and not has_array then
    return result:item()
  end
  return deliver.to(slot, out, result)
end

local TAKES_NUMBERS = { add = true, sub = true, mul = true }

---@param name string
---@param arity integer
---@param formula function
local function define_form(name, arity, formula)
  define.complex(name, function(...)
    local a, b = ...
    local out = select(arity + 1, ...)
    b = arity == 1 and a or b
    if dtypes.kind(a) ~= "complex" and dtypes.kind(b) ~= "complex" then
      local arguments = { a, b }
      arguments[arity + 1] = { out = out:real() }
      cuda[name](table.unpack(arguments, 1, arity + 1))
      out:imag():fill(0)
      return out
    end
    local has_array = dtypes.is_array(a) or dtypes.is_array(b)
    local takes_numbers = has_array and TAKES_NUMBERS[name]
    local list = all_parts(1, out, takes_numbers, table.unpack({ a, b }, 1, arity))
    return finish(arity + 1, out, has_array, formula(table.unpack(list, 1, list.n)))
  end)
end

for name, formula in pairs(formulas.unary) do
  define_form(name, 1, formula)
end
for name, formula in pairs(binary) do
  define_form(name, 2, formula)
end

define.complex("where", function(mask, x, y, out)
  check.that(dtypes.of(mask) == "bool", 1, "bool expected")
  if dtypes.kind(x) ~= "complex" and dtypes.kind(y) ~= "complex" then
    return deliver.to(4, out, where(mask, x, y))
  end
  local a, b, c, d = table.unpack(all_parts(2, out, false, x, y), 1, 4)
  local has_array = dtypes.is_array(mask) or dtypes.is_array(x) or dtypes.is_array(y)
  return finish(4, out, has_array, where(mask, a, c), where(mask, b or 0, d or 0))
end)

local COMPLEX = "complex(re: real operand, im: real operand, out?: out, {out})"

define.composed(COMPLEX, function(re, im, out)
  return deliver.to(3, out, parts.join(re, im))
end)

define.composed("real(a: operand, out?: out, {out})", function(z, out)
  local re = parts.of(1, z)
  return deliver.to(2, out, dtypes.is_array(re) and core.part(re) or re)
end)

define.composed("imag(a: operand, out?: out, {out})", function(z, out)
  local re, im = parts.of(1, z)
  return deliver.to(2, out, im or dtypes.is_value(re) and 0 or re:zeros_like())
end)

define.composed("conj(a: operand, out?: out, {out})", function(z, out)
  local re, im = parts.of(1, z)
  return deliver.to(
    2,
    out,
    im and parts.join(re, -im) or dtypes.is_array(re) and re:copy() or re
  )
end)
