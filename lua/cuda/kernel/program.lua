-- A user's source and flags, and what the compiler can tell about them.
local core = require "cuda.core"
local log = require "cuda.kernel.log"
local ptx = require "cuda.kernel.ptx"

local CODES = core.parameter_codes()
local SCALARS = {
  { "bool", "bool" }, { "float", "float32" }, { "double", "float64" },
  { "__half", "float16" }, { "__nv_bfloat16", "bfloat16" },
  { "signed char", "int8" }, { "short", "int16" }, { "int", "int32" },
  { "long", "int64" }, { "long long", "int64" },
  { "unsigned char", "uint8" }, { "unsigned short", "uint16" }, { "unsigned", "uint32" },
  { "unsigned long", "uint64" }, { "unsigned long long", "uint64" },
}

-- Nobody would see the warnings, which can push the errors out of the log.
local HOST_NAMES = "--pre-include=cuda/jit/include/host_names.cuh"
local SIGNATURE_FLAGS = { "--pre-include=cuda/jit/include/signature.cuh", "-DLC_SCALARS=", "-w" }
for _, scalar in ipairs(SCALARS) do
  SIGNATURE_FLAGS[2] =
    ("%s LC_SCALAR(%s,%d)"):format(SIGNATURE_FLAGS[2], scalar[1], CODES[scalar[2]])
end
for _, name in ipairs { "void", "struct", "const", "pointer", "lane" } do
  table.insert(SIGNATURE_FLAGS, ("-DLC_%s=%d"):format(name:upper(), CODES[name]))
end

local REMEDIES = {
  ['"register" storage class'] = "-Dregister=",
  ["128%-bit integer type is only supported"] = "--device-int128",
  ['overloaded function "m[ai][xn]" matches'] = HOST_NAMES,
}

---@class (private) cuda.Program
---@field text string
---@field flags string[] ours first
---@field answers table<string, string[]>
local Program = {}
Program.__index = Program

---@param text string
---@param flags string[]
---@return cuda.Program
function Program.new(text, flags)
  local all = table.move(SIGNATURE_FLAGS, 1, #SIGNATURE_FLAGS, 1, {})
  table.move(flags, 1, #flags, #all + 1, all)
  return setmetatable({ text = text:gsub("^\u{FEFF}", ""), flags = all, answers = {} }, Program)
end

---@private
---@param flag string
---@return boolean is_new
function Program:add_flag(flag)
  for _, known in ipairs(self.flags) do
    if known == flag then
      return false
    end
  end
  table.insert(self.flags, 1, flag)
  return true
end

-- Makes up for what nvcc would have taken, one way at a time, and only where the source fails
-- without it. So a source that compiles as it is always means the same.
---@private
---@param message string
---@return boolean changed
function Program:mend(message)
  local changed = false
  for name in message:gmatch 'redeclaration of type name "([%w_]+)" %([^)]* of cuda/' do
    changed = self:add_flag("-DLC_OWN_" .. name) or changed
  end
  for complaint, flag in pairs(REMEDIES) do
    changed = message:find(complaint) and self:add_flag(flag) or changed
  end
  if not changed and message:find "unrecognized token" and self.text:find "\u{A0}" then
    self.text, changed = self.text:gsub("\u{A0}", " "), true -- as web pages indent
  end
  local lacks_name = message:find '" is undefined' or message:find 'namespace "std" has no member'
  changed = changed or lacks_name and self:add_flag(HOST_NAMES) or false
  local only_constexpr = nil
  for _, code in log.host_code(message) do
    only_constexpr = only_constexpr ~= false and code:find "constexpr" ~= nil
  end
  return changed or only_constexpr and self:add_flag "--device-as-default-execution-space" or false
end

---@class (private) cuda.Build
---@field module any a userdata, which can be closed
---@field symbols string[] one for each name that was asked for
---@field kernels { symbol: string, name: string }[] all that the source has, in its order
---@field grid_syncs table<string, true> the symbols of those that synchronise their grid

-- "void space::scale<float>(float*)" is the kernel space::scale<float>.
---@param declaration string
---@return string
local function name_in(declaration)
  return (declaration:gsub("%(anonymous namespace%)::", ""):gsub("^void ", ""):gsub("%b()$", ""))
end

---@param names string[] addresses, in C++
---@return cuda.Build?, string? message
function Program:build(names)
  local module, lines = core.compile(self.text, self.flags, names)
  while not module and self:mend(lines) do
    module, lines = core.compile(self.text, self.flags, names)
  end
  if not module then
    return nil, log.explain(lines)
  end
  local symbols, kernels, list, assembly = {}, {}, lines:match "^(.-)\f(.*)"
  for symbol, declaration in list:gmatch "(%S+) ?([^\n]*)\n" do
    local name = name_in(declaration)
    if #symbols < #names then
      symbols[#symbols + 1] = symbol
    elseif not (name:find "^lc_signature<" or name:find "^lc_numbers<" or name:find "^cub::") then
      kernels[#kernels + 1] = { symbol = symbol, name = name }
    end
  end
  return {
    module = module, symbols = symbols, kernels = kernels, grid_syncs = ptx.grid_syncs(assembly),
  }
end

---The symbols alone, which are asked for only once.
---@param ... string
---@return string[]?, string? message
function Program:ask(...)
  local key = table.concat({ ... }, "\n")
  if not self.answers[key] then
    -- A wrong name is no reason to mend the source, which others may have been compiled from.
    local copy = { text = self.text, flags = table.move(self.flags, 1, #self.flags, 1, {}) }
    local build, message = setmetatable(copy, Program):build { ... }
    if not build then
      return nil, message
    end
    core.close(build.module)
    self.answers[key] = build.symbols
  end
  return self.answers[key]
end

---In a mangled name, an int is "Li", its digits and "E".
---@param symbol string
---@return integer[]
function Program.numbers_in(symbol)
  local numbers = {}
  for digits in symbol:gmatch "Li(%d+)E" do
    numbers[#numbers + 1] = tonumber(digits)
  end
  return numbers
end

Program.CODES = CODES

return Program
