-- Logistic regression, with the samples shared out among the ranks. Any number of them that divides
-- the samples gives the same weights, within rounding. docs/distributed.md shows how to start them.
local cuda = require "cuda"

local SAMPLES, FEATURES, STEPS, RATE = 6720, 8, 100, 2

local c <close> = cuda.communicator()

-- Every rank draws the same data, and keeps its own part.
cuda.randomseed(1)
local share = SAMPLES // c.size
local samples = cuda.randn({ SAMPLES, FEATURES }, "float32")
local x = samples:slice((c.rank - 1) * share + 1, c.rank * share)
local labels = x:matmul(cuda.linspace(-1, 1, FEATURES, "float32")):gt(0):astype "float32"

local gradient = cuda.grad(function(weights)
  local scores = x:matmul(weights)
  return (scores:logaddexp(0) - labels * scores):mean {}
end)

local weights = cuda.zeros(FEATURES, "float32")
for _ = 1, STEPS do
  weights = weights - RATE * c:all_reduce((gradient(weights)), "mean")
end

local right = x:matmul(weights):gt(0):eq(labels:gt(0)):sum { keep = true }
local accuracy = c:all_reduce(right):item() / (share * c.size)
if c.rank == 1 then
  print(("accuracy: %.3f"):format(accuracy))
  print("weights:" .. (" %.4f"):rep(FEATURES):format(table.unpack(weights:totable())))
end
