-- safetensors: a length, that much JSON, and then the entries' bytes with no gap between them.
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local json = require "cuda.io.json"
local source = require "cuda.io.source"

local safetensors = { LONGEST_METADATA = source.LONGEST_INDEX }

local DTYPES = {
  BOOL = "bool",
  F16 = "float16",
  BF16 = "bfloat16",
  F32 = "float32",
  F64 = "float64",
  I8 = "int8",
  I16 = "int16",
  I32 = "int32",
  I64 = "int64",
  C64 = "complex64",
  U8 = "uint8",
  U16 = "uint16",
  U32 = "uint32",
  U64 = "uint64",
}
local CODES = {}
for code, dtype in pairs(DTYPES) do
  CODES[dtype] = code
end

---@param start string a file's first bytes
---@return boolean
function safetensors.recognises(start)
  return start:sub(9, 9) == "{"
end

---@param list any
---@return boolean
local function are_counts(list)
  for _, item in ipairs(json.is_list(list) and list or { false }) do
    if math.type(item) ~= "integer" or item < 0 then
      return false
    end
  end
  return true
end

---@param name string
---@param fields any
---@param start integer where the data begins
---@param room integer how long it is
---@return cuda.Entry
local function entry_from(name, fields, start, room)
  local about = source.about(name)
  source.require(
    json.is_object(fields)
      and type(fields.dtype) == "string"
      and are_counts(fields.shape)
      and are_counts(fields.data_offsets)
      and #fields.data_offsets == 2,
    "%smalformed header",
    about
  )
  local from, to = table.unpack(fields.data_offsets)
  source.require(from <= to, "%sit ends before it begins", about)
  source.require(to <= room, "%struncated: it ends at byte %d of %d", about, to, room)
  local dtype, shape = DTYPES[fields.dtype], setmetatable(fields.shape, nil)
  local bytes, unusable
  if dtype then
    bytes, unusable = source.bytes_of(shape, dtypes.facts[dtype].width)
  else
    unusable = ("dtype '%s' is not supported"):format(fields.dtype:sub(1, 20):gsub("%c", "?"))
  end
  source.require(
    not bytes or bytes == to - from,
    "%s%d bytes do not make its shape",
    about,
    to - from
  )
  return {
    name = name,
    dtype = dtype or fields.dtype,
    shape = shape,
    unusable = unusable,
    method = "bare",
    position = start + from,
    packed = to - from,
    size = to - from,
    sum = 0,
    skipped = 0,
  }
end

---@param file file*
---@param size integer
---@return cuda.Entry[], table<string, string>
function safetensors.index(file, size)
  local length = string.unpack("<i8", source.read(file, 0, 8))
  source.require(length >= 0 and length <= size - 8, "truncated header")
  source.check_length("header", length)
  local header, entries, next_free = json.decode(source.read(file, 8, length)), {}, 8 + length
  local metadata = header.__metadata__
  metadata, header.__metadata__ = (metadata == nil or metadata == json.null) and {} or metadata, nil
  source.require(json.is_metadata(metadata), "its metadata is not all strings")
  local count = 0
  for _ in pairs(header) do
    count = count + 1
  end
  source.require(count <= source.MOST_ENTRIES, source.TOO_MANY_ENTRIES)
  for name, fields in pairs(header) do
    entries[#entries + 1], header[name] = entry_from(name, fields, next_free, size - next_free), nil
  end
  table.sort(entries, function(a, b)
    if a.position ~= b.position then
      return a.position < b.position
    end
    return a.size < b.size or a.size == b.size and a.name < b.name
  end)
  for _, entry in ipairs(entries) do
    local problem = entry.position < next_free and "it overlaps another"
      or "there is a gap before it"
    source.require(entry.position == next_free, "%s%s", source.about(entry.name), problem)
    next_free = next_free + entry.size
  end
  source.require(next_free == size, "%d bytes at the end belong to no entry", size - next_free)
  return entries, metadata
end

---@param file file*
---@param items { name: string, value: any }[] in order of name
---@param metadata table<string, string>
function safetensors.write(file, items, metadata)
  local by_width, members, bytes = {}, {}, 0
  members[1] = next(metadata) and '"__metadata__":' .. json.encode_strings(metadata)
  for _, item in ipairs(items) do
    local dtype = type(item.value) == "string" and "a string" or item.value.dtype
    source.require(CODES[dtype], "%ssafetensors cannot hold %s", source.about(item.name), dtype)
    source.require(
      item.name ~= "__metadata__",
      "%sthe format keeps that name",
      source.about(item.name)
    )
  end
  -- With the widest first, every entry is aligned.
  for _, width in ipairs { 8, 4, 2, 1 } do
    for _, item in ipairs(items) do
      by_width[#by_width + 1] = dtypes.facts[item.value.dtype].width == width and item or nil
    end
  end
  for _, item in ipairs(by_width) do
    local array = item.value
    members[#members + 1] = ('%s:{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'):format(
      json.quote(item.name),
      CODES[array.dtype],
      table.concat(array.shape, ","),
      bytes,
      bytes + array.nbytes
    )
    bytes = bytes + array.nbytes
  end
  local header = "{" .. table.concat(members, ",") .. "}"
  header = header .. (" "):rep(-#header % 8)
  source.check_length("header", #header)
  json.check(header)
  local position = source.checked("", core.write_entry(file, 0, "bare", string.pack("<s8", header)))
  for _, item in ipairs(by_width) do
    position = position
      + source.checked("", core.write_entry(file, position, "bare", "", item.value))
  end
end

return safetensors
