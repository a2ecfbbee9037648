-- Writes a .npy file, or an archive. Values stream from the device.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local index = require "cuda.io.index"
local json = require "cuda.io.json"
local nested = require "cuda.io.nested"
local npy = require "cuda.io.npy"
local source = require "cuda.io.source"

local ARCHIVES = { npz = require "cuda.io.npz", safetensors = require "cuda.io.safetensors" }

-- The text is measured first, since encoding far too much of it would take seconds.
---@param given table
---@param limit integer
---@return table<string, string>
local function copy_metadata(given, limit)
  local bytes, count, metadata = 0, 0, {}
  for key, text in next, given do
    check.that(type(key) == "string" and type(text) == "string", 3, "metadata must be all strings")
    bytes, count = bytes + #key + #text + #'"":"",', count + 1
    if bytes > limit then
      break
    end
  end
  source.check_length("metadata", bytes, limit)
  source.require(count < json.MOST_VALUES, json.TOO_MANY_VALUES)
  for key, text in next, given do
    metadata[key] = text
  end
  return metadata
end

-- What to store, in order of name. A jagged array is two entries, and a note in the metadata.
---@param entries table
---@param metadata table<string, string>
---@return { name: string, value: any }[]
local function items_of(entries, metadata)
  local items = {}
  for name, value in next, entries do
    local kind = core.public.type(value) or type(value)
    if kind == "jagged" then
      source.require(
        (metadata[name .. ".layout"] or kind) == kind,
        "%sthe metadata gives it another layout",
        source.about(name)
      )
      metadata[name .. ".layout"] = kind
      for _, part in ipairs { "values", "offsets" } do
        local stored = name .. "." .. part
        source.require(
          rawget(entries, stored) == nil,
          "%sa jagged array needs that name too",
          source.about(stored)
        )
        items[#items + 1] = { name = stored, value = value[part] }
      end
    else
      items[#items + 1] = { name = name, value = value }
    end
    source.require(#items <= source.MOST_ENTRIES, source.TOO_MANY_ENTRIES)
  end
  table.sort(items, function(a, b)
    return a.name < b.name
  end)
  return items
end

-- Loading must join the parts of the jagged arrays, and no other entries.
---@param items { name: string }[]
---@param metadata table<string, string>
---@param entries table
local function check_layouts(items, metadata, entries)
  for _, item in ipairs(next(metadata) and index.of(items, metadata).items or {}) do
    if item.entries[2] and not rawget(entries, item.name) then
      source.require(
        false,
        "the metadata '%s.layout' would make two entries load as one jagged array",
        source.shown(item.name --[[@as string]])
      )
    end
  end
end

local IN_A_TABLE = "put the array in a table, as in { weights = a }"

---@return fun(file: file*)
local function prepare_archive(given, options)
  local format = ARCHIVES[options.format]
  check.that(format, 1, "a table needs a name that ends in .npz, .safetensors, .parquet or .csv")
  check.that(utf8, 0, "archives need Lua's utf8 library")
  local metadata = copy_metadata(options.metadata or {}, format.LONGEST_METADATA)
  source.require(not metadata[nested.KEY], "the metadata '%s' is kept for nested tables",
    nested.KEY)
  local entries, record = nested.flatten(given, format.HOLDS_STRINGS)
  source.require(#(record or "") < format.LONGEST_METADATA, "its numbers, strings and keys take "
    .. "more than %d bytes; make arrays of long lists, or save it as .safetensors",
    format.LONGEST_METADATA)
  metadata[nested.KEY] = record
  local items = items_of(entries, metadata)
  check_layouts(items, metadata, entries)
  return function(file)
    format.write(file, items, metadata, options.compress)
  end
end

---Checks the value, and gives what writes it.
---@param options table
---@return fun(file: file*)
return function(value, options)
  if type(value) == "table" then
    return prepare_archive(value, options)
  end
  check.that(not value.values, 2, "only an archive holds jagged arrays; " .. IN_A_TABLE)
  check.that(not ARCHIVES[options.format], 2, "an archive holds arrays by name; " .. IN_A_TABLE)
  check.that(not next(options.metadata or {}), 3,
    ".npy has no metadata; " .. IN_A_TABLE .. ", and save it as .npz or .safetensors")
  local header = npy.encode(value)
  return function(file)
    source.checked("", core.write_entry(file, 0, "bare", header, value))
  end
end
