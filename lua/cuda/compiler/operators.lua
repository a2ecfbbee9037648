-- Lua's operators on numbers and booleans, as typed code.
local Code = require "cuda.compiler.code"
local numbers = require "cuda.compiler.numbers"
local values = require "cuda.compiler.values"

local of_slot = values.of_slot

local operators = {}

---@type table<string, fun(code: cuda.Code, a: cuda.Known, b: cuda.Known?): cuda.Known>
local of = {}
operators.of = of

---@param code cuda.Code
---@param slot cuda.Slot an integer or a real number
---@return cuda.Slot
function operators.is_not_zero(code, slot)
  return (slot.constant or 0) ~= 0 and Code.TRUE
    or slot.kind == "I" and code:emit("ine", slot, code:number(0))
    or code:negation(code:emit("eq", slot, code:number(0.0)))
end

local function quotient_bounds(a, b)
  if a.low >= 0 and b.low > 0 then
    return 0, a.high
  end
end

-- Bounds on a result, from those on the integer operands. There are none where the same operation
-- on floats might give another value, as -0.0 is.
---@type table<string, fun(a: cuda.Known, b: cuda.Known): number?, number?>
local BOUNDS = {
  add = function(a, b) return a.low + b.low, a.high + b.high end,
  sub = function(a, b) return a.low - b.high, a.high - b.low end,
  mul = function(a, b)
    local ends = { a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high }
    local low, high = math.min(table.unpack(ends)), math.max(table.unpack(ends))
    if low > 0 or high < 0 or a.low >= 0 and b.low >= 0 then
      return low, high
    end
  end,
  mod = quotient_bounds, fmod = quotient_bounds, idiv = quotient_bounds,
}

-- Within bounds, the operation on floats serves for the integers too.
---@param code cuda.Code
---@param is_integer cuda.Slot
---@param integer cuda.Slot
---@param on_floats fun(): cuda.Slot
---@param low number?
---@param high number?
---@return cuda.Known
local function result_of(code, is_integer, integer, on_floats, low, high)
  if is_integer == Code.TRUE then
    return values.bounded(code, of_slot(integer), low, high)
  end
  local result = values.bounded(code, numbers.join(is_integer, integer, on_floats()), low, high)
  result[1] = result.low and result[1] or code:choose(is_integer, code:real(integer), result[1])
  return result
end

for name, bounds in pairs(BOUNDS) do
  of[name] = function(code, a, b)
    a, b = numbers.demand(code, a), numbers.demand(code, b --[[@as cuda.Known]])
    local function on_floats()
      local x, y = code:real(a[1]), code:real(b[1])
      return name == "idiv" and code:emit("floor", code:emit("div", x, y)) or code:emit(name, x, y)
    end
    if a.form == "float" or b.form == "float" then
      return of_slot(on_floats())
    end
    local a_is_integer, m = numbers.split(code, a)
    local b_is_integer, n = numbers.split(code, b)
    local is_integer, low, high = code:both(a_is_integer, b_is_integer), nil, nil
    if a.low and b.low then
      low, high = bounds(a, b)
    end
    if bounds == quotient_bounds and not low then
      code:check(code:either(code:negation(is_integer), operators.is_not_zero(code, n)), "zero")
    end
    return result_of(code, is_integer, code:emit("i" .. name, m, n), on_floats, low, high)
  end
end

function of.unm(code, a)
  local is_integer, n = numbers.split(code, numbers.demand(code, a))
  local has_bounds = a.low and (a.low > 0 or a.high < 0)
  return result_of(code, is_integer, code:emit("isub", code:number(0), n),
    function() return code:emit("neg", a[1]) end, has_bounds and -a.high or nil, a.low and -a.low)
end

function of.abs(code, a)
  local is_integer, n = numbers.split(code, numbers.demand(code, a))
  return result_of(code, is_integer, code:emit("iabs", n),
    function() return code:emit("abs", a[1]) end, a.low and 0, a.low and math.max(-a.low, a.high))
end

for _, name in ipairs { "div", "pow" } do
  of[name] = function(code, a, b)
    return of_slot(code:emit(name, numbers.real(code, a), numbers.real(code, b)))
  end
end

for _, name in ipairs { "band", "bor", "bxor", "shl", "shr" } do
  of[name] = function(code, a, b)
    return of_slot(code:emit(name, numbers.integer(code, a), numbers.integer(code, b)))
  end
end

function of.bnot(code, a)
  return of_slot(code:emit("bxor", numbers.integer(code, a), code:number(-1)))
end

of["not"] = function(code, a)
  return of_slot(code:negation(a.truth))
end

for _, name in ipairs { "lt", "le" } do
  of[name] = function(code, a, b)
    return of_slot(numbers.compare(code, name, numbers.demand(code, a), numbers.demand(code, b)))
  end
end

-- Given that neither is nil or a boolean.
---@param code cuda.Code
---@param a cuda.Known
---@param b cuda.Known
---@return cuda.Slot
local function are_equal(code, a, b)
  if values.is_number(a) and values.is_number(b) then
    return numbers.compare(code, "eq", a, b)
  elseif a.form and b.form
    and (a.form == "mixed" or b.form == "mixed" or type(a.form) == "table"
      and type(b.form) == "table") then
    code:refuse("compares %s with %s; compare numbers or booleans", values.describe(a),
      values.describe(b))
  end
  return a.text and a.text == b.text and Code.TRUE or Code.FALSE
end

function of.eq(code, a, b)
  ---@cast b -nil
  local holds = are_equal(code, a, b)
  local are_alike = code:both(code:same(a.truth, b.truth), code:same(a.boolean, b.boolean))
  local is_plain = code:negation(values.is_present(code, b.form and a or b))
  return of_slot(code:both(are_alike, code:either(is_plain, holds)))
end

return operators
