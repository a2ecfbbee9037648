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
---@field tolerance number? how far a peer's answer may differ, as a share

---@type bench.Program[]
local programs = {}

local function program(name, steps, prepare, tolerance)
  programs[#programs + 1] = { name = name, steps = steps, prepare = prepare, tolerance = tolerance }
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

-- Smoothing that keeps edges, over 5 x 5 pixels. The answer is how much the picture changed.
program("bilateral filter", 10, function(steps)
  local n = sizes.grid // 2
  local start = numbers(1, 0, 1, n, n)
  return function()
    local image = start
    for _ = 1, steps do
      local padded, total, weights = image:border(2, { mode = "reflect" }), 0, 0
      for i = -2, 2 do
        for j = -2, 2 do
          local other = padded[{ { 3 + i, n + 2 + i }, { 3 + j, n + 2 + j } }]
          local weight = math.exp(-(i * i + j * j) / 4.5) * (-(other - image) ^ 2 / 0.02):exp()
          total, weights = total + weight * other, weights + weight
        end
      end
      image = total / weights
    end
    return ((image - start) ^ 2):sum()
  end
end)

-- A dam breaks in a periodic basin: finite volumes, with Rusanov's fluxes.
program("shallow water", 20, function(steps)
  local n, g, dt = sizes.grid // 2, 9.81, 0.04
  local x = (cuda.range(1, n):astype "float32" - n / 2) / n
  local dam = (x ^ 2 + x:reshape { n, 1 } ^ 2):lt(0.05):astype "float32"
  local start, zero = numbers(1, 1, 1.1, n, n) + dam, cuda.zeros({ n, n }, "float32")
  local function outflow(h, along, across, axis)
    local u = along / h
    local speed = u:abs() + (g * h):sqrt()
    speed = speed:maximum(speed:roll(-1, axis))
    local function net(q, flux)
      local face = 0.5 * (flux + flux:roll(-1, axis) - speed * (q:roll(-1, axis) - q))
      return face - face:roll(1, axis)
    end
    return net(h, along), net(along, along * u + 0.5 * g * h * h), net(across, across * u)
  end
  return function()
    local h, hu, hv = start, zero, zero
    for _ = 1, steps do
      local h_x, hu_x, hv_x = outflow(h, hu, hv, 2)
      local h_y, hv_y, hu_y = outflow(h, hv, hu, 1)
      h, hu, hv = h - dt * (h_x + h_y), hu - dt * (hu_x + hu_y), hv - dt * (hv_x + hv_y)
    end
    return ((hu * hu + hv * hv) / h):sum()
  end
end)

-- Masses and damped springs, with a list of the springs' ends. The first row is pinned.
program("cloth", 20, function(steps)
  local side, dt = sizes.grid // 4, 0.02
  local n = side * side
  local id = cuda.range(0, n - 1)
  local grid = (id + 1):reshape { side, side }
  local function block(rows, columns) return grid[{ rows, columns }]:reshape(-1) end
  local early, late = { 1, -2 }, { 2, -1 }
  local from = cuda.concat { block({}, early), block(early, {}), block(early, early) }
  local to = cuda.concat { block({}, late), block(late, {}), block(late, late) }
  local flat = cuda.stack({ id // side, id % side, id * 0 }, 2):astype "float32"
  local rest = cuda.linalg.vector_norm(flat[to] - flat[from], { axis = 2, keep = true })
  local free = id:ge(side):astype("float32"):reshape { n, 1 }
  local start, gravity = flat + numbers(1, -0.2, 0.2, n, 3), cuda.array({ 0, 0, -1 }, "float32")
  return function()
    local x, v = start, start:zeros_like()
    for _ = 1, steps do
      local d = x[to] - x[from]
      local length = cuda.linalg.vector_norm(d, { axis = 2, keep = true })
      local direction = d / length
      local parting = ((v[to] - v[from]) * direction):sum { axis = 2, keep = true }
      local pull = (100 * (length - rest) + 0.5 * parting) * direction
      local force = x:zeros_like():put(from, pull, "add"):put(to, -pull, "add")
      v = (v + dt * (force + gravity)) * free
      x = x + dt * v
    end
    return (v * v):sum()
  end
end)

-- Stochastic volatility, with systematic resampling, in which rounding changes what is drawn. The
-- noise is hashed, because the short period of `numbers` resonates with resampling.
program("particle filter", 20, function(steps)
  local n = sizes.program // 4
  local slot, prime = cuda.range(1, n), 16777213
  local noise = ((slot * slot % prime * 10368889 % prime / prime - 0.5) / 2):astype "float32"
  local start = numbers(1, 0, 2, n)
  local marks = (slot:astype "float32" - 0.5) / n
  return function()
    local x, estimates = start, 0
    for t = 1, steps do
      local seen = 1.7 + 0.5 * math.sin(t)
      x = 1 + 0.5 * (x - 1) + noise
      local weights = (-0.5 * (x + seen * seen * (-x):exp())):softmax()
      x = x[cuda.searchsorted(weights:cumsum(), marks):minimum(n)]
      estimates = estimates + x:mean {}
    end
    return estimates:item()
  end
end, 1e-2)

-- Gives one picture another's colours, by matching sorted values along turning axes.
program("colour transfer", 10, function(steps)
  local n = sizes.program // 8
  local start, palette = numbers(1, 0, 1, 3, n), numbers(2, 0.4, 1.2, 3, n) ^ 2
  local turn = cuda.array({ { 15, 0, 20 }, { 16, 15, -12 }, { -12, 20, 9 } }, "float32") / 25
  return function()
    local colours, basis = start, turn
    for _ = 1, steps do
      local projected = basis:matmul(colours)
      local matched = projected:zeros_like()
      matched:put_along_axis(projected:argsort(2), basis:matmul(palette):sort(2), { axis = 2 })
      colours = colours + 0.5 * basis:transpose():matmul(matched - projected)
      basis = turn:matmul(basis)
    end
    return ((colours - start) ^ 2):sum()
  end
end)

-- Stacks 32 exposures of the sky, leaving out each pixel's outliers.
program("sigma clipping", 10, function(steps)
  local rows, columns = sizes.grid // 4, sizes.grid // 8
  local frames = numbers(1, 1, 2, 32, rows, columns) + 20 * numbers(2, 0, 1, 32, rows, columns) ^ 8
  local first_centre, first_spread = frames:mean(1), frames:std(1)
  local known = { axis = 1, skipnan = true }
  return function()
    local centre, spread = first_centre, first_spread
    for _ = 1, steps do
      local kept = cuda.where((frames - centre):abs():le(2 * spread), frames, 0 / 0)
      centre, spread = kept:mean(known), kept:std(known)
    end
    return (centre + spread):sum()
  end
end)

-- Multidimensional scaling by SMACOF: a flat map that keeps the distances of points in space.
program("multidimensional scaling", 20, function(steps)
  local n = sizes.grid
  local function distances(x)
    return ((x:expand_dims(2) - x) ^ 2):sum(3):sqrt()
  end
  local points = cuda.stack({ numbers(1, 0, 3, n), numbers(20, 0, 2, n), numbers(300, 0, 1, n) }, 2)
  local wanted, start = distances(points), points[{ {}, { 1, 2 } }] + numbers(4, -1, 1, n, 2)
  return function()
    local x = start
    for _ = 1, steps do
      local d = distances(x)
      local ratio = cuda.where(d:gt(0), wanted / d, 0)
      x = (ratio:sum { axis = 2, keep = true } * x - ratio:matmul(x)) / n
    end
    return (x * x):sum()
  end
end)

-- A book of puts that may be exercised early, each on a trinomial grid of 256 prices.
program("American options", 40, function(steps)
  local n, rate, dt, dx = sizes.program // 256, 0.05, 0.002, 0.025
  local strike, volatility = numbers(1, 80, 120, n, 1), numbers(2, 0.1, 0.4, n, 1)
  local price = 100 * ((cuda.range(1, 256):astype "float32" - 128) * dx):exp()
  local spread, drift = volatility ^ 2 * dt / dx ^ 2, (rate - volatility ^ 2 / 2) * dt / dx
  local up, level, down = (spread + drift) / 2, 1 - spread, (spread - drift) / 2
  local start, inner = (strike - price):maximum(0), { {}, { 2, -2 } }
  return function()
    local value = start:copy()
    for _ = 1, steps do
      local held = math.exp(-rate * dt)
        * (up * value[{ {}, { 3, -1 } }] + level * value[inner] + down * value[{ {}, { 1, -3 } }])
      value[inner] = held:maximum(strike - price[{ { 2, -2 } }])
    end
    return value[{ {}, 128 }]:sum()
  end
end)

-- Smoke in a periodic flow that also carries itself: each cell looks back along its velocity.
program("advection", 20, function(steps)
  local n = sizes.grid
  local columns = cuda.range(0, n - 1):astype "float32"
  local rows, k = columns:reshape { n, 1 }, 2 * math.pi / 512
  local u0 = 1 + 2 * (k * columns):sin() * (k * rows):cos()
  local v0 = 0.5 - 2 * (k * columns):cos() * (k * rows):sin()
  local start = numbers(1, 0, 1, n, n) * u0:abs()
  return function()
    local smoke, u, v = start, u0, v0
    for _ = 1, steps do
      local x, y = columns - u, rows - v
      local left, top = x:floor(), y:floor()
      local s, t = x - left, y - top
      local i, j = top:astype "int32", left:astype "int32"
      local function carried(field)
        local flat = field:reshape(-1)
        local function at(down, right)
          return flat:take((i + down) % n * n + (j + right) % n + 1)
        end
        return (1 - t) * ((1 - s) * at(0, 0) + s * at(0, 1))
          + t * ((1 - s) * at(1, 0) + s * at(1, 1))
      end
      smoke, u, v = carried(smoke), carried(u), carried(v)
    end
    return (smoke * smoke * (u * u + v * v)):sum()
  end
end)

-- Richardson and Lucy's method sharpens a field of stars that a 7 x 7 kernel has blurred.
program("deconvolution", 10, function(steps)
  local n, same = sizes.grid, { mode = "same" }
  local x = cuda.range(-3, 3):astype "float32"
  local y = x:reshape { 7, 1 }
  local spot = (-((x - 0.5) ^ 2 + x * y + y ^ 2) / 4):exp()
  local kernel = spot / spot:sum()
  local seen = (0.1 + 10 * numbers(1, 0, 1, n, n) ^ 64):convolve(kernel, same)
  return function()
    local image = seen
    for _ = 1, steps do
      image = image * (seen / image:convolve(kernel, same)):correlate(kernel, same)
    end
    return (image * image):sum()
  end
end)

-- Finds clips of sound from the magnitudes of their spectrograms, in frames that overlap by 3 / 4.
program("Griffin-Lim", 10, function(steps)
  local clips, count, size, hop = sizes.program >> 18, 512, 512, 128
  local length = (count + 3) * hop
  local window = 0.5 - 0.5 * (cuda.range(0, size - 1):astype "float32" * (2 * math.pi / size)):cos()
  local function spectrogram(sound)
    return cuda.fft.rfft(sound:windows(size, { step = hop }) * window)
  end
  local wanted = spectrogram(numbers(1, -1, 1, clips, length)):abs()
  local start = numbers(2, -1, 1, clips, length)
  return function()
    local sound = start
    for _ = 1, steps do
      local spectrum = spectrogram(sound)
      local frames = cuda.fft.irfft(spectrum * (wanted / (spectrum:abs() + 1e-3))) * window
      local added = cuda.zeros({ clips, count + 3, hop }, "float32")
      for i = 1, 4 do
        local place = { {}, { i, count + i - 1 } }
        added[place] = added[place] + frames[{ {}, {}, { (i - 1) * hop + 1, i * hop } }]
      end
      sound = added:reshape { clips, length } / 1.5
    end
    return ((sound - start) ^ 2):sum()
  end
end)

-- Fits 16 Gaussians with diagonal covariances, by expectation and maximisation.
program("Gaussian mixture", 10, function(steps)
  local n, k, width = sizes.program // 16, 16, 8
  local centres, noise = numbers(2, -2, 2, k, width), {}
  for i = 1, width do
    noise[i] = numbers(37 * i * i, -2, 2, n)
  end
  local points = centres:tile { n // k, 1 } + cuda.stack(noise, 2)
  local squares, start = points * points, centres + numbers(3, -1, 1, k, width)
  return function()
    local weights, means, variances = cuda.full(k, 1 / k, "float32"), start, start:ones_like()
    local likelihood
    for _ = 1, steps do
      local scores = points:matmul((means / variances):transpose())
        - squares:matmul((0.5 / variances):transpose())
        + (weights:log() - 0.5 * (means * means / variances + variances:log()):sum(2))
      local evidence = scores:logsumexp(ALONG)
      local shares = (scores - evidence):exp():transpose()
      local counts = shares:sum(ALONG)
      weights, means = counts:reshape(k) / n, shares:matmul(points) / counts
      variances = shares:matmul(squares) / counts - means * means + 1e-3
      likelihood = evidence:mean {}
    end
    return likelihood:item()
  end
end)

-- Optimal transport between two clouds of points, in logarithms. The answer is the dual's value.
program("Sinkhorn", 20, function(steps)
  local n, m, epsilon = sizes.grid, 2 * sizes.grid, 0.02
  local cost = (numbers(1, 0, 1, n, 1) - numbers(20, 0, 1.2, m) ^ 2) ^ 2
    + (numbers(300, 0, 1, n, 1) - numbers(4000, 0.3, 1, m)) ^ 2
  return function()
    local f, g = nil, cuda.zeros(m, "float32")
    for _ = 1, steps do
      f = epsilon * (math.log(m) - ((g - cost) / epsilon):logsumexp(ALONG))
      g = epsilon * (math.log(n) - ((f - cost) / epsilon):logsumexp(1))
    end
    return f:mean() + g:mean()
  end
end)

-- Bellman's equation for a household that chooses how much to save from an uncertain income.
program("value iteration", 20, function(steps)
  local n, states, interest, patience = sizes.grid // 4, 64, 1.02, 0.95
  local wealth, shock = cuda.linspace(0, 20, n, "float32"), cuda.linspace(-1, 1, states, "float32")
  local odds = (-(shock - 0.9 * shock:reshape { states, 1 }) ^ 2 / 0.02):softmax()
  local cash = interest * wealth + shock:exp():reshape { states, 1 }
  return function()
    local value = cash:zeros_like()
    for _ = 1, steps do
      local spent, expected = cash:expand_dims(3) - wealth, odds:matmul(value):expand_dims(2)
      value = cuda.where(spent:gt(0), spent:log() + patience * expected, -math.huge):max(3)
    end
    return value:sum()
  end
end)

return programs
