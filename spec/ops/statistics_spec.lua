local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local lists = require "spec.support.lists"
local support = require "spec.support"

local NAN = 0 / 0

describe("skipnan", function()
  data.seed_each(29)

  it("gives what the other values give, in dense and in jagged rows", function()
    for _ = 1, 20 do
      local width = math.random(9)
      local rows = lists.of(6, function(row)
        return lists.of(width,
          function() return math.random(5) < row and NAN or math.random(9) / 2 end)
      end)
      local dtype = data.choose(support.floats)
      local dense, jagged = cuda.array(rows, dtype), cuda.jagged(rows, dtype)
      local function rest(a) return a[~a:isnan()] end
      for name in ("sum mean min max var std median"):gmatch "%S+" do
        local function expected(a)
          return #rest(a) > 0 and cuda[name](rest(a)) or name == "sum" and 0 or NAN
        end
        local each = lists.of(#rows, function(i) return expected(dense[i]) end)
        for _, a in ipairs { dense, jagged } do
          data.same(each, cuda[name](a, { axis = 2, skipnan = true }), name, 1e-5)
          data.same({ expected(dense) }, { cuda[name](a, nil, { skipnan = true }) }, name, 1e-5)
        end
        data.same(each, cuda[name](dense:transpose(), 1, { skipnan = true }), name, 1e-5)
      end
    end
  end)

  it("finds no spread in equal values, and a small one beside a large mean", function()
    local skip = { skipnan = true }
    for _, value in ipairs { 0.1, 1 / 3, 3.4e38, 1e-44 } do
      assert.equal(0, cuda.array({ value, NAN, value, value }, "float32"):std(nil, skip))
    end
    assert.equal(0.25, cuda.array({ 2 ^ 23, NAN, 2 ^ 23 + 1 }, "float32"):var(nil, skip))
    assert.equal(2, cuda.array({ { re = 1, im = 1 }, { re = 9, im = NAN }, { re = 3, im = 3 } })
      :var(nil, skip))
  end)

  it("has a gradient of 0 at NaN, and for a deviation of 0", function()
    local slope = cuda.grad(function(a) return a:std(2, { skipnan = true }):sum() end)
    data.same({ -0.5, 0, 0.5, 0, 0, 0 }, slope(cuda.array { { 1, NAN, 3 }, { 2, 2, NAN } }))
  end)

  it("has the gradient that the other values have, however large or small they are", function()
    for _, name in ipairs { "var", "std" } do
      for _, size in ipairs { 1, 1e21, 1e-30 } do
        local function slope(values, options)
          local a = cuda.array(values, "float32") * size
          return cuda.grad(function(x) return x[name](x, nil, options) end)(a):totable()
        end
        local expected = slope({ 1, 1.003, 1.001 }, { correction = 1 })
        table.insert(expected, 2, 0)
        local got = slope({ 1, NAN, 1.003, 1.001 }, { correction = 1, skipnan = true })
        data.same(expected, got, name, 1e-3)
      end
    end
  end)

  it("has a gradient that a large mean does not spoil, and none with no freedom", function()
    for _, options in ipairs { {}, { skipnan = true } } do
      local slope = cuda.grad(function(x) return x:var(nil, options) end)
      local values = cuda.array({ 1e7, 1e7 + 1, 1e7 + 1 }, "float32")
      data.same({ -4 / 9, 2 / 9, 2 / 9 }, slope(values), "slope", 1e-6)
      options.correction = 4
      assert.is_true(slope(values):isnan():all())
    end
  end)

  it("keeps infinities, a correction, and integers as they are", function()
    local skip = { skipnan = true }
    assert.equal(-math.huge, cuda.array({ NAN, -math.huge }):max(nil, skip))
    assert.equal(1e308, cuda.array({ 1e308, NAN, 1e308 }):mean(nil, skip))
    assert.near(2, cuda.array({ 1, NAN, 3 }):var(nil, { skipnan = true, correction = 1 }), 1e-15)
    assert.equal(math.maxinteger, cuda.array({ 1, math.maxinteger }):max(nil, skip))
  end)
end)

describe("quantile", function()
  it("takes a list, which becomes the first axis", function()
    local m = cuda.array { { 4, 1, NAN }, { 2, 8, 5 } }
    assert.same({ "float64", { { "nan", 2 }, { "nan", 6.5 } } },
      files.plain(m:quantile({ 0, 0.75 }, 2)))
    assert.same({ 1, 4, 8 }, m:quantile({ 0, 0.5, 1 }, nil, { skipnan = true }):totable())
    support.raises("from 0 to 1", m.quantile, m, { 0.5, 2 })
    support.raises("the list is empty", m.quantile, m, {})
  end)
end)

describe("histogram", function()
  it("sums weights", function()
    local a, weights = cuda.array { { 0, 1 }, { 4, 9 } }, cuda.array { { 0.5, 2 }, { -1, 100 } }
    assert.same({ 2.5, -1 }, a:histogram(2, { low = 0, high = 4, weights = weights }):totable())
    support.raises("shape 2x2 expected", a.histogram, a, 2, { weights = cuda.ones(4) })
  end)
end)

describe("interp", function()
  local XS, YS = { 0, 1, 1, 3 }, { 10, 20, 30, 0 }

  it("follows the line, and stays level beyond it", function()
    assert.same({ "float64", { 10, 10, 12.5, 30, 15, 0, 0, "nan" } },
      files.plain(cuda.interp({ -math.huge, 0, 0.25, 1, 2, 3, 4, NAN }, XS, YS)))
    assert.same({ -1, -2 }, cuda.interp({ -1, 4 }, XS, YS, { left = -1, right = -2 }):totable())
    assert.same({ 15, 7 }, { cuda.interp(0.5, XS, YS), cuda.interp(9, { 1 }, { 7 }) })
    assert.same({ { 15 }, {} }, cuda.interp(cuda.jagged { { 2 }, {} }, XS, YS):totable())
  end)

  it("refuses points that do not pair", function()
    support.raises("4 values expected", cuda.interp, 1, XS, { 1 })
    support.raises("there are no points", cuda.interp, 1, {}, {})
  end)
end)
