-- Activations and dropout. Their rules save one array, where their parts' would save several.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local chain, widen = core.chain, dtypes.widen

---@param name string
---@param rest string of the signature, after `x`
---@param compute fun(x: any, option: any): any which gets halves as float32
---@param pull fun(g: any, x: any, option: any): any likewise
local function define_activation(name, rest, compute, pull)
  define.composed(("nn.%s(x: real array%s)"):format(name, rest), function(x, option)
    return dtypes.cast(compute(dtypes.as_float(x), option), dtypes.fractional(x.dtype))
  end)
  local fn = cuda.nn[name]
  local signature = ("pull_%s(g: array, x: array%s)"):format(name, rest)
  local pull_wide = define.private(signature, function(g, x, option)
    return dtypes.cast(pull(widen(g), widen(x), option), x.dtype)
  end)
  define.rule(fn, function(x, option)
    local options = option and { [rest:match "{(%a+)"] = option }
    local y = core.untracked(fn, x, options)
    tape.link(y, x, pull_wide, x, options)
    return y
  end)
end

define.composed("nn.relu(x: real array)", function(x)
  return x:maximum(0)
end)

local function pull_relu(g, y)
  return cuda.where(y:le(0), 0, g)
end

-- The next layer saves the result anyway.
define.rule(cuda.nn.relu, function(x)
  local y = core.untracked(x.maximum, x, 0)
  tape.link(y, x, pull_relu, y)
  return y
end)

define_activation("silu", "", function(x)
  return x / (cuda.exp(-x) + 1)
end, function(g, x)
  local open = 1 / (cuda.exp(-x) + 1)
  return chain(g, open * (x * (1 - open) + 1))
end)

local CUBIC, SLOPE = 0.044715, math.sqrt(2 / math.pi)

-- Twice the normal distribution's share below x, less 1.
---@return any
local function signed_share(x, approximate)
  if approximate == "tanh" then
    return (x * (x * x * (CUBIC * SLOPE) + SLOPE)):tanh()
  end
  return (x * math.sqrt(0.5)):erf()
end

define_activation("gelu", ", {approximate: 'none'|'tanh'}", function(x, approximate)
  return x * 0.5 * (signed_share(x, approximate) + 1)
end, function(g, x, approximate)
  local share = signed_share(x, approximate)
  local rise = approximate == "tanh"
    and chain(1 - share * share, x * x * (3 * CUBIC * SLOPE) + SLOPE)
    or (x * x * -0.5):exp() * SLOPE
  return chain(g, (share + 1 + x * rise) * 0.5)
end)

define_activation("log_softmax", ", axis?: integer, {axis}", function(x, axis)
  local along = { axis = check.axis_along(2, axis, x), keep = true }
  if x.size == 0 then
    return x:copy()
  end
  local shifted = x - x:max(along)
  return shifted - shifted:exp():sum(along):log()
end, function(g, x, axis)
  return g - chain(g:sum { axis = check.axis_along(2, axis, x), keep = true }, x:softmax(axis))
end)

define.composed("nn.dropout(x: real array, p: number)", function(x, p)
  check.that(p >= 0 and p <= 1, 2, "it must be from 0 to 1")
  local values, dtype = x.values or x, dtypes.fractional(x.dtype)
  if p == 0 then
    return x:astype(dtype)
  end
  local is_kept = cuda.random(values.shape, "float32"):ge(p)
  local y = dtypes.cast(cuda.where(is_kept, values, 0) * (p < 1 and 1 / (1 - p) or 0.0), dtype)
  return x.values and core.with_rows(y, x) or y
end)
