-- Reductions, broadcasting, scans, sorting, gathering, random numbers and matrix products.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local LEVEL = 1 / 1.05

---@param results bench.Results
return function(results)
  local sizes = work.sizes
  local function time(name, target, operation, a, b, out)
    results:versus_peers(name, target, measure.seconds(function()
      return operation(a, b, out)
    end))
  end

  time("sum to a number, small", 2, cuda.sum, work.random(sizes.small))
  time("sum to a number, large", 1.1, cuda.sum, work.random(sizes.large))

  local side = sizes.side
  local matrix, out = work.random(side, side), work.random(side, side)
  time("matrix + row", 1.3, cuda.add, matrix, work.random(side), out)
  time("matrix + transposed matrix", 2, cuda.add, matrix, work.random(side, side):transpose(), out)
  time("sum over axis 1", LEVEL, cuda.sum, matrix, 1)
  time("sum over axis 2", LEVEL, cuda.sum, matrix, 2)

  local n = sizes.medium
  local values = work.random(n)
  time("cumsum, medium", LEVEL, values.cumsum, values)
  time("sort, medium", LEVEL, values.sort, values)
  local indices = (cuda.random(n) * n):astype "int64" + 1
  time("take, medium", LEVEL, values.take, values, indices, work.random(n))
  time("random, large", LEVEL, cuda.random, sizes.large, "float32")

  local m = sizes.matmul
  time("matmul", LEVEL, cuda.matmul, work.random(m, m), work.random(m, m), work.random(m, m))
end
