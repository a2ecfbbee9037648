-- Tells from an edge list's header which columns hold the two ends of an edge.
local headers = {}

---@param text string
---@return table<string, true>
local function set(text)
  local members = {}
  for word in text:gmatch "%S+" do
    members[word] = true
  end
  return members
end

local SOURCE, TARGET = set "source src from", set "target dst to dest destination tgt"
local ID_WORDS = set "id idx index node vertex user page account"
local ROW_NUMBERS = set "id index edge edge_id row"
local ATTRIBUTES = set [[
  w weight value cost distance length capacity count rating score sign type label time timestamp
  date
]]

-- "FromNodeId" gives "from" and "node id"; "src_id" and "srcid" give "src" and "id".
local function first_and_rest(name)
  local spaced = name:gsub("(%l)(%u)", "%1 %2"):lower():gsub("%A", " "):gsub("(%a)id$", "%1 id")
  return spaced:match "^ *(%a*)(.*)"
end

-- The one column that has one of the names, or failing that, one with only words for "id" after it.
local function find(fields, names)
  local exact, loose = {}, {}
  for column, name in ipairs(fields) do
    local first, rest = first_and_rest(name)
    if names[first] and not rest:gsub("%a+", function(word)
      return ID_WORDS[word] and "" or word
    end):find "%a" then
      table.insert(names[name:lower()] and exact or loose, column)
    end
  end
  local found = exact[1] and exact or loose
  return #found == 1 and found[1] or nil
end

---The columns that are named as the sources and the targets.
---@param fields string[]
---@return integer?, integer?
function headers.named(fields)
  local source, target = find(fields, SOURCE), find(fields, TARGET)
  if source and target then
    return source, target
  end
end

---The first two columns, if no other could be meant.
---@param fields string[]
---@return integer?, integer?
function headers.leading(fields)
  -- A data frame's row numbers come first, and have no name.
  local first = (fields[1] == "" or fields[1]:find "^Unnamed") and 2 or 1
  if #fields <= first + 1 then
    return first, first + 1
  end
  local a, b = fields[first]:lower(), fields[first + 1]:lower()
  local are_a_pair, rest_are_attributes = a:sub(1, -2) == b:sub(1, -2), true
  for column = first + 2, #fields do
    rest_are_attributes = rest_are_attributes and ATTRIBUTES[fields[column]:lower()]
  end
  if are_a_pair or rest_are_attributes and not (ROW_NUMBERS[a] or ATTRIBUTES[a]) then
    return first, first + 1
  end
end

return headers
