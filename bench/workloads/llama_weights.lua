-- Random weights in bfloat16 for examples/lib/llama_model.lua, with a tied output.
local cuda = require "cuda"

---@param config table
---@return table<string, cuda.Array>
return function(config)
  local weights, width, inner = {}, config.hidden_size, config.intermediate_size
  local shared = width // config.num_attention_heads * config.num_key_value_heads
  local function add(name, shape)
    local values = cuda.randn(shape, "float32") * 0.02 + (#shape == 1 and 1 or 0)
    weights["model." .. name .. ".weight"] = values:astype "bfloat16"
  end
  add("embed_tokens", { config.vocab_size, width })
  add("norm", { width })
  for i = 0, config.num_hidden_layers - 1 do
    local layer = ("layers.%d."):format(i)
    add(layer .. "input_layernorm", { width })
    add(layer .. "self_attn.q_proj", { width, width })
    add(layer .. "self_attn.k_proj", { shared, width })
    add(layer .. "self_attn.v_proj", { shared, width })
    add(layer .. "self_attn.o_proj", { width, width })
    add(layer .. "post_attention_layernorm", { width })
    add(layer .. "mlp.gate_proj", { inner, width })
    add(layer .. "mlp.up_proj", { inner, width })
    add(layer .. "mlp.down_proj", { width, inner })
  end
  return weights
end
