-- Indices that are drawn by weight.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local EACH = { axis = 2, keep = true }

-- The weights become integers, whose running sum is exact. So one search serves all the lines, and
-- a weight of 0 is never drawn.
---@param lines any a matrix, or jagged rows
---@param starts any how many weights come before each line
---@return any
local function draw(lines, starts, count)
  local weights = dtypes.as_float(lines)
  local shares = weights / cuda.where(weights:ge(0), weights, 0 / 0):max(EACH)
  local ticks = (shares * 2 ^ math.min(52, 61 - math.log(lines.size + 1, 2) // 1)):astype "int64"
  local totals = ticks:sum(2):reshape { -1, 1 }
  local is_sound = (totals:gt(0) & shares:isfinite():all(2):reshape { -1, 1 }):astype "int64"
  local drawn =
    (cuda.random({ #lines, count }, "float64") * totals):astype("int64"):minimum(totals - 1)
  local ends = shapes.flat(ticks.values or ticks):cumsum()
  local places = ends:searchsorted(totals:cumsum(1) - totals + drawn, { side = "right" })
  return (places - starts:reshape { -1, 1 }) * core.take_choice(cuda.ones(1, "int64"), is_sound)
end

define.composed("cuda.choice(weights: real array, n?: count)", function(weights, n)
  local shape = weights.shape
  local length = table.remove(shape)
  check.that(length and length ~= 0, 1, "there is nothing to choose from")
  check.that(weights.ndim == 2 or not weights.values, 1, "rows of single values expected")
  local count = shapes.product(shape, 1, #shape)
  shape[#shape + 1] = n
  if count == 0 or n == 0 then
    return cuda.zeros(shape, "int64")
  elseif weights.values then
    return draw(weights, rows.starts(weights), n or 1):reshape(shape)
  end
  local starts = cuda.range(0, count - 1) * length
  return draw(weights:reshape { count, length }, starts, n or 1):reshape(shape)
end)
