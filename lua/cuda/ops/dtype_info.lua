-- Questions about dtypes.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"

---@param value any a dtype or an array
---@return cuda.Dtype, cuda.DtypeFacts
local function dtype_from(value)
  local dtype = dtypes.of(value) or value
  return dtype, dtypes.facts[dtype]
end

define.composed("result_type(first: operand|dtype, ...: operand|dtype)", dtypes.common)

define.composed("can_cast(from: array|dtype, to: dtype)", function(from, to)
  return core.promote(dtype_from(from), to) == to
end)

define.composed("finfo(type: array|dtype)", function(type)
  local dtype, facts = dtype_from(type)
  check.that(facts.exponent_bits > 0, 1, "float or complex dtype expected, got %s", dtype)
  local eps, top = 2.0 ^ (1 - facts.digits), (1 << facts.exponent_bits - 1) - 1
  local max = (2 - eps) * 2.0 ^ top
  return {
    bits = facts.digits + facts.exponent_bits,
    dtype = facts.kind == "complex" and facts.native or dtype,
    eps = eps,
    max = max,
    min = -max,
    smallest_normal = 2.0 ^ (1 - top),
  }
end)

define.composed("iinfo(type: array|dtype)", function(type)
  local dtype, facts = dtype_from(type)
  check.that(facts.kind == "integer", 1, "integer dtype expected, got %s", dtype)
  local max = (1 << facts.digits) - 1
  return { bits = 8 * facts.width, dtype = dtype, max = max, min = facts.is_signed and ~max or 0 }
end)

local KINDS = {
  ["signed integer"] = "^int",
  ["unsigned integer"] = "^uint",
  integral = "int",
  ["real floating"] = "float",
  ["complex floating"] = "complex",
  numeric = "%d",
}

define.composed("cuda.isdtype(dtype: dtype, kind: bytes|list)", function(dtype, kinds)
  local found = false
  for _, kind in ipairs(type(kinds) == "table" and check.list(2, kinds) or { kinds }) do
    check.that(KINDS[kind] or dtypes.facts[kind], 2, "dtype, or kind such as 'integral', expected")
    found = found or kind == dtype or dtype:find(KINDS[kind] or "^$") ~= nil
  end
  return found
end)
