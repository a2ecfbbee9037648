-- The model of examples/ml/gpt2.lua, token by token, after a prompt.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local random_weights = require "bench.workloads.gpt2_weights"
local start_text = require "examples.lib.gpt2_model"
local work = require "bench.workloads.work"

local PROMPT, TOKENS = 32, 64

---@param results bench.Results
return function(results)
  local layers = work.on_gpu and 12 or 1
  local weights = random_weights { layers = layers, width = 768, words = 50257, room = 1024 }
  local function seconds_a_token()
    local read = start_text(weights)
    local id = read(cuda.range(1, PROMPT):totable()):argmax() - 1
    return cuda.time(function()
      for _ = 1, TOKENS do
        id = read({ id }):argmax() - 1
      end
    end) / TOKENS
  end
  measure.warm("GPT-2", seconds_a_token)
  local times = { seconds_a_token(), seconds_a_token(), seconds_a_token() }
  table.sort(times)
  results:versus_peers("GPT-2 token", 4, times[2])
  results:versus_peers("GPT-2 token, peer compiled", nil, times[2])
end
