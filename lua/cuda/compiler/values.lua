-- What is known of a Lua value at a place in the function, and what becomes of it where paths meet.
local Code = require "cuda.compiler.code"

local TRUE, FALSE = Code.TRUE, Code.FALSE

---Two booleans tell nil, false, true and anything else apart, and are constants wherever only one
---of these is possible. The form says what "anything else" would be, and lists its slots.
---@class (private) cuda.Known
---@field truth cuda.Slot it is neither nil nor false
---@field boolean cuda.Slot
---@field form any "integer", "float", "number" for either, "mixed", a cuda.Layout, a cuda.Input,
---a shape's form, or nil for nothing else
---@field low number? with `high`, bounds on it where it is an integer, if floats hold all between
---@field high number?
---@field text string? of a string, whose form is "string"
---@field sources table<cuda.Input, true>? the arrays that it may be part of
---@field read table[]? if it was read from an array, the checks of which one fails where it is nil
---@field up_to cuda.Slot? it is an index from 1 to this, and so needs no check
---@field name string?
---@field [integer] cuda.Slot

local values = {}

values.NIL = { truth = FALSE, boolean = FALSE }

---@param form any
---@param ... cuda.Slot
---@return cuda.Known
function values.of(form, ...)
  return { truth = TRUE, boolean = FALSE, form = form, ... }
end

---@param slot cuda.Slot
---@return cuda.Known
function values.of_slot(slot)
  return slot.kind == "B" and { truth = slot, boolean = TRUE }
    or values.of(slot.kind == "I" and "integer" or "float", slot)
end

---Gives a new number those bounds, if they are of use.
---@param code cuda.Code
---@param number cuda.Known
---@param low number?
---@param high number?
---@return cuda.Known
function values.bounded(code, number, low, high)
  local limit = code.single and 2 ^ 24 or 2 ^ 52
  if low and number.form ~= "float" and -limit <= low and high <= limit then
    number.low, number.high = low + 0.0, high + 0.0
  end
  return number
end

---The bounds that hold for the integers among them all, if there are any.
---@param list cuda.Known[]
---@return number? low, number? high
function values.bounds(list)
  local low, high = nil, nil
  for _, value in ipairs(list) do
    if value.low then
      low, high = math.min(low or math.huge, value.low), math.max(high or -math.huge, value.high)
    elseif value.form == "integer" or value.form == "number" then
      return nil, nil
    end
  end
  return low, high
end

---@param code cuda.Code
---@param constant any
---@return cuda.Known
function values.of_constant(code, constant)
  if type(constant) == "string" then
    return { truth = TRUE, boolean = FALSE, form = "string", text = constant }
  elseif type(constant) == "boolean" then
    return values.of_slot(constant and TRUE or FALSE)
  end
  return constant
    and values.bounded(code, values.of_slot(code:number(constant)), constant, constant)
    or values.NIL
end

---@param value cuda.Known
---@return boolean
function values.is_number(value)
  return value.form == "integer" or value.form == "float" or value.form == "number"
end

---The number that it is sure to be, if there is one.
---@param value cuda.Known
---@return number?
function values.constant_number(value)
  local is_sure = value.truth == TRUE and value.boolean == FALSE
  return is_sure and (value.form == "integer" or value.form == "float") and value[1].constant or nil
end

---@param value cuda.Known
---@return string
function values.describe(value)
  local form = value.form
  local what = type(form) == "table" and form.what
    or form == "mixed"
      and "a value that has different types, functions or tables on different paths"
    or form and (form == "string" and "a string" or "a number")
    or value.boolean == FALSE and "nil"
    or "a boolean"
  return value.name and ("%s (%s)"):format(what, value.name) or what
end

---The same value, on a path where it is known to be true or false.
---@param value cuda.Known
---@param truth boolean
---@return cuda.Known
function values.narrowed(value, truth)
  if not truth then
    return { truth = FALSE, boolean = value.boolean, name = value.name }
  end
  local copy = table.move(value, 1, #value, 1, values.of(value.form))
  copy.boolean, copy.text, copy.sources = value.form and value.boolean or TRUE, value.text,
    value.sources
  copy.name, copy.low, copy.high = value.name, value.low, value.high
  return copy
end

---Whether it is neither nil nor a boolean.
---@param code cuda.Code
---@param value cuda.Known
---@return cuda.Slot
function values.is_present(code, value)
  return value.form and code:both(value.truth, code:negation(value.boolean)) or FALSE
end

---Whether it is sure to be nil.
---@param value cuda.Known
---@return boolean
function values.is_absent(value)
  return value.truth == FALSE and value.boolean == FALSE
end

---@param code cuda.Code
---@param value cuda.Known
---@return cuda.Slot
function values.is_not_nil(code, value)
  return code:either(value.truth, value.boolean)
end

---Ends the call with an error unless the condition holds, which it does not where the value is nil.
---@param code cuda.Code
---@param value cuda.Known
---@param condition cuda.Slot
---@param cause string unless a read from an array is at fault
function values.check(code, value, condition, cause)
  local checks = value.read or { { condition, cause } }
  for place, check in ipairs(checks) do
    code:check(place == #checks and condition or check[1], table.unpack(check, 2))
  end
end

---Ends the call with an error where the value is nil or a boolean.
---@param code cuda.Code
---@param value cuda.Known
---@param cause string
function values.demand(code, value, cause)
  values.check(code, value, values.is_present(code, value), cause)
end

---Refuses a use of the value. For nil or a boolean, `guards` may make that a failure of the call.
---@param code cuda.Code
---@param value cuda.Known
---@param cause string of that failure
---@param complaint string a format, for the value
function values.refuse(code, value, cause, complaint)
  error {
    name = "refuse", place = code.place, complaint = complaint:format(values.describe(value)),
    instead = not value.form and code:failure(cause) or nil,
  }
end

-- A value whose form and kinds of slots serve for them all.
---@param code cuda.Code
---@param list cuda.Known[]
---@return cuda.Known
local function widest(code, list)
  local best = values.NIL
  for _, value in ipairs(list) do
    if not best.form then
      best = value
    elseif value.form and (value.form ~= best.form or value.text ~= best.text) then
      if not (values.is_number(value) and values.is_number(best)) then
        return values.of "mixed"
      end
      best = values.of("number", code:nothing "R", code:nothing "I", FALSE)
    end
  end
  return best
end

---The slot that a value has for a part of a merged one, which may yet need converting.
---@param code cuda.Code
---@param value cuda.Known
---@param form any of the merged one
---@param part string|integer
---@param kind string
---@return cuda.Slot
function values.part(code, value, form, part, kind)
  if form == "number" and value.form == "integer" and (part == 2 or part == 3) then
    return part == 2 and value[1] or TRUE
  end
  return value[part] or kind == "B" and FALSE or code:nothing(kind)
end

---Where the paths differ in a slot, the result has one of its own, which each path is to fill.
---@param code cuda.Code
---@param list cuda.Known[]
---@param own fun(part: string|integer, kind: string): cuda.Slot
---@return cuda.Known
function values.merge(code, list, own)
  local model = widest(code, list)
  local merged = {
    form = model.form, text = model.text, name = model.name, sources = model.sources and {},
  }
  for part, kind in values.parts(model) do
    local slot = model[part]
    for _, value in ipairs(list) do
      slot = values.part(code, value, model.form, part, kind) == slot and slot or own(part, kind)
    end
    merged[part] = slot
  end
  if values.is_number(merged) then
    merged.low, merged.high = values.bounds(list)
  end
  merged.read, merged.up_to = list[1].read, list[1].up_to
  for _, value in ipairs(list) do
    merged.read = value.read == merged.read and merged.read or nil
    merged.up_to = value.up_to == merged.up_to and merged.up_to or nil
    for source in pairs(merged.sources and value.sources or {}) do
      merged.sources[source] = true
    end
  end
  return merged
end

---Goes through the keys of a value's slots, with the kind of each.
---@param value cuda.Known
---@return fun(): (part: any, kind: string?)
function values.parts(value)
  local place = -2
  return function()
    place = place + 1
    local part = place == -1 and "truth" or place == 0 and "boolean" or place
    return value[part] and part, value[part] and value[part].kind
  end
end

---Gives up bounds that grow from one turn of a loop to the next, so that it settles.
---@param old cuda.Known
---@param new cuda.Known
function values.widen(old, new)
  if old.form == new.form and (old.low ~= new.low or old.high ~= new.high) then
    new.low, new.high = nil, nil
  end
end

---Whether a merged value is still as it was before the latest path joined.
---@param old cuda.Known
---@param new cuda.Known
---@return boolean
function values.is_settled(old, new)
  for part in values.parts(new) do
    if old[part] ~= new[part] then
      return false
    end
  end
  for source in pairs(new.sources or {}) do
    if not (old.sources or {})[source] then
      return false
    end
  end
  return old.form == new.form and old.read == new.read and old.up_to == new.up_to
    and old.low == new.low and old.high == new.high
end

return values
