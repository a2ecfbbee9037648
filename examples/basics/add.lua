-- Add 2 and 7 on the device, and read back 9.
-- The sum stays on the device until `item` waits for it and fetches it.
local cuda = require "cuda"

local sum = cuda.array(2, "int32") + cuda.array(7, "int32")

print("2 + 7 = " .. sum:item())
assert(sum:item() == 9)
