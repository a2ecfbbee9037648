-- Runs a finalizer at each allocation of each public call in turn. It makes every allocation a
-- full collection, which is quick only on a small heap, so it wants a process of its own.
local calls = require "spec.support.calls"
local cuda = require "cuda"

-- Frees the operands, empties the tables, and reuses the memory and the staging area.
local function sabotage(arguments)
  for _, argument in ipairs(arguments) do
    if type(argument) == "table" then
      sabotage(argument)
      for key in pairs(argument) do
        argument[key] = nil
      end
    elseif cuda.type(argument) and cuda.type(argument) ~= "kernel" then
      pcall(getmetatable(argument).__close, argument)
    end
  end
end

local function meddle()
  cuda.array({ -7, -7, -7 }, "float32"):totable()
  cuda.trim()
end

local countdown, victims

-- Each of these finalizers sets up the next, so one runs in every collection.
local tripwire = {}
function tripwire.__gc()
  if not tripwire.stopped then
    setmetatable({}, tripwire)
  end
  countdown = countdown and countdown - 1
  if countdown == 0 then
    sabotage(victims)
    pcall(meddle)
  end
end

-- Returns whether the call lasted for `n` collections.
local function interrupt(call, n)
  victims = call.arguments()
  countdown = n
  collectgarbage "restart"
  local ok, result = pcall(call.fn, table.unpack(victims))
  collectgarbage "stop"
  local reached = countdown <= 0
  countdown = nil
  cuda.set_memory_limit(nil)
  assert(ok or reached, result)
  local kind = cuda.type(result)
  local text = (kind == "array" or kind == "jagged") and tostring(result) or ""
  local uninitialised = call.name == "cuda.alloc" or call.name == "cuda.pinned"
  assert(uninitialised or not text:find "%-7%.?0?%s+%-7", call.name .. " read reused memory")
  return reached
end

-- Returns how many calls were interrupted, and how many buffers were left over.
return function()
  local valid, interrupted = calls.valid(), 0
  collectgarbage("incremental", 1, 1000, 40)
  for name, value in pairs(_VERSION == "Lua 5.4" and {} or { pause = 1, stepmul = 0 }) do
    collectgarbage("param", name, value)
  end
  collectgarbage()
  collectgarbage "stop"
  setmetatable({}, tripwire)
  for _, call in ipairs(valid) do
    -- Calls that format text allocate far more often than they touch their operands, and `help`,
    -- which goes through all the annotations, touches no array.
    for n = 1, call.name == "cuda.help" and 0 or 12 do
      if not interrupt(call, n) then
        break
      end
      interrupted = interrupted + 1
    end
  end
  tripwire.stopped, victims = true, nil
  calls.release()
  collectgarbage()
  collectgarbage()
  cuda.synchronize()
  return interrupted, cuda.memory().buffers
end
