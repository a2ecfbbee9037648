-- kernels/fill.lua, with the kernel written in Lua. It needs no bounds check, and no GPU.
local cuda = require "cuda"

local numbers = cuda.alloc(256, "int32")
cuda.parallel_for(#numbers, function(i)
  numbers[i] = 7
end)

print(table.concat(numbers:totable(), " "))
assert(numbers:eq(7):all())
