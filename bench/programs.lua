-- Whole programs in plain code. bench/peers/programs.py has the same ones, on the same numbers.
local cuda = require "cuda"
local work = require "bench.work"

local sizes = work.sizes
local ALONG = { axis = 2, keep = true }

---@class bench.Program
---@field name string
---@field steps integer
---@field target number
---@field prepare fun(steps: integer): fun(): number the loop, which ends in one sum

---@type bench.Program[]
local programs = {}

local function program(name, steps, target, prepare)
  programs[#programs + 1] = { name = name, steps = steps, target = target, prepare = prepare }
end

-- Numbers from `low` to `high` that the peers can make too.
local function numbers(seed, low, high, ...)
  local count = 1
  for _, length in ipairs { ... } do
    count = count * length
  end
  local scattered = (cuda.range(1, count) * (7919 + 2 * seed) + seed) % 10007
  local values = (scattered * ((high - low) / 10007) + low):astype("float32"):reshape { ... }
  cuda.synchronize()
  return values
end

-- The normal distribution's, by formula 26.2.17 of Abramowitz and Stegun.
local function cdf(d)
  local k = 1 / (1 + 0.2316419 * d:abs())
  local series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937
    + k * (-1.821255978 + k * 1.330274429))))
  local tail = 0.3989423 * (-0.5 * d * d):exp() * series
  return d:gt(0):where(1 - tail, tail)
end

program("option prices", 20, 0.9, function(steps)
  local n, rate, volatility = sizes.program, 0.02, 0.3
  local spot, strike, years = numbers(1, 5, 30, n), numbers(2, 1, 100, n), numbers(3, 0.25, 10, n)
  return function()
    local price
    for _ = 1, steps do
      local spread = volatility * years:sqrt()
      local d = ((spot / strike):log() + (rate + volatility ^ 2 / 2) * years) / spread
      price = spot * cdf(d) - strike * (-rate * years):exp() * cdf(d - spread)
    end
    return price:sum()
  end
end)

program("Adam", 40, 0.9, function(steps)
  local n = sizes.program
  local start, gradient, zero = numbers(1, 1, 2, n), numbers(2, -1, 2, n), numbers(3, 0, 0, n)
  return function()
    local p, m, v = start, zero, zero
    for t = 1, steps do
      m = 0.9 * m + 0.1 * gradient
      v = 0.999 * v + 0.001 * gradient * gradient
      p = p - 0.01 * (m / (1 - 0.9 ^ t)) / ((v / (1 - 0.999 ^ t)):sqrt() + 1e-8)
    end
    return p:sum()
  end
end)

program("stencil", 40, 0.9, function(steps)
  local start = numbers(1, 0, 1, sizes.grid, sizes.grid)
  return function()
    local u = start:copy()
    local function part(down, right)
      return u:slice(2 + down, down - 2):slice(2 + right, right - 2, { axis = 2 })
    end
    for _ = 1, steps do
      part(0, 0):set(0.2 * (part(0, 0) + part(-1, 0) + part(1, 0) + part(0, -1) + part(0, 1)))
    end
    return u:sum()
  end
end)

program("n bodies", 20, 0.9, function(steps)
  local n, dt = sizes.grid, 1e-3
  local x0, y0, z0 = numbers(1, 0, 9, n), numbers(2, 0, 9, n), numbers(3, 0, 9, n)
  local mass, zero = numbers(4, 0, 1, n), numbers(5, 0, 0, n)
  return function()
    local x, y, z, vx, vy, vz = x0, y0, z0, zero, zero, zero
    for _ = 1, steps do
      local dx, dy, dz = x - x:reshape { n, 1 }, y - y:reshape { n, 1 }, z - z:reshape { n, 1 }
      local squared = dx * dx + dy * dy + dz * dz + 0.01
      local pull = mass / (squared * squared:sqrt())
      vx, vy = vx + dt * (dx * pull):sum(2), vy + dt * (dy * pull):sum(2)
      vz = vz + dt * (dz * pull):sum(2)
      x, y, z = x + dt * vx, y + dt * vy, z + dt * vz
    end
    return (vx * vx + vy * vy + vz * vz):sum()
  end
end)

program("norm and softmax", 40, 0.9, function(steps)
  local x = numbers(1, -3, 3, sizes.program // 1024, 1024)
  local gain, bias = numbers(2, 0.5, 2, 1024), numbers(3, -1, 1, 1024)
  return function()
    local chances
    for _ = 1, steps do
      local centred = x - x:mean(ALONG)
      local y = centred / ((centred * centred):mean(ALONG) + 1e-5):sqrt() * gain + bias
      local e = (y - y:max(ALONG)):exp()
      chances = e / e:sum(ALONG)
    end
    return (chances * x):sum()
  end
end)

program("Lorenz", 300, 3, function(steps)
  local n, dt = sizes.small, 0.002
  local x0, y0, z0 = numbers(1, 1, 2, n), numbers(2, 1, 2, n), numbers(3, 1, 2, n)
  return function()
    local x, y, z = x0, y0, z0
    for _ = 1, steps do
      x, y, z = x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)
    end
    return z:sum()
  end
end)

program("small network", 100, 1.2, function(steps)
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
      local blame = wrong:matmul(w2:transpose()) * hidden:gt(0)
      w2, b2 = w2 - rate * hidden:transpose():matmul(wrong), b2 - rate * wrong:sum(1)
      w1, b1 = w1 - rate * x:transpose():matmul(blame), b1 - rate * blame:sum(1)
    end
    return b2:sum()
  end
end)

return programs
