-- Variance and standard deviation, which neither overflow nor lose a small spread beside a large
-- mean. A mask, if one is given, marks the values that count.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local reduce = require "cuda.internal.reduce"

local cuda = core.public
local cast, where = dtypes.cast, cuda.where

local variance = {}

-- The distances from the mean, times a power of two that keeps them and their squares in range.
---@param count any of the values that the mask marks
---@return any centred, any scale
local function centre(given, along, mask, count)
  local x = dtypes.as_float(mask and where(mask, given, 0) or given)
  local mean = x:mean(along)
  local scale = core.scale_for(reduce.count_along(x, along) == 0 and mean or x:abs():max(along))
  if mask then
    local per_marked = cast(reduce.counts_along(x, along), x.dtype) / count
    return where(mask, x * scale - mean * scale * per_marked, 0), scale
  elseif given.dtype ~= "int64" and given.dtype ~= "uint64" then
    return x * scale - mean * scale, scale
  end
  -- The bits that a double would lose are added once the mean has been taken away.
  local low = given & mean:abs():gt(2 ^ 52):astype(given.dtype) * 2047
  return (given - low - mean + low) * scale, scale
end

---@return any
local function average(x, along, count)
  return count and x:sum(along) / count or x:mean(along)
end

-- Gives the variance times the square of a scale. The drift makes up for the rounding of the mean.
---@param correction number?
---@return any variance, any scale
local function scaled_variance(x, along, correction, mask)
  local count = mask and mask:sum(along):astype(dtypes.facts[x.dtype].native)
  local centred, scale = centre(x, along, mask, count)
  local drift = average(centred, along, count)
  local spread = (average(centred * centred, along, count) - drift * drift):maximum(0)
  if (correction or 0) == 0 then
    return spread, scale
  end
  count = count or reduce.counts_along(x, along)
  local factor = where(cuda.gt(count, correction), cuda.div(count, count - correction), 0 / 0)
  return spread * cast(factor, spread.dtype), scale
end

---@type cuda.Reducer
function variance.var(x, ...)
  if dtypes.kind(x) == "complex" then
    return variance.var(x:real(), ...) + variance.var(x:imag(), ...)
  end
  local spread, scale = scaled_variance(x, ...)
  return spread / scale / scale
end

---@type cuda.Reducer
function variance.std(x, ...)
  if dtypes.kind(x) == "complex" then
    return variance.std(x:real(), ...):hypot(variance.std(x:imag(), ...))
  end
  local spread, scale = scaled_variance(x, ...)
  return spread:sqrt() / scale
end

return variance
