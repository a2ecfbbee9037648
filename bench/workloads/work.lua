-- The sizes and the data that the groups share. The peers are given the same sizes.
local cuda = require "cuda"

local work = {}

work.on_gpu = cuda.device():find "^cuda" ~= nil

work.sizes = work.on_gpu
    and { small = 1 << 10, medium = 1 << 26, large = 1 << 28, side = 16384, matmul = 4096,
      list = 10000000, rows = 100000, program = 1 << 24, grid = 4096, weights = 125000000 }
  or { small = 1 << 10, medium = 1 << 18, large = 1 << 22, side = 1024, matmul = 256,
    list = 1000000, rows = 10000, program = 1 << 20, grid = 1024, weights = 2500000 }

---Where the benchmark's programs are built and its results are written.
work.directory = (os.getenv "BUILD" or "build") .. "/bench"

---Uniform float32 numbers, in an array with the given dimensions.
---@param ... integer
function work.random(...)
  return cuda.random({ ... }, "float32")
end

---@param n integer
---@return number[]
function work.random_list(n)
  local list = {}
  for i = 1, n do
    list[i] = math.random()
  end
  return list
end

---The expression that is fused.
function work.formula(a, b, c)
  return cuda.tanh(a * b + c) * 0.5 + cuda.sqrt(a * a + b * b)
end

---Numbers from `low` to `high` that the peers can make too.
---@param seed integer
---@param low number
---@param high number
---@param ... integer the shape
---@return cuda.Array
function work.numbers(seed, low, high, ...)
  local count = 1
  for _, length in ipairs { ... } do
    count = count * length
  end
  local scattered = (cuda.range(1, count) * (7919 + 2 * seed) + seed) % 10007
  local values = (scattered * ((high - low) / 10007) + low):astype("float32"):reshape { ... }
  cuda.synchronize()
  return values
end

return work
