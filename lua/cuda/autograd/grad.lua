-- cuda.grad and cuda.vjp.
local backward = require "cuda.autograd.backward"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.autograd.numbers"
local shapes = require "cuda.internal.shapes"
local tables = require "cuda.internal.tables"
local tape = require "cuda.autograd.tape"

local cuda = core.public

local DEEPEST = 100
local NOTHING = {}

---One call of a function under a tape.
---@class (private) cuda.Run
---@field tape cuda.Tape
---@field is_number boolean[] for each leaf of the argument
---@field structure any the argument, with each leaf's number in its place
---@field parts table? the stand-ins and their tables, which may be weak
---@field results table
---@field number_places { [1]: table, [2]: any }[] where the results have arrays for numbers
---@field is_kept boolean? by a function that can go through it again
local Run = {}
Run.__index = Run

function Run:__close()
  local own = self.tape
  tape.close(own, NOTHING)
  while own.nodes[1] and not self.is_kept do
    tape.pop(own)
  end
end

-- For a coroutine that is never resumed.
Run.__gc = Run.__close

---@param value any
---@return string
local function describe(value)
  if not dtypes.is_array(value) then
    return cuda.type(value) == "freed" and "a freed array" or cuda.type(value) or type(value)
  end
  local form = cuda.type(value) == "jagged" and "jagged" or "shape " .. shapes.text(value.shape)
  return ("%s of %s"):format(form, value.dtype)
end

---@param value any
---@return boolean
local function has_floats(value)
  return dtypes.is_array(value) and dtypes.fractional(value.dtype) == value.dtype
end

---Opens the tape, and gives what the function gets for its first argument.
---@param argument any
---@return any
function Run:begin(argument)
  check.that(type(argument) == "table" or math.type(argument) or has_floats(argument), 0,
    "a gradient is for floats, a number or a table of them, but the first argument is %s",
    describe(argument))
  tape.open(self.tape)
  local number_of, whole = {}, nil
  local stand_ins, parts = tables.map(argument, function(leaf, path)
    if math.type(leaf) == "integer" and path[1] ~= nil then
      check.that(false, 0, "the first argument has the integer %d at %s; write %d.0 for its "
        .. "gradient, or pass it as another argument", leaf, tables.path_text(path), leaf)
    elseif cuda.type(leaf) == "freed" then
      check.that(false, 0, "the first argument has a freed array at %s", tables.path_text(path))
    elseif not (math.type(leaf) or has_floats(leaf)) then
      whole = whole or dtypes.is_array(leaf) and tables.path_text(path) .. " is " .. leaf.dtype
      return leaf
    end
    local made <close> = math.type(leaf) and cuda.full({}, leaf, "float64") or nil
    local stand_in, count = tape.stand_in(self.tape, made or leaf), #self.is_number + 1
    number_of[stand_in], self.is_number[count] = count, dtypes.is_value(leaf)
    return self.is_number[count] and core.mark_number(stand_in) or stand_in
  end)
  check.that(next(number_of) or not whole, 0,
    "a gradient is for floats, but the first argument has none; %s", whole)
  -- With a metatable, a gradient might give a parameter that it inherits as its own.
  self.parts, self.structure = { parts, number_of }, tables.map(stand_ins, function(leaf)
    return number_of[leaf]
  end, { is_plain = true })
  return stand_ins
end

---Closes the tape, and with it all tracked arrays that cannot be reached from the results.
function Run:finish()
  local waiting, seen, places = { self.results }, {}, {}
  while waiting[1] do
    local container = table.remove(waiting)
    for key, value in next, container do
      if type(value) == "table" and not seen[value] then
        waiting[#waiting + 1], seen[value] = value, true
      elseif dtypes.is_array(value) then
        places[#places + 1], seen[value] = { container, key }, true
      end
    end
  end
  tape.close(self.tape, seen)
  self.parts = nil
  for _, place in ipairs(places) do
    self.number_places[#self.number_places + 1] =
      core.let_out(rawget(table.unpack(place))) and place or nil
  end
end

---This may wait, and so comes after all work has been queued.
---@return any ...
function Run:settled_results()
  local values = {}
  for _, place in ipairs(self.number_places) do
    local array = rawget(table.unpack(place))
    values[array] = values[array] or array:item()
    rawset(place[1], place[2], values[array])
  end
  for array in pairs(values) do
    core.close(array)
  end
  return table.unpack(self.results, 1, self.results.n)
end

---@param edges cuda.TapeEdge[]
---@param seeds any[]
---@return any
function Run:gradient(edges, seeds)
  local gradients = backward(self.tape, #self.is_number, edges, seeds, not self.is_kept)
  for i, is_number in ipairs(self.is_number) do
    local array = is_number and gradients[i]
    gradients[i] = array and numbers.settle(array) or gradients[i]
    core.close(array)
  end
  return (tables.map(self.structure, function(number)
    return gradients[number]
  end))
end

---An edge to a value, if it depends on the argument.
---@param value any
---@return cuda.TapeEdge?
function Run:edge_to(value)
  local edge = tape.edge_to(value)
  return edge and tape.is_on(edge.node, self.tape) and edge or nil
end

---@return cuda.Run
local function new_run()
  return setmetatable({ tape = tape.new(), is_number = {}, number_places = {} }, Run)
end

define.plain("cuda.grad(fn: callable)", function(fn)
  return function(argument, ...)
    local run <close> = new_run()
    run.results = table.pack(fn(run:begin(argument), ...))
    local result = run.results[1]
    local kind = cuda.type(result) == "array" and result.size == 1 and dtypes.kind(result)
    if not (math.type(result) or kind == "float" or kind == "integer") then
      check.that(false, 0, "grad needs one real value as the first result, but that is %s; "
        .. "sum it, or use vjp", describe(result))
    end
    local edge = run:edge_to(result)
    run:finish()
    local one <close> = edge and numbers.to(cuda.ones(result.shape, result.dtype), result.device)
    return run:gradient({ edge }, { one }), run:settled_results()
  end
end)

---@class (private) cuda.Output
---@field path any[]
---@field edge cuda.TapeEdge
---@field shape integer[]
---@field rows any

---Lists the tracked arrays of a result.
---@param run cuda.Run
---@param value any
---@param path any[]
---@param outputs cuda.Output[]
---@return cuda.Output[]
local function find_outputs(run, value, path, outputs)
  local edge = run:edge_to(value)
  outputs[#outputs + 1] = edge and {
    path = path, edge = edge, shape = value.shape,
    rows = edge.layout.has_rows and tape.rows_of(value),
  }
  check.that(#path <= DEEPEST, 0, "the first result's tables are nested too deeply, or in a cycle")
  for key, item in next, type(value) == "table" and value or {} do
    find_outputs(run, item, shapes.replace(path, #path + 1, key), outputs)
  end
  return outputs
end

---@param output cuda.Output
---@param cotangent any
---@return any
local function seed_for(output, cotangent)
  for _, key in ipairs(output.path) do
    cotangent = type(cotangent) == "table" and rawget(cotangent, key) or nil
  end
  local layout = output.edge.layout
  local is_plain = math.type(cotangent) or type(cotangent) == "table"
  local seed = is_plain and (output.rows and cuda.jagged or cuda.array)(cotangent) or cotangent
  local is_sound = dtypes.is_array(seed) and shapes.same(seed.shape, output.shape)
    and (dtypes.kind(seed) ~= "complex" or layout.dtype ~= layout.part)
  check.that(is_sound, 0, "the cotangent%s must be like the result, %s of %s, but is %s",
    output.path[1] and " at " .. tables.path_text(output.path) or "",
    output.rows and "jagged" or "shape " .. shapes.text(output.shape), layout.dtype,
    describe(seed))
  if output.rows then
    core.check_rows(output.rows, seed)
  end
  return seed
end

define.plain("cuda.vjp(fn: callable, x: any, ...: any)", function(fn, argument, ...)
  local run <close> = new_run()
  run.results = table.pack(fn(run:begin(argument), ...))
  check.that(dtypes.of(run.results[1]) or type(run.results[1]) == "table", 0,
    "vjp needs an array, a number or a table of them as the first result, but that is %s",
    describe(run.results[1]))
  local outputs, recording = find_outputs(run, run.results[1], {}, {}), core.recording()
  run:finish()
  local function pull_back(cotangent)
    check.that(core.recording() == recording, 0,
      "a graph has to record both vjp and the function that it gave, or neither")
    local edges, seeds = {}, {}
    for i, output in ipairs(outputs) do
      edges[i], seeds[i] = output.edge, seed_for(output, cotangent)
    end
    return run:gradient(edges, seeds)
  end
  local results = table.pack(run:settled_results())
  run.is_kept, run.results, run.number_places = true, {}, {}
  return pull_back, table.unpack(results, 1, results.n)
end)
