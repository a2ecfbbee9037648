local cuda = require "cuda"
local data = require "spec.support.data"
local model = require "spec.support.model"
local support = require "spec.support"

local nan, inf = 0 / 0, math.huge
local integers = {
  0, 1, -1, 2, -2, 3, -7, 31, 32, 63, 64, 65, -63, -64, 1 << 31, 1 << 32, (1 << 53) + 1,
  -(1 << 53) - 1, math.maxinteger, math.maxinteger - 1, math.mininteger, math.mininteger + 1,
}
local floats = {
  0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -2.5, 0.1, 3.0, 5e-324, 1e308, -1e308, 2.0 ^ 53, 2.0 ^ 63,
  -2.0 ^ 63, inf, -inf, nan,
}

local arithmetic = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  idiv = function(a, b) return a // b end,
  mod = function(a, b) return a % b end,
  pow = function(a, b) return a ^ b end,
  neg = function(a) return -a end,
}
local bitwise = {
  band = function(a, b) return a & b end,
  bor = function(a, b) return a | b end,
  bxor = function(a, b) return a ~ b end,
  shl = function(a, b) return a << b end,
  shr = function(a, b) return a >> b end,
  bnot = function(a) return ~a end,
}
local comparisons = {
  eq = function(a, b) return a == b end,
  ne = function(a, b) return a ~= b end,
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  gt = function(a, b) return a > b end,
  ge = function(a, b) return a >= b end,
}

-- Two lists that hold every pairing of `left` with `right`.
local function pairings(left, right)
  local shape = { #left, #right }
  return model.broadcast(left, { #left, 1 }, shape), model.broadcast(right, { #right }, shape)
end

local function expect(operator, a, b)
  return model.map(a, function(x, i)
    local ok, value = pcall(operator, x, b[i])
    if ok then return value end
    return 0 -- Lua refuses integer division by zero, where an element gives 0.
  end)
end

-- Tells the two zeros apart.
local function reciprocals(list)
  return model.map(list, function(x) return 1 / x end)
end

describe("operators", function()
  for kinds, lists in pairs {
    ["int64 with int64"] = { integers, integers },
    ["float64 with float64"] = { floats, floats },
    ["int64 with float64"] = { integers, floats },
    ["float64 with int64"] = { floats, integers },
  } do
    it("agree with Lua's on edge values of " .. kinds, function()
      local a, b = pairings(lists[1], lists[2])
      local x, y = cuda.array(a), cuda.array(b)
      for name, operator in pairs(arithmetic) do
        local expected, got = expect(operator, a, b), operator(x, y):totable()
        data.same(expected, got, name, name == "pow" and 1e-14 or nil)
        assert.equal(math.type(expected[1]), math.type(got[1]), name)
        if name ~= "pow" then data.same(reciprocals(expected), reciprocals(got), name) end
      end
      for name, operator in pairs(comparisons) do
        data.same(expect(operator, a, b), cuda[name](x, y), name)
        for _, value in ipairs(lists[2]) do
          local expected = model.map(lists[1], function(v) return operator(v, value) end)
          data.same(expected, cuda[name](cuda.array(lists[1]), value), data.label(name, value))
        end
      end
    end)
  end

  it("agree with Lua's on the bits of int64", function()
    local a, b = pairings(integers, integers)
    for name, operator in pairs(bitwise) do
      data.same(expect(operator, a, b), operator(cuda.array(a), cuda.array(b)), name)
    end
  end)

  it("wrap, round down and shift logically at every narrower width", function()
    for _, dtype in ipairs { "int8", "int16", "int32", "uint8", "uint16", "uint32" } do
      local narrow, bits = model.narrowing(dtype), model.bits(dtype)
      local low, high = model.limits(dtype)
      local edges = model.map({ 0, 1, -1, 2, -3, 7, bits - 1, bits, -bits, low, high }, narrow)
      local a, b = pairings(edges, edges)
      local x, y = cuda.array(a, dtype), cuda.array(b, dtype)
      for _, name in ipairs { "add", "sub", "mul", "idiv", "mod", "neg" } do
        local operator = arithmetic[name]
        data.same(model.map(expect(operator, a, b), narrow), operator(x, y), dtype .. name)
      end
      local patterns = model.map(a, function(v) return v & (high - low) end)
      for name, operator in pairs(bitwise) do
        data.same(model.map(expect(operator, patterns, b), narrow), operator(x, y), dtype .. name)
      end
    end
  end)

  it("divide the smallest integer by -1 without a signal", function()
    for _, dtype in ipairs { "int8", "int16", "int32", "int64" } do
      local low = model.limits(dtype)
      local a = cuda.array({ low }, dtype)
      for _, divisor in ipairs { -1, cuda.array({ -1 }, dtype) } do
        assert.same({ low, 0 }, { (a // divisor):item(), (a % divisor):item() })
      end
    end
    assert.equal(math.mininteger, cuda.idiv(math.mininteger, -1))
  end)

  it("refuse integer division by a Lua zero", function()
    local a = cuda.array { 1, -2 }
    assert.has_error(function() return a // 0 end)
    assert.has_error(function() return a % 0 end)
    assert.same({ inf, -inf }, (a // 0.0):totable())
  end)

  it("take a Lua number on either side, and give one from Lua numbers alone", function()
    local list = { 5, -3, 12 }
    for _, operators in ipairs { arithmetic, bitwise } do
      for name, operator in pairs(operators) do
        local a, three = cuda.array(list), { 3, 3, 3 }
        data.same(expect(operator, list, three), operator(a, 3), name, 1e-14)
        if name ~= "neg" and name ~= "bnot" then
          data.same(expect(operator, three, list), operator(3, a), name, 1e-14)
          assert.equal(tostring(operator(-7, 2)), tostring(cuda[name](-7, 2)))
        end
      end
    end
  end)

  it("treat uint64 as unsigned", function()
    local a = cuda.array({ -1, 1 << 63, 7 }, "uint64")
    assert.same({ math.maxinteger, 1 << 62, 3 }, (a // 2):totable())
    assert.same({ 5, 8, 7 }, (a % 10):totable())
    assert.same({ 2.0 ^ 63, 2.0 ^ 62, 3.5 }, (a / 2):totable())
    assert.same({ true, true, false }, a:gt(cuda.array { -1, math.maxinteger, 7 }):totable())
    assert.same({ 2, 1 }, (a / cuda.array(1 << 63, "uint64")):slice(1, 2):totable())
    assert.same({ 0.5 }, (cuda.array({ 2 }, "uint64") ^ -1):totable())
    support.raises("uint64", cuda.band, a, cuda.ones(3, "int8"))
  end)

  it("refuse an integer that does not fit, except in comparisons", function()
    local a = cuda.array({ 0, 44, 255 }, "uint8")
    support.raises("300 does not fit uint8", cuda.add, a, 300)
    support.raises("-1 does not fit uint8", cuda.mul, -1, a)
    assert.same({ false, false, false }, a:eq(300):totable())
    assert.same({ true, true, true }, a:gt(-1):totable())
    assert.same({ true, true, false }, a:lt(44.5):totable())
  end)

  it("are logical on bool, whose arithmetic needs a numeric partner", function()
    local a, b = cuda.array { true, true, false }, cuda.array { true, false, false }
    assert.same({ true, false, false }, (a & b):totable())
    assert.same({ true, true, false }, (a | b):totable())
    assert.same({ false, true, false }, (a ~ b):totable())
    assert.same({ false, false, true }, (~a):totable())
    assert.same({ 3, 3, 2 }, (a + 2):totable())
    support.raises("bool", cuda.add, a, b)
    support.raises("float64", cuda.band, cuda.ones(2), 1)
  end)

  it("keep == for identity, and point from < to lt", function()
    local a = cuda.ones(2)
    assert.is_false(a == a:copy())
    support.raises("lt", function() return a < a end)
  end)
end)

describe("functions", function()
  it("agree with Lua's math library", function()
    local x = cuda.array(floats)
    for _, name in ipairs { "abs", "sqrt", "exp", "log", "sin", "cos", "tan", "floor", "ceil" } do
      local expected = model.map(floats, function(v) return math[name](v) + 0.0 end)
      data.same(expected, x[name](x), name, 1e-14)
    end
    local a, b = pairings(floats, floats)
    data.same(expect(math.atan, a, b), cuda.atan2(cuda.array(a), cuda.array(b)), "atan2", 1e-14)
  end)

  it("round ties to even", function()
    data.same({ 0, 2, 2, -2, 3 }, cuda.array({ 0.5, 1.5, 2.5, -2.5, 2.51 }, "float32"):round())
  end)

  it("pass NaN through minimum, maximum and clamp", function()
    local a, b = cuda.array { nan, 1, 5 }, cuda.array { 2, nan, 3 }
    data.same({ nan, nan, 3 }, a:minimum(b))
    data.same({ nan, nan, 5 }, a:maximum(b))
    data.same({ nan, 2, 4 }, a:clamp(2, 4))
    data.same({ true, false, false }, a:isnan())
  end)

  it("choose with where, in the dtype of the choices", function()
    local mask = cuda.array { { true }, { false } }
    local chosen = cuda.where(mask, cuda.array({ 1, 2 }, "int8"), -1)
    assert.same({ "int8", { { 1, 2 }, { -1, -1 } } }, { chosen.dtype, chosen:totable() })
    support.raises("bool", cuda.where, cuda.ones(2), 1, 2)
  end)

  it("compare within tolerances in allclose", function()
    local a = cuda.array { 1, 100, inf }
    assert.is_true(cuda.allclose(a, a * (1 + 1e-7)))
    assert.is_false(cuda.allclose(a, a + 0.5))
    assert.is_true(cuda.allclose(a, a + 0.5, { atol = 0.6 }))
    assert.is_true(cuda.allclose(a, a * 1.1, { rtol = 0.1 }))
    assert.is_false(cuda.allclose(a, cuda.array { 1, 100, -inf }))
    assert.is_false(cuda.allclose(cuda.array { 1.0 }, cuda.array { inf }))
    assert.is_false(cuda.allclose(cuda.array { nan }, cuda.array { nan }))
    assert.is_true(cuda.allclose(cuda.array({ 3 }, "uint8"), cuda.array({ 4 }, "uint8"), {
      atol = 1,
    }))
    support.raises("tolerance", cuda.allclose, a, a, { tolerance = 1 })
  end)
end)
