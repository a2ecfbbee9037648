-- Finds the work in float64 in a GPU's machine code.
local shell = require "tools.shell"

local sass = {}

function sass.run(...)
  local output, status = shell.run { ... }
  return status == 0 and output or error(output, 0)
end

-- sin and its kin take three, to reduce an argument of over 100,000: from an integer, times a
-- constant of the compiler's, and to a float. Those do not count.
local function count_in(code)
  local count = 0
  for opcode in code:gmatch "%*/%s+@?!?U?P?[%dT]?%s+(%u[%w._]*)" do
    local name = opcode:match "^%w+"
    local computes = name == "DADD" or name == "DMUL" or name == "DFMA" or name == "DSETP"
    count = count + ((computes or opcode:find "F64" or opcode:find "64H") and 1 or 0)
  end
  local function times(pattern) return select(2, code:gsub(pattern, "")) end
  return count
    - 3 * math.min(times "I2F%.F64%.S64", times "DMUL [^;]*c%[0x2%]", times "F2F%.F32%.F64")
end

-- Lists a cubin's kernels and the functions that they call, as {name =, doubles =}. Those for
-- totals out of range are left out, with CUDA's own routines for float64, whose callers have some.
function sass.functions(path)
  local symbols, counts = {}, {}
  local listing = sass.run("nvdisasm", "--print-code", path):gsub("%.type%s+", "\0")
  for symbol, code in listing:gmatch "%z(%S+),@function(%Z*)" do
    symbol = symbol:match "[^$]*$"
    if not symbol:find "_in_double" and not symbol:find "^__" then
      symbols[#symbols + 1] = not counts[symbol] and symbol or nil
      counts[symbol] = math.max(counts[symbol] or 0, count_in(code))
    end
  end
  local functions = {}
  for name in sass.run("c++filt", table.unpack(symbols)):gmatch "[^\n]+" do
    functions[#functions + 1] = { name = name, doubles = counts[symbols[#functions + 1]] }
  end
  return functions
end

-- A folder that goes when it is closed.
function sass.folder()
  local path = sass.run("mktemp", "-d"):match "[^\n]*"
  return setmetatable({ path = path }, { __close = function() sass.run("rm", "-r", path) end })
end

function sass.files_in(folder)
  return sass.run("find", folder, "-type", "f"):gmatch "[^\n]+"
end

return sass
