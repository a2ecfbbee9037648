-- Find the lines of a file that are nearest in meaning to a question. Lines of any length make one
-- jagged batch, with no padding.
--
--   lua5.4 search.lua FOLDER FILE QUESTION
--
-- The folder has config.json, tokenizer.json and model.safetensors of
-- sentence-transformers/all-MiniLM-L6-v2, or of another uncased BERT.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local bert = require "bert"
local check = require "check"
local cuda = require "cuda"
local read_file = require "read_file"
local read_json = require "json_file"
local wordpiece = require "wordpiece"

local BATCH, BEST = 512, 5

check(arg[3] and not arg[4], 'usage: search.lua FOLDER FILE "QUESTION"')
local config = check(read_json(arg[1] .. "/config.json", function(settings)
  if settings.model_type ~= "bert" or settings.hidden_act ~= "gelu"
    or (settings.position_embedding_type or "absolute") ~= "absolute" then
    error("expected a BERT, with GELU and absolute positions", 0)
  end
  return settings
end))
local encode = check(wordpiece(arg[1] .. "/tokenizer.json"))
local weights = check(cuda.load(arg[1] .. "/model.safetensors"))

local function tokens(text, name)
  local encoded, ids = pcall(encode, text)
  check(encoded, ("%s: %s"):format(name, ids))
  check(#ids <= config.max_position_embeddings, ("%s has %d tokens, and the model reads %d")
    :format(name, #ids, config.max_position_embeddings))
  return ids
end

local function embed(rows)
  return bert(config, weights, cuda.jagged(rows) + 1)
end

local text = read_file(arg[2]):gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n")
local lines, rows, number = {}, {}, 0
for line in text:gmatch "[^\n]*" do
  number = number + 1
  if line:find "%S" then
    lines[#lines + 1], rows[#rows + 1] = line, tokens(line, ("%s: line %d"):format(arg[2], number))
  end
end
check(lines[1], arg[2] .. " has no text")

local question, parts = embed({ tokens(arg[3], "the question") })[1], {}
for first = 1, #rows, BATCH do
  parts[#parts + 1] = embed(table.move(rows, first, first + BATCH - 1, 1, {})):matmul(question)
end
local likeness, places = cuda.concat(parts):topk(math.min(BEST, #lines))
for rank, place in ipairs(places:totable()) do
  print(("%.3f  %s"):format(likeness[rank], lines[place]))
end
