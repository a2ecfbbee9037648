-- The __constant__ and __device__ variables, and the types, of a kernel's source.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local Program = require "cuda.kernel.program"

local cuda, CODES = core.public, Program.CODES

local DTYPES = {}
for dtype in pairs(dtypes.facts) do
  DTYPES[CODES[dtype]] = dtype
end

---@return string symbol, integer bytes, cuda.Dtype? dtype of its elements, unless they are structs
local function find_variable(kernel, name)
  check.cpp_name(2, name, "a variable's name")
  local facts = ("&lc_numbers<lc_type_code<decltype(%s)>::lc_value, sizeof(%s)>"):format(name, name)
  local answers = core.notes(kernel).program:ask("&" .. name, facts)
  check.that(answers, 2, "the source has no __constant__ or __device__ variable '%s'",
    name:sub(1, 40))
  ---@cast answers -nil
  local code, bytes = table.unpack(Program.numbers_in(answers[2]))
  local is_pointer = code % CODES.lane >= CODES.pointer
  return answers[1], bytes, not is_pointer and DTYPES[code % CODES.const] or nil
end

define.composed(":set(k: kernel, name: string, value: dense|bytes)", function(kernel, name, value)
  local symbol, bytes, dtype = find_variable(kernel, name)
  if type(value) == "string" then
    value = cuda.frombytes(value, "uint8")
  else
    local own = dtypes.kind(value) == "complex" and dtypes.facts[value.dtype].native or value.dtype
    check.that(own == (dtype or own), 3, "%s expected, got %s", dtype, value.dtype)
  end
  check.that(value.nbytes <= bytes, 3, "'%s' has %d bytes, not %d", name, bytes, value.nbytes)
  core.copy_variable(kernel, symbol, value.device == "cpu" and value:to(cuda.device()) or value)
end)

define.composed(":get(k: kernel, name: string)", function(kernel, name)
  local symbol, bytes = find_variable(kernel, name)
  local copy = cuda.alloc(bytes, "uint8")
  core.copy_variable(kernel, symbol, copy, true)
  return copy:tobytes()
end)

define.composed(":sizeof(k: kernel, type: string)", function(kernel, type_name)
  check.cpp_name(2, type_name, "a type")
  local answers = core.notes(kernel).program:ask(("&lc_numbers<sizeof(%s)>"):format(type_name))
  check.that(answers, 2, "the source has no complete type '%s'", type_name:sub(1, 40))
  ---@cast answers -nil
  return Program.numbers_in(answers[1])[1]
end)
