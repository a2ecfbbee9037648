local cuda = require "cuda"
local support = require "spec.support"

local host = os.getenv "LUA_CUDA_HOST"
local has_nvrtc = pcall(cuda.kernel, "__global__ void probe() {}")
local it_compiles = support.it_if(
  host and has_nvrtc and (support.on_gpu or support.on_delayed),
  "needs NVRTC, and a GPU or the delayed back end"
)

-- Leaves a compilation running.
local STARTED = [[
  local on_gpu = cuda.device():find "^cuda"
  if not on_gpu then require("cuda.delayed").compile_in_background() end
  x = cuda.ones(on_gpu and 1 << 24 or 9, "float32")
  function heat()
    for _ = 1, on_gpu and 2000 or 1 do cuda.mul(x:sin() + 1, x) end
    cuda.synchronize()
  end
  heat()
]]
local FINISHED = "while cuda.counters().compilations == 0 do heat() end"

describe("the compiling thread #threads", function()
  for _, ending in ipairs { "", "os.exit(0)", FINISHED } do
    it_compiles("lets a process end quietly: " .. ending, function()
      local output, status =
        support.run("env", "CUDA_CACHE_DISABLE=1", host, "states", 1, STARTED .. ending)
      assert.same({ "", 0 }, { output:gsub("^%-?%d+\n$", ""), status })
    end)
  end

  it_compiles("is waited for by a state that closes, on any thread", function()
    assert.same({ "", 0 }, { support.run(host, "threads", "3", STARTED) })
  end)

  it_compiles("leaves a forked child the CPU, and goes on in its parent", function()
    local child = "cuda.use 'cpu' assert((cuda.ones(2) * 2 + 1):sum() == 6)"
    assert.same({ "", 0 }, { support.run(host, "fork", STARTED, child, FINISHED) })
  end)
end)
