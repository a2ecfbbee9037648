-- cuda.graph. A graph fixes its buffers, so one with arguments has an array for each, which a call
-- fills, and gives copies of its results.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tables = require "cuda.internal.tables"

local cuda = core.public

local DEEPEST = 100

---Where a value is among the arguments: the position, and then the keys.
---@alias (private) cuda.Path any[]

---@param path cuda.Path
---@param cause string a format
---@param ... any
local function refuse(path, cause, ...)
  check.that(false, 0, "a graph's argument %d%s: %s", path[1], tables.path_text(path, 2),
    cause:format(...))
end

---@param value any
---@return string
local function describe(value)
  if cuda.type(value) == "array" then
    return ("%s %s on %s"):format(shapes.text(value.shape), value.dtype, value.device)
  end
  return cuda.type(value) or type(value)
end

---@param root any
---@param copy fun(array: any): any
---@return any
local function copy_all(root, copy)
  return (tables.map(root, function(value)
    return dtypes.is_array(value) and copy(value) or value
  end))
end

---Gives the graph's own arrays in the example's structure, and how many they are.
---@param example any
---@param path cuda.Path
---@return any, integer
local function inputs_like(example, path)
  if cuda.type(example) == "array" then
    return example:copy(), 1
  elseif type(example) ~= "table" then
    if cuda.type(example) == "jagged" or cuda.type(example) == "freed" then
      refuse(path, "dense array expected, got %s", describe(example))
    end
    return example, 0
  elseif #path > DEEPEST then
    refuse(path, "tables are nested too deeply, or in a cycle")
  end
  local inputs, total = {}, 0
  for key, item in next, example do
    local count
    path[#path + 1] = key
    inputs[key], count = inputs_like(item, path)
    path[#path], total = nil, total + count
  end
  return tables.liken(inputs, example), total
end

---@param input any
---@param value any
---@return boolean
local function suits(input, value)
  if cuda.type(value) then
    return cuda.type(value) == "array" and value.dtype == input.dtype
      and value.device == input.device and shapes.same(value.shape, input.shape)
  elseif type(value) ~= "table" or dtypes.is_complex_value(value) then
    return true
  end
  for _, length in ipairs(input.shape) do
    if type(value) ~= "table" or rawlen(value) ~= length then
      return false
    end
    if length == 0 then
      break
    end
    value = rawget(value, 1)
  end
  return true
end

---@param input any
---@param value any
---@param path cuda.Path
local function fill_array(input, value, path)
  if not suits(input, value) then
    refuse(path, "%s expected, got %s", describe(input),
      type(value) == "table" and "a list of another shape" or describe(value))
  end
  local ok, message = pcall(input.set, input, value)
  if not ok then
    local cause = tostring(message):match "bad argument #%d to 'set' %((.*)%)$"
    return cause and refuse(path, "%s", cause) or error(message, 0)
  end
end

---@param input any
---@param value any
---@param path cuda.Path
local function fill(input, value, path)
  check.that(cuda.type(input) ~= "freed", 0,
    "the graph's own arrays were lost to a scope or an interrupt; record it again")
  if cuda.type(input) == "array" then
    return fill_array(input, value, path)
  elseif type(input) ~= "table" then
    -- It is part of what was recorded, where 2 is not 2.0, nor 0.0 -0.0.
    local are_numbers = math.type(input) and math.type(value)
    if are_numbers and ("%q"):format(input) ~= ("%q"):format(value)
      or not are_numbers and not rawequal(input, value) then
      refuse(path, "it was %s when recorded, and only arrays may change", tostring(input))
    end
    return
  elseif type(value) ~= "table" then
    refuse(path, "table expected, got %s", describe(value))
  end
  local depth = #path + 1
  for key, item in next, input do
    path[depth] = key
    fill(item, rawget(value, key), path)
  end
  for key in next, value do
    path[depth] = key
    if rawget(input, key) == nil then
      refuse(path, "there was none when recorded")
    end
  end
  path[depth] = nil
end

---@param array any
---@return any
local function read_only(array)
  return array:broadcast_to(array.shape)
end

---@param graph userdata
---@param ... any
---@return any ...
local function call(graph, ...)
  core.refuse_recording "replay a graph"
  local inputs, values = core.graph_results(graph).inputs, table.pack(...)
  for i = 1, math.max(#inputs, values.n) do
    if inputs[i] then
      fill(inputs[i], values[i], { i })
    elseif values[i] ~= nil then
      refuse({ i }, "one too many; it was recorded with %d", #inputs)
    end
  end
  local results = copy_all(table.pack(core.replay(graph)), core.methods.array.copy)
  return table.unpack(results, 1, results.n)
end

define.plain("cuda.graph(fn: callable, ...: dense|table|number)", function(fn, ...)
  if select("#", ...) == 0 then
    return core.record(fn)
  end
  core.refuse_recording "record another graph"
  local inputs = {}
  for i, example in ipairs { ... } do
    local count
    inputs[i], count = inputs_like(example, { i })
    if count == 0 then
      refuse({ i }, "an example is an array, or a table of them; write cuda.array(...)")
    end
  end
  local stand_ins = copy_all(inputs, read_only)
  local graph = core.record(function()
    return fn(table.unpack(stand_ins))
  end)
  local results = core.graph_results(graph)
  results.inputs, results.call = inputs, call
  return graph
end)
