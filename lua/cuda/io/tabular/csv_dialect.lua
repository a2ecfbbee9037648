-- How a CSV file is laid out, from its first lines. DuckDB's sniffer would pass over lines that do
-- not fit, and so lose them.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local database = require "cuda.io.tabular.database"
local extensions = require "cuda.io.extensions"
local source = require "cuda.io.source"

local csv_dialect = {}

csv_dialect.LONGEST_LINE = 2 << 20
local MOST_COLUMNS, SAMPLED_LINES = 10000, 30
local SEPARATORS = { "\t", ";", "|", "," } -- the less likely in a cell, the earlier

---A temporary copy in UTF-8, unless the file is that.
---@param file file*
---@param encoding string?
---@return file*?
function csv_dialect.as_utf8(file, encoding)
  local start = source.read(file, 0, 4)
  check.that(not encoding or encoding:find "^%w[%w_.:-]*$", 13, "the name of an encoding expected")
  encoding = encoding or (start == "\255\254\0\0" or start == "\0\0\254\255") and "UTF-32"
    or (start:find "^\255\254" or start:find "^\254\255") and "UTF-16"
  if not encoding or encoding:lower():find "^utf%-?8$" then
    return nil
  end
  local copy = source.checked("", io.tmpfile())
  local ok, message = core.convert_to_utf8(file, copy, encoding)
  source.require(ok or not copy:close(), "%s", message)
  return copy
end

---A temporary copy of the first lines.
---@param file file*
---@param count integer
---@return file*
function csv_dialect.head(file, count)
  local copy = source.checked("", io.tmpfile())
  local next_one = file:seek "set" and file:lines "L"
  for _ = 1, count do
    copy:write(next_one() or "")
  end
  source.checked("", copy:flush())
  return copy
end

---@param text string
---@param at integer
---@return integer
local function next_line(text, at)
  local last = text:find("[\r\n]", at) or #text
  return last + (text:sub(last, last + 1) == "\r\n" and 2 or 1)
end

-- Gives where the next line of cells begins.
---@param comment string?
---@return integer
local function pass_blanks(text, at, comment)
  while text:find("^[\r\n]", at) or text:sub(at, at) == comment do
    at = next_line(text, at)
  end
  return at
end

-- Gives where they end too.
---@param separator string
---@param comment string?
---@return integer, integer
local function count_cells(text, at, separator, comment)
  local stops = "[\r\n" .. (separator .. (comment or "")):gsub("%p", "%%%0") .. "]"
  local count = 1
  while true do
    local quoted = text:match(separator == " " and '^"()' or '^ *"()', at)
    while quoted do
      at = (text:find('"', quoted, true) or #text) + 1
      quoted = text:match('^"()', at)
    end
    local stop = text:find(stops, at) or #text + 1
    if text:sub(stop, stop) ~= separator then
      return count, stop
    end
    at, count = stop + 1, count + 1
  end
end

-- DuckDB skips rows: a quoted cell can have several lines, and a comment's line does not count.
---@param first integer where the wanted cells begin
---@return integer
local function rows_before(text, first, separator, comment)
  local at, rows = 1, 0
  while at < first do
    rows = rows + (text:sub(at, at) == comment and 0 or 1)
    at = next_line(text, select(2, count_cells(text, at, separator, comment)))
  end
  source.require(at == first, "a quote in the lines that are skipped does not end there")
  return rows
end

-- How many of the first lines it cuts into equally many cells. The very first settles a tie.
---@return number
local function score(text, at, separator, comment)
  local lines_with, best = {}, 0
  for line = 1, SAMPLED_LINES do
    local count, stop = count_cells(text, at, separator, comment)
    lines_with[count] = (lines_with[count] or 0) + (line == 1 and 1.5 or 1)
    best = count > 1 and math.max(best, lines_with[count]) or best
    at = pass_blanks(text, stop, comment)
  end
  return best
end

-- A tab settles a tie, and so does a semicolon beside commas that could all be decimal.
---@return string?
local function find_separator(text, first, options)
  local best, most, rival = nil, 0, nil
  for _, each in ipairs(SEPARATORS) do
    local own = each ~= options.decimal and each ~= options.comment
      and score(text, first, each, options.comment) or 0
    rival = own == most and best and best ~= "\t" and each or own <= most and rival or nil
    best, most = own > most and each or best, math.max(own, most)
  end
  local sample = text:sub(next_line(text, first), first + 4096)
  local has_decimals = best == ";" and rival == "," and not (sample:find "%D," or sample:find ",%D")
  local named = extensions.SEPARATORS[extensions.of(options.path)]
  rival = named and best ~= named and best and named or not named and not has_decimals and rival
  source.require(not rival, "its separator could be %q or %q; give the option separator", best,
    rival)
  return best
end

---@param slot integer
---@param character string?
function csv_dialect.check_character(slot, character)
  check.that(not character or character:find '^[\t -!#-~]$', slot,
    "one character expected, and no quote")
end

-- Strict mode is the default. Where it is asked for, DuckDB misreads the ends of lines.
local READ = " FROM read_csv(%s, auto_detect = false, hive_partitioning = false, "
  .. "compression = 'none', quote = '\"', escape = '\"', allow_quoted_nulls = false, delim = %s, "
  .. "comment = %s, skip = %d, new_line = '%s', header = %s, max_line_size = %d, buffer_size = %d, "
  .. "columns = { %s })"
local LINE_ENDS = { ["\r\n"] = "\\r\\n", ["\r"] = "\\r" }

---Gives the SQL for the file's cells, as columns c1, c2 and so on.
---@param db cuda.Database
---@param file file*
---@param options table
---@return fun(has_header: boolean): string
---@return integer count
---@return string separator
function csv_dialect.describe(db, file, options)
  local separator, comment, skipped = options.separator, options.comment, options.skip or 0
  csv_dialect.check_character(7, separator)
  csv_dialect.check_character(11, comment)
  check.that(not comment or comment ~= separator, 11, "it is the separator")
  local text, at = source.read(file, 0, csv_dialect.LONGEST_LINE):gsub("^\u{FEFF}", ""), 1
  source.require(not text:sub(1, 256):find "\0",
    'it is not UTF-8 text; if it is text, give the option encoding, as "UTF-16LE"')
  -- Excel takes this line.
  local named = text:match '^"?sep=([\t -!#-~])"?[\r\n]'
  separator, skipped = separator or named, named and math.max(skipped, 1) or skipped
  for _ = 1, math.min(skipped, #text) do
    at = at > #text and at or next_line(text, at)
  end
  local first = pass_blanks(text, at, comment)
  source.require(first <= #text, "it has no line of cells%s",
    skipped > 0 and " after those that are skipped, within 2 MiB" or "")
  separator = separator or find_separator(text, first, options)
  separator = separator or options.decimal == "," and ";" or ","
  local count, stop = count_cells(text, first, separator, comment)
  source.require(count <= MOST_COLUMNS, "more than %d columns", MOST_COLUMNS)
  local types, rows = {}, rows_before(text, first, separator, comment)
  local line_end = LINE_ENDS[text:match("^[^\r\n]*(\r?\n?)", stop)] or "\\n"
  for i = 1, count do
    types[i] = ("c%d: 'VARCHAR'"):format(i)
  end
  return function(has_header)
    return READ:format(db.file, database.literal(separator), database.literal(comment or ""), rows,
      line_end, has_header, csv_dialect.LONGEST_LINE, 2 * csv_dialect.LONGEST_LINE,
      table.concat(types, ", "))
  end, count, separator
end

return csv_dialect
