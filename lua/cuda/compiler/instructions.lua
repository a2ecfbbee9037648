-- The typed code of each instruction, given what is known of its registers.
local arrays = require "cuda.compiler.arrays"
local Code = require "cuda.compiler.code"
local generic_for = require "cuda.compiler.generic_for"
local indexing = require "cuda.compiler.indexing"
local numeric_for = require "cuda.compiler.numeric_for"
local operators = require "cuda.compiler.operators"
local values = require "cuda.compiler.values"

local NIL = values.NIL

---Each gives true if the next instruction does not follow it.
---@type table<string, fun(walk: cuda.Walk, code: cuda.Code, i: cuda.Instruction): boolean?>
local translate = {
  ["for"] = numeric_for.start, next = numeric_for.next,
  for_in = generic_for.start, next_in = generic_for.next,
}

function translate.refuse(_, code, i)
  code:refuse("%s", i.complaint)
end

function translate.move(walk, _, i)
  walk.registers[i.to] = walk:value(i.from)
end

function translate.clear(walk, _, i)
  for register = i.first, i.last do
    walk.registers[register] = NIL
  end
end

-- An array that has been used is not nil, and need not be checked again.
---@param walk cuda.Walk
local function note_use(walk, operand)
  local array = walk:value(operand)
  if math.type(operand) and array.truth ~= Code.TRUE and arrays.is_one(array) then
    walk.registers[operand] = values.narrowed(array, true)
  end
end

function translate.operate(walk, code, i)
  local left, right = walk:value(i.left), i.right and walk:value(i.right)
  local result = i.name == "len" and values.of_slot(indexing.length(walk.inputs, left))
    or operators.of[i.name](code, left, right)
  if i.name == "len" then
    note_use(walk, i.left)
  end
  walk.registers[i.to] = result
end

function translate.get(walk, code, i)
  local object, key = walk:value(i.object), walk:value(i.key)
  if not object.form and object.boolean ~= Code.FALSE then -- `w and w[i]`, for a w that is false
    values.demand(code, object, "array")
    return true
  end
  local item = indexing.get(walk.inputs, object, key, not math.type(i.key))
  note_use(walk, i.object)
  walk.registers[i.copy or i.to] = object
  walk.registers[i.to] = item
end

function translate.set(walk, code, i)
  arrays.write(code, walk:value(i.object), walk:value(i.key), walk:value(i.value))
end

function translate.jump(walk, _, i)
  return walk:go(i.target)
end

function translate.compare(walk, code, i)
  local holds = operators.of[i.name](code, walk:value(i.left), walk:value(i.right))
  return walk:leave_unless(holds.truth, i.otherwise, true) or walk:go(i.target)
end

function translate.test(walk, _, i)
  local value, registers = walk:value(i.from), walk.registers
  local old = i.to and registers[i.to]
  local function assume(truth)
    registers[i.to or i.from] = old
    registers[i.from] = values.narrowed(value, truth)
    if truth == i.copies_if then
      registers[i.to] = registers[i.from]
    end
  end
  assume(false)
  if walk:leave_unless(value.truth, i.otherwise, true) then
    return true
  end
  assume(true)
  return walk:go(i.target)
end

---@param walk cuda.Walk
---@param first integer
---@param count integer? by default, up to the last result of the call before
---@return cuda.Known[]
local function gather(walk, first, count)
  local list = {}
  for place = 1, count or (walk.top or first) - first do
    list[place] = walk:value(first + place - 1)
  end
  return list
end

function translate.call(walk, code, i)
  local callee, arguments = walk:value(i.base), gather(walk, i.base + 1, i.arguments)
  local input = type(callee.form) == "table" and callee.form or {}
  if not (input.builtin or input.instructions) then
    values.refuse(code, callee, "array", "calls %s")
  end
  values.demand(code, callee, "array")
  local results
  if input.builtin then
    results = input.builtin(code, arguments, walk.inputs)
  elseif i.is_tail then
    results = walk:inline(input, arguments, code.place.caller)
  else
    results = walk:inline(input, arguments, code.place)
  end
  if not results then
    return true
  end
  for place = 1, i.results or #results do
    walk.registers[i.base + place - 1] = results[place] or NIL
  end
  walk.top = i.base + #results
end

translate["return"] = function(walk, _, i)
  return walk:give(gather(walk, i.base, i.count))
end

return translate
