-- The examples' networks, on numbers that bench/peers/networks.py makes too.
local bert = require "examples.lib.bert"
local cuda = require "cuda"
local gpt = require "examples.lib.gpt"
local resnet = require "examples.lib.resnet"
local work = require "bench.workloads.work"

local nn, numbers, on_gpu = cuda.nn, work.numbers, work.on_gpu
local WIDTH, LAYERS = 384, on_gpu and 6 or 1

---Each gives a step, whose result is an array.
---@type table<string, fun(dtype: cuda.Dtype, ...): fun(): cuda.Array>
local networks = {}

-- A matrix keeps the variance of what it multiplies, and a vector is near 1.
local function adder(weights, dtype)
  return function(name, ...)
    local inputs = cuda.alloc({ ... }, "bool").size // ...
    local reach, middle = inputs > 1 and math.sqrt(3 / inputs) or 0.1, inputs > 1 and 0 or 1
    weights[name] = numbers(#name, middle - reach, middle + reach, ...):astype(dtype)
  end
end

function networks.attention(dtype, length, has_gradient)
  local shape = on_gpu and { 8192 // length, 16, length, 64 } or { 1, 2, length // 16, 64 }
  local arrays = {}
  for seed = 1, 4 do
    arrays[seed] = numbers(seed, -2, 2, table.unpack(shape)):astype(dtype)
  end
  local g = table.remove(arrays)
  local function attend(p)
    return nn.attention(p[1], p[2], p[3], { causal = true })
  end
  return function()
    return has_gradient and cuda.vjp(attend, arrays)(g)[3] or attend(arrays)
  end
end

function networks.encoder(dtype)
  local weights = {}
  local add = adder(weights, dtype)
  local function add_layer(name, outputs, ...)
    add(name .. ".weight", outputs, ...)
    add(name .. ".bias", outputs)
  end
  add("embeddings.word_embeddings.weight", 30522, WIDTH)
  add("embeddings.position_embeddings.weight", 512, WIDTH)
  add("embeddings.token_type_embeddings.weight", 2, WIDTH)
  add_layer("embeddings.LayerNorm", WIDTH)
  for i = 0, LAYERS - 1 do
    local at = ("encoder.layer.%d."):format(i)
    for _, name in ipairs { "self.query", "self.key", "self.value", "output.dense" } do
      add_layer(at .. "attention." .. name, WIDTH, WIDTH)
    end
    add_layer(at .. "attention.output.LayerNorm", WIDTH)
    add_layer(at .. "intermediate.dense", 4 * WIDTH, WIDTH)
    add_layer(at .. "output.dense", WIDTH, 4 * WIDTH)
    add_layer(at .. "output.LayerNorm", WIDTH)
  end
  local lengths = ((cuda.range(1, on_gpu and 512 or 8) * 37 % 101) ^ 3 // 8064 + 4):astype "int64"
  local texts = cuda.unflatten(cuda.range(1, lengths:sum()) * 7919 % 30522 + 1, lengths)
  local config = { num_hidden_layers = LAYERS, num_attention_heads = 12, hidden_size = WIDTH }
  return function()
    return bert(config, weights, texts)
  end
end

function networks.resnet(dtype)
  local weights, before = {}, 64
  local add = adder(weights, dtype)
  local function add_layer(conv, norm, outputs, inputs, side)
    add(conv .. ".weight", outputs, inputs, side, side)
    for _, name in ipairs { "weight", "bias", "running_mean", "running_var" } do
      add(norm .. "." .. name, outputs)
    end
  end
  add_layer("conv1", "bn1", 64, 3, 7)
  for stage = 1, 4 do
    for block = 0, 1 do
      local at, channels = ("layer%d.%d."):format(stage, block), 32 << stage
      add_layer(at .. "conv1", at .. "bn1", channels, before, 3)
      add_layer(at .. "conv2", at .. "bn2", channels, channels, 3)
      if channels > before then
        add_layer(at .. "downsample.0", at .. "downsample.1", channels, before, 1)
      end
      before = channels
    end
  end
  add("fc.weight", 1000, 512)
  add("fc.bias", 1000)
  local pictures = numbers(1, -2, 2, on_gpu and 32 or 1, 3, 224, 224):astype(dtype)
  return function()
    return resnet(weights, pictures)
  end
end

local function gpt_parameters(dtype)
  local params = gpt.new(LAYERS, WIDTH, 256)
  local add = adder(params, dtype)
  for name, array in pairs(params) do
    add(name, table.unpack(array.shape))
  end
  return params
end

function networks.gpt(dtype)
  local params, batch = gpt_parameters(dtype), on_gpu and 64 or 1
  local adam, gradient = nn.adam(params), cuda.grad(gpt.loss)
  local texts =
    (cuda.range(1, batch * 257) ^ 2 // 7 % 256 + 1):astype("int64"):reshape { batch, 257 }
  return function()
    local grads, loss = gradient(params, texts)
    adam:step(grads)
    return loss
  end
end

function networks.adam(dtype)
  local params, grads = gpt_parameters(dtype), gpt_parameters(dtype)
  local adam = nn.adam(params)
  return function()
    adam:step(grads)
    return params.norm
  end
end

return networks
