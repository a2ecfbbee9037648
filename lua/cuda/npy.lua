-- NumPy's .npy files. Values stream between the file and the device; only the header is read here.
local check = require "cuda.check"
local core = require "cuda.core"

local npy = {}

local MAGIC = "\x93NUMPY"
local LONGEST_HEADER = 65535
local MAX_DIMS = 8
local NATIVE_ORDER = string.pack("=I2", 1) == "\1\0" and "<" or ">"

---@type table<string, cuda.Dtype>
local DTYPES = {
  b1 = "bool", f4 = "float32", f8 = "float64",
  i1 = "int8", i2 = "int16", i4 = "int32", i8 = "int64",
  u1 = "uint8", u2 = "uint16", u4 = "uint32", u8 = "uint64",
}
local CODES = {}
for code, dtype in pairs(DTYPES) do
  CODES[dtype] = code
end

-- NumPy's other spellings. A long is 64 bits wide, as on Linux.
local SPELLINGS = {
  b1 = "? bool bool_ bool8", f4 = "f single", f8 = "d double float float_",
  i1 = "b byte", i2 = "h short", i4 = "i intc", i8 = "l q n p int int_ intp long longlong",
  u1 = "B ubyte", u2 = "H ushort", u4 = "I uintc", u8 = "L Q N P uint uintp ulong ulonglong",
  f2 = "e half float16", f16 = "g longdouble float128",
  c16 = "F D G complex complex64 complex128 csingle cdouble", O = "object", U = "str", S = "bytes",
}
local STANDARD = setmetatable({}, { __index = CODES })
for code, spellings in pairs(SPELLINGS) do
  for spelling in spellings:gmatch "%S+" do
    STANDARD[spelling] = code
  end
end

local OTHER_KINDS = {
  c = "complex numbers", f = "floats of this width", O = "Python objects",
  S = "strings", U = "strings", M = "dates", m = "time spans", V = "records",
}

---@class (private) cuda.NpyHeader
---@field dtype cuda.Dtype
---@field shape integer[] as stored, so reversed where `fortran` is set
---@field bytes number a float, which cannot overflow
---@field swapped boolean
---@field fortran boolean

---@param file file*
---@return string? text
---@return string? cause
local function read_header(file)
  local start, cause = file:read(#MAGIC + 2)
  if not start or #start < #MAGIC + 2 or start:sub(1, #MAGIC) ~= MAGIC then
    return nil, cause or "not a .npy file"
  end
  local major, minor = start:byte(-2, -1)
  if major < 1 or major > 3 or minor ~= 0 then
    return nil, ("unknown .npy version %d.%d"):format(major, minor)
  end
  local width = major == 1 and 2 or 4
  local field = file:read(width) or ""
  local length = #field == width and string.unpack("<I" .. width, field)
  if length and length > LONGEST_HEADER then
    return nil, ("header is longer than %d bytes"):format(LONGEST_HEADER)
  end
  local text = length and file:read(length)
  if not text or #text < length then
    return nil, "truncated header"
  end
  return text
end

-- The header is a Python dictionary, of which three entries matter.
---@param text string
---@param key string
---@param pattern string
---@return string?, string?
local function entry(text, key, pattern)
  return text:match("['\"]" .. key .. "['\"]%s*:%s*" .. pattern)
end

---@param text string? what stands between the brackets
---@return integer[]?
local function parse_shape(text)
  local shape = {}
  for field in (text or "?"):gsub(",%s*$", ""):gmatch "[^,]+" do
    local length = math.tointeger(tonumber(field:match "^%s*(%d+)L?%s*$" or ""))
    if not length then
      return nil
    end
    shape[#shape + 1] = length
  end
  return shape
end

---@param text string
---@return cuda.NpyHeader?
---@return string? cause
local function parse_header(text)
  if entry(text, "descr", "%[") then
    return nil, "structured records are not supported"
  end
  local order, spelling = entry(text, "descr", "['\"]([<>|=]?)([%w_?%[%]]+)['\"]")
  local code = STANDARD[spelling] or spelling
  local fortran = entry(text, "fortran_order", "(%a+)")
  local shape = parse_shape(entry(text, "shape", "%(([^)]*)%)"))
  if not (spelling and code and shape and (fortran == "True" or fortran == "False")) then
    return nil, "malformed header"
  elseif not DTYPES[code] then
    local kind = OTHER_KINDS[code:sub(1, 1)] or "values"
    return nil, ("%s (dtype '%s') are not supported"):format(kind, order .. spelling:sub(1, 20))
  elseif #shape > MAX_DIMS then
    return nil, ("more than %d dimensions"):format(MAX_DIMS)
  end
  local stored, bytes, span = {}, tonumber(code:sub(2)) + 0.0, 8.0
  for i, length in ipairs(shape) do
    stored[fortran == "True" and #shape + 1 - i or i] = length
    bytes, span = bytes * length, span * math.max(length, 1)
  end
  if span >= 2 ^ 63 then
    return nil, "shape is too large"
  end
  return {
    dtype = DTYPES[code],
    shape = stored,
    bytes = bytes,
    swapped = (order == "<" or order == ">") and order ~= NATIVE_ORDER,
    fortran = fortran == "True",
  }
end

---@param file file*
---@return cuda.Array?
---@return string? cause
local function read(file)
  local text, cause = read_header(file)
  local header
  if text then
    header, cause = parse_header(text)
  end
  if not header then
    return nil, cause
  end
  local position, size = file:seek(), file:seek "end"
  if not size then
    return nil, "cannot tell the file's size"
  elseif header.bytes > size - position then
    local shortfall = "truncated: %.0f bytes of values expected, got %d"
    return nil, shortfall:format(header.bytes, size - position)
  end
  local array
  array, cause = core.read_file(file, position, header.dtype, header.shape, header.swapped)
  if not (array and header.fortran) then
    return array, cause
  end
  local stored <close> = array
  return stored:transpose():copy()
end

---@param path string
---@param surplus any refused if it is a dtype, which a script would expect to count
---@return cuda.Array?
---@return string? message
function npy.load(path, surplus)
  check.text("load", 1, path)
  check.that(io, "load", 0, "cuda.load needs the io library")
  check.that(not CODES[surplus], "load", 2, "one argument too many; convert with astype")
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, message
  end
  local array, cause = read(file)
  if not array then
    return nil, ("%s: %s"):format(path, cause)
  end
  return array
end

-- Version 1.0, padded so that the values begin at a multiple of 64 bytes.
---@param array cuda.Array
---@return string
local function header_for(array)
  local code = CODES[array.dtype]
  local descr = (code:sub(2) == "1" and "|" or NATIVE_ORDER) .. code
  local shape = table.concat(array.shape, ", ") .. (array.ndim == 1 and "," or "")
  local text = ("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }"):format(descr, shape)
  local padding = -(#MAGIC + 4 + #text + 1) % 64
  return MAGIC .. string.pack("<BBs2", 1, 0, text .. (" "):rep(padding) .. "\n")
end

---@param path string
---@param array cuda.Array
---@param permissions integer?
---@return any ok
---@return string? cause
local function write(path, array, permissions)
  local header = header_for(array)
  local file <close>, message = io.open(path, "wb")
  if not file then
    return nil, message and message:sub(#path + 3)
  end
  local ok, cause = file:write(header) ---@type any, string?
  if ok then
    ok, cause = core.write_file(file, array, #header, permissions)
  end
  if ok then
    return file:close()
  end
  return nil, cause
end

-- Writes a draft beside the file, and renames it once it is whole.
---@param path string
---@param array cuda.Array
---@return any ok
---@return string? cause
local function replace(path, array)
  local target, permissions_or_cause = core.find_target(path)
  if not target then
    return nil, permissions_or_cause
  end
  local folder, unmade = target:match "^.*/" or "", core.read_link(target)
  if unmade then -- a link to a file that is not there yet
    return replace(unmade:find "^/" and unmade or folder .. unmade, array)
  end
  -- The address and the time keep two writers from sharing a draft.
  local draft = ("%s.%p-%.0f.tmp"):format(folder, array, core.now() * 1e6)
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(draft)
    end,
  })
  local ok, cause = write(draft, array, permissions_or_cause)
  if ok then
    return os.rename(draft, target)
  end
  return nil, cause
end

---@param path string
---@param array cuda.Array
---@return true?
---@return string? message
function npy.save(path, array)
  check.text("save", 1, path)
  check.that(io and os, "save", 0, "cuda.save needs the io and os libraries")
  if core.public.type(array) ~= "array" then
    check.refuse("save", 2, array, "dense array")
  end
  local ok, cause = replace(path, array)
  if not ok then
    return nil, ("%s: %s"):format(path, cause)
  end
  return true
end

return npy
