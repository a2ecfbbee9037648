-- Continue a text with a model of the Llama family, in bfloat16.
--
--   lua5.4 llama.lua FOLDER PROMPT [tokens] [temperature]
--
-- The folder has Hugging Face's config.json, tokenizer.json and model.safetensors.
-- A temperature of 0 always takes the likeliest token.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local check = require "check"
local checkpoints = require "llama_checkpoint"
local cuda = require "cuda"
local start_text = require "llama_model"
local tokenizers = require "tokenizer"

local folder, prompt = arg[1], arg[2]
local count, temperature = math.tointeger(tonumber(arg[3] or 100)), tonumber(arg[4] or 0.7)
check(prompt and not arg[5], 'usage: llama.lua FOLDER "PROMPT" [tokens] [temperature]')
check(count and count >= 1, "tokens must be a whole number, 1 or more")
check(temperature and temperature >= 0 and temperature < math.huge,
  "the temperature must be a number, 0 or more")

local model = check(checkpoints.load(folder))
local tokenizer = check(tokenizers.open(folder .. "/tokenizer.json"))
local encoded, ids = pcall(tokenizer.encode, tokenizer, prompt)
check(encoded, ids)
ids[1] = check(ids[1] or model.config.bos_token_id, "this model needs a prompt")
local limit = model.config.max_position_embeddings
check(#ids <= limit, ("the prompt has %d tokens, and the model reads %d"):format(#ids, limit))

local function sample(logits)
  if temperature == 0 then return logits:argmax() end
  return cuda.choice((logits:astype "float64" / temperature):softmax()):item()
end

local room = #ids + math.min(count - 1, limit - #ids)
local one = cuda.array { 1 }
local read = cuda.graph(start_text(model.config, model.weights, room), one, one)
for position = 1, room do
  local logits = read(ids[position] + 1, position)
  if position == #ids then
    local id = sample(logits) - 1
    if model.stops[id] then
      break
    end
    table.insert(ids, id)
    io.stdout:write(tokenizer:decode { id }):flush()
  end
end
print()
