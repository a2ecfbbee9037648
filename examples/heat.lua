-- Let a hot planet and its moon cool on a plate. Ten steps of the stencil are recorded once with
-- `cuda.graph`, and then replayed with one launch for all ten.
--
--   lua5.4 heat.lua [heat.bmp [size]]
package.path = arg[0]:match "^(.-)[^/]*$" .. "lib/?.lua;" .. package.path

local cuda = require "cuda"
local picture = require "picture"

local RATE, STEPS_IN_GRAPH = 0.2, 10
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
local plate, spare = hot:astype "float64", cuda.zeros { size, size }

-- A view of all but the edge of a grid, moved down and to the right. The edge itself stays cold.
local function inner(grid, down, right)
  return grid:slice(2 + down, size - 1 + down):slice(2 + right, size - 1 + right, { axis = 2 })
end

local stencil = cuda.fuse(function(here, north, south, west, east)
  return here + RATE * (north + south + west + east - 4 * here)
end)

local function step(from, to)
  local north, south = inner(from, -1, 0), inner(from, 1, 0)
  local west, east = inner(from, 0, -1), inner(from, 0, 1)
  stencil:into(inner(to, 0, 0), inner(from, 0, 0), north, south, west, east)
end

local advance <close> = cuda.graph(function()
  for _ = 1, STEPS_IN_GRAPH // 2 do
    step(plate, spare)
    step(spare, plate)
  end
end)

-- How far the heat lies from the middle, as a mean squared distance in cells.
local function spread()
  return (plate * squared_distance(0, 0)):sum() / plate:sum() * ((size - 1) / 2) ^ 2
end

local before, replays = spread(), size * size // 10000
for _ = 1, replays do
  advance()
end
print(picture.save(arg[1] or "heat.bmp", plate))

-- Until the heat reaches the edge, diffusion widens it by 4 * RATE in every step.
local steps, growth = replays * STEPS_IN_GRAPH, spread() - before
local theory = 4 * RATE * steps
print(("In %d steps the spread grew by %.2f; theory says %.2f"):format(steps, growth, theory))
assert(math.abs(growth / theory - 1) < 1e-3)
