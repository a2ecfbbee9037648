-- Questions about dtypes.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"

---@param position integer
---@param value any a dtype or an array
---@return cuda.Dtype, cuda.DtypeFacts
local function dtype_from(position, value)
  local dtype = dtypes.is_array(value) and value.dtype or arguments.dtype(position, value)
  return dtype, dtypes.facts[dtype]
end

define.method("result_type", function(...)
  local items = table.pack(...)
  for position = 1, math.max(items.n, 1) do
    if not dtypes.of(items[position]) then
      arguments.dtype(position, items[position])
    end
  end
  return dtypes.common(...)
end)

define.method("can_cast", function(from, to)
  return core.promote(dtype_from(1, from), arguments.dtype(2, to)) == to
end)

define.method("finfo", function(type)
  local dtype, facts = dtype_from(1, type)
  arguments.that(facts.exponent_bits > 0, 1, "float or complex dtype expected, got %s", dtype)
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

define.method("iinfo", function(type)
  local dtype, facts = dtype_from(1, type)
  arguments.that(facts.kind == "integer", 1, "integer dtype expected, got %s", dtype)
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

define.plain("isdtype", function(dtype, kinds)
  arguments.dtype(1, dtype)
  local found = false
  kinds = type(kinds) == "table" and arguments.list(2, kinds) or { kinds or false }
  for _, kind in ipairs(kinds) do
    arguments.expect(
      KINDS[kind] or dtypes.facts[kind],
      2,
      kind,
      "dtype, or kind such as 'integral',"
    )
    found = found or kind == dtype or dtype:find(KINDS[kind] or "^$") ~= nil
  end
  return found
end)
