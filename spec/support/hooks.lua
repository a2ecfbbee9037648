-- A busted helper that fails any spec that ends with more device buffers than it began with.
local busted = require "busted"
local cuda = require "cuda"

local function buffers()
  -- The second pass takes what finalizers let go of in the first.
  collectgarbage()
  collectgarbage()
  return cuda.memory().buffers
end

local before

busted.before_each(function()
  before = buffers()
end)

busted.after_each(function()
  cuda.set_memory_limit(nil)
  cuda.synchronize()
  local leaked = buffers() - before
  assert(leaked <= 0, ("the spec leaked %d buffers"):format(leaked))
end)
