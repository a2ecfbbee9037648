-- The headers of NumPy's .npy files, alone or in an archive.
local dtypes = require "cuda.internal.dtypes"
local source = require "cuda.io.source"

local npy = {}

local MAGIC = "\x93NUMPY"
local LONGEST_HEADER = 65535
local TYPICAL_HEADER = 128
local LONGEST_STRING = 1 << 20 -- bytes
local NATIVE_ORDER = string.pack("=I2", 1) == "\1\0" and "<" or ">"

---@type table<string, cuda.Dtype>
local DTYPES = {
  b1 = "bool",
  f2 = "float16",
  f4 = "float32",
  f8 = "float64",
  c8 = "complex64",
  c16 = "complex128",
  i1 = "int8",
  i2 = "int16",
  i4 = "int32",
  i8 = "int64",
  u1 = "uint8",
  u2 = "uint16",
  u4 = "uint32",
  u8 = "uint64",
}
local CODES = {}
for code, dtype in pairs(DTYPES) do
  CODES[dtype] = code
end

-- NumPy's other spellings. A long is 64 bits wide, as on Linux.
local SPELLINGS = {
  b1 = "? bool bool_ bool8",
  f4 = "f single",
  f8 = "d double float float_",
  i1 = "b byte",
  i2 = "h short",
  i4 = "i intc",
  i8 = "l q n p int int_ intp long longlong",
  u1 = "B ubyte",
  u2 = "H ushort",
  u4 = "I uintc",
  u8 = "L Q N P uint uintp ulong ulonglong",
  f2 = "e half",
  f16 = "g longdouble float128",
  c8 = "F csingle",
  c16 = "D complex cdouble",
  c32 = "G",
  O = "object",
  U = "str",
  S = "bytes",
}
local STANDARD = setmetatable({}, { __index = CODES })
for code, spellings in pairs(SPELLINGS) do
  for spelling in spellings:gmatch "%S+" do
    STANDARD[spelling] = code
  end
end

local OTHER_KINDS = {
  c = "complex numbers of this width",
  f = "floats of this width",
  O = "Python objects",
  S = "strings",
  U = "strings",
  M = "dates",
  m = "time spans",
  V = "records",
}

---@param start string a file's first bytes
---@return boolean
function npy.recognises(start)
  return start:sub(1, #MAGIC) == MAGIC
end

---@param about string
---@param start string the first bytes
---@param read fun(count: integer): string gives up to so many bytes from the start
---@return string text, integer bytes before the values
local function read_header(about, start, read)
  source.require(#start >= #MAGIC + 2, "%snot a .npy file", about)
  local major, minor = start:byte(#MAGIC + 1, #MAGIC + 2)
  source.require(
    major >= 1 and major <= 3 and minor == 0,
    "%sunknown .npy version %d.%d",
    about,
    major,
    minor
  )
  local width = major == 1 and 2 or 4
  source.require(#start >= #MAGIC + 2 + width, "%struncated header", about)
  local length, first = string.unpack("<I" .. width, start, #MAGIC + 3)
  source.check_length(about .. "header", length, LONGEST_HEADER)
  local last = first - 1 + length
  local text = (last <= #start and start or read(last)):sub(first, last)
  source.require(#text == length, "%struncated header", about)
  return text, last
end

-- The header is a Python dictionary, of which three entries matter. Each must be there once.
---@param text string
---@param key string
---@param pattern string
---@return string?, string?
local function field_of(text, key, pattern)
  local label = "['\"]" .. key .. "['\"]%s*:%s*()"
  local at = text:match(label)
  if at and not text:find(label, at) then
    return text:match("^" .. pattern, at)
  end
end

---@param text string? what stands between the brackets
---@return integer[]?
local function parse_shape(text)
  local shape = {}
  text = text or "?"
  for field in (text:find "^%s*$" and "" or text:gsub(",%s*$", "") .. ","):gmatch "([^,]*)," do
    local length = math.tointeger(tonumber(field:match "^%s*(%d+)L?%s*$" or ""))
    if not length then
      return nil
    end
    shape[#shape + 1] = length
  end
  return shape
end

-- Sets the dtype, and gives the bytes of the values; or else says why it is unusable.
---@param entry cuda.Entry
---@param order string
---@param spelling string
---@return integer?, string?
local function choose_dtype(entry, order, spelling)
  local code = STANDARD[spelling] or spelling
  local kind, letters = code:match "^([SU])(%d%d?%d?%d?%d?%d?%d?%d?%d?)$"
  entry.dtype = DTYPES[code] or order .. spelling:sub(1, 20)
  if DTYPES[code] then
    return source.bytes_of(entry.shape, dtypes.facts[entry.dtype].width)
  elseif kind and entry.name and #entry.shape == 0 then
    entry.dtype, entry.letter_width = "string", kind == "U" and 4 or 1
    local bytes = entry.letter_width * tonumber(letters)
    return bytes,
      bytes > LONGEST_STRING and ("a string is longer than %d bytes"):format(LONGEST_STRING) or nil
  end
  return nil,
    ("%s (dtype '%s') are not supported"):format(
      OTHER_KINDS[code:sub(1, 1)] or "values",
      entry.dtype
    )
end

---Fills in what the header tells.
---@param entry cuda.Entry
---@param read fun(count: integer): string gives up to so many bytes from the entry's start
function npy.describe(entry, read)
  local about, start = source.about(entry.name), read(TYPICAL_HEADER)
  if not npy.recognises(start) then
    entry.unusable = "not a .npy file"
    return
  end
  local text, skipped = read_header(about, start, read)
  local order, spelling = field_of(text, "descr", "['\"]([<>|=]?)([%w_?%[%]]+)['\"]")
  local fortran = field_of(text, "fortran_order", "(%a+)")
  local shape = parse_shape(field_of(text, "shape", "%(([^)]*)%)"))
  if field_of(text, "descr", "[[(]") then
    entry.dtype, entry.shape, entry.unusable =
      "records", shape or {}, "structured records are not supported"
    return
  end
  source.require(
    spelling and shape and (fortran == "True" or fortran == "False"),
    "%smalformed header",
    about
  )
  ---@cast shape integer[]
  entry.shape, entry.skipped, entry.fortran = shape, skipped, fortran == "True"
  entry.swapped = (order == "<" or order == ">") and order ~= NATIVE_ORDER
  local room, bytes, unusable =
    entry.size - skipped, choose_dtype(entry, order or "", spelling or "")
  bytes, entry.unusable = bytes or room, unusable
  source.require(
    bytes <= room,
    "%struncated: %d bytes of values expected, got %d",
    about,
    bytes,
    room
  )
  source.require(
    bytes == room,
    "%sit is longer than its header says: %d bytes follow the array",
    about,
    room - bytes
  )
end

---@param entry cuda.Entry
---@param bytes string all of it
---@return string
function npy.decode_string(entry, bytes)
  local text = bytes:sub(entry.skipped + 1)
  if entry.letter_width == 4 then
    local format = (entry.swapped and NATIVE_ORDER == "<" and ">" or entry.swapped and "<" or "=")
      .. "I4"
    text = text:gsub("....", function(letter)
      local code = string.unpack(format, letter)
      source.require(code <= 0x10ffff, "%sit is not text", source.about(entry.name))
      return utf8.char(code)
    end)
  end
  return text:match "^.*[^\0]" or "" -- NumPy fills up with zeros
end

---@param text string
---@param about string
---@return string descr, string values
local function encode_string(text, about)
  source.check_length(about .. "a string", #text, LONGEST_STRING)
  source.require(text:sub(-1) ~= "\0", "%sa string cannot end in a zero byte", about)
  local letters = text ~= "" and utf8.len(text)
  if not letters then
    return "|S" .. math.max(#text, 1), text == "" and "\0" or text
  end
  source.check_length(about .. "text, at 4 bytes a character,", 4 * letters, LONGEST_STRING)
  local values = text:gsub(utf8.charpattern, function(letter)
    return string.pack("<I4", utf8.codepoint(letter))
  end)
  return "<U" .. letters, values
end

---A header of version 1.0, padded so that the values begin at a multiple of 64 bytes. A string's
---values follow it; an array's are to be added.
---@param value any
---@param name string?
---@return string text, any array
function npy.encode(value, name)
  local shape, values = "", ""
  local descr, array
  if type(value) == "string" then
    descr, values = encode_string(value, source.about(name))
  else
    local code = CODES[value.dtype]
    source.require(
      code,
      "%sNumPy's files cannot hold %s; use safetensors",
      source.about(name),
      value.dtype
    )
    descr, array = (code:sub(2) == "1" and "|" or NATIVE_ORDER) .. code, value
    shape = table.concat(value.shape, ", ") .. (value.ndim == 1 and "," or "")
  end
  local text = ("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }"):format(descr, shape)
  local padding = -(#MAGIC + 4 + #text + 1) % 64
  return MAGIC .. string.pack("<BBs2", 1, 0, text .. (" "):rep(padding) .. "\n") .. values, array
end

return npy
