-- A small GPT that reads bytes. Its parameters are a flat table, as `cuda.save` takes one.
local cuda = require "cuda"

local nn = cuda.nn
local gpt = {}

local BYTES, HEAD, CAUSAL = 256, 64, { causal = true }

---Random parameters in float32.
---@param layers integer
---@param width integer a multiple of 64
---@param length integer of the longest text
---@return table<string, cuda.Array>
function gpt.new(layers, width, length)
  local function random(rows, columns)
    return cuda.randn({ rows, columns }, "float32") * 0.02
  end
  local p = { bytes = random(BYTES, width), places = random(length, width) }
  p.norm = cuda.ones(width, "float32")
  for i = 1, layers do
    p[i .. ".norm1"], p[i .. ".norm2"] = p.norm:copy(), p.norm:copy()
    p[i .. ".qkv"], p[i .. ".out"] = random(3 * width, width), random(width, width)
    p[i .. ".up"], p[i .. ".down"] = random(4 * width, width), random(width, 4 * width)
  end
  return p
end

---The logits of the byte that follows each one.
---@param p table<string, cuda.Array>
---@param texts cuda.Array `{batch, length}`, each a byte plus 1
---@return cuda.Array
function gpt.logits(p, texts)
  local batch, length = table.unpack(texts.shape)
  local x, i = p.bytes:take(texts) + p.places:slice(1, length), 1
  while p[i .. ".qkv"] do
    local qkv = nn.linear(nn.layer_norm(x, p[i .. ".norm1"]), p[i .. ".qkv"])
    qkv = qkv:reshape({ batch, length, 3, -1, HEAD }):transpose { 3, 1, 4, 2, 5 }
    local mixed = nn.attention(qkv[1], qkv[2], qkv[3], CAUSAL):transpose { 1, 3, 2, 4 }
    x = x + nn.linear(mixed:reshape(x.shape), p[i .. ".out"])
    local hidden = nn.gelu(nn.linear(nn.layer_norm(x, p[i .. ".norm2"]), p[i .. ".up"]))
    x, i = x + nn.linear(hidden, p[i .. ".down"]), i + 1
  end
  return nn.linear(nn.layer_norm(x, p.norm), p.bytes)
end

---The mean loss of guessing each byte but a text's first.
---@param p table<string, cuda.Array>
---@param texts cuda.Array
---@return cuda.Array
function gpt.loss(p, texts)
  local logits = gpt.logits(p, texts[{ {}, { 1, -2 } }])
  return nn.cross_entropy(logits:astype "float32", texts[{ {}, { 2, -1 } }])
end

return gpt
