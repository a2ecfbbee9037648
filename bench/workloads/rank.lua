-- One rank of bench/cases/distributed.lua. It prints the time to queue a call, in its best batch.
local cuda = require "cuda"

local BATCHES, CALLS = 5, 40

local group <close> = cuda.communicator { timeout = 60 }
local values, least = cuda.zeros(1024, "float32"), math.huge
local now = require("luv").hrtime
for _ = 1, BATCHES do
  local start = now()
  for _ = 1, CALLS do
    group:all_reduce(values, "sum")
  end
  least = math.min(least, (now() - start) / 1e9 / CALLS)
  cuda.synchronize()
end
print(least)
