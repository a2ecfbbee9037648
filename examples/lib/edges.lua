-- Reads a graph from a list of edges or a Matrix Market file.

---@class Graph
---@field nodes integer how many there are; they are numbered from 1
---@field sources integer[] the node that each edge leaves
---@field targets integer[] the node that each edge reaches
---@field ids integer[]? what an edge list calls each node

local headers = require "headers"

local edges = {}

-- The usual "^%s*(.-)%s*$" takes quadratic time over a run of spaces.
local function trim(text)
  local first = text:find "%S"
  return first and text:match(".*%S", first) or ""
end

local function split(line)
  local fields, separator = {}, line:match ";" or line:match "\t" or line:match ","
  if line:find "^%d+ +%d+%f[%s]" or line:find "^%d+\t\t+%d+$" then
    separator = nil -- white space parts the ids, whatever follows them
  end
  local pattern = separator and "(.-)" .. separator or "(%S+)"
  for padded in (line .. (separator or "")):gmatch(pattern) do
    local field = trim(padded)
    table.insert(fields, field:match '^"(.*)"$' or field)
  end
  return fields
end

-- The lines that hold more than comments and separators, one at a time.
local function records(text)
  local lines, number = (text:gsub("\r\n?", "\n") .. "\n"):gmatch "(.-)\n", 0
  return function()
    local comment
    for line in lines do
      number = number + 1
      local content = trim(line:match "^[^#%%]*")
      if line:find "^%s*#N/A" or line:find "^%s*#[%u/%d]+[!?]" then
        content = line -- a spreadsheet's error value, which is no comment
      end
      if content:find '[^%s,;"]' then
        return { number = number, text = content, fields = split(content), comment = comment }
      end
      comment = line:match "^%s*[#%%](.*)" or comment
    end
  end
end

local function refuse(record, expected)
  error(("line %d: expected %s, got '%.60s'"):format(record.number, expected, record.text), 0)
end

-- "12.0" is 12. "12.000" may mean twelve thousand, and "1.23457E+11" has lost digits, so both are
-- refused. NumPy's "1.200000000000000000e+01" has kept them all, as has R's "1e+05".
local function integer(field)
  local value = tonumber(field or "")
  if math.type(value) ~= "float" then
    return value
  end
  local decimals, exponent = field:match "^[-+]?%d+%.?(%d*)[eE]%+?(%d+)$"
  local shortened = exponent and tonumber(exponent) > #decimals and not field:find "^%de%+0%d$"
  local doubtful = shortened or field:find "%d%.000$" or math.abs(value) >= 2 ^ 53
  return not doubtful and math.tointeger(value) or nil
end

local function add_edge(graph, source, target)
  table.insert(graph.sources, source)
  table.insert(graph.targets, target)
end

local function parse_matrix_market(text, banner)
  if not banner:find "matrix%s+coordinate" then
    refuse({ number = 1, text = banner }, "a 'matrix coordinate' file")
  end
  local mirrored = banner:find "symmetric" or banner:find "hermitian"
  local next_record = records(text)
  local size = next_record() or error("the line that gives the matrix's size is missing", 0)
  local nodes, entries = integer(size.fields[1]), integer(size.fields[3])
  if not (nodes and entries and nodes > 0 and nodes == integer(size.fields[2])) then
    refuse(size, "the rows, columns and entries of a square matrix")
  end

  local graph, found = { nodes = nodes, sources = {}, targets = {} }, 0
  for record in next_record do
    local row, column = integer(record.fields[1]), integer(record.fields[2])
    if not (row and column) or math.min(row, column) < 1 or math.max(row, column) > nodes then
      refuse(record, "a row and a column from 1 to " .. nodes)
    end
    found = found + 1
    add_edge(graph, row, column)
    if mirrored and row ~= column then
      add_edge(graph, column, row)
    end
  end
  if found ~= entries then
    error(("line %d: promises %d entries, but %d follow"):format(size.number, entries, found), 0)
  end
  return graph
end

local function is_header(record)
  return not (record.fields[1]:find "^[-+]?%d" or (record.fields[2] or ""):find "^[-+]?%d")
end

-- The columns of the sources and the targets. A header that leaves them in doubt is refused.
local function columns(header)
  local source, target = headers.named(header.fields)
  if not source then
    source, target = headers.leading(header.fields)
  end
  if not source then
    refuse(header, "columns called source and target, since it is not clear which they are")
  end
  return source, target
end

-- NumPy and SNAP write the header as the last comment before the edges.
local function commented_columns(record)
  local fields = record.comment and split(record.comment) or {}
  if #fields == #record.fields then
    return headers.named(fields)
  end
end

local function parse_edge_list(text)
  local graph, node_of = { ids = {}, sources = {}, targets = {} }, {}
  local function node(id)
    if not node_of[id] then
      table.insert(graph.ids, id)
      node_of[id] = #graph.ids
    end
    return node_of[id]
  end

  local header
  local from, to = 1, 2
  for record in records(text) do
    if not header and #graph.ids == 0 then
      local named_source, named_target = commented_columns(record)
      from, to = named_source or 1, named_target or 2
    end
    local source, target = integer(record.fields[from]), integer(record.fields[to])
    if not header and #graph.ids == 0 and is_header(record) then
      header, from, to = record, columns(record)
    elseif not (source and target) then
      local titled = header and #graph.ids == 0 and is_header(record)
      local hint = titled and ("; if line %d is a title, begin it with #"):format(header.number)
      hint = hint or record.text:find "%d[eE]%+%d" and "; a spreadsheet may have dropped digits"
      refuse(record, "two node ids in plain digits, or a # comment" .. (hint or ""))
    elseif header and #record.fields > #header.fields then
      refuse(record, ("no more columns than the header on line %d"):format(header.number))
    else
      add_edge(graph, node(source), node(target))
    end
  end
  graph.nodes = #graph.ids
  return graph.nodes > 0 and graph or error("there are no edges", 0)
end

---Gives the graph that a file's text describes, or nil and what is wrong with it.
---@param text string
---@return Graph?, string?
function edges.parse(text)
  if text:find "\0" then
    return nil, "this is not plain text: unpack it, or save it as UTF-8"
  end
  text = text:gsub("^\u{FEFF}", "")
  local banner = text:match "^%s*([^\r\n]*)":lower():match "^%%+%s*matrixmarket.*"
  local ok, result = pcall(banner and parse_matrix_market or parse_edge_list, text, banner)
  if ok then
    return result
  end
  return nil, tostring(result)
end

---As `parse`, for the file at `path`.
---@param path string
---@return Graph?, string?
function edges.read(path)
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, message
  end
  local text, graph
  text, message = file:read "a"
  if text then
    graph, message = edges.parse(text)
  end
  return graph, message and path .. ": " .. message
end

return edges
