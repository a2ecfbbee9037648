local cuda = require "cuda"
local pin = ...

for _, file in ipairs { "nested.npz", "nested.safetensors" } do
  local t, metadata = assert(cuda.load("spec/released/0.3.0/" .. file))
  pin(file, t, metadata, rawequal(t.tied, t.layers[1].weights))
  pin("keys of " .. file, t.keys[1], t.keys["1.5"], t.keys[2.5], t.keys[true])
  cuda.randomstate(t.random)
  pin("numbers after " .. file, cuda.randint(1, 1000, 4))
end

pin("a prefix", (cuda.load("spec/released/0.3.0/nested.safetensors", { names = { "layers.1" } })))
pin("shards", cuda.load "spec/released/0.3.0/sharded.safetensors.index.json")
