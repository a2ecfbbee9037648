local lfs = require "lfs"

local has_json, json = pcall(require, "dkjson")
if not (has_json and pcall(require, "rex_pcre2")) then
  return pending "GPT-2's tokenizer (needs dkjson and lrexlib-pcre2)"
end

package.path = "examples/lib/?.lua;" .. package.path
local open = require("gpt2_tokenizer").open

-- Ġ spells a space, Ċ a newline, and Ã and © the two bytes of é.
local MERGES = {
  "# #", "b c", "a b", "a a", "aa aa", "a bc", "Ġ a", "Ġ Ġ", "Ċ Ċ", "' s", "s a", "a 1", "1 1",
  "Ã ©", "a Ã©", "a Ì", "1 Ù", "a ð", "Ġ Â", "Ġ á", "## #",
}
local CLEAN = "#version: 0.2\n" .. table.concat(MERGES, "\n") .. "\n"

-- Each byte's id is its value, and the merges and <|endoftext|> follow.
local function vocabulary()
  local ids = { ["<|endoftext|>"] = 256 + #MERGES }
  for byte = 0, 255 do
    local code = byte <= 32 and byte + 256 or byte >= 127 and byte <= 160 and byte + 162
    ids[utf8.char(code or byte == 173 and 323 or byte)] = byte
  end
  for rank, merge in ipairs(MERGES) do ids[merge:gsub(" ", "")] = 255 + rank end
  return ids
end

local VOCABULARY = json.encode(vocabulary(), { indent = true })

describe("GPT-2's tokenizer", function()
  local folder, tokenizer

  local function write(name, text)
    local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
    assert(file:write(text))
  end

  local function pieces(text)
    local list = {}
    for i, id in ipairs(tokenizer:encode(text)) do list[i] = tokenizer:decode { id } end
    return list
  end

  local function assert_refused(name, cause)
    local opened, message = open(folder)
    assert.is_nil(opened)
    assert.matches(folder .. "/" .. name .. ": ", message, 1, true)
    assert.matches(cause, message, 1, true)
  end

  before_each(function()
    folder = os.tmpname()
    assert(os.remove(folder))
    assert(lfs.mkdir(folder))
    write("vocab.json", VOCABULARY)
    write("merges.txt", CLEAN)
    tokenizer = assert(open(folder))
  end)

  after_each(function()
    os.remove(folder .. "/vocab.json")
    os.remove(folder .. "/merges.txt")
    os.remove(folder)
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

  it("encodes <|endoftext|> as one token", function()
    local stop = 256 + #MERGES
    assert.equal(stop, tokenizer.end_of_text)
    assert.same({ stop, 97, 32, stop, stop }, tokenizer:encode(
      "<|endoftext|>a <|endoftext|><|endoftext|>"))
    assert.equal("<|endoftext|>", tokenizer:decode { stop })
    assert.equal(12, #tokenizer:encode "<|endoftext|")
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

  for name, change in pairs {
    ["a byte-order mark"] = function(text) return "\u{FEFF}" .. text end,
    ["CRLF"] = function(text) return (text:gsub("\n", "\r\n")) end,
    ["CR"] = function(text) return (text:gsub("\n", "\r")) end,
    ["no final newline"] = function(text) return (text:gsub("\n$", "")) end,
    ["blank last lines"] = function(text) return text .. "\n \n\n" end,
    ["no version"] = function(text) return (text:gsub("^#version.-\n", "")) end,
    ["a longer version"] = function(text) return (text:gsub("0%.2", "0.2 - Trained by us")) end,
  } do
    it("reads files with " .. name, function()
      local text = "##### aab abc's aé\n\n"
      write("vocab.json", change(VOCABULARY))
      write("merges.txt", change(CLEAN))
      assert.same(tokenizer:encode(text), assert(open(folder)):encode(text))
    end)
  end

  it("names a file that is missing or unreadable", function()
    os.remove(folder .. "/merges.txt")
    assert_refused("merges.txt", "No such file")
    os.remove(folder .. "/vocab.json")
    assert_refused("vocab.json", "No such file")
    assert(lfs.mkdir(folder .. "/vocab.json"))
    assert_refused("vocab.json", "Is a directory")
  end)

  it("says what is wrong with a vocabulary", function()
    local function with(token, id)
      local ids = vocabulary()
      ids[token] = id
      return json.encode(ids)
    end
    for text, cause in pairs {
      [""] = "no valid JSON",
      ["<!DOCTYPE html>"] = "no valid JSON",
      [VOCABULARY:sub(1, -2)] = "unterminated",
      ["\xFF\xFE{\0}\0"] = "not UTF-8",
      ["7"] = "expected an object",
      ["[0, 1]"] = "expected tokens",
      [with("a", "97")] = "see 'a'",
      [with("a", -1)] = "see 'a'",
      [with("a", 98)] = "distinct integer ids",
      [with("a", nil)] = "some bytes have no token",
      [with("<|endoftext|>", nil)] = "lacks <|endoftext|>",
    } do
      write("vocab.json", text)
      assert_refused("vocab.json", cause)
    end
  end)

  it("says what is wrong with the merges", function()
    for text, cause in pairs {
      [""] = "cut short",
      [CLEAN:gsub("## #\n$", "")] = "no line makes token 276",
      [CLEAN:sub(1, -3)] = "line 22: expected two tokens",
      [CLEAN:match "^.-\xC4"] = "cut short",
      ["# #\r\n\r\nx y\r\n"] = "line 3: expected two tokens that make a third, got 'x y'",
      ["a b c"] = "line 1",
      [VOCABULARY] = "line 1",
    } do
      write("merges.txt", text)
      assert_refused("merges.txt", cause)
    end
  end)
end)
