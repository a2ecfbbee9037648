-- What a function reaches through upvalues and fields. Each launch reads these again, by the same
-- paths, so a translation depends only on their types.
local arrays = require "cuda.compiler.arrays"
local builtins = require "cuda.compiler.builtins"
local Code = require "cuda.compiler.code"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local opcodes = require "cuda.compiler.opcodes"
local values = require "cuda.compiler.values"

local LIST = {} -- the key of a table's child that stands for all its items
local MOST_INPUTS, MOST_WORDS, MOST_ADDRESSES = 2000, 400, 63

---@class (private) cuda.Input
---@field place integer from 0, which is the function itself
---@field from cuda.Input?
---@field upvalue integer? or else it is the field `key`, or a table as a list
---@field key any
---@field kind string one of INPUT_KINDS
---@field value any
---@field known cuda.Known
---@field children table<any, cuda.Input>
---@field words cuda.Slot[]
---@field addresses cuda.Slot[]
---@field [any] any

---@class (private) cuda.Inputs
---@field code cuda.Code
---@field root cuda.Input
---@field words integer
---@field addresses integer
---@field generator cuda.Generator? if the function draws
---@field decoded table<string, cuda.Function>
---@field [integer] cuda.Input
local Inputs = {}
Inputs.__index = Inputs

---@param list cuda.Slot[]
---@param kind string
---@return cuda.Slot
local function new_slot(list, kind)
  list[#list + 1] = { kind = kind, is_uniform = kind ~= "P" }
  return list[#list]
end

---@private
---@param input cuda.Input
---@return cuda.Known
function Inputs:of_array(input)
  local array, words = input.value, input.words
  local is_jagged = core.public.type(array) == "jagged"
  if core.node_of(array) then
    self.code:refuse("uses a tracked value (%s); " .. check.INSTEAD, input.name)
  elseif array.ndim == 0 or dtypes.kind(array) == "complex" then
    self.code:refuse(array.ndim == 0
      and "uses an array of shape {} (%s); reshape(1) it, and read [1]"
      or "uses a complex array (%s); use its real() and imag(), made outside", input.name)
  end
  input.layout = arrays.layout(array.dtype, array.ndim, is_jagged)
  local known = values.of(input.layout, new_slot(input.addresses, "P"))
  for _ = is_jagged and 2 or 1, 2 * array.ndim do
    known[#known + 1] = new_slot(words, "I")
  end
  if is_jagged then
    known[3] = new_slot(input.addresses, "P")
  end
  known.sources = { [input] = true }
  return known
end

-- What to write in place of a function in C: by the function, or by the library that has it.
local ADVICE = {
  { "write the values to an array, and print that afterwards", print, warn, tostring, io, string },
  { "call cuda.randomseed before the launch", math.randomseed },
  { "go through a list with ipairs, or 'for i = 1, #a'", pairs, next },
  { "call the function itself, since a failure ends the whole call", pcall, xpcall },
  { "test for nil with '== nil', and for a whole number with math.tointeger", type, math.type },
  { "use operators and math's functions on single values, or call it outside", core.public },
}

---@param fn function
---@return string
local function advice_on(fn)
  for _, row in ipairs(ADVICE) do
    for _, entry in pairs(row) do
      for _, member in next, type(entry) == "table" and entry or { entry } do
        if member == fn then
          return row[1]
        end
      end
    end
  end
  return "it can call Lua functions, assert, error, ipairs, the atomics and math's numeric ones"
end

---@private
---@param input cuda.Input
---@return string kind, cuda.Known
function Inputs:of_function(input)
  input.what, input.builtin = "a function", builtins[input.value]
  input.fingerprint, input.chunk = core.fingerprint(input.value)
  if input.fingerprint then
    input.instructions =
      self.decoded[input.fingerprint] or opcodes.decode(core.bytecode(input.value))
    self.decoded[input.fingerprint] = input.instructions
  elseif not input.builtin then
    self.code:refuse("uses %s, which is written in C; %s", input.name, advice_on(input.value))
  end
  return input.builtin and "builtin" or "closure", values.of(input)
end

local SLOT_KINDS = { boolean = "B", integer = "I", float = "R" }

---@private
---@param input cuda.Input
---@return string kind, cuda.Known
function Inputs:classify(input)
  local value = input.value
  local kind = math.type(value) or type(value)
  if input.number_types then
    input.what = "a list"
    return "list", values.of(input, new_slot(input.addresses, "P"), new_slot(input.words, "I"))
  elseif SLOT_KINDS[kind] then
    return kind, values.of_slot(new_slot(input.words, SLOT_KINDS[kind]))
  elseif kind == "nil" then
    return kind, { truth = Code.FALSE, boolean = Code.FALSE }
  elseif kind == "table" then
    input.what = "a table"
    return kind, values.of(input)
  elseif kind == "function" then
    return self:of_function(input)
  elseif not dtypes.is_array(value) then
    kind = core.public.type(value) or kind
    self.code:refuse(
      "uses %s (%s); it takes arrays, numbers, booleans, tables of them and functions",
      kind == "freed" and "something that was freed" or "a " .. kind, input.name)
  end
  return "array", self:of_array(input)
end

---Counts what a launch has to pass.
---@param passed { words: cuda.Slot[], addresses: cuda.Slot[] }
function Inputs:count(passed)
  self.words, self.addresses = self.words + #passed.words, self.addresses + #passed.addresses
  if #self > MOST_INPUTS or self.words > MOST_WORDS or self.addresses > MOST_ADDRESSES then
    self.code:give_up "reaches too many arrays and numbers; gather some in one array"
  end
end

---@private
---@param input table
---@return cuda.Input
function Inputs:add(input)
  input.place, input.children, input.words, input.addresses = #self + 1, {}, {}, {}
  input.kind, input.known = self:classify(input)
  input.known.name, self[#self + 1] = input.name, input
  self:count(input)
  return input
end

---@param code cuda.Code
---@param fn function
---@return cuda.Inputs
function Inputs.new(code, fn)
  local inputs = setmetatable({ code = code, words = 0, addresses = 0, decoded = {} }, Inputs)
  inputs.root = { place = 0, value = fn, children = {} } --[[@as table]]
  inputs:of_function(inputs.root)
  return inputs
end

---@param from cuda.Input
---@param index integer
---@return cuda.Known
function Inputs:upvalue(from, index)
  if not from.children[index] then
    local value, name = core.upvalue(from.value, index)
    if not name then
      self.code:refuse "has damaged bytecode"
    end
    name = name:find "^[%a_]" and name or "an upvalue"
    from.children[index] = self:add { from = from, upvalue = index, value = value, name = name }
  end
  return from.children[index].known
end

---@param from cuda.Input
---@param key any
---@return cuda.Known
function Inputs:field(from, key)
  if not from.children[key] then
    local found, value = pcall(function() return from.value[key] end)
    local name =
      type(key) == "string" and ("%s.%s"):format(from.name, key:sub(1, 40)):gsub("^_ENV%.", "")
      or ("%s[%s]"):format(from.name, key)
    if not found then
      self.code:refuse("reads %s, whose __index fails: %s", name, type(value) == "string" and value)
    end
    from.children[key] = self:add { from = from, key = key, value = value, name = name }
  end
  return from.children[key].known
end

---A table as a list of numbers, whose slots are the address and the length of a launch's copy.
---@param from cuda.Input
---@return cuda.Known? list, string? flaw which goes on from "it"
function Inputs:list(from)
  if not (from.children[LIST] or from.flaw) then
    local types, flaw = core.number_types(from.value)
    from.flaw = not types and flaw or nil
    from.children[LIST] = types and self:add { from = from, number_types = types, name = from.name }
  end
  return from.children[LIST] and from.children[LIST].known, from.flaw
end

return Inputs
