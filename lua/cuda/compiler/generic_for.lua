-- The generic `for` and `ipairs`, as typed code. Each turn calls the iterator like any function.
local Code = require "cuda.compiler.code"
local indexing = require "cuda.compiler.indexing"
local numbers = require "cuda.compiler.numbers"
local values = require "cuda.compiler.values"

local generic_for = {}

---@param walk cuda.Walk
---@param code cuda.Code
---@param i cuda.Instruction
function generic_for.start(walk, code, i)
  if walk:value(i.closing).truth ~= Code.FALSE then
    code:refuse "has a generic 'for' with a value to close; give it three values at most"
  end
end

---@param walk cuda.Walk
---@param code cuda.Code
---@param i cuda.Instruction
---@return true
function generic_for.next(walk, code, i)
  local first = walk:value(i.first)
  if walk:leave_unless(values.is_not_nil(code, first), i.otherwise) then
    return true
  end
  first = first.boolean == Code.FALSE and values.narrowed(first, true) or first
  walk.registers[i.first], walk.registers[i.control] = first, first
  return walk:go(i.target)
end

---@type cuda.Builtin
local function next_item(code, arguments, inputs)
  local index = code:emit("iadd", numbers.integer(code, arguments[2] or values.NIL), code:number(1))
  local key = values.of_slot(index)
  local item = indexing.get(inputs, arguments[1], values.of_slot(index), false)
  key.truth = values.is_not_nil(code, item)
  return { key, item }
end

local ITERATOR = { what = "a function", builtin = next_item }

---@type cuda.Builtin
function generic_for.ipairs(code, arguments)
  return { values.of(ITERATOR), arguments[1] or values.NIL, values.of_constant(code, 0) }
end

return generic_for
