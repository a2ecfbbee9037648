local cuda = require "cuda"
local pin, _, try = ...

local values = { { 3, 0, 200 }, { 5, 200, 2 } }
local rows = cuda.jagged({ { 2, -1, 2 }, {}, { 4 } }, "int16")
for name in ("sum prod mean min max argmin argmax any all"):gmatch "%S+" do
  for _, dtype in ipairs { "bool", "int16", "uint8", "float32" } do
    local a = cuda.array(values):astype(dtype)
    pin(name .. " " .. dtype, a[name](a), cuda[name](a, 1), cuda[name](a, -1), cuda[name](a, {}))
  end
  local a, out = cuda.array(values), cuda.zeros(3)
  pin(name .. " options", cuda[name](a, { axis = 2, keep = true }), cuda[name](a, { keep = true }),
    cuda[name](a, { axis = 1, out = out }) == out, out)
  pin(name .. " rows", cuda[name](rows), cuda[name](rows, 2), cuda[name](rows / 2, -1),
    cuda[name](rows, { axis = 2, keep = true }), cuda[name](rows, {}))
  pin(name .. " NaN", cuda[name](cuda.array { 1, 0 / 0, 2 }))
  try(pin, name .. " empty", cuda[name], cuda.zeros(0))
  try(pin, name .. " empty axis", cuda[name], cuda.zeros({ 2, 0 }, "int8"), 2)
end
pin("wide sums", cuda.full(300, 100, "int8"):sum(), cuda.full(1 << 16, 0.1, "float32"):sum())
pin("unsigned sums wrap", cuda.ones(2, "uint8"):sum {} - 5)

local m = cuda.array({ { 3, 1, 3 }, { 2, 0 / 0, -1 } }, "float32")
pin("cumsum", m:cumsum(), cuda.cumsum(m, 1), m:gt(1):cumsum(-1), rows:cumsum(), rows:cumsum(2))
for _, name in ipairs { "sort", "argsort" } do
  local sort, descending = cuda[name], { descending = true }
  pin(name, m[name](m), sort(m, 1), sort(m, descending), sort(m, -2, descending))
  pin(name .. " rows", sort(rows), sort(rows, 2, descending), sort(rows, nil, descending))
end
