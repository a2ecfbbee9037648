-- cuda.save. A format writes to a draft, which replaces the file once it is whole.
local check = require "cuda.internal.check"
local define = require "cuda.internal.define"
local extensions = require "cuda.io.extensions"
local formats = require "cuda.io.formats"
local is_proxy = require "cuda.io.is_proxy"
local prepare_entries = require "cuda.io.write_entries"
local replace = require "cuda.io.atomic_replace"
local source = require "cuda.io.source"

local SAVE = "cuda.save(path: string, a: array|table, {metadata: table, compress: boolean, "
  .. "format: 'csv', names: table, separator: string, header: boolean, formulas: boolean, "
  .. "low: number, high: number, heat: boolean, quality: count})"

---@return true
local function save(path, value, options)
  local prepare = formats.module(options.format).prepare or prepare_entries
  return replace(path, prepare(value, options))
end

define.composed(SAVE, function(path, value, metadata, compress, format, ...)
  check.that(io and os, 0, "cuda.save needs the io and os libraries")
  local extension, named = extensions.of(path)
  check.that(format or named, 1, "cannot write .%s files; there are .npy, .npz, .safetensors, "
    .. ".parquet, .csv, .png and .jpg", extension)
  local is_neutral = extension == "txt" or named == "npy" and extension ~= "npy"
  check.that(not format or named == format or is_neutral, 1, "its extension names another format")
  check.that(not compress or named == "npz", 4,
    "only .npz can be compressed; save a table of arrays under such a name")
  check.that(not is_proxy(metadata or {}), 3, "metadata must be a plain table")
  local options =
    formats.options(format or named, "saving", SAVE, 3, metadata, compress, format, ...)
  options.names = formats.check_names(6, options.names, options.format)
  options.separator = options.separator or extensions.SEPARATORS[extension]
  local ok, message = source.attempt(path, save, path, value, options)
  if not ok then
    return nil, message
  end
  return true
end)
