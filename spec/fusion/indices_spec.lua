local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

local SIDE = 256 -- too large to share a launch
local MODES = support.on_gpu and { "automatic", "interpreted", "compiled" } or { "automatic" }

local function random(...) return cuda.random({ ... }, "float32") end

local function eagerly(fn, ...)
  local _ <close> = support.mode "eager"
  return fn(...)
end

-- `passes` is the traffic, in arrays as large as the input. The result has to be the eager one.
local function takes(launches, passes, fn, input)
  local a, result = input or random(SIDE, SIDE), nil
  local spent = costs(function() result = fn(a) end)
  assert.equal(launches, spent.launches)
  assert.near(passes, spent.bytes / a.nbytes, 0.1)
  assert.is_true(result:tobytes() == eagerly(fn, a):tobytes())
end

local function tap(padded, down, right)
  return padded:slice(2 + down, down - 2):slice(2 + right, right - 2, { axis = 2 })
end

local function laplacian(padded)
  return tap(padded, -1, 0) + tap(padded, 1, 0) + tap(padded, 0, -1) + tap(padded, 0, 1)
end

local function diffuse(u)
  return u + 0.1 * (u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u)
end

local function repeated(steps, step)
  return function(u)
    for k = 1, steps do u = step(u, k) end
    return u
  end
end

describe("a deferred value is not stored for", function()
  for name, view in pairs {
    ["a transpose"] = function(a) return a:transpose() end,
    ["a flip"] = cuda.flip,
    ["a reshape"] = function(a) return a:reshape { 4, -1, 32 } end,
    ["a reshape that has no view"] = function(a) return a:transpose():reshape { -1, 64, 4 } end,
    ["a roll"] = function(a) return a:roll({ 3, -5 }, { 1, 2 }) end,
    ["tril"] = cuda.tril,
  } do
    it(name, function() takes(1, 2, function(a) return view((a * 2):tanh()) + 1 end) end)
  end

  it("a border of any mode", function()
    for _, mode in ipairs { "constant", "edge", "reflect", "wrap" } do
      takes(1, 2.03, function(a) return (a * 2):border(2, { mode = mode }) + 1 end)
      takes(1, 2, function(a) return laplacian(a:border(1, { mode = mode })) end)
    end
  end)

  it("its halves, joined the other way round", function()
    takes(1, 2, function(a)
      local x, second = a * 3, { axis = 2 }
      local turned = cuda.concat({ -x:slice(129, -1, second), x:slice(1, 128, second) }, 2)
      return x + turned * 0.5
    end)
  end)

  it("its columns, once they are stacked", function()
    takes(1, 2, function(a)
      local points = cuda.stack({ a:sin(), a:cos(), a * 2 }, -1)
      return points:slice(1, 1, { axis = 3 }) + points:slice(3, 3, { axis = 3 }):flip(1)
    end)
    takes(1, 4, function(a) return cuda.stack({ a:sin(), a:cos(), a * 2 }, -1) end)
  end)

  it("being one of many parts that are joined", function()
    takes(5, 10, function(a) return cuda.concat { a + 1, a + 2, a + 3, a + 4, a + 5 } end)
  end)

  it("complex arithmetic", function()
    local c = cuda.complex(random(SIDE, SIDE), 0.1)
    takes(1, 2, repeated(4, function(z) return z * z + c end), c)
    takes(1, 1.5, function(z) return ((z * { im = 2 }):exp() * z:conj()):abs() end, c)
    takes(1, 2, function(z) return z:roll(1, 1) + z:roll(-1, 2) end, c)
  end)

  it("one view that is read twice, however costly it is", function()
    takes(1, 2, function(a)
      local turned = a:exp():sin():tanh():transpose()
      return turned * turned + turned
    end)
  end)

  it("pooling", function()
    takes(1, 1.25, function(a)
      return a:maximum(0.5):reshape({ SIDE // 2, 2, SIDE // 2, 2 }):max { axis = { 2, 4 } }
    end)
  end)

  it("windows, if it is cheap", function()
    takes(1, 2, function(a) return (a * a):windows(3, 2):sum(3) end)
  end)

  it("a reduction over outer axes", function()
    takes(1, 1, function(a)
      return (a:reshape { 4, 64, 16, 16 } * 2):sum { axis = { 1, 3, 4 } }
    end)
  end)

  it("a stencil, if it is cheap", function()
    takes(1, 2, function(a)
      local column = a + a:roll(1, 1) + a:roll(-1, 1)
      return column + column:roll(1, 2) + column:roll(-1, 2)
    end)
  end)
end)

describe("a value that follows from its index", function()
  it("is neither stored nor launched", function()
    takes(1, 2, function(a)
      local places = cuda.range(1, a.size, 1, "float32"):reshape(a.shape)
      return a * places + cuda.full(a.shape, 2, "float32")
    end)
  end)

  it("can be written without storing what else is pending", function()
    takes(3, 1.375, function(a)
      local e, counts = a:exp(), cuda.zeros(SIDE * SIDE, "uint8")
      counts:slice(1, -1, { step = 2 }):fill(1)
      return e:sum(2)
    end)
  end)

  it("is right beyond 2^31 and 2^50", function()
    assert.same({ 1 << 40, (1 << 40) - 3 }, cuda.range((1 << 40) - 3, 1 << 40, 3):flip():totable())
    local ends = cuda.range(math.mininteger, math.maxinteger, math.maxinteger)
    assert.same({ math.maxinteger - 1, -1, math.mininteger }, (ends:flip() + 0):totable())
  end)
end)

describe("a value is stored", function()
  it("once for each step of a stencil", function()
    takes(10, 20, repeated(10, diffuse))
    takes(10, 20, repeated(10, function(a) return 0.25 * laplacian(a:border(1)) end))
  end)

  it("if it is costly, and gets a border", function()
    takes(2, 4, function(a) return a:exp():sin():border(1) + 1 end)
  end)

  it("if it is costly, and broadcast", function()
    local long = random(1, SIDE * SIDE)
    takes(2, 11, function(a)
      return a:exp() + cuda.range(1, 8, 1, "float32"):reshape { 8, 1 }
    end, long)
  end)

  it("if it is costly, and other values take it to many indices", function()
    takes(2, 4, function(a)
      local costly, total = a:exp():sin():tanh(), 0
      for k = 1, 6 do total = total + (costly * k):roll(k, 1) end
      return total
    end)
  end)

  it("before its indices can multiply", function()
    local steps = repeated(12, function(a, k)
      return (a * 0.5):roll(1 << k // 2, k % 2 + 1) + a * 0.25
    end)
    local launches = costs(steps, random(SIDE, SIDE)).launches
    assert.is_true(launches >= 4 and launches <= 6, launches)
  end)

  it("if it has a gather, whose indices are all checked", function()
    local head = (random(SIDE, SIDE):take { 1, SIDE + 1 } * 2):slice(1, 1) + 1
    support.raises("out of range", head.sum, head)
  end)
end)

describe("a program that is slow until it is compiled", function()
  local it_lags = support.it_if(support.on_delayed, "needs the delayed back end")

  it_lags("runs as it would eagerly", function()
    local _ <close> = support.lagging()
    local u = random(SIDE, SIDE)
    local eager = eagerly(costs, diffuse, u)
    takes(eager.launches, eager.bytes / u.nbytes, diffuse, u)
  end)

  it_lags("runs as it is if its steps are to take no memory", function()
    local _ <close> = support.lagging()
    takes(1, 2, cuda.fuse(function(a) return (a * 2 + 1) * a end))
  end)

  support.it_on_gpu("gives the same on a GPU, before that and after", function()
    local function step(cells)
      local column = cells + cells:roll(1, 1) + cells:border(1):slice(3):slice(2, -2, { axis = 2 })
      return (column + column:roll(-1, 2)) % 7
    end
    local start = cuda.randint(0, 6, { 1024, 1028 }, "uint8")
    local expected = eagerly(repeated(2, step), start):tobytes()
    local before, deadline = cuda.counters().compilations, os.time() + 30
    repeat
      assert.is_true(repeated(2, step)(start):tobytes() == expected)
    until costs(step, start).launches == 1 or os.time() > deadline
    assert.is_true(repeated(2, step)(start):tobytes() == expected)
    assert.is_true(cuda.counters().compilations > before)
  end)
end)

describe("a join", function()
  it("sees each of its parts as it was", function()
    local a = cuda.range(1, 10) + 0
    local ends = cuda.concat { a:slice(1, 2), a:slice(9, 10) }
    a[9] = 0
    assert.same({ 1, 2, 9, 10 }, ends:totable())
  end)

  it("can be written over its own source", function()
    local a = cuda.range(1, 6)
    a:set(a:roll(2))
    assert.same({ 5, 6, 1, 2, 3, 4 }, a:totable())
  end)

  it("of real and imaginary parts keeps them as they were", function()
    local re, im = cuda.range(1.0, 3, 1, "float64"), cuda.array { 4.0, 5, 6 }
    local z = cuda.complex(re, im)
    im:set(z:imag():flip())
    re:fill(0)
    assert.same({ { 2, 3, 4 }, { 6, 5, 4 } }, { (z:real() + 1):totable(), im:totable() })
    assert.same({ 4, 5, 6 }, z:imag():totable())
  end)

  it("of real and imaginary parts takes no more memory than its operands and result", function()
    finally(function() cuda.set_memory_limit(nil) end)
    for _, step in ipairs {
      function(z) return z * z end, cuda.conj, function(z) return z + 1 end,
    } do
      local z = cuda.ones(1 << 16, "complex64")
      collectgarbage()
      cuda.set_memory_limit(3 * z.nbytes - 1)
      for _ = 1, 4 do z = step(z) end
      assert.is_true(z[1].re >= 1)
      cuda.set_memory_limit(nil)
    end
  end)

  it("keeps the bits of a half's NaN", function()
    for _, dtype in ipairs { "float16", "bfloat16" } do
      local bytes = "\x81\x7f\xc5\xff"
      for _, mode in ipairs(MODES) do
        local _ <close> = support.mode(mode)
        local a, b = cuda.frombytes(bytes, dtype), cuda.frombytes(bytes, dtype)
        assert.equal(bytes .. bytes, cuda.concat({ a, b }):tobytes())
      end
    end
  end)

  it("gives a value to each row of a reduction", function()
    local function centre(x, b)
      local shift = b:roll(1):reshape { 8, 1 } + b:border(1):slice(3):reshape { 8, 1 }
      return (x - (x:max { axis = 2, keep = true } + shift)):tobytes()
    end
    local x, b = random(8, 16), random(8)
    for _, mode in ipairs(MODES) do
      local _ <close> = support.mode(mode)
      assert.is_true(centre(x, b) == eagerly(centre, x, b), mode)
    end
  end)

  it("is made on its array's device, unless it is too large", function()
    local a = cuda.ones { 4, 4 }
    support.raises("too large", a.border, a, { 1 << 60, 0 })
    finally(function() cuda.use(support.device) end)
    cuda.use "cpu"
    assert.same({ a.device, 36 }, { a:border(1).device, a:border(1, { value = 1 }):sum() })
  end)

  it("reflects on one side alone", function()
    local a, reflect = cuda.array { 1, 2, 3 }, { mode = "reflect" }
    assert.same({ 1, 2, 3, 2, 1 }, a:border({ { 0, 2 } }, reflect):totable())
    assert.same({ 3, 2, 1, 2, 3 }, a:border({ { 2, 0 } }, reflect):totable())
  end)

  it("is writable", function()
    local a = cuda.range(1, 3)
    local rolled = a:roll(1)
    rolled[1] = 0
    assert.same({ { 0, 1, 2 }, { 1, 2, 3 } }, { rolled:totable(), a:totable() })
  end)
end)

describe("any chain of changes of index", function()
  local pick = math.random
  local BORDERS = { "constant", "edge", "reflect", "wrap" }

  local function factored(size)
    local shape = {}
    for _ = 1, pick(0, 2) do
      local factor = pick(6)
      if size % factor == 0 then shape[#shape + 1], size = factor, size // factor end
    end
    table.insert(shape, pick(#shape + 1), size)
    return shape
  end

  local CHANGES = {
    function(a, d) return a:roll(pick(-5, 5), d) end,
    function(a, d) return a:slice(pick(3), -pick(3), { axis = d, step = pick(3) }) end,
    function(a, d) return a:flip(d) end,
    function(a, d) return a:moveaxis(d, pick(a.ndim)) end,
    function(a) return a:reshape(factored(a.size)) end,
    function(a)
      local widths = {}
      for d = 1, a.ndim do widths[d] = { pick(0, 2), pick(0, 2) } end
      return a:border(widths, { mode = BORDERS[pick(4)] })
    end,
    function(a, d) return cuda.concat({ a:flip(d), -a, a:slice(1, 2, { axis = d }) }, d) end,
    function(a, d) return a:windows(pick(math.min(a.shape[d], 3)), d) end,
    function(a, d) return a:repeat_each(pick(3), d) end,
    function(a) return a:tile(pick(3)) end,
    function(a) return a + cuda.range(1, a.shape[a.ndim]) end,
    function(a) return a * 3 end,
  }

  local function run(seed)
    math.randomseed(seed)
    local a = cuda.range(1, 720):reshape(factored(720))
    if seed % 2 == 0 then a:tobytes() end
    for _ = 1, pick(2, 7) do
      if a.size == 0 or a.size > 50000 or a.ndim > 6 then break end
      a = CHANGES[pick(#CHANGES)](a + 1, pick(a.ndim))
    end
    return (seed % 3 == 0 and a:sum(pick(a.ndim)) or a * 2):tobytes()
  end

  local function compare(mode, seeds)
    for seed = 1, seeds do
      local expected = eagerly(run, seed)
      local _ <close> = support.mode(mode)
      assert.is_true(run(seed) == expected, seed)
    end
  end

  it("gives what it gives eagerly", function() compare("automatic", 1500) end)
  support.it_if(support.on_delayed, "needs the delayed back end")("does so stepwise", function()
    local _ <close> = support.lagging()
    compare("automatic", 300)
  end)
  support.it_on_gpu("does so interpreted", function() compare("interpreted", 300) end)
  support.it_on_gpu("does so compiled", function() compare("compiled", 25) end)
end)
