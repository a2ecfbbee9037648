local cuda = require "cuda"
local pin = ...

for _, file in ipairs { "alpha.png", "deep.png", "flat.jpg" } do
  pin(file, (assert(cuda.load("spec/released/0.3.0/" .. file))))
end

local base = os.tmpname()
local function saved(extension, picture, options)
  assert(cuda.save(base .. extension, picture, options))
  local loaded = assert(cuda.load(base .. extension))
  assert(os.remove(base .. extension))
  return loaded
end
local ramp = cuda.array { { 0, 0.2, 1 } }
pin("saved floats", saved(".png", ramp), saved(".png", ramp * 10, { low = 0, high = 5 }))
pin("heat", saved(".png", cuda.array { { -3, 0 / 0, 5 } }, { heat = true }))
pin("saved as JPEG", saved(".jpg", cuda.full({ 1, 2 }, 128, "uint8"), { quality = 100 }))
assert(os.remove(base))
