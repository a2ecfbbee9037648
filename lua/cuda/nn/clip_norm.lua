-- nn.clip_norm.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local tables = require "cuda.internal.tables"

local cuda = core.public

-- One array's work is composed, so that halves are never stored as float32.
define.composed("core.wide_norm(g: dense)", function(g)
  return cuda.linalg.vector_norm(dtypes.widen(g), {})
end)

define.composed("core.scaled(g: array, factor: dense)", function(g, factor)
  return dtypes.cast(dtypes.widen(g) * dtypes.cast(factor, dtypes.facts[g.dtype].native), g.dtype)
end)

---@param value any
---@return boolean
local function is_gradient(value)
  return dtypes.is_array(value) and dtypes.fractional(value.dtype) == value.dtype
end

define.plain("nn.clip_norm(grads: array|table, most: number)", function(grads, most)
  most = most == math.huge and most or arguments.not_negative(2, most, 0)
  local norms, of_numbers = {}, 0.0
  tables.map(grads, function(leaf, path)
    if math.type(leaf) == "float" then
      of_numbers = cuda.hypot(of_numbers, leaf)
    elseif is_gradient(leaf) then
      norms[#norms + 1] = core.wide_norm(leaf.values or leaf)
    else
      check.that(cuda.type(leaf) ~= "freed", 0, "the gradients have a freed array at %s",
        tables.path_text(path))
    end
    return true
  end, { is_plain = true, is_sorted = true })
  local of_arrays = norms[1] and core.wide_norm(cuda.stack(norms)) or cuda.zeros({}, "float64")
  local norm = of_arrays:hypot(of_numbers)
  local factor = (most / (norm + 1e-6)):minimum(1)
  return tables.map(grads, function(leaf)
    return math.type(leaf) == "float" and leaf * factor:item()
      or is_gradient(leaf) and core.scaled(leaf, factor) or leaf
  end), norm
end)
