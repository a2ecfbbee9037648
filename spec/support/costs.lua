-- What a piece of work adds to cuda.counters().
local cuda = require "cuda"

-- The collector is stopped meanwhile, so that no figure depends on it.
return function(fn, ...)
  cuda.synchronize()
  collectgarbage "stop"
  local before = cuda.counters()
  local ok, message = pcall(fn, ...)
  collectgarbage "restart"
  assert(ok, message)
  cuda.synchronize()
  local costs = cuda.counters()
  for name, count in pairs(before) do costs[name] = costs[name] - count end
  costs.waits = costs.waits - 1
  return costs
end
