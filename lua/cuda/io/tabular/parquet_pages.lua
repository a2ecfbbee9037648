-- Checks the pages of a Parquet file. DuckDB ignores their checksums, and writes past its memory
-- where their sizes disagree.
local core = require "cuda.core"
local source = require "cuda.io.source"

local LONGEST_HEADER, DICTIONARY_PAGE = 16 << 20, 2
local TRUE, FALSE, INT64, BYTES, STRUCT = 1, 2, 6, 8, 12

---@return integer, integer
local function read_varint(bytes, at)
  local value, shift = 0, 0
  repeat
    local byte = bytes:byte(at)
    value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
  until byte < 128
  return value, at
end

-- A struct of Thrift's compact protocol, by the numbers of its fields. It raises an error if the
-- bytes end first, or have a type that no header has.
---@return table, integer
local function read_struct(bytes, at)
  local fields, number = {}, 0
  while bytes:byte(at) ~= 0 do
    local kind, step = bytes:byte(at) & 15, bytes:byte(at) >> 4
    number, at = number + step, at + 1
    assert(step > 0 and (kind <= INT64 or kind == BYTES or kind == STRUCT))
    if kind == STRUCT then
      fields[number], at = read_struct(bytes, at)
    elseif kind <= FALSE then
      fields[number] = kind == TRUE
    else
      local value, after = read_varint(bytes, at)
      fields[number] = value >> 1 ~ -(value & 1)
      at = after + (kind == BYTES and value & 0xFFFFFFFF or 0)
    end
  end
  return fields, at + 1
end

-- The second version of a data page has the lengths of its levels, and whether it is compressed.
---@return { length: integer, packed: integer, sum: integer?, values: integer }
local function read_header(bytes)
  local header, after = read_struct(bytes, 1)
  local size, packed, second = header[2], header[3], header[8]
  local values = header[1] == DICTIONARY_PAGE and 0 or (second or header[5] or { 0 })[1]
  assert(size >= 0 and packed >= 0 and values >= 0)
  assert(not second or second[5] >= 0 and second[6] >= 0
    and second[5] + second[6] <= math.min(size, packed) and (second[7] ~= false or size == packed))
  return {
    length = after - 1, packed = packed, sum = header[4] and header[4] & 0xFFFFFFFF,
    values = values,
  }
end

---@param file file*
---@param position integer
---@param values integer
local function check_chunk(file, position, values)
  while values > 0 do
    local count, ok, page = 16, false, {}
    while not ok and count < LONGEST_HEADER do
      count = count * 32
      ok, page = pcall(read_header, source.read(file, position, count))
    end
    source.require(ok, "the page at byte %d is damaged", position)
    position = position + page.length
    if page.sum then
      source.checked(("the page at byte %d: "):format(position - page.length),
        core.read_start(file, position, "stored", page.packed, page.sum, 0, page.packed))
    end
    position, values = position + page.packed, values - page.values
  end
end

---@param db cuda.Database
---@param file file*
---@param is_wanted table<integer, boolean> by the number of a leaf of the schema, from 0
---@param rows integer[]?
return function(db, file, is_wanted, rows)
  local leaves, counts, values, starts = table.unpack(db:texts(
    "SELECT column_id::VARCHAR, row_group_num_rows::VARCHAR, num_values::VARCHAR, "
    .. "(CASE WHEN dictionary_page_offset >= 4 THEN dictionary_page_offset "
    .. "ELSE data_page_offset END)::VARCHAR "
    .. ("FROM parquet_metadata(%s) ORDER BY row_group_id, column_id"):format(db.file)))
  local before, through = 0, 0
  for i, leaf in ipairs(leaves) do
    if leaf == "0" then
      before, through = through, through + tonumber(counts[i])
    end
    if is_wanted[tonumber(leaf)] and not (rows and (before >= rows[2] or through < rows[1])) then
      check_chunk(file,
        tonumber(starts[i]) --[[@as integer]], tonumber(values[i]) --[[@as integer]])
    end
  end
end
