-- Compiles programs on float32 and halves for a desktop GPU, by way of the delayed back end, which
-- also checks that they fit its interpreter. For sm_86 it counts their work in float64.
-- `make desktop` runs this, with an empty disk cache.
--
--   lua5.4 spec/desktop/programs.lua CAPABILITY
local capability = assert(math.tointeger(tonumber(arg[1])), "which capability?")
require("cuda.delayed").pretend_capability(capability)

local core = require "cuda.core"
local cuda = require "cuda"
local sass = require "spec.desktop.sass"

local EACH = { axis = 2, keep = true }

local x = cuda.random({ 256, 1024 }, "float32")
local half, points = x:astype "bfloat16", x:reshape { -1, 4 }:slice(1, 3, { axis = 2 }):copy()
local rows = cuda.unflatten(x:reshape(-1), cuda.full(256, 1024, "int64"))
local vectors = cuda.unflatten(x, cuda.full(32, 8, "int64"))
local doubles = x:astype "float64"

local PROGRAMS = {
  { "sums", function() return (x * x):sum(2), (x + 1):mean(2), (x * 2):prod(2) end },
  { "long sums", function() return (x * 3):sum(), (half * 2):sum(), (x * x):mean(1) end },
  { "extremes", function() return (x * 2):max(2), (-x):min(2), (x * x):argmax(2) end },
  { "variance", function() return x:var(2), half:std(2) end },
  { "norms", function() return x / cuda.linalg.vector_norm(x, EACH) end },
  { "softmax", function() return half:softmax(2), cuda.nn.layer_norm(x) end },
  { "short sums", function()
    return (points * points):sum(2):sqrt(), half:reshape { -1, 4 }:mean(2)
  end },
  { "running sums", function() return (x * 2):cumsum(2):exp(), (points + 1):cumsum(2) end },
  { "short norms", function() return cuda.linalg.vector_norm(points * 2, 2) + 1 end },
  { "jagged rows", function() return (rows * rows):sum(2), (-rows):max(2), rows:exp():mean(2) end },
  { "jagged vectors", function() return (vectors * 2):sum(2), (vectors * 3):argmin(2) end },
  { "powers", function() return x ^ 3 + x ^ -2 + x ^ 0.5 + x ^ x + x % 0.3 + x // 0.3 end },
  { "functions", function() return x:sin():exp():log():tanh():erf():atan():lgamma() end },
  { "casts", function() return (x * 99):astype "int32":astype "float16" + x:gt(0.5) end },
  { "draws", function() return cuda.randn(x.shape, "float32") + cuda.random(1024, "bfloat16") end },
  { "closeness", function() return cuda.allclose(x, half) end },
  -- A tracked number is a float64, as is its cotangent. A thread converts each once.
  { "a gradient", function()
    return cuda.grad(function(p) return (p:exp() * x):mean() end)(x)
  end, most = 1 },
  { "a tracked number", function()
    return cuda.grad(function(k) return (k * x):exp():sum() end)(0.5)
  end, most = 2 },
}

local seen, folder <close> = {}, sass.folder()

local function doubles_in(cubin)
  local most = 0
  for _, each in ipairs(sass.functions(cubin)) do most = math.max(most, each.doubles) end
  return most
end

local function long_divisions_in(cubin)
  return select(2, sass.run("nvdisasm", "--print-code", cubin):gsub("CALL[^;]*_s64", ""))
end

-- In the most wasteful of the programs that `fn` has had compiled. An entry ends with its cubin.
local function count_of(counter, fn)
  cuda.synchronize()
  local mode = core.set_mode "compiled"
  local _ = { fn() }
  cuda.synchronize()
  core.set_mode(mode)
  local most
  for path in sass.files_in(os.getenv "LUA_CUDA_CACHE") do
    local image = not seen[path] and io.lines(path, "a")():match "\127ELF.*"
    seen[path], most = true, image and (most or 0) or most
    if image and capability == 86 then
      assert(assert(io.open(folder.path .. "/cubin", "wb")):write(image)):close()
      most = math.max(most, counter(folder.path .. "/cubin"))
    end
  end
  return assert(most, "nothing was compiled")
end

local faults = {}
for _, program in ipairs(PROGRAMS) do
  local count = count_of(doubles_in, program[2])
  faults[#faults + 1] = count > (program.most or 0) and count .. " in " .. program[1] or nil
end
assert(#faults == 0, "instructions on float64:\n" .. table.concat(faults, "\n"))

local function long_divisions(dtype)
  local whole = (x * 99):astype(dtype)
  return count_of(long_divisions_in, function() return whole // (whole + 1) + 7 % whole end)
end

if capability == 86 then
  assert(count_of(doubles_in, function() return doubles * 2 + 1 end) > 0
    and long_divisions "int64" > 0, "the machine code was not understood")
  assert(long_divisions "int32" == 0, "int32 is divided in 64 bits")
end
print(("sm_%d: %d kinds of program pass"):format(capability, #PROGRAMS))
