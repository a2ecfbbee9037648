-- A Parquet file's columns, with structs taken apart, and the SQL that selects each.
local parquet_schema = {}

local DTYPES = {
  b = "bool", c = "int8", C = "uint8", s = "int16", S = "uint16", i = "int32", I = "uint32",
  l = "int64", L = "uint64", f = "float32", g = "float64", u = "string", z = "string",
  d = "float64", t = "int64",
}
local UNITS = { D = "days", s = "s", m = "ms", u = "us", n = "ns" }

---@class (private) cuda.ParquetColumn: cuda.Column
---@field select fun(cast: string): string its SQL
---@field leaves integer[] the first and last of the file's that are read with it
---@field scale integer? how many decimals it has, if it is of those
---@field stored string its dtype, or "string", or else what it is
---@field is_usable boolean
---@field is_misread boolean even as text
---@field lists integer how many are around each value
---@field unit string?
---@field drops_digits boolean? DuckDB keeps only the microseconds

-- The file's own names of the columns, which DuckDB may change, and the logical types of their
-- values.
---@param db cuda.Database
---@return { name: string, leaves: integer[], [integer]: string }[]
local function read_roots(db)
  local names, counts, types = table.unpack(db:texts("SELECT name, num_children::VARCHAR, "
    .. "CASE WHEN precision > 38 THEN 'Wide' ELSE logical_type END "
    .. ("FROM parquet_schema(%s)"):format(db.file)))
  local roots, waiting, leaves = {}, 0, 0
  for i = 2, #names do
    if waiting == 0 then
      roots[#roots + 1], waiting = { name = names[i], leaves = { leaves } }, 1
    end
    local children = tonumber(counts[i] or "0")
    waiting = waiting - 1 + children
    if children == 0 then
      table.insert(roots[#roots], types[i] or "")
      roots[#roots].leaves[2], leaves = leaves, leaves + 1
    end
  end
  return roots
end

---@param node cuda.ColumnType
---@return integer
local function count_leaves(node)
  local count = node[1] and 0 or 1
  for _, child in ipairs(node) do
    count = count + count_leaves(child)
  end
  return count
end

---@param db cuda.Database
---@return cuda.ParquetColumn[] all, string from the SQL for their table
function parquet_schema.read(db)
  local roots, all, aliases = read_roots(db), {}, {}
  -- `wrap` gives the whole expression from one on `value`.
  local function add(node, name, value, wrap, lists, logical)
    local format, letter = node.format, node.format:sub(1, 1)
    if format == "+s" then
      for i, field in ipairs(node) do
        add(field, name .. "." .. field.name, ("struct_extract_at(%s, %d)"):format(value, i), wrap,
          lists, logical)
      end
    elseif format:find "^%+[lw]" then
      local item = "x" .. lists
      add(node[1], name, item, function(inner)
        return wrap(inner == item and value
          or ("list_transform(%s, lambda %s: %s)"):format(value, item, inner))
      end, lists + 1, logical)
    else
      local own, stored = logical[1] or "", not format:find "^ti" and DTYPES[letter]
      table.move(logical, count_leaves(node) + 1, #logical + count_leaves(node), 1)
      local unit = letter == "t" and stored and UNITS[format:sub(3, 3)] or nil
      -- DuckDB misreads some wider decimals.
      local is_usable = stored and (stored ~= "string" or lists == 0) and own ~= "Wide" or false
      all[#all + 1] = {
        name = name, lists = lists, unit = unit, is_usable = is_usable, leaves = logical.leaves,
        select = function(cast)
          return wrap(value .. cast)
        end,
        scale = tonumber(format:match "^d:%d+,(%d+)" or ""),
        stored = own:find "^Float16" and "float16" or is_usable and stored
          or own == "Wide" and "decimals of more than 38 digits" or stored and "lists of text"
          or format == "+m" and "maps" or format:find "^ti" and "intervals" or "Arrow's " .. format,
        is_misread = own == "Wide",
        drops_digits = unit == "us" and own:find "NANOS=Nano" ~= nil,
      }
    end
  end
  local from = ("read_parquet(%s, hive_partitioning = false)"):format(db.file)
  for i, node in ipairs(db:query("FROM " .. from .. " LIMIT 0")) do
    aliases[i] = "c" .. i
    add(node, roots[i].name, aliases[i], tostring, 0, roots[i])
  end
  return all, (" FROM %s t(%s)"):format(from, table.concat(aliases, ", "))
end

return parquet_schema
