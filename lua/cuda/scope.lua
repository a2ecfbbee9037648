-- cuda.scope. The binding adds each new array to the set that `scopes` has for its thread.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local tables = require "cuda.internal.tables"

local WEAK_KEYS = { __mode = "k" }
local MAY_HOLD_ARRAYS = { table = true, userdata = true }
local scopes ---@type table<thread, table<userdata, true>?>

---@class (private) cuda.Scope
---@field thread thread
---@field made table<userdata, true>
---@field outer? table<userdata, true>
local Scope = {}

function Scope:__close()
  scopes[self.thread] = self.outer
  for array in pairs(self.made) do
    core.close(array)
  end
end

-- Moves the arrays that can be reached from the results out to the enclosing scope.
---@param scope cuda.Scope
---@return any ...
local function keep(scope, ...)
  local made, outer = scope.made, scope.outer
  local waiting, seen = { next(made) and { ... } }, {}
  local function visit(value)
    if made[value] then
      made[value] = nil
      if outer then
        outer[value] = true
      end
    elseif not seen[value] then
      seen[value] = true
      if type(value) == "table" then
        waiting[#waiting + 1] = value
        waiting[#waiting + 1] = tables.private[value]
      elseif core.public.type(value) == "graph" then
        waiting[#waiting + 1] = core.graph_results(value)
      end
    end
  end
  while waiting[1] do
    for key, value in next, table.remove(waiting) do
      if MAY_HOLD_ARRAYS[type(key)] then
        visit(key)
      end
      if MAY_HOLD_ARRAYS[type(value)] then
        visit(value)
      end
    end
  end
  return ...
end

define.plain("cuda.scope(fn: callable, ...: any)", function(fn, ...)
  scopes = scopes or setmetatable(core.scopes(), WEAK_KEYS)
  local thread, made = core.running(), setmetatable({}, WEAK_KEYS)
  local scope <close> =
    setmetatable({ thread = thread, made = made, outer = scopes[thread] }, Scope)
  scopes[thread] = made
  return keep(scope, fn(...))
end)
