-- What a file holds, as its headers tell.
local dtypes = require "cuda.internal.dtypes"
local npy = require "cuda.io.npy"
local npz = require "cuda.io.npz"
local safetensors = require "cuda.io.safetensors"
local source = require "cuda.io.source"

local index = {}

---@class (private) cuda.Item
---@field name string?
---@field entries cuda.Entry[] one, or a jagged array's values and offsets

---@class (private) cuda.Index
---@field items cuda.Item[] what loading everything gives, in the file's order
---@field named table<string, cuda.Item> those, and the parts of jagged ones
---@field metadata table<string, string>? unless it is one .npy array

---What an archive with these entries loads as. Saving asks too, to refuse what would not come back.
---@param entries { name: string? }[]
---@param metadata table<string, string>
---@return cuda.Index
function index.of(entries, metadata)
  local items, named, joined = {}, {}, {}
  for _, entry in ipairs(entries) do
    named[entry.name] = { name = entry.name, entries = { entry } }
  end
  for key, layout in pairs(metadata) do
    local name = layout == "jagged" and key:sub(-7) == ".layout" and key:sub(1, -8)
    local values, offsets = name and named[name .. ".values"], name and named[name .. ".offsets"]
    if name and values and offsets and not (values.entries[2] or offsets.entries[2]) then
      source.require(not named[name], "%sit is both jagged and dense", source.about(name))
      named[name] = { name = name, entries = { values.entries[1], offsets.entries[1] } }
      joined[values.entries[1]], joined[offsets.entries[1]] = named[name], false
    end
  end
  for _, entry in ipairs(entries) do
    items[#items + 1] = joined[entry] or joined[entry] == nil and named[entry.name] or nil
  end
  return { items = items, named = named, metadata = metadata }
end

---@param file file*
---@return cuda.Index
function index.read(file)
  local start, size = source.read(file, 0, 9), file:seek "end"
  source.require(size, "cannot tell the file's size")
  if npy.recognises(start) then
    local entry = { position = 0, method = "bare", packed = size, size = size, sum = 0 }
    npy.describe(entry, function(count)
      return source.read(file, 0, count)
    end)
    return { items = { { entries = { entry } } }, named = {} }
  end
  local format = safetensors.recognises(start) and safetensors or npz
  source.require(format.recognises(start), "not .npy, .npz, safetensors, Parquet, PNG or JPEG; "
    .. 'for CSV under another name, give { format = "csv" }')
  source.require(utf8, "archives need Lua's utf8 library")
  return index.of(format.index(file, size))
end

---Reads the headers that the item's entries have for themselves.
---@param item cuda.Item
---@return string? problem why the module cannot load it, though it may be sound
function index.describe(item)
  local problem
  for _, entry in ipairs(item.entries) do
    if entry.describe then
      entry:describe()
      entry.describe = nil
    end
    problem = problem or entry.unusable and source.about(entry.name) .. entry.unusable
  end
  local values, offsets = table.unpack(item.entries)
  if offsets and not problem then
    source.require(
      #values.shape > 0
        and #values.shape < source.MAX_DIMS
        and #offsets.shape == 1
        and offsets.shape[1] > 0
        and dtypes.facts[offsets.dtype].kind == "integer",
      "%svalues of 1 to 7 dimensions and 1-D offsets expected",
      source.about(item.name)
    )
  end
  return problem
end

return index
