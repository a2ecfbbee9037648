-- Checks the built-in kernels of a module built for desktop GPUs. `make desktop` runs this.
--
--   lua5.4 spec/desktop/kernels.lua MODULE
local sass = require "spec.desktop.sass"

local module = sass.run("realpath", assert(arg[1], "which module?")):match "[^\n]*"

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

-- Those that may have float64. A fold of integers has it for a mean.
local MAY = {
  "%f[%w]double%f[%W]",
  -- These find their dtype as they run.
  "^interpret_", "::run_uncommon", "::finish_any", "^void finish_lines", "::lc_converted",
  "::lc_comparable", "^fill_range", "^void pick<%(action%)3",
}
local kind = 0
for inputs in read("csrc/shared/fold.h"):gmatch "X%(LC_[%u_]+, LC_OF_(%u+)," do
  MAY[#MAY + 1] = inputs ~= "SINGLES" and ("%%(lc_fold_kind%%)%d%%D"):format(kind) or nil
  kind = kind + 1
end
-- A softmax weighs each tile of 2,048 values in it.
MAY[#MAY + 1] = "^void lc_join_strips<mass"
local FEW = { ["^void normalise<float>"] = 4, ["^void weigh_edges<float>"] = 2 }

local function most_for(name)
  for pattern, count in pairs(FEW) do
    if name:find(pattern) then return count end
  end
  for _, pattern in ipairs(MAY) do
    if name:find(pattern) then return math.huge end
  end
  return 0
end

local folder <close> = sass.folder()
sass.run("env", "-C", folder.path, "cuobjdump", "--extract-elf", "sm_86", module)
local faults, without, found = {}, 0, 0
for path in sass.files_in(folder.path) do
  for _, fn in ipairs(sass.functions(path)) do
    local most = most_for(fn.name)
    faults[#faults + 1] = fn.doubles > most and fn.doubles .. " in " .. fn.name or nil
    without, found = without + (most == 0 and 1 or 0), found + fn.doubles
  end
end
assert(#faults == 0, "instructions on float64:\n" .. table.concat(faults, "\n"))
assert(without > 100 and found > 1000, "the machine code for sm_86 was not understood")
print(("sm_86: %d built-in functions have no float64"):format(without))

-- The launcher gives the interpreter all the shared memory that its own leaves. From sm_90 on, the
-- listing counts the system's 1 KiB too.
local own = tonumber(read("csrc/cuda/interpreter/job.h"):match "LC_INTERPRETER_BYTES (%d+)")
local usage = sass.run("cuobjdump", "--dump-resource-usage", module):gsub("arch = sm_", "\0")
local interpreters = { [75] = 0, [86] = 0, [120] = 0 }
for arch, listing in usage:gmatch "%z(%d+)(%Z*)" do
  arch = tonumber(arch)
  for bytes in listing:gmatch "Function %S*interpret_.-SHARED:(%d+)" do
    assert(bytes - (arch >= 90 and 1024 or 0) <= own, ("sm_%d: %s bytes"):format(arch, bytes))
    interpreters[arch] = interpreters[arch] + 1
  end
end
for arch, count in pairs(interpreters) do
  assert(count == 2, "the module has no interpreters for sm_" .. arch)
end
