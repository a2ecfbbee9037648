-- training.safetensors has Adam's and SGD's states after two steps, with Adam's parameters and the
-- generator's state. So SGD's copy of the half does not match it, and is replaced.
local cuda = require "cuda"
local pin, _, _, roughly = ...

local path = "spec/released/0.3.0/training.safetensors"
local OPTIONS = { adam = { rate = 0.1 }, sgd = { rate = 0.1, momentum = 0.5 } }

for _, name in ipairs { "adam", "sgd" } do
  local saved = assert(cuda.load(path))
  local params, options = saved.params, OPTIONS[name]
  pin("stored for " .. name, params, saved[name], saved.random)

  cuda.randomstate(saved.random)
  options.state = saved[name]
  local optimizer = cuda.nn[name](params, options)
  optimizer:step {
    layers = { { weight = cuda.random(2, "float32") }, { weight = cuda.ones(1, "float32") } },
    half = cuda.ones(1, "float16"),
  }
  roughly("resumed " .. name, params, optimizer.state)
end
