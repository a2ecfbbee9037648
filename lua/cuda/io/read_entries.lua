-- Reads a .npy file, or an archive's entries. Values stream to the device.
local core = require "cuda.core"
local index = require "cuda.io.index"
local nested = require "cuda.io.nested"
local npy = require "cuda.io.npy"
local source = require "cuda.io.source"

local entries = {}

-- An entry that is larger is checked in a pass of its own, before it gets any memory.
local LARGEST_UNCHECKED = 64 << 20

---@param item cuda.Item
local function check_sums(file, item)
  for _, entry in ipairs(item.entries) do
    if entry.method ~= "bare" and entry.size > LARGEST_UNCHECKED then
      source.checked(
        source.about(entry.name),
        core.read_start(file, entry.position, entry.method, entry.packed, entry.sum, 0, entry.size)
      )
    end
  end
end

---@param entry cuda.Entry
---@return any
local function read_entry(file, entry)
  local about, shape = source.about(entry.name), {}
  if entry.letter_width then
    return npy.decode_string(
      entry,
      source.checked(
        about,
        core.read_start(
          file,
          entry.position,
          entry.method,
          entry.packed,
          entry.sum,
          entry.size,
          entry.size
        )
      )
    )
  end
  for d, length in ipairs(entry.shape) do
    shape[entry.fortran and #entry.shape + 1 - d or d] = length
  end
  local array = source.checked(
    about,
    core.read_array(
      file,
      entry.position,
      entry.method,
      entry.packed,
      entry.sum,
      entry.skipped,
      entry.dtype,
      shape,
      entry.swapped
    )
  )
  local turned <close> = entry.fortran and array or nil
  return turned and turned:transpose():copy() or array
end

---@param item cuda.Item
---@return any
local function read_item(file, item)
  local values = read_entry(file, item.entries[1])
  if not item.entries[2] then
    return values
  end
  -- Unlike freeing, closing leaves the memory to the jagged array.
  local _ <close> = setmetatable({}, {
    __close = function()
      core.close(values)
    end,
  })
  local offsets <close> = read_entry(file, item.entries[2])
  local starts, ends = offsets:slice(1, -2), offsets:slice(2)
  source.require(
    offsets[1] == 0 and offsets[#offsets] == #values and starts:le(ends):all(),
    "%sits offsets do not rise from 0 to %d",
    source.about(item.name),
    #values
  )
  return core.public.unflatten(values, ends - starts)
end

---Adds the items to `values`, by name.
---@param file file*
---@param items cuda.Item[]
---@param values table<string, any>
---@return table<string, any>
function entries.read_items(file, items, values)
  for _, item in ipairs(items) do
    local problem = index.describe(item)
    source.require(not problem, "%s; to load the others, list them in the option 'names'", problem)
  end
  for _, item in ipairs(items) do
    check_sums(file, item)
  end
  for _, item in ipairs(items) do
    values[item.name] = values[item.name] or read_item(file, item)
  end
  return values
end

---@param found cuda.Index
---@param names string[]
---@return cuda.Item[]
function entries.pick(found, names)
  local items = {}
  for i, name in ipairs(names) do
    source.require(found.named[name], "%sthere is none", source.about(name))
    items[i] = found.named[name]
  end
  return items
end

---The third result makes nested tables of the first, for a file that has a record of them.
---@param file file*
---@param options { names: string[]? }
---@return any, table?, function?
function entries.read(file, options)
  local found, names, nest = index.read(file), options.names, nil
  local metadata = found.metadata
  if not metadata then
    source.require(not names, "it is one .npy array, so option 'names' has nothing to pick")
    local problem = index.describe(found.items[1])
    source.require(not problem, "%s", problem)
    return read_item(file, found.items[1])
  elseif metadata[nested.KEY] then
    names, nest = nested.plan(metadata[nested.KEY], names, found.items)
    metadata[nested.KEY] = nil
  end
  return entries.read_items(file, names and entries.pick(found, names) or found.items, {}),
    metadata, nest
end

---@return table[], table
function entries.list(file)
  local found, rows = index.read(file), {}
  for i, item in ipairs(found.items) do
    index.describe(item)
    local values, offsets = table.unpack(item.entries)
    local count = offsets and offsets.shape and offsets.shape[1]
    rows[i] = {
      name = item.name,
      dtype = values.dtype,
      shape = count and { count - 1, -1, table.unpack(values.shape or {}, 2) } or values.shape,
    }
  end
  local metadata = found.metadata or {}
  metadata[nested.KEY] = nil
  return rows, metadata
end

return entries
