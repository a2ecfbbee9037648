local cuda = require "cuda"
local support = require "spec.support"

describe("a whole power", function()
  it("is exact wherever the dtype holds it", function()
    for dtype, limit in pairs { float32 = 1 << 24, float64 = 1 << 53 } do
      local bases, exponents, powers = {}, {}, {}
      local function expect(base, exponent, power)
        bases[#bases + 1], exponents[#bases + 1], powers[#bases + 1] = base, exponent, power
      end
      for base = -40, 40 do
        local power = 1
        for exponent = 0, 30 do
          if math.abs(power) >= limit then break end
          expect(base, exponent, power)
          expect(base / 4, exponent, power / (1 << 2 * exponent))
          power = power * base
        end
      end
      for exponent = 1, 60 do expect(-2, -exponent, (1 - exponent % 2 * 2) / (1 << exponent)) end
      local a, b = cuda.array(bases, dtype), cuda.array(exponents, dtype)
      assert.same(powers, (a ^ b):totable())
      assert.same(powers, cuda.fuse(cuda.pow)(a, b):totable())
    end
  end)

  it("keeps C's special cases, and so does half of one", function()
    for dtype, large in pairs { float32 = 2.0 ^ 120, float64 = 2.0 ^ 1000 } do
      local a = cuda.array({ -0.0, 0.0, -math.huge, math.huge, large, 1 / large, -4, 0 / 0 }, dtype)
      for _, exponent in ipairs { 0, 1, 3, -1, -3, -4, 0.5, -0.5, 1.5, -2.5 } do
        for i, power in ipairs((a ^ exponent):totable()) do
          local expected = cuda.array(a[i] ^ exponent):astype(dtype):item()
          local same = tostring(expected) == tostring(power)
          assert.is_true(same or expected ~= expected and power ~= power, a[i] .. "^" .. exponent)
        end
      end
    end
  end)

  it("is within a rounding of the true one, as is half of one", function()
    cuda.randomseed(2)
    for dtype, error in pairs { float32 = 0.51 * 2 ^ -23, float64 = 2 ^ -52 } do
      local a = cuda.random(300, dtype) + 0.5
      for _, exponent in ipairs { 3, -2, 7, 0.5, -1.5, 6.5, 41, -100 } do
        local powers = (a ^ exponent):totable()
        assert.same(powers, (a ^ cuda.full(300, exponent, dtype)):totable())
        for i, base in ipairs(a:totable()) do
          assert.near(1, powers[i] / base ^ exponent, error)
        end
      end
    end
  end)
end)

describe("linspace", function()
  local function spaced(...) return cuda.linspace(...):totable() end

  it("has the ends that it was given, and integers between them exactly", function()
    local big = 1 << 62
    assert.same({ 0, (1 << 53) + 3 }, spaced(0, (1 << 53) + 3, 2, "int64"))
    assert.same({ big + 1, big + 3, big + 5, big + 8 }, spaced(big + 1, big + 8, 4, "int64"))
    assert.same({ big + 8, big + 5, big + 3, big + 1 }, spaced(big + 8, big + 1, 4, "int64"))
    local least, most = math.mininteger, math.maxinteger
    assert.same({ least, -1, most }, spaced(least, most, 3, "int64"))
    assert.same({ 0, most, -1 }, spaced(0, -1, 3, "uint64"))
    assert.same({ most }, spaced(most, 0.5, 1, "int64"))
    support.raises("does not fit", cuda.linspace, 0, math.huge, 3, "int64")
  end)

  it("spans infinities and the whole range of floats", function()
    for _, dtype in ipairs(support.floats) do
      assert.same({ 0, math.huge, math.huge }, spaced(0, math.huge, 3, dtype))
      assert.same({ -math.huge, -math.huge, 1 }, spaced(-math.huge, 1, 3, dtype))
      assert.equal(-math.huge, 1 / spaced(-0.0, 1, 2, dtype)[1])
    end
    assert.same({ -1.5e308, 0, 1.5e308 }, spaced(-1.5e308, 1.5e308, 3))
    local unit = 2.0 ^ 1022
    assert.same({ 3 * unit, unit, -unit, -3 * unit }, spaced(3 * unit, -3 * unit, 4))
  end)
end)
