-- nn.attention: its arguments, its rule, and the choice of a method.
local arguments = require "cuda.nn.arguments"
local by_blocks = require "cuda.nn.attention_by_blocks"
local by_lengths = require "cuda.nn.attention_by_lengths"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local flash = require "cuda.nn.flash_attention"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local tracks = tape.tracks

---The arrays of one call. The gradients come in such a table too.
---@class (private) cuda.Attention
---@field q any
---@field k any
---@field v any
---@field mask any if there is one, with four dimensions
---@field g any the result's cotangent, in the backward pass

---@class (private) cuda.AttentionSettings
---@field is_causal boolean?
---@field scale number
---@field learns_mask boolean?
---@field causality string? as core.flash_attention has it, if that takes the call
---@field longest integer[]? likewise

---@param a cuda.Attention
---@param settings cuda.AttentionSettings
---@return any
local function compose(a, settings)
  return (a.q.values and by_lengths or by_blocks)(a, settings)
end

local CALL = "(q: array, k: array, v: array, mask?: dense, scale: number, is_causal?: boolean, "
  .. "learns_mask: boolean, "

---Gives the result, and what the library's backward pass needs or false.
local attend = define.private("attend" .. CALL .. "is_tracked: boolean)",
  function(q, k, v, mask, scale, is_causal, learns_mask, is_tracked)
    local a = { q = q, k = k, v = v, mask = mask }
    local settings = { scale = scale, is_causal = is_causal, learns_mask = learns_mask }
    local attended, statistics = flash.forward(a, settings, is_tracked)
    attended = attended or compose(a, settings).q
    return q.values and core.with_rows(attended, q) or attended, statistics or false
  end)

local pull_attended = define.private(
  "pull_attended" .. CALL .. "g: array, attended?: array, statistics?: dense)",
  function(q, k, v, mask, scale, is_causal, learns_mask, g, attended, statistics)
    local a = { q = q, k = k, v = v, mask = mask, g = g }
    local settings = { scale = scale, is_causal = is_causal, learns_mask = learns_mask }
    local pulled = statistics and flash.backward(a, settings, attended, statistics)
      or compose(a, settings)
    return pulled.q, pulled.k, pulled.v, pulled.mask or false
  end)

-- Only the composition has a gradient of its own.
local function pull(gs, q, k, v, mask, scale, is_causal, learns_mask, attended, statistics)
  local is_last = not (tracks(q) or tracks(k) or tracks(v) or tracks(gs[1]))
  return {
    pull_attended(q, k, v, mask or nil, scale, is_causal, learns_mask, gs[1], attended or nil,
      is_last and statistics or nil),
  }
end

define.rule(attend, function(q, k, v, mask, scale, is_causal)
  local learns_mask = tracks(mask)
  local attended, statistics =
    core.untracked(attend, q, k, v, mask, scale, is_causal, learns_mask, true)
  tape.link_all({ attended }, { q, k, v, mask }, pull, q, k, v, mask or false, scale,
    is_causal or false, learns_mask, statistics and attended, statistics)
  return attended
end)

-- The batch, the heads and the width.
---@param slot integer
---@return integer, integer, integer
local function measure(slot, x, q)
  local shape, has_rows = x.shape, q.values ~= nil
  check.same_device(slot, q, x)
  check.that(#shape == 4 and (x.values ~= nil) == has_rows, slot, "%s expected, got %s %s",
    has_rows and "jagged {rows, -1, heads, width}" or "{batch, heads, length, width}",
    x.values and "jagged" or "shape", shape)
  return shape[1], shape[has_rows and 3 or 2], shape[4]
end

local function check_shapes(q, k, v)
  local batch, heads, width = measure(1, q, q)
  local key_batch, key_heads, key_width = measure(2, k, q)
  check.that(key_batch == batch and key_width == width, 2,
    "the batch and the width of q expected, %d and %d, got %d and %d",
    batch, width, key_batch, key_width)
  check.that(key_heads > 0 and heads % key_heads == 0, 2,
    "the %d heads of q cannot be shared among %d", heads, key_heads)
  measure(3, v, q)
  check.that(shapes.same(shapes.replace(v.shape, 4), shapes.replace(k.shape, 4)), 3,
    "the shape of k expected, %s, but for the width; got %s",
    k.shape, v.shape)
  if q.values then
    core.check_rows(k, v)
  end
end

---@return any
local function checked_mask(mask, q, k)
  local kind, scores, shape = dtypes.kind(mask), shapes.replace(q.shape, 4, k.shape[3]), mask.shape
  check.that(not q.values, 5, "jagged rows take no mask")
  check.that(kind == "bool" or kind == "float", 5, "bool or floats expected, got %s", mask.dtype)
  check.same_device(5, q, mask)
  while #shape < 4 do
    table.insert(shape, 1, 1)
  end
  for d, length in ipairs(shape) do
    check.that(#shape == 4 and (length == 1 or length == scores[d]), 5,
      "shape %s does not broadcast to that of the scores, %s",
      mask.shape, scores)
  end
  return mask:reshape(shape)
end

local ATTENTION = "nn.attention(q: real array, k: real array, v: real array, "
  .. "{causal: boolean, mask: real dense, scale: number})"

define.composed(ATTENTION, function(q, k, v, causal, mask, scale)
  check_shapes(q, k, v)
  scale = scale or (1 / math.sqrt(math.max(q.shape[4], 1)))
  check.that(math.abs(scale) < math.huge, 6, "it must be finite")
  local dtype = arguments.common_float(q, k, v)
  q, k, v = dtypes.cast(q, dtype), dtypes.cast(k, dtype), dtypes.cast(v, dtype)
  return (attend(q, k, v, mask and checked_mask(mask, q, k), scale, causal, false, false))
end)
