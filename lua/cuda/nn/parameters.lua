-- An optimizer's view of its tables: the arrays that it updates, their state, and their gradients.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local layouts = require "cuda.autograd.layouts"
local shapes = require "cuda.internal.shapes"
local tables = require "cuda.internal.tables"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local dtype_of, is_array, layout_of = core.dtype_of, dtypes.is_array, layouts.of
local path_text = tables.path_text

local parameters = {}

---@class (private) cuda.Parameter
---@field paths any[][] to each place that has it
---@field name string the first of those, with dots
---@field layout cuda.ViewLayout
---@field array any which is known to be writable
---@field state any[] the moments, and for halves then the master copy

---@param path any[]
---@return string
local function place(path)
  return path[1] ~= nil and " at " .. path_text(path) or ""
end

---@param path any[]
local function check_parameter(array, path)
  check.that(not core.node_of(array), 0, "the parameter%s is tracked; %s", place(path),
    check.INSTEAD)
  check.that(not select(2, core.layout(array)), 0, "the parameter%s is read-only; give its copy()",
    place(path))
end

-- A locale could sort text in another way.
---@param a cuda.Parameter
---@param b cuda.Parameter
---@return boolean
local function precedes(a, b)
  local x, y, i = a.layout.dtype .. " " .. a.name, b.layout.dtype .. " " .. b.name, 1
  while x:byte(i) and x:byte(i) == y:byte(i) do
    i = i + 1
  end
  return (x:byte(i) or -1) < (y:byte(i) or -1)
end

---By dtype and name, which is the order of the state's `steps`.
---@param params any
---@return cuda.Parameter[]
function parameters.list(params)
  local list, found, named = {}, {}, {}
  tables.map(params, function(leaf, path)
    check.that(not math.type(leaf), 0,
      "the parameter%s is a Lua number, which cannot be updated in place; "
        .. "make it an array of shape {}, or keep it elsewhere", place(path))
    check.that(cuda.type(leaf) ~= "freed", 0, "the parameter%s has been freed", place(path))
    if not (is_array(leaf) and layout_of(leaf).part) then
      return
    elseif not found[leaf] then
      local keys = {}
      for i, key in ipairs(path) do
        keys[i] = tostring(key)
      end
      local name = table.concat(keys, ".")
      check_parameter(leaf, path)
      check.that(not named[name], 0, "two parameters have the name %s", name)
      check.that(leaf.device == (list[1] and list[1].array or leaf).device, 0,
        "the parameters are on different devices; make an optimizer for each")
      found[leaf] = { paths = {}, name = name, layout = layout_of(leaf), array = leaf, state = {} }
      list[#list + 1], named[name] = found[leaf], true
    end
    table.insert(found[leaf].paths, table.move(path, 1, #path, 1, {}))
  end, { is_plain = true, is_sorted = true, repeats = true })
  check.that(list[1], 0, "there is no array of floats among the parameters")
  table.sort(list, precedes)
  return list
end

define.composed("core.no_steps(beside: array, count: count)", function(_, count)
  return cuda.zeros(count, "int64")
end)

---Makes all the state, as a flat table. What is given is copied.
---@param list cuda.Parameter[]
---@param moments string[]
---@param given table?
---@return table<string, any>
function parameters.new_state(list, moments, given)
  local state = {}
  local function add(key, start)
    local saved = given and rawget(given, key)
    check.that(not given or cuda.type(saved) == "array", 0,
      "the state has no array '%s', so it is for other parameters or options", key)
    if saved then
      check.that(shapes.same(saved.shape, start.shape) and saved.dtype == start.dtype, 0,
        "the state is for other parameters: its '%s' is %s of shape %s, not %s of shape %s", key,
        saved.dtype, shapes.text(saved.shape), start.dtype, shapes.text(start.shape))
      local moved <close> = saved.device ~= start.device and saved:to(start.device) or nil
      start:set(moved or saved)
    end
    state[key] = start
    return start
  end
  add("steps", core.no_steps(list[1].array, #list))
  for _, each in ipairs(list) do
    local values = each.array.values or each.array
    local suffix = each.name ~= "" and "." .. each.name or ""
    local is_half = dtypes.is_half(values.dtype)
    for i, moment in ipairs(moments) do
      each.state[i] = add(moment .. suffix, values:zeros_like(is_half and "float32" or nil))
    end
    each.state[#moments + 1] = is_half and add("master" .. suffix, values:astype "float32") or nil
  end
  for key in next, given or {} do
    check.that(state[key], 0, "the state has '%s' too, so it is for other parameters or options",
      key)
  end
  return state
end

-- A `false` on the way stands for all that is beneath it.
---@param path any[]
---@return any
local function follow(value, path)
  for i = 1, #path do
    if type(value) ~= "table" then
      return value and nil
    end
    value = rawget(value, path[i])
  end
  return value
end

---@param value any
---@return string
local function describe(value)
  if not is_array(value) then
    return value == nil and "missing" or cuda.type(value) == "freed" and "freed"
      or "a " .. type(value)
  end
  return ("%s of shape %s on %s"):format(value.dtype, shapes.text(value.shape), value.device)
end

---@param layout cuda.ViewLayout
---@param model cuda.ViewLayout
---@return boolean
local function suits(layout, model)
  return layout == model or layout.shape_text == model.shape_text and layout.device == model.device
    and layout.has_rows == model.has_rows and layout.part
    and (layout.part == layout.dtype) == (model.part == model.dtype)
end

---Gives each parameter's gradient or false, once all have been checked. An array that has taken a
---parameter's place is updated from now on.
---@param list cuda.Parameter[]
---@return any[], cuda.ViewLayout[] layouts of those
function parameters.match(list, params, grads)
  local matched, given, is_taping = {}, {}, tape.is_any_open()
  for i, each in ipairs(list) do
    local path = each.paths[1]
    local array, g = follow(params, path), follow(grads, path)
    if not rawequal(array, each.array) or not dtype_of(array) then
      local layout = is_array(array) and layout_of(array)
      check.that(layout and suits(layout, each.layout) and layout.dtype == each.layout.dtype, 0,
        "the parameter%s has changed since the optimizer was made: it is %s",
        place(path), describe(array))
      check_parameter(array, path)
      each.array, each.layout = array, layout_of(array)
    end
    given[i] = dtype_of(g) and layout_of(g)
    if g ~= false and not (given[i] and suits(given[i], each.layout)) then
      check.that(false, 0, "the gradient%s is %s, but the parameter is %s; false freezes it",
        place(path), describe(g), describe(array))
    elseif is_taping and (tape.tracks(g) or tape.tracks(array)) then
      check.that(false, 0, "this call has no rule for a tracked value; %s", check.INSTEAD)
    end
    for other = 2, #each.paths do
      check.that(not follow(grads, each.paths[other]) == not g, 0,
        "one array is the parameter%s and%s, but only one has a gradient",
        place(path), place(each.paths[other]))
    end
    matched[i] = g
  end
  return matched, given
end

return parameters
