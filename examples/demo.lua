-- A first look: fill an array, add to it, and upload rows of different lengths.
local cuda = require "cuda"

print("Running on " .. cuda.device())

print "\nA million ints, filled with 7:"
local sevens = cuda.alloc(1000000, "int32"):fill(7)
print(sevens)

print "\nPlus 2:"
local nines = sevens + 2
print(nines)
assert(nines:eq(9):all())

print "\nUneven rows, uploaded together:"
local rows = cuda.jagged({ { 1, 2, 3 }, {}, { 4, 5 } }, "float32")
print(rows)

print "\nPlus 10, then summed row by row:"
local sums = (rows + 10):sum(2)
print(sums)
assert(sums[1] == 36 and sums[2] == 0 and sums[3] == 29)
