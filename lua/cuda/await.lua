-- Waiting for a device without blocking an event loop.
local core = require "cuda.core"
local define = require "cuda.internal.define"

local cuda = core.public

local waiter = nil ---@type function?

core.methods.event.events = "r" -- for cqueues.poll, with `pollfd`

define.plain("cuda.set_waiter(fn?: function)", function(fn)
  local previous = waiter
  waiter = fn
  return previous
end)

-- The arrays in which values are on their way, however the wait ends.
local Transfers = {}

function Transfers:__close()
  for _, transfer in ipairs(self) do
    core.close(transfer)
  end
end

define.plain("cuda.await(...: array)", function(...)
  local arrays, is_jagged = table.pack(...), {}
  for i = 1, arrays.n do
    is_jagged[i] = cuda.type(arrays[i]) == "jagged"
  end
  core.refuse_recording "await"
  local transfers <close> = setmetatable({}, Transfers)
  for i, array in ipairs(arrays) do
    transfers[#transfers + 1] = core.send_for(is_jagged[i] and array.values or array)
    transfers[#transfers + 1] = is_jagged[i] and core.send_for(array.offsets) or nil
  end

  local event <close> = cuda.event()
  while not event:ready() and core.can_yield() do
    (waiter or core.yield)(event)
  end
  event:wait()

  local copies, place = {}, 1
  for i = 1, arrays.n do
    copies[i] = core.collect(transfers[place])
    if is_jagged[i] then
      copies[i] = cuda.from_offsets(copies[i], core.collect(transfers[place + 1]))
    end
    place = place + (is_jagged[i] and 2 or 1)
  end
  return table.unpack(copies)
end)
