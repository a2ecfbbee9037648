-- Statistics, searching and halves.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local LEVEL = 0.95
local ROW, BINS = 1024, 256

local function computing(results)
  local time = measure.comparer(results)
  local n = work.sizes.medium
  local distinct, values = n // 64, work.random(n)
  local rows, keys = values:reshape { -1, ROW }, cuda.randint(1, distinct, n)
  time("var by row", LEVEL, cuda.var, rows, 2)
  time("softmax by row", LEVEL, cuda.softmax, rows)
  time("top 10 by row", 3, cuda.topk, rows, 10)
  time("median", LEVEL, cuda.median, values)
  time("unique_counts", LEVEL, cuda.unique_counts, keys)
  time("unique_counts, far apart", nil, cuda.unique_counts, keys * 1000003)
  time("bincount", LEVEL, cuda.bincount, keys, distinct)
  time("histogram", LEVEL, cuda.histogram, values, BINS, { low = 0, high = 1 })
  time("searchsorted", LEVEL, cuda.searchsorted, work.random(distinct):sort(), values)

  local function halves()
    return cuda.random(work.sizes.large, "float16")
  end
  time("float16 add, large", 0.97, cuda.add, halves(), halves(), halves())
end

---@param results bench.Results
return function(results)
  cuda.scope(computing, results)
end
