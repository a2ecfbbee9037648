local cuda = require "cuda"
local pin, _, _, roughly = ...

pin("eye", cuda.eye(2), cuda.eye(2, 3, "int8"), cuda.eye(2, 3, "bool", { k = 1 }))
pin("eye below", cuda.eye(3, nil, nil, { k = -2 }))
local x, y = cuda.range(1, 3), cuda.range(4, 5)
pin("meshgrid", cuda.meshgrid(x, y))
pin("meshgrid ij", cuda.meshgrid(x, y, { indexing = "ij" }))
pin("stack", cuda.stack { x, x * 2 }, cuda.stack({ x, x }, 2), cuda.stack({ y }, { axis = -1 }))
pin("concat", cuda.concat({ cuda.eye(2), cuda.ones { 2, 1 } }, { axis = 2 }))
pin("broadcast_shapes", cuda.broadcast_shapes({ 2, 1 }, 3, {}), cuda.broadcast_shapes())

local j = cuda.jagged({ { 1, 2 }, {}, { 3 } }, "int16")
for _, a in ipairs { y, j } do
  pin("like " .. cuda.type(a), cuda.zeros_like(a), a:ones_like "bool", cuda.full_like(a, 7),
    a:full_like(0.5, "float32"), cuda.alloc_like(a):fill(1), a:alloc_like("uint8").dtype)
end

cuda.randomseed(7)
pin("randint", cuda.randint(1, 6, 5), cuda.randint(-3, 3, { 2, 2 }, "int8"), cuda.randint(4, 4, {}))
pin("permutation", cuda.permutation(6), cuda.permutation(0))
pin("random", cuda.random(2, "complex64"), cuda.random(2, "float16"), cuda.random(2, "bfloat16"))
roughly("randn", cuda.randn(2, "complex128"))

local bytes = cuda.array({ 1, 0, 2, 1 }, "uint8")
local wide = bytes:reinterpret "uint16"
bytes[1] = 9
pin("reinterpret", wide, cuda.reinterpret(cuda.array({ 1 }, "float32"), "int32"))
pin("reinterpret rows", (-j):reinterpret "uint16")

local KINDS = {
  "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating",
  "numeric", { "int8", "complex floating" },
}
for _, dtype in ipairs { "bool", "int8", "uint64", "bfloat16", "float64", "complex64" } do
  local answers = {}
  for i, kind in ipairs(KINDS) do answers[i] = cuda.isdtype(dtype, kind) end
  pin("isdtype " .. dtype, answers)
end
pin("result_type", cuda.result_type("int8", "uint8"), cuda.result_type(j, 1), j:result_type(0.5, x))
pin("can_cast", cuda.can_cast("int8", "float32"), cuda.can_cast("int64", "int8"),
  j:can_cast "int32")
for _, dtype in ipairs { "float16", "bfloat16", "float32", "float64", "complex64" } do
  local f = cuda.finfo(dtype)
  pin("finfo " .. dtype, f.bits, f.eps, f.max, f.min, f.smallest_normal, f.dtype)
end
for _, dtype in ipairs { "int8", "uint16", "int64", "uint64" } do
  local i = cuda.iinfo(dtype)
  pin("iinfo " .. dtype, i.bits, i.max, i.min, i.dtype)
end
pin("limits of arrays", j:iinfo().max, cuda.zeros(1):finfo().bits)
