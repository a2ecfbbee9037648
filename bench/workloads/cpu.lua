-- Times work on the CPU for bench/cases/cpu.lua: all of it, or the whole programs that are named.
package.path = "./?.lua;" .. package.path

local cuda = require "cuda"
local measure = require "bench.harness.measure"
local large = require "bench.workloads.programs"
local small = require "bench.workloads.small_programs"

local SIDE = 2048

local function time_operations(dtype)
  local function time(name, operation, a, b)
    print("operation", dtype .. " " .. name, measure.seconds(function()
      local result = operation(a, b)
      return cuda.type(result) and result:free()
    end))
  end
  local a, b = cuda.random(SIDE * SIDE, dtype), cuda.random(SIDE * SIDE, dtype)
  local matrix = a:reshape { SIDE, SIDE }
  time("add", cuda.add, a, b)
  time("divide", cuda.div, a, b)
  for _, name in ipairs { "exp", "log", "tanh", "sum", "max", "cumsum", "sort" } do
    time(name, cuda[name], a)
  end
  time("sort, against a stable one", cuda.sort, a)
  for axis, along in ipairs { "down columns", "along rows" } do
    time("sum " .. along, cuda.sum, matrix, axis)
    time("argmin " .. along, cuda.argmin, matrix, axis)
  end
  time("take", cuda.take, a, cuda.randint(1, #a, #a))
end

for _, dtype in ipairs(arg[1] and {} or { "float32", "float64" }) do
  time_operations(dtype)
end
for _, program in ipairs(table.move(small, 1, #small, #large + 1, { table.unpack(large) })) do
  if not arg[1] or table.concat(arg, ","):find(program.name, 1, true) then
    local run = program.prepare(program.steps)
    print("program", program.name, measure.seconds(run) / program.steps)
    print("answer", program.name, run(), program.tolerance)
  end
end
