-- cuda.load and cuda.contents. Values stream to the device; only headers are read here.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local index = require "cuda.io.index"
local is_proxy = require "cuda.io.is_proxy"
local npy = require "cuda.io.npy"
local source = require "cuda.io.source"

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

-- Frees what was loaded, unless all of it was.
local Loaded = {
  __close = function(self)
    for _, value in pairs(self.values or {}) do
      if dtypes.is_array(value) then
        value:free()
      end
    end
  end,
}

---@param found cuda.Index
---@param names table
---@return cuda.Item[]
local function pick(found, names)
  source.require(found.metadata, "it is one .npy array, so option 'names' has nothing to pick")
  check.that(not is_proxy(names), 2, "plain table expected")
  local items = {}
  for _ in next, names do
    local name = rawget(names, #items + 1)
    check.that(type(name) == "string", 2, "list of strings expected")
    source.require(found.named[name], "%sthere is none", source.about(name))
    items[#items + 1] = found.named[name]
  end
  return items
end

---@return any, table?
local function read(file, names)
  local found = index.read(file)
  local items, metadata = names and pick(found, names) or found.items, found.metadata
  local hint = metadata and "; to load the others, list them in the option 'names'" or ""
  for _, item in ipairs(items) do
    local problem = index.describe(item)
    source.require(not problem, "%s%s", problem, hint)
  end
  if not metadata then
    return read_item(file, items[1])
  end
  for _, item in ipairs(items) do
    check_sums(file, item)
  end
  local values = {}
  local loaded <close> = setmetatable({ values = values }, Loaded)
  for _, item in ipairs(items) do
    values[item.name] = values[item.name] or read_item(file, item)
  end
  loaded.values = nil
  return values, metadata
end

---@return table[], table
local function list(file)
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
  return rows, found.metadata or {}
end

---@param name string
---@param path string
---@param fn function
---@return any ...
local function with_file(name, path, fn, names)
  check.that(io, 0, "cuda.%s needs the io library", name)
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, message
  end
  local result, second = source.attempt(path, fn, file, names)
  return table.unpack({ result, second }, 1, second and 2 or 1)
end

define.composed("cuda.load(path: string, {names: table})", function(path, names)
  return with_file("load", path, read, names)
end)

define.composed("cuda.contents(path: string)", function(path)
  return with_file("contents", path, list)
end)
