-- Large programs in plain code. bench/peers/programs.py has the same ones, on the same numbers.
-- Each step needs the one before, so that no compiler can leave it out.
local cuda = require "cuda"
local work = require "bench.workloads.work"

local numbers, sizes = work.numbers, work.sizes
local ALONG = { axis = 2, keep = true }

---@class bench.Program
---@field name string
---@field steps integer
---Gives the loop, which ends in one sum. If arrays follow, the loop takes others in their place.
---@field prepare fun(steps: integer): (fun(p: table?): number), table?

---@type bench.Program[]
local programs = {}

local function program(name, steps, prepare)
  programs[#programs + 1] = { name = name, steps = steps, prepare = prepare }
end

-- The normal distribution's, by formula 26.2.17 of Abramowitz and Stegun.
local function cdf(d)
  local k = 1 / (1 + 0.2316419 * d:abs())
  local series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937
    + k * (-1.821255978 + k * 1.330274429))))
  local tail = 0.3989423 * (-0.5 * d * d):exp() * series
  return d:gt(0):where(1 - tail, tail)
end

program("option prices", 20, function(steps)
  local n, rate, volatility = sizes.program, 0.02, 0.3
  local start, strike, years = numbers(1, 5, 30, n), numbers(2, 1, 100, n), numbers(3, 0.25, 10, n)
  return function(p)
    local spot = p and p[1] or start
    for _ = 1, steps do
      local spread = volatility * years:sqrt()
      local d = ((spot / strike):log() + (rate + volatility ^ 2 / 2) * years) / spread
      spot = spot + 0.01 * (spot * cdf(d) - strike * (-rate * years):exp() * cdf(d - spread))
    end
    return spot:sum()
  end, { start }
end)

-- As in training, each gradient depends on all the parameters.
program("Adam", 40, function(steps)
  local n = sizes.program
  local start, wanted, zero = numbers(1, 1, 2, n), numbers(2, -1, 2, n), numbers(3, 0, 0, n)
  return function()
    local p, m, v = start, zero, zero
    for t = 1, steps do
      local gradient = p - wanted + 0.1 * p:mean {}
      m = 0.9 * m + 0.1 * gradient
      v = 0.999 * v + 0.001 * gradient * gradient
      p = p - 0.01 * (m / (1 - 0.9 ^ t)) / ((v / (1 - 0.999 ^ t)):sqrt() + 1e-8)
    end
    return p:sum()
  end
end)

program("stencil", 40, function(steps)
  local start = numbers(1, 0, 1, sizes.grid, sizes.grid)
  return function(p)
    local u = (p and p[1] or start):copy()
    local function part(down, right)
      return u:slice(2 + down, down - 2):slice(2 + right, right - 2, { axis = 2 })
    end
    for _ = 1, steps do
      part(0, 0):set(0.2 * (part(0, 0) + part(-1, 0) + part(1, 0) + part(0, -1) + part(0, 1)))
    end
    return u:sum()
  end, { start }
end)

program("n bodies", 20, function(steps)
  local n, dt = sizes.grid, 1e-3
  local x0, y0, z0 = numbers(1, 0, 9, n), numbers(2, 0, 9, n), numbers(3, 0, 9, n)
  local mass, zero = numbers(4, 0, 1, n), numbers(5, 0, 0, n)
  return function(p)
    local x, y, z = table.unpack(p or { x0, y0, z0 })
    local vx, vy, vz = zero, zero, zero
    for _ = 1, steps do
      local dx, dy, dz = x - x:reshape { n, 1 }, y - y:reshape { n, 1 }, z - z:reshape { n, 1 }
      local squared = dx * dx + dy * dy + dz * dz + 0.01
      local pull = mass / (squared * squared:sqrt())
      vx, vy = vx + dt * (dx * pull):sum(2), vy + dt * (dy * pull):sum(2)
      vz = vz + dt * (dz * pull):sum(2)
      x, y, z = x + dt * vx, y + dt * vy, z + dt * vz
    end
    return (vx * vx + vy * vy + vz * vz):sum()
  end, { x0, y0, z0 }
end)

program("norm and softmax", 40, function(steps)
  local given = {
    numbers(1, -3, 3, sizes.program // 1024, 1024),
    numbers(2, 0.5, 2, 1024), numbers(3, -1, 1, 1024),
  }
  return function(p)
    local x, gain, bias = table.unpack(p or given)
    for _ = 1, steps do
      local centred = x - x:mean(ALONG)
      local y = centred / ((centred * centred):mean(ALONG) + 1e-5):sqrt() * gain + bias
      local e = (y - y:max(ALONG)):exp()
      x = x + e / e:sum(ALONG)
    end
    return (x * x):sum()
  end, given
end)

program("periodic heat", 40, function(steps)
  local start = numbers(1, 0, 1, sizes.grid, sizes.grid)
  return function(p)
    local u = p and p[1] or start
    for _ = 1, steps do
      u = u + 0.1 * (u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u)
    end
    return (u * u):sum()
  end, { start }
end)

program("game of life", 40, function(steps)
  local start = numbers(1, 0, 1, sizes.grid, sizes.grid):gt(0.6):astype "uint8"
  return function()
    local cells = start
    for _ = 1, steps do
      local column = cells + cells:roll(1, 1) + cells:roll(-1, 1)
      local around = column + column:roll(1, 2) + column:roll(-1, 2) - cells
      cells = (around:eq(3) | around:eq(2) & cells:eq(1)):astype "uint8"
    end
    return cells:sum()
  end
end)

program("Poisson", 40, function(steps)
  local source = numbers(1, 0, 1, sizes.grid, sizes.grid)
  return function()
    local u = source
    for _ = 1, steps do
      local padded = u:border(1)
      local function part(down, right)
        return padded:slice(2 + down, down - 2):slice(2 + right, right - 2, { axis = 2 })
      end
      u = 0.25 * (part(-1, 0) + part(1, 0) + part(0, -1) + part(0, 1) + source)
    end
    return u:sum()
  end
end)

program("heat in 3-D", 20, function(steps)
  local side = math.floor(sizes.program ^ (1 / 3) + 0.5)
  local start = numbers(1, 0, 1, side, side, side)
  return function()
    local u = start:copy()
    local function part(i, j, k)
      return u:slice(2 + i, i - 2):slice(2 + j, j - 2, { axis = 2 })
        :slice(2 + k, k - 2, { axis = 3 })
    end
    for _ = 1, steps do
      local centre = part(0, 0, 0)
      centre:set(centre + 0.125 * (part(1, 0, 0) - 2 * centre + part(-1, 0, 0))
        + 0.125 * (part(0, 1, 0) - 2 * centre + part(0, -1, 0))
        + 0.125 * (part(0, 0, 1) - 2 * centre + part(0, 0, -1)))
    end
    return (u * u):sum()
  end
end)

program("reaction and diffusion", 20, function(steps)
  local n = sizes.grid
  local u0, v0 = numbers(1, 0.5, 1, n, n), numbers(2, 0, 0.25, n, n)
  local function laplacian(a)
    local padded = a:border(1, { mode = "edge" })
    local rows, columns = padded:slice(2, -2, { axis = 2 }), padded:slice(2, -2)
    return rows:slice(1, -3) + rows:slice(3, -1) + columns:slice(1, -3, { axis = 2 })
      + columns:slice(3, -1, { axis = 2 }) - 4 * a
  end
  return function(p)
    local u, v = table.unpack(p or { u0, v0 })
    for _ = 1, steps do
      local reaction = u * v * v
      u, v = u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
        v + 0.08 * laplacian(v) + reaction - 0.1 * v
    end
    return v:sum()
  end, { u0, v0 }
end)

-- Nine directions, in the order of the places of a 3 x 3 block.
program("lattice Boltzmann", 10, function(steps)
  local n = sizes.grid // 2
  local function each(list) return cuda.array(list, "float32"):reshape { 9, 1, 1 } end
  local cx, cy = each { -1, -1, -1, 0, 0, 0, 1, 1, 1 }, each { -1, 0, 1, -1, 0, 1, -1, 0, 1 }
  local weight = each { 1, 4, 1, 4, 16, 4, 1, 4, 1 } / 36
  local start = numbers(1, 0.9, 1.1, 9, n, n) * weight
  return function()
    local f = start
    for _ = 1, steps do
      local density = f:sum(1)
      local ux, uy = (f * cx):sum(1) / density, (f * cy):sum(1) / density
      local along = 3 * (cx * ux + cy * uy)
      local balance = density * weight
        * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
      local collided, moved = f + 0.8 * (balance - f), {}
      for i = 1, 9 do
        moved[i] = collided[i]:roll({ (i - 1) // 3 - 1, (i - 1) % 3 - 1 }, { 1, 2 })
      end
      f = cuda.stack(moved)
    end
    return (f * f):sum()
  end
end)

program("pooling", 20, function(steps)
  local half = sizes.grid // 2
  local start = numbers(1, 0, 1, 2 * half, 2 * half)
  return function()
    local image = start
    for _ = 1, steps do
      local coarse = image:reshape({ half, 2, half, 2 }):mean { axis = { 2, 4 } }
      image = 0.9 * image + 0.1 * coarse:repeat_each(2, 1):repeat_each(2, 2):transpose()
    end
    return (image * image):sum()
  end
end)

program("rotary embedding", 20, function(steps)
  local length = sizes.program >> 12
  local start, angle = numbers(1, -1, 1, 32, length, 128), numbers(2, 0, 6, length, 128)
  local cos, sin, last = angle:cos(), angle:sin(), { axis = 3, keep = true }
  return function()
    local x = start
    for _ = 1, steps do
      local first, second = x:slice(1, 64, { axis = 3 }), x:slice(65, 128, { axis = 3 })
      local turned = x * cos + cuda.concat({ -second, first }, 3) * sin
      x = turned / ((turned * turned):mean(last) + 1e-6):sqrt()
    end
    return x:abs():sum()
  end
end)

program("Mandelbrot", 20, function(steps)
  local n = sizes.grid // 2
  local c = cuda.complex(numbers(1, -2, 0.5, n, n), numbers(2, -1.2, 1.2, n, n))
  return function()
    local z, count = c, cuda.zeros({ n, n }, "float32")
    for _ = 1, steps do
      local inside = z:abs():lt(2)
      z, count = cuda.where(inside, z * z + c, z), count + inside
    end
    return count:sum()
  end
end)

-- The peers draw other numbers, but with so many walkers the answer is near enough.
program("random walks", 20, function(steps)
  local start = numbers(1, 1, 2, sizes.program)
  return function()
    local x = start
    for _ = 1, steps do
      x = x * (0.001 + 0.01 * cuda.randn(#x, "float32")):exp()
    end
    return x:sum()
  end
end)

program("3-D points", 20, function(steps)
  local n, dt = sizes.grid, 1e-3
  local start, mass, zero = numbers(1, 0, 9, n, 3), numbers(2, 0, 1, n, 1), numbers(3, 0, 0, n, 3)
  return function()
    local x, v = start, zero
    for _ = 1, steps do
      local d = x - x:expand_dims(2)
      local squared = (d * d):sum { axis = 3, keep = true } + 0.01
      v = v + dt * (d * mass / (squared * squared:sqrt())):sum(2)
      x = x + dt * v
    end
    return (v * v):sum()
  end
end)

program("colours", 20, function(steps)
  local start, weights = numbers(1, 0, 1, sizes.grid, sizes.grid // 2, 3), numbers(2, 0.2, 0.4, 3)
  return function()
    local image = start
    for _ = 1, steps do
      local grey = (image * weights):sum { axis = 3, keep = true }
      image = (grey + 1.05 * (image - grey)):clamp(0, 1) / (0.9 + 0.1 * grey)
    end
    return image:sum()
  end
end)

program("batch norm", 20, function(steps)
  local start = numbers(1, -1, 3, sizes.program >> 18, 64, 64, 64)
  local gain, outer = numbers(2, 0.5, 2, 64, 1, 1), { axis = { 1, 3, 4 }, keep = true }
  return function()
    local x = start
    for _ = 1, steps do
      x = ((x - x:mean(outer)) / (x:var(outer) + 1e-5):sqrt() * gain):maximum(-1)
    end
    return (x * x):sum()
  end
end)

program("long rows", 10, function(steps)
  local start = numbers(1, -3, 3, sizes.program >> 14, 50000)
  return function()
    local x = start
    for _ = 1, steps do
      x = x + 100 * x:softmax()
    end
    return (x * x):sum()
  end
end)

program("split step", 20, function(steps)
  local n = sizes.grid // 2
  local start, angle = numbers(1, 0, 1, n, n):astype "complex64", numbers(2, 0, 0.1, n, n)
  local drift = cuda.complex(angle:cos(), angle:sin())
  return function()
    local wave = start
    for _ = 1, steps do
      wave = wave * (wave:abs() ^ 2 * { im = 0.1 }):exp()
      wave = cuda.fft.ifftn(cuda.fft.fftn(wave) * drift)
    end
    return wave:abs():sum()
  end
end)

program("k-means", 10, function(steps)
  local n, k = sizes.program // 64, 64
  local points = numbers(1, 0, 1, n, 32)
  return function()
    local centres = points:slice(1, k)
    for _ = 1, steps do
      local products = points:matmul(centres:transpose())
      local nearest = ((centres * centres):sum(2) - 2 * products):argmin(2)
      local counts = cuda.zeros({ k, 1 }, "float32"):put(nearest, 1, "add")
      centres = cuda.zeros({ k, 32 }, "float32"):put(nearest, points, "add") / counts:maximum(1)
    end
    return centres:sum()
  end
end)

program("perceptron", 10, function(steps)
  local start = numbers(1, -1, 1, sizes.grid, 256)
  local given = {
    numbers(2, -0.1, 0.1, 256, 1024), numbers(3, 0, 0.1, 1024), numbers(4, -0.02, 0.02, 1024, 256),
  }
  return function(p)
    local x, up, bias, down = start, table.unpack(p or given)
    for _ = 1, steps do
      local h = x:matmul(up) + bias
      x = x + (0.5 * h * (1 + (0.7978846 * (h + 0.044715 * h * h * h)):tanh())):matmul(down)
    end
    return (x * x):sum()
  end, given
end)

program("power iteration", 20, function(steps)
  local n = 2 * sizes.grid
  local matrix, start = numbers(1, 0, 1, n, n), numbers(2, 0, 1, n)
  return function()
    local v = start
    for _ = 1, steps do
      local w = matrix:matmul(v)
      v = w / (w * w):sum({}):sqrt()
    end
    return v:sum()
  end
end)

return programs
