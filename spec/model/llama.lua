-- Compares the Llama example with what spec/oracle/llama.py recorded. `make models` runs this.
--
--   lua5.4 spec/model/llama.lua MODELS
package.path = "examples/lib/?.lua;" .. package.path

local checkpoints = require "llama_checkpoint"
local cuda = require "cuda"
local json = require "dkjson"
local shell = require "tools.shell"
local start_text = require "llama_model"
local tokenizers = require "tokenizer"

-- In bfloat16, transformers' own logits are up to 0.8 off. Small faults show only in float32.
local TOLERANCES = { bfloat16 = 1.5, float32 = 0.002 }

local folder = assert(arg[1], "which folder?") .. "/HuggingFaceTB/SmolLM2-135M-Instruct"
local recorded = json.decode(assert(io.open "spec/oracle/llama.json"):read "a")
local tokenizer = assert(tokenizers.open(folder .. "/tokenizer.json"))
local model = assert(checkpoints.load(folder))

local function check_tokens(case)
  local ids = tokenizer:encode(case.text)
  assert(table.concat(ids, " ") == table.concat(case.tokens, " "),
    "other tokens for: " .. case.text)
  assert(tokenizer:decode(ids) == case.text, "does not decode to: " .. case.text)
  return ids
end

-- Gives the greatest error of a logit.
local function check_prompt(case, read, tolerance)
  local ids, worst, logits = check_tokens(case), 0, nil
  for position, id in ipairs(ids) do
    logits = read(cuda.array { id + 1 }, cuda.array { position })
  end
  for step, expected in ipairs(case.continuation) do
    for _, pair in ipairs(case.logits[step]) do
      local difference = math.abs(logits[pair[1] + 1] - pair[2])
      assert(difference <= tolerance, ("a logit is %g off after: %s"):format(difference, case.text))
      worst = math.max(worst, difference)
    end
    assert(logits:argmax() - 1 == expected, ("token %d differs after: %s"):format(step, case.text))
    logits = read(cuda.array { expected + 1 }, cuda.array { #ids + step })
  end
  return worst
end

for _, case in ipairs(recorded.texts) do
  check_tokens(case)
end

for _, dtype in ipairs { "bfloat16", "float32" } do
  local weights, worst = {}, 0
  for name, array in pairs(model.weights) do
    weights[name] = array:astype(dtype)
  end
  local read = start_text(model.config, weights, 64)
  for _, case in ipairs(recorded.prompts) do
    worst = math.max(worst, check_prompt(case, read, TOLERANCES[dtype]))
  end
  print(("Llama in %s on %s matches on %d texts and %d prompts, with logits within %.2g"):format(
    dtype, cuda.device(), #recorded.texts, #recorded.prompts, worst))
end

local first = recorded.prompts[1]
local output = shell.run {
  os.getenv "LUA" or "lua5.4", "examples/ml/llama.lua", folder, first.text, #first.continuation, 0,
}
assert(output == first.completion .. "\n", "the example printed: " .. output)
