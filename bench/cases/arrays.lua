-- Filling and adding.
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

---@param results bench.Results
return function(results)
  local large, small = work.sizes.large, work.sizes.small
  local a, b, out = work.random(large), work.random(large), work.random(large)
  results:versus_peers("fill, large", 1 / 1.02, measure.seconds(function()
    out:fill(7)
  end))
  results:versus_peers("add into out, large", 1 / 1.02, measure.seconds(function()
    a:add(b, out)
  end))

  local x, y = work.random(small), work.random(small)
  results:versus_peers("a + b, small", 15, measure.seconds(function()
    return x + y
  end))
end
