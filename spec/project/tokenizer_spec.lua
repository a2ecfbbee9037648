local has_json, json = pcall(require, "dkjson")
if not (has_json and pcall(require, "rex_pcre2")) then
  return pending "the examples' tokenizer (needs dkjson and lrexlib-pcre2)"
end

package.path = "examples/lib/?.lua;" .. package.path
local open = require("tokenizer").open

-- Ġ spells a space, Ċ a newline, and Ã and © the two bytes of é.
local MERGES = {
  "# #", "b c", "a b", "a a", "aa aa", "a bc", "Ġ a", "Ġ Ġ", "Ċ Ċ", "' s", "s a", "a 1", "1 1",
  "Ã ©", "a Ã©", "a Ì", "1 Ù", "a ð", "Ġ Â", "Ġ á", "## #",
}
local STOP = 256 + #MERGES
local BYTES_ONLY = { type = "ByteLevel", use_regex = false }
local LLAMA3 = [[(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|]]
  .. [[ ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+]]

-- A file like GPT-2's. Each byte's id is its value, and the merges and <|endoftext|> follow.
local function contents()
  local vocab = {}
  for byte = 0, 255 do
    local code = byte <= 32 and byte + 256 or byte >= 127 and byte <= 160 and byte + 162
    vocab[utf8.char(code or byte == 173 and 323 or byte)] = byte
  end
  for rank, merge in ipairs(MERGES) do vocab[merge:gsub(" ", "")] = 255 + rank end
  return {
    model = { vocab = vocab, merges = { table.unpack(MERGES) }, continuing_subword_prefix = "" },
    added_tokens = { { id = STOP, content = "<|endoftext|>" } },
    normalizer = json.null,
    pre_tokenizer = { type = "ByteLevel", add_prefix_space = false },
    post_processor = { type = "ByteLevel" },
    decoder = { type = "ByteLevel" },
  }
end

local function sequence(...)
  return { type = "Sequence", pretokenizers = { ... } }
end

local function split(pattern, behavior)
  local step = { type = "Split", pattern = pattern, behavior = behavior or "Isolated" }
  return sequence(step, BYTES_ONLY)
end

local function template(...)
  return { type = "TemplateProcessing", single = { ... }, special_tokens = { s = { ids = { 7 } } } }
end

local TEXT, SPECIAL = { Sequence = { id = "A" } }, { SpecialToken = { id = "s" } }

describe("the examples' tokenizer", function()
  local path, file, tokenizer

  local function write(text)
    local handle <close> = assert(io.open(path, "wb"))
    assert(handle:write(text))
  end

  local function reopen()
    write(json.encode(file))
    tokenizer = assert(open(path))
  end

  local function pieces(text)
    local list = {}
    for i, id in ipairs(tokenizer:encode(text)) do list[i] = tokenizer:decode { id } end
    return list
  end

  local function assert_refused(cause, text)
    write(text or json.encode(file))
    local opened, message = open(path)
    assert.is_nil(opened, cause)
    assert.matches(path .. ": " .. cause, message, 1, true)
  end

  before_each(function()
    path, file = os.tmpname(), contents()
    reopen()
  end)

  after_each(function()
    os.remove(path)
  end)

  it("merges the earliest pair of the file first, and of equal pairs the leftmost", function()
    assert.same({ 261 }, tokenizer:encode "abc")
    assert.same({ "a", "ab" }, pieces "aab")
    assert.same({ "aa", "a" }, pieces "aaa")
    assert.same({ "aaaa", "aa", "a" }, pieces "aaaaaaa")
    assert.same({ "##", "###" }, pieces "#####")
  end)

  it("merges only within words, numbers and contractions", function()
    assert.same({ "a", "11" }, pieces "a11")
    assert.same({ "'s", "a", " ", "sa" }, pieces "'sa sa")
  end)

  it("leaves the last of a run of spaces to what follows", function()
    assert.same({ "a", " ", " a", "  ", " a", "  " }, pieces "a  a   a  ")
    assert.same({ "\n", "\n", "a", "\n\n" }, pieces "\n\na\n\n")
  end)

  it("knows Unicode's letters, numbers and spaces", function()
    assert.same({ "aé" }, pieces "aé")
    assert.equal("a\xF0", pieces("a𐐀")[1])
    assert.equal("a", pieces("a🎉")[1])
    assert.equal("a", pieces("a\u{301}")[1])
    assert.equal("1\xD9", pieces("1١")[1])
    assert.equal("1", pieces("1م")[1])
    assert.equal(" ", pieces(" \u{A0}a")[1])
    assert.equal(" \xE1", pieces(" \u{180E}a")[1])
  end)

  it("encodes an added token as one", function()
    assert.same({ STOP, 97, 32, STOP, STOP }, tokenizer:encode(
      "<|endoftext|>a <|endoftext|><|endoftext|>"))
    assert.equal("<|endoftext|>", tokenizer:decode { STOP })
    assert.equal(12, #tokenizer:encode "<|endoftext|")
  end)

  it("prefers the longest added token, and those that are not normalized", function()
    file.added_tokens = {
      { id = 300, content = "[é" }, { id = 301, content = "[é \\s" },
      { id = 302, content = "x[", normalized = true },
    }
    reopen()
    assert.same({ "[é \\s", "x", "[é", "x[" }, pieces "[é \\sx[éx[")
  end)

  it("splits digits singly or in runs", function()
    file.pre_tokenizer = sequence({ type = "Digits", individual_digits = true }, BYTES_ONLY)
    reopen()
    assert.same({ "a", "1", "1", "sa" }, pieces "a11sa")
    file.pre_tokenizer.pretokenizers[1].individual_digits = false
    reopen()
    assert.same({ "a", "11", "sa" }, pieces "a11sa")
  end)

  it("splits by a pattern or a string", function()
    file.pre_tokenizer = split { Regex = LLAMA3 }
    reopen()
    assert.same({ "11", "1", "11", "\n\n", "a" }, pieces "11111\n\na")
    file.pre_tokenizer = split { String = "1." }
    reopen()
    assert.same({ "a", "1", ".", "a1", "a" }, pieces "a1.a1a")
    file.pre_tokenizer = split { Regex = "(?=1)" }
    reopen()
    assert.same({ "aé", "1", "1" }, pieces "aé11")
  end)

  it("reads merges that are pairs, and can take a whole word without them", function()
    file.model.merges = { { "a", "b" }, { "b", "c" } }
    reopen()
    assert.same({ "ab", "c" }, pieces "abc")
    file.model.ignore_merges = true
    reopen()
    assert.same({ "abc", " ", "ab", "c" }, pieces "abc abc")
  end)

  it("begins each text with the template's tokens", function()
    local processors = { BYTES_ONLY, template(SPECIAL, TEXT) }
    file.post_processor = { type = "Sequence", processors = processors }
    reopen()
    assert.same({ { 7, 97 }, { 7 } }, { tokenizer:encode "a", tokenizer:encode "" })
  end)

  it("decodes every byte, and gives back any text", function()
    for byte = 0, 255 do assert.equal(string.char(byte), tokenizer:decode { byte }) end
    local characters = {}
    for code = 0, 0xFFF do table.insert(characters, utf8.char(code)) end
    for code = 0x1000, 0x10FFFF, 0x1000 do table.insert(characters, utf8.char(code)) end
    local text = table.concat(characters)
    assert.equal(text, tokenizer:decode(tokenizer:encode(text)))
    assert.same({}, tokenizer:encode "")
    assert.equal("", tokenizer:decode {})
  end)

  it("takes no quadratic time over a long word or many short ones", function()
    local start = os.clock()
    assert.equal(25000, #tokenizer:encode(("a"):rep(100000)))
    assert.equal(50000, #tokenizer:encode((" "):rep(100000)))
    assert.equal(100000, #tokenizer:encode((" a"):rep(100000)))
    assert.is_true(os.clock() - start < 10)
  end)

  it("refuses text that is not UTF-8, and unknown ids", function()
    for _, bytes in ipairs { "\xE9 ", "\xC3", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80" } do
      assert.error(function() tokenizer:encode("caf" .. bytes) end,
        "the text is not valid UTF-8 at byte 4")
    end
    assert.error(function() tokenizer:decode { 97, 999 } end, "no token has the id 999")
  end)

  it("refuses a byte that has no token", function()
    file.model.vocab.z = nil
    reopen()
    assert.has_error(function() tokenizer:encode "aaz" end,
      "the tokenizer has no token for the byte 0x7A")
  end)

  it("refuses by name what it does not implement", function()
    for cause, changes in pairs {
      ["the model Unigram"] = { model = { type = "Unigram", vocab = {} } },
      ["BPE with byte_fallback"] = { model = { vocab = {}, byte_fallback = true } },
      ["BPE with dropout"] = { model = { vocab = {}, dropout = 0.1 } },
      ["BPE with end_of_word_suffix"] = { model = { vocab = {}, end_of_word_suffix = "</w>" } },
      ["the normalizer NFC"] = { normalizer = { type = "NFC" } },
      ["the decoder Metaspace"] = { decoder = { type = "Metaspace" } },
      ["the added token <m> with lstrip"] = {
        added_tokens = { { content = "<m>", lstrip = true } },
      },
      ["the pre-tokenizer Punctuation"] = { pre_tokenizer = sequence { type = "Punctuation" } },
      ["a pre-tokenizer without ByteLevel"] = { pre_tokenizer = json.null },
      ["Digits after ByteLevel"] = { pre_tokenizer = sequence(BYTES_ONLY, { type = "Digits" }) },
      ["ByteLevel with add_prefix_space"] = {
        pre_tokenizer = { type = "ByteLevel", add_prefix_space = true },
      },
      ["Split with the behavior Removed"] = { pre_tokenizer = split({ String = " " }, "Removed") },
      ["the pattern [a[bc]]"] = { pre_tokenizer = split { Regex = "[a[bc]]" } },
      ["the pattern [a-z&&b]"] = { pre_tokenizer = split { Regex = "[a-z&&b]" } },
      ["the pattern a{1,3}+"] = { pre_tokenizer = split { Regex = "a{1,3}+" } },
      ["the post-processor BertProcessing"] = { post_processor = { type = "BertProcessing" } },
      ["a token after the text"] = { post_processor = template(TEXT, SPECIAL) },
    } do
      file = contents()
      for name, value in pairs(changes) do file[name] = value end
      assert_refused(cause .. " is not supported")
    end
  end)

  it("says what is wrong with a file", function()
    assert_refused("no valid JSON", "<!DOCTYPE html>")
    assert_refused("unterminated", json.encode(file):sub(1, -2))
    assert_refused("expected a JSON object", "7")
    assert_refused("expected a model with a vocab", json.encode(file.model.vocab))
    file.model.merges[3] = "x y"
    assert_refused "merge 3 makes no token"
    assert.matches("examples/absent: No such file", select(2, open "examples/absent"))
    assert.matches("examples: Is a directory", select(2, open "examples"))
  end)
end)
