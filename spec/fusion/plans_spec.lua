local costs = require "spec.support.costs"
local cuda = require "cuda"
local fusion = require "spec.support.fusion"
local support = require "spec.support"

local random = fusion.random

-- What `step` gives for 1 to `count`, as bytes.
local function outcomes(mode, count, step)
  local _ <close> = support.mode(mode)
  local all = {}
  for i = 1, count do
    local results = { step(i) }
    for k, result in ipairs(results) do
      results[k] = cuda.type(result) and result:tobytes() or result
    end
    all[i] = table.concat(results)
  end
  return all
end

local function agrees(count, step)
  local deferred, eager = outcomes("automatic", count, step), outcomes("eager", count, step)
  for i = 1, count do assert.is_true(deferred[i] == eager[i], "step " .. i) end
end

describe("a window that recurs", function()
  it("is right when numbers that were equal are no longer, or are equal by chance", function()
    local x, n = random(1 << 14), cuda.randint(-99, 99, 1 << 14, "int32")
    agrees(40, function(i)
      local k, m = ({ 0.5, 3, 0.25 })[i // 5 % 3 + 1], ({ 8, 7, 4, 5 })[i // 4 % 4 + 1]
      return (x * k):exp() + (x * 3):exp() * (x / 2):exp() + (n % m + n % 8 - (n & m) + (n & 7))
    end)
  end)

  local rows = {}
  setup(function()
    for i = 1, 12 do rows[i] = cuda.unflatten(random(50), { i, 1, 49 - i }) end
  end)
  teardown(function() rows = nil end)

  local LOOPS = {
    ["new numbers"] = function(x, _, i) return (x * (i + 0.1) + 1 / i):sqrt() / (2 * i + 1) end,
    ["moving slices"] = function(x, _, i) return (x[i] - x[i + 1]):abs() * x[i]:flip() end,
    ["reductions"] = function(x, _, i) return (x - x:max { axis = 2, keep = true }):sum() + i end,
    ["gathers"] = function(x, picks, i) return x:take(picks + i) * 2 end,
    ["random numbers"] = function(x, _, i)
      cuda.randomseed(i)
      return cuda.randn(x.shape, "float32") * x
    end,
    ["writes"] = function(x, _, i)
      local y = x:cumsum()
      y[i]:set(x[1] * 2 + x[2])
      return y[i + 1]:add(i, y[i + 1]) and y
    end,
    ["jagged rows"] = function(_, _, i) return (rows[i] * 3):sum(2) + 1 end,
  }

  for name, loop in pairs(LOOPS) do
    it("gives the right results, with " .. name, function()
      local x, picks = random(40, 50), cuda.array { 3, 1, 2 }
      agrees(12, function(i) return loop(x + 0, picks, i), loop(x, picks, i) end)
    end)

    support.it_on_delayed("is not lowered again, with " .. name, function()
      local delayed = require "cuda.delayed"
      local x, picks = random(40, 50), cuda.array { 3, 1, 2 }
      local function lowerings(i)
        local before = delayed.lowered()
        costs(loop, x, picks, i)
        return delayed.lowered() - before
      end
      for i = 1, 6 do lowerings(i) end
      assert.equal(0, lowerings(7))
    end)
  end

  it("knows the numbers that change its steps", function()
    local x, numbers = random(100), { 2, 2, 2, 3, 3, 3, 0.5, 4, 4, 4, 0.3, 8, 0, -2, 1e-40 }
    agrees(#numbers, function(i) return x ^ numbers[i] + 1, x / numbers[i] + 1 end)
  end)

  it("knows which of its arrays are the same, and how far apart their parts are", function()
    local a, b = random(100), random(100)
    agrees(12, function(i) return a * 2 + (i <= 4 and a or b) end)
    agrees(12, function(i) return a:slice(1, 50) * a:slice(1 + i // 5, 50 + i // 5) + 1 end)
  end)

  it("reports a bad index that a later step has", function()
    local x = random(10)
    for i = 8, 11 do
      local ok, message = pcall(function() return (x:take(cuda.full(3, i)) + 1):sum() end)
      assert.equal(i <= 10, ok, message)
      assert.is_true(ok or message:find "out of range" ~= nil)
    end
  end)

  it("stores a value that is wanted again only while the script has it", function()
    local x = random(5000)
    local function step(is_wanted)
      local y = x + 1
      local z = y * 2
      if not is_wanted then y:free() end
      cuda.synchronize()
      assert.is_true(z:eq((x + 1) * 2):all())
      return is_wanted and y:tobytes()
    end
    local expected = step(true)
    for i = 1, 24 do assert.is_true(step(i % 6 > 0) == (i % 6 > 0 and expected)) end
  end)

  it("is right after more windows than are kept", function()
    local x = random(4000)
    agrees(1500, function(i)
      local y = x:slice(1, 1 + i // 3)
      for _ = 1, 60 do y = y * 0.5 + y:flip():slice(1, 1) end
      return y:sum()
    end)
  end)
end)
