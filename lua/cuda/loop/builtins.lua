-- The functions in C that a kernel may call, as typed code, by the function itself.
local Code = require "cuda.loop.code"
local arrays = require "cuda.loop.arrays"
local atomics = require "cuda.loop.atomics"
local operators = require "cuda.loop.operators"
local values = require "cuda.loop.values"

local NIL = values.NIL

-- Each takes the known values of its arguments, and gives a slot for each result.
---@type table<string, fun(code: cuda.Code, ...): cuda.Slot, cuda.Slot?>
local of = { fmod = operators.of.fmod, pow = operators.of.pow }

for name in ("sqrt exp log10 sin cos tan asin acos sinh cosh tanh"):gmatch "%S+" do
  of[name] = function(code, x)
    return code:emit(name, values.real(code, x))
  end
end

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  of[name] = function(code, x)
    return code:emit("mul", values.real(code, x), code:number(factor))
  end
end

for _, name in ipairs { "floor", "ceil" } do
  of[name] = function(code, x)
    local number = values.number(code, x)
    return number.kind == "I" and number or values.whole(code, code:emit(name, number))
  end
end

function of.abs(code, x)
  local number = values.number(code, x)
  return code:emit(number.kind == "I" and "iabs" or "abs", number)
end

for _, name in ipairs { "min", "max" } do
  of[name] = function(code, best, ...)
    best = values.of_slot(values.number(code, best))
    for _, other in ipairs { ... } do
      local x, y = operators.alike(code, best, other)
      best = values.of_slot(code:emit(x.kind == "I" and "i" .. name or name, x, y))
    end
    return best[1]
  end
end

---@param value cuda.Known
---@return boolean
local function is_absent(value)
  return value.truth == Code.FALSE and value.boolean == Code.FALSE
end

function of.atan(code, y, x)
  return code:emit("atan", values.real(code, y),
    is_absent(x) and code:number(1.0) or values.real(code, x))
end
of.atan2 = of.atan

function of.log(code, x, base)
  x = values.real(code, x)
  return is_absent(base) and code:emit("log", x)
    or code:emit("log_base", x, values.real(code, base))
end

-- Lua's whole part is an integer where that fits, so it is never -0.0.
function of.modf(code, x)
  local number, zero = values.number(code, x), code:number(0.0)
  if number.kind == "I" then
    return number, zero
  end
  return code:emit("add", code:emit("trunc", number), zero), code:emit("fraction", number)
end

function of.ult(code, a, b)
  return code:emit("ult", values.integer(code, a), values.integer(code, b))
end

function of.ldexp(code, x, exponent)
  return code:emit("ldexp", values.real(code, x), values.integer(code, exponent))
end

function of.frexp(code, x)
  x = values.real(code, x)
  return code:emit("mantissa", x), code:emit("exponent", x)
end

---@alias cuda.Builtin fun(code: cuda.Code, arguments: cuda.Known[]): cuda.Known[]

---@type table<function, cuda.Builtin>
local builtins = {}

---@param fn function
---@param arity integer missing arguments are nil
---@param translate function
local function add(fn, arity, translate)
  builtins[fn] = function(code, arguments)
    for i = #arguments + 1, arity do
      arguments[i] = NIL
    end
    local results = { translate(code, table.unpack(arguments)) }
    for i, slot in ipairs(results) do
      results[i] = values.of_slot(slot)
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
  add(fn, 3, function(code, ...)
    return arrays.merge(code, merge, ...)
  end)
end

builtins[math.tointeger] = function(code, arguments)
  local x = arguments[1] or NIL
  if x.form and not values.is_number(x) then
    values.number(code, x)
  elseif not x.form then
    return { NIL }
  end
  local whole = values.of_slot(x.form == "float" and code:emit("integer", x[1]) or x[1])
  whole.truth = code:both(values.is_present(code, x),
    x.form == "float" and code:emit("is_whole", x[1]) or Code.TRUE)
  return { whole }
end

return builtins
