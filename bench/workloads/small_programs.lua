-- Programs on so few values that the host is their limit. Each leaves its answer on the device, so
-- that its loop can be a graph too. bench/peers/programs.py has the same ones.
local cuda = require "cuda"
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

-- An SEIR epidemic in 64 regions that mix, by the classical Runge-Kutta method.
program("epidemic", 100, function(steps)
  local n, dt = 64, 0.25
  local contacts, seeded = numbers(1, 0, 1 / n, n, n), numbers(2, 0, 0.01, n)
  local start = cuda.stack { 1 - seeded, 0 * seeded, seeded, 0 * seeded }
  local function slope(y)
    local infected, ill, recovered = y[1] * contacts:matmul(y[3]), 0.2 * y[2], 0.1 * y[3]
    return cuda.stack { -infected, infected - ill, ill - recovered, recovered }
  end
  return function()
    local y = start
    for _ = 1, steps do
      local k1 = slope(y)
      local k2 = slope(y + dt / 2 * k1)
      local k3 = slope(y + dt / 2 * k2)
      local k4 = slope(y + dt * k3)
      y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    end
    return y[4]:sum {}
  end
end)

-- Burgers' equation by a pseudo-spectral method, with the two-thirds rule.
program("Burgers", 200, function(steps)
  local n, dt, viscosity = sizes.small, 0.002, 0.05
  local x = cuda.range(0, n - 1):astype "float32" * (2 * math.pi / n)
  local k = cuda.range(0, n // 2):astype "float32"
  local derivative = k * k:lt(n / 3) * { im = 1 }
  local decay = (-viscosity * dt * k * k):exp()
  local start = cuda.fft.rfft(x:sin() + 0.5 * (3 * x):cos() + numbers(1, -0.1, 0.1, n))
  return function()
    local spectrum = start
    for _ = 1, steps do
      local u = cuda.fft.irfft(spectrum)
      spectrum = decay * (spectrum - dt * derivative * cuda.fft.rfft(0.5 * u * u))
    end
    return (cuda.fft.irfft(spectrum) ^ 2):sum {}
  end
end)

return programs
