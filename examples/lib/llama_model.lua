-- A Llama, in plain array code. The weights and settings have Hugging Face's names.
local cuda = require "cuda"

local nn = cuda.nn
local PARTS = {
  "input_layernorm", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj",
  "post_attention_layernorm", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj",
}

-- The angle by which each pair of a head's values turns from one position to the next.
local function rotation_rates(config, width)
  local rates = config.rope_theta ^ (cuda.range(0, width // 2 - 1) * (-2 / width))
  local scaling = config.rope_scaling
  if scaling then -- Llama 3 slows the pairs that turned seldom in its training
    local turns = rates * scaling.original_max_position_embeddings / (2 * math.pi)
    local low, high = scaling.low_freq_factor, scaling.high_freq_factor
    local kept = ((turns - low) / (high - low)):clamp(0, 1)
    rates = rates * (kept + (1 - kept) / scaling.factor)
  end
  return rates:astype "float32"
end

---Starts a text of up to `room` tokens. The function takes a token and its position, each in an
---array of one integer that counts from 1, and gives the logits of the next token.
---@param config table as llama_checkpoint.lua gives it
---@param weights table<string, cuda.Array>
---@param room integer
---@return fun(token: cuda.Array, position: cuda.Array): cuda.Array
return function(config, weights, room)
  local function weight(name)
    return assert(weights[name .. ".weight"], "the model has no " .. name)
  end
  local words = weight "model.embed_tokens"
  local tied = config.tie_word_embeddings and not weights["lm_head.weight"]
  local output, last_gain = tied and words or weight "lm_head", weight "model.norm"
  local dtype, groups = words.dtype, config.num_key_value_heads
  local width = config.head_dim or config.hidden_size // config.num_attention_heads
  local heads, norm = { 1, -1, 1, width }, { eps = config.rms_norm_eps }

  local layers = {}
  for i = 1, config.num_hidden_layers do
    local layer = {}
    for _, name in ipairs(PARTS) do
      layer[name:match "[%a_]+$"] = weight(("model.layers.%d.%s"):format(i - 1, name))
    end
    layer.cache = cuda.zeros({ room, 2, groups, 1, width }, dtype)
    layer.keys, layer.values = table.unpack(layer.cache:transpose({ 2, 4, 3, 1, 5 }):unstack())
    layers[i] = layer
  end

  local places = cuda.range(1, room)
  local angles = (places - 1):astype("float32"):reshape { -1, 1 } * rotation_rates(config, width)
  local cosines = cuda.concat({ angles:cos(), angles:cos() }, 2):astype(dtype)
  local sines = cuda.concat({ -angles:sin(), angles:sin() }, 2):astype(dtype)

  return function(token, position)
    local x, visible = words:take(token):reshape(-1), { mask = places:le(position) }
    local cos, sin = cosines:take(position), sines:take(position)
    local function rotate(v)
      return v * cos + v:roll(width // 2, -1) * sin
    end
    for _, layer in ipairs(layers) do
      local h = nn.rms_norm(x, layer.input_layernorm, norm)
      local query = rotate(layer.q_proj:matmul(h):reshape(heads))
      local key = rotate(layer.k_proj:matmul(h):reshape(heads))
      layer.cache:put(position, cuda.concat { key, layer.v_proj:matmul(h):reshape(heads) })
      local mixed = nn.attention(query, layer.keys, layer.values, visible)
      x = x + layer.o_proj:matmul(mixed:reshape(-1))
      h = nn.rms_norm(x, layer.post_attention_layernorm, norm)
      x = x + layer.down_proj:matmul(nn.silu(layer.gate_proj:matmul(h)) * layer.up_proj:matmul(h))
    end
    return output:matmul(nn.rms_norm(x, last_gain, norm))
  end
end
