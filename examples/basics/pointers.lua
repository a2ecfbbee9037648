-- Read two separate arrays through a table of pointers, a `float **` in C.
-- The device cannot follow a table in ordinary host memory, but it can follow one that is pinned.
local cuda = require "cuda"

local first = cuda.range(1, 10, 1, "float32")
local second = cuda.range(20, 29, 1, "float32")
local pointers <close> = cuda.pointers({ first, second }, { pinned = true })

local rows = pointers:totable()
for _, row in ipairs(rows) do
  print(table.concat(row, " "))
end
assert(cuda.allclose(cuda.array(rows[1]), first) and cuda.allclose(cuda.array(rows[2]), second))
