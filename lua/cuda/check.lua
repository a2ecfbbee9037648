-- Argument checks for the functions written in Lua. They fail as those written in C do.
local core = require "cuda.core"

local check = {}

---@param condition any
---@param name string? the public function
---@param position integer
---@param cause string
function check.that(condition, name, position, cause)
  if not condition then
    core.refuse(name, position, cause)
  end
end

---@param name string? nil for the composed operation that is running
---@param position integer
---@param value any
---@param wanted string
function check.refuse(name, position, value, wanted)
  local kind = core.public.type(value) or type(value)
  local found = kind == "freed" and "something that was freed" or kind
  core.refuse(name, position, ("%s expected, got %s"):format(wanted, found))
end

---@param name string?
---@param position integer
---@param value any
function check.text(name, position, value)
  if type(value) ~= "string" then
    check.refuse(name, position, value, "string")
  end
  check.that(not value:find("\0", 1, true), name, position, "string contains a zero byte")
end

---@param name string
---@param position integer
---@param value any
function check.callable(name, position, value)
  local kind = core.public.type(value) or type(value)
  if kind ~= "function" and kind ~= "fused" and kind ~= "graph" then
    check.refuse(name, position, value, "function")
  end
end

return check
