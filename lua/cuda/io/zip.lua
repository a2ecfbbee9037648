-- The records of a zip archive, as in PKWARE's APPNOTE.TXT, with its 64-bit extensions.
local core = require "cuda.core"
local source = require "cuda.io.source"

local zip = {}

local LOCAL, CENTRAL, END, END_64, LOCATOR = "PK\3\4", "PK\1\2", "PK\5\6", "PK\6\6", "PK\6\7"
local LOCAL_BYTES, CENTRAL_BYTES, END_BYTES, END_64_BYTES, LOCATOR_BYTES = 30, 46, 22, 56, 20
local LONGEST_TEXT = 0xffff -- a name or a comment
local ELSEWHERE = 0xffffffff -- stands for a number that is in the 64-bit field
local METHODS = { [0] = "stored", [8] = "deflated" }
local IS_ENCRYPTED, IS_UTF8 = 1, 1 << 11
local BEST_RATIO = 1032 -- that deflating can reach

zip.LONGEST_COMMENT = LONGEST_TEXT

---@param start string a file's first bytes
---@return boolean
function zip.recognises(start)
  return start:sub(1, 4) == LOCAL or start:sub(1, 4) == END
end

-- Of several, the first whose comment ends with the file is the real one. Failing that, the last.
---@return integer position, string record
local function find_end(file, size)
  local from = math.max(0, size - END_BYTES - LONGEST_TEXT)
  local tail, found = source.read(file, from, size - from), nil
  for at in tail:gmatch("()" .. END) do
    local left = #tail + 1 - at - END_BYTES
    local spare = left >= 0 and left - string.unpack("<I2", tail, at + END_BYTES - 2) or -1
    found = spare >= 0 and at or found
    if spare == 0 then
      break
    end
  end
  source.require(found, "truncated: the archive has no directory")
  return from + found - 1, tail:sub(found)
end

---@return integer count, integer position, integer length, string comment
local function find_directory(file, size)
  local last, record = find_end(file, size)
  local disk, count, length, position, comment = string.unpack("<I4xxI2I4I4s2", record, 5)
  local locator = last >= LOCATOR_BYTES and source.read(file, last - LOCATOR_BYTES, LOCATOR_BYTES)
    or ""
  if locator:sub(1, 4) == LOCATOR then
    local at = string.unpack("<i8", locator, 9)
    record = at >= 0 and at <= last - END_64_BYTES and source.read(file, at, END_64_BYTES) or ""
    source.require(#record == END_64_BYTES and record:sub(1, 4) == END_64, "malformed directory")
    disk, count, length, position = string.unpack("<i8xxxxxxxxi8i8i8", record, 17)
    last = at
  end
  source.require(disk == 0, "archives in several parts are not supported")
  source.require(
    count >= 0 and length >= 0 and position >= 0 and position <= last - length,
    "malformed directory"
  )
  source.require(count <= source.MOST_ENTRIES, source.TOO_MANY_ENTRIES)
  source.check_length("directory", length)
  return count, position, length, comment
end

-- The extra field with the id 1 has those of the three numbers that did not fit, in this order.
---@param member table
---@param extra string
local function read_large_numbers(member, extra)
  local at, field = 1, ""
  while at + 3 <= #extra and field == "" do
    local id, length = string.unpack("<I2I2", extra, at)
    field, at = id == 1 and extra:sub(at + 4, at + 3 + length) or "", at + 4 + length
  end
  for _, key in ipairs { "size", "packed", "header" } do
    if member[key] == ELSEWHERE and #field >= 8 then
      member[key], field = string.unpack("<i8", field), field:sub(9)
    end
    source.require(member[key] >= 0, "%sit is too large", source.about(member.name))
  end
end

---@return table member, integer next
local function read_member(directory, at)
  source.require(
    directory:sub(at, at + 3) == CENTRAL and at + CENTRAL_BYTES <= #directory + 1,
    "malformed directory"
  )
  local flags, method, sum, packed, size, name_bytes, extra_bytes, comment_bytes, header, rest =
    string.unpack("<I2I2xxxxI4I4I4I2I2I2xxxxxxxxI4", directory, at + 8)
  local extra = rest + name_bytes
  source.require(extra + extra_bytes + comment_bytes <= #directory + 1, "malformed directory")
  local member = {
    name = directory:sub(rest, extra - 1),
    method = METHODS[method],
    sum = sum,
    packed = packed,
    size = size,
    header = header,
  }
  member.unusable = flags & IS_ENCRYPTED ~= 0 and "it is encrypted"
    or not member.method and ("compression method %d is not supported"):format(method)
    or nil
  read_large_numbers(member, directory:sub(extra, extra + extra_bytes - 1))
  return member, extra + extra_bytes + comment_bytes
end

---The members in the file's order, none of which overlaps the next, and the archive's comment.
---@param file file*
---@param size integer
---@return table[], string
function zip.members(file, size)
  local count, start, length, comment = find_directory(file, size)
  local directory, members, at = source.read(file, start, length), {}, 1
  for i = 1, count do
    members[i], at = read_member(directory, at)
  end
  source.require(at > #directory, "malformed directory")
  table.sort(members, function(a, b)
    return a.header < b.header
  end)
  for i, member in ipairs(members) do
    local about, limit =
      source.about(member.name), members[i + 1] and members[i + 1].header or start
    local record = member.header < start and source.read(file, member.header, LOCAL_BYTES) or ""
    source.require(
      #record == LOCAL_BYTES and record:sub(1, 4) == LOCAL,
      "%smalformed header",
      about
    )
    local name_bytes, extra_bytes = string.unpack("<I2I2", record, LOCAL_BYTES - 3)
    member.position = member.header + LOCAL_BYTES + name_bytes + extra_bytes
    source.require(
      member.packed <= math.min(limit, start) - member.position,
      "%sit overlaps what follows it",
      about
    )
    source.require(
      member.unusable
        or member.method == "stored" and member.size == member.packed
        or member.method == "deflated" and member.size // BEST_RATIO <= member.packed,
      "%s%d bytes cannot hold its size, %d",
      about,
      member.packed,
      member.size
    )
  end
  return members, comment
end

local VERSION_64, FIRST_DAY, UNIX, READABLE = 45, 1 << 5 | 1, 3 << 8, 0x81a4 << 16

-- What a member's two records share. The sizes are always in the extra field, as NumPy has them.
---@return string
local function shared_fields(name, method, sum, extra_bytes)
  return string.pack(
    "<I2I2I2I2I2I4I4I4I2I2",
    VERSION_64,
    utf8.len(name) and IS_UTF8 or 0,
    method == "deflated" and 8 or 0,
    0,
    FIRST_DAY,
    sum,
    ELSEWHERE,
    ELSEWHERE,
    #name,
    extra_bytes
  )
end

---@param file file*
---@param members { name: string, text: string, array: any }[] each is its text, then its array
---@param method "stored"|"deflated"
---@param comment string
function zip.write(file, members, method, comment)
  source.check_length("metadata", #comment, LONGEST_TEXT)
  local records, position, directory_bytes = {}, 0, 0
  for _, member in ipairs(members) do
    source.check_length(source.about(member.name) .. "its name", #member.name, LONGEST_TEXT)
    directory_bytes = directory_bytes + CENTRAL_BYTES + #member.name + 28
  end
  source.check_length("directory", directory_bytes)
  for i, member in ipairs(members) do
    local name, text, array = member.name, member.text, member.array
    local start, size = position + LOCAL_BYTES + #name + 20, #text + (array and array.nbytes or 0)
    local packed, sum = source.checked("", core.write_entry(file, start, method, text, array))
    local header = LOCAL
      .. shared_fields(name, method, sum, 20)
      .. name
      .. string.pack("<I2I2i8i8", 1, 16, size, packed)
    source.checked("", core.write_entry(file, position, "bare", header))
    records[i] = CENTRAL
      .. string.pack("<I2", UNIX | VERSION_64)
      .. shared_fields(name, method, sum, 28)
      .. string.pack("<I2I2I2I4I4", 0, 0, 0, READABLE, ELSEWHERE)
      .. name
      .. string.pack("<I2I2i8i8i8", 1, 24, size, packed, position)
    position = start + packed
  end
  local directory, count = table.concat(records), #members
  local few, ending = math.min(count, 0xffff), position + #directory
  local large = (count >= 0xffff or ending >= ELSEWHERE)
    and END_64
      .. string.pack(
        "<i8I2I2i8i8i8i8i8",
        END_64_BYTES - 12,
        VERSION_64,
        VERSION_64,
        0,
        count,
        count,
        #directory,
        position
      )
      .. LOCATOR
      .. string.pack("<I4i8I4", 0, ending, 1)
  local last = END
    .. string.pack("<I4I2I2I4I4s2", 0, few, few, #directory, math.min(position, ELSEWHERE), comment)
  source.checked("", core.write_entry(file, position, "bare", directory .. (large or "") .. last))
end

return zip
