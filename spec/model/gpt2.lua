-- Compares the GPT-2 example with what spec/oracle/gpt2.py recorded. `make gpt2` runs this.
--
--   lua5.4 spec/model/gpt2.lua FOLDER
package.path = "examples/lib/?.lua;" .. package.path

local cuda = require "cuda"
local json = require "dkjson"
local shell = require "tools.shell"
local start_text = require "gpt2_model"
local tokenizers = require "gpt2_tokenizer"

local TOLERANCE = 1e-3 -- of logits near 100, in float32

local folder = assert(arg[1], "which folder?")
local recorded = json.decode(assert(io.open "spec/oracle/gpt2.json"):read "a")
local tokenizer = assert(tokenizers.open(folder))
local weights = assert(cuda.load(folder .. "/model.safetensors"))

local function check_tokens(case)
  local ids = tokenizer:encode(case.text)
  assert(table.concat(ids, " ") == table.concat(case.tokens, " "),
    "other tokens for: " .. case.text)
  assert(tokenizer:decode(ids) == case.text, "does not decode to: " .. case.text)
  return ids
end

for _, case in ipairs(recorded.texts) do
  check_tokens(case)
end

local worst = 0
for _, case in ipairs(recorded.prompts) do
  local read, ids = start_text(weights), check_tokens(case)
  for step, expected in ipairs(case.continuation) do
    local logits = read(ids)
    for _, pair in ipairs(case.logits[step] or {}) do
      local difference = math.abs(logits[pair[1] + 1] - pair[2])
      assert(difference <= TOLERANCE, ("a logit is %g off after: %s"):format(difference, case.text))
      worst = math.max(worst, difference)
    end
    ids = { logits:argmax() - 1 }
    assert(ids[1] == expected, ("token %d differs after: %s"):format(step, case.text))
  end
end

local first = recorded.prompts[1]
local output = shell.run {
  os.getenv "LUA" or "lua5.4", "examples/ml/gpt2.lua", folder, first.text, #first.continuation,
}
assert(output == first.completion .. "\n", "the example printed: " .. output)
print(("GPT-2 on %s matches on %d texts and %d prompts, with logits within %.1g"):format(
  cuda.device(), #recorded.texts, #recorded.prompts, worst))
