-- cuda.save. Values stream from the device to a draft, which replaces the file once it is whole.
local check = require "cuda.check"
local core = require "cuda.core"
local npy = require "cuda.files.npy"
local options_of = require "cuda.files.options"
local source = require "cuda.files.source"

local ARCHIVES = { npz = require "cuda.files.npz", safetensors = require "cuda.files.safetensors" }

---@param path string
---@param write fun(file: file*)
---@return true
local function replace(path, write)
  local target, permissions = source.checked("", core.find_target(path))
  local folder, unmade = target:match "^.*/" or "", core.read_link(target)
  if unmade then -- a link to a file that is not there yet
    return replace(unmade:find "^/" and unmade or folder .. unmade, write)
  end
  -- The address and the time keep two writers from sharing a draft.
  local draft = ("%s.%p-%.0f.tmp"):format(folder, write, core.now() * 1e6)
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(draft)
    end,
  })
  local file <close>, message = io.open(draft, "wb")
  source.require(file, message and message:sub(#draft + 3)) ---@cast file file*
  if permissions then
    core.set_permissions(file, permissions)
  end
  write(file)
  source.checked("", file:close())
  return (source.checked("", os.rename(draft, target)))
end

---@param given table?
---@return table<string, string>
local function copy_metadata(given)
  local metadata = {}
  for key, text in next, given or metadata do
    check.that(
      type(key) == "string" and type(text) == "string",
      "save",
      3,
      "metadata must be all strings"
    )
    metadata[key] = text
  end
  return metadata
end

-- What to store, in order of name. A jagged array is two entries, and a note in the metadata.
---@param entries table
---@param metadata table<string, string>
---@return { name: string, value: any }[]
local function items_of(entries, metadata)
  local items, seen = {}, {}
  local function add(name, value)
    source.require(not seen[name], "%sa jagged array needs that name too", source.about(name))
    items[#items + 1], seen[name] = { name = name, value = value }, true
  end
  for name, value in next, entries do
    local kind = core.public.type(value) or type(value)
    check.that(type(name) == "string", "save", 2, "entries go by name, as in { weights = a }")
    if kind == "jagged" then
      source.require(
        (metadata[name .. ".layout"] or kind) == kind,
        "%sthe metadata gives it another layout",
        source.about(name)
      )
      metadata[name .. ".layout"] = kind
      add(name .. ".values", value.values)
      add(name .. ".offsets", value.offsets)
    elseif kind == "array" or kind == "string" then
      add(name, value)
    else
      check.refuse("save", 2, value, source.about(name) .. "array")
    end
  end
  source.require(#items <= source.MOST_ENTRIES, "more than %d entries", source.MOST_ENTRIES)
  table.sort(items, function(a, b)
    return a.name < b.name
  end)
  return items
end

---@return true
local function save_archive(path, entries, options)
  local extension = path:lower():match "%.(%a+)$"
  check.that(
    ARCHIVES[extension],
    "save",
    1,
    "a table of arrays needs a name that ends in .npz or .safetensors"
  )
  check.that(utf8, "save", 0, "archives need Lua's utf8 library")
  check.that(next(entries) or not getmetatable(entries), "save", 2, "plain table expected")
  options = options_of("save", 3, options, { metadata = "table", compress = "boolean" })
  check.that(not options.compress or extension == "npz", "save", 3, "only .npz can be compressed")
  local metadata = copy_metadata(options.metadata)
  local items = items_of(entries, metadata)
  return replace(path, function(file)
    ARCHIVES[extension].write(file, items, metadata, options.compress)
  end)
end

---@return true
local function save_array(path, array)
  local header = npy.encode(array)
  return replace(path, function(file)
    source.checked("", core.write_entry(file, 0, "bare", header, array))
  end)
end

---@param path string
---@param value any
---@param options any
---@return true?
---@return string? message
return function(path, value, options)
  check.text("save", 1, path)
  check.that(io and os, "save", 0, "cuda.save needs the io and os libraries")
  if core.public.type(value) ~= "array" and type(value) ~= "table" then
    check.refuse("save", 2, value, "dense array, or table of arrays,")
  end
  local ok, message = source.attempt(
    path,
    type(value) == "table" and save_archive or save_array,
    path,
    value,
    options
  )
  if not ok then
    return nil, message
  end
  return true
end
