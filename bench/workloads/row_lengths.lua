-- The four patterns of row lengths, which bench/peers/jagged.py shares.
local cuda = require "cuda"

local rows = { SHAPES = { "short", "medium", "skewed", "giant" } }

-- The length of row i, for an array of i, where there are n values in all.
local LENGTHS = {
  short = function(i) return i * 7 % 17 end,
  medium = function(i) return i * 7919 % 2001 end,
  skewed = function(i, n) return (n // 16) // (i * 7919 % (n // 64) + 1) end,
  giant = function(i, n) return cuda.where(i:eq(1), n // 2, 32) end,
}

---The values in rows of that pattern, the last one cut to fit.
---@param shape string
---@param values cuda.Array
---@return cuda.Jagged
function rows.divide(shape, values)
  local n = #values
  local lengths = LENGTHS[shape](cuda.range(1, n // 4), n)
  local ends = lengths:cumsum()
  local count = ends:lt(n):sum() + 1
  lengths[count] = lengths[count] - (ends[count] - n)
  return cuda.unflatten(values, lengths:slice(1, count))
end

---So many indices up to `limit`, scattered by a formula that the peers share.
---@param count integer
---@param limit integer
---@return cuda.Array
function rows.scattered(count, limit)
  local i = cuda.range(1, count)
  return (i * i // 7 % limit + 1):astype "int32"
end

return rows
