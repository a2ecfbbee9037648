-- The two instructions of a numeric `for`. It counts in integers if its start and step are both
-- integers, which may be known only when it runs.
local Code = require "cuda.compiler.code"
local numbers = require "cuda.compiler.numbers"
local operators = require "cuda.compiler.operators"
local values = require "cuda.compiler.values"

local TRUE, FALSE, of_slot = Code.TRUE, Code.FALSE, values.of_slot

local numeric_for = {}

---@param code cuda.Code
---@param step cuda.Slot
---@return cuda.Slot
local function is_positive(code, step)
  if step.constant then
    return step.constant > 0 and TRUE or FALSE
  end
  return step.kind == "I" and code:emit("ilt", code:number(0), step)
    or code:emit("lt", code:number(0.0), step)
end

-- Compares in the loop's direction.
---@param code cuda.Code
---@param rises cuda.Slot
---@param name "lt"|"le"
---@param a cuda.Known
---@param b cuda.Known
---@return cuda.Slot
local function comes_before(code, rises, name, a, b)
  return code:choose(rises, numbers.compare(code, name, a, b), numbers.compare(code, name, b, a))
end

-- With integers the last index is known at the start, so that no step can overflow. Lua takes a
-- limit of NaN for the least there is.
---@param code cuda.Code
---@param first cuda.Known an integer
---@param limit cuda.Known
---@param step cuda.Slot
---@param rises cuda.Slot
---@return cuda.Slot runs, cuda.Slot last
local function count_integers(code, first, limit, step, rises)
  local runs = code:choose(rises, numbers.compare(code, "le", first, limit),
    limit.form == "integer" and numbers.compare(code, "le", limit, first)
    or code:negation(numbers.compare(code, "lt", first, limit)))
  local last = limit.form == "integer" and limit[1] or code:emit("limit", limit[1], rises)
  last = limit.form == "number" and not limit.low and code:choose(limit[3], limit[2], last) or last
  return runs,
    math.abs(step.constant or 0) == 1 and last or code:emit("last_turn", first[1], last, step)
end

---@param walk cuda.Walk
---@param code cuda.Code
---@param i cuda.Instruction
function numeric_for.start(walk, code, i)
  local first, limit, step = numbers.demand(code, walk:value(i.base)),
    numbers.demand(code, walk:value(i.base + 1)), numbers.demand(code, walk:value(i.base + 2))
  code:check(operators.is_not_zero(code, step[1]), "step")
  local rises = is_positive(code, step[1])
  local first_is_integer, from = numbers.split(code, first)
  local step_is_integer, by = numbers.split(code, step)
  local is_integer = code:both(first_is_integer, step_is_integer)
  by = code:choose(step_is_integer, by, code:number(1))
  local runs, last = count_integers(code,
    values.bounded(code, of_slot(from), first.low, first.high), limit, by, rises)
  local reals = { code:real(first[1]), code:real(limit[1]), code:real(step[1]) }
  local is_past = comes_before(code, rises, "lt", of_slot(reals[2]), of_slot(reals[1]))
  walk:leave_unless(code:choose(is_integer, runs, code:negation(is_past)), i.otherwise)
  for place, integer in ipairs { from, last, by } do
    walk.registers[i.index + 1 - place] = numbers.join(is_integer, integer, reals[place])
  end
  local counts_up = is_integer == TRUE and (from.constant or 0) > 0 and (by.constant or 0) > 0
  walk.registers[i.index].up_to = counts_up and limit[1] or nil
end

---@param walk cuda.Walk
---@param code cuda.Code
---@param i cuda.Instruction
---@return true
function numeric_for.next(walk, code, i)
  local index, last, step = numbers.demand(code, walk:value(i.index)),
    numbers.demand(code, walk:value(i.index - 1)), numbers.demand(code, walk:value(i.index - 2))
  local is_integer, count = numbers.split(code, index)
  local goes_on = code:emit("ine", count, (select(2, numbers.split(code, last))))
  if is_integer == TRUE then
    walk:leave_unless(goes_on, i.otherwise)
  end
  local following = operators.of.add(code, index, step)
  if is_integer ~= TRUE then
    walk:leave_unless(code:choose(is_integer, goes_on, comes_before(code,
      is_positive(code, step[1]), "le", of_slot(following[1]), of_slot(last[1]))), i.otherwise)
  end
  following.up_to, walk.registers[i.index] = index.up_to, following
  return walk:go(i.target)
end

return numeric_for
