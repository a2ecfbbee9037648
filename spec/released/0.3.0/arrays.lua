local cuda = require "cuda"
local pin, _, _, roughly = ...

local function grid() return cuda.range(1, 12):reshape { 3, 4 } end
local m, v, j = grid(), cuda.array { 3, 1, 2 }, cuda.jagged { { 1, 2, 3 }, {}, { 4, 5 } }
pin("tables as indices", m[{ -1, 2 }], m[{ {}, 1 }], m[{ { 2, 3 }, { 1, -1, 2 } }], j[{ 3, -1 }])
pin("arrays as indices", m[m:gt(9)], m[v:gt(1)], m[v:slice(1, 2)], j[j:gt(2)])
m[{ 2, { 2, -2 } }] = 0
m[m:gt(10)] = -1
m[cuda.array { 1 }] = cuda.array { 4, 3, 2, 1 }
m[{ {}, 1 }]:fill(7)
pin("assigning", m)

m = grid()
pin("put along an axis", grid():put({ 4, 4 }, 100, { axis = 2, mode = "add" }))
pin("put_along_axis", grid():put_along_axis(v:reshape { 3, 1 }, 0),
  cuda.put_along_axis(grid(), cuda.array { { 3, 1, 2, 1 } }, 5, { axis = 1, mode = "max" }))
pin("reshape with no view", m:transpose():reshape(-1))
local vectors = cuda.unflatten(m, { 1, 0, 2 })
pin("reshape of rows", vectors:reshape { 3, -1, 2, 2 }, vectors:reshape({ 3, -1, 2, 2 }).shape)
pin("windows with a step", cuda.range(1, 6):windows(2, { step = 3 }))
pin("range with no step", cuda.range(1, 3, "float32"))

local out, small = cuda.zeros(3, "int64"), cuda.full(3, 100, "int8")
pin("out as an option", cuda.maximum(v, 2, { out = out }) == out, out)
pin("a wider out", small:mul(small, out), small:matmul(small, { dtype = "int32" }))
pin("the right operand's metamethod", v + setmetatable({}, { __add = function() return "own" end }))
for _, method in ipairs { "direct", "fft" } do
  roughly("convolve " .. method, (v / 2):convolve(cuda.array { 1.0, -2 }, { method = method }),
    (v / 2):correlate(cuda.array { 1.0, -2 }, { method = method }))
end

local xs, ys = cuda.array { 0.0, 2, 4 }, cuda.array { 10.0, 20, 0 }
local at = cuda.array { -1, 0.5, 3, 9 }
roughly("interp", cuda.interp(at, xs, ys), cuda.interp(at, xs, ys, { left = -5, right = 5 }),
  cuda.interp(1, xs, ys))

local gaps = cuda.array { { 1, 0 / 0, 4, 2 }, { 0 / 0, 0 / 0, 0 / 0, 0 / 0 } }
for name in ("sum mean min max var std median"):gmatch "%S+" do
  roughly(name .. " with skipnan", cuda[name](gaps, nil, { skipnan = true }),
    cuda[name](gaps, { axis = 2, skipnan = true }))
end
roughly("quantiles", m:quantile { 0.25, 1 }, gaps:quantile(0.75, { axis = 2, skipnan = true }))
roughly("weighted histogram", at:histogram(2, { low = -1, high = 9, weights = at * 2 }))
