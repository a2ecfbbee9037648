-- Nested tables in an archive. Each array is an entry, named by its keys with dots between them.
-- The rest is a record in the metadata: its version, and then these words, with spaces between
-- them.
--
--   { KEY VALUE ... }   a table          true, false
--   sTEXT               a string, with %XX for each byte that is not plain
--   iDIGITS, fBITS      an integer; a float, as 16 hexadecimal digits
--   a, aN               the array of that place's name; the same one as the Nth of those
--
-- An entry that the record does not have belongs to the outermost table.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local is_proxy = require "cuda.io.is_proxy"
local source = require "cuda.io.source"
local tables = require "cuda.internal.tables"

local nested = { KEY = "lua-cuda.tables" }

local VERSION, DEEPEST = "1", 100

---@param value any
---@return string?
local function word_for(value)
  if type(value) == "string" then
    return "s" .. value:gsub('[^!#$&-[%]-~]', function(byte)
      return ("%%%02X"):format(byte:byte())
    end)
  end
  return math.type(value) == "integer" and ("i%d"):format(value)
    or math.type(value) and ("f%016x"):format((("<i8"):unpack(("<d"):pack(value))))
    or type(value) == "boolean" and tostring(value) or nil
end

---@param word string
---@return any
local function value_of(word)
  local kind, rest = word:sub(1, 1), word:sub(2)
  if kind == "s" then
    return (rest:gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end))
  elseif kind == "f" and #rest == 16 and not rest:find "%X" then
    return (("<d"):unpack(("<i8"):pack(tonumber(rest, 16))))
  end
  local integer = kind == "i" and rest:find "^%-?%d+$" and math.tointeger(tonumber(rest))
  source.require(integer or word == "true" or word == "false", "its record of tables is damaged")
  return integer or word == "true"
end

---@param parent string?
---@param key any
---@return string
local function name_for(parent, key)
  local own = math.type(key) == "float" and ("%.17g"):format(key):gsub(",", ".") or tostring(key)
  return parent and parent .. "." .. own or own
end

---@param root table
---@return table<string, any> entries, string record
local function describe(root)
  local entries, words, numbers, is_open, count, bytes = {}, { VERSION }, {}, {}, 0, 0
  local function add(word)
    words[#words + 1], bytes = word, bytes + #word + 1
    source.check_length("the record of its tables", bytes)
  end
  local function visit(value, name, depth)
    local about = source.about(name)
    if type(value) == "table" then
      check.that(not is_open[value], 2, "%sa table holds itself", about)
      check.that(depth < DEEPEST, 2, "tables are nested more than %d deep", DEEPEST)
      check.that(not is_proxy(value, dtypes.is_array), 2, "%splain table expected", about)
      is_open[value] = true
      add "{"
      local keys = tables.keys(value)
      for i = 1, #keys do
        check.that(word_for(keys[i]), 2, "%sa %s cannot be a key", about, type(keys[i]))
        add(word_for(keys[i]))
        visit(rawget(value, keys[i]), name_for(name, keys[i]), depth + 1)
      end
      is_open[value] = nil
      add "}"
    elseif dtypes.is_array(value) then
      source.require(not entries[name], "%stwo places have that name", about)
      add(numbers[value] and "a" .. numbers[value] or "a")
      count = count + (numbers[value] and 0 or 1)
      entries[name], numbers[value] = value, numbers[value] or count
    else
      local kind = core.public.type(value) or type(value)
      check.that(kind == "string" or word_for(value), 2,
        "%sarray, table, number, boolean or string expected, got %s", about,
        kind == "freed" and "something that was freed" or kind)
      source.check_length("a string", kind == "string" and #value or 0)
      add(word_for(value))
    end
  end
  visit(root, nil, 0)
  return entries, table.concat(words, " ")
end

---Gives the entries by name, and a record. That of a flat table has only its shared arrays, if any.
---@param root table
---@param holds_strings boolean? whether the format has entries for them
---@return table<string, any>, string?
function nested.flatten(root, holds_strings)
  check.that(not is_proxy(root, dtypes.is_array), 2, "plain table expected")
  local entries, names, shared = {}, {}, {}
  for key, value in next, root do
    local is_array = dtypes.is_array(value)
    if type(key) ~= "string" or not (is_array or holds_strings and type(value) == "string") then
      return describe(root)
    elseif is_array and names[value] then
      shared[key], shared[names[value]] = value, value
    end
    entries[key], names[value] = value, key
  end
  return entries, next(shared) and select(2, describe(shared))
end

---Gives the entries that those prefixes need, and what makes the tables once they are loaded.
---@param record string
---@param prefixes string[]?
---@param items cuda.Item[] that the file has
---@return string[], fun(values: table<string, any>): table
function nested.plan(record, prefixes, items)
  local next_word, is_found = record:gmatch "[^ ]+", {}
  local firsts, places, needed, is_known = {}, {}, {}, {}
  for _, prefix in ipairs(prefixes or {}) do
    is_found[prefix] = false
  end
  local function take()
    return source.checked("", next_word(), "its record of tables is cut short")
  end
  -- A key with dots of its own has prefixes too, unless the record is only for shared arrays.
  local is_flat = prefixes and record:gsub(" s[^ ]* a%d*", "") == VERSION .. " { }"
  local function is_asked_for(name)
    local is_asked = false
    for last in (prefixes and name .. "." or ""):gmatch(is_flat and "()%.$" or "()%.") do
      local prefix = name:sub(1, last - 1)
      is_asked = is_asked or is_found[prefix] ~= nil
      is_found[prefix] = is_found[prefix] ~= nil or nil
    end
    return is_asked or not prefixes
  end
  local function read_table(name, depth)
    source.require(depth < DEEPEST, "its tables are nested more than %d deep", DEEPEST)
    local t, is_wanted = {}, false
    for word in take do
      if word == "}" then
        return t, is_wanted
      end
      local key, value = value_of(word), take()
      source.require(key == key, "its record of tables is damaged")
      local own = name_for(name, key)
      local is_asked = is_asked_for(own)
      if value == "{" then
        local inner, has_wanted = read_table(own, depth + 1)
        is_asked = is_asked or has_wanted
        t[key] = is_asked and inner or nil
      elseif value:find "^a%d*$" then
        firsts[#firsts + 1], is_known[own] = value == "a" and own or nil, true
        local first = value == "a" and own or firsts[tonumber(value:sub(2))]
        source.require(first, "its record of tables is damaged")
        if is_asked then
          places[#places + 1], needed[#needed + 1] = { t, key, first }, first
        end
      elseif is_asked then
        t[key] = value_of(value)
      end
      is_wanted = is_wanted or is_asked
    end
  end
  source.require(take() == VERSION, "its record of tables is from a later version of lua-cuda")
  source.require(take() == "{", "its record of tables is damaged")
  local root = read_table(nil, 0)
  source.require(not next_word(), "its record of tables is damaged")
  for _, item in ipairs(items) do
    local name = item.name
    if not is_known[name] and is_asked_for(name) then
      source.require(root[name] == nil, "%sits record of tables has another value there",
        source.about(name))
      places[#places + 1], needed[#needed + 1] = { root, name, name }, name
    end
  end
  for _, prefix in ipairs(prefixes or {}) do
    source.require(is_found[prefix], "%sthere is none", source.about(prefix))
  end
  return needed, function(values)
    for _, place in ipairs(places) do
      place[1][place[2]] = values[place[3]]
    end
    return root
  end
end

return nested
