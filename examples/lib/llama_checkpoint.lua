-- Loads a folder of Hugging Face's files for llama_model.lua, and refuses what that does not do.
local cuda = require "cuda"
local read_json = require "json_file"

local SIZES = { "hidden_size", "num_attention_heads", "num_hidden_layers" }
local DEFAULTS = { max_position_embeddings = 2048, rms_norm_eps = 1e-6, rope_theta = 10000 }
local FIXED = {
  hidden_act = "silu", attention_bias = false, mlp_bias = false, sliding_window = false,
  partial_rotary_factor = 1, rope_interleaved = false, quantization_config = false,
}

local function refuse(name, value)
  local setting = type(value) == "table" and name or ("%s = %s"):format(name, value)
  error(setting .. " is not supported", 0)
end

local function standardise(config)
  if config.model_type ~= "llama" then refuse("model_type", config.model_type) end
  for _, name in ipairs(SIZES) do
    if math.type(config[name]) ~= "integer" then error("expected an integer " .. name, 0) end
  end
  -- Version 5 of transformers gathers these in rope_parameters.
  local rope = config.rope_scaling or config.rope_parameters or {}
  local kind = rope.rope_type or rope.type or "default"
  if kind ~= "default" and kind ~= "llama3" then refuse("rope_type", kind) end
  config.rope_scaling = kind == "llama3" and rope or nil
  config.rope_theta = rope.rope_theta or config.rope_theta
  config.partial_rotary_factor = rope.partial_rotary_factor or config.partial_rotary_factor

  for name, value in pairs(FIXED) do
    if config[name] and config[name] ~= value then refuse(name, config[name]) end
  end
  for name, value in pairs(DEFAULTS) do config[name] = config[name] or value end
  config.num_key_value_heads = config.num_key_value_heads or config.num_attention_heads
  return config
end

local function exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local function load_weights(path)
  if not exists(path) and exists(path .. ".index.json") then
    return nil, path .. ".index.json: sharded weights are not supported"
  end
  local weights, message = cuda.load(path)
  if not weights then return nil, message end
  for name, array in pairs(weights) do
    if name:find "%.bias$" or not cuda.isdtype(array.dtype, "real floating") then
      return nil, ("%s: %s: biases and quantised weights are not supported"):format(path, name)
    elseif array.dtype ~= "bfloat16" then
      weights[name] = array:astype "bfloat16"
      array:free()
    end
  end
  return weights
end

---@class Checkpoint
---@field config table config.json, with its defaults, and its settings of rope at the top level
---@field weights table<string, cuda.Array> in bfloat16
---@field stops table<integer, true> the ids, from 0, that end a text

---Gives the folder's model, or nil and what is wrong.
---@param folder string
---@return Checkpoint?, string?
local function load(folder)
  local config, problem = read_json(folder .. "/config.json", standardise)
  if not config then return nil, problem end
  local weights, message = load_weights(folder .. "/model.safetensors")
  if not weights then return nil, message end
  -- Some chat models name the end of a turn only in this optional file.
  local ends = read_json(folder .. "/generation_config.json", function(generation)
    return generation.eos_token_id
  end) or config.eos_token_id
  local stops = {}
  for _, id in ipairs(type(ends) == "table" and ends or { ends }) do stops[id] = true end
  return { config = config, weights = weights, stops = stops }
end

return { load = load }
