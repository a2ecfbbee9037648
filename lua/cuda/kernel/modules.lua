-- cuda.kernel and cuda.module.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local Program = require "cuda.kernel.program"
local text = require "cuda.kernel.text"

local MOST_FLAGS = 64

core.public.null = core.null_pointer()

---@param slot integer that of the flags
---@return cuda.Program
local function program_of(source, slot, given)
  local flags = check.list(slot, given or {})
  check.that(#flags <= MOST_FLAGS, slot, "more than %d flags", MOST_FLAGS)
  for _, flag in ipairs(flags) do
    check.value(slot, flag, "string")
  end
  return Program.new(source, flags)
end

---@generic T
---@param result T?
---@param message string?
---@return T
local function sound(result, message)
  check.that(result, 0, "%s", message)
  return result
end

---@param name string
---@return string address, string signature
local function questions(name)
  return "&" .. name, ("&lc_signature<decltype(lc_codes_of(&%s))>"):format(name)
end

---@param program cuda.Program
---@param grid_syncs table<string, true>
---@return userdata
local function new_kernel(program, module, grid_syncs, name, symbol, signature)
  local kernel =
    core.new_kernel(module, name, symbol, Program.numbers_in(signature), grid_syncs[symbol])
  local notes = text.parameters(program.text, name) --[[@as table]]
  notes.program = program
  core.notes(kernel, notes)
  return kernel
end

---@param program cuda.Program
---@param name string
---@return userdata?, string? message
local function compile_one(program, name)
  local build, message = program:build { questions(name) }
  if not build then
    return nil, message
  end
  local module <close> = build.module
  return new_kernel(program, module, build.grid_syncs, name, table.unpack(build.symbols))
end

---@param program cuda.Program
---@return string[]
local function kernel_names(program)
  local build, names = sound(program:build {}), {}
  core.close(build.module)
  for i, kernel in ipairs(build.kernels) do
    names[i] = kernel.name
  end
  return names
end

---@param names string[]
---@return string
local function listed(names)
  return names[1] and "it has " .. table.concat(names, ", ", 1, math.min(#names, 40))
    or "it has none"
end

-- Where the text shows just one kernel, and that compiles, nobody need ask for a list.
---@param program cuda.Program
---@return userdata
local function only_kernel(program)
  local guesses = text.kernels(program.text)
  local kernel, message = nil, nil
  if #guesses == 1 then
    kernel, message = compile_one(program, guesses[1])
  end
  local names = kernel and guesses or kernel_names(program)
  if not names[1] and guesses[1] and program.text:find "template" then
    check.that(false, 2, 'name the kernel with its template arguments, as in "%s<float>"',
      guesses[1])
  end
  check.that(names[1], 1, "there is no __global__ function")
  check.that(names[1] ~= names[2], 1, "'%s' is overloaded; give each its own name", names[1])
  check.that(not names[2], 2, "name one of %s", table.concat(names, ", "))
  if not kernel and not (message and names[1] == guesses[1]) then
    kernel, message = compile_one(program, names[1])
  end
  return sound(kernel, message)
end

local KERNEL = "cuda.kernel(source: string, name?: string, {flags: table})"

define.composed(KERNEL, function(source, name, flags)
  local program = program_of(source, 3, flags)
  if name == nil then
    return only_kernel(program)
  end
  check.cpp_name(2, name, "a kernel's name")
  local may_exist = source:find(name:match "^[%w_]+", 1, true) or source:find "#" -- by a macro
  check.that(may_exist, 2, "the source has no '%s'", name:sub(1, 40))
  local kernel, message = compile_one(program, name)
  if message and message:find "__nv_name_map" then
    local hint = source:find "template" and '; name a template with its arguments, as in "k<float>"'
    check.that(false, 2, "'%s' names no one kernel of the source; %s%s\n%s", name:sub(1, 40),
      listed(kernel_names(program)), hint or "", message)
  end
  return sound(kernel, message)
end)

-- An overloaded name has no one address, so it is left to fail when it is asked for.
define.composed("cuda.module(source: string, {flags: table})", function(source, flags)
  local program = program_of(source, 2, flags)
  local names, counts, asked, places = kernel_names(program), {}, {}, {}
  for _, name in ipairs(names) do
    counts[name] = (counts[name] or 0) + 1
  end
  for _, name in ipairs(names) do
    if counts[name] == 1 then
      places[name] = #asked + 1
      asked[#asked + 1], asked[#asked + 2] = questions(name)
    end
  end
  local build = sound(program:build(asked))
  local notes = {
    program = program, names = names, places = places, symbols = build.symbols, has = {},
    grid_syncs = build.grid_syncs,
  }
  for _, kernel in ipairs(build.kernels) do
    notes.has[kernel.symbol] = true
  end
  core.notes(build.module, notes)
  return build.module
end)

define.composed(":kernel(m: module, name: string)", function(module, name)
  check.cpp_name(2, name, "a kernel's name")
  local notes = core.notes(module)
  local place, answers = notes.places[name], notes.symbols
  if not place then -- it may be spelled in another way, such as with a typedef
    place, answers = 1, notes.program:ask(questions(name))
  end
  check.that(answers, 2, "'%s' names no one kernel of the module; %s", name:sub(1, 40),
    listed(notes.names))
  check.that(notes.has[answers[place]], 2,
    "the module lacks this instance; add 'template __global__ void %s(...);' to its source", name)
  return new_kernel(notes.program, module, notes.grid_syncs, name, answers[place],
    answers[place + 1])
end)
