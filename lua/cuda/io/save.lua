-- cuda.save. Values stream from the device to a draft, which replaces the file once it is whole.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local extensions = require "cuda.io.extensions"
local index = require "cuda.io.index"
local is_proxy = require "cuda.io.is_proxy"
local json = require "cuda.io.json"
local npy = require "cuda.io.npy"
local replace = require "cuda.io.atomic_replace"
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
    check.that(type(name) == "string", 2, "entries go by name, as in { weights = a }")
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
    elseif kind == "array" or kind == "string" then
      items[#items + 1] = { name = name, value = value }
    else
      check.that(false, 2, "%sarray expected, got %s", source.about(name),
        kind == "freed" and "something that was freed" or kind)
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

---@return true
local function save_archive(path, entries, format, given, compress)
  check.that(format, 1, "a table of arrays needs a name that ends in .npz or .safetensors")
  check.that(utf8, 0, "archives need Lua's utf8 library")
  check.that(not is_proxy(entries, dtypes.is_array), 2, "plain table expected")
  local metadata = copy_metadata(given, format.LONGEST_METADATA)
  local items = items_of(entries, metadata)
  check_layouts(items, metadata, entries)
  return replace(path, function(file)
    format.write(file, items, metadata, compress)
  end)
end

local IN_A_TABLE = "put the array in a table, as in { weights = a }"

---@return true
local function save_array(path, array, format, metadata)
  check.that(not format, 2, "an archive holds arrays by name; " .. IN_A_TABLE)
  check.that(not next(metadata), 3,
    ".npy has no metadata; " .. IN_A_TABLE .. ", and save it as .npz or .safetensors")
  local header = npy.encode(array)
  return replace(path, function(file)
    source.checked("", core.write_entry(file, 0, "bare", header, array))
  end)
end

local SIGNATURE = "cuda.save(path: string, a: array|table, {metadata: table, compress: boolean})"

define.composed(SIGNATURE, function(path, value, metadata, compress)
  check.that(io and os, 0, "cuda.save needs the io and os libraries")
  local kind = core.public.type(value) or type(value)
  check.that(kind ~= "jagged", 2, "only an archive holds jagged arrays; " .. IN_A_TABLE)
  local extension, is_foreign = extensions.of(path)
  check.that(not is_foreign, 1,
    "cannot write .%s files; use .npy for one array, or .npz or .safetensors for a table of them",
    extension)
  check.that(not compress or extension == "npz", 4,
    "only .npz can be compressed; save a table of arrays under such a name")
  check.that(not is_proxy(metadata or {}), 3, "metadata must be a plain table")
  local write = kind == "table" and save_archive or save_array
  local ok, message =
    source.attempt(path, write, path, value, ARCHIVES[extension], metadata or {}, compress)
  if not ok then
    return nil, message
  end
  return true
end)
