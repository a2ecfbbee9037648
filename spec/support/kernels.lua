-- Kernels that are written as text, and the plain loop that is their oracle.
local assert = require "luassert"
local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"

local kernels = {}

-- The body begins at k.lua:2. It sees those globals, and Lua's own.
function kernels.load(body, globals)
  local source = "return function(i)\n" .. body .. "\nend"
  return assert(load(source, "=k.lua", "t", setmetatable(globals, { __index = _G })))()
end

-- Asserts that the kernel leaves in `out` what the plain loop does.
function kernels.compare(body, count, globals)
  local out = cuda.zeros(count)
  globals.out = out:totable()
  local expected, fn = globals.out, kernels.load(body, globals)
  for i = 1, count do fn(i) end
  globals.out = out
  cuda.parallel_for(count, fn)
  assert.same(expected, out:totable(), body)
end

-- Asserts that one call is queued, and that the next wait raises exactly that.
function kernels.fails(body, globals, message)
  cuda.parallel_for(1, kernels.load(body, globals))
  assert.equal(message, support.raises(message, cuda.synchronize):sub(-#message), body)
end

function kernels.is_refused(body, globals, complaint)
  local message = support.raises(complaint, cuda.parallel_for, 1, kernels.load(body, globals))
  assert.matches("k.lua:2: the function ", message, 1, true)
end

function kernels.translations()
  local count = 0
  for _, list in pairs((core.loop_tables())) do count = count + #list end
  return count
end

return kernels
