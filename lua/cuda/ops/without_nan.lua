-- The reducers for `skipnan`. Each puts something harmless in the place of NaN.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local reduce = require "cuda.internal.reduce"
local variance = require "cuda.ops.variance"

local cuda = core.public
local cast, where = dtypes.cast, cuda.where

---@type table<string, cuda.Reducer>
local without_nan = {}

---@return any
local function filled(x, filler)
  return dtypes.fractional(x.dtype) == x.dtype and where(x:isnan(), filler, dtypes.widen(x)) or x
end

function without_nan.sum(x, along, dtype)
  x = dtype and filled(x, 0):astype(dtype) or filled(x, 0)
  return dtype and cast(x:sum(along), dtype) or x:sum(along), dtype ~= nil
end

-- The mean of all stands in where the sum overflows.
function without_nan.mean(x, along)
  local values = dtypes.as_float(filled(x, 0))
  local dtype = dtypes.facts[values.dtype].native
  local total, left = values:sum(along), x:eq(x):sum(along):astype(dtype)
  local per_left = cast(reduce.counts_along(x, along), dtype) / left
  return where(total:isfinite(), total / left, values:mean(along) * per_left)
end

for name, filler in pairs { min = math.huge, max = -math.huge } do
  without_nan[name] = function(x, along)
    local result = cuda[name](filled(x, filler), along)
    return dtypes.kind(x) == "float" and where(x:eq(x):any(along), result, 0 / 0) or result
  end
end

for _, name in ipairs { "var", "std" } do
  without_nan[name] = function(x, along, correction)
    local mask = dtypes.fractional(x.dtype) == x.dtype and x:eq(x) or nil
    return variance[name](x, along, correction, mask)
  end
end

return without_nan
