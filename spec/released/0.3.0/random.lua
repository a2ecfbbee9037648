local cuda = require "cuda"
local pin = ...

cuda.randomseed(7)
pin("the state after a seed", cuda.randomstate())
local first = cuda.randint(1, 1000, 4)
local state = cuda.randomstate()
pin("the state after a draw", first, state, cuda.randint(1, 1000, 4))
pin("restoring", cuda.randomstate(state))
pin("the same again", cuda.randint(1, 1000, 4))
cuda.randomstate "philox4x32-10 fedcba9876543210 0000000100000002"
pin("a stored state", cuda.random(2), cuda.random(2, "float32"), cuda.randomstate())

cuda.randomseed(1)
pin("choice", cuda.choice(cuda.array { 1.0, 0, 3 }, 12), cuda.choice(cuda.array { 0.0, 2 }))
pin("choice for each line", cuda.choice(cuda.array { { 0.0, 1, 0 }, { 2, 0, 0 } }),
  cuda.choice(cuda.jagged { { 0.0, 0, 5 }, { 1.0 } }, 2))
cuda.randomseed(1)
pin("dropout", cuda.nn.dropout(cuda.range(1, 12, "float32"), 0.5))

local rolls, fractions = cuda.zeros(8, "int8"), cuda.zeros(2)
cuda.randomseed(1)
cuda.parallel_for(#rolls, function(i) rolls[i] = math.random(6) + math.random(1, 6) end)
cuda.parallel_for(#fractions, function(i) fractions[i] = math.random() end)
pin("math.random in a kernel", rolls, fractions, cuda.randomstate())
