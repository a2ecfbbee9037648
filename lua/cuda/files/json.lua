-- JSON for the headers of files: strict, with exact integers, and with no key twice.
local source = require "cuda.files.source"

local json = {}

local DEEPEST = 16
local MOST_VALUES = 16 * source.MOST_ENTRIES

local ESCAPES =
  { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local List = {}

json.null = setmetatable({}, {})
local WORDS = { ["true"] = true, ["false"] = false, null = json.null }

---@param value any
---@return boolean
function json.is_list(value)
  return getmetatable(value) == List
end

---@param value any
---@return boolean
function json.is_object(value)
  return type(value) == "table" and not getmetatable(value)
end

---@class (private) cuda.JsonReader
---@field text string
---@field at integer
---@field values integer
local Reader = {}
Reader.__index = Reader

---@param condition any
function Reader:expect(condition)
  source.require(condition, "malformed JSON at byte %d of the header", self.at)
end

---Moves past what the pattern matches here, and gives its capture.
---@param pattern string
---@return string?
function Reader:take(pattern)
  local _, last, capture = self.text:find(pattern, self.at)
  self.at = last and last + 1 or self.at
  return capture
end

---@return string
function Reader:escape()
  local unit = self:take "^u(%x%x%x%x)"
  if not unit then
    local letter = ESCAPES[self:take "^(.)"]
    self:expect(letter)
    return letter
  end
  local code = tonumber(unit, 16)
  if code >> 11 == 0x1b then -- half of a surrogate pair
    local low = self:take "^\\u([dD][c-fC-F]%x%x)"
    self:expect(code < 0xdc00 and low)
    code = 0x10000 + (code - 0xd800 << 10) + tonumber(low --[[@as string]], 16) - 0xdc00
  end
  return utf8.char(code)
end

local PIECES_AT_ONCE = 4096

---The opening quote has been read.
---@return string
function Reader:string()
  local done, pieces = {}, {}
  while true do
    pieces[#pieces + 1] = self:take '^([^\0-\31"\\]*)'
    local mark = self:take '^(["\\])'
    self:expect(mark)
    if mark == '"' then
      return table.concat(done) .. table.concat(pieces)
    end
    pieces[#pieces + 1] = self:escape()
    if #pieces >= PIECES_AT_ONCE then
      done[#done + 1], pieces = table.concat(pieces), {}
    end
  end
end

---@return number
function Reader:number()
  local whole = self:take "^(%-?%d+)"
  self:expect(whole and not whole:find "^%-?0%d")
  local text = whole .. (self:take "^(%.%d+)" or "") .. (self:take "^([eE][-+]?%d+)" or "")
  return tonumber(text) or math.huge
end

---Calls `item` for each of those before the closing bracket.
---@param closer string a pattern
---@param item function
function Reader:items(closer, item)
  if self:take(closer) then
    return
  end
  repeat
    item()
  until not self:take "^[ \t\r\n]*(,)"
  self:expect(self:take(closer))
end

---@param depth integer
---@return any
function Reader:value(depth)
  self.values = self.values + 1
  source.require(depth <= DEEPEST, "the header is nested more than %d deep", DEEPEST)
  source.require(self.values <= MOST_VALUES, "the header has more than %d values", MOST_VALUES)
  self:take "^[ \t\r\n]*"
  local opener, result = self:take '^(["%[{])', {}
  if opener == '"' then
    return self:string()
  elseif opener == "[" then
    self:items("^[ \t\r\n]*(%])", function()
      result[#result + 1] = self:value(depth + 1)
    end)
    return setmetatable(result, List)
  elseif opener == "{" then
    self:items("^[ \t\r\n]*(})", function()
      self:expect(self:take '^[ \t\r\n]*(")')
      local key = self:string()
      source.require(result[key] == nil, "%sit is in the header twice", source.about(key))
      self:expect(self:take "^[ \t\r\n]*(:)")
      result[key] = self:value(depth + 1)
    end)
    return result
  end
  local word = self:take "^(%l+)"
  self:expect(not word or WORDS[word] ~= nil)
  return not word and self:number() or WORDS[word]
end

---@param text string
---@return any
function json.decode(text)
  source.require(utf8.len(text), "the header is not UTF-8")
  local reader = setmetatable({ text = text, at = 1, values = 0 }, Reader)
  local value = reader:value(1)
  reader:expect(text:find("^[ \t\r\n]*$", reader.at))
  return value
end

---@param text string
---@return string
function json.quote(text)
  source.require(utf8.len(text), "%sit is not UTF-8, which JSON needs", source.about(text))
  return '"' .. text:gsub('[\0-\31"\\]', function(letter)
    return ("\\u%04x"):format(letter:byte())
  end) .. '"'
end

---An object of strings, with its keys in order.
---@param strings table<string, string>
---@return string
function json.encode_strings(strings)
  local members = {}
  for key, text in pairs(strings) do
    members[#members + 1] = json.quote(key) .. ":" .. json.quote(text)
  end
  table.sort(members)
  return "{" .. table.concat(members, ",") .. "}"
end

---Whether it is an object that holds only strings.
---@param value any
---@return boolean
function json.is_metadata(value)
  for _, text in pairs(json.is_object(value) and value or { false }) do
    if type(text) ~= "string" then
      return false
    end
  end
  return true
end

return json
