local cuda = require "cuda"
local scripts = require "spec.support.scripts"
local support = require "spec.support"

local has_nvrtc = pcall(cuda.kernel, "__global__ void probe() {}")
-- LUA_CUDA_SEEDS=100,200 tries those, in place of the usual few.
local first, last = (os.getenv "LUA_CUDA_SEEDS" or ""):match "(%d+),(%d+)"

local function seen(mode, ...)
  local _ <close> = support.mode(mode)
  return scripts.run(...)
end

local function compare(mode, seeds, length, noisy, rehearsals)
  for seed = tonumber(first) or 1, tonumber(last) or seeds do
    for i = 1, rehearsals or 0 do seen(mode, seed, length, nil, -i) end
    local expected, actual = seen("eager", seed, length), seen(mode, seed, length, noisy and seed)
    for i = 1, math.max(#expected, #actual) do
      if expected[i] ~= actual[i] then
        local function begin(text) return (tostring(text):sub(1, 400):gsub("[^ -~].*", "...")) end
        local got, wanted = begin(actual[i]), begin(expected[i])
        error(("seed %d, sight %d: %s, not %s"):format(seed, i, got, wanted))
      end
    end
    assert.is_true(#expected > length // 2)
  end
end

describe("a random script gives the bits that it gives eagerly", function()
  it("when deferred", function() compare("automatic", 24, 100) end)

  it(
    "when disturbed by collections, waits and failures",
    function() compare("automatic", 24, 100, true) end
  )

  it("when it has run before on other values", function()
    compare("automatic", 12, 100, false, 3)
    compare("automatic", 6, 100, true, 3)
  end)

  support.it_on_gpu("when interpreted", function() compare("interpreted", 16, 100) end)
  support.it_if(support.on_delayed, "needs the delayed back end")("when run stepwise", function()
    local _ <close> = support.lagging()
    compare("automatic", 12, 100, true)
  end)

  -- Without a GPU this shows only that NVRTC takes the source.
  local compiles = has_nvrtc and (support.on_gpu or support.on_delayed)
  local it_compiles = support.it_if(compiles, "needs NVRTC, and a GPU or the delayed back end")
  it_compiles("when compiled", function()
    local before = cuda.counters().compilations
    compare("compiled", 2, 25)
    assert.is_true(cuda.counters().compilations > before)
  end)
end)

describe("the least integer", function()
  local function results(a, by)
    local all = {}
    for _, wrapped in ipairs {
      a:abs(), -a, a:maximum(-a), by - (a + by), (-a:astype "int64"):astype(a.dtype),
    } do
      table.move({ wrapped % by, wrapped:gt(by), wrapped:astype "int64" }, 1, 3, #all + 1, all)
    end
    all[#all + 1] = -a % by:lt(by):astype(a.dtype):maximum(a)
    for i, result in ipairs(all) do all[i] = result:totable() end
    return all
  end

  support.it_on_gpu("is its own magnitude and negative, in a compiled program too", function()
    for _, dtype in ipairs { "int8", "int16", "int32", "int64" } do
      local a = cuda.array({ cuda.iinfo(dtype).min, 7, -7, 1, 5, -1, 0, 2 }, dtype)
      local by = cuda.array({ 3, 3, 3, 3, 3, 3, 3, 3 }, dtype)
      local expected = results(a:to "cpu", by:to "cpu")
      local _ <close> = support.mode "compiled"
      assert.same(expected, results(a, by), dtype)
    end
  end)
end)

describe("a few long rows that are transposed", function()
  support.it_on_gpu("have their values however they are run", function()
    for _, shape in ipairs { { 33001, 2 }, { 32768, 3 }, { 2, 40002, 5 }, { 33004, 16 } } do
      local a = cuda.randint(0, 99, shape, shape[2] == 3 and "uint8" or "int32")
      local expected = (a:to "cpu":matrix_transpose() * 2 + 1):tobytes()
      for _, mode in ipairs { "eager", "interpreted", "compiled" } do
        local _ <close> = support.mode(mode)
        local written = a:zeros_like()
        written:matrix_transpose():set(a:matrix_transpose():copy())
        assert.is_true((written:matrix_transpose() * 2 + 1):tobytes() == expected, mode)
      end
    end
  end)
end)

describe("a compiled division or square root", function()
  support.it_on_gpu("rounds as any other does, over the whole range", function()
    cuda.randomseed(1)
    local function scattered(shape, octaves)
      return (cuda.randn(shape) * 2 ^ (cuda.randn { shape[1], 1 } * octaves)):astype "float32"
    end
    local function check(fn, a, b)
      local expected = fn(a:astype "float64", b):astype "float32"
      cuda.synchronize()
      local _ <close> = support.mode "compiled"
      local actual = fn(a, b) * 1
      cuda.synchronize()
      local is_same = actual:reinterpret("int32"):eq(expected:reinterpret "int32")
      assert.is_true((is_same | actual:isnan() & expected:isnan()):all())
    end
    local a = scattered({ 1 << 16, 256 }, 50)
    for _, columns in ipairs { 1, 256 } do
      local b = scattered({ 1 << 16, columns }, 25)
      b:slice(1, 6):set { { 0 }, { 1 / 0 }, { 1e-45 }, { 2 - 2 ^ -23 }, { -1 }, { 0 / 0 } }
      check(cuda.div, a, b)
      check(cuda.div, b, a)
    end
    for _, bits in ipairs { { 0, (1 << 32) - 1, 61 }, { 127 << 23, 129 << 23, 1 } } do
      check(cuda.sqrt, cuda.range(bits[1], bits[2], bits[3], "uint32"):reinterpret "float32")
    end
  end)
end)

describe("gathers into the sums of rows", function()
  local function sums(mode, shape, dtype)
    local _ <close> = support.mode(mode)
    cuda.randomseed(3)
    local picks = cuda.unflatten(cuda.randint(1, shape[1], 9001), { 3, 0, 125, 7000, 1, 1872 })
    local entries = cuda.random(shape, dtype)
    local bytes = entries:take(picks):sum(2):tobytes()
      .. entries:take(picks:astype "int32"):min(2):tobytes()
    for _, other in ipairs(shape[2] and {} or { "bool", "int16", "float64" }) do
      local taken = cuda.randint(0, 9, shape):astype(other):take(picks)
      bytes = bytes .. taken:argmax(2):tobytes() .. taken.values:tobytes()
    end
    bytes = bytes .. (entries:take(picks) * picks:astype(dtype):sqrt()):sum(2):tobytes()
    return bytes
  end

  support.it_on_gpu("give the same bits however they are run", function()
    for _, shape in ipairs { { 50 }, { 50, 3 }, { 50, 2, 40 } } do
      local dtype = #shape == 2 and "float64" or "float32"
      for _, mode in ipairs { "automatic", "interpreted", "compiled" } do
        assert.is_true(sums("eager", shape, dtype) == sums(mode, shape, dtype), mode)
      end
    end
  end)

  local needs = "needs NVRTC and the delayed back end"
  support.it_if(has_nvrtc and support.on_delayed, needs)("spare the cache", function()
    for shape, spares in pairs { [{ 50 }] = true, [{ 50, 3 }] = false } do
      sums("compiled", shape, "float32")
      assert.equal(spares, require("cuda.delayed").prefers_cache())
    end
  end)
end)
