-- CSV. DuckDB splits it into cells. A first pass reads those as numbers and tallies their kinds,
-- and a second reads the columns that turn out to be text.
local check = require "cuda.internal.check"
local columns = require "cuda.io.tabular.columns"
local core = require "cuda.core"
local csv_dialect = require "cuda.io.tabular.csv_dialect"
local csv_types = require "cuda.io.tabular.csv_types"
local csv_write = require "cuda.io.tabular.csv_write"
local database = require "cuda.io.tabular.database"
local source = require "cuda.io.source"
local tables = require "cuda.internal.tables"

local csv = { prepare = csv_write.prepare }

-- Our words for DuckDB's.
local CAUSES = {
  { "Invalid unicode", 'line %s is not UTF-8; give the option encoding, as "windows-1252"' },
  { "unterminated quote", "line %s has a quote that does not end its cell" },
  { "Maximum line size", ("a line is longer than %d bytes"):format(csv_dialect.LONGEST_LINE) },
  { "state machine", "its lines end in different ways, or a quote is out of place" },
}

---@param message string
---@return string?
local function explain(message)
  local line = message:match "CSV Error on Line: (%d+)"
  local expected, found = message:match "Expected Number of Columns: (%d+) Found: (%d+)"
  if expected then
    return ("line %s has %s cells than the first, which has %s; for a title give skip, for a "
      .. "footer rows, and for other causes separator, decimal or comment")
      :format(line, tonumber(found) > tonumber(expected) and "more" or "fewer", expected)
  end
  for _, cause in ipairs(CAUSES) do
    if message:find(cause[1]) then
      return cause[2]:format(line)
    end
  end
end

---@param name string
---@return boolean
local function is_value(name)
  return name == "" or name == "NA" or tonumber((name:gsub(",", "."))) ~= nil
    or name:lower():find "^%s*[+-]?nan%s*$" ~= nil or name:find "^%d%d%d%d%-%d%d%-%d%d" ~= nil
end

-- Unnamed columns at the end come from a separator after each line's last cell.
---@param header (string|false)[][]?
---@return cuda.CsvColumn[] named, cuda.CsvColumn[] unnamed
local function name_columns(header, count, is_sure)
  local named, unnamed, has_word = {}, {}, not header or is_sure
  for place = 1, count do
    local name = header and csv_write.unguarded(header[place][1] or "") or place
    local list = name == "" and place > 1 and unnamed or named
    list[#list + 1] = { name = name, place = place, tallies = {}, digits = 0 }
    has_word = has_word or not is_value(tostring(name))
  end
  source.require(has_word or named[#named].name ~= "", "its header is empty; give skip")
  source.require(has_word, "its header has nothing but numbers, such as '%s'; give header = false "
    .. "if there is none, or true if those are names", source.shown(tostring(named[#named].name)))
  return named, unnamed
end

---@param column cuda.CsvColumn
---@param before integer rows
local function add_batch(column, before, tallies, digits, values, missing, nanoseconds)
  for kind, tally in pairs(tallies) do
    local all = column.tallies[kind] or { count = 0, row = before + tally.row, text = tally.text }
    column.tallies[kind], all.count = all, all.count + tally.count
  end
  column.digits, column.parts = math.max(column.digits, digits), values and column.parts or nil
  if column.parts then
    table.insert(column.parts, { values = values, missing = missing, nanoseconds = nanoseconds })
  end
end

-- Gives how many rows there are, and the first and the count of those that have only empty cells.
---@param db cuda.Database
---@param scanned cuda.CsvColumn[]
---@param na string[]
---@return integer, integer?, integer
local function scan(db, scanned, count, from, na, before)
  local selected, cells, room = {}, {}, {}
  local words = ("s"):rep(#na):pack(table.unpack(na))
  for i, column in ipairs(scanned) do
    selected[i] = "c" .. column.place
  end
  for place = 1, count do
    cells[place] = "c" .. place
  end
  selected[#selected + 1] = ("coalesce(%s) IS NULL"):format(table.concat(cells, ", "))
  db:query("SELECT " .. table.concat(selected, ", ") .. from)
  local total, first_empty, empties = 0, nil, 0
  repeat
    local rows, may_be_empty = db:fetch(), true
    for i, column in ipairs((rows or total == 0) and scanned or {}) do
      local blanks = csv_types.count(column, "blank")
      add_batch(column, before + total, core.read_cells(db.handle, i, words, room))
      may_be_empty = may_be_empty and csv_types.count(column, "blank") > blanks
    end
    local is_empty = rows and may_be_empty and core.read_column(db.handle, #selected)
    if is_empty and is_empty:any() then
      first_empty, empties = first_empty or total + is_empty:argmax(), empties + is_empty:sum()
    end
    total = total + (rows or 0)
  until not rows
  return total, first_empty, empties
end

-- Only a column that the script asks for as text keeps NA and NaN.
---@param column cuda.CsvColumn
---@param texts (string|false)[]
---@param na string[]
---@return (string|false)[]
local function tidy_texts(column, texts, na)
  local is_missing = { [""] = true, [false] = true, NA = not column.dtype, NaN = not column.dtype }
  for _, word in ipairs(na) do
    is_missing[word] = true
  end
  for i = 1, #texts do
    texts[i] = not is_missing[texts[i]] and csv_write.unguarded(texts[i] --[[@as string]])
  end
  return columns.fill_texts(column, texts)
end

---@return string[], boolean whether one of them is empty
local function missing_words(given)
  local na, has_empty = type(given) == "table" and check.list(12, given) or { given }, false
  for i = 1, #na do
    check.that(type(na[i]) == "string", 12, "a string or a list of them expected")
    has_empty = has_empty or na[i] == ""
  end
  return na, has_empty
end

---Gives how many rows it has read, too.
---@param file file*
---@param options table
---@return table, table, integer
local function read_table(file, options)
  local decimal, na, keeps_empty = options.decimal, missing_words(options.na)
  local db <close> = database.open(file, false, explain)
  local from, count, separator = csv_dialect.describe(db, file, options)
  local header =
    options.header ~= false and db:texts("SELECT *" .. from(false) .. " LIMIT 1") or nil
  local named, unnamed = name_columns(header, count, options.header)
  local picked, rows = columns.pick(named, options), options.rows
  -- Any column may show which the decimal mark is.
  local shown = (decimal or separator == ",") and picked or named
  local scanned =
    table.move(unnamed, 1, options.names and 0 or #unnamed, #shown + 1, { table.unpack(shown) })
  for _, column in ipairs(picked) do
    column.parts = {}
  end
  local cells, before = from(header ~= nil) .. database.limit(rows), rows and rows[1] - 1 or 0
  local total, first_empty, empties = scan(db, scanned, count, cells, na, before)
  for _, column in ipairs(options.names and {} or unnamed) do
    source.require(csv_types.count(column, "blank") == total, "column %d has no name; if a title "
      .. "stands above the header, give skip, or else header = false or names", column.place)
  end
  -- In a file of one column, a blank line is a row. Those at the end are none.
  if first_empty and not keeps_empty then
    local row = before + first_empty
    source.require(count == 1 and first_empty + empties > total,
      'row %d is empty; give na = "" to keep it as missing values, or if the table ends there, '
        .. "rows = { 1, %d }", row, row - 1)
    options.rows = { before + 1, row - 1 }
    return read_table(file, options)
  end
  decimal = decimal or csv_types.find_decimal(shown, separator)
  local values, metadata, of_text, selected = {}, {}, {}, {}
  for _, column in ipairs(picked) do
    local odd = count == 1 and not (options.separator or column.dtype)
      and (column.tallies.text or column.tallies.formatted)
    source.require(not (odd and odd.text:find "^%s*[%d.eE+-]*%d%s[%s%d.eE+-]*%d%s*$"),
      'it seems to have spaces between its numbers; give separator = " "')
    local kind, part = csv_types.decide(column, decimal), nil
    if kind == "text" then
      of_text[#of_text + 1], selected[#of_text + 1] = column, "c" .. column.place
    elseif kind == "time" then
      part, metadata[column.name .. ".unit"] = csv_types.times(column)
    elseif kind == "boolean" then
      part = columns.join(column, column.parts)
      part.values = part.values:ne(0)
    else
      part = csv_types.numbers(column)
    end
    values[column], column.parts = part and columns.settle(column, part), nil
  end
  local sql = "SELECT " .. table.concat(selected, ", ") .. cells
  for i, texts in ipairs(of_text[1] and db:texts(sql) or {}) do
    values[of_text[i]] = tidy_texts(of_text[i], texts, na)
  end
  return columns.collect(picked, values), metadata, total
end

---@param original file*
---@param options table
---@return table, table
function csv.read(original, options)
  local decimal, rows = options.decimal, options.rows
  check.that(not decimal or decimal == "." or decimal == ",", 8, '"." or "," expected')
  local copy <close> = csv_dialect.as_utf8(original, options.encoding)
  local values, metadata = source.attempt("", read_table, copy or original, options)
  if values then
    return values, metadata
  end
  -- DuckDB reads on past the last row that is wanted, where a footer may be.
  local cause = metadata:sub(3)
  local line = rows and tonumber(cause:match "^line (%d+)")
  source.require(line and line > rows[2], "%s", cause)
  local head <close> = csv_dialect.head(copy or original, line - 1)
  local above, units, total = read_table(head, options)
  source.require(total > rows[2] - rows[1], "%s", cause)
  return above, units
end

---Types come from every row, so this reads them all.
---@param file file*
---@param options table
---@return table[], table
function csv.list(file, options)
  local rows, values, metadata = {}, csv.read(file, options)
  for i, name in ipairs(tables.keys(values)) do
    rows[i] = { name = name, dtype = values[name].dtype or "string", shape = { #values[name] } }
  end
  return rows, metadata
end

return csv
