-- What busted does around every spec. One that ends with more device buffers than it began with
-- fails, and one that stops at a library which this machine lacks is pending.
local busted = require "busted"
local cuda = require "cuda"
local support = require "spec.support"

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

busted.subscribe({ "test", "start" }, function(spec)
  local run = spec.run
  function spec.run()
    local ok, failure = pcall(run)
    local library = not ok and support.missing_library(failure)
    if library then
      spec.name = ("%s (needs %s)"):format(spec.name, library)
      spec.env.pending(library)
    end
    return ok or error(failure, 0)
  end
  return nil, true
end)
