-- DuckDB, with access to one open file and nothing else.
local core = require "cuda.core"
local source = require "cuda.io.source"

local database = {}

-- Each has a part of the file in memory, and more would only wait for the one that uploads.
local MOST_THREADS = 8
-- Rows must come in order, so threads stand still once so many MB are waiting for each.
local READ_AHEAD = 16

---@class (private) cuda.ColumnType
---@field [integer] cuda.ColumnType
---@field format string Arrow's
---@field name string

---@class (private) cuda.Database
---@field handle any
---@field file string as SQL
---@field explain fun(message: string): string?
local Database = {}
Database.__index = Database

function Database:__close()
  local _ <close> = self.handle
end

---@param text string
---@return string
function database.literal(text)
  source.require(not text:find "\0" and utf8.len(text), "'%s' is not UTF-8 text",
    source.shown(text))
  return "'" .. text:gsub("'", "''") .. "'"
end

---For the results of a call that fails with nil and DuckDB's message.
---@return any
function Database:checked(result, message)
  if not result then
    local cause =
      message:match "^[^\n]*":gsub("^[%a ]*Error: ", ""):gsub(" ?['\"]?/proc/self/fd/%d+['\"]?", "")
    source.require(false, "%s", self.explain(message) or source.shown(cause))
  end
  return result
end

---@param sql string
---@return cuda.ColumnType
function Database:query(sql)
  return self:checked(core.query(self.handle, sql))
end

---The count of the next rows, which are then there to be read; or nil at the end.
---@return integer?
function Database:fetch()
  local count = self:checked(core.fetch_rows(self.handle))
  return count > 0 and count or nil
end

---A list of each column's texts.
---@param sql string
---@return (string|false)[][]
function Database:texts(sql)
  local lists = {}
  for i = 1, #self:query(sql) do
    lists[i] = {}
  end
  while self:fetch() do
    for i, list in ipairs(lists) do
      core.read_texts(self.handle, i, list)
    end
  end
  return lists
end

---@param file file*
---@param writes boolean
---@param explain (fun(message: string): string?)? may put a message in our own words
---@return cuda.Database
function database.open(file, writes, explain)
  source.require(utf8, "tables need Lua's utf8 library")
  local handle, path, threads =
    source.checked("", core.open_database(file, writes and 1 or MOST_THREADS))
  local self = setmetatable({ handle = handle, file = database.literal(path) }, Database)
  self.explain = explain or function() end
  for _, setting in ipairs {
    "allowed_paths = [" .. self.file .. "]", "temp_directory = ''",
    "enable_external_access = false", "enable_external_file_cache = false",
    ("streaming_buffer_size = '%dMB'"):format(READ_AHEAD * threads), "lock_configuration = true",
  } do
    self:query("SET " .. setting)
  end
  return self
end

---The end of a query for some rows.
---@param rows integer[]?
---@return string
function database.limit(rows)
  return rows and (" LIMIT %d OFFSET %d"):format(math.min(rows[2] - rows[1] + 1, 1 << 61),
    math.min(rows[1] - 1, 1 << 61)) or ""
end

return database
