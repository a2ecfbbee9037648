-- Fit a logistic regression to a .npy file by gradient descent.
--
--   lua5.4 logistic_regression.lua [data.npy]
--
-- The file holds a matrix with a row for each sample: its features, then a label of 0 or 1.
-- With no file, one is made from known weights, which the fit must find again.
local cuda = require "cuda"

local STEPS = 300
local TRUE_WEIGHTS = { 2, -1, 0.5, 0 }

local function load_made_up_data()
  cuda.randomseed(1)
  local features = cuda.randn { 10000, #TRUE_WEIGHTS }
  local chance = features:matmul(cuda.array(TRUE_WEIGHTS)):sigmoid()
  local labels = cuda.random(#features):lt(chance):astype "float64"

  local path = os.tmpname()
  assert(cuda.save(path, cuda.concat({ features, labels:reshape { -1, 1 } }, 2)))
  local data = cuda.load(path)
  os.remove(path)
  return data
end

local data = (arg[1] and assert(cuda.load(arg[1])) or load_made_up_data()):astype "float64"
assert(data.ndim == 2 and #data > 0 and data.shape[2] > 1, "expected a matrix of samples")
assert(data:abs():max() < math.huge, "the data must hold no NaN or infinity")
local features, labels = data[{ {}, { 1, -2 } }], data[{ {}, -1 }]
assert((labels:eq(0) | labels:eq(1)):all(), "the last column must hold only 0 and 1")

-- With every feature on the same scale, one step size suits any data.
local varies = features:max(1):gt(features:min(1))
local centred = cuda.where(varies, features - features:mean(1), 0)
local scale = cuda.where(varies, (centred * centred):mean(1):sqrt(), 1)
local x = centred / scale
local rate = 4 / x.shape[2]

local gradient = cuda.grad(function(p)
  local scores = x:matmul(p.weights) + p.bias
  return (scores:logaddexp(0) - labels * scores):mean {}
end)

local weights, bias = cuda.zeros(x.shape[2]), cuda.zeros {}
for _ = 1, STEPS do
  local g = gradient { weights = weights, bias = bias }
  weights, bias = weights - rate * g.weights, bias - rate * g.bias
end

local accuracy = (cuda.matmul(x, weights) + bias):gt(0):eq(labels:eq(1)):mean()
print(("%.1f%% of %d samples are classified correctly, with weights"):format(100 * accuracy, #x))
print(weights / scale)

if not arg[1] then
  assert(cuda.allclose(weights / scale, cuda.array(TRUE_WEIGHTS), { atol = 0.15 }))
  print("The data was made with " .. table.concat(TRUE_WEIGHTS, ", "))
end
