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

-- The script gets references of its own, which it may free.
---@param array any
---@param is_number boolean?
---@return any
local function lend(array, is_number)
  return is_number and numbers.settle(array) or tape.lend(array, true)
end

---A call's arguments, without their arrays.
---@class (private) cuda.CustomCall
---@field arguments table with a token in the place of each
---@field place_of table<function, integer> by token
---@field inputs cuda.CustomInput[]

-- One array may be in several places, each with a gradient.
---@return cuda.CustomCall, any[]
local function take_apart(...)
  local call, arrays = { place_of = {}, inputs = {} }, {}
  call.arguments = tables.map(table.pack(...), function(leaf, path)
    if not dtypes.is_array(leaf) then
      return leaf
    end
    local place = #arrays + 1
    local function token()
      return place
    end
    arrays[place], call.place_of[token] = leaf, place
    call.inputs[place] = {
      path = { table.unpack(path) }, is_number = numbers.is(leaf), is_tracked = tape.tracks(leaf),
    }
    return token
  end, { repeats = true })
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

local Closing = {}

function Closing:__close()
  for _, array in ipairs(self) do
    core.close(array)
  end
end

---@param backward function
---@param call cuda.CustomCall
---@param gives_number boolean
---@return fun(gs: any[], y: any, ...): any[]
local function pull_with(backward, call, gives_number)
  local function pull(g, y, saved, pulled)
    local given =
      { backward(lend(g, gives_number), lend(y, gives_number), put_together(call, saved, lend)) }
    for i, input in ipairs(call.inputs) do
      pulled[i] = input.is_tracked and gradient_for(input, saved[i], given) or nil
    end
  end
  return function(gs, y, ...)
    local pulled = {}
    cuda.scope(pull, gs[1], y, { ... }, pulled)
    return pulled
  end
end

define.plain("cuda.custom_grad(fn: callable, backward: callable)", function(fn, backward)
  return function(...)
    if not tape.is_any_open() then
      return only(fn(...))
    end
    local call, arrays = take_apart(...)
    local before <close> = setmetatable({}, Closing)
    for i, array in ipairs(arrays) do
      before[i] = tape.save(array, true)
    end
    local detached = {}
    local value = only(fn(put_together(call, arrays, function(array, is_number)
      local view = (is_number or tape.tracks(array)) and tape.lend(array, false) or nil
      detached[#detached + 1] = view
      return is_number and view:item() or view or array
    end)))
    local gives_number = dtypes.is_value(value)
    local result = gives_number and cuda.full({}, value) or value:copy()
    local joint = tape.link_all({ result }, before, pull_with(backward, call, gives_number), result,
      table.unpack(before))
    if joint then
      -- `backward` may have kept what `fn` got, so that goes with the saved values.
      joint.is_custom = true
      table.move(detached, 1, #detached, #joint + 1, joint)
    end
    if gives_number and not tape.tracks(result) then
      return value
    end
    return gives_number and core.mark_number(result) or result
  end
end)
