-- Nested tables of arrays, as functions take and give them. All is read raw.
local tables = {}

---What an object of the module's holds out of sight. A scope keeps that with the object.
---@type table<table, table>
tables.private = setmetatable({}, { __mode = "k" })

---Gives a copy the metatable of its original, but not its finalizer.
---@param copy table
---@param original table
---@return table
function tables.liken(copy, original)
  local metatable = debug.getmetatable(original)
  if not metatable then
    return copy
  end
  local finalizer = rawget(metatable, "__gc")
  setmetatable(copy, rawset(metatable, "__gc", nil))
  rawset(metatable, "__gc", finalizer)
  return copy
end

---The order that a table's keys had in the file that it came from.
---@type table<table, any[]>
tables.orders = setmetatable({}, { __mode = "k" })

---@param t table
---@return any[]
local function sorted_keys(t)
  local keys = {}
  for key in next, t do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then
      return type(a) < type(b)
    end
    return (math.type(a) and a or tostring(a)) < (math.type(b) and b or tostring(b))
  end)
  return keys
end

---In that order, and any others by their types and then their values.
---@param t table
---@return any[]
function tables.keys(t)
  local keys, is_listed = {}, {}
  for _, list in ipairs { tables.orders[t] or {}, sorted_keys(t) } do
    for i = 1, #list do
      if rawget(t, list[i]) ~= nil and not is_listed[list[i]] then
        keys[#keys + 1], is_listed[list[i]] = list[i], true
      end
    end
  end
  return keys
end

---Like `next`, in order.
---@param t table
---@return function
local function sorted_next(t)
  local keys, place = sorted_keys(t), 0
  return function()
    place = place + 1
    return keys[place], rawget(t, keys[place])
  end
end

---@class (private) cuda.MapOptions
---@field is_plain boolean? the copies get no metatables
---@field repeats boolean? what is met twice is done twice, unless that is in a cycle
---@field is_sorted boolean? keys are met in an order that is the same in each run

---Copies tables, with their metatables, and replaces all else with what `fn` makes of it. A table
---or userdata that is met twice is done once.
---@param root any
---@param fn fun(leaf: any, path: any[]): any
---@param options cuda.MapOptions?
---@return any copy
---@return table done which keeps the parts of weak tables alive
function tables.map(root, fn, options)
  local done, path, repeats = {}, {}, options and options.repeats
  local function visit(value)
    if type(value) == "userdata" and not repeats then
      done[value] = done[value] or fn(value, path)
    elseif type(value) ~= "table" then
      return fn(value, path)
    elseif not done[value] then
      local copy, depth = {}, #path + 1
      done[value] = copy
      for key, item in (options and options.is_sorted and sorted_next(value) or next), value do
        path[depth] = key or tostring(key)
        copy[key] = visit(item)
      end
      path[depth], done[value] = nil, not repeats and copy or nil
      return options and options.is_plain and copy or tables.liken(copy, value)
    end
    return done[value]
  end
  return visit(root), done
end

---Gives a function that tells whether any of these tables, or any within them, has changed since.
---@param ... any
---@return fun(): boolean
function tables.watch(...)
  local copies, counts = {}, {}
  local function visit(t)
    if type(t) == "table" and not copies[t] then
      copies[t], counts[t] = {}, 0
      for key, value in next, t do
        copies[t][key], counts[t] = value, counts[t] + 1
        visit(value)
      end
    end
  end
  visit { ... }
  return function()
    for t, copy in next, copies do
      local count = counts[t]
      for key, value in next, t do
        count = copy[key] == value and count - 1 or -1
      end
      if count ~= 0 then
        return true
      end
    end
    return false
  end
end

---Keys as Lua would write them, such as ".layers[2]".
---@param path any[]
---@param first integer?
---@return string
function tables.path_text(path, first)
  local parts = {}
  for i = first or 1, math.min(#path, 8) do
    parts[#parts + 1] = (type(path[i]) == "string" and ".%s" or "[%s]"):format(path[i])
  end
  return table.concat(parts)
end

return tables
