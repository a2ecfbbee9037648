local cuda = require "cuda"
local data = require "spec.support.data"
local fusion = require "spec.support.fusion"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local operations = {
  { "neg", "bnot", "abs", "floor", "ceil", "round", "sqrt", "isnan" },
  {
    "add", "sub", "mul", "div", "idiv", "mod", "band", "bor", "bxor", "shl", "shr", "minimum",
    "maximum", "eq", "ne", "lt", "le", "gt", "ge",
  },
  { "clamp", "where" },
}

local function values_of(result)
  return cuda.type(result) == "jagged" and result.values or result
end

local function same_result(eager, fused, label, tolerance)
  assert.same({ cuda.type(eager), eager.dtype }, { cuda.type(fused), fused.dtype }, label)
  assert.same(values_of(eager).shape, values_of(fused).shape, label)
  data.same(data.flat(values_of(eager)), values_of(fused), label, tolerance)
end

local eagerly = fusion.eagerly

local function check(fn, ...)
  local eager = { eagerly(fn, ...) }
  local fused = { cuda.fuse(fn)(...) }
  assert.equal(#eager, #fused)
  for i = 1, #eager do same_result(eager[i], fused[i], "result " .. i) end
end

-- A function of `count` random operations that are valid for these inputs.
local function random_function(inputs, count)
  local steps, known = {}, { table.unpack(inputs) }
  while #steps < count do
    local arity = data.choose { 1, 2, 2, 2, 3 }
    local step = { name = data.choose(operations[arity]), data.indices(arity, #known) }
    step[1][math.random(arity)] = math.random(#known - 1, #known)
    local ok, result = pcall(cuda[step.name], table.unpack(model.pick(known, step[1])))
    if ok and cuda.type(result) then steps[#steps + 1], known[#known + 1] = step, result end
  end
  return function(...)
    local values = { ... }
    for _, step in ipairs(steps) do
      values[#values + 1] = cuda[step.name](table.unpack(model.pick(values, step[1])))
    end
    return values[#values], values[#values - 1], values[#values - count // 2]
  end
end

local function random_array(shape, layout)
  local dtype = data.choose { "float32", data.choose(support.dtypes) }
  return data.array(data.values(model.size(shape), dtype), dtype, layout or "dense", shape)
end

local operand_kinds = {
  dense = function()
    local shape = { data.choose(data.sizes) }
    return { 3, random_array(shape), 0.3, random_array(shape), random_array(shape) }
  end,
  strided = function()
    local function any(shape) return random_array(shape, data.choose(data.layouts)) end
    return { 3, any { 33, 1 }, 0.3, any { 36 }, any { 33, 36 }, any { 33, 36 } }
  end,
  jagged = function()
    local lengths = { 0, 3, 61, 0, 0, 2100, 1, 0 }
    local function any() return cuda.unflatten(random_array { model.sum(lengths) }, lengths) end
    return { 3, 0.3, random_array { #lengths }, any(), any() }
  end,
}

local function check_random(kind, count)
  for _ = 1, count do
    local inputs = operand_kinds[kind]()
    check(random_function(inputs, 10), table.unpack(inputs))
  end
end

local function every_operation(x, n)
  local total = x:exp():log() + x:sin() * x:cos() - x:tan():tanh() + x:atan2(2) ^ 1.5
  for arity = 1, 2 do
    for _, name in ipairs(operations[arity]) do
      total = total + cuda[name](table.unpack({ n, 3 }, 1, arity))
    end
  end
  return cuda.where(x:gt(0.5), total, x:clamp(0.1, 0.2))
end

describe("fuse", function()
  data.seed_each(15)

  for kind in pairs(operand_kinds) do
    it("agrees with eager code on random expressions over " .. kind .. " operands", function()
      check_random(kind, 40)
    end)
  end

  it("offers every operation", function()
    local x, n = cuda.linspace(0.05, 1, 50), cuda.range(1, 50)
    same_result(every_operation(x, n), cuda.fuse(every_operation)(x, n), "all", 1e-13)
  end)

  it("rounds each step as eager code does, at every size and alignment", function()
    local function saxpy(k, x, y) return k * x + y end
    for _, size in ipairs { 0, table.unpack(data.sizes) } do
      local x, y = cuda.randn(size + 1, "float32"), cuda.randn(size, "float32")
      check(saxpy, 0.1, x:slice(1, -2), y)
      check(saxpy, 0.1, x:slice(2), y)
    end
  end)

  it("splits expressions that are too long, or have too many operands, for one kernel", function()
    local x = cuda.range(1, 70)
    check(function(a)
      for i = 1, 300 do a = a * 3 + i end
      return a
    end, x)
    local inputs = lists.of(40, function(i) return x * i end)
    check(function(total, ...)
      for _, a in ipairs { ... } do total = total ~ a end
      return total
    end, table.unpack(inputs))
    check(function(a) return table.unpack(lists.of(20, function(i) return a + i end)) end, x)
  end)

  it("computes a shared subexpression once", function()
    check(function(a)
      for _ = 1, 60 do a = a + a end
      return a
    end, cuda.range(1, 5))
  end)

  it("runs the function on every call, and passes other values through", function()
    local scale = 2
    local f = cuda.fuse(function(x, negate)
      return negate and -x or x * scale, nil, "text", { inner = x + scale }, x
    end)
    local x = cuda.array { 1, 2 }
    assert.same({ 2, 4 }, f(x):totable())
    scale = 5
    local results = table.pack(f(x, true))
    assert.same({ 5, { -1, -2 }, "text" }, { results.n, results[1]:totable(), results[3] })
    assert.same({ 6, 7 }, results[4].inner:totable())
    assert.equal(x, results[5])
    assert.same({ "fused", 15 }, { cuda.type(f), (f(3)) })
  end)

  it("evaluates what other operations need", function()
    local inner = cuda.fuse(function(a) return a * 2 end)
    check(function(x)
      local y = inner(x - 1) + 1
      return y / y:sum(), y - y:max { axis = 2, keep = true }, (y * y):transpose() + y[1][2],
        (-y):sort() + 1, (y + 1):take(cuda.array { 0, 1 } + 1), (y * 3):astype "int8"
    end, cuda.array { { 1, 2, 3 }, { 6, 5, 4 } })
  end)

  it("reads inputs as they were before a later write or free", function()
    for name, spoil in pairs {
      fill = function(x) x:fill(0) end,
      out = function(x) x:mul(x, x) end,
      view = function(x) x:slice(2)[1] = 0 end,
      put = function(x) x:put({ 2 }, 0) end,
      free = function(x) x:free() end,
    } do
      local escaped
      local function before(x)
        local y = x + 1
        spoil(x)
        return y * 2
      end
      local function after(x)
        escaped = x + 1
        return escaped * 2
      end
      data.same({ 4, 6, 8 }, cuda.fuse(before)(cuda.range(1, 3)), name)
      local x = cuda.range(1, 3)
      local result = cuda.fuse(after)(x)
      spoil(x)
      data.same({ 4, 6, 8, 2, 3, 4 }, cuda.concat { result, escaped }, name)
    end
  end)

  it("lets an intermediate be overwritten or closed after use", function()
    check(function(x)
      local y <close> = x + 1
      local z = y * 2
      y:fill(7)
      return z + y
    end, cuda.range(1, 3))
  end)

  it("writes into out as if all inputs were read first", function()
    local f = cuda.fuse(function(a, b) return 2 * a - b end)
    local x = cuda.randn { 150, 150 }
    for _, view in ipairs { x, x:transpose(), x:slice(1, -1, { step = -1 }), x[1] } do
      local expected = 2 * x - view
      assert.equal(x, f:into(x, x, view))
      same_result(expected, x, "into")
    end
    local out = data.zeros({ 2, 2 }, "float32", "strided")
    assert.same({ { 1, 3 }, { 1, 3 } }, f:into(out, cuda.range(1, 2), 1):totable())
    local j = cuda.jagged { { 1, 2 }, {}, { 3 } }
    assert.same({ { 1, 3 }, {}, { 3 } }, f:into(j, j, cuda.range(1, 3)):totable())
    support.raises("int32", f.into, f, cuda.zeros(2, "int32"), cuda.ones(2), 1)
    support.raises("shape", f.into, f, cuda.zeros(3), cuda.ones(2), 1)
  end)

  it("writes several results as if all were computed first", function()
    local x, y = cuda.array { 1, 2 }, cuda.array { 10, 20 }
    local outs = { x, y }
    assert.equal(outs, cuda.fuse(function(a, b) return b, a end):into(outs, x, y))
    assert.same({ { 10, 20 }, { 1, 2 } }, { x:totable(), y:totable() })
    local step = cuda.fuse(function(a, b) return a + b, a - b, 7 end)
    local m = cuda.concat({ x, y, x }):reshape { 3, 2 }
    step:into({ m[1], m[2], m[3] }, m[1], m[2])
    assert.same({ { 11, 22 }, { 9, 18 }, { 7, 7 } }, m:totable())
    support.raises("result 4 is nil", step.into, step, { x, y, x, y }, x, y)
    support.raises("at [2]: array expected", step.into, step, { x, 1 }, x, y)
    support.raises("1 to 32 arrays", step.into, step, {}, x, y)
    support.raises("shape", step.into, step, { x, cuda.zeros(3) }, x, y)
    assert.same({ 10, 20 }, x:totable())
  end)

  it("gives its intermediates no memory, and its unused ones no time", function()
    local x = cuda.ones(1 << 17)
    cuda.synchronize()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    local used, bytes = cuda.memory().used, cuda.counters().bytes
    local y = cuda.fuse(function(a)
      local _ = a:exp() * 3
      return (a + 1) * (a + 2)
    end)(x)
    cuda.synchronize()
    assert.equal(used + y.nbytes, cuda.memory().used)
    assert.equal(bytes + 2 * y.nbytes, cuda.counters().bytes)
  end)

  it("raises eager code's errors at once, and goes on working", function()
    local kept
    local f = cuda.fuse(function(a, b)
      kept = a * 2
      return kept + b
    end)
    support.raises("shapes 3 and 2 do not broadcast", f, cuda.ones(3), cuda.ones(2))
    assert.same({ 2, 2, 2 }, kept:totable())
    support.raises("300 does not fit uint8", f, cuda.ones(1, "uint8"), 300)
    assert.same({ 3 }, f(cuda.ones(1), 1):totable())
  end)
end)
