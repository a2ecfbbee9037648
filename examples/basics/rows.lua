-- Put a table of rows on the device, and read it back through an `int **`.
-- The rows are packed into one block: there is no allocation or copy for each of them.
local cuda = require "cuda"

local function show(title, rows)
  print(title)
  local pointers <close> = cuda.pointers(rows)
  for i, row in ipairs(pointers:totable()) do
    print("  " .. table.concat(row, " "))
    assert(table.concat(row, " ") == table.concat(rows[i]:totable(), " "))
  end
end

local matrix = cuda.array({
  { 0, 1, 2, 3 },
  { 4, 5, 6, 7 },
  { 8, 9, 10, 11 },
  { 12, 13, 14, 15 },
  { 16, 17, 18, 19 },
}, "int32")

show("Five rows of four:", matrix)
show("The same memory, flattened:", matrix:reshape { 1, -1 })
show("Uneven rows:", cuda.jagged({ { 0, 1, 2 }, { 3 }, {}, { 4, 5, 6, 7, 8 } }, "int32"))
