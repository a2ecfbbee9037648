local cuda = require "cuda"
local support = require "spec.support"

local raises = support.raises

local function vector(...) return cuda.array({ ... }, "float64") end
local function gradient_of(fn, ...) return (cuda.grad(fn)(...)) end
local function slopes(fn, ...) return gradient_of(fn, ...):totable() end

describe("grad's argument", function()
  it("may be nested, and its gradient has its structure", function()
    local shared, Class = vector(1, 2), { __index = { twice = function(self)
      return 2 * self.w
    end } }
    local p = setmetatable({
      w = shared, deep = { { tied = shared, rate = 0.5 } }, unused = cuda.ones({ 2, 1 }, "float16"),
      rows = cuda.jagged({ { 1 }, {}, { 2, 3 } }, "float32"), name = "p", ids = cuda.range(1, 2),
    }, Class)
    p.self = p
    local g, value, extra = cuda.grad(function(q, k)
      assert.same({ "p", p.ids, q }, { q.name, q.ids, q.self })
      return (q:twice() * q.deep[1].tied * q.deep[1].rate + shared):sum() + k * q.rows:sum(), "more"
    end)(p, 3)
    assert.same({ 26.0, "more" }, { value, extra })
    assert.same({ { 2, 4 }, 10.0 }, { g.w:totable(), g.deep[1].rate })
    assert.is_true(rawequal(g.w, g.deep[1].tied) and rawequal(g, g.self))
    assert.same({ "float32", { { 3 }, {}, { 3, 3 } } }, { g.rows.dtype, g.rows:totable() })
    assert.same({ "float16", { { 0 }, { 0 } } }, { g.unused.dtype, g.unused:totable() })
    assert.is_nil(g.name or g.ids or getmetatable(g))
  end)

  it("keeps its stand-ins in a weak table, and takes what it inherits as a constant", function()
    local w = vector(3)
    local g = gradient_of(function(p)
      collectgarbage()
      return (p.w * p.base):sum()
    end, setmetatable({ w = w }, { __mode = "v", __index = { base = vector(7) } }))
    assert.same({ { 7 } }, { g.w:totable(), g.base })
  end)

  it("may be any view, whose elements are then parameters of their own", function()
    local function square(x) return (x * x):sum() end
    assert.same({ { 2, 4 }, { 2, 4 } }, slopes(square, vector(1, 2):broadcast_to { 2, 2 }))
    assert.same({ 4, 6 }, slopes(square, vector(1, 2, 3):slice(2)))
    assert.same({ 4 }, slopes(square, cuda.pinned(1):fill(2)))
  end)

  it("gives gradients that are new, writable and apart", function()
    local g = gradient_of(function(p)
      return (p[1] + p[2]):sum()
    end, { vector(1, 2), vector(3, 4) })
    g[1]:fill(5)
    assert.same({ 1, 1 }, g[2]:totable())
  end)

  it("is refused with its cause, as is a result that is not one real value", function()
    local function first(p) return p end
    raises("the integer 3 at .a[1]; write 3.0", cuda.grad(first), { a = { 3 } })
    raises("the first argument is shape 2 of int64", cuda.grad(first), cuda.range(1, 2))
    raises("has none; .w is int64", cuda.grad(first), { w = cuda.range(1, 2) })
    raises("but that is shape 2 of float64; sum it, or use vjp", cuda.grad(first), vector(1, 2))
    raises("but that is shape {} of complex128", cuda.grad(first), cuda.array { re = 1 })
    raises("but that is nil", cuda.grad(function() end), 1.0)
    raises("read-only, as a broadcast is; write to its copy()", cuda.grad(function(x)
      x[1] = 2
    end), vector(1))
    assert.same({ 0.0, 5 }, { cuda.grad(function() return 5 end)(1) })
  end)
end)

describe("a tracked number", function()
  it("has a number's precision and promotion", function()
    local singles, halves = cuda.ones(2, "float32"), cuda.ones(2, "bfloat16")
    local function results(s)
      local wide = cuda.mul(singles, s, cuda.zeros(2))
      return s, (singles * s).dtype, (halves * s):detach():totable(),
        (cuda.conj(s) * singles).dtype,
        (cuda.imag(s) * singles).dtype, (cuda.range(1, 2) * s).dtype, wide:detach():totable(),
        (singles * s):sum() / 3, cuda.complex(singles, s).dtype, cuda.searchsorted(singles, s)
    end
    assert.same({ results(0.1) }, { select(2, cuda.grad(results)(0.1)) })
  end)

  it("compares and tests as a number does, and prints as one", function()
    gradient_of(function(s)
      assert.same({ true, false, true, false, "3.5" },
        { s > 3, s < 3, 4 >= s, s <= s - 1, tostring(s) })
      assert.same({ false, true, false }, { cuda.eq(s, 0), cuda.gt(s, 0), cuda.isnan(s) })
      assert.equal(3.5, s:detach():item())
      return s
    end, 3.5)
    assert.is_true(cuda.array(2) < cuda.array(2.5) and 1 <= cuda.array(1))
    raises("only those of shape {} compare", function() return vector(1) < 2 end)
  end)

  it("has its parts if it is complex", function()
    local z = cuda.array { { re = 1, im = 2 } }
    assert.same({ { re = 2, im = 1 } }, slopes(function(x) return x[1].re * x:sum().im end, z))
  end)

  it("is a number again among the results, however deep, with a wait only for that", function()
    local _, value, report = cuda.grad(function(x)
      return x:sum {}, { mean = x:mean(), { x[2] * 2 }, x = x, twice = x * 2 }
    end)(vector(1, 2))
    assert.same({ "array", 1.5, 4.0 }, { cuda.type(value), report.mean, report[1][1] })
    assert.same({ { 1, 2 }, { 2, 4 } }, { report.x:totable(), report.twice:totable() })
    local x, costs = vector(1, 2), require "spec.support.costs"
    assert.equal(0, costs(cuda.grad(function(y) return (y * y:sum()):sum {} end), x).waits)
  end)
end)

describe("a gradient", function()
  it("is that of the branch that was taken, and is the value's own at a bound of clamp", function()
    assert.same({ 1, 0.25 }, slopes(function(x)
      return cuda.where(x:lt(1), x, x:sqrt()):sum()
    end, vector(0, 4)))
    assert.same({ 0, 1, 1, 0 }, slopes(function(x)
      return x:clamp(0, 1):sum()
    end, vector(-1, 0, 1, 2)))
    for _, ord in ipairs { "fro", "nuc", 2 } do
      assert.same({ { 0, 0 } }, slopes(function(x)
        return cuda.linalg.matrix_norm(x, { ord = ord })
      end, cuda.zeros { 1, 2 }))
    end
  end)

  it("has its second derivative where a cotangent is 0", function()
    assert.equal(2, gradient_of(cuda.grad(function(s) return cuda.sin(s) ^ 2 end), 0.0))
  end)

  it("goes to the last of a put's equal indices", function()
    assert.same({ 0, 1, 1 }, slopes(function(x)
      return cuda.zeros(2):put({ 1, 2, 1 }, x):sum()
    end, vector(1, 2, 3)))
  end)

  it("sums halves in float32", function()
    assert.equal(100000, gradient_of(function(s)
      return cuda.zeros(100000, "float16"):fill(s):sum()
    end, 1.0))
    assert.equal(100000, gradient_of(function(s)
      return cuda.full(100000, s, "float16"):sum()
    end, 1.0))
    local g = gradient_of(function(x) return x:windows(384):sum() end, cuda.ones(1000, "bfloat16"))
    assert.same({ "bfloat16", 384 }, { g.dtype, g[500] })
  end)

  it("is by the old values of whatever is overwritten or freed later", function()
    local spoilers = {
      function(a) a:fill(0) end, function(a) a[2] = 0 end, function(a) a:put({ 2 }, 9, "add") end,
      function(a) cuda.parallel_for(#a, function(i) a[i] = 0 end) end, function(a) a:free() end,
      function(a) cuda.graph(function() a:fill(0) end)() end, function(a)
        a:sum { out = a:slice(2, 2), keep = true }
      end,
    }
    for _, size in ipairs { 2, 70000 } do
      for _, spoil in ipairs(spoilers) do
        local x, constant = cuda.full(size, 3.0), cuda.full(size, 5.0) + 0
        local pull_back = cuda.vjp(function(y)
          local product = y * y * constant
          spoil(constant)
          return product
        end, x)
        spoil(x)
        assert.equal(30, pull_back(cuda.ones(size))[2])
      end
    end
  end)

  it("nests, with no confusion between the levels", function()
    assert.equal(1, gradient_of(function(x) return x * gradient_of(function(y)
      return x + y end, 1.0) end, 1.0))
    assert.equal(24, gradient_of(cuda.grad(cuda.grad(function(s) return s ^ 4 end)), 1.0))
    assert.equal(12, gradient_of(function(s)
      return cuda.vjp(function(t) return t * t * s end, s)(s)
    end, math.sqrt(2)) // 1)
  end)

  it("follows its values through coroutines, pcall, scopes and fused functions", function()
    local function paused(factor)
      return coroutine.wrap(cuda.grad(function(s)
        local scaled = cuda.scope(cuda.fuse(function() return s * factor end))
        assert.is_false(pcall(function() return scaled + "text" end))
        coroutine.yield()
        return coroutine.wrap(function() return scaled * s end)()
      end))
    end
    local first, second = paused(2), paused(3)
    first(5.0)
    second(7.0)
    assert.same({ 20, 50 }, { first() })
    assert.same({ 42, 147 }, { second() })
  end)

  it("is recorded in a graph", function()
    local graph <close> = cuda.graph(cuda.grad(function(p, x)
      return (x:matmul(p.w) * p.w[1]):sum {}
    end), { w = vector(1, 2) }, cuda.ones { 3, 2 })
    assert.same({ 30, 12 }, graph({ w = vector(4, 2) }, cuda.ones { 3, 2 }).w:totable())
  end)

  it("goes to its own device", function()
    local x = cuda.scope(function() return vector(1, 2):to "cpu" end)
    local g = gradient_of(function(y) return (y:to(support.device):roll(1) ^ 2):sum() * y[1] end, x)
    assert.same({ "cpu", { 7, 4 }, support.device }, { g.device, g:totable(), cuda.device() })
  end)
end)

describe("a tracked value is refused", function()
  local function refused(fn)
    raises("use detach for a constant, or custom_grad", cuda.grad(fn), vector(1, 2))
  end

  it("by what would cut its gradient, through views and upvalues too", function()
    refused(function(x) return x:slice(2):item() end)
    refused(function(x) cuda.parallel_for(2, function(i) return x[i] end) end)
    refused(function(x)
      local s, out = x:sum(), cuda.zeros(1)
      cuda.parallel_for(1, function() out[1] = s end)
    end)
    refused(function(x) cuda.graph(function() return x + 1 end) end)
    refused(function(x) return x:quantile(x[1]) end)
    refused(function(x) return cuda.linalg.svd(x:reshape { 2, 1 }):sum() end)
    refused(function(x) return cuda.linalg.qr(x:reshape { 2, 1 }, { mode = "complete" }):sum() end)
    refused(function(x)
      local _, vectors = cuda.linalg.eigh(cuda.linalg.outer(x, x) * { re = 1, im = 1 })
      return vectors:imag():sum()
    end)
  end)

  it("by what knew its array before it was tracked, and only for that long", function()
    local a = cuda.zeros(2)
    local bits, pointers = a:reinterpret "int64", cuda.pointers { a }
    local graph <close> = cuda.graph(function() return a + 1 end)
    for _, use in ipairs { graph, function() return bits:astype "float64" end, function()
      return pointers:totable()
    end } do
      refused(function(x) return a:set(x) and use() end)
    end
    assert.same({ 2, 3 }, graph():totable())
  end)
end)

describe("vjp", function()
  it("takes a cotangent like the first result, as often as it is asked", function()
    local pull_back, result, extra = cuda.vjp(function(x, k)
      return { squares = x * x, total = x:sum() * k }, "more"
    end, vector(1, 2), 10)
    assert.same({ 30.0, "more" }, { result.total, extra })
    result.squares:fill(0)
    assert.same({ 2, 0 }, pull_back({ squares = vector(1, 0), total = 0 }):totable())
    assert.same({ 10, 14 }, pull_back({ squares = { 0, 1 }, total = 1 }):totable())
    raises("the cotangent at .squares must be like the result, shape 2 of float64, but is shape 3",
      pull_back, { squares = vector(1, 2, 3), total = 0 })
    raises("both vjp and the function that it gave", cuda.graph, function() pull_back {} end)
  end)
end)

describe("custom_grad", function()
  local product = cuda.custom_grad(function(p, k)
    assert.equal("float", math.type(k))
    local y = p.a:alloc_like()
    cuda.parallel_for(#y, function(i) y[i] = p.a[i] * p.b[i] * k end)
    return y
  end, function(g, y, p, k)
    return { a = g * p.b * k, b = g * p.a * k }, (g * y):sum() / k
  end)

  it("gives a kernel its gradient, for tables and numbers, and to the second order", function()
    local function loss(p) return product({ a = p.x, b = p.x }, p.k):sum() end
    local g = gradient_of(loss, { x = vector(3), k = 2.0 })
    assert.same({ { 12 }, 9.0 }, { g.x:totable(), g.k })
    g = gradient_of(function(p) return gradient_of(loss, p).x[1] end, { x = vector(3), k = 2.0 })
    assert.same({ { 4 }, 6.0 }, { g.x:totable(), g.k })
    assert.equal(18, loss { x = vector(3), k = 2.0 })
  end)

  it("works on numbers, and saves its arguments as they were at the call", function()
    local sine = cuda.custom_grad(math.sin, function(g, _, s) return g * math.cos(s) end)
    assert.same({ 1, 0 }, { cuda.grad(sine)(0.0) })
    local spoiling = cuda.custom_grad(function(x, c)
      return x * c + c:fill(0) end, function(g, _, _, c) return g * c end)
    assert.same({ 5 }, slopes(function(x) return spoiling(x, vector(5)):sum() end, vector(1)))
  end)

  it("refuses another tracked value, and a gradient of another shape", function()
    raises("not one of its arguments", cuda.grad(function(x)
      return cuda.custom_grad(function(y) return y * x end, print)(x):sum()
    end), vector(1))
    raises("backward gave shape 1 for argument 1, which has shape 2", cuda.grad(function(x)
      return cuda.custom_grad(cuda.neg, function() return vector(1) end)(x):sum()
    end), vector(1, 2))
  end)
end)
