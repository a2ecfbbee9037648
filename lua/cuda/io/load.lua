-- cuda.load and cuda.contents, which tell a file's format and hand it on.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local extensions = require "cuda.io.extensions"
local formats = require "cuda.io.formats"
local npy = require "cuda.io.npy"
local Printable = require "cuda.format.tables"
local source = require "cuda.io.source"

local SIGNATURES = { ["PAR1"] = "parquet", ["\137PNG"] = "png", ["\255\216\255"] = "jpeg" }

-- Only text is known by its name. A table of text can begin with any letters.
---@param file file*
---@param path string
---@return string
local function format_of(file, path)
  local start, extension, named = source.read(file, 0, 64), extensions.of(path)
  if named == "csv" and not npy.recognises(start) and not start:find "^PAR1.-[\0-\8\14-\31]" then
    return "csv"
  end
  local is_index = extension == "json" and not start:find "\0"
  local is_safetensors = start:find "^....\0\0\0\0{"
  return not is_safetensors and (SIGNATURES[start:sub(1, 4)] or SIGNATURES[start:sub(1, 3)])
    or is_index and "shards" or "npy"
end

local OPTIONS = "(path: string, {names: table, format: 'csv', rows: integers, dtypes: table, "
  .. "missing: number|boolean|table, separator: string, decimal: string, header: boolean, "
  .. "skip: count, comment: string, na: bytes|list, encoding: string})"

---@param name string
---@param action "read"|"list"
local function define_reader(name, action)
  define.composed("cuda." .. name .. OPTIONS, function(path, names, format, ...)
    check.that(io, 0, "cuda.%s needs the io library", name)
    local file <close>, message = io.open(path, "rb")
    if not file then
      return nil, message
    end
    local result, second, nest = source.attempt(path, function(...)
      local options = formats.options(format or format_of(file, path), "loading", OPTIONS, 2, ...)
      options.path, options.names = path, formats.check_names(2, names, options.format)
      return formats.module(options.format)[action](file, options)
    end, names, format, ...)
    return result, second, nest
  end)
end

define_reader("load", "read")
define_reader("contents", "list")

-- A composed operation keeps only the arrays that are in its results themselves, so the tables are
-- nested afterwards.
---@return any ...
local function finish(result, second, nest)
  result = nest and nest(result) or result
  if type(result) == "table" then
    setmetatable(result, Printable)
    setmetatable(second, Printable)
  end
  return table.unpack({ result, second }, 1, second and 2 or 1)
end

for _, name in ipairs { "load", "contents" } do
  local read = core.public[name]
  core.public[name] = function(...)
    return finish(read(...))
  end
end
