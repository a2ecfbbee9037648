local cuda = require "cuda"
local pin = ...

local j = cuda.jagged { { 1, 2 }, {}, { 3 } }
pin("jagged", j, cuda.jagged({ { 1 } }, "float32"), cuda.jagged { { 1 }, { 0.5 } }, cuda.jagged {})
pin("parts", #j, j.dtype, j.device, j.values, j.offsets, j:lengths(), j[1], j[2], j[4])
pin("arithmetic", j + j, j * 0.5, j + cuda.jagged { { 1, 1 }, {}, { 1 } }, j:gt(1), -j)
pin("one value a row", j + cuda.array { 10, 20, 30 }, j - j:max { axis = 2, keep = true })
pin("into", j:add(1, j:astype "float32"), j + cuda.array(1))
pin("pad", j:pad(0), j:pad(-1, 1), j:pad(9, 3))
pin("copies", j:copy(), j:to(cuda.device()), j:to("cpu"):totable(), j:copy():fill(4))
local k = j:copy()
k[1] = { 7, 8 }
k.values[3] = 9
pin("assignment", k:copy(), k:set({ { 4, 5 }, {}, { 6 } }):copy(), k:set({ 1, 2, 3 }):copy())
pin("set from other rows", k:set(j))

local values = cuda.range(1, 4)
local rows = cuda.unflatten(values, { 1, 0, 3 })
values:fill(2)
pin("unflatten", rows, cuda.unflatten(values, cuda.array({ 4 }, "uint8")))
pin("group", cuda.group(cuda.range(1, 4), { 3, 1, 3, 1 }, 4), cuda.group(values, values, 2))

local p <close> = cuda.pointers(j)
pin("pointers", p, #p, p:totable(), cuda.pointers(cuda.ones { 2, 1 }, { pinned = true }):totable())
local listed = cuda.pointers { values, values:slice(4) }
pin("pointers to a list", listed:totable(), listed:free(), listed, values)
