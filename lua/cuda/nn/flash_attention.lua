-- Attention on halves by a library's kernels, which store no scores. It compiles one for each
-- shape, so lengths are rounded up to powers of two, and a table of places says how much of each
-- counts.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local flash = {}

local SHORTEST, WIDEST, TILE = 16, 128, 128
local MOST_ROWS, MOST_VALUES = 1 << 15, (1 << 31) - 1
-- Each row has blocks of threads for as many queries as the longest has.
local MOST_IDLING = 64

define.fallback("flash_attention", function() end)

---@param length integer
---@return integer
local function round_up(length)
  local power = 4
  while power < length do
    power = 2 * power
  end
  return power
end

---@return any
local function lengthened(x, axis, length)
  local missing = length - x.shape[axis]
  return missing > 0 and core.border(x, axis, 0, missing, "constant", cuda.zeros({}, x.dtype)) or x
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return boolean
local function takes_dense(a, settings)
  local queries, keys, mask = a.q.shape[3], a.k.shape[3], a.mask
  settings.causality = not settings.is_causal and "none" or queries == keys and "first" or "last"
  return queries >= SHORTEST and keys >= SHORTEST and #a.q <= MOST_ROWS
    and (not mask or mask.dtype == "bool" or mask.dtype == a.q.dtype)
    and (settings.causality ~= "last" or queries < keys and not mask)
end

-- It takes no row in which some query or key has no partner. Finding those waits.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return boolean
local function has_odd_row(a, settings)
  local queries, keys = a.q:lengths(), a.k:lengths()
  local is_odd = queries:eq(0):ne(keys:eq(0))
  return (settings.is_causal and is_odd | queries:gt(keys) or is_odd):any()
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return boolean
local function takes_rows(a, settings)
  local count, _, heads, width = table.unpack(a.q.shape)
  if count > MOST_ROWS or width ~= a.v.shape[4] or width % 16 ~= 0 then
    return false
  end
  local queries, keys = rows.longest(a.q), rows.longest(a.k)
  local items = math.max(#a.q.values, #a.k.values)
  settings.causality = settings.is_causal and "last" or "none"
  settings.longest =
    { round_up(count), round_up(math.max(queries, TILE // 2)), round_up(math.max(keys, TILE // 2)) }
  return count * math.max(queries, keys) <= MOST_IDLING * items
    and (items + TILE) * heads * width <= MOST_VALUES
    and (core.shares_rows(a.q, a.k) or not has_odd_row(a, settings))
end

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return boolean
local function takes(a, settings)
  local function fits(x)
    return x.size > 0 and x.shape[4] % 8 == 0 and x.shape[4] <= WIDEST
  end
  return dtypes.is_half(a.q.dtype) and core.runs_networks(a.q) and fits(a.q) and fits(a.v)
    and settings.scale > 0 and not settings.learns_mask
    and (a.q.values and takes_rows or takes_dense)(a, settings)
end

-- The rows of csrc/device/routine.h, each aligned.
---@param a cuda.Attention
---@param count integer of the rows, with those that are added
---@return any
local function packed_places(a, count)
  local heads, width = a.q.shape[3], a.q.shape[4]
  local function offsets_of(j)
    return core.border(j.offsets, 1, 0, count + 4 - #j, "edge"):astype "int32"
  end
  local queries = offsets_of(a.q)
  local keys = core.shares_rows(a.q, a.k) and queries or offsets_of(a.k)
  local query_starts, key_starts = queries:slice(1, -2), keys:slice(1, -2)
  return cuda.stack {
    queries:slice(2) - query_starts, keys:slice(2) - key_starts, query_starts * (heads * width),
    key_starts * (a.k.shape[3] * width), query_starts * heads,
  }
end

-- The arrays as core.flash_attention takes them, with a bias for the mask.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table operands, any places
local function prepare(a, settings)
  local operands = {}
  if settings.longest then
    for name, x in pairs(a) do
      operands[name] = x.values or x
    end
    return operands, packed_places(a, settings.longest[1])
  end
  local queries, keys, mask = a.q.shape[3], a.k.shape[3], a.mask
  for name, x in pairs(a) do
    if name == "mask" then
      x = mask.dtype == "bool" and mask:astype(a.q.dtype):log() or mask
      x = lengthened(x:broadcast_to(shapes.replace(x.shape, 4, keys)), 4, round_up(keys))
    end
    operands[name] = x.shape[3] > 1 and lengthened(x, 3, round_up(x.shape[3])) or x
  end
  if round_up(queries) == queries and round_up(keys) == keys then
    return operands, nil
  end
  local pitch = round_up(#a.q)
  return operands,
    cuda.stack { cuda.full(pitch, queries, "int32"), cuda.full(pitch, keys, "int32") }
end

-- Without what was added to the length of its model.
---@return any
local function shortened(x, model)
  return (model.values or x.shape[3] == model.shape[3]) and x
    or shapes.slice(x, 3, 1, model.shape[3]):copy()
end

---Gives nothing for a call that it does not take.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@param is_tracked boolean
---@return any attended, any statistics for the backward pass
function flash.forward(a, settings, is_tracked)
  if not takes(a, settings) then
    return nil
  end
  local q, o, places = a.q, prepare(a, settings)
  local statistics
  if is_tracked then
    statistics = q.values and cuda.alloc({ #o.q + TILE, q.shape[3], 1 }, "float32")
      or shapes.slice(o.q, 4, 1, 1):alloc_like "float32"
  end
  local attended = core.flash_attention(o.q, o.k, o.v, settings.scale, settings.causality, o.mask,
    places, settings.longest, statistics)
  if not attended then
    return nil
  end
  return shortened(attended, q), statistics and shortened(statistics, q)
end

---Likewise. Each query's head gets keys of its own, whose gradients are summed here.
---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return table?
function flash.backward(a, settings, attended, statistics)
  if not takes(a, settings) then
    return nil
  end
  local axis = a.q.values and 3 or 2
  local sharers = a.q.shape[axis] // a.k.shape[axis]
  local function spread(x)
    local values = sharers > 1 and (x.values or x):repeat_each(sharers, 2)
    return not values and x or x.values and core.with_rows(values, x) or values
  end
  local function gathered(x)
    x = shortened(x, a.k)
    return sharers > 1
      and x:reshape(shapes.replace(x.shape, 2, x.shape[2] // sharers, sharers)):sum(3) or x
  end
  -- A query that sees no key must give its scores the weight 0, and not NaN.
  statistics = a.mask and cuda.where(statistics:eq(-math.huge), 0, statistics) or statistics
  local o, places = prepare({
    q = a.q, k = spread(a.k), v = spread(a.v), mask = a.mask, g = a.g, attended = attended,
    statistics = statistics,
  }, settings)
  local to_k, to_v = o.k:alloc_like(), o.v:alloc_like()
  local to_q = core.flash_attention(o.q, o.k, o.v, settings.scale, settings.causality, o.mask,
    places, settings.longest, o.statistics, o.attended, o.g, to_k, to_v)
  return to_q and { q = shortened(to_q, a.q), k = gathered(to_k), v = gathered(to_v) }
end

return flash
