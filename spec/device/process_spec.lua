local cuda = require "cuda"
local support = require "spec.support"

-- Leaves objects alive, work queued, and finalizers that call the module as the state closes.
local BUSY = [[
  early = setmetatable({}, { __gc = function() pcall(cuda.add, a, 1) pcall(cuda.zeros, 1) end })
  a, pinned = cuda.ones(1 << 16), cuda.pinned(1 << 16):fill(2)
  rows = cuda.jagged { { 1 }, { 2, 3 } }
  pointers = cuda.pointers(rows, { pinned = true })
  graph = cuda.graph(function() return a + 1 end)
  late = setmetatable({}, { __gc = function() made = a + 1 end })
  for _ = 1, 10 do a:add(pinned, a) end
]]

local function silent(output, status)
  assert.same({ "", 0 }, { output, status })
end

describe("a process", function()
  it("exits silently with live arrays and queued work, without closing its state", function()
    silent(support.child(BUSY .. "os.exit(0, false)"))
  end)

  it("exits silently from inside a scope, closing its state", function()
    silent(support.child(BUSY .. "cuda.scope(function() b = a + 1 os.exit(0, true) end)"))
  end)

  -- Nothing may ask for `cuda.memory()`, which would free what deferred work has kept.
  support.it_on_delayed("leaves no block behind, whatever was deferred", function()
    local function leaves_none(source)
      local output, status = support.run(support.lua, "-e", [[
        last = setmetatable({}, { __gc = function() print(blocks()) end })
        cuda, blocks = require "cuda", require("cuda.delayed").blocks
      ]] .. source)
      assert.same({ "0\n", 0 }, { output, status })
    end
    leaves_none [[
      x = cuda.array { 1.0, 2, 3 }
      z = cuda.complex(x, 1)
      w = cuda.complex(z:real(), 2)
      doubled = w:real() * 2
      next_one, x = doubled + 1, nil
      collectgarbage()
      z:tobytes() w:tobytes()
    ]]
    leaves_none [[for seed = 1, 24 do require("spec.support.scripts").run(seed, 100) end]]
  end)

  it("needs no library but base, package, string, table and math", function()
    local output, status = support.run(support.lua, "-e", [[
      for name in ("debug coroutine io os utf8"):gmatch "%a+%d?" do
        _G[name], package.loaded[name] = nil, nil
      end
      local cuda = require "cuda"
      print(cuda.scope(function() return cuda.ones(2, "int8") end):sum())
      print(select(2, pcall(function() cuda.time(1) end)))
      print(select(2, pcall(cuda.load, "a.npy")))
    ]])
    assert.matches("^2\n%(command line%):6: bad argument #1 to 'time'.*needs the io", output)
    assert.equal(0, status)
  end)

  it("may run commands while work is queued", function()
    local a = cuda.pinned(3):fill(1) + 1
    assert.is_true(os.execute "exit 0")
    assert.equal("hello\n", (support.run("echo", "hello")))
    assert.same({ 3, 3, 3 }, (a + 1):totable())
  end)
end)

describe("a C host", function()
  local host = os.getenv "LUA_CUDA_HOST"
  local it_hosted = support.it_if(host, "needs LUA_CUDA_HOST")

  it_hosted("opens, uses and closes 200 states silently, in flat memory", function()
    -- Kept, the last array of each state would fill a GPU twice over.
    local hoard = support.on_gpu and "hoard = cuda.alloc(cuda.memory().total // 100, 'uint8')" or ""
    local output, status = support.run(host, "states", "200", BUSY .. hoard)
    assert.matches("^%-?%d+\n$", output)
    assert.equal(0, status)
    -- AddressSanitizer holds on to freed memory, and reports leaks itself.
    if not os.getenv "LUA_CUDA_SANITIZED" then
      assert.is_true(tonumber(output) < 16 * 1024, output)
    end
  end)

  it_hosted("runs states on separate threads at once #threads", function()
    local chunk = [[
      local number = ...
      local total = cuda.zeros(1000, "int64")
      for i = 1, 300 do
        total = total + cuda.array { number }
        assert(total[i] == i * number)
        assert(select(2, pcall(total.reshape, total, number)):find("to " .. number))
      end
      collectgarbage()
      assert(cuda.memory().buffers <= 2)
    ]]
    silent(support.run(host, "threads", "4", chunk))
  end)

  support.it_if(host and support.on_gpu, "needs a GPU")("keeps its own CUDA context", function()
    local chunk = BUSY .. [[
      local square = cuda.fuse(function(x) return x * x end)
      assert(cuda.matmul(square(graph()), a:sort()):item() == 22 * 22 * 21 << 16)
      cuda.kernel("__global__ void k(double *x) { *x = 5; }"):launch(1, a)
      assert(a:min() == 5)
      cuda.trim()
    ]]
    assert.same({ "kept, kept\n", 0 }, { support.run(host, "context", chunk) })
  end)

  it_hosted("gives a forked child a clear error from a GPU, and a CPU that works", function()
    local refused = [[
      for _, call in ipairs { cuda.synchronize, function() return (a + 1)[1] end } do
        local ok, message = pcall(call)
        assert(not ok and message:find "fork", message)
      end
    ]]
    local on_cpu = "cuda.use 'cpu' assert(cuda.ones(1)[1] == 1)"
    local child = (support.on_gpu and refused or "") .. on_cpu
    silent(support.run(host, "fork", BUSY, child, "assert((a + 1)[1] == 22)"))
  end)
end)
