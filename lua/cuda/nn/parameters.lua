-- An optimizer's view of its tables: the arrays that it updates, and their gradients.
local check = require "cuda.internal.check"
local core = require "cuda.core"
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

-- Views of one buffer overlap if they have more bytes than there are from the first to the last.
---@param list cuda.Parameter[]
local function check_apart(list)
  local spans = {}
  for i, each in ipairs(list) do
    local layout, buffer = layout_of(each.array)
    local width, first, last = dtypes.facts[layout.dtype].width, layout.offset, layout.offset
    for d, stride in ipairs(layout.strides) do
      local reach = stride * width * math.max(layout.shape[d] - 1, 0)
      first, last = first + math.min(reach, 0), last + math.max(reach, 0)
    end
    spans[i] = { each.paths[1], buffer, first, last + width, layout.size * width }
  end
  table.sort(spans, function(a, b)
    return a[2] < b[2] or a[2] == b[2] and a[3] < b[3]
  end)
  local run = {}
  for _, span in ipairs(spans) do
    local joins = span[2] == run[2] and span[3] < run[4]
    run = joins and { run[1], run[2], run[3], math.max(run[4], span[4]), run[5] + span[5] } or span
    check.that(run[5] <= run[4] - run[3], 0, "the parameters%s and%s share memory; to tie them, "
      .. "put one array in both places, and take its view where it is used",
      place(run[1]), place(span[1]))
  end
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
  check_apart(list)
  return list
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
  local shape = shapes.text(value.shape)
    .. (value.values and (" (%d items)"):format(#value.values) or "")
  return ("%s of shape %s on %s"):format(value.dtype, shape, value.device)
end

---@param layout cuda.ViewLayout
---@param model cuda.ViewLayout
---@return boolean
local function suits(layout, model)
  return layout == model or layout.shape_text == model.shape_text and layout.device == model.device
    and layout.has_rows == model.has_rows and layout.part
    and (layout.part == layout.dtype) == (model.part == model.dtype)
end

---For tables that have changed. An array that has taken a parameter's place is updated from now on.
---@param list cuda.Parameter[]
function parameters.renew(list, params)
  local now = parameters.list(params)
  for i = 1, math.max(#list, #now) do
    local old, new = list[i], now[i]
    local first = (not old or new and precedes(new, old)) and new or old
    check.that(old and new and old.name == new.name and #old.paths == #new.paths
      and suits(new.layout, old.layout) and new.layout.dtype == old.layout.dtype, 0,
      "the parameter%s has changed since the optimizer was made, in its shape, its dtype or the "
        .. "places that have it; make a new optimizer", place(first.paths[1]))
  end
  for i, each in ipairs(list) do
    each.array, each.layout, each.paths = now[i].array, now[i].layout, now[i].paths
  end
end

---@param each cuda.Parameter
---@param layout cuda.ViewLayout? of the gradient
local function check_gradient(each, g, layout, grads)
  local path, array = each.paths[1], each.array
  if not dtype_of(array) then
    check.that(false, 0, "the parameter%s has been freed", place(path))
  elseif g ~= false and not (layout and suits(layout, each.layout)) then
    check.that(false, 0, "the gradient%s is %s, but the parameter is %s; false freezes it",
      place(path), describe(g), describe(array))
  elseif tape.is_any_open() and (tape.tracks(g) or tape.tracks(array)) then
    check.that(false, 0, "this call has no rule for a tracked value; %s", check.INSTEAD)
  elseif g and each.layout.has_rows then
    core.check_rows(array, g)
  end
  for other = 2, #each.paths do
    check.that(not follow(grads, each.paths[other]) == not g, 0,
      "one array is the parameter%s and%s, but only one has a gradient",
      place(path), place(each.paths[other]))
  end
end

---Gives each parameter's gradient or false, once all have been checked.
---@param list cuda.Parameter[]
---@return any[], cuda.ViewLayout[] layouts of those
function parameters.match(list, grads)
  local matched, given, is_taping = {}, {}, tape.is_any_open()
  for i = 1, #list do
    local each = list[i]
    local paths, g = each.paths, follow(grads, each.paths[1])
    local layout = dtype_of(g) and layout_of(g) or false
    -- Nearly every gradient is dense and laid out as its parameter is.
    if layout ~= each.layout or layout.has_rows or paths[2] or is_taping
      or not dtype_of(each.array) then
      check_gradient(each, g, layout or nil, grads)
    end
    matched[i], given[i] = g, layout
  end
  return matched, given
end

return parameters
