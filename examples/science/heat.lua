-- Let a hot planet and its moon cool on a plate. Each step of the stencil runs as one kernel.
--
--   lua5.4 heat.lua [heat.png [size]]
local cuda = require "cuda"

local RATE = 0.2
local size = math.tointeger(tonumber(arg[2] or 512))
assert(size and size >= 100, "the size must be a whole number, 100 or more")

local across = cuda.linspace(-1, 1, size)
local function squared_distance(x, y)
  return (across - x) ^ 2 + (across:reshape { size, 1 } - y) ^ 2
end
local function disc(x, y, radius)
  return squared_distance(x, y):lt(radius ^ 2)
end

local hot = disc(-0.1, 0.1, 0.55) & ~disc(0.12, -0.12, 0.17) | disc(0.5, -0.5, 0.17)
local plate = hot:astype "float64"

-- A view of all but the plate's edge, moved down and to the right. The edge itself stays cold.
local function inner(down, right)
  return plate[{ { 2 + down, -2 + down }, { 2 + right, -2 + right } }]
end

local function step()
  local here, around = inner(0, 0), inner(-1, 0) + inner(1, 0) + inner(0, -1) + inner(0, 1)
  here:set(here + RATE * (around - 4 * here))
end

-- How far the heat lies from the middle, as a mean squared distance in cells.
local function spread()
  return (plate * squared_distance(0, 0)):sum() / plate:sum() * ((size - 1) / 2) ^ 2
end

local before, steps = spread(), size * size // 1000
for _ = 1, steps do
  step()
end
local path = arg[1] or "heat.png"
assert(cuda.save(path, plate, { heat = true }))
print("Wrote " .. path)

-- Until the heat reaches the edge, diffusion widens it by 4 * RATE in every step.
local growth, theory = spread() - before, 4 * RATE * steps
print(("In %d steps the spread grew by %.2f; theory says %.2f"):format(steps, growth, theory))
assert(math.abs(growth / theory - 1) < 1e-3)
