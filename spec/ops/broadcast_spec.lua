local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local function differences(a, b, dtype)
  local narrow = model.narrowing(dtype)
  return model.map(a, function(x, i) return narrow(x - b[i]) end)
end

describe("elementwise operations", function()
  data.seed_each(1)

  for _, dtype in ipairs { "uint8", "int16", "float32", "int64" } do
    it("cover every size and layout of " .. dtype .. ", and write nothing beyond", function()
      for _, size in ipairs(data.sizes) do
        local a, b = data.values(size, dtype), data.values(size, dtype)
        local expected = differences(a, b, dtype)
        local less = model.map(a, function(x, i) return x < b[i] end)
        local dense = cuda.array(a, dtype)
        for _, layout in ipairs(data.flat_layouts) do
          local x, y = data.array(a, dtype, layout), data.array(b, dtype, layout)
          local label = data.label(size, layout)
          data.same(expected, dense - y, label)
          data.same(less, x:lt(y), label)
          data.same(expected, x:sub(y, x), label)
        end
        for _, margin in ipairs { 1, 16 } do
          local guarded, guard = cuda.full(size + 2 * margin, 9, dtype), {}
          for i = 1, margin do guard[i] = 9 end
          dense:sub(cuda.array(b, dtype), guarded:slice(margin + 1, margin + size))
          data.same(model.join { guard, expected, guard }, guarded, data.label(size, "guarded"))
        end
      end
    end)
  end

  it("mix dtypes, Lua values and three operands at every size", function()
    for _, size in ipairs(data.sizes) do
      local a, b = data.values(size, "int8"), data.values(size, "float64")
      local mask = data.values(size, "bool")
      local x, y = cuda.array(a, "int8"), data.array(b, "float32", data.choose(data.flat_layouts))
      data.same(differences(a, b, "float32"), x - y, size)
      data.same(model.map(b, function(v) return 3 - v end), 3 - y, size)
      local chosen = model.map(mask, function(m, i) return m and a[i] or b[i] end)
      data.same(chosen, cuda.where(cuda.array(mask), x, y), size)
    end
  end)

  it("pair matrices of any two layouts, around the size of a patch", function()
    local shapes = { { 1, 7 }, { 7, 1 }, { 5, 4 }, { 32, 32 }, { 31, 33 }, { 65, 36 } }
    for _, shape in ipairs(data.plus_large(shapes, { { 64, 96 }, { 130, 257 }, { 3, 40, 37 } })) do
      for _, dtype in ipairs { "int8", "float32", "float64" } do
        local a, b = data.values(model.size(shape), dtype), data.values(model.size(shape), dtype)
        local expected = differences(a, b, dtype)
        for _, layout in ipairs(data.layouts) do
          local x, y = data.array(a, dtype, "dense", shape), data.array(b, dtype, layout, shape)
          local label = data.label(shape, dtype, layout)
          data.same(expected, x - y, label)
          x = data.array(a, dtype, data.choose(data.layouts), shape)
          data.same(expected, x:sub(y, data.zeros(shape, dtype, data.choose(data.layouts))), label)
        end
      end
    end
  end)

  it("broadcast any axes of up to eight", function()
    local shapes = {
      { 9, 8 }, { 33, 35 }, { 3, 1028 }, { 700, 3 }, { 4, 5, 12 }, { 2, 3, 2, 2, 3, 2, 2, 4 },
    }
    for _, shape in ipairs(shapes) do
      for _ = 1, 10 do
        local own = { table.unpack(shape, math.random(#shape)) }
        own = model.map(own, function(extent) return math.random(3) == 1 and 1 or extent end)
        local dtype, layout = data.choose { "int16", "float32", "int64" }, data.choose(data.layouts)
        local a, b = data.values(model.size(shape), dtype), data.values(model.size(own), dtype)
        local x, wide = data.array(a, dtype, "dense", shape), model.broadcast(b, own, shape)
        local label = data.label(shape, own, dtype, layout)
        data.same(differences(a, wide, dtype), x - data.array(b, dtype, "dense", own), label)
        data.same(differences(wide, a, dtype), data.array(b, dtype, layout, own) - x, label)
      end
    end
  end)

  it("broadcast both operands, single values and empty axes", function()
    local outer = cuda.array { { 10 }, { 20 } } + cuda.array { 1, 2, 3 }
    assert.same({ { 11, 12, 13 }, { 21, 22, 23 } }, outer:totable())
    assert.same({}, (cuda.array(2) + 1).shape)
    assert.same({ 0, 3 }, (cuda.zeros { 0, 1 } + cuda.zeros(3)).shape)
    support.raises("bad argument #2 to 'add' (shapes 3x4 and 5 do not broadcast)", function()
      return (cuda.add(cuda.zeros { 3, 4 }, cuda.zeros(5)))
    end)
  end)

  data.it_if_large("reach the end of millions of elements", function()
    local size = 5000003
    local a = cuda.range(1, size, 1, "int32")
    local total = a + a:slice(1, -1, { step = -1 })
    assert.same({ size + 1, size + 1 }, { total:min(), total:max() })
    assert.equal(size * (size + 1), (a + a):sum())
  end)
end)

describe("out", function()
  data.seed_each(2)

  it("is returned, and may be of the same kind or a higher one", function()
    local a = cuda.array({ 100, -100 }, "int8")
    local out = cuda.zeros(2, "float32")
    assert.equal(out, a:add(a, out))
    assert.same({ 200, -200 }, out:totable())
    assert.same({ 1, 0 }, a:gt(0, cuda.zeros(2, "int16")):totable())
    assert.same({ 44 }, cuda.array({ 299 }):add(1, cuda.zeros(1, "uint8")):totable())
    assert.same({ 9, 9 }, cuda.add(2, 7, out):totable())
    support.raises("int8", cuda.div, a, 2, a)
    support.raises("bad argument #3", cuda.add, a, a, cuda.zeros(3, "int8"))
  end)

  it("may be the matrix whose transpose, row or column is read", function()
    local side = data.large and 515 or 150
    local values = data.values(side * side, "float32")
    for name, case in pairs {
      transpose = { function(x) return x:transpose() end, function(i, k) return k * side + i end },
      row = { function(x) return x[1] end, function(_, k) return k end },
      column = {
        function(x) return x:slice(1, 1, { axis = 2 }) end,
        function(i) return i * side end,
      },
    } do
      local x = data.array(values, "float32", "dense", { side, side })
      data.same(model.map(values, function(v, at)
        return v + values[case[2]((at - 1) // side, (at - 1) % side) + 1]
      end), x:add(case[1](x), x), name)
    end
  end)

  it("may overlap an operand that is shifted or reversed", function()
    local size = data.large and 300001 or 20001
    local values = data.values(size, "float32")
    local sums = lists.of(size - 1, function(i) return values[i] + values[i + 1] end)
    for _, target in ipairs { 1, 2 } do
      local x = cuda.array(values, "float32")
      local halves = { x:slice(1, -2), x:slice(2) }
      data.same(sums, halves[1]:add(halves[2], halves[target]), target)
    end
    local x = cuda.array(values, "float32")
    x:sub(x:slice(1, -1, { step = -1 }), x)
    data.same(model.map(values, function(v, i) return v - values[size + 1 - i] end), x)
  end)
end)
