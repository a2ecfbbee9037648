local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

describe("a formula of float arithmetic", function()
  data.seed_each(18)

  local OPERATIONS = { cuda.add, cuda.sub, cuda.mul, cuda.div, cuda.add, cuda.mul, cuda.maximum }

  -- Mostly each step takes the one before, on either side.
  local function formula(shape, dtype, length)
    local values = {
      cuda.randn({ shape[1], 1 }, dtype), cuda.randn(shape[2], dtype), cuda.randn(shape, "float32"),
      cuda.randn(shape, dtype):flip(1), cuda.randn(shape, dtype),
    }
    for i = #values, length do
      local a = math.random(5) > 1 and values[i] or data.choose(values)
      local b, kind = data.choose { data.choose(values), a, 1.5, -0.0 }, math.random(12)
      values[i + 1] = kind == 1 and (a * a):sqrt()
        or kind == 2 and a - a:mean { axis = -1, keep = true }
        or kind <= 7 and data.choose(OPERATIONS)(a, b)
        or data.choose(OPERATIONS)(b, a)
    end
    local last = values[#values]
    return last, last.size == shape[1] * shape[2] and last:mul(2, last) or data.choose(values)
  end

  local function bits(mode, seed, ...)
    local _ <close> = support.mode(mode)
    math.randomseed(seed)
    cuda.randomseed(seed)
    local results = { cuda.scope(formula, ...) }
    for i, result in ipairs(results) do results[i] = result:isnan():where(7, result):tobytes() end
    return table.concat(results)
  end

  it("gives the bits of its steps one by one, at any length of row", function()
    for seed = 1, 60 do
      local width = seed * seed * 7 % 2500 + 1
      local shape, dtype = { seed % 3 + 1, width }, seed % 2 == 0 and "float32" or "float64"
      local length = seed % 5 == 0 and 90 or 14
      local eager = bits("eager", seed, shape, dtype, length)
      assert(eager == bits("automatic", seed, shape, dtype, length), data.label(seed, dtype, shape))
    end
  end)
end)

describe("the CPU", function()
  local function counted(name, work)
    cuda.synchronize()
    local count = require("cuda.delayed")[name]
    local before = count()
    work()
    cuda.synchronize()
    return count() - before
  end

  support.it_on_delayed("holds a formula's steps in registers, and stores only the last", function()
    local a, column = cuda.ones({ 2, 1000 }, "float32"), cuda.ones({ 2, 1 }, "float32")
    local formula = cuda.fuse(function(b) return (2 / (a * b - 1)):sqrt() end)
    -- One link loads, and one stores. A broadcast value does not end the chain.
    assert.equal(1 + 4 + 1, counted("links", function() formula(a):sum() end))
    formula = cuda.fuse(function(b) return (a * 2 + b) * 3 end)
    assert.equal(2 * (1 + 3 + 1), counted("links", function() formula(column):tobytes() end))
    assert.equal(0, counted("links", function() (a + a):sum() end))
  end)

  support.it_on_delayed("adds two terms of float32 as they are, with no float64 between", function()
    local a = cuda.ones({ 2, 1 << 14 }, "float32")
    assert.equal(0, counted("added", function() a:sum(1):tobytes() end))
    assert.equal(2 << 14, counted("added", function() a:mean(1):tobytes() end))
  end)

  support.it_on_delayed("takes a step once, though the script repeats it", function()
    local a = cuda.ones(1 << 14, "int32")
    local function wrapped(k) return (a + k) % 7 end
    assert.equal(2 * #a,
      counted("remainders", function() return wrapped(1) * wrapped(2) - wrapped(1) end))
  end)

  support.it_on_delayed("takes the remainder by a power of two as a mask", function()
    local a = cuda.range(-3, 4, 1, "int8") + 0
    assert.equal(0, counted("remainders", function()
      assert.same({ 1, 2, 3, 0, 1, 2, 3, 0 }, (a % 4):totable())
    end))
  end)

  support.it_on_delayed("finds the extremes of floats by a search", function()
    for _, a in ipairs { cuda.ones({ 3, 100 }, "float32"), cuda.ones { 3, 100 } } do
      for _, name in ipairs { "max", "min", "argmax", "argmin" } do
        assert.equal(300, counted("searched", function() a[name](a, 2):tobytes() end))
      end
    end
  end)

  it("finds the first extreme, or the first NaN, at any place of a line", function()
    for _, dtype in ipairs { "float32", "float64" } do
      for _, length in ipairs { 32, 33, 47, 100, 4099 } do
        local places = cuda.range(math.max(1, length - 99), length)
        local is_past = cuda.range(1, length):ge(places:reshape { -1, 1 })
        local low, expected = cuda.random(length, dtype) - 2, places:totable()
        for _, top in ipairs { -0.5, math.huge, 0 / 0, cuda.randn(length, dtype) * 0 } do
          local a = is_past:where(top, low)
          assert.same({ expected, expected }, { a:argmax(2):totable(), (-a):argmin(2):totable() })
        end
      end
    end
  end)

  support.it_on_delayed("adds whole rows at a time in put", function()
    local sums, rows = cuda.zeros { 2, 10 }, cuda.ones { 3, 10 }
    assert.equal(30, counted("added", function() sums:put(cuda.array { 1, 2, 1 }, rows, "add") end))
    assert.same({ 20, 10 }, sums:sum(2):totable())
  end)

  support.it_if(support.on_delayed and cuda.info():find "vector maths: libmvec",
    "needs the delayed back end, and libmvec")("draws normal numbers by whole vectors", function()
    assert.equal(500, counted("sines", function() cuda.randn(1000):tobytes() end))
    assert.equal(0, counted("sines", function() cuda.ones(1000):sin():tobytes() end))
  end)
end)

describe("on the CPU, a stencil", function()
  local function copied(dtype, fn, shape)
    local a, delayed = cuda.random(shape or { 64, 512 }):astype(dtype), require "cuda.delayed"
    cuda.synchronize()
    local elements, copies = delayed.copied()
    local result = fn(a)
    cuda.synchronize()
    local more_elements, more_copies = delayed.copied()
    return (more_elements - elements) / result.size, more_copies - copies
  end

  support.it_on_delayed("reads its rows in place, between their breakpoints", function()
    assert.is_true(copied("float32", function(a) return a:roll(1, 2) + a:roll(-1, 2) end) < 0.05)
    assert.is_true(copied("float32", function(a)
      return a:border(1):slice(2, -2):slice(3, -1, { axis = 2 }) + a
    end) < 0.05)
  end)

  support.it_on_delayed("reads short rows in place too, with the gaps between them", function()
    assert.equal(0, (copied("float32", function(a)
      local rows = a:reshape { 8, 64, 64 }:slice(2, -2, { axis = 2 })
      return rows:slice(3, -1, { axis = 3 }) + rows:slice(1, -3, { axis = 3 })
    end)))
    assert.is_true(copied("uint8", function(a)
      return a:roll({ 1, 1 }, { 1, 2 }) + a:roll({ -1, -1 }, { 1, 2 })
    end, { 256, 256 }) < 0.05)
  end)

  support.it_on_delayed("takes more elements at once where they are narrow", function()
    for dtype, tiles in pairs { uint8 = 4, float32 = 8, float64 = 16 } do
      local _, copies = copied(dtype, function(a) return a:flip() + a end, { 1 << 15 })
      assert.equal(tiles, copies)
    end
    assert.is_true(select(2, copied("uint8", function(a) return a:roll(1, 1):flip(2) end)) <= 4)
  end)

  it("writes nothing in the gaps between rows", function()
    math.randomseed(1)
    for _, dtype in ipairs { "uint8", "int32", "float32", "float64" } do
      for _, shape in ipairs { { 1, 1, 12 }, { 3, 5, 20 }, { 2, 131, 70 }, { 1, 30, 300 } } do
        local a = cuda.randint(0, 9, shape):astype(dtype)
        local out, given, gap = a:copy(), a:totable(), math.random(2)
        local function inside(b, from) return b:slice(from, from - gap - 2, { axis = 3 }) end
        inside(out, 2):set(inside(a, 1) * 2 + inside(a, gap + 1))
        local expected = a:totable()
        for i, matrix in ipairs(given) do
          for j, row in ipairs(matrix) do
            for k = 1, #row - gap do expected[i][j][k + 1] = row[k] * 2 + row[k + gap] end
          end
        end
        assert.is_true(out:eq(cuda.array(expected, dtype)):all())
      end
    end
  end)

  it("wraps round a large grid in both directions", function()
    local n = 300
    local i, j = cuda.range(0, n - 1):reshape { n, 1 }, cuda.range(0, n - 1)
    local function at(down, right) return (i - down) % n * n + (j - right) % n end
    local a = at(0, 0):astype "int32"
    cuda.synchronize()
    local moved = a:roll({ 1, -2 }, { 1, 2 }) - 2 * a:roll({ -3, 1 }, { 1, 2 })
    cuda.synchronize()
    assert.is_true(moved:eq(at(1, -2) - 2 * at(-3, 1)):all())
  end)
end)
