local cuda = require "cuda"
local pin, _, _, roughly = ...

local NEW = { "float16", "bfloat16", "complex64", "complex128" }
local OTHERS = "bool int8 int16 int64 uint8 uint32 float16 bfloat16 float32 float64 complex64"
for _, dtype in ipairs(NEW) do
  local a, promoted = cuda.array({ 1.5, -2, 0.1 }, dtype), {}
  for other in OTHERS:gmatch "%S+" do promoted[#promoted + 1] = (a + cuda.ones(1, other)).dtype end
  pin("promotion " .. dtype, table.concat(promoted, " "), (a + 1).dtype, (a * 0.5).dtype)
  pin(dtype, a, a.nbytes, a[1], a:tobytes(), cuda.frombytes(a:tobytes(), dtype), a:astype "bool")
  pin("makers " .. dtype, cuda.zeros(1, dtype), cuda.ones(1, dtype), cuda.full(1, 2.5, dtype))
  pin("arithmetic " .. dtype, a + a, a - 1, a * 3, -a, a:eq(1.5), a:take { 2 }, a:flip())
  local whole = cuda.array({ { 1, 2 }, { 3, 4 } }, dtype)
  roughly("totals " .. dtype, whole:sum(), whole:mean(1), whole:prod(2), whole:cumsum())
  roughly("matmul " .. dtype, whole:matmul(whole))
end

for _, dtype in ipairs { "float16", "bfloat16" } do
  local ones = cuda.ones(4099, dtype)
  pin("sums of " .. dtype, ones:sum(), ones:sum {}, ones:sum { dtype = "float32" })
  local h = cuda.array({ 3, 1001.3, -0.3 }, dtype)
  pin("rounding to " .. dtype, h, h / 3, h:sort(), h:argmax(), h:astype "int8", tostring(h))
  pin("softmax of " .. dtype, cuda.zeros(4, dtype):softmax())
end

local z = cuda.array { { re = 3, im = 4 }, { re = -4 }, { im = 0.5 } }
pin("complex values", z, z[1].re, z[1].im, cuda.full(1, { im = 1 }), cuda.mul(z[1], 2), tostring(z))
pin("parts", z:real(), z:imag(), z:conj(), z:isnan(), z:isinf(), z:isfinite(), z:ne(-4))
pin("complex", cuda.complex(z:imag(), 1), cuda.ones(1, "float16"):complex(2), cuda.complex(1, 2))
local written = z:copy()
written:imag():fill(1)
written[2] = { re = 7 }
pin("parts are views", written, written:astype "complex64")
roughly("complex products", z:square(), z * { im = 1 })
local w = cuda.array { { re = 0.5, im = -1.5 }, { re = -2, im = 0.25 } }
local FUNCTIONS = "abs sign sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin "
  .. "acos atan sinh cosh tanh asinh acosh atanh round"
for name in FUNCTIONS:gmatch "%S+" do
  roughly("complex " .. name, cuda[name](w), cuda[name](w:astype "complex64"))
end
roughly("complex operators", w * w, 1 / w, w ^ 2, w ^ 0.5, 2 ^ w, w:var(), w:cumprod())
roughly("branch cuts", cuda.complex(-4, cuda.array { 0.0, -0.0 }):sqrt())
local huge = cuda.array { { re = 3e200, im = 4e200 } }
roughly("no early overflow", huge:abs() / 1e200, huge / huge, huge:sqrt() / 1e100)
pin("complex sets", cuda.concat({ z, z }):unique_values(), z:isin { -4 }, z:allclose(z + 1e-9))
