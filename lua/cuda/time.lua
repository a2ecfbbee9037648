-- cuda.time.
local core = require "cuda.core"
local define = require "cuda.internal.define"

local cuda = core.public

define.plain("cuda.time(fn: callable, ...: any)", function(fn, ...)
  cuda.synchronize()
  local start = core.now()
  local results = table.pack(fn(...))
  cuda.synchronize()
  return core.now() - start, table.unpack(results, 1, results.n)
end)
