-- Making, reading and summing complex arrays.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local parts = require "cuda.complex.parts"

local cuda = core.public

---@param slot integer
---@param dtype cuda.Dtype?
---@return cuda.Dtype that of its parts
local function part_dtype(slot, dtype)
  local facts = dtypes.facts[dtype or "complex128"]
  check.that(facts.kind == "complex", slot, "a complex number does not fit %s", dtype)
  return facts.native
end

define.complex("range", function(first, last, step, dtype)
  return cuda.range(first, last, step, part_dtype(4, dtype)):astype(dtype)
end)

define.complex("linspace", function(first, last, n, dtype)
  local a, b = parts.of(1, first)
  local c, d = parts.of(2, last)
  dtype = part_dtype(4, dtype)
  return parts.join(cuda.linspace(a, c, n, dtype), cuda.linspace(b or 0, d or 0, n, dtype))
end)

for name, scale in pairs { random = 1, randn = math.sqrt(0.5) } do
  define.complex(name, function(shape, dtype)
    dtype = part_dtype(2, dtype)
    return parts.join(cuda[name](shape, dtype) * scale, cuda[name](shape, dtype) * scale)
  end)
end

define.complex("totable", function(z)
  return parts.to_table(z:real():totable(), z:imag():totable())
end)

define.fallback("astype", function(z, dtype)
  check.that(dtype == "bool", 2,
    "cannot cast complex numbers to real; take real, imag or abs first")
  return z:ne(0)
end)

define.complex("nonzero", function(z)
  return z:ne(0):nonzero()
end)

define.complex("cumsum", function(z, axis)
  return parts.join(z:real():cumsum(axis), z:imag():cumsum(axis))
end)

for _, name in ipairs { "any", "all" } do
  define.complex(name, parts.reduction(function(z, along)
    return cuda[name](z:ne(0), along)
  end))
end

for _, name in ipairs { "sum", "mean" } do
  define.complex(name, parts.reduction(function(z, along)
    return parts.join(cuda[name](z:real(), along), cuda[name](z:imag(), along))
  end))
end
