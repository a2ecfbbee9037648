-- Programs on so few values that the host is their limit. Each leaves its answer on the device, so
-- that its loop can be a graph too. bench/peers/programs.py has the same ones.
local work = require "bench.workloads.work"

local numbers, sizes = work.numbers, work.sizes

---@class bench.SmallProgram: bench.Program
---@field loop fun(steps: integer): fun(): cuda.Array

---@type bench.SmallProgram[]
local programs = {}

local function program(name, steps, loop)
  local function prepare(count)
    local run = loop(count)
    return function()
      return run():item()
    end
  end
  programs[#programs + 1] = { name = name, steps = steps, loop = loop, prepare = prepare }
end

program("Lorenz", 300, function(steps)
  local n, dt = sizes.small, 0.002
  local x0, y0, z0 = numbers(1, 1, 2, n), numbers(2, 1, 2, n), numbers(3, 1, 2, n)
  return function()
    local x, y, z = x0, y0, z0
    for _ = 1, steps do
      x, y, z = x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)
    end
    return z:sum {}
  end
end)

program("small network", 100, function(steps)
  local x, wanted, rate = numbers(1, -1, 1, 64, 32), numbers(2, 0, 1, 64, 8), 0.01
  local start = {
    numbers(3, -0.2, 0.2, 32, 64), numbers(4, 0, 0.1, 64),
    numbers(5, -0.2, 0.2, 64, 8), numbers(6, 0, 0.1, 8),
  }
  return function()
    local w1, b1, w2, b2 = table.unpack(start)
    for _ = 1, steps do
      local hidden = (x:matmul(w1) + b1):maximum(0)
      local wrong = (hidden:matmul(w2) + b2 - wanted) / 64
      local back = wrong:matmul(w2:transpose()) * hidden:gt(0)
      w2, b2 = w2 - rate * hidden:transpose():matmul(wrong), b2 - rate * wrong:sum(1)
      w1, b1 = w1 - rate * x:transpose():matmul(back), b1 - rate * back:sum(1)
    end
    return b2:sum {}
  end
end)

program("recurrent cell", 100, function(steps)
  local x, start = numbers(1, -1, 1, 16, 128), numbers(2, -1, 1, 16, 128)
  local to_gate, to_fresh = numbers(3, -0.1, 0.1, 128, 128), numbers(4, -0.1, 0.1, 128, 128)
  return function()
    local h = start
    for _ = 1, steps do
      local gate = (x + h:matmul(to_gate)):sigmoid()
      h = h + gate * ((x + (gate * h):matmul(to_fresh)):tanh() - h)
    end
    return (h * h):sum {}
  end
end)

program("chain of springs", 200, function(steps)
  local start, at_rest, dt = numbers(1, -1, 1, sizes.small), numbers(2, 0, 0, sizes.small), 0.05
  return function()
    local x, v = start, at_rest
    for _ = 1, steps do
      local stretch = x:roll(-1) - x
      local tension = stretch + 0.1 * stretch * stretch * stretch
      v = v + dt * (tension - tension:roll(1))
      x = x + dt * v
    end
    return (v * v):sum {}
  end
end)

program("softmax regression", 100, function(steps)
  local x, wanted = numbers(1, -1, 1, 32, 20), numbers(2, 0, 0.2, 32, 10)
  local start, offsets = numbers(3, -0.2, 0.2, 20, 10), numbers(4, 0, 0.1, 10)
  return function()
    local w, b = start, offsets
    for _ = 1, steps do
      local wrong = (x:matmul(w) + b):softmax() - wanted
      w, b = w - 0.01 * x:transpose():matmul(wrong), b - 0.1 * wrong:mean(1)
    end
    return (w * w):sum {}
  end
end)

return programs
