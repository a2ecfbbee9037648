-- Find the centres of five clouds of points with k-means.
local cuda = require "cuda"

local POINTS, SPREAD = 20000, 0.5
local truth = cuda.array({ { 0, 0 }, { 6, 1 }, { -5, 4 }, { 2, 7 }, { -3, -6 } }, "float32")
local k, dimensions = table.unpack(truth.shape)

cuda.randomseed(1)
local noise = SPREAD * cuda.randn({ POINTS, dimensions }, "float32")
local points = truth:take(cuda.range(1, POINTS) % k + 1) + noise

-- The squared distance from each of `a` to each of `b`, as a matrix.
local function distances(a, b)
  local difference = a:reshape { #a, 1, dimensions } - b
  return (difference * difference):sum(3)
end

-- Start each centre at the point that is farthest from the centres before it.
local centres = points:slice(1, k):copy()
for i = 2, k do
  centres[i]:set(points[distances(points, centres:slice(1, i - 1)):min(2):argmax()])
end

for round = 1, 100 do
  local nearest = distances(points, centres):argmin(2)
  local sums = cuda.zeros(centres.shape, "float32"):put(nearest, points, "add")
  local counts = cuda.zeros({ k, 1 }, "float32"):put(nearest, 1, "add")
  local previous = centres
  centres = sums / counts
  if cuda.allclose(centres, previous, { atol = 1e-3 }) then
    print(("Settled after %d rounds on these centres:"):format(round))
    break
  end
end
print(centres)

local miss = math.sqrt(distances(truth, centres):min(2):max())
print(("Every true centre is within %.3f of one of them."):format(miss))
assert(miss < SPREAD / 10)
