-- Draw the Mandelbrot set. The loop is ordinary Lua, and runs on the GPU several steps to a kernel.
--
--   lua5.4 mandelbrot.lua [mandelbrot.png [width]]
local cuda = require "cuda"

local STEPS = 100
local width = math.tointeger(tonumber(arg[2] or 800))
assert(width and width >= 4, "the width must be a whole number, 4 or more")
local height = width * 3 // 4

-- How many times z = z^2 + c stays near. It takes numbers as well as arrays.
local function steps_to_escape(cx, cy)
  local x, y, count = cx, cy, 0
  for _ = 1, STEPS do
    local xx, yy = x * x, y * y
    x, y, count = xx - yy + cx, 2 * x * y + cy, count + cuda.where(cuda.le(xx + yy, 4), 1, 0)
  end
  return count
end

-- A row and a column, which broadcast to the whole plane.
local real = cuda.linspace(-2.2, 1, width)
local imaginary = cuda.linspace(1.2, -1.2, height):reshape { height, 1 }
local counts = steps_to_escape(real, imaginary)

local path = arg[1] or "mandelbrot.png"
assert(cuda.save(path, cuda.sqrt(counts % STEPS), { heat = true }))
print("Wrote " .. path)

-- One line of the picture again, on Lua's own numbers.
local line = height // 3
local cy, drawn = imaginary[line]:item(), counts[line]:totable()
for column, cx in ipairs(real:totable()) do
  assert(drawn[column] == steps_to_escape(cx, cy))
end
