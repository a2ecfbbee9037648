-- BERT's uncased tokenizer, from a tokenizer.json. Its ids are Hugging Face's, from 0.
-- Needs the rock lrexlib-pcre2, and for text beyond ASCII, Debian's package unicode-data.
local read_json = require "json_file"
local rex = require "rex_pcre2"

local UNICODE_DATA = "/usr/share/unicode/UnicodeData.txt"
local IDEOGRAPHS = [[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}]]
  .. [[\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]]

local function is_any_of(class)
  local regex = rex.new("(*UTF)[" .. class .. "]")
  return function(character) return regex:find(character) ~= nil end
end

local is_dropped = is_any_of [[\p{Cc}\p{Cf}\p{Co}\p{Mn}\x{FFFD}]]
local is_space, is_ideograph = is_any_of [[\t\n\r\p{Z}]], is_any_of(IDEOGRAPHS)
local is_punctuation = is_any_of [[\p{P}$+<=>^`|~]]

local parts_of, lower_of

local function read_unicode_data()
  local file <close>, message = io.open(UNICODE_DATA)
  if not file then error(message .. "; text beyond ASCII needs the package unicode-data", 0) end
  parts_of, lower_of = {}, {}
  for line in file:lines() do
    local code, parts, lower = line:match "^(%x+);[^;]*;[^;]*;[^;]*;[^;]*;([^;]*);.*;(%x*);%x*$"
    code = tonumber(code, 16)
    parts_of[code], lower_of[code] = parts:match "^%x.*", tonumber(lower, 16)
  end
end

-- A character in lower case and without accents, with spaces about it if it is a word by itself.
local function simplify(code)
  if code > 127 and not parts_of then read_unicode_data() end
  local character, parts = utf8.char(code), code > 127 and parts_of[code]
  if parts then
    return (parts:gsub(" ?(%x+)", function(part) return simplify(tonumber(part, 16)) end))
  elseif code >= 0xAC00 and code <= 0xD7A3 then -- a Hangul syllable is two or three letters
    local n = code - 0xAC00
    return utf8.char(0x1100 + n // 588, 0x1161 + n % 588 // 28)
      .. (n % 28 > 0 and utf8.char(0x11A7 + n % 28) or "")
  elseif is_space(character) or is_dropped(character) then
    return is_space(character) and " " or ""
  elseif is_ideograph(character) or is_punctuation(character) then
    return " " .. character .. " "
  end
  return code > 127 and utf8.char(lower_of[code] or code) or character:lower()
end

local simplified = setmetatable({}, {
  __index = function(known, character)
    known[character] = simplify(utf8.codepoint(character))
    return known[character]
  end,
})

-- Takes the longest piece each time. A word that cannot be spelled so is one unknown token.
local function encode_word(model, word, ids)
  local count, first = #ids, 1
  while first <= #word and utf8.len(word) <= model.max_input_chars_per_word do
    local prefix, last = first > 1 and model.continuing_subword_prefix or "", #word
    while last >= first and not model.vocab[prefix .. word:sub(first, last)] do last = last - 1 end
    if last < first then break end
    ids[#ids + 1], first = model.vocab[prefix .. word:sub(first, last)], last + 1
  end
  if first <= #word then
    for i = #ids, count + 1, -1 do ids[i] = nil end
    ids[count + 1] = model.vocab[model.unk_token]
  end
end

---Gives a function from UTF-8 to its tokens, in which "[SEP]" is only text; or nil and what is
---wrong.
---@param path string
---@return (fun(text: string): integer[])?, string?
return function(path)
  return read_json(path, function(file)
    local model, normalizer = file.model or {}, file.normalizer or {}
    if model.type ~= "WordPiece" or normalizer.type ~= "BertNormalizer" or not normalizer.lowercase
      or normalizer.strip_accents == false or not normalizer.handle_chinese_chars then
      error("expected BERT's uncased tokenizer", 0)
    end
    return function(text)
      local valid, position = utf8.len(text)
      if not valid then error(("the text is not valid UTF-8 at byte %d"):format(position), 0) end
      local ids = { model.vocab["[CLS]"] }
      for word in text:gsub(utf8.charpattern, simplified):gmatch "[^ ]+" do
        encode_word(model, word, ids)
      end
      ids[#ids + 1] = model.vocab["[SEP]"]
      return ids
    end
  end)
end
