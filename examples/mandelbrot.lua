-- Draw the Mandelbrot set. `cuda.fuse` turns each step, an ordinary Lua function, into one kernel.
--
--   lua5.4 mandelbrot.lua [mandelbrot.bmp [width]]
package.path = arg[0]:match "^(.-)[^/]*$" .. "lib/?.lua;" .. package.path

local cuda = require "cuda"
local picture = require "picture"

local STEPS = 100
local width = math.tointeger(tonumber(arg[2] or 800))
assert(width and width >= 4, "the width must be a whole number, 4 or more")
local height = width * 3 // 4

-- z = z^2 + c, and a count of the steps for which z stays near. It takes numbers as well as arrays.
local function step(x, y, count, cx, cy)
  local xx, yy = x * x, y * y
  return xx - yy + cx, 2 * x * y + cy, count + cuda.where(cuda.le(xx + yy, 4), 1, 0)
end

local function steps_to_escape(advance, cx, cy)
  local x, y, count = cx, cy, 0
  for _ = 1, STEPS do
    x, y, count = advance(x, y, count, cx, cy)
  end
  return count
end

-- A row and a column, which broadcast to the whole plane.
local real = cuda.linspace(-2.2, 1, width)
local imaginary = cuda.linspace(1.2, -1.2, height):reshape { height, 1 }
local counts = steps_to_escape(cuda.fuse(step), real, imaginary)

print(picture.save(arg[1] or "mandelbrot.bmp", cuda.sqrt(counts % STEPS / STEPS)))

-- One line of the picture again, on Lua's own numbers.
local line = height // 3
local cy, drawn = imaginary[line]:item(), counts[line]:totable()
for column, cx in ipairs(real:totable()) do
  assert(drawn[column] == steps_to_escape(step, cx, cy))
end
