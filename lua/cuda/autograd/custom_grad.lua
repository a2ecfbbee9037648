-- cuda.custom_grad and detach: where a script steps around the rules.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.autograd.numbers"
local shapes = require "cuda.internal.shapes"
local tables = require "cuda.internal.tables"
local tape = require "cuda.autograd.tape"

local cuda = core.public

local function detach(a)
  return dtypes.is_array(a) and a:copy() or a
end

define.composed("detach(a: operand)", detach)

define.rule("detach", function(a)
  a = numbers.operand(a)
  local copy = core.untracked(detach, a)
  return numbers.is(a) and core.mark_number(copy) or copy
end)

---An array among the arguments.
---@class (private) cuda.CustomInput
---@field path any[] its position, and then the keys
---@field is_number boolean?
---@field is_tracked boolean

---@param value any
---@return string
local function form_of(value)
  return cuda.type(value) == "array" and "shape " .. shapes.text(value.shape)
    or cuda.type(value) or type(value)
end

-- What `backward` gave for an input, which it may go on to overwrite.
---@param input cuda.CustomInput
---@param saved any the input
---@param given table
---@return any
local function gradient_for(input, saved, given)
  local g = given ---@type any
  for _, key in ipairs(input.path) do
    check.that(type(g) == "table" or g == nil, 0,
      "backward gave %s for argument %d, which is a table", form_of(g), input.path[1])
    g = g and rawget(g, key)
  end
  if g == nil then
    return nil
  end
  local array = (math.type(g) or dtypes.is_complex_value(g)) and cuda.full({}, g) or g
  check.that(dtypes.is_array(array) and shapes.same(array.shape, saved.shape), 0,
    "backward gave %s for argument %d%s, which has %s", form_of(g), input.path[1],
    tables.path_text(input.path, 2), form_of(saved))
  if cuda.type(saved) == "jagged" then
    core.check_rows(saved, array)
  end
  return tape.save(array, true)
end

---@param ... any
---@return any
local function only(...)
  check.that(select("#", ...) == 1 and dtypes.of(...), 0,
    "a function with a custom gradient gives one array or number")
  check.that(not tape.tracks(...), 0,
    "a function with a custom gradient used a tracked value that is not one of its arguments")
  return ...
end

-- The script gets references of its own, which it may keep or free.
---@param array any
---@param is_number boolean?
---@return any
local function lend(array, is_number)
  return is_number and numbers.settle(array) or tape.save(array, true)
end

---A call's arguments, without their arrays.
---@class (private) cuda.CustomCall
---@field arguments table with a token in the place of each
---@field place_of table<function, integer> by token
---@field inputs cuda.CustomInput[]

-- Each argument is gone through alone, since one array may be several, each with its gradient.
---@return cuda.CustomCall, any[]
local function take_apart(...)
  local call, arrays = { arguments = table.pack(...), place_of = {}, inputs = {} }, {}
  for position = 1, call.arguments.n do
    call.arguments[position] = tables.map(call.arguments[position], function(leaf, path)
      if not dtypes.is_array(leaf) then
        return leaf
      end
      local place = #arrays + 1
      local function token()
        return place
      end
      arrays[place], call.place_of[token], call.inputs[place] = leaf, place, {
        path = { position, table.unpack(path) },
        is_number = numbers.is(leaf), is_tracked = tape.tracks(leaf),
      }
      return token
    end)
  end
  return call, arrays
end

---@param call cuda.CustomCall
---@param arrays any[]
---@param convert fun(array: any, is_number: boolean?): any
---@return any ...
local function put_together(call, arrays, convert)
  local arguments = tables.map(call.arguments, function(leaf)
    local place = call.place_of[leaf]
    return place and convert(arrays[place], call.inputs[place].is_number) or leaf
  end)
  return table.unpack(arguments, 1, arguments.n)
end

---@param array any
---@param is_number boolean?
---@return any
local function as_constant(array, is_number)
  return is_number and tape.constant(array):item() or tape.tracks(array) and tape.constant(array)
    or array
end

define.plain("cuda.custom_grad(fn: callable, backward: callable)", function(fn, backward)
  return function(...)
    if not tape.is_any_open() then
      return only(fn(...))
    end
    local call, arrays = take_apart(...)
    local value = only(fn(put_together(call, arrays, as_constant)))
    local gives_number = dtypes.is_value(value)
    local result = gives_number and cuda.full({}, value) or value:copy()
    local joint = tape.link_all({ result }, arrays, function(gs, y, ...)
      local saved, pulled = { ... }, {}
      local given = {
        backward(lend(gs[1], gives_number), lend(y, gives_number), put_together(call, saved, lend)),
      }
      for i, input in ipairs(call.inputs) do
        pulled[i] = input.is_tracked and gradient_for(input, saved[i], given) or nil
      end
      return pulled
    end, result, table.unpack(arrays))
    if joint then
      joint.is_custom = true
    end
    return gives_number and (tape.tracks(result) and core.mark_number(result) or value) or result
  end
end)
