-- What the specs of fusion share: deferred work has to give what eager work does, for less.
local assert = require "luassert"
local busted = require "busted"
local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

local fusion = {}

fusion.SIDE = 256 -- too large to share a launch

function fusion.random(...) return cuda.random({ ... }, "float32") end

function fusion.eagerly(fn, ...)
  local _ <close> = support.mode "eager"
  return fn(...)
end

-- `passes` is the traffic, in arrays as large as the input. The result has to be the eager one.
function fusion.takes(launches, passes, fn, input)
  local a, result = input or fusion.random(fusion.SIDE, fusion.SIDE), nil
  local spent = costs(function() result = fn(a) end)
  assert.equal(launches, spent.launches)
  assert.near(passes, spent.bytes / a.nbytes, 0.1)
  assert.is_true(result:tobytes() == fusion.eagerly(fn, a):tobytes())
end

-- `run` gives what a seed's script sees.
function fusion.agrees_with_eager(run, seeds)
  local function compare(mode, count)
    for seed = 1, count do
      local expected = fusion.eagerly(run, seed)
      local _ <close> = support.mode(mode)
      assert.is_true(run(seed) == expected, seed)
    end
  end

  busted.it("gives what it gives eagerly", function() compare("automatic", seeds) end)
  support.it_on_delayed("does so stepwise", function()
    local _ <close> = support.lagging()
    compare("automatic", seeds // 5)
  end)
  support.it_on_gpu("does so interpreted", function() compare("interpreted", seeds // 5) end)
  support.it_on_gpu("does so compiled", function() compare("compiled", seeds // 50) end)
end

return fusion
