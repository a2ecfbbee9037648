-- All that parallel_for knows of Lua's opcodes. It turns them into fewer and plainer instructions.
local read_chunk = require "cuda.compiler.chunk"

local IS_55 = _VERSION == "Lua 5.5"

local ORDER = [[
  MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL
  GETTABUP GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF
  ADDI ADDK SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI
  ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR MMBIN MMBINI MMBINK
  UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI GEI TEST TESTSET
  CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP
  SETLIST CLOSURE VARARG VARARGPREP EXTRAARG]]
if IS_55 then
  ORDER = ORDER:gsub("SHRI SHLI", "SHLI SHRI"):gsub("VARARGPREP", "GETVARG ERRNNIL %0")
end

local opcodes = { NAMES = {} }
for name in ORDER:gmatch "%S+" do
  table.insert(opcodes.NAMES, name)
end

---An operand is a register's number, `{ constant = }` or `{ upvalue = }`. `to` is a register, and
---`target` and `otherwise` are places in the list of instructions.
---@class (private) cuda.Instruction
---@field op string
---@field line integer?
---@field [any] any

---The fields of one opcode, with `K` for its function's constants and `pc` for its own place.
---@alias cuda.Decoder fun(i: table): cuda.Instruction?, ...

---@type table<string, cuda.Decoder>
local decode = {}
opcodes.DECODERS = decode

local function constant(value)
  return { constant = value }
end

local function K(i, index)
  return constant(i.K[index])
end

local function RK(i)
  return i.k and K(i, i.C) or i.C
end

local function move(to, from)
  return { op = "move", to = to, from = from }
end

local function get(to, object, key)
  return { op = "get", to = to, object = object, key = key }
end

local function set(object, key, value)
  return { op = "set", object = object, key = key, value = value }
end

local function operate(i, name, left, right)
  return { op = "operate", to = i.A, name = name, left = left, right = right }
end

local function jump(target)
  return { op = "jump", target = target }
end

-- A test is followed by a jump, which is taken if the outcome is `k`.
local function branch(i, test)
  test.target, test.otherwise = i.pc + (i.k and 1 or 2), i.pc + (i.k and 2 or 1)
  return test
end

local function compare(i, name, left, right)
  return branch(i, { op = "compare", name = name, left = left, right = right })
end

-- A count of nil means all that the call before gave.
local function counted(field)
  return field > 0 and field - 1 or nil
end

local function call(i, results, is_tail)
  return { op = "call", base = i.A, arguments = counted(i.B), results = results, is_tail = is_tail }
end

local function give(first, count)
  return { op = "return", base = first, count = count }
end

function decode.MOVE(i) return move(i.A, i.B) end
function decode.LOADI(i) return move(i.A, constant(i.sBx)) end
function decode.LOADF(i) return move(i.A, constant(i.sBx + 0.0)) end
function decode.LOADK(i) return move(i.A, K(i, i.Bx)) end
function decode.LOADKX(i) return move(i.A, K(i, i.extra)) end
function decode.LOADFALSE(i) return move(i.A, constant(false)) end
function decode.LFALSESKIP(i) return move(i.A, constant(false)), jump(i.pc + 2) end
function decode.LOADTRUE(i) return move(i.A, constant(true)) end
function decode.LOADNIL(i) return { op = "clear", first = i.A, last = i.A + i.B } end
function decode.GETUPVAL(i) return move(i.A, { upvalue = i.B + 1 }) end

function decode.GETTABUP(i) return get(i.A, { upvalue = i.B + 1 }, K(i, i.C)) end
function decode.GETTABLE(i) return get(i.A, i.B, i.C) end
function decode.GETI(i) return get(i.A, i.B, constant(i.C)) end
function decode.GETFIELD(i) return get(i.A, i.B, K(i, i.C)) end
function decode.SETTABUP(i) return set({ upvalue = i.A + 1 }, K(i, i.B), RK(i)) end
function decode.SETTABLE(i) return set(i.A, i.B, RK(i)) end
function decode.SETI(i) return set(i.A, constant(i.B), RK(i)) end
function decode.SETFIELD(i) return set(i.A, K(i, i.B), RK(i)) end
function decode.SELF(i)
  local method = get(i.A, i.B, IS_55 and K(i, i.C) or RK(i))
  method.copy = i.A + 1
  return method
end

for name in ("ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR"):gmatch "%S+" do
  decode[name] = function(i) return operate(i, name:lower(), i.B, i.C) end
  if not name:find "^SH" then
    decode[name .. "K"] = function(i) return operate(i, name:lower(), i.B, K(i, i.C)) end
  end
end
for name in ("UNM BNOT NOT LEN"):gmatch "%S+" do
  decode[name] = function(i) return operate(i, name:lower(), i.B) end
end
function decode.ADDI(i) return operate(i, "add", i.B, constant(i.sC)) end
function decode.SHRI(i) return operate(i, "shr", i.B, constant(i.sC)) end
function decode.SHLI(i) return operate(i, "shl", constant(i.sC), i.B) end

function decode.JMP(i) return jump(i.pc + 1 + i.sJ) end
for name in ("EQ LT LE"):gmatch "%S+" do
  decode[name] = function(i) return compare(i, name:lower(), i.A, i.B) end
  decode[name .. "I"] = function(i) return compare(i, name:lower(), i.A, constant(i.sB)) end
end
function decode.EQK(i) return compare(i, "eq", i.A, K(i, i.B)) end
function decode.GTI(i) return compare(i, "lt", constant(i.sB), i.A) end
function decode.GEI(i) return compare(i, "le", constant(i.sB), i.A) end
function decode.TEST(i) return branch(i, { op = "test", from = i.A }) end
function decode.TESTSET(i)
  return branch(i, { op = "test", from = i.B, to = i.A, copies_if = i.k })
end

function decode.CALL(i) return call(i, counted(i.C)) end
function decode.TAILCALL(i) return call(i, nil, true) end -- a RETURN of them all follows
function decode.RETURN(i) return give(i.A, counted(i.B)) end
function decode.RETURN0() return give(0, 0) end
function decode.RETURN1(i) return give(i.A, 1) end

-- A loop's index, last index and step are in registers of our own, from -3 * base - 1 down. Each
-- turn begins by copying the index to the script's variable.
function decode.FORPREP(i)
  local index = -3 * i.A - 1
  return { op = "for", base = i.A, index = index, otherwise = i.pc + i.Bx + 2 },
    move(i.A + (IS_55 and 2 or 3), index)
end
function decode.FORLOOP(i)
  return { op = "next", index = -3 * i.A - 1, again = i.pc - i.Bx, otherwise = i.pc + 1 }
end

-- A generic loop begins with its iterator, state, control and closing value, of which Lua 5.5 swaps
-- the last two. It goes to its call, which is followed by the test for another turn.
local CONTROL, VARIABLES = IS_55 and 3 or 2, IS_55 and 3 or 4
function decode.TFORPREP(i)
  return { op = "for_in", closing = i.A + 3 }, move(i.A + CONTROL, i.A + 2), jump(i.pc + 1 + i.Bx)
end
function decode.TFORCALL(i)
  local base = i.A + VARIABLES
  return move(base + 2, i.A + CONTROL), move(base + 1, i.A + 1), move(base, i.A),
    { op = "call", base = base, arguments = 2, results = i.C }
end
function decode.TFORLOOP(i)
  return {
    op = "next_in", first = i.A + VARIABLES, control = i.A + CONTROL, target = i.pc + 1 - i.Bx,
    otherwise = i.pc + 1,
  }
end

-- Metamethods are never reached, and what would need closing is refused.
for name in ("MMBIN MMBINI MMBINK CLOSE EXTRAARG"):gmatch "%S+" do
  decode[name] = function() end
end

for names, complaint in pairs {
  SETUPVAL = "assigns to an upvalue; write to an array, or use cuda.atomic_add for a total",
  ["NEWTABLE SETLIST"] = "makes a table; use locals, or an array that is made outside",
  CONCAT = "makes a string; compute with numbers, and format them afterwards",
  TBC = "has a to-be-closed variable; use a plain local",
  CLOSURE = "makes a function; define it outside, and pass it what it needs",
  ["VARARG VARARGPREP GETVARG"] = "takes '...'; name the parameters",
  ERRNNIL = "declares a global; use a local",
} do
  for name in names:gmatch "%S+" do
    decode[name] = function() return { op = "refuse", complaint = complaint } end
  end
end

---@param prototype cuda.Prototype
---@param pc integer
---@return string name, table fields
function opcodes.fields(prototype, pc)
  local word = prototype.code[pc]
  local B, C, Bx = word >> 16 & 0xff, word >> 24, word >> 15
  return opcodes.NAMES[(word & 0x7f) + 1], {
    A = word >> 7 & 0xff, B = B, C = C, k = word >> 15 & 1 == 1, sB = B - 127, sC = C - 127,
    Bx = Bx, sBx = Bx - 0xffff, sJ = (word >> 7) - 0xffffff,
    extra = (prototype.code[pc + 1] or 0) >> 7, K = prototype.constants, pc = pc,
  }
end

local DAMAGED = { op = "refuse", complaint = "has damaged bytecode" }

---@class (private) cuda.Function
---@field parameters integer
---@field [integer] cuda.Instruction

---@param bytecode string
---@return cuda.Function
function opcodes.decode(bytecode)
  local prototype = read_chunk(bytecode)
  local list = { parameters = prototype.parameters } ---@type cuda.Function
  local places = {}
  for pc = 1, #prototype.code do
    local name, fields = opcodes.fields(prototype, pc)
    places[pc] = #list + 1
    for _, instruction in ipairs(name and { decode[name](fields) } or { DAMAGED }) do
      instruction.line, list[#list + 1] = prototype.lines[pc], instruction
    end
  end
  list[#list + 1] = DAMAGED
  local function place(pc, further)
    return pc and math.min((places[pc] or #list) + further, #list)
  end
  for _, instruction in ipairs(list) do
    instruction.target = place(instruction.target, 0) or place(instruction.again, 1)
    instruction.otherwise = place(instruction.otherwise, 0)
  end
  return list
end

return opcodes
