local cuda = require "cuda"
local pin, _, _, roughly = ...

-- Each name as a method on three dtypes and on rows, as a function of Lua values, and with `out`.
local function each(keep, names, first, second)
  local arity = second and 2 or 1
  for name in names:gmatch "%S+" do
    for _, dtype in ipairs { "float64", "float32", "int16" } do
      local a, b = cuda.array(first):astype(dtype), cuda.array(second or 0):astype(dtype)
      keep(name .. " " .. dtype, a[name](table.unpack({ a, b }, 1, arity)))
    end
    local a, value = cuda.array(first), second and second[1]
    local j = cuda.unflatten(a, { 1, 0, #a - 1 })
    keep(name .. " of rows", j[name](table.unpack({ j, value }, 1, arity)))
    keep(name .. " of values", cuda[name](table.unpack({ first[1], value }, 1, arity)))
    local arguments = second and { a, value, a } or { a, a }
    keep(name .. " in place", cuda[name](table.unpack(arguments)) == a, a)
  end
end
local SIGNED, OTHERS = { -2.5, 0.0, 0.75, 3.0 }, { 4.0, 0.0, 0.0, -4.0 }
each(pin, "positive square sign trunc real imag conj logical_not", SIGNED)
each(pin, "isinf isfinite signbit", { -math.huge, -0.0, 2.0, math.huge })
each(pin, "logical_and logical_or logical_xor copysign", SIGNED, OTHERS)
each(pin, "nextafter", { 1.0, -2.0, 3.0 }, { 2.0, 0.0, 3.0 })
each(roughly, "expm1 sinh cosh asinh atan erf erfc sigmoid", SIGNED)
each(roughly, "rsqrt reciprocal log1p log2 log10 acosh lgamma", { 1.5, 1.0, 8.0 })
each(roughly, "asin acos atanh", { -0.5, 0.0, 0.9 })
each(roughly, "hypot logaddexp", SIGNED, OTHERS)

local tiny, large = cuda.array { 1e-20 }, cuda.array { 3e200 }
roughly("near 0", tiny:expm1() * 1e20, tiny:log1p() * 1e20, cuda.array({ 10 }):erfc() * 1e45)
roughly("no early overflow", large:hypot(4e200) / 1e200, cuda.array({ 1000 }):logaddexp(1000))
local nan = cuda.array { 0 / 0 }
pin("NaN", nan:sign(), nan:isfinite(), nan:isinf(), nan:logical_not(), nan:minimum(1))
local x = cuda.array { -3, 0, 7 }
pin("clamp on one side", x:clamp(0), x:clamp(nil, 1), x:clamp())
pin("out of another dtype", cuda.square(x, cuda.zeros(3, "float32")))
pin("whole powers", cuda.array({ 3, -5 }, "float32") ^ 5, cuda.array { 10.0 } ^ 15)
