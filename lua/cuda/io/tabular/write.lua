-- What the formats of tables share in saving.
local check = require "cuda.internal.check"
local columns = require "cuda.io.tabular.columns"
local core = require "cuda.core"
local database = require "cuda.io.tabular.database"
local dtypes = require "cuda.internal.dtypes"
local is_proxy = require "cuda.io.is_proxy"
local source = require "cuda.io.source"
local tables = require "cuda.internal.tables"

local write = {}

local BYTES_IN_A_BATCH, MOST_COLUMNS = 4 << 20, 10000
local TIMES = { days = "tdD", s = "tss:", ms = "tsm:", us = "tsu:", ns = "tsn:" }

---@class (private) cuda.OutgoingTable
---@field names string[]
---@field columns any[] arrays, and lists of strings
---@field formats (string|false)[] Arrow's, for texts and times
---@field count integer of the rows
---@field bytes integer

-- A copy of the list, its format and its bytes.
---@param about string
---@return (string|false)[], string, integer
local function read_texts(about, list)
  check.that(not is_proxy(list), 2, "%splain list expected", about)
  local texts, format, bytes = check.list(2, list), "U", 0
  for i = 1, #texts do
    check.that(texts[i] == false or type(texts[i]) == "string", 2,
      "%sstrings or false expected, got a %s at %d; numbers go in an array", about,
      type(texts[i]), i)
    format, bytes = utf8.len(texts[i] or "") and format or "Z", bytes + #(texts[i] or "") + 8
  end
  return texts, format, bytes
end

---@param given any
---@param options table
---@return cuda.OutgoingTable
function write.gather(given, options)
  check.that(type(given) == "table", 2, "a table of columns expected, as in { x = a }")
  check.that(utf8, 0, "tables need Lua's utf8 library")
  check.that(not is_proxy(given, dtypes.is_array), 2, "plain table expected")
  local keys, metadata = options.names or tables.keys(given), options.metadata or {}
  local t, seen = { names = {}, columns = {}, formats = {}, bytes = 0 }, {}
  for key, text in next, metadata do
    check.that(type(key) == "string" and type(text) == "string", 3, "metadata must be all strings")
  end
  check.that(#keys > 0, 2, "there are no columns")
  source.require(#keys <= MOST_COLUMNS, "more than %d columns", MOST_COLUMNS)
  for i = 1, #keys do
    local key, column = keys[i], rawget(given, keys[i])
    local format, bytes
    check.that(type(key) == "string" or math.type(key) == "integer", 2,
      "columns go by name or by number")
    local name, about = tostring(key), columns.about(key)
    -- DuckDB would give it another.
    source.require(name ~= "" and not seen[name:lower()] and database.literal(name),
      "%sa name must not be empty, or differ from another only in case; rename it, "
        .. "or leave it out of names", about)
    if type(column) == "table" then
      column, format, bytes = read_texts(about, column)
    else
      check.that(dtypes.is_array(column) and column.ndim > 0, 2,
        "%san array or a list of strings expected, with an item for each row", about)
      check.untracked(2, column)
      format =
        column.dtype == "int64" and column.ndim == 1 and TIMES[metadata[name .. ".unit"]] or false
      column =
        format == TIMES.days and columns.exactly(column, "int32") or format ~= TIMES.days and column
      source.require(column, "%sa date is out of range", about)
      bytes = rawget(given, key).nbytes
    end
    t.count, t.bytes = t.count or #column, t.bytes + bytes
    check.that(#column == t.count, 2, "%s%d rows expected, got %d", about, t.count, #column)
    t.names[i], t.columns[i], t.formats[i], seen[name:lower()] = name, column, format, true
  end
  return t
end

---How many rows take about so many bytes.
---@param t cuda.OutgoingTable
---@return integer
function write.rows_in(t, bytes)
  return math.max(1, math.min(bytes // (t.bytes // math.max(t.count, 1) + 1), 1 << 17))
end

---@param t cuda.OutgoingTable
---@param settings string of DuckDB's COPY
---@return fun(file: file*)
function write.writer(t, settings)
  return function(file)
    local db <close> = database.open(file, true)
    local sql = ("COPY (FROM given) TO %s (USE_TMP_FILE false, %s)"):format(db.file, settings)
    db:checked(core.write_rows(db.handle, sql, t.columns, t.names, t.count,
      write.rows_in(t, BYTES_IN_A_BATCH), t.formats))
  end
end

return write
