-- `assert` and `error`, as typed code. The host keeps their messages, and a call reports a number.
local Code = require "cuda.compiler.code"
local core = require "cuda.core"
local values = require "cuda.compiler.values"

local NIL, NOWHERE = values.NIL, { chunk = "" }

local errors = {}

-- The number of a constant string, or of `default` on the paths that give none.
---@param code cuda.Code
---@param name string of the function
---@param message cuda.Known
---@param default string
---@return cuda.Slot
local function message_number(code, name, message, default)
  if not (message.text or values.is_absent(message)) then
    code:refuse("gives %s %s as its message; write a constant string", name,
      values.describe(message))
  end
  return code:choose(values.is_present(code, message),
    code:number(core.intern_message(message.text or default)),
    code:number(core.intern_message(default)))
end

---@type cuda.Builtin
function errors.assert(code, arguments)
  local value = arguments[1]
  if not value then
    code:refuse "calls assert with no value"
  elseif value.truth ~= Code.TRUE then
    local message = message_number(code, "assert", arguments[2] or NIL, "assertion failed!")
    if value.truth == Code.FALSE then
      code:add(code:failure("raised", message))
      return nil
    end
    code:check(value.truth, "raised", message).is_assert = true
    arguments[1] = values.narrowed(value, true)
  end
  return arguments
end

-- As in Lua, level 1 is the call of `error`, 2 the call of that function, and 0 no place.
---@param code cuda.Code
---@param level cuda.Known
---@return cuda.Place
local function place_at(code, level)
  local count = values.is_absent(level) and 1 or values.constant_number(level)
  if not (count and math.tointeger(count)) then
    code:refuse "gives error a level that is not a constant integer"
  end
  local place = count > 0 and code.place or nil
  while place and count > 1 do
    place, count = place.caller, count - 1
  end
  return place or NOWHERE
end

---@type cuda.Builtin
function errors.error(code, arguments)
  local message = message_number(code, "error", arguments[1] or NIL, "an error with no message")
  code:add(code:failure("raised", message, nil, place_at(code, arguments[2] or NIL)))
  return nil
end

return errors
