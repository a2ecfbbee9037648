-- Allocate two arrays of 16 float pairs, then ask for more memory than any device has.
-- The refusal is an ordinary Lua error, and it harms nothing.
local cuda = require "cuda"

local first = cuda.alloc({ 16, 2 }, "float32"):set { 1, 2 }
local second = cuda.alloc({ 16, 2 }, "float32"):set { 3, 4 }

local ok, message = pcall(cuda.alloc, { 1 << 50, 2 }, "float32")
assert(not ok)
print(message)

assert(first:eq(cuda.array { 1, 2 }):all() and second:eq(cuda.array { 3, 4 }):all())
print "Both arrays are intact."
