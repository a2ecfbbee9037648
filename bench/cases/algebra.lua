-- Linear algebra, Fourier transforms and convolution.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local LEVEL, SYSTEMS = 0.95, 10000

local function compare(results)
  local time = measure.comparer(results)
  local linalg, n, grid = cuda.linalg, work.sizes.matmul // 2, work.sizes.grid
  local a = cuda.randn({ n, n }, "float32")
  local definite = a:matmul(a:transpose()) + n * cuda.eye(n, "float32")
  time("solve", LEVEL, linalg.solve, a, work.random(n))
  time("cholesky", LEVEL, linalg.cholesky, definite)
  time("eigh", LEVEL, linalg.eigh, definite)
  time("svd", LEVEL, linalg.svd, a)
  local systems = work.random(SYSTEMS, 8, 8) + 8 * cuda.eye(8, "float32")
  time("10,000 solves of 8 x 8", LEVEL, linalg.solve, systems, work.random(SYSTEMS, 8, 1))

  local signal = work.random(grid * grid):astype "complex64"
  time("fft", LEVEL, cuda.fft.fft, signal)
  time("fft of a grid", LEVEL, cuda.fft.fftn, signal:reshape { grid, grid })

  local shape = { 64, n // 2, n // 2 }
  local left, right = cuda.randn(shape, "float16"), cuda.randn(shape, "float16")
  -- With no second of warming, which would meet the GPU's power limit on our side alone.
  results:versus_peers("float16 matmul, batched", LEVEL, measure.seconds(function()
    return left:matmul(right)
  end))
  time("7 x 7 convolution", 1.5, cuda.convolve, work.random(grid, grid), work.random(7, 7),
    { mode = "same" })
end

---@param results bench.Results
return function(results)
  cuda.scope(compare, results)
end
