-- The reducers for `skipnan`. Each puts something harmless in the place of NaN.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"

local cuda = core.public
local cast, where = dtypes.cast, cuda.where

---@type table<string, cuda.Reducer>
local without_nan = {}

---@return any
local function filled(x, filler)
  return dtypes.fractional(x.dtype) == x.dtype and where(x:isnan(), filler, dtypes.widen(x)) or x
end

-- How many values are left and how many there were, as floats that suit `model`.
---@return any, any
local function counts(x, along, model)
  local dtype, is_nan = dtypes.facts[model.dtype].native, x:isnan()
  local left = cuda.sum(~is_nan, along)
  return left:astype(dtype), (left + is_nan:sum(along)):astype(dtype)
end

function without_nan.sum(x, along, dtype)
  x = dtype and filled(x, 0):astype(dtype) or filled(x, 0)
  return dtype and cast(x:sum(along), dtype) or x:sum(along), dtype ~= nil
end

-- The mean of all stands in where the sum overflows.
function without_nan.mean(x, along)
  local values = dtypes.as_float(filled(x, 0))
  local total, left, all = values:sum(along), counts(x, along, values)
  return where(total:isfinite(), total / left, values:mean(along) * (all / left))
end

for name, filler in pairs { min = math.huge, max = -math.huge } do
  without_nan[name] = function(x, along)
    local result = cuda[name](filled(x, filler), along)
    return dtypes.kind(x) == "float" and where(x:eq(x):any(along), result, 0 / 0) or result
  end
end

-- The mean adds nothing to the squares.
---@return any, any
local function spread(name, x, along, correction)
  local mean = without_nan.mean(x, along)
  local left, all = counts(x, along, mean)
  local freedom = left - (correction or 0)
  return cuda[name](filled(x, mean), along), where(freedom:gt(0), all / freedom, 0 / 0)
end

function without_nan.var(...)
  local variance, factor = spread("var", ...)
  return variance * factor
end

function without_nan.std(...)
  local deviation, factor = spread("std", ...)
  return deviation * factor:sqrt()
end

return without_nan
