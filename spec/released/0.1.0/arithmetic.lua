local cuda = require "cuda"
local pin, near, try = ...

local DTYPES = {
  "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32",
  "float64",
}
local operands = {
  { "bool", { true, true, false, false }, { true, false, true, false } },
  { "int8", { -128, -7, 100, 5 }, { -1, 2, 100, 0 } },
  { "uint64", { -1, 7, 1 << 40, 5 }, { 2, 70, 3, 0 } },
  { "float32", { -7.5, 0.1, 2.5, 0 / 0 }, { 2, 3, -0.5, 1 } },
  { "float64", { -0.0, 0.1, 3.5, math.huge }, { 2, -3, 0, 1 } },
}
local ROUNDED = " pow exp log sin cos tan tanh atan2 "

local function each(names, arity)
  for name in names:gmatch "%S+" do
    local keep = ROUNDED:find(" " .. name .. " ") and near or pin
    for _, row in ipairs(operands) do
      local a, b = cuda.array(row[2], row[1]), cuda.array(row[3], row[1])
      try(keep, name .. " " .. row[1], a[name], table.unpack({ a, b }, 1, arity))
    end
    keep(name .. " of values", cuda[name](table.unpack({ 7, 2 }, 1, arity)))
    local out = cuda.zeros { 1, 2 }
    local arguments = arity == 1 and { cuda.array { 7, 3 }, out } or { 7, cuda.array { 2, 3 }, out }
    if name == "log" or name == "minimum" or name == "maximum" then -- the upgrade step of 0.3
      arguments[#arguments] = { out = out }
    end
    keep(name .. " into", cuda[name](table.unpack(arguments)) == out, out)
  end
end
each("neg bnot abs floor ceil round sqrt exp log sin cos tan tanh isnan", 1)
each("add sub mul div idiv mod pow band bor bxor shl shr minimum maximum atan2", 2)
each("eq ne lt le gt ge", 2)

for _, left in ipairs(DTYPES) do
  local a, dtypes = cuda.ones(1, left), {}
  for i, right in ipairs(DTYPES) do dtypes[i] = a:maximum(cuda.ones(1, right)).dtype end
  pin("promotion " .. left, table.concat(dtypes, " "))
  pin("with values " .. left, (a + 1).dtype, (a + 1.0).dtype, (a / 1).dtype)
end

local x, m = cuda.array({ -7, 6 }, "int32"), cuda.array { { 1 }, { 2 } }
pin("operators", x + 1, 1 - x, x * x, x / 2, x // 2, x % 4, x ^ 2, -x)
pin("bitwise operators", x & 3, x | 1.0, x ~ x, ~x, 1 << x, x >> 28)
pin("identity", x == x:copy(), x == x)
pcall(function() return x < x end)
pcall(function() return x <= x end)
pin("broadcasting", x + m, cuda.array(2) * x, x:add(x, cuda.zeros { 2, 2 }))
pin("clamp", x:clamp(0, 5), cuda.clamp(x, m, 3, cuda.zeros { 2, 2 }), cuda.clamp(9, 1, 2.5))
pin("where", x:gt(0):where(x, 0.5), cuda.where(true, x, m, cuda.zeros { 2, 2 }))
pin("where of values", cuda.where(false, 1, 2))
local big = cuda.array { (1 << 53) + 1 }
pin("exact comparisons", big:gt(2.0 ^ 53), big:eq(big:astype "float64"), x:lt(1 << 40))
local u = cuda.array({ 4 }, "uint64")
local greatest = cuda.array(-1, "uint64") -- the upgrade step of 0.3
pin("bit patterns", u / greatest, u:ge(greatest), u:ge(-1.0), u:gt(cuda.array { -1 }))
local square = cuda.array { { 1, 2 }, { 3, 4 } }
pin("overlap", square:add(square:transpose(), square))
pin("allclose", x:allclose(x + 1e-7), cuda.allclose(x, 6), cuda.allclose(1, 1.5, { atol = 0.5 }))
pin("allclose options", x:allclose(x * 1.01, { rtol = 0.1, atol = 0 }), cuda.allclose(0 / 0, 0 / 0))
local f = square:astype "float32"
pin("matmul", f:matmul(f), cuda.matmul(f, cuda.ones(2)), cuda.matmul(f[1], f), f[1]:matmul(f[2]))
pin("matmul into", cuda.matmul(f, f:transpose(), f))
