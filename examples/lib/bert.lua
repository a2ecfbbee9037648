-- A sentence encoder: BERT, and the mean of its tokens' vectors. The weights have Hugging Face's
-- names.
local cuda = require "cuda"

local nn = cuda.nn

---Gives a unit vector for each text. No row is ever padded.
---@param config table config.json
---@param weights table<string, cuda.Array>
---@param texts cuda.Jagged a row of tokens for each, counting from 1
---@return cuda.Array
return function(config, weights, texts)
  local function get(name)
    return weights[name] or error("the model has no " .. name, 0)
  end
  local function linear(x, name)
    return nn.linear(x, get(name .. ".weight"), get(name .. ".bias"))
  end
  local function normalise(x, name)
    return nn.layer_norm(x, get(name .. ".weight"), get(name .. ".bias"),
      { eps = config.layer_norm_eps })
  end
  local heads = config.num_attention_heads
  local function split(x, name)
    return linear(x, name):reshape { #x, -1, heads, config.hidden_size // heads }
  end

  local x = get("embeddings.word_embeddings.weight"):take(texts)
    + get("embeddings.token_type_embeddings.weight")[1]
    + get("embeddings.position_embeddings.weight"):take(texts:positions())
  x = normalise(x, "embeddings.LayerNorm")
  for i = 0, config.num_hidden_layers - 1 do
    local at = ("encoder.layer.%d."):format(i)
    local own = at .. "attention.self."
    local mixed =
      nn.attention(split(x, own .. "query"), split(x, own .. "key"), split(x, own .. "value"))
    x = x + linear(mixed:reshape(x.shape), at .. "attention.output.dense")
    x = normalise(x, at .. "attention.output.LayerNorm")
    x = x + linear(nn.gelu(linear(x, at .. "intermediate.dense")), at .. "output.dense")
    x = normalise(x, at .. "output.LayerNorm")
  end
  local means = x:astype("float32"):mean(2)
  return means / (means * means):sum({ axis = 2, keep = true }):sqrt()
end
