-- Parquet. A note in the metadata has what the format does not keep of an array: for each such
-- column its dtype, "dense" or "jagged", and its inner dimensions, with spaces between them.
local check_pages = require "cuda.io.tabular.parquet_pages"
local columns = require "cuda.io.tabular.columns"
local core = require "cuda.core"
local database = require "cuda.io.tabular.database"
local dtypes = require "cuda.internal.dtypes"
local json = require "cuda.io.json"
local parquet_schema = require "cuda.io.tabular.parquet_schema"
local shapes = require "cuda.internal.shapes"
local source = require "cuda.io.source"
local write = require "cuda.io.tabular.write"

local cuda = core.public

local parquet = {}

local NOTES = "lua-cuda.columns"
-- These describe the columns as they are stored, and would be wrong in another file.
local SCHEMAS = { [NOTES] = true, ["ARROW:schema"] = true, pandas = true,
  ["org.apache.spark.sql.parquet.row.metadata"] = true }
local BYTES_IN_A_GROUP = 32 << 20
local IN_MICROSECONDS = { s = 1000000, ms = 1000 }

---@class (private) cuda.ColumnNote
---@field dtype cuda.Dtype
---@field is_jagged boolean
---@field inner integer[]

-- Another program may have changed the columns and kept the notes, so they are only suggestions.
---@param db cuda.Database
---@return table<string, string> metadata, table<string, cuda.ColumnNote>
local function read_metadata(db)
  local keys, texts =
    table.unpack(db:texts(("SELECT key, value FROM parquet_kv_metadata(%s)"):format(db.file)))
  local metadata, notes = {}, {}
  for i = 1, #keys do
    metadata[keys[i] or ""] = texts[i] or ""
  end
  local written = source.attempt("", json.decode, metadata[NOTES] or "{}")
  for name, text in pairs(json.is_metadata(written) and written or {}) do
    local dtype, layout, lengths = text:match "^(%w+) (%a+)([ %d]*)$"
    local inner = {}
    for digits in (lengths or ""):gmatch "%d+" do
      inner[#inner + 1] = math.tointeger(tonumber(digits)) or 0
    end
    notes[name] = dtypes.facts[dtype] and #inner < source.MAX_DIMS
      and { dtype = dtype, is_jagged = layout == "jagged", inner = inner } or nil
  end
  for key in pairs(SCHEMAS) do
    metadata[key] = nil
  end
  return metadata, notes
end

-- Gives the values with their noted shape and dtype, and their offsets if they are still jagged.
---@param part cuda.ColumnPart
---@param note cuda.ColumnNote
local function restore(part, note)
  local values, offsets, facts = part.values, part.offsets, dtypes.facts[note.dtype]
  local inner, is_complex = { table.unpack(note.inner) }, facts.kind == "complex"
  inner[#inner + 1] = is_complex and 2 or nil
  local count = offsets and not note.is_jagged and #offsets - 1 or #values
  local shape = { count, table.unpack(inner) }
  local is_even = note.is_jagged or not offsets
    or inner[1] and (offsets:slice(2) - offsets:slice(1, -2)):eq(inner[1]):all()
  local tail = { table.unpack(shape, #shape - values.ndim + 2) }
  if part.missing or not is_even or note.is_jagged and not offsets
    or values.size ~= shapes.product(shape, 1, #shape)
    or values.size > 0 and not shapes.same(tail, { table.unpack(values.shape, 2) }) then
    return
  end
  values = values:reshape(shape)
  if is_complex then
    values = cuda.complex(table.unpack(dtypes.cast(values, facts.native):unstack(-1)))
  end
  part.values = dtypes.is_half(note.dtype) and columns.exactly(values, note.dtype) or values
  part.offsets = note.is_jagged and offsets
end

---@param column cuda.ParquetColumn
local function check_usable(column)
  local about = columns.about(column.name)
  source.require(column.is_usable or column.dtype == "string" and not column.is_misread,
    "%sit holds %s; to load the others, list them in the option 'names'", about, column.stored)
  source.require(column.stored ~= "string" or (column.dtype or "string") == "string",
    "%sit holds text, not %s", about, column.dtype)
  source.require(not column.drops_digits or column.dtype, "%sDuckDB would drop its nanoseconds; "
    .. "to take microseconds, give %s, or list the others in 'names'", about,
    columns.hint("dtypes", column.name, '"int64"'))
end

-- Whole decimals are often identifiers, so they come as integers, and are not rounded unasked.
---@param column cuda.ParquetColumn
---@return string
local function sql_for(column)
  if column.dtype == "string" and column.stored ~= "string" then
    return ("(%s)::VARCHAR"):format(column.select "")
  end
  local is_whole =
    column.scale == 0 and not (column.dtype and dtypes.fractional(column.dtype) == column.dtype)
  return column.select(is_whole and "::BIGINT" or column.scale and "::DOUBLE" or "")
end

-- Each column's texts, or its parts.
---@param db cuda.Database
---@param picked cuda.ParquetColumn[]
---@return table<cuda.ParquetColumn, table>
local function fetch_all(db, picked, from)
  local selected, lists = {}, {}
  for i, column in ipairs(picked) do
    check_usable(column)
    selected[i], lists[column] = sql_for(column), {}
  end
  db:query("SELECT " .. table.concat(selected, ", ") .. from)
  repeat
    local count = db:fetch()
    for i, column in ipairs(picked) do
      local list = lists[column]
      if (column.dtype or column.stored) == "string" then
        core.read_texts(db.handle, i, list)
      elseif count or not list[1] then
        local values, offsets, missing = core.read_column(db.handle, i)
        source.require(values, "%s%s; to load the others, list them in the option 'names'",
          columns.about(column.name), offsets)
        list[#list + 1] = { values = values, offsets = offsets, missing = missing }
      end
    end
  until not count
  return lists
end

---@param column cuda.ParquetColumn
---@param note cuda.ColumnNote?
---@param metadata table<string, string>
---@return any
local function make_array(column, parts, note, metadata)
  local part, key = columns.join(column, parts), column.name .. ".unit"
  if not (column.scale and column.dtype) then
    part.values = columns.exactly(part.values, column.stored --[[@as cuda.Dtype]])
    source.require(part.values, "%sfloat64 would round it; give %s", columns.about(column.name),
      columns.hint("dtypes", column.name, '"int64"'))
  end
  if note then
    restore(part, note)
  end
  -- DuckDB gives coarser times in microseconds.
  local scale = column.unit == "us" and IN_MICROSECONDS[metadata[key]]
  if scale and (part.values % scale):eq(0):all() then
    part.values = part.values // scale
  else
    metadata[key] = column.unit or metadata[key]
  end
  return columns.with_rows(columns.settle(column, part), part.offsets)
end

---@param file file*
---@param options table
---@return table, table
function parquet.read(file, options)
  local db <close> = database.open(file, false)
  local all, from = parquet_schema.read(db)
  local picked, metadata, notes = columns.pick(all, options), read_metadata(db)
  local is_wanted = {}
  for _, column in ipairs(picked) do
    for leaf = column.leaves[1], column.leaves[2] do
      is_wanted[leaf] = true
    end
  end
  check_pages(db, file, is_wanted, options.rows)
  local values = picked[1] and fetch_all(db, picked, from .. database.limit(options.rows)) or {}
  for _, column in ipairs(picked) do
    local is_text = (column.dtype or column.stored) == "string"
    values[column] = is_text and columns.fill_texts(column, values[column])
      or make_array(column, values[column], notes[column.name], metadata)
  end
  return columns.collect(picked, values), metadata
end

---The length of inner lists is known only from a note, and is otherwise -1.
---@param file file*
---@param options table
---@return table[], table
function parquet.list(file, options)
  local db <close> = database.open(file, false)
  local all, from = parquet_schema.read(db)
  local rows, metadata, notes = {}, read_metadata(db)
  local sql =
    ("SELECT count(*)::VARCHAR FROM (SELECT 1%s)"):format(from .. database.limit(options.rows))
  local count = tonumber(db:texts(sql)[1][1])
  for i, column in ipairs(columns.pick(all, options)) do
    local note, shape, key = notes[column.name], { count }, column.name .. ".unit"
    for d = 1, note and (note.is_jagged and 1 or 0) or column.lists do
      shape[1 + d] = -1
    end
    table.move(note and note.inner or {}, 1, note and #note.inner or 0, #shape + 1, shape)
    rows[i] = {
      name = column.name, dtype = column.dtype or note and note.dtype or column.stored,
      shape = shape,
    }
    metadata[key] = metadata[key] or column.unit
  end
  return rows, metadata
end

-- Halves go as float32, and a complex number as a list of two.
---@return any
local function storable(array)
  local values = dtypes.widen(array.values or array)
  values =
    dtypes.kind(values) == "complex" and cuda.stack({ values:real(), values:imag() }, -1) or values
  return array.values and core.with_rows(values, array) or values
end

---Checks the value, and gives what writes it.
---@param options table
---@return fun(file: file*)
function parquet.prepare(given, options)
  local t, notes, pairs_of = write.gather(given, options), {}, {}
  for i, column in ipairs(t.columns) do
    if not t.formats[i] then
      local values = column.values or column
      t.columns[i] = storable(column)
      local layout = column.values and "jagged" or "dense"
      notes[t.names[i]] = (values.ndim > 1 or t.columns[i].dtype ~= column.dtype)
        and table.concat({ column.dtype, layout, table.unpack(values.shape, 2) }, " ") or nil
    end
  end
  for key, text in next, options.metadata or {} do
    source.require(not SCHEMAS[key], "the format keeps the metadata '%s'", key)
    pairs_of[#pairs_of + 1] = database.literal(key) .. ": " .. database.literal(text)
  end
  table.sort(pairs_of)
  pairs_of[#pairs_of + 1] =
    next(notes) and ("'%s': %s"):format(NOTES, database.literal(json.encode_strings(notes)))
  local metadata =
    pairs_of[1] and (", KV_METADATA { %s }"):format(table.concat(pairs_of, ", ")) or ""
  return write.writer(t,
    ("FORMAT parquet, ROW_GROUP_SIZE %d%s"):format(write.rows_in(t, BYTES_IN_A_GROUP), metadata))
end

return parquet
