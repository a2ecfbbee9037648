-- Waiting for a device without blocking an event loop.
local check = require "cuda.check"
local core = require "cuda.core"

local cuda = core.public

local waiter = nil ---@type function?

core.methods.event.events = "r" -- for cqueues.poll, with `pollfd`

---@param fn function?
---@return function? previous
function cuda.set_waiter(fn)
  if fn ~= nil and type(fn) ~= "function" then
    check.refuse("set_waiter", 1, fn, "function or nil")
  end
  local previous = waiter
  waiter = fn
  return previous
end

-- The arrays in which values are on their way, however the wait ends.
local Parcels = {}

function Parcels:__close()
  for _, parcel in ipairs(self) do
    core.close(parcel)
  end
end

---@param ... cuda.Any
---@return any ...
function cuda.await(...)
  local arrays, is_jagged = table.pack(...), {}
  for i = 1, arrays.n do
    is_jagged[i] = cuda.type(arrays[i]) == "jagged"
    if not is_jagged[i] and cuda.type(arrays[i]) ~= "array" then
      check.refuse("await", i, arrays[i], "array")
    end
  end
  core.check_not_recording "await"
  local parcels <close> = setmetatable({}, Parcels)
  for i, array in ipairs(arrays) do
    parcels[#parcels + 1] = core.send_for(is_jagged[i] and array.values or array)
    parcels[#parcels + 1] = is_jagged[i] and core.send_for(array.offsets) or nil
  end

  local event <close> = cuda.event()
  while not event:ready() and core.can_yield() do
    (waiter or core.yield)(event)
  end
  event:wait()

  local copies, place = {}, 1
  for i = 1, arrays.n do
    copies[i] = core.collect(parcels[place])
    if is_jagged[i] then
      copies[i] = cuda.from_offsets(copies[i], core.collect(parcels[place + 1]))
    end
    place = place + (is_jagged[i] and 2 or 1)
  end
  return table.unpack(copies)
end
