-- Saves a table as CSV, in which a spreadsheet finds nothing to run.
local check = require "cuda.internal.check"
local columns = require "cuda.io.tabular.columns"
local csv_dialect = require "cuda.io.tabular.csv_dialect"
local database = require "cuda.io.tabular.database"
local dtypes = require "cuda.internal.dtypes"
local source = require "cuda.io.source"
local write = require "cuda.io.tabular.write"

local csv_write = {}

-- One more apostrophe goes before any that there are.
local FORMULA = "^'*[=+%-@\t\r]"

---@param text string
---@return string
function csv_write.unguarded(text)
  return text:byte() == 39 and text:find(FORMULA) and text:sub(2) or text
end

---@param texts (string|false)[]
local function guard(texts)
  for i = 1, #texts do
    texts[i] = texts[i] and (texts[i] --[[@as string]]):gsub(FORMULA, "'%0")
  end
end

-- Without them, a cell could pass for an empty row, or its letters for the separator.
---@param texts (string|false)[]
---@return boolean
local function needs_quotes(texts)
  for i = 1, #texts do
    if texts[i] == "" or (texts[i] or ""):find "[\t;|,]" then
      return true
    end
  end
  return false
end

---Checks the value, and gives what writes it.
---@param options table
---@return fun(file: file*)
function csv_write.prepare(given, options)
  csv_dialect.check_character(7, options.separator)
  local t, units, quoted, has_names = write.gather(given, options), {}, {}, false
  for i, column in ipairs(t.columns) do
    local about, format = columns.about(t.names[i]), t.formats[i]
    source.require(format ~= "Z", "%sit is not UTF-8 text; Parquet holds bytes", about)
    if format ~= "U" then
      source.require(column.ndim == 1 and dtypes.kind(column) ~= "complex",
        "%sCSV holds one real value in each row; Parquet holds more", about)
      column, units[t.names[i] .. ".unit"] = dtypes.widen(column), format
      -- The sign of a NaN means nothing.
      t.columns[i] =
        dtypes.kind(column) == "float" and column:isnan():where(column:abs(), column) or column
    elseif not options.formulas then
      guard(column)
    end
    has_names = has_names or rawget(given, t.names[i]) ~= nil
    t.names[i] = options.formulas and t.names[i] or t.names[i]:gsub(FORMULA, "'%0")
    if needs_quotes { t.names[i] } or format == "U" and needs_quotes(column) then
      quoted[#quoted + 1] = '"' .. t.names[i]:gsub('"', '""') .. '"'
    end
  end
  for key in next, options.metadata or {} do
    check.that(units[key], 3, "CSV has no place for '%s', only for the unit of an int64 column",
      key)
  end
  local has_header = options.header or options.header == nil and has_names
  return write.writer(t, ("FORMAT csv, COMPRESSION none, NULLSTR 'NA', HEADER %s, DELIMITER %s%s")
    :format(has_header, database.literal(options.separator or ","),
      quoted[1] and ", FORCE_QUOTE (" .. table.concat(quoted, ", ") .. ")" or ""))
end

return csv_write
