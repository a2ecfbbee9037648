-- Softmax over sequences of different lengths, with no padding and no mask.
local cuda = require "cuda"

local scores = { { 1, 2, 3 }, { 5 }, {}, { 1000, 1001 }, { -2, 0, 0, 0.5, 4 } }
local chances = cuda.jagged(scores, "float32"):softmax()
print(chances)

-- The same numbers by another route, in plain Lua.
for i, row in ipairs(chances:totable()) do
  for k, chance in ipairs(row) do
    local odds = 0
    for _, score in ipairs(scores[i]) do
      odds = odds + math.exp(score - scores[i][k])
    end
    assert(math.abs(chance - 1 / odds) < 1e-6)
  end
end
