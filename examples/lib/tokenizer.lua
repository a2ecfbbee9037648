-- A byte-level byte-pair encoding, from a tokenizer.json. Its ids are Hugging Face's, from 0.
-- Needs the rock lrexlib-pcre2, which Debian calls lua-rex-pcre2.
local read_json = require "json_file"
local rex = require "rex_pcre2"

local WORD = [['s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+]]
local SPACE = [[\t-\r\x85\p{Z}]] -- PCRE's \s also holds U+180E
-- Without these, each search would check all the rest of the text, and might not move on.
local FLAGS = rex.flags().NO_UTF_CHECK | rex.flags().NOTEMPTY_ATSTART

-- The file spells each byte as a visible character: itself, or else the next from U+0100.
local symbol_of, byte_of, spare = {}, {}, 0xFF
for code = 0, 255 do
  local byte = string.char(code)
  local visible = byte:find "[!-~\xA1-\xAC\xAE-\xFF]"
  spare = visible and spare or spare + 1
  symbol_of[byte] = utf8.char(visible and code or spare)
  byte_of[symbol_of[byte]] = byte
end

local function push(heap, key)
  local at = #heap + 1
  while at > 1 and heap[at // 2] > key do heap[at], at = heap[at // 2], at // 2 end
  heap[at] = key
end

local function pop(heap)
  local least, last, at = heap[1], table.remove(heap), 1
  while heap[2 * at] do
    local child = 2 * at
    if heap[child + 1] and heap[child + 1] < heap[child] then child = child + 1 end
    if last <= heap[child] then break end
    heap[at], at = heap[child], child
  end
  if heap[1] then heap[at] = last end
  return least
end

---@class Tokenizer
---@field prefix integer[] the ids that begin every text
---@field splitters { regex: any, ids: table<string, integer>? }[] with ids, for added tokens
---@field id_of table<string, integer>
---@field rank_of table<string, integer> the place of "left right" among the merges
---@field bytes_of table<integer, string>
---@field ignore_merges boolean? whether a word that is a token is taken whole
local Tokenizer = {}
Tokenizer.__index = Tokenizer

-- Joins neighbouring tokens, lowest rank and then leftmost first, and appends the result to `ids`.
-- The pairs wait in a heap, since a search for each would take quadratic time over a long word.
local function encode_word(self, word, ids)
  local tokens, before, after, heap = {}, {}, {}, {}
  local function rank(at)
    return tokens[at] and tokens[after[at]] and self.rank_of[tokens[at] .. " " .. tokens[after[at]]]
  end
  local function offer(at)
    if rank(at) then push(heap, rank(at) << 32 | at) end
  end
  for at = 1, #word do
    tokens[at], before[at], after[at] = symbol_of[word:sub(at, at)], at - 1, at + 1
    offer(at - 1)
  end
  while heap[1] do
    local key = pop(heap)
    local left = key & 0xFFFFFFFF
    if rank(left) == key >> 32 then -- otherwise an earlier merge took one of the pair
      local right = after[left]
      tokens[left], tokens[right] = tokens[left] .. tokens[right], nil
      after[left], before[after[right]] = after[right], left
      offer(before[left])
      offer(left)
    end
  end
  for at = 1, #word do
    if tokens[at] then
      ids[#ids + 1] = self.id_of[tokens[at]]
        or error(("the tokenizer has no token for the byte 0x%02X"):format(word:byte(at)), 0)
    end
  end
end

-- Each splitter cuts the text around its matches, and hands the pieces to the next.
local function encode_piece(self, text, stage, ids)
  local splitter = self.splitters[stage]
  if not splitter then
    local whole = self.ignore_merges and self.id_of[text:gsub(".", symbol_of)]
    if whole then table.insert(ids, whole) else encode_word(self, text, ids) end
    return
  end
  local at = 1
  while at <= #text do
    local first, last = splitter.regex:find(text, at, FLAGS)
    if not first then return encode_piece(self, text:sub(at), stage + 1, ids) end
    if first > at then encode_piece(self, text:sub(at, first - 1), stage + 1, ids) end
    if splitter.ids then
      table.insert(ids, splitter.ids[text:sub(first, last)])
    else
      encode_piece(self, text:sub(first, last), stage + 1, ids)
    end
    at = last + 1
  end
end

---Gives the ids of the text's tokens. Raises an error unless it is UTF-8 and its bytes have tokens.
---@param text string
---@return integer[]
function Tokenizer:encode(text)
  local valid, position = utf8.len(text)
  if not valid then error(("the text is not valid UTF-8 at byte %d"):format(position), 0) end
  local ids = { table.unpack(self.prefix) }
  encode_piece(self, text, 1, ids)
  return ids
end

---Gives the tokens' bytes, which may begin or end within a character.
---@param ids integer[]
---@return string
function Tokenizer:decode(ids)
  local pieces = {}
  for i, id in ipairs(ids) do
    pieces[i] = self.bytes_of[id] or error(("no token has the id %s"):format(id), 0)
  end
  return table.concat(pieces)
end

local function refuse(what, ...)
  error(what:format(...) .. " is not supported", 0)
end

local function refuse_options(what, settings, ...)
  for _, name in ipairs { ... } do
    local value = settings[name]
    if value and value ~= "" and value ~= 0 then refuse("%s with %s", what, name) end
  end
end

local function literal(text)
  return (text:gsub("%p", "\\%0"))
end

-- The file's patterns are Oniguruma's. Those that PCRE would read otherwise are refused.
local function add_splitter(self, pattern, ids)
  local in_class = false
  local spelled = pattern:gsub("(\\?.)()", function(item, after)
    local pair = item .. pattern:sub(after, after)
    if in_class and (item == "[" or pair == "&&") or pattern:find("^{[%d,]+}%+", after) then
      refuse("the pattern %s", pattern)
    end
    in_class = item == "[" or in_class and item ~= "]"
    if item == "\\s" then return in_class and SPACE or "[" .. SPACE .. "]" end
    if item == "\\S" and not in_class then return "[^" .. SPACE .. "]" end
  end)
  table.insert(self.splitters, { regex = rex.new("(*UTF)(*UCP)(?m)" .. spelled), ids = ids })
end

local function read_model(self, model)
  if not (model and model.vocab) then error("expected a model with a vocab", 0) end
  if (model.type or "BPE") ~= "BPE" then refuse("the model %s", model.type) end
  refuse_options("BPE", model,
    "byte_fallback", "dropout", "continuing_subword_prefix", "end_of_word_suffix")
  self.id_of, self.ignore_merges = model.vocab, model.ignore_merges
  for token, id in pairs(model.vocab) do
    self.bytes_of[id] = token:gsub(utf8.charpattern, byte_of)
  end
  for rank, merge in ipairs(model.merges or error("expected a model with merges", 0)) do
    local pair = type(merge) == "table" and table.concat(merge, " ") or merge
    local joined = pair:gsub(" ", "")
    if not self.id_of[joined] then error(("merge %d makes no token"):format(rank), 0) end
    self.rank_of[pair] = rank
  end
end

-- Of the added tokens that start at one place, the longest wins.
local function read_added_tokens(self, tokens, normalized)
  local ids, patterns = {}, {}
  for _, token in ipairs(tokens) do
    refuse_options("the added token " .. token.content, token, "single_word", "lstrip", "rstrip")
    if (token.normalized or false) == normalized then
      ids[token.content], self.bytes_of[token.id] = token.id, token.content
      table.insert(patterns, literal(token.content))
    end
  end
  table.sort(patterns, function(a, b) return #a > #b end)
  if patterns[1] then add_splitter(self, table.concat(patterns, "|"), ids) end
end

local function read_pre_tokenizer(self, step)
  local steps = step and step.pretokenizers or { step }
  for i, each in ipairs(steps) do
    if each.type == "Digits" then
      add_splitter(self, each.individual_digits and [[\p{N}]] or [[\p{N}+]])
    elseif each.type == "Split" then
      if each.behavior ~= "Isolated" then refuse("Split with the behavior %s", each.behavior) end
      add_splitter(self, each.pattern.Regex or literal(each.pattern.String))
    elseif each.type == "ByteLevel" then
      refuse_options("ByteLevel", each, "add_prefix_space")
      if each.use_regex ~= false then add_splitter(self, WORD) end
      if steps[i + 1] then refuse("%s after ByteLevel", steps[i + 1].type) end
      return
    else
      refuse("the pre-tokenizer %s", each.type)
    end
  end
  refuse "a pre-tokenizer without ByteLevel"
end

local function read_post_processor(self, step)
  for _, each in ipairs(step and step.processors or { step }) do
    if each.type == "TemplateProcessing" then
      if not each.single[#each.single].Sequence then refuse "a token after the text" end
      for i = 1, #each.single - 1 do
        local ids = each.special_tokens[each.single[i].SpecialToken.id].ids
        table.move(ids, 1, #ids, #self.prefix + 1, self.prefix)
      end
    elseif each.type ~= "ByteLevel" then
      refuse("the post-processor %s", each.type)
    end
  end
end

---Gives the tokenizer in a tokenizer.json, or nil and what is wrong.
---@param path string
---@return Tokenizer?, string?
local function open(path)
  return read_json(path, function(file)
    local self = { prefix = {}, splitters = {}, rank_of = {}, bytes_of = {} }
    read_model(self, file.model)
    if file.normalizer then refuse("the normalizer %s", file.normalizer.type) end
    local decoder = file.decoder and file.decoder.type or "ByteLevel"
    if decoder ~= "ByteLevel" then refuse("the decoder %s", decoder) end
    -- Those that would be sought after normalizing give way to the others.
    read_added_tokens(self, file.added_tokens or {}, false)
    read_added_tokens(self, file.added_tokens or {}, true)
    read_pre_tokenizer(self, file.pre_tokenizer)
    read_post_processor(self, file.post_processor)
    return setmetatable(self, Tokenizer)
  end)
end

return { open = open }
