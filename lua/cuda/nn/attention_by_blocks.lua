-- What defines attention and its gradients. A block of queries goes at a time, and the backward
-- pass computes its scores again, so memory is in proportion to the length.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public
local cast, turned, where = dtypes.cast, shapes.turned, cuda.where

local MOST_SCORES, FEWEST_QUERIES = 1 << 24, 64
local EACH = { axis = 4, keep = true }

-- The heads that share their keys become one, with all their queries.
---@param a cuda.Attention
---@return any
local function grouped(x, a)
  local shape, groups = x.shape, a.k.shape[2]
  return cast(x, a.q.dtype):reshape { shape[1], groups, shape[2] // groups * shape[3], shape[4] }
end

---@return any
local function multiply(left, right)
  return left:matmul(right, { dtype = dtypes.facts[left.dtype].native })
end

---@param a cuda.Attention
---@return any
local function for_each_query(left, right, a)
  return multiply(grouped(left, a), right):reshape(shapes.replace(a.q.shape, 4, right.shape[4]))
end

-- The weights are to be divided by their total. A query that sees no key has only zeros.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return any weights, any total
local function weigh(a, settings)
  local scores, mask = for_each_query(a.q, turned(a.k), a) * settings.scale, a.mask
  local shape = scores.shape
  if mask then
    scores = mask.dtype == "bool" and where(mask, scores, -math.huge)
      or scores + cast(mask, scores.dtype)
  end
  if settings.is_causal and shape[3] > 1 then
    local last_seen = cuda.range(shape[4] - shape[3] + 1, shape[4], 1, "int32"):reshape { -1, 1 }
    scores = where(cuda.range(1, shape[4], 1, "int32"):le(last_seen), scores, -math.huge)
  end
  local top = scores:max(EACH)
  local is_blind = top:eq(-math.huge)
  local weights = (scores - where(is_blind, 0, top)):exp()
  return weights, weights:sum(EACH) + is_blind
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table
local function forward(a, settings)
  local weights, total = weigh(a, settings)
  return { q = for_each_query(weights, a.v, a) / total }
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table
local function backward(a, settings)
  local weights, total = weigh(a, settings)
  local to_weights, repeated = for_each_query(a.g, turned(a.v), a), {}
  weights = weights * (1 / total)
  local to_scores = weights * (to_weights - (weights * to_weights):sum(EACH))
  for d = 1, settings.learns_mask and 4 or 0 do
    repeated[#repeated + 1] = a.mask.shape[d] == 1 and d or nil
  end
  local to_products, shares = cast(to_scores * settings.scale, a.q.dtype), grouped(weights, a)
  return {
    q = for_each_query(to_products, a.k, a),
    k = multiply(turned(grouped(to_products, a)), grouped(a.q, a)),
    v = multiply(turned(shares), grouped(a.g, a)),
    mask = settings.learns_mask
      and (repeated[1] and to_scores:sum { axis = repeated, keep = true } or to_scores) or nil,
  }
end

-- What some queries need of each array, when they see so many keys.
---@return any
local function block_of(arrays, first, last, keys)
  local block = {}
  for name, x in pairs(arrays) do
    if name == "k" or name == "v" then
      block[name] = shapes.slice(x, 3, 1, keys)
    else
      x = x.shape[3] > 1 and shapes.slice(x, 3, first, last) or x
      block[name] = name == "mask" and shapes.slice(x, 4, 1, keys) or x
    end
  end
  return block
end

---With a cotangent it gives the gradients, and otherwise the result, as `q`.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table
return function(a, settings)
  local batch, heads, queries = table.unpack(a.q.shape)
  local keys, dtype, compute = a.k.shape[3], a.q.dtype, a.g and backward or forward
  local each = batch * heads * keys
  local count = math.max(MOST_SCORES // math.max(each, 1), FEWEST_QUERIES)
  local results
  -- Split heads would take a product for each, where a copy takes one for all.
  for name, x in pairs(queries >= FEWEST_QUERIES and a or {}) do
    a[name] = (name == "mask" or core.layout(x)) and x or x:copy()
  end
  if count >= queries and each * queries > 0 then
    results = compute(a, settings)
  else
    local native = dtypes.facts[dtype].native
    local shape = a.g and a.q.shape or shapes.replace(a.q.shape, 4, a.v.shape[4])
    results = { q = cuda.zeros(shape, native) }
    for _, name in ipairs(a.g and { "k", "v", settings.learns_mask and "mask" or nil } or {}) do
      results[name] = a[name]:zeros_like(native)
    end
    count = -(-queries // math.max(-(-queries // count), 1))
    for first = 1, each > 0 and queries or 0, math.max(count, 1) do
      local last = math.min(first + count - 1, queries)
      local seen = settings.is_causal and keys - queries + last or keys
      cuda.scope(function()
        local parts = seen > 0 and compute(block_of(a, first, last, seen), settings) or {}
        local totals = block_of(results, first, last, seen)
        for name, part in pairs(parts) do
          totals[name]:add(part, totals[name])
        end
      end)
    end
  end
  results.q = cast(results.q, dtype)
  return results
end
