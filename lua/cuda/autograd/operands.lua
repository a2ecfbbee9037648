-- What the rules of elementwise operations share: numbers, `out`, and the chain rule.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.autograd.numbers"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local is_number, untracked = numbers.is, core.untracked

local operands = {}

---A length as a divisor. Where it is 0 the quotient is too, as the gradient of a norm is there.
---@param length any
---@return any
function operands.divisor(length)
  return cuda.where(cuda.eq(length, 0), math.huge, length)
end

-- core.chain is a cotangent times the conjugate of a derivative, which counts as 0 if it is not
-- finite and the cotangent is 0.
define.complex("chain", function(g, derivative)
  local is_void = cuda.eq(g, 0) & cuda.bnot(cuda.isfinite(derivative))
  return g * cuda.conj(cuda.where(is_void, 0, derivative))
end)

-- Gives an array that stands for a number the dtype and device that the number would take. Beside
-- halves that is float32, unless it is to be compared.
---@param list any[]
---@param is_compared boolean?
---@param out any
---@return fun(result: any): any finish
local function adapt(list, is_compared, out)
  local given, beside, has_array = {}, nil, false
  for i = 1, 3 do
    list[i] = numbers.operand(list[i])
    given[#given + 1] = list[i]
    if not has_array and dtypes.is_array(list[i]) then
      beside, has_array = list[i], not is_number(list[i])
    end
  end
  local dtype = dtypes.common(table.unpack(given))
  dtype = is_compared and dtype or deliver.dtype_for(dtype, out)
  local real = is_compared and dtypes.is_half(dtype) and dtype or dtypes.facts[dtype].native
  for i = 1, 3 do
    if is_number(list[i]) then
      local is_complex = dtypes.kind(list[i]) == "complex"
      list[i] = dtypes.cast(numbers.to(list[i], beside.device), is_complex and dtype or real)
    end
  end
  return function(result)
    if beside and not has_array then
      return numbers.from(result)
    end
    return beside and dtypes.is_half(dtype) and result.dtype == "float32" and result:astype(dtype)
      or result
  end
end

---@param value any
---@return boolean?
local function needs_adapting(value)
  return is_number(value) or type(value) == "table"
end

---Gives an elementwise function its rule.
---@param name string|function
---@param arity integer
---@param link fun(y: any, a: any, b: any, c: any)? none for a result that is constant
---@param is_compared boolean?
function operands.define(name, arity, link, is_compared)
  local fn = define.named(name)
  define.link(name, link or tape.identity)
  define.rule(name, function(...)
    local list, out, finish = { ... }, (select(arity + 1, ...)), nil
    list[arity + 1] = nil
    if needs_adapting(list[1]) or needs_adapting(list[2]) or needs_adapting(list[3]) then
      finish = adapt(list, is_compared, out)
    end
    -- An `out` of another dtype changes what the operation computes in.
    local is_cast = out and out.dtype ~= dtypes.common(list[1], list[2], list[3])
    list[arity + 1] = is_cast and { out = out:alloc_like() } or nil
    local y = untracked(fn, table.unpack(list, 1, is_cast and arity + 1 or arity))
    if link then
      link(y, table.unpack(list, 1, arity))
    end
    if out or not finish then
      return out and out:set(y) or y
    end
    return finish(y)
  end)
end

return operands
