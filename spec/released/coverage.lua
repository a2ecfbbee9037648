-- Finds the public names that no program uses. Names are spelt as in the reference's tables:
-- `cuda.load`, `linalg.solve`, `j:pad`, `c.rank`, and `sum` for what is both function and method.
local core = require "cuda.core"
local cuda = require "cuda"
local transcript = require "spec.released.transcript"

local coverage = {}

local MODULES = { [""] = cuda, cuda = cuda, linalg = cuda.linalg, fft = cuda.fft, nn = cuda.nn }
local TYPES = {
  a = "array", j = "jagged", p = "pointers", f = "fused", k = "kernel", m = "module", g = "graph",
  e = "event", c = "communicator", o = "optimizer",
}

-- These call only what others do, and without their libraries they would make the check pending.
local NEEDLESS = { tables = true, pictures = true }

-- Notes each function that a program calls itself, with the types of its first arguments.
local function run_noting_calls(release, program, calls)
  local _ <close> = setmetatable({}, { __close = function() debug.sethook() end })
  debug.sethook(function()
    local level = debug.getinfo(3, "f").func == pcall and 4 or 3
    if debug.getinfo(level, "S").source:find "spec/released/" then
      local callee = debug.getinfo(2, "fSu")
      local is_variadic = callee.what == "Lua" and callee.nparams == 0
      local _, first = debug.getlocal(2, is_variadic and -1 or 1)
      calls[callee.func] = calls[callee.func] or {}
      calls[callee.func][cuda.type(first) or "other"] = true
    end
  end, "c")
  transcript.run(release, program)
end

-- The names in today's reference, sorted. The manual's specs hold that to what the module has.
function coverage.public_names()
  local names = {}
  for _, page in pairs(require "tools.reference") do
    for name in page:gmatch "\n| `([%w_.:]+)" do names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

-- Those of the names that neither this release's programs use, nor an earlier one's. A function
-- has to be called. A field has to be in the text, as has all that a program for a GPU uses.
function coverage.unused(release, names)
  local calls, text, gpu_text = {}, "", ""
  for version, programs in pairs(transcript.programs) do
    for _, program in ipairs(version <= release and programs or {}) do
      local file <close> = assert(io.open(transcript.path(version, program, "lua")))
      local source = file:read "a"
      text = text .. source
      if transcript.needs_gpu[program] then
        gpu_text = gpu_text .. source
      elseif not NEEDLESS[program] then
        run_noting_calls(version, program, calls)
      end
    end
  end

  local unused = {}
  for name in names do
    local owner, mark, key = name:match "^(%a-)([.:]?)([%w_]+)$"
    local kind, is_used = TYPES[owner]
    if kind == "kernel" or kind == "module" or name == "cuda.kernel" or name == "cuda.module" then
      is_used = gpu_text:find(mark .. key, 1, true)
    elseif kind == "optimizer" and mark == ":" then
      is_used = calls[cuda.nn.sgd(cuda.zeros(1))[key]]
    elseif mark == ":" then
      is_used = (calls[core.methods[kind][key]] or {})[kind]
    elseif not kind and type(MODULES[owner][key]) == "function" then
      is_used = calls[MODULES[owner][key]]
    else
      is_used = text:find("%." .. key .. "%f[^%w_]")
    end
    unused[#unused + 1] = not is_used and name or nil
  end
  return unused
end

return coverage
