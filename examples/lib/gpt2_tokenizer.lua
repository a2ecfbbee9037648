-- GPT-2's tokenizer, a byte-level byte-pair encoding. Its ids are Hugging Face's, from 0.
-- Needs the rocks dkjson and lrexlib-pcre2, which Debian calls lua-dkjson and lua-rex-pcre2.
local json = require "dkjson"
local rex = require "rex_pcre2"

local END_OF_TEXT = "<|endoftext|>"

-- The published pattern, with \s spelled out because PCRE's also holds U+180E.
local SPACE = [[\t-\r\x85\p{Z}]]
local PATTERN = [['s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^_\p{L}\p{N}]+|[_]+(?![^_])|[_]+]]
local WORD = rex.new("(*UTF)" .. PATTERN:gsub("_", SPACE))
local NO_UTF_CHECK = rex.flags().NO_UTF_CHECK -- or each match checks all the rest of the text

-- The files spell each byte as a visible character: itself, or else the next from U+0100.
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
---@field end_of_text integer the id of <|endoftext|>
---@field id_of table<string, integer>
---@field token_of table<integer, string>
---@field rank_of table<string, integer> the line of merges.txt that holds "left right"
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
  for at = 1, #word do ids[#ids + 1] = self.id_of[tokens[at]] end
end

---Gives the ids of the text's tokens. Raises an error if the text is not UTF-8.
---@param text string
---@return integer[]
function Tokenizer:encode(text)
  local valid, position = utf8.len(text)
  if not valid then error(("the text is not valid UTF-8 at byte %d"):format(position), 0) end
  local ids = {}
  for passage in (text .. END_OF_TEXT):gmatch("(.-)" .. END_OF_TEXT) do
    for word in rex.gmatch(passage, WORD, nil, NO_UTF_CHECK) do encode_word(self, word, ids) end
    table.insert(ids, self.end_of_text)
  end
  table.remove(ids) -- the one added above
  return ids
end

---Gives the tokens' bytes, which may begin or end within a character.
---@param ids integer[]
---@return string
function Tokenizer:decode(ids)
  local tokens = {}
  for i, id in ipairs(ids) do
    tokens[i] = self.token_of[id] or error(("no token has the id %s"):format(id), 0)
  end
  return (table.concat(tokens):gsub(utf8.charpattern, byte_of))
end

local function parse_vocabulary(self, text)
  local id_of, _, problem = json.decode(text)
  if type(id_of) ~= "table" then error(problem or "expected an object of tokens and ids", 0) end
  for token, id in pairs(id_of) do
    if type(token) ~= "string" or math.type(id) ~= "integer" or id < 0 or self.token_of[id] then
      error(("expected tokens with distinct integer ids from 0, but see '%.60s'"):format(token), 0)
    end
    self.token_of[id] = token
  end
  for symbol in pairs(byte_of) do
    if not id_of[symbol] then error("some bytes have no token, so this is not GPT-2's kind", 0) end
  end
  self.id_of, self.end_of_text = id_of, id_of[END_OF_TEXT] or error("lacks " .. END_OF_TEXT, 0)
end

local function parse_merges(self, text)
  local made, number = {}, 0
  for line in (text:gsub("\r\n?", "\n") .. "\n"):gmatch "(.-)\n" do
    number = number + 1
    local left, right = line:match "^%s*(%S+)%s+(%S+)%s*$"
    if self.id_of[left] and self.id_of[right] and self.id_of[left .. right] then
      self.rank_of[left .. " " .. right], made[left .. right] = number, true
    elseif line:find "%S" and not line:find "^%s*#version" then
      error(("line %d: expected two tokens that make a third, got '%.60s'"):format(number, line), 0)
    end
  end
  -- A file that is cut short would otherwise give other ids, silently.
  for id, token in pairs(self.token_of) do
    if not (made[token] or byte_of[token] or token:find "^<.+>$") then
      error(("no line makes token %d: the file is cut short, or another model's"):format(id), 0)
    end
  end
end

local function read(self, path, parse)
  local file <close>, message = io.open(path, "rb")
  if not file then return nil, message end
  local ok, problem = pcall(function()
    local text, failure = file:read "a"
    if not text then error(failure, 0) end
    if not utf8.len(text) then error("not UTF-8 text, or cut short", 0) end
    parse(self, (text:gsub("^\u{FEFF}", "")))
  end)
  return ok, not ok and path .. ": " .. problem
end

---Gives the tokenizer of the folder's vocab.json and merges.txt, or nil and what is wrong.
---@param folder string
---@return Tokenizer?, string?
local function open(folder)
  local self = setmetatable({ token_of = {}, rank_of = {} }, Tokenizer)
  local ok, message = read(self, folder .. "/vocab.json", parse_vocabulary)
  if ok then ok, message = read(self, folder .. "/merges.txt", parse_merges) end
  if ok then return self end
  return nil, message
end

return { open = open }
