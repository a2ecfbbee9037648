-- cuda.load and cuda.contents. Values stream to the device; only headers are read here.
local check = require "cuda.check"
local core = require "cuda.core"
local dtypes = require "cuda.dtypes"
local npy = require "cuda.files.npy"
local options_of = require "cuda.files.options"
local source = require "cuda.files.source"

local ARCHIVES = { require "cuda.files.safetensors", (require "cuda.files.npz") }

-- An entry that is larger is checked in a pass of its own, before it gets any memory.
local LARGEST_UNCHECKED = 64 << 20

local load = {}

---@param file file*
---@return cuda.Entry[], table<string, string>? metadata unless it is one .npy array
local function index(file)
  local start, cause = file:read(9)
  source.require(not cause, cause)
  local size = file:seek "end"
  source.require(size, "cannot tell the file's size")
  if npy.recognises(start or "") then
    local entry = { position = 0, method = "bare", packed = size, size = size, sum = 0 }
    npy.describe(entry, function(count)
      return source.read(file, 0, count)
    end)
    return { entry }
  end
  for _, format in ipairs(ARCHIVES) do
    if format.recognises(start or "") then
      source.require(utf8, "archives need Lua's utf8 library")
      return format.index(file, size)
    end
  end
  source.require(false, "not a .npy file, an .npz archive or safetensors")
  return {}
end

---@class (private) cuda.Item
---@field name string
---@field entries cuda.Entry[] one, or a jagged array's values and offsets

-- What loading everything gives, in the file's order; and by name, those and their parts.
---@return cuda.Item[], table<string, cuda.Item>
local function find_items(entries, metadata)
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
  return items, named
end

---@param entry cuda.Entry
local function describe(entry)
  if entry.describe then
    entry:describe()
    entry.describe = nil
  end
end

---@param item cuda.Item
local function check_item(file, item)
  for _, entry in ipairs(item.entries) do
    local about = source.about(entry.name)
    describe(entry)
    source.require(not entry.unusable, "%s%s", about, entry.unusable)
    if entry.method ~= "bare" and entry.size > LARGEST_UNCHECKED then
      source.checked(
        about,
        core.read_start(file, entry.position, entry.method, entry.packed, entry.sum, 0, entry.size)
      )
    end
  end
  local values, offsets = table.unpack(item.entries)
  source.require(
    not offsets
      or #values.shape > 0 and #values.shape < source.MAX_DIMS
        and #offsets.shape == 1
        and offsets.shape[1] > 0
        and dtypes.facts[offsets.dtype].kind == "integer",
    "%svalues of 1 to 7 dimensions and 1-D offsets expected",
    source.about(item.name)
  )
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

---@return any, table?
local function read(file, options)
  local entries, metadata = index(file)
  if not metadata then
    source.require(not entries[1].unusable, entries[1].unusable)
    return read_entry(file, entries[1])
  end
  local items, named = find_items(entries, metadata)
  local names = options_of("load", 2, options, { names = "table" }).names
  if names then
    items = {}
    for _ in next, names do
      local name = rawget(names, #items + 1)
      check.that(type(name) == "string", "load", 2, "option 'names': list of strings expected")
      source.require(named[name], "%sthere is none", source.about(name))
      items[#items + 1] = named[name]
    end
  end
  for _, item in ipairs(items) do
    check_item(file, item)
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
  local entries, metadata = index(file)
  local rows = {}
  for i, item in ipairs(metadata and find_items(entries, metadata) or { { entries = entries } }) do
    local values, offsets = table.unpack(item.entries)
    describe(values)
    describe(offsets or values)
    local count = offsets and offsets.shape and offsets.shape[1]
    rows[i] = {
      name = item.name,
      dtype = values.dtype,
      shape = count and { count - 1, -1, table.unpack(values.shape or {}, 2) } or values.shape,
    }
  end
  return rows, metadata or {}
end

---@param name string
---@param path string
---@param fn function
---@return any ...
local function with_file(name, path, fn, options)
  check.that(io, name, 0, ("cuda.%s needs the io library"):format(name))
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, message
  end
  local result, second = source.attempt(path, fn, file, options)
  return table.unpack({ result, second }, 1, second and 2 or 1)
end

---@param path string
---@param options any
---@return any ...
function load.load(path, options)
  check.text("load", 1, path)
  check.that(not dtypes.facts[options], "load", 2, "one argument too many; convert with astype")
  return with_file("load", path, read, options)
end

---@param path string
---@return any ...
function load.contents(path)
  check.text("contents", 1, path)
  return with_file("contents", path, list)
end

return load
