local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local function drawn(expression, count, dtype, options)
  local out = cuda.zeros(count, dtype)
  cuda.parallel_for(count, kernels.load("out[i] = " .. expression, { out = out }), options)
  return out
end

describe("math.random in a kernel", function()
  data.seed_each(3)

  it("begins each call with what randint and random have at its index", function()
    local least, most = math.mininteger, math.maxinteger
    for arguments, ends in pairs {
      ["6"] = { 1, 6 }, ["6.0"] = { 1, 6 }, ["-3, 3"] = { -3, 3 }, ["5, 5"] = { 5, 5 },
      ["0"] = { least, most }, ["i - i"] = { least, most }, ["i - i + 9"] = { 1, 9 },
      ["math.mininteger, math.maxinteger"] = { least, most }, ["-2, 3 << 61"] = { -2, 3 << 61 },
    } do
      cuda.randomseed(7)
      local expected = cuda.randint(ends[1], ends[2], 600, "int64"):totable()
      cuda.randomseed(7)
      assert.same(expected, drawn("math.random(" .. arguments .. ")", 600, "int64"):totable())
    end
    for float, each in pairs { float64 = 2, float32 = 4 } do
      cuda.randomseed(-7)
      local expected = cuda.random(600 * each, float):slice(1, -1, { step = each }):totable()
      cuda.randomseed(-7)
      assert.same(expected, drawn("math.random()", 600, "float64", { float = float }):totable())
    end
  end)

  -- Philox4x32-10 in plain Lua. It gives the first 64 bits.
  local function philox(seed, number, block)
    local mask = 0xffffffff
    local a, b, c, d = block & mask, block >> 32, number & mask, number >> 32
    for round = 0, 9 do
      local p, q = 0xD2511F53 * a, 0xCD9E8D57 * c
      a, b, c, d = (q >> 32 ~ b ~ seed + round * 0x9E3779B9) & mask, q & mask,
        (p >> 32 ~ d ~ (seed >> 32) + round * 0xBB67AE85) & mask, p & mask
    end
    return a << 32 | b
  end

  it("depends only on the launch, the index and the call's earlier draws", function()
    local globals, seed = {}, 0x123456789
    function globals.twice() return globals.math.random(0) ~ globals.math.random(0) >> 1 end
    local fn = kernels.load([[
      local total = 0
      if i % 3 == 0 then math.random() end
      for _ = 1, i % 5 do total = total * 31 + twice() end
      while math.random() < 0.5 do total = total + 1 end
      out[i] = total + math.random(0)]], globals)
    cuda.randomseed(seed)
    for launch, count in ipairs { 700, 3, 20000 } do
      local out = cuda.zeros(count, "int64")
      globals.math, globals.out = math, out
      cuda.parallel_for(count, fn)
      local got = out:totable()
      for i = 1, count, count // 300 + 1 do
        local earlier = -1
        globals.out, globals.math = {}, { random = function(whole)
          earlier = earlier + 1
          local bits = philox(seed, launch - 1, i - 1 | earlier << 38)
          return whole and math.mininteger + bits or (bits >> 11) * 2 ^ -53
        end }
        fn(i)
        assert.equal(globals.out[i], got[i])
      end
    end
  end)

  it("numbers the calls of several counts with the last one fastest", function()
    cuda.randomseed(1)
    local expected = drawn("math.random()", 210):totable()
    local square, cube = cuda.zeros { 6, 35 }, cuda.zeros { 5, 6, 7 }
    cuda.randomseed(1)
    cuda.parallel_for(square.shape, function(y, x) square[y][x] = math.random() end)
    cuda.randomseed(1)
    cuda.parallel_for(cube.shape, function(z, y, x) cube[z][y][x] = math.random() end)
    assert.same({ expected, expected }, { data.flat(square), data.flat(cube) })
  end)

  it("is uniform, and independent from one draw to the next", function()
    local counts = cuda.zeros({ 6, 6 }, "int32")
    cuda.randomseed(2)
    cuda.parallel_for(360, function()
      for _ = 1, 100 do cuda.atomic_add(counts[math.random(6)], math.random(6), 1) end
    end)
    local excess = counts - 1000
    assert.is_true((excess * excess):sum() / 1000 < 66.6) -- chi-squared's 99.9th percentile
  end)

  it("moves the generator once for a launch that draws, and for no other", function()
    local state = cuda.randomstate()
    local first, second = drawn("math.random()", 4):totable(), nil
    assert.equal(0, costs(function() second = drawn("math.random()", 4):totable() end).compilations)
    assert.not_same(first, second)
    cuda.randomstate(state)
    cuda.random(1)
    drawn("i", 4)
    drawn("math.random()", 0)
    assert.same(second, drawn("math.random()", 4):totable())
  end)

  it("advances on each call of a graph, unless that has a seed", function()
    local function draws()
      return drawn("math.random()", 3), cuda.random(2), drawn("math.random(0)", 3, "int64")
    end
    local function seeded()
      local before = drawn("math.random()", 3)
      cuda.randomseed(9)
      return before, draws()
    end
    local function history(fn)
      local all = {}
      cuda.randomseed(4)
      for _ = 1, 3 do
        for _, array in ipairs { fn() } do all[#all + 1] = array:totable() end
      end
      return { all, cuda.randomstate() }
    end
    for _, fn in ipairs { draws, seeded } do
      local state = cuda.randomstate()
      local graph = cuda.graph(fn)
      assert.equal(state, cuda.randomstate())
      assert.same(history(fn), history(graph))
    end
  end)

  it("fails where Lua's does", function()
    for body, message in pairs {
      ["math.random(-i)"] = "the interval 1..-1 of 'random' is empty",
      ["math.random(3, 2)"] = "the interval 3..2 of 'random' is empty",
      ["math.random(i, 0)"] = "the interval 1..0 of 'random' is empty",
      ["math.random(i / 2)"] = "number has no integer representation",
      ["math.random(1, i > 1 and 2)"] = "attempt to use nil or a boolean as a number",
    } do
      assert.is_false((pcall(kernels.load(body, {}), 1)))
      kernels.fails(body, {}, message .. " in 'parallel_for' at k.lua:2")
    end
    kernels.is_refused("math.random(1, 2, 3)", {}, "more than 2 arguments")
    kernels.is_refused("math.random(nil)", {}, "uses nil where it needs a number")
  end)

  support.it_on_delayed("draws the same after a launch that failed, which leaks nothing", function()
    local delayed, out = require "cuda.delayed", cuda.zeros(3)
    local globals = { out = out, scales = { 1, 2.5, 3 }, shifts = { 4, 5, 6 } }
    local body = "out[i] = assert(scales[i], 'no scale %d') * math.random() + shifts[i]"
    cuda.randomseed(5)
    cuda.parallel_for(3, kernels.load(body, globals))
    local expected, failures = out:totable(), 0
    for n = 1, math.huge do
      local fn = kernels.load(body:format(n), globals)
      cuda.randomseed(5)
      out:fill(0)
      cuda.synchronize()
      cuda.trim()
      delayed.fail(n)
      local ok = pcall(cuda.parallel_for, 3, fn)
      local fired = delayed.fail(0)
      if not ok then
        failures = failures + 1
        cuda.parallel_for(3, fn)
      end
      assert.same(expected, out:totable())
      if not fired then break end
    end
    assert.is_true(failures > 0)
  end)
end)
