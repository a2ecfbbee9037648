local cuda = require "cuda"
local pin = ...

for _, file in ipairs { "alpha.png", "deep.png", "flat.jpg" } do
  pin(file, (assert(cuda.load("spec/released/0.3.0/" .. file))))
end
