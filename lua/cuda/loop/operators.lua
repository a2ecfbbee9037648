-- Lua's operators on numbers and booleans, as typed code.
local Code = require "cuda.loop.code"
local values = require "cuda.loop.values"

local operators = {}

---@type table<string, fun(code: cuda.Code, a: cuda.Known, b: cuda.Known): cuda.Slot>
local of = {}
operators.of = of

---Two numbers: both integers, or else both real.
---@param code cuda.Code
---@return cuda.Slot, cuda.Slot
function operators.alike(code, a, b)
  local x, y = values.number(code, a), values.number(code, b)
  if x.kind == y.kind then
    return x, y
  end
  return code:real(x), code:real(y)
end

---@param code cuda.Code
---@param divisor cuda.Slot
---@param cause string
function operators.check_not_zero(code, divisor, cause)
  if (divisor.constant or 0) == 0 then
    local is_sound = divisor.kind == "I" and code:emit("ine", divisor, code:number(0))
      or code:negation(code:emit("eq", divisor, code:number(0.0)))
    code:check(is_sound, cause)
  end
end

for _, name in ipairs { "add", "sub", "mul" } do
  of[name] = function(code, a, b)
    local x, y = operators.alike(code, a, b)
    return code:emit(x.kind == "I" and "i" .. name or name, x, y)
  end
end

for _, name in ipairs { "mod", "fmod", "idiv" } do
  of[name] = function(code, a, b)
    local x, y = operators.alike(code, a, b)
    if x.kind == "I" then
      operators.check_not_zero(code, y, "zero")
      return code:emit("i" .. name, x, y)
    end
    return name == "idiv" and code:emit("floor", code:emit("div", x, y)) or code:emit(name, x, y)
  end
end

for _, name in ipairs { "div", "pow" } do
  of[name] = function(code, a, b)
    return code:emit(name, values.real(code, a), values.real(code, b))
  end
end

for _, name in ipairs { "band", "bor", "bxor", "shl", "shr" } do
  of[name] = function(code, a, b)
    return code:emit(name, values.integer(code, a), values.integer(code, b))
  end
end

function of.unm(code, a)
  local x = values.number(code, a)
  return x.kind == "I" and code:emit("isub", code:number(0), x) or code:emit("neg", x)
end

function of.bnot(code, a)
  return code:emit("bxor", values.integer(code, a), code:number(-1))
end

of["not"] = function(code, a)
  return code:negation(a.truth)
end

---@param code cuda.Code
---@param slot cuda.Slot
---@return boolean
local function converts_exactly(code, slot)
  return slot.kind == "R"
    or slot.constant and math.abs(slot.constant + 0.0) <= (code.single and 2 ^ 24 or 2 ^ 52)
end

---Compares an integer with a float exactly, as Lua does.
---@param code cuda.Code
---@param name "eq"|"lt"|"le"
---@param x cuda.Slot
---@param y cuda.Slot
---@return cuda.Slot
function operators.compare(code, name, x, y)
  if x.kind == "I" and y.kind == "I" then
    return code:emit("i" .. name, x, y)
  elseif converts_exactly(code, x) and converts_exactly(code, y) then
    return code:emit(name, code:real(x), code:real(y))
  elseif x.kind == "I" then
    return code:emit(name, code:emit("order", x, y), code:number(0.0))
  end
  return code:emit(name, code:number(0.0), code:emit("order", y, x))
end

for _, name in ipairs { "lt", "le" } do
  of[name] = function(code, a, b)
    return operators.compare(code, name, values.number(code, a), values.number(code, b))
  end
end

function of.eq(code, a, b)
  local are_equal = Code.FALSE
  if values.is_number(a) and values.is_number(b) then
    are_equal = operators.compare(code, "eq", a[1], b[1])
  elseif a.form and b.form then
    code:refuse("compares %s with %s; compare numbers or booleans", values.describe(a),
      values.describe(b))
  end
  local are_alike = code:both(code:same(a.truth, b.truth), code:same(a.boolean, b.boolean))
  local is_plain = code:negation(values.is_present(code, b.form and a or b))
  return code:both(are_alike, code:either(is_plain, are_equal))
end

return operators
