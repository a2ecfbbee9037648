-- Walk uneven rows in a kernel written in Lua. Unlike an `int **`, they know how long they are.
local cuda = require "cuda"

local uneven = cuda.jagged({ { 0, 1, 2 }, { 3 }, {}, { 4, 5, 6, 7, 8 } }, "int32")
cuda.parallel_for(#uneven, function(r)
  local row = uneven[r]
  for k = 1, #row // 2 do
    row[k], row[#row + 1 - k] = row[#row + 1 - k], row[k]
  end
end)

print(uneven)
assert(uneven[4]:eq(cuda.range(8, 4, -1)):all())
