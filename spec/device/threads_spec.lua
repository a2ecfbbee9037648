-- The CPU's threads and vector instructions. A count of threads needs a process of its own.
local cuda = require "cuda"
local support = require "spec.support"

local host = os.getenv "LUA_CUDA_HOST"
local cores = tonumber(cuda.info():match "CPU threads: (%d+)")
local it_on_cpu = support.it_if(support.device == "cpu" and host, "needs the CPU")
local it_shares =
  support.it_if(support.device == "cpu" and host and cores > 1, "needs two CPU cores")

local function hosted(threads, ...)
  local output, status = support.run("env", "LUA_CUDA_DEVICE=cpu", "LUA_CUDA_THREADS=" .. threads,
    "OPENBLAS_NUM_THREADS=1", host, ...)
  assert.equal(0, status, output)
  return output
end

local function printed(threads, chunk)
  return hosted(threads, "threads", 1, chunk)
end

local COUNT_THREADS = [[
local function threads()
  local file <close> = io.open "/proc/self/status"
  return file:read("a"):match "Threads:%s*(%d+)"
end
]]

local WORK = [[
local function digest(a)
  local bytes, hash = (cuda.type(a) == "jagged" and a.values or a):tobytes(), 0
  bytes = bytes .. ("\0"):rep(-#bytes % 8)
  for at = 1, #bytes, 8 do hash = hash * 1000003 + string.unpack("i8", bytes, at) end
  return hash
end
local function work()
  cuda.randomseed(5)
  local x = cuda.randn(600000, "float32")
  local d, picks = x:astype "float64", cuda.randint(1, #x, #x)
  local lengths = cuda.randint(0, 60, 9000)
  local offsets = cuda.concat { cuda.zeros(1, "int64"), lengths:cumsum() }
  local rows = cuda.from_offsets(d:slice(1, offsets[#offsets]), offsets)
  local counts = cuda.zeros(7, "int64")
  cuda.parallel_for(#picks, function(i) cuda.atomic_add(counts, picks[i] % 7 + 1, i) end)
  local digests = {}
  for i, a in ipairs {
    x, x:exp() * x + d:tanh(), d:sum(1), d:cumsum(), x:argmax(1), x:take(picks), counts,
    d:reshape { 3, 200000 }:sum(2), d:reshape { 200000, 3 }:sum(1), d:reshape { 200, 3000 }:sum(1),
    d:reshape { 600, 1000 }:softmax(2), x:reshape { 600, 1000 }:sort(2), x:sort():searchsorted(x),
    d:reshape { 600, 1000 }:cumsum(2), rows:sum(2), rows:sort(2), x:convolve(x:slice(1, 9)),
  } do
    digests[i] = cuda.type(a) and digest(a) or ("%a"):format(a)
  end
  return table.concat(digests, " ")
end
]]

describe("the CPU #threads", function()
  it_shares("gives the same bits on any number of threads", function()
    local alone = printed(1, WORK .. "print(work())")
    for threads = 2, math.min(cores, 3) do
      assert.equal(alone, printed(threads, WORK .. "print(work())"))
    end
  end)

  it_shares("keeps small arrays on the calling thread, and shares large ones", function()
    local before, small, large = printed(2, COUNT_THREADS .. [[
      local before = threads()
      cuda.random(1000):exp():sum()
      local small = threads()
      cuda.random(1 << 20):exp():sum()
      print(before, small, threads())
    ]]):match "(%d+)%s(%d+)%s(%d+)"
    assert.same({ before, true }, { small, large - before > 0 })
  end)

  it_on_cpu("starts no thread when told to use one", function()
    assert.equal("true\n", printed(1, COUNT_THREADS .. [[
      local before = threads()
      cuda.random(1 << 20):exp():sum()
      print(threads() == before)
    ]]))
  end)

  it_shares("reports the first bad index, whichever thread meets it", function()
    assert.matches("index %-5 ", printed(2, [[
      local picks = cuda.ones(1 << 20, "int64")
      picks:slice(300000, -1):fill(-6)
      picks[299999] = -5
      print(select(2, pcall(function() return cuda.ones(3):take(picks):sum() end)))
    ]]))
  end)

  it_shares("serves several states at once", function()
    local lines = hosted(2, "threads", 3, WORK .. "io.write(work() .. '\\n')")
    assert.equal(lines:match "^.-\n":rep(3), lines)
  end)

  it_shares("goes on in both processes after a fork", function()
    local check = "assert(cuda.ones(1 << 20):exp():gt(2):sum() == 1 << 20)"
    assert.equal("", hosted(2, "fork", check, check, check))
  end)

  it_on_cpu("refuses a count of threads that is none", function()
    for _, text in ipairs { "0", "-1", "two", "2x" } do
      local output =
        support.run("env", "LUA_CUDA_THREADS=" .. text, host, "threads", 1, "cuda.ones(1)")
      assert.matches(("LUA_CUDA_THREADS is '%s'"):format(text), output, 1, true)
    end
  end)

  it("gives a value the same bits at any position", function()
    for _, dtype in ipairs(support.floats) do
      cuda.randomseed(2)
      local x = cuda.random(2100, dtype) * 3
      for name in ("exp log tanh expm1 log1p erf sin sqrt"):gmatch "%S+" do
        local whole = cuda[name](x)
        for first = 1, 2100, 61 do
          local last = math.min(first + first % 19, 2100)
          local part = cuda[name](x:slice(first, last))
          assert.equal(whole:slice(first, last):tobytes(), part:tobytes())
        end
      end
    end
  end)

  it("keeps exp's subnormal results, and has 0 below them", function()
    for dtype, edge in pairs { float32 = -103.9, float64 = -745.1 } do
      -- At the edge the result is half a unit, and CUDA's exp may be off by two.
      local least = support.on_gpu and edge + 3 or edge
      local x = cuda.array({ least, edge - 1, -math.huge, 0, 0 / 0 }, dtype)
      local got = x:tile(9):exp():totable()
      assert.same({ true, 0, 0, 1, true }, { got[1] > 0, got[2], got[3], got[4], got[5] ~= got[5] })
    end
  end)

  support.it_if(support.device == "cpu" and cuda.info():find "libmvec,", "needs libmvec")(
    "takes exp from the vector library, which is near libm's and not the same", function()
      local x, differing = cuda.linspace(0, 5, 2000), 0
      for i, value in ipairs(x:exp():totable()) do
        assert.near(math.exp(x[i]), value, value * 2 ^ -50)
        differing = differing + (value ~= math.exp(x[i]) and 1 or 0)
      end
      assert.is_true(differing > 0)
    end)
end)
