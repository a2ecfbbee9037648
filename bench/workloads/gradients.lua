-- Functions to differentiate. bench/peers/gradients.py has the same ones, on the same numbers.
local cuda = require "cuda"
local programs = require "bench.workloads.programs"
local row_lengths = require "bench.workloads.row_lengths"
local work = require "bench.workloads.work"

local numbers, sizes = work.numbers, work.sizes

local WIDTH = 64

---@class bench.Objective
---@field name string
---@field prepare fun(): function, table the function, and its first argument

---@type { programs: bench.Objective[], jagged: bench.Objective[], train: function }
local gradients = { programs = {}, jagged = {} }

-- What a peer saves at each step has to fit the GPU, so most of these take few.
local STEPS = {
  ["option prices"] = 4, ["n bodies"] = 4, ["norm and softmax"] = 8, ["periodic heat"] = 100,
  ["reaction and diffusion"] = 10, perceptron = 10, stencil = 20,
}

for _, program in ipairs(programs) do
  gradients.programs[#gradients.programs + 1] = STEPS[program.name] and {
    name = program.name,
    prepare = function()
      return program.prepare(STEPS[program.name])
    end,
  }
end

gradients.jagged[1] = {
  name = "embedding bags",
  prepare = function()
    local count, entries = sizes.medium // 16, sizes.medium // 64
    local words = row_lengths.divide("skewed", row_lengths.scattered(count, entries))
    return function(p)
      return (p[1]:take(words):sum(2) * 0.01):tanh():sum()
    end, { numbers(1, -1, 1, entries, WIDTH) }
  end,
}

-- Each node sums its neighbours' vectors, by the weights of its edges.
gradients.jagged[2] = {
  name = "graph network",
  prepare = function()
    local count = sizes.medium // 16
    local weights = row_lengths.divide("skewed", numbers(2, 0, 0.1, count))
    local nodes, neighbours = #weights, weights:alloc_like "int32"
    neighbours.values:set(row_lengths.scattered(count, nodes))
    return function(p)
      return (p[1]:take(neighbours) * p[2]):sum(2):tanh():sum()
    end, { numbers(1, -1, 1, nodes, WIDTH), weights }
  end,
}

---The small network of small_programs.lua, with its gradient found by `grad`.
---@param steps integer
---@return fun(): number
function gradients.train(steps)
  local x, wanted, rate = numbers(1, -1, 1, 64, 32), numbers(2, 0, 1, 64, 8), 0.01
  local start = {
    numbers(3, -0.2, 0.2, 32, 64), numbers(4, 0, 0.1, 64),
    numbers(5, -0.2, 0.2, 64, 8), numbers(6, 0, 0.1, 8),
  }
  local gradient = cuda.grad(function(p)
    local wrong = (x:matmul(p[1]) + p[2]):maximum(0):matmul(p[3]) + p[4] - wanted
    return (wrong * wrong):sum {} / 128
  end)
  return function()
    local p = { table.unpack(start) }
    for _ = 1, steps do
      for i, g in ipairs((gradient(p))) do
        p[i] = p[i] - rate * g
      end
    end
    return p[4]:sum()
  end
end

return gradients
