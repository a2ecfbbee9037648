-- Fill 256 ints with 7 on the device, and print them.
-- `alloc` returns the array, so there is no pointer to pass by address, and nothing to free.
local cuda = require "cuda"

local numbers = cuda.alloc(256, "int32"):fill(7)

print(table.concat(numbers:totable(), " "))
assert(numbers:eq(7):all())
