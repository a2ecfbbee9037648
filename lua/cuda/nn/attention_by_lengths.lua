-- What defines attention within jagged rows. Those whose lengths round up to the same powers of two
-- make a dense batch, so however uneven they are, the work is at most four times what is needed.
local by_blocks = require "cuda.nn.attention_by_blocks"
local core = require "cuda.core"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

-- Each row's exponents, as the digits of a number in this base; -1 if it has nothing to compute.
local BASE = 64

---@return any
local function classes_of(q, k)
  local function exponents(lengths)
    return (lengths:astype "float64" - 0.5):log2():ceil():maximum(0):astype "int32"
  end
  local queries, keys = q:lengths(), k:lengths()
  return cuda.where(queries:gt(0) & keys:gt(0), exponents(queries) * BASE + exponents(keys), -1)
end

---Where the vectors of some rows lie among all of an array's, as {rows, heads, length}.
---@class (private) cuda.PaddedRows
---@field places any which for the padding is that of the row's first
---@field is_real any

-- The padding comes first, so that each row's last query stays in line with its last key.
---@return cuda.PaddedRows
local function pad(j, chosen, length)
  local heads, offsets = j.shape[3], j.offsets
  chosen = chosen:reshape { -1, 1, 1 }
  local starts = offsets:take(chosen)
  local items = offsets:slice(2):take(chosen) + cuda.range(-length, -1)
  local places = items:maximum(starts) * heads + cuda.range(1, heads):reshape { -1, 1 }
  return { places = places, is_real = items:ge(starts) }
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
local function attend_class(a, settings, vectors, results, chosen, class)
  local queries, keys = pad(a.q, chosen, 1 << class // BASE), pad(a.k, chosen, 1 << class % BASE)
  local rows, dense = { q = queries, g = queries, k = keys, v = keys }, {}
  for name, all in pairs(vectors) do
    dense[name] = all:take(rows[name].places)
  end
  dense.g = dense.g and cuda.where(queries.is_real:expand_dims(4), dense.g, 0)
  dense.mask = keys.is_real:expand_dims(2)
  for name, part in pairs(by_blocks(dense, settings)) do
    local all = results[name]
    all:put(cuda.where(rows[name].is_real, rows[name].places, #all), part)
  end
end

---Gives what attention_by_blocks.lua does, for the values. Waits.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table
return function(a, settings)
  local vectors, results, wanted = {}, {}, {}
  for name, j in pairs(a) do
    local shape = j.values.shape
    vectors[name] = j.values:reshape { shape[1] * shape[2], shape[3] }
    if name == "q" or a.g and name ~= "g" then
      wanted[name] = a.g and shape or shapes.replace(shape, 3, a.v.shape[4])
      -- One more takes the padding's results.
      results[name] = cuda.zeros({ #vectors[name] + 1, wanted[name][3] }, a.q.dtype)
    end
  end
  local classes = classes_of(a.q, a.k)
  local order, distinct, counts = classes:argsort(), classes:unique_counts()
  local last = 0
  for _, pair in ipairs(cuda.stack({ distinct, counts }, 2):totable()) do
    local chosen = order:slice(last + 1, last + pair[2])
    last = last + pair[2]
    if pair[1] >= 0 then
      cuda.scope(attend_class, a, settings, vectors, results, chosen, pair[1])
    end
  end
  for name, all in pairs(results) do
    results[name] = all:slice(1, -2):reshape(wanted[name])
  end
  return results
end
