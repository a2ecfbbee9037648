-- Grow the stripes of the Swift-Hohenberg equation from noise, by a spectral method.
--
--   lua5.4 turing.lua [turing.png [size]]
local cuda = require "cuda"

local DRIVE, STEP, WAVELENGTH = 0.3, 0.5, 16 -- the last in cells
local size = math.tointeger(tonumber(arg[2] or 512))
assert(size and size >= 64, "the size must be a whole number, 64 or more")

-- du/dt = DRIVE u - (1 + laplacian)^2 u - u^3. On a spectrum, the Laplacian is a product with -k^2.
local spacing = { d = 1 / WAVELENGTH }
local k2 = cuda.fft.fftfreq(size, spacing):expand_dims(2) ^ 2 + cuda.fft.rfftfreq(size, spacing) ^ 2
local damping = 1 / (1 + STEP * ((1 - k2) ^ 2 - DRIVE))

cuda.randomseed(1)
local u, shape = 0.1 * cuda.randn { size, size }, { s = { size, size } }
for _ = 1, 300 do
  u = cuda.fft.irfftn(cuda.fft.rfftn(u - STEP * u * u * u) * damping, shape)
end
local path = arg[1] or "turing.png"
assert(cuda.save(path, u, { heat = true }))
print("Wrote " .. path)

-- Only waves near the favoured length grow.
local power = cuda.fft.rfftn(u):abs() ^ 2
local found = WAVELENGTH * power:sum() / (power * k2:sqrt()):sum()
print(("The stripes are %.1f cells apart; theory says %d"):format(found, WAVELENGTH))
assert(math.abs(found / WAVELENGTH - 1) < 0.05)
