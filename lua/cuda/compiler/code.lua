-- Builds typed code: steps over slots, each of which only one step writes, but where paths meet.
local core = require "cuda.core"

---@class (private) cuda.Slot
---@field kind "I"|"R"|"B"|"P" an integer, a real number, a boolean or an address
---@field constant any
---@field is_uniform boolean? it is the same in every call of a launch
---@field block cuda.Block? where paths meet, the block whose ways in all write it

---`target` is a label, which is a step too. A step with one goes there if its result is false.
---@class (private) cuda.Step
---@field name string
---@field result cuda.Slot?
---@field target cuda.Step?
---@field place cuda.Place?
---@field [any] any

---`caller` is the call that the function at this place will return to.
---@alias cuda.Place { chunk: string, line: integer?, caller: cuda.Place? }

---@class (private) cuda.Code
---@field steps cuda.Step[] where the next one goes
---@field place cuda.Place
---@field single boolean
---@field effort integer
---@field constants table<any, cuda.Slot>
local Code = {}
Code.__index = Code

---The rows of LC_LOOP_STEPS, by name.
---@type table<string, { number: integer, kind: string, writes: boolean, expression: string }>
Code.KINDS = {}
for place, line in ipairs((select(2, core.loop_tables()))) do
  local name, kind, writes, expression = line:match "^(%S+) ?(%S*) ?(%S*) ?(.*)"
  Code.KINDS[name] = {
    number = place - 1, kind = kind, writes = writes == "true", expression = expression,
  }
end

local TRUE, FALSE = { kind = "B", constant = true }, { kind = "B", constant = false }
Code.TRUE, Code.FALSE = TRUE, FALSE

---The steps that the next one does not follow.
Code.ENDS = { jump = true, stop = true, fail = true, refuse = true }

---@param steps cuda.Step[]
---@return table<cuda.Step, cuda.Step[]>
function Code.predecessors(steps)
  local before = {}
  for _, step in ipairs(steps) do
    before[step] = {}
  end
  for place, step in ipairs(steps) do
    for _, later in pairs { step.target, not Code.ENDS[step.name] and steps[place + 1] or nil } do
      table.insert(before[later], step)
    end
  end
  return before
end

-- Inlining, and going over loops until their types settle, could otherwise take for ever.
local MOST_EFFORT = 1000000
Code.TOO_LONG =
  "is too long, with all its calls written out; split it, or loop in place of repeating"

---@param single boolean
---@return cuda.Code
function Code.new(single)
  return setmetatable({ steps = {}, single = single, effort = 0, constants = {} }, Code)
end

---Ends the block that is being translated. A later visit, with wider types, may get further.
---@param complaint string a format, which goes on from "the function"
---@param ... any
function Code:refuse(complaint, ...)
  error { name = "refuse", place = self.place, complaint = complaint:format(...) }
end

---Ends the whole translation.
---@param complaint string
function Code:give_up(complaint)
  error { is_final = true, place = self.place, complaint = complaint }
end

---@param effort integer
function Code:spend(effort)
  self.effort = self.effort + effort
  if self.effort > MOST_EFFORT then
    self:give_up(Code.TOO_LONG)
  end
end

---@param step cuda.Step
---@return cuda.Step
function Code:add(step)
  step.place, self.steps[#self.steps + 1] = self.place, step
  return step
end

---@param name string
---@param ... cuda.Slot
---@return cuda.Slot
function Code:emit(name, ...)
  local step = self:add { name = name, result = { kind = Code.KINDS[name].kind }, ... }
  local is_uniform = true
  for _, slot in ipairs(step) do
    is_uniform = is_uniform and (slot.is_uniform or slot.constant ~= nil)
  end
  step.result.is_uniform = is_uniform
  return step.result
end

---@param value number
---@return cuda.Slot
function Code:number(value)
  local is_float = math.type(value) == "float"
  local format = is_float and (self.single and "f" or "d") or "j"
  local bytes = format:pack(value)
  local key, rounded = format .. bytes, format:unpack(bytes)
  self.constants[key] = self.constants[key] or {
    kind = is_float and "R" or "I", constant = rounded,
  }
  return self.constants[key]
end

---What stands in a slot of that kind where no path uses it.
---@param kind string
---@return cuda.Slot
function Code:nothing(kind)
  self.constants[kind] = self.constants[kind] or {
    kind = kind, constant = kind == "R" and 0.0 or 0,
  }
  return self.constants[kind]
end

---@param slot cuda.Slot an integer or a real number
---@return cuda.Slot
function Code:real(slot)
  if slot.kind == "R" then
    return slot
  end
  local is_exact = slot.constant and math.abs(slot.constant + 0.0) <= 2 ^ 53
  return is_exact and self:number(slot.constant + 0.0) or self:emit("real", slot)
end

---@return cuda.Slot
function Code:negation(a)
  return a == TRUE and FALSE or a == FALSE and TRUE or self:emit("negation", a)
end

---@return cuda.Slot
function Code:both(a, b)
  return (a == FALSE or b == TRUE) and a or (b == FALSE or a == TRUE) and b
    or self:emit("both", a, b)
end

---@return cuda.Slot
function Code:either(a, b)
  return (a == TRUE or b == FALSE) and a or (b == TRUE or a == FALSE) and b
    or self:emit("either", a, b)
end

---@return cuda.Slot
function Code:same(a, b)
  if a.constant ~= nil then
    a, b = b, a
  end
  return b == TRUE and a or b == FALSE and self:negation(a) or self:emit("same", a, b)
end

local CHOICES = { I = "ichoose", R = "choose", B = "bchoose" }

---@param condition cuda.Slot
---@param a cuda.Slot the result where that holds
---@param b cuda.Slot
---@return cuda.Slot
function Code:choose(condition, a, b)
  return (condition == TRUE or a == b) and a or condition == FALSE and b
    or a == TRUE and b == FALSE and condition or self:emit(CHOICES[a.kind], condition, a, b)
end

---A step that ends the call with an error.
---@param cause string one of LC_CAUSES
---@param index cuda.Slot?
---@param bound cuda.Slot?
---@param blamed cuda.Place? by default, the step's own
---@return cuda.Step
function Code:failure(cause, index, bound, blamed)
  local zero, place = self:number(0), blamed or self.place
  local error_site = self:number(core.error_site(cause, place.chunk, place.line or 0))
  return { name = "fail", place = self.place, error_site, index or zero, bound or zero }
end

---Ends the call with an error, unless the condition holds.
---@param condition cuda.Slot
---@param ... any as for `failure`
---@return cuda.Step? test
function Code:check(condition, ...)
  return condition ~= TRUE
    and self:add { name = "test", result = { kind = "B" }, failure = self:failure(...), condition }
    or nil
end

return Code
