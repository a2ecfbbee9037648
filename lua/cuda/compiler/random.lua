-- `math.random`, as typed code. A draw is a function of the generator's state at the launch, the
-- place of the call among all the launch's, and how many draws that call has made.
local core = require "cuda.core"
local numbers = require "cuda.compiler.numbers"
local values = require "cuda.compiler.values"

local INT64 = core.parameter_codes().int64

local random = {}

---`prepare` fills the four slots at the start of each call, and every draw then writes `drawn`.
---@class (private) cuda.Generator
---@field words cuda.Slot[] as lc_loop_add_generator passes them
---@field addresses cuda.Slot[]
---@field seed cuda.Slot
---@field launch cuda.Slot
---@field call cuda.Slot
---@field drawn cuda.Slot

---@param inputs cuda.Inputs
---@return cuda.Generator
local function generator_of(inputs)
  if not inputs.generator then
    local function integer() return { kind = "I" } end
    inputs.generator = {
      words = { { kind = "B" }, integer(), integer(), integer(), integer() },
      addresses = { { kind = "P" } },
      seed = integer(), launch = integer(), call = integer(), drawn = integer(),
    }
    inputs:count(inputs.generator)
  end
  return inputs.generator
end

-- An integer from 0 to `span`, which is unsigned.
---@param code cuda.Code
---@param generator cuda.Generator
---@param span cuda.Slot
---@return cuda.Slot
local function draw_up_to(code, generator, span)
  local drawn = generator.drawn
  local result = code:emit("draw", generator.seed, generator.launch, generator.call, drawn, span)
  code:add { name = "iadd", result = drawn, drawn, code:number(1) }
  return result
end

---@param code cuda.Code
---@param arguments cuda.Known[]
---@return cuda.Slot low, cuda.Slot high
local function interval(code, arguments)
  local first = numbers.integer(code, arguments[1])
  if arguments[2] then
    return first, numbers.integer(code, arguments[2])
  elseif (first.constant or 0) ~= 0 then
    return code:number(1), first
  end
  local is_any = code:emit("ieq", first, code:number(0))
  return code:choose(is_any, code:number(math.mininteger), code:number(1)),
    code:choose(is_any, code:number(math.maxinteger), first)
end

-- A float has no more bits than it can hold, since rounding could make it 1.
---@type cuda.Builtin
function random.draw(code, arguments, inputs)
  if #arguments > 2 then
    code:refuse "gives math.random more than 2 arguments"
  elseif #arguments == 0 then
    local count = 1 << (code.single and 24 or 53)
    local bits = draw_up_to(code, generator_of(inputs), code:number(count - 1))
    return { values.of_slot(code:emit("mul", code:real(bits), code:number(1 / count))) }
  end
  local low, high = interval(code, arguments)
  code:check(code:emit("ile", low, high), "interval", low, high)
  local offset = draw_up_to(code, generator_of(inputs), code:emit("isub", high, low))
  return { values.of_slot(code:emit("iadd", low, offset)) }
end

---Puts the steps that fill the generator's slots before all others.
---@param code cuda.Code
---@param generator cuda.Generator
---@param indices cuda.Slot[] three
---@param rank integer how many of the last ones vary
function random.prepare(code, generator, indices, rank)
  local body, one = code.steps, code:number(1)
  local has_base, seed, launch, height, width = table.unpack(generator.words)
  code.steps = {}
  local function base(place)
    return code:emit("get_int", generator.addresses[1], code:number(place), code:number(8),
      code:number(INT64), has_base)
  end
  local call = code:emit("isub", indices[4 - rank], one)
  for axis = 5 - rank, 3 do
    call = code:emit("iadd", code:emit("imul", call, axis == 2 and height or width),
      code:emit("isub", indices[axis], one))
  end
  code:add { name = "iadd", result = generator.seed, seed, base(1) }
  code:add { name = "iadd", result = generator.launch, launch, base(2) }
  code:add { name = "move", result = generator.call, call }
  code:add { name = "move", result = generator.drawn, code:number(0) }
  table.move(body, 1, #body, #code.steps + 1, code.steps)
end

return random
