-- The model of examples/ml/llama.lua with SmolLM2-135M's shape, token by token, after a prompt.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local random_weights = require "bench.workloads.llama_weights"
local start_text = require "examples.lib.llama_model"
local work = require "bench.workloads.work"

local PROMPT, TOKENS = 32, 64
local CONFIG = {
  vocab_size = 49152, hidden_size = 576, intermediate_size = 1536,
  num_hidden_layers = work.on_gpu and 30 or 2, num_attention_heads = 9, num_key_value_heads = 3,
  rms_norm_eps = 1e-5, rope_theta = 100000, tie_word_embeddings = true,
}

-- `step` takes a token and its position as Lua numbers, and gives the logits.
local function seconds_a_token(name, step)
  local function once()
    local id
    for position = 1, PROMPT do
      id = step(position, position):argmax()
    end
    return cuda.time(function()
      for position = PROMPT + 1, PROMPT + TOKENS do
        id = step(id, position):argmax()
      end
    end) / TOKENS
  end
  measure.warm(name, once)
  local times = { once(), once(), once() }
  table.sort(times)
  return times[2]
end

-- The least that a token can take, since it reads every weight.
local function seconds_to_read(weights)
  local bytes = 0
  for _, array in pairs(weights) do
    bytes = bytes + array.nbytes
  end
  local values, total = work.random(bytes // 4), cuda.zeros(1, "float32")
  local function sum()
    values:sum { keep = true, out = total }
  end
  measure.warm("Llama's weights", sum)
  return measure.seconds(sum)
end

---@param results bench.Results
return function(results)
  results:note "Llama is in bfloat16."
  local weights = random_weights(CONFIG)
  local read = start_text(CONFIG, weights, PROMPT + TOKENS)

  local plain = seconds_a_token("Llama", function(id, position)
    return read(cuda.array { id }, cuda.array { position })
  end)
  results:versus_peers("Llama token", 0.3, plain)
  results:versus_peers("Llama token, peer without a graph", 4, plain)

  local graph = cuda.graph(read, cuda.array { 1 }, cuda.array { 1 })
  local replayed = seconds_a_token("Llama's graph", graph)
  results:versus_peers("Llama token, in a graph", 1.2, replayed, "Llama token")
  results:versus("Llama token, in a graph, against its bytes", nil, replayed,
    "a sum of as many", seconds_to_read(weights))
end
