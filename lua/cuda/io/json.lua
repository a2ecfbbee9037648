-- JSON for the headers of files: strict, with exact integers, and with no key twice.
local core = require "cuda.core"
local source = require "cuda.io.source"

local json = {}

local DEEPEST = 16
json.MOST_VALUES = 16 * source.MOST_ENTRIES
json.TOO_MANY_VALUES = ("the header has more than %d values"):format(json.MOST_VALUES)

local List = {}

json.null = setmetatable({}, {})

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

local PROBLEMS = {
  syntax = "malformed JSON at byte %d of the header",
  twice = "%sit is in the header twice",
  depth = ("the header is nested more than %d deep"):format(DEEPEST),
  values = json.TOO_MANY_VALUES,
  keys = source.TOO_MANY_ENTRIES,
}

---@param text string
---@param builds boolean
---@return any
local function parse(text, builds)
  source.require(utf8.len(text), "the header is not UTF-8")
  local most_keys = source.MOST_ENTRIES + 1 -- one may be the metadata
  local value, problem, detail =
    core.decode_json(text, DEEPEST, json.MOST_VALUES, most_keys, builds, List, json.null)
  source.require(
    not problem,
    PROBLEMS[problem],
    problem == "twice" and source.about(detail) or detail
  )
  return value
end

---@param text string
---@return any
function json.decode(text)
  return parse(text, true)
end

---Gives up where decoding would, but for a key that is there twice.
---@param text string
function json.check(text)
  parse(text, false)
end

local ESCAPES = { ['"'] = "\\u0022", ["\\"] = "\\u005c" }
for code = 0, 31 do
  ESCAPES[string.char(code)] = ("\\u%04x"):format(code)
end

---@param text string
---@return string
function json.quote(text)
  if not utf8.len(text) then
    source.require(false, "'%s' is not UTF-8, which JSON needs", source.shown(text))
  end
  return '"' .. text:gsub('[\0-\31"\\]', ESCAPES) .. '"'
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
