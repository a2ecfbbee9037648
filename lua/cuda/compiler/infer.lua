-- Infers types. It walks a function's blocks, writing their typed code, until what is known at the
-- start of each loop holds for every turn. Calls are inlined.
local Code = require "cuda.compiler.code"
local translate = require "cuda.compiler.instructions"
local values = require "cuda.compiler.values"

local DEEPEST_CALL, MOST_CALLS = 40, 2 ^ 38

---@alias cuda.Registers table<integer, cuda.Known>
---@alias cuda.Edge { step: cuda.Step, to: cuda.Block, registers: cuda.Registers }

---@class (private) cuda.Block
---@field start integer
---@field place integer? among its function's blocks
---@field is_loop boolean? something jumps back to it
---@field is_due boolean?
---@field before cuda.Block[] those that have led to it
---@field follows table<cuda.Block, true> the same
---@field registers cuda.Registers? at its start
---@field own table<string, cuda.Slot> the slots that each way in fills, by register, part and kind
---@field steps cuda.Step[]
---@field edges cuda.Edge[]
---@field label cuda.Step

---@class (private) cuda.Walk
---@field code cuda.Code
---@field inputs cuda.Inputs
---@field input cuda.Input the function
---@field arguments cuda.Known[]
---@field caller cuda.Walk?
---@field called_at cuda.Place?
---@field depth integer
---@field blocks table<integer, cuda.Block> by their start
---@field exit cuda.Block whose registers are the results
---@field block cuda.Block
---@field registers cuda.Registers
---@field top integer?
local Walk = {}
Walk.__index = Walk

---@param operand any
---@return cuda.Known
function Walk:value(operand)
  if math.type(operand) then
    return self.registers[operand] or values.NIL
  end
  return operand.upvalue and self.inputs:upvalue(self.input, operand.upvalue)
    or values.of_constant(self.code, operand.constant)
end

---@private
---@param step cuda.Step
---@param to cuda.Block
---@param registers cuda.Registers
function Walk:add_edge(step, to, registers)
  local copy = {}
  for register, value in pairs(registers) do
    copy[register] = value
    self.code:spend(1)
  end
  table.insert(self.block.edges, { step = self.code:add(step), to = to, registers = copy })
  if not to.follows[self.block] then
    to.follows[self.block], to.before[#to.before + 1] = true, self.block
  end
  to.is_due = true
end

---@param target integer
---@return true
function Walk:go(target)
  self:add_edge({ name = "jump" }, self.blocks[target], self.registers)
  return true
end

---@param condition cuda.Slot
---@param target integer
---@param is_choice boolean? the test is the script's own, and not that of a `for`
---@return boolean always_leaves
function Walk:leave_unless(condition, target, is_choice)
  if condition == Code.FALSE then
    return self:go(target)
  elseif condition ~= Code.TRUE then
    local is_guard = is_choice and condition.is_uniform
    self:add_edge({ name = "test", result = { kind = "B" }, is_guard = is_guard, condition },
      self.blocks[target], self.registers)
  end
  return false
end

---@param results cuda.Known[]
---@return true
function Walk:give(results)
  self:add_edge({ name = "jump" }, self.exit, results)
  return true
end

---@private
---@param block cuda.Block
---@return cuda.Registers[]
function Walk:ways_into(block)
  local ways = {}
  for _, earlier in ipairs(block.before) do
    for _, edge in ipairs(earlier.edges) do
      ways[#ways + 1] = edge.to == block and edge.registers or nil
    end
  end
  ways[#ways + 1] = block.is_loop and block.registers or nil -- so that types only ever widen
  if block == self.exit then
    table.sort(ways, function(a, b) return #a > #b end)
  end
  return ways
end

-- A register that some way in has not set is dead, but a result that some way lacks is nil.
---@private
---@param block cuda.Block
---@return boolean changed
function Walk:merge_into(block)
  local ways, old, merged = self:ways_into(block), block.registers, {}
  for register, first in pairs(ways[1] or {}) do
    local list, is_one = {}, not block.is_loop
    for _, registers in ipairs(ways) do
      local value = registers[register] or block == self.exit and values.NIL or nil
      list[#list + 1], is_one = value, is_one and value == first
    end
    self.code:spend(#ways)
    local function own(part, kind)
      local key = register .. " " .. part .. kind
      block.own[key] = block.own[key] or { kind = kind, block = block }
      return block.own[key]
    end
    merged[register] =
      is_one and first or #list == #ways and values.merge(self.code, list, own) or nil
    if block.is_loop and old and old[register] and merged[register] then
      values.widen(old[register], merged[register])
    end
  end
  block.registers = merged
  for register, value in pairs(block.is_loop and old or {}) do
    if not (merged[register] and values.is_settled(value, merged[register])) then
      return true
    end
  end
  return not (block.is_loop and old)
end

---@private
---@param block cuda.Block
function Walk:run_through(block)
  local code, instructions = self.code, self.input.instructions
  for place = block.start, #instructions do
    if place > block.start and self.blocks[place] then
      return self:go(place)
    end
    local instruction = instructions[place]
    code.place = { chunk = self.input.chunk, line = instruction.line, caller = self.called_at }
    code:spend(4)
    if translate[instruction.op](self, code, instruction) then
      return
    end
  end
end

-- A refusal stays in the code as a step, and counts only if it is still there at the end.
---@private
---@param block cuda.Block
function Walk:visit(block)
  block.steps, block.edges = {}, {}
  self.block, self.registers, self.code.steps = block, {}, block.steps
  for register, value in pairs(block.registers) do
    self.registers[register] = value
  end
  local ok, refusal = pcall(self.run_through, self, block)
  if not ok and (type(refusal) ~= "table" or refusal.is_final) then
    error(refusal, 0)
  end
  block.steps[#block.steps + 1] = not ok and refusal --[[@as cuda.Step]] or nil
end

-- The moves are as if all at once, so a slot that is itself written is read through a copy.
---@private
---@param edge cuda.Edge
function Walk:add_moves(edge)
  local code, moves = self.code, {}
  for register, merged in pairs(edge.to.registers or {}) do
    for part, kind in values.parts(merged) do
      local slot, given = merged[part],
        values.part(code, edge.registers[register] or values.NIL, merged.form, part, kind)
      if slot.block == edge.to and given ~= slot then
        given = kind == "R" and code:real(given) or given
        given = given.block == edge.to
          and code:add({ name = "move", result = { kind = kind }, given }).result or given
        moves[#moves + 1] = { name = "move", result = slot, given, order = register .. " " .. part }
      end
    end
  end
  table.sort(moves, function(a, b) return a.order < b.order end)
  for _, move in ipairs(moves) do
    code:add(move)
  end
  code:add { name = "jump", target = edge.to.label }
end

---@private
---@param blocks cuda.Block[]
function Walk:write_out(blocks)
  local code = self.code
  for _, block in ipairs(blocks) do
    local ways_out = {}
    for _, edge in ipairs(block.edges) do
      edge.step.target = { name = "label" }
      table.insert(ways_out, edge.step.name == "jump" and 1 or #ways_out + 1, edge)
    end
    code:add(block.label)
    table.move(block.steps, 1, #block.steps, #code.steps + 1, code.steps)
    code:spend(#block.steps)
    for _, edge in ipairs(ways_out) do
      code.place = edge.step.place
      code:add(edge.step.target)
      self:add_moves(edge)
    end
  end
end

---@param start integer
---@return cuda.Block
local function new_block(start)
  return {
    start = start, before = {}, follows = {}, own = {}, steps = {}, edges = {},
    label = { name = "label" },
  }
end

---@param instructions cuda.Function
---@return table<integer, cuda.Block> by_start, cuda.Block[] in_order
local function find_blocks(instructions)
  local by_start, in_order = { new_block(1) }, {}
  for place, instruction in ipairs(instructions) do
    for _, target in pairs { instruction.target, instruction.otherwise } do
      by_start[target] = by_start[target] or new_block(target)
      by_start[target].is_loop = by_start[target].is_loop or target <= place
    end
  end
  for start = 1, #instructions do
    in_order[#in_order + 1] = by_start[start]
  end
  return by_start, in_order
end

-- The earliest block that is due goes first, so a loop settles before what follows it is walked.
---@private
---@param blocks cuda.Block[]
function Walk:settle(blocks)
  local place = 1
  while place <= #blocks do
    local block = blocks[place]
    local is_due = block.is_due
    block.is_due, place = false, place + 1
    self.code:spend(1)
    if is_due and self:merge_into(block) then
      self:visit(block)
      for _, edge in ipairs(block.edges) do
        place = math.min(place, edge.to.place or place)
      end
    end
  end
end

-- A function that is handed others, like `apply(f, x)`, may be reached again without recursion.
---@param these cuda.Known[]
---@param those cuda.Known[]
---@return boolean
local function are_same_functions(these, those)
  for place, this in ipairs(these) do
    local that = those[place] or values.NIL
    if type(this.form) == "table" and type(that.form) == "table"
      and this.form.value ~= that.form.value then
      return false
    end
  end
  return true
end

---Adds the typed code of a call.
---@param input cuda.Input
---@param arguments cuda.Known[]
---@param called_at cuda.Place? the call that it returns to
---@return cuda.Known[]? results nil if it never returns
function Walk:inline(input, arguments, called_at)
  local code, caller = self.code, self
  while caller and caller.input do
    if caller.input.value == input.value and are_same_functions(caller.arguments, arguments) then
      code:refuse "calls itself; write a loop"
    end
    caller = caller.caller
  end
  if self.depth == DEEPEST_CALL then
    code:give_up(("nests its calls more than %d deep"):format(DEEPEST_CALL))
  end
  local by_start, blocks = find_blocks(input.instructions)
  local entry, steps, place = new_block(0), code.steps, code.place
  local walk = setmetatable({
    code = code, inputs = self.inputs, input = input, caller = self, depth = self.depth + 1,
    arguments = arguments, blocks = by_start, exit = new_block(0), block = entry, registers = {},
    called_at = called_at,
  }, Walk)
  for register = 0, input.instructions.parameters - 1 do
    walk.registers[register] = arguments[register + 1] or values.NIL
  end
  for order, block in ipairs(blocks) do
    block.place = order
  end
  code.steps = entry.steps
  walk:go(1)
  walk:settle(blocks)
  local returns = walk:ways_into(walk.exit)[1]
  walk:merge_into(walk.exit)
  code.steps = steps
  walk:write_out(table.move(blocks, 1, #blocks, 2, { entry }))
  code.place = place
  code:add(walk.exit.label)
  return returns and walk.exit.registers
end

---Leaves the steps of one call of the function in `inputs.code`.
---@param inputs cuda.Inputs
---@param indices cuda.Slot[]
return function(inputs, indices)
  local arguments = {}
  for i, slot in ipairs(indices) do
    arguments[i] = values.bounded(inputs.code, values.of_slot(slot), 1, MOST_CALLS)
  end
  local outermost = setmetatable({ code = inputs.code, inputs = inputs, depth = 0 }, Walk)
  outermost:inline(inputs.root, arguments)
  inputs.code:add { name = "stop" }
end
