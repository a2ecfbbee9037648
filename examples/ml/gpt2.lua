-- Continue a text with GPT-2, always taking the likeliest token.
--
--   lua5.4 gpt2.lua FOLDER PROMPT [tokens]
--
-- The folder has Hugging Face's model.safetensors, vocab.json and merges.txt, of any size of GPT-2.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local cuda = require "cuda"
local start_text = require "gpt2_model"
local tokenizers = require "gpt2_tokenizer"

local folder, prompt, count = arg[1], arg[2], math.tointeger(tonumber(arg[3] or 40))
assert(prompt and count and count >= 0 and not arg[4], 'usage: gpt2.lua FOLDER "PROMPT" [tokens]')

local tokenizer = assert(tokenizers.open(folder))
local ids = prompt == "" and { tokenizer.end_of_text } or tokenizer:encode(prompt)
local read, room = start_text(assert(cuda.load(folder .. "/model.safetensors")))
assert(#ids <= room, ("the prompt has %d tokens, and the model reads %d"):format(#ids, room))

for _ = 1, math.min(count, room + 1 - #ids) do
  ids = { read(ids):argmax() - 1 }
  if ids[1] == tokenizer.end_of_text then
    break
  end
  io.stdout:write(tokenizer:decode(ids)):flush()
end
print()
