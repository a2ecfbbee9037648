-- Reads what string.dump makes of a function, in the formats of Lua 5.4 and 5.5.

local IS_55 = _VERSION == "Lua 5.5"
local HEADER_BYTES = IS_55 and 41 or 32
local FALSE, TRUE, INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 1, 17, 3, 19, 4, 20
local ABSOLUTE_LINE = -128

---@class (private) cuda.Prototype
---@field parameters integer
---@field code integer[]
---@field constants table<integer, any> from 0
---@field lines table<integer, integer> for each instruction, unless the chunk is stripped

---@class (private) cuda.ChunkReader
---@field bytes string
---@field at integer
---@field strings string[]
local Reader = {}
Reader.__index = Reader

---@param format string
---@return any
function Reader:take(format)
  local value
  value, self.at = string.unpack(format, self.bytes, self.at)
  return value
end

-- Seven bits to a byte. The eighth marks the last byte in 5.4, and all others in 5.5.
---@return integer
function Reader:count()
  local count = 0
  repeat
    local byte = self:take "B"
    count = count << 7 | byte & 0x7f
  until (byte >= 0x80) ~= IS_55
  return count
end

function Reader:align()
  self.at = IS_55 and (self.at + 2) // 4 * 4 + 1 or self.at
end

-- 5.5 writes a string once, with its final zero, and then refers to it.
---@return string?
function Reader:string()
  local size = self:count()
  if size == 0 then
    return IS_55 and self.strings[self:count()] or nil
  end
  local text = self.bytes:sub(self.at, self.at + size - 2)
  self.at, self.strings[#self.strings + 1] = self.at + (IS_55 and size or size - 1), text
  return text
end

---@return any
function Reader:constant()
  local tag = self:take "B"
  if tag == INTEGER and IS_55 then
    local folded = self:count()
    return folded >> 1 ~ -(folded & 1)
  elseif tag == INTEGER or tag == FLOAT then
    return self:take(tag == FLOAT and "n" or "j")
  elseif tag == SHORT_STRING or tag == LONG_STRING then
    return self:string()
  elseif tag == FALSE or tag == TRUE then
    return tag == TRUE
  end
end

---@param line integer where the function is defined
---@return integer[]
function Reader:lines(line)
  local lines, absolute = {}, {}
  for pc = 1, self:count() do
    lines[pc] = self:take "b"
  end
  for _ = 1, self:count() do
    self:align()
    local pc = IS_55 and self:take "i" or self:count()
    absolute[pc + 1] = IS_55 and self:take "i" or self:count()
  end
  for pc, step in ipairs(lines) do
    line = step == ABSOLUTE_LINE and absolute[pc] or line + step
    lines[pc] = line
  end
  return lines
end

function Reader:skip_names()
  for _ = 1, self:count() do -- locals, and where each lives
    self:string()
    self:count()
    self:count()
  end
  for _ = 1, self:count() do -- upvalues
    self:string()
  end
end

---@return cuda.Prototype
function Reader:prototype()
  if not IS_55 then
    self:string()
  end
  local first_line, _ = self:count(), self:count()
  local prototype = { parameters = self:take "Bxx", code = {}, constants = {} }
  for pc = 1, self:count() do
    self:align()
    prototype.code[pc] = self:take "I4"
  end
  for k = 0, self:count() - 1 do
    prototype.constants[k] = self:constant()
  end
  local upvalues = self:count()
  self.at = self.at + 3 * upvalues
  for _ = 1, self:count() do
    self:prototype()
  end
  if IS_55 then
    self:string()
  end
  prototype.lines = self:lines(first_line)
  self:skip_names()
  return prototype
end

---@param bytecode string
---@return cuda.Prototype
return function(bytecode)
  return setmetatable({ bytes = bytecode, at = HEADER_BYTES + 1, strings = {} }, Reader):prototype()
end
