-- Memory that runs out where the pool does not see it: in the system, the driver or a library.
local cuda = require "cuda"
local support = require "spec.support"

local MIB = 1 << 20
local it_on_host = support.it_if(support.device == "cpu" and not os.getenv "LUA_CUDA_SANITIZED",
  "needs the CPU, with no sanitizer")

local function passes(output, status)
  assert.same({ "", 0 }, { output, status })
end

describe("the host's memory", function()
  it_on_host("is not promised twice, unless the script sets a limit of its own", function()
    passes(support.child [[
      local total, held = cuda.memory().total, {}
      local function hoard()
        for i = #held + 1, 17 do held[i] = cuda.alloc(total // 16, "uint8") end
      end
      local ok, message = pcall(hoard)
      assert(not ok and message:find "out of memory on cpu: .* limit %d", message)
      assert(#held > 0 and cuda.memory().used < total)
      assert(not pcall(cuda.pinned, total, "uint8"))
      for _ = 1, 40 do
        held[1] = nil
        held[1] = cuda.alloc(total // 16, "uint8")
      end
      cuda.set_memory_limit(2 * total)
      hoard()]])
  end)

  it_on_host("is given as the limit, however much more is asked for", function()
    local message = support.raises("out of memory on cpu", cuda.alloc, 1 << 50, "uint8")
    assert.matches("limit [1-9][%d.]* [MGT]iB", message)
  end)

  -- The total and the available MiB of a machine with 1,000 and 600, and these further files.
  local function seen(files)
    local root = support.new_folder()
    files["proc/meminfo"] = files["proc/meminfo"]
      or "MemTotal: 1024000 kB\nMemFree: 1 kB\nMemAvailable: 614400 kB\nSwapFree: 0 kB\n"
    for path, text in pairs(files) do
      support.run("mkdir", "-p", (root .. "/" .. path):match ".*/")
      local file <close> = assert(io.open(root .. "/" .. path, "w"))
      file:write((text:gsub("(%d+)M", function(count) return count * MIB end)))
    end
    local total, available = require("cuda.delayed").host_memory(root)
    support.run("rm", "-r", root)
    return { total // MIB, available // MIB }
  end

  support.it_on_delayed("is the least that the machine and the cgroups allow", function()
    assert.same({ 1000, 600 }, seen {})
    assert.same({ 1000, 300 }, seen {
      ["proc/meminfo"] = "MemTotal: 1024000 kB\nMemAvailable: 102400 kB\nSwapFree: 204800 kB\n",
    })
    assert.same({ 300, 80 }, seen {
      ["proc/self/cgroup"] = "0::/outer/middle/own\n",
      ["sys/fs/cgroup/outer/middle/own/memory.max"] = "max\n",
      ["sys/fs/cgroup/outer/middle/memory.max"] = "300M\n",
      ["sys/fs/cgroup/outer/middle/memory.current"] = "100M\n",
      ["sys/fs/cgroup/outer/memory.max"] = "500M\n",
      ["sys/fs/cgroup/outer/memory.current"] = "450M\n",
      ["sys/fs/cgroup/outer/memory.stat"] = "anon 420M\ninactive_file 20M\nactive_file 10M\n",
    })
    assert.same({ 200, 0 }, seen {
      ["proc/self/cgroup"] = "0::/\n",
      ["sys/fs/cgroup/memory.max"] = "200M\n",
      ["sys/fs/cgroup/memory.current"] = "210M\n",
    })
    assert.same({ 400, 350 }, seen {
      ["proc/self/cgroup"] = "5:cpu:/other\n4:memory:/docker/unseen\n0::/\n",
      ["sys/fs/cgroup/memory/memory.limit_in_bytes"] = "400M\n",
      ["sys/fs/cgroup/memory/memory.usage_in_bytes"] = "100M\n",
      ["sys/fs/cgroup/memory/memory.stat"] = "cache 0\ninactive_file 1M\ntotal_inactive_file 50M\n",
    })
    assert.same({ 1000, 600 }, seen {
      ["proc/self/cgroup"] = "4:memory:/\n",
      ["sys/fs/cgroup/memory/memory.limit_in_bytes"] = "9223372036854771712\n",
    })
  end)
end)

describe("a library on the CPU", function()
  local function within(kib, source)
    return support.run("sh", "-c", 'ulimit -v "$0" && exec timeout 120 "$@"', tostring(kib),
      "env", "OPENBLAS_NUM_THREADS=2", "LUA_CUDA_THREADS=2",
      support.lua, "-l", "cuda", "-e", source)
  end

  it_on_host("fails a transform that it has no room for", function()
    passes(within(900000, [[
      local ok, message = pcall(cuda.fft.fft, cuda.ones(8388617, "complex128"))
      assert(not ok and message:find "out of memory", message)
      assert(cuda.fft.fft(cuda.ones(17, "complex128")):real()[1] == 17)]]))
  end)

  -- Each call is made with no room at all, and again as more and more is given back.
  for name, call in pairs {
    fft = "cuda.fft.fft(cuda.ones(65539, 'complex128')):real()[1] / 65539",
    irfft = "cuda.fft.irfft(cuda.ones(100003, 'complex64'))[1]",
    matmul = "cuda.ones({ 200, 200 }):matmul(cuda.eye(200)):mean()",
    solve = "cuda.linalg.solve(cuda.eye(300), cuda.ones(300)):mean()",
    eigh = "cuda.linalg.eigh(cuda.eye(150)):mean()",
  } do
    it_on_host("gives an error or the result of " .. name .. ", however little room", function()
      passes(within(700000, ([[
        local function call() return %s end
        for _ = 1, 2 do
          local held, for_lua = {}, { ("x"):rep(1 << 20) }
          while pcall(function() held[#held + 1] = cuda.alloc(2 << 20, "uint8") end) do end
          for_lua[1] = nil
          collectgarbage()
          repeat
            table.remove(held):free()
            local ok, result = pcall(call)
            assert(ok and math.abs(result - 1) < 1e-4 or tostring(result):find "memory", result)
          until ok
        end]]):format(call)))
    end)
  end
end)

describe("a driver", function()
  support.it_on_delayed("that overcommits is not asked for more than it has", function()
    passes(support.child [[
      require("cuda.delayed").overcommit()
      local held = {}
      local ok, message = pcall(function()
        for i = 1, 9 do held[i] = cuda.alloc(128 << 20, "uint8") end
      end)
      assert(not ok and #held == 7 and message:find "out of memory", message)
      held = nil
      assert(cuda.alloc(768 << 20, "uint8"))]])
  end)

  -- Leaves the device full of cached blocks, or of garbage.
  local FILL = [[
    local function fill(is_garbage)
      local held, size = {}, cuda.memory().total // 8
      while size >= 1 << 20 do
        local ok, array = pcall(cuda.alloc, size, "uint8")
        if ok then held[#held + 1] = array else size = size // 2 end
      end
      for _, array in ipairs(is_garbage and {} or held) do array:free() end
    end
  ]]

  support.it_on_delayed("gets the cache and the garbage for a solver and a graph", function()
    passes(support.child(FILL .. [[
      require("cuda.delayed").let_driver_need(64 << 20)
      local a, b = cuda.array { { 1.0, 2 }, { 4, 4 } }, cuda.array { 5.0, 12 }
      for _, is_garbage in ipairs { false, true } do
        local graph = cuda.graph(function()
          b:mul(1, b)
          fill(is_garbage)
        end)
        graph()
        assert(cuda.linalg.solve(a, b):allclose(cuda.array { 1.0, 2 }))
        fill(is_garbage)
        assert(cuda.linalg.solve(a, b):allclose(cuda.array { 1.0, 2 }))
      end]]))
  end)

  for kind, is_garbage in pairs { cache = false, garbage = true } do
    support.it_on_gpu("and its libraries get the " .. kind .. " at their first use", function()
      passes(support.child(FILL .. ([[
        local m, v = cuda.eye(300, "float32"), cuda.ones(1009, "float32")
        local calls = {
          batch = function() return (v:sin() * 0 + v:slice(1, 1)):mean() end,
          sort = function() return v:sort()[1] end,
          matmul = function() return m:matmul(m):max() end,
          halves = function() return m:astype("bfloat16"):matmul(m:astype "bfloat16"):max() end,
          solve = function() return cuda.linalg.solve(m, m):max() end,
          eigh = function() return cuda.linalg.eigh(m):mean() end,
          svd = function() return cuda.linalg.svdvals(m):mean() end,
          fft = function() return cuda.fft.fft(v):real()[1] / 1009 end,
          irfft = function() return cuda.fft.irfft(cuda.fft.rfft(m[1]))[1] end,
          graph = function() return cuda.graph(function() return m:matmul(m) + 0 end)():max() end,
          kernel = function()
            local out = cuda.zeros(1)
            cuda.kernel("__global__ void k(double *x) { *x = 1; }"):launch(1, out)
            return out[1]
          end,
        }
        local order = "batch fft irfft sort matmul halves solve eigh svd graph kernel"
        for name in order:gmatch "%%a+" do
          fill(%s)
          local ok, result = pcall(calls[name])
          if not (ok and math.abs(result - 1) < 1e-3) then print(name, result) end
        end]]):format(is_garbage)))
    end)
  end
end)

describe("work space", function()
  -- In a process of its own, which has no earlier peak.
  local function peak(source)
    local output = support.child(source .. " cuda.synchronize() print(cuda.memory().peak)")
    return assert(tonumber(output), output)
  end

  it("for the QR of a wide matrix is in proportion to it", function()
    assert.is_true(peak "cuda.linalg.qr(cuda.randn({ 2, 1 << 20 }, 'float64'))" < 6 * 16 * MIB)
    cuda.randomseed(1)
    for _, a in ipairs {
      cuda.randn { 3, 40 }, cuda.complex(cuda.randn { 2, 3, 7 }, cuda.randn { 2, 3, 7 }),
      cuda.ones { 2, 5 },
    } do
      local q, r = cuda.linalg.qr(a)
      assert.is_true((q:matmul(r) - a):abs():max() < 1e-12)
      assert.equal(r:tobytes(), r:triu():tobytes())
    end
  end)

  it("for a batch of small matrices is in proportion to it", function()
    assert.is_true(peak "cuda.linalg.eigh(cuda.randn { 16384, 3, 3 })" < 64 * MIB)
    assert.is_true(peak "cuda.linalg.eigvalsh(cuda.randn { 2048, 33, 33 })" < 400 * MIB)
    cuda.randomseed(1)
    for _, shape in ipairs { { 300, 3, 3 }, { 300, 32, 32 }, { 600, 33, 33 } } do
      local real = cuda.randn(shape)
      for _, a in ipairs { real, cuda.complex(real, cuda.randn(shape)) } do
        a[1]:fill(0)
        a[2]:fill(1)
        local hermitian = a + a:conj():matrix_transpose()
        local values, vectors = cuda.linalg.eigh(hermitian)
        local errors = hermitian:matmul(vectors) - vectors * values:expand_dims(-2)
        assert.is_true(errors:abs():max() < 1e-11)
        assert.is_true(values:allclose(cuda.linalg.eigvalsh(hermitian):sort()))
      end
    end
  end)

  it("for the SVD of a narrow matrix is in proportion to it", function()
    assert.is_true(peak "cuda.linalg.svdvals(cuda.randn { 2, 1 << 20 })" < 6 * 16 * MIB)
    cuda.randomseed(1)
    local tall = cuda.randn { 2, 20000, 3 }
    for _, a in ipairs { tall, cuda.complex(tall, tall:flip()):matrix_transpose() * 1e200 } do
      local u, values, v = cuda.linalg.svd(a, { full_matrices = false })
      local errors = (u * values:expand_dims(-2)):matmul(v) - a
      assert.is_true(errors:abs():max() < 1e-12 * values:max())
      assert.is_true(v:matmul(v:conj():matrix_transpose())[2]:real():allclose(cuda.eye(3)))
      assert.is_true(values:allclose(cuda.linalg.svdvals(a)))
    end
  end)
end)
