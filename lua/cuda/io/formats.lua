-- The formats, and the options that each takes.
local check = require "cuda.internal.check"
local is_proxy = require "cuda.io.is_proxy"

local formats = {}

---@class (private) cuda.Format
---@field title string
---@field module string which has `read` and `list`
---@field loading string? its options
---@field saving string?

local CSV_LOADING = "names rows dtypes missing separator decimal header skip comment na encoding"

---@type table<string, cuda.Format>
local KNOWN = {
  npy = {
    title = "a .npy file or an archive", module = "read_entries", loading = "names",
    saving = "metadata",
  },
  npz = { title = ".npz", module = "read_entries", saving = "metadata compress" },
  safetensors = { title = "safetensors", module = "read_entries", saving = "metadata" },
  shards = { title = "sharded safetensors", module = "shards", loading = "names" },
  parquet = {
    title = "Parquet", module = "tabular.parquet", loading = "names rows dtypes missing",
    saving = "metadata names",
  },
  csv = {
    title = "CSV", module = "tabular.csv", loading = CSV_LOADING,
    saving = "metadata names separator header formulas",
  },
  png = { title = "PNG", module = "pictures", saving = "low high heat" },
  jpeg = { title = "JPEG", module = "pictures", saving = "low high heat quality" },
}

---The module that reads a format. Few programs need them all, so each is loaded when it is.
---@param format string
---@return table
function formats.module(format)
  return (require("cuda.io." .. KNOWN[format].module))
end

---Gives a call's options by name, once they suit the format.
---@param format string
---@param use "loading"|"saving"
---@param signature string
---@param first integer the slot of the first option
---@param ... any the options
---@return table
function formats.options(format, use, signature, first, ...)
  local options, slot, allowed = {}, first, " format " .. (KNOWN[format][use] or "") .. " "
  for name in signature:match "{.*":gmatch "(%a+):" do
    local value = select(slot - first + 1, ...)
    local is_idle = value == nil or value == false and name ~= "header"
    check.that(is_idle or allowed:find(" " .. name .. " "), slot, "%s does not take it",
      use == "saving" and format == "npy" and ".npy" or KNOWN[format].title)
    options[name], slot = value, slot + 1
  end
  options.format = format
  return options
end

---@param slot integer
---@param names table?
---@param format string in a table's, a column can go by its number
---@return string[]?
function formats.check_names(slot, names, format)
  check.that(not is_proxy(names or {}), slot, "plain table expected")
  local list = check.list(slot, names or {})
  for i = 1, #list do
    local is_number = math.type(list[i]) == "integer" and (format == "csv" or format == "parquet")
    check.that(type(list[i]) == "string" or is_number, slot, "list of strings expected")
  end
  return names and list
end

return formats
