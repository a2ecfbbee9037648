-- Several safetensors files, by the JSON index that says which has each entry.
local entries = require "cuda.io.read_entries"
local index = require "cuda.io.index"
local json = require "cuda.io.json"
local source = require "cuda.io.source"
local tables = require "cuda.internal.tables"

local shards = {}

-- Calls `fn` for each file that has some of the names, and gives all the metadata.
---@param fn fun(shard: file*, names: string[]): table?
---@return table<string, string>
local function visit(file, options, fn)
  source.require(utf8, "archives need Lua's utf8 library")
  source.check_length("the index", file:seek "end")
  local found = json.decode((source.read(file, 0, source.LONGEST_INDEX):gsub("^\u{FEFF}", "")))
  source.require(json.is_object(found) and json.is_metadata(found.weight_map),
    "not the index of sharded safetensors, which has a weight_map")
  local metadata, names_in = {}, {}
  for key, value in pairs(json.is_object(found.metadata) and found.metadata or {}) do
    metadata[key] = type(value) ~= "table" and tostring(value) or nil
  end
  for _, name in ipairs(options.names or tables.keys(found.weight_map)) do
    local shard = found.weight_map[name]
    source.require(shard, "%sthere is none", source.about(name))
    source.require(not shard:find "[/\0]", "%sits file is not beside the index", source.about(name))
    names_in[shard] = names_in[shard] or {}
    table.insert(names_in[shard], name)
  end
  for _, shard in ipairs(tables.keys(names_in)) do
    local own <close>, message = io.open(options.path:match "^(.-)[^/]*$" .. shard, "rb")
    source.require(own, "%s", message)
    local more = source.checked("", source.attempt(source.shown(shard), fn, own, names_in[shard]))
    for key, text in pairs(more) do
      metadata[key] = metadata[key] or text
    end
  end
  return metadata
end

---@param file file*
---@param options { path: string, names: string[]? }
---@return table, table
function shards.read(file, options)
  local values = {}
  return values, visit(file, options, function(shard, names)
    local found = index.read(shard)
    entries.read_items(shard, entries.pick(found, names), values)
    return found.metadata
  end)
end

---@param file file*
---@param options { path: string }
---@return table[], table
function shards.list(file, options)
  local rows = {}
  return rows, visit(file, options, function(shard, names)
    local own, metadata = entries.list(shard)
    local named = {}
    for _, row in ipairs(own) do
      named[row.name or ""] = row
    end
    table.move(entries.pick({ items = {}, named = named }, names), 1, #names, #rows + 1, rows)
    return metadata
  end)
end

return shards
