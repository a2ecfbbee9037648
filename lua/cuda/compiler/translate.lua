-- From a Lua function to typed code, through the stages in this folder.
local Code = require "cuda.compiler.code"
local guards = require "cuda.compiler.guards"
local infer = require "cuda.compiler.infer"
local Inputs = require "cuda.compiler.inputs"
local random = require "cuda.compiler.random"
local tidy = require "cuda.compiler.optimize"

local MOST_STEPS = 10000

---@class (private) cuda.Translation
---@field steps cuda.Step[]
---@field inputs cuda.Inputs
---@field written table<cuda.Input, true>
---@field indices cuda.Slot[] three, of which the function gets the last
---@field words cuda.Slot[] of the arrays, the numbers, the lists and then the generator
---@field addresses cuda.Slot[]
---@field single boolean
---@field rank integer

local GROUPS = { array = 1, boolean = 2, integer = 2, float = 2, list = 3 }

-- In the order in which binding/kernel/parallel_for.c binds them.
---@param loop cuda.Translation
local function list_slots(loop)
  local function append(passed)
    table.move(passed.words, 1, #passed.words, #loop.words + 1, loop.words)
    table.move(passed.addresses, 1, #passed.addresses, #loop.addresses + 1, loop.addresses)
  end
  for group = 1, 3 do
    for _, input in ipairs(loop.inputs) do
      if GROUPS[input.kind] == group then
        append(input)
      end
    end
  end
  if loop.inputs.generator then
    append(loop.inputs.generator)
  end
end

---@return cuda.Translation
local function translate(fn, rank, single)
  local code = Code.new(single)
  local inputs, indices = Inputs.new(code, fn), { { kind = "I" }, { kind = "I" }, { kind = "I" } }
  local start = { chunk = inputs.root.chunk, line = inputs.root.instructions[1].line }
  code.place = start
  infer(inputs, { table.unpack(indices, 4 - rank) })
  guards(code)
  code.place = start
  if inputs.generator then
    random.prepare(code, inputs.generator, indices, rank)
  end
  local loop = {
    steps = tidy(code.steps), inputs = inputs, written = {}, indices = indices, words = {},
    addresses = {}, single = single, rank = rank,
  }
  for _, step in ipairs(loop.steps) do
    if step.name == "refuse" then
      error(step)
    end
    for source in pairs(step.sources or {}) do
      loop.written[source] = true
    end
  end
  if #loop.steps > MOST_STEPS then
    code:give_up(Code.TOO_LONG)
  end
  list_slots(loop)
  return loop
end

---@param fn function
---@param rank integer how many indices it gets
---@param single boolean
---@return cuda.Translation?, string? refusal
return function(fn, rank, single)
  local ok, result = pcall(translate, fn, rank, single)
  if ok then
    return result
  elseif type(result) ~= "table" then
    error(result, 0)
  end
  ---@cast result +cuda.Step, -cuda.Translation
  local place = result.place --[[@as cuda.Place]]
  return nil, ("%s:%s: the function %s"):format(place.chunk, place.line or "?", result.complaint)
end
