-- The functions in C that a kernel may call, as typed code, by the function itself.
local arrays = require "cuda.compiler.arrays"
local atomics = require "cuda.compiler.atomics"
local errors = require "cuda.compiler.errors"
local generic_for = require "cuda.compiler.generic_for"
local numbers = require "cuda.compiler.numbers"
local operators = require "cuda.compiler.operators"
local random = require "cuda.compiler.random"
local values = require "cuda.compiler.values"

local NIL, is_absent = values.NIL, values.is_absent

-- Each takes the known values of its arguments, and gives for each result a slot or a known value.
---@type table<string, fun(code: cuda.Code, ...): table, table?>
local of = { abs = operators.of.abs, fmod = operators.of.fmod, pow = operators.of.pow }

for name in ("sqrt exp log10 sin cos tan asin acos sinh cosh tanh"):gmatch "%S+" do
  of[name] = function(code, x)
    return code:emit(name, numbers.real(code, x))
  end
end

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  of[name] = function(code, x)
    return code:emit("mul", numbers.real(code, x), code:number(factor))
  end
end

for _, name in ipairs { "floor", "ceil" } do
  of[name] = function(code, x)
    if numbers.demand(code, x).form == "integer" then
      return x[1]
    end
    local is_integer, integer = numbers.split(code, x)
    local rounded = numbers.join(is_integer, integer, code:emit(name, x[1]))
    return numbers.integer(code, values.bounded(code, rounded, x.low, x.high))
  end
end

-- Rounding keeps the order, so the float needs nothing of the integers.
---@param code cuda.Code
---@param name "min"|"max"
---@param a cuda.Known
---@param b cuda.Known
---@return cuda.Known
local function extreme(code, name, a, b)
  if a.form == b.form and a.form ~= "number" then
    return values.of_slot(code:emit(a.form == "integer" and "i" .. name or name, a[1], b[1]))
  end
  local is_b = numbers.compare(code, "lt", name == "min" and b or a, name == "min" and a or b)
  local a_is_integer, m = numbers.split(code, a)
  local b_is_integer, n = numbers.split(code, b)
  return numbers.join(code:choose(is_b, b_is_integer, a_is_integer),
    a.form == "float" and n or b.form == "float" and m or code:choose(is_b, n, m),
    code:emit(name, code:real(a[1]), code:real(b[1])))
end

for _, name in ipairs { "min", "max" } do
  of[name] = function(code, best, ...)
    best = values.narrowed(numbers.demand(code, best), true)
    for _, other in ipairs { ... } do
      best = values.bounded(code, extreme(code, name, best, numbers.demand(code, other)),
        values.bounds { best, other })
    end
    return best
  end
end

function of.atan(code, y, x)
  return code:emit("atan", numbers.real(code, y),
    is_absent(x) and code:number(1.0) or numbers.real(code, x))
end
of.atan2 = of.atan

function of.log(code, x, base)
  x = numbers.real(code, x)
  return is_absent(base) and code:emit("log", x)
    or code:emit("log_base", x, numbers.real(code, base))
end

-- Lua's whole part is an integer where that fits, so it is never -0.0.
function of.modf(code, x)
  local zero = code:number(0.0)
  if numbers.demand(code, x).form == "integer" then
    return x[1], zero
  end
  local is_integer, integer = numbers.split(code, x)
  local whole = code:emit("add", code:emit("trunc", x[1]), zero)
  local fits, converted = numbers.to_integer(code, numbers.join(is_integer, integer, whole))
  return numbers.join(fits, converted, whole), code:emit("fraction", x[1])
end

function of.ult(code, a, b)
  return code:emit("ult", numbers.integer(code, a), numbers.integer(code, b))
end

function of.ldexp(code, x, exponent)
  return code:emit("ldexp", numbers.real(code, x), numbers.integer(code, exponent))
end

function of.frexp(code, x)
  x = numbers.real(code, x)
  return code:emit("mantissa", x), code:emit("exponent", x)
end

---Gives the results, or nil if it never returns.
---@alias cuda.Builtin fun(code: cuda.Code, arguments: cuda.Known[], inputs: cuda.Inputs):
---cuda.Known[]?

---@type table<function, cuda.Builtin>
local builtins = {
  [assert] = errors.assert, [error] = errors.error, [ipairs] = generic_for.ipairs,
  [math.random] = random.draw,
}

---@param fn function
---@param arity integer missing arguments are nil
---@param translate function
local function add(fn, arity, translate)
  builtins[fn] = function(code, arguments)
    for i = #arguments + 1, arity do
      arguments[i] = NIL
    end
    local results = { translate(code, table.unpack(arguments)) }
    for i, result in ipairs(results) do
      results[i] = result.kind and values.of_slot(result) or result
    end
    return results
  end
end

for name, translate in pairs(of) do
  if math[name] then -- some are only in builds that are compatible with Lua 5.3
    add(math[name], (name == "min" or name == "max") and 1 or 2, translate)
  end
end

for fn, merge in pairs(atomics) do
  add(fn, 3, function(code, vector, key, value, ...)
    for _, surplus in ipairs { ... } do
      if not is_absent(surplus) then
        code:refuse "gives an atomic more than 3 arguments; for a matrix, write (m[y], x, value)"
      end
    end
    return arrays.merge(code, merge, vector, key, value)
  end)
end

builtins[math.tointeger] = function(code, arguments)
  local x = arguments[1] or NIL
  if x.form and not values.is_number(x) then
    numbers.demand(code, x)
  elseif not x.form then
    return { NIL }
  end
  local converts, integer = numbers.to_integer(code, x)
  local whole = values.of_slot(integer)
  whole.truth = code:both(values.is_present(code, x), converts)
  return { whole }
end

return builtins
