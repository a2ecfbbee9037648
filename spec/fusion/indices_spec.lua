local core = require "cuda.core"
local costs = require "spec.support.costs"
local cuda = require "cuda"
local fusion = require "spec.support.fusion"
local support = require "spec.support"

local SIDE, agrees_with_eager = fusion.SIDE, fusion.agrees_with_eager
local eagerly, random, takes = fusion.eagerly, fusion.random, fusion.takes
local MODES = support.on_gpu and { "automatic", "interpreted", "compiled" } or { "automatic" }

local function tap(padded, down, right)
  return padded:slice(2 + down, down - 2):slice(2 + right, right - 2, { axis = 2 })
end

local function laplacian(padded)
  return tap(padded, -1, 0) + tap(padded, 1, 0) + tap(padded, 0, -1) + tap(padded, 0, 1)
end

local function neighbours(u) return u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) end

local function diffuse(u) return u + 0.1 * (neighbours(u) - 4 * u) end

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
    ["a reshape that merges axes"] = function(a)
      return a:reshape({ 4, 64, 8, 32 }):transpose({ 2, 1, 3, 4 }):reshape { 64, -1 }
    end,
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
      local points = cuda.stack({ a:exp(), a:tanh(), a * 2 }, -1)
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

  it("being tiled or repeated", function()
    takes(1, 7, function(a) return (a * 2):tile { 2, 3 } + 1 end)
    takes(1, 5, function(a) return a:repeat_each(2, 1):repeat_each(2, 2):transpose() + 1 end)
    takes(1, 33, function(a) return a:repeat_each(32, 2) + 1 end)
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

  it("may be evenly spaced floats, or like another array", function()
    takes(1, 2, function(a)
      local places = cuda.linspace(-1, 1, a.size, "float32"):reshape(a.shape)
      return a * places + a:ones_like() + cuda.eye(SIDE, "float32")
    end)
  end)

  it("may be random", function()
    for _, draw in ipairs {
      function(shape) return cuda.random(shape, "float32") end, cuda.randn,
      function(shape) return cuda.randint(-5, 5, shape) end,
      function(shape) return cuda.random(shape, "bfloat16") end,
    } do
      takes(1, 2, function(a)
        cuda.randomseed(5)
        return a:roll(1, 2) + draw(a.shape):astype "float32"
      end)
    end
  end)

  it("is stored if it is random, and is not read four in a row", function()
    takes(2, 2, function(a)
      cuda.randomseed(5)
      return cuda.random(a.shape, "float32"):reshape(a.shape):max(1):reshape { 1, -1 }
    end, random(16, 16384))
    takes(2, 4, function(a)
      cuda.randomseed(5)
      return cuda.random(a.shape, "float32") * a[1] + a
    end, random(SIDE, SIDE + 1))
  end)

  it("can be written without storing what else is pending", function()
    takes(3, 1.3125, function(a)
      local e, counts = a:exp(), cuda.zeros(SIDE * SIDE, "uint8")
      counts:slice(1, -1, { step = 4 }):fill(1)
      return e:sum(2)
    end)
  end)

  it("is right beyond 2^31 and 2^50", function()
    assert.same({ 1 << 40, (1 << 40) - 3 }, cuda.range((1 << 40) - 3, 1 << 40, 3):flip():totable())
    local ends = cuda.range(math.mininteger, math.maxinteger, math.maxinteger)
    assert.same({ math.maxinteger - 1, -1, math.mininteger }, (ends:flip() + 0):totable())
  end)
end)

describe("a write to an array that is not computed yet", function()
  local function inside(a) return tap(a, 0, 0) end

  it("is part of its formula", function()
    takes(1, 2, function(a)
      local b = a * 2
      return b:add(a, b):sqrt(b)
    end)
    takes(2, 5, function(a)
      local b = a + 1
      cuda.synchronize()
      return b:sub(b * 2 + 1, b):div(a, b)
    end)
    takes(1, 2, function(a)
      local b = a:zeros_like()
      inside(b):set(laplacian(a))
      return b
    end)
    takes(1, 2, function(a)
      local pull, force = a:slice(2) - a:slice(1, -2), a:zeros_like()
      local above, below = force:slice(1, -2), force:slice(2)
      above:add(pull, above)
      below:sub(pull, below)
      force[1] = 0
      return a + force
    end)
  end)

  it("is so through a subscript or a mask too", function()
    takes(1, 2, function(a)
      local b = a:zeros_like()
      b[{ { 2, -2 }, { 2, -2 } }] = laplacian(a)
      return b
    end)
    takes(2, 2, function(a)
      local b = a * 2
      b[b:gt(1)] = 1
      return b
    end)
  end)

  it("is so for each colour of a picture", function()
    takes(1, 2, function(a)
      local b = a:zeros_like()
      for c = 1, 3 do b[{ {}, {}, c }] = a[{ {}, {}, c }] - a[{ {}, {}, c % 3 + 1 }] end
      return b
    end, random(SIDE, SIDE, 3))
  end)

  it("is so for every second element", function()
    takes(1, 2, function(a)
      local b, odd, even = a * 2, { {}, { 1, -1, 2 } }, { {}, { 2, -1, 2 } }
      b[even] = b[even] - b[odd]
      b[odd] = b[odd] + 0.5 * b[even]
      return b
    end)
  end)

  it("leaves what has read it as it was", function()
    takes(1, 3, function(a)
      local b = a * 2
      local before = b + 1
      inside(b):fill(-1)
      return cuda.stack({ before, b }, -1)
    end)
  end)

  it("goes to memory if it is small, or hides what was to be computed", function()
    takes(2, 2, function(a)
      local b = a * 2
      b[3][4] = 0
      return b
    end)
    local spent = costs(function(a) return (a * 2):set(a * 3) end, random(SIDE, SIDE))
    assert.is_true(spent.launches > 1)
  end)

  it("goes to memory after a few", function()
    local spent = costs(function()
      local b = cuda.zeros { SIDE, SIDE }
      for i = 1, SIDE do b[i] = i end
      assert.equal(SIDE * SIDE * (SIDE + 1) // 2, b:sum())
    end)
    assert.is_true(spent.bytes < 3.1 * 8 * SIDE * SIDE)
  end)

  local function run(seed)
    math.randomseed(seed)
    local pick = math.random
    local shape = { pick(14, 17), pick(14, 20), pick(32, 40) }
    local source = cuda.range(1, shape[1] * shape[2] * shape[3]):reshape(shape)
    if seed % 2 == 0 then source:tobytes() end
    local a, seen = source * 3, {}
    for i = 1, pick(8) do
      local box, from = a, pick(4) == 1 and a or source + i
      for d = 1, 3 do
        local skipped, cut = pick(0, 1) * pick(0, 2), pick(0, 1)
        box = box:slice(1 + skipped, -1 - cut, { axis = d })
        from = from:slice(1, box.shape[d], { axis = d })
      end
      local kind = pick(5)
      if kind == 1 then box:set(from) end
      if kind == 2 then box:fill(i) end
      if kind == 3 then box:sub(from[1], box) end
      if kind == 4 then cuda.where(from:gt(500), box, from, box) end
      if kind == 5 then box[pick(#box)] = -i end
      seen[#seen + 1] = pick(3) == 1 and a:roll(pick(0, 1), pick(3)) + 1 or nil
    end
    seen[#seen + 1] = a
    for i, each in ipairs(seen) do seen[i] = each:tobytes() end
    return table.concat(seen)
  end

  agrees_with_eager(run, 250)

  describe("in planes", function()
    agrees_with_eager(function(seed)
      math.randomseed(seed)
      local pick = math.random
      local dtype = ({ "float32", "float64", "int16", "float16" })[pick(4)]
      local source = (cuda.range(1, 1200) % 97):astype(dtype):reshape { 20, 60 }
      if seed % 2 == 0 then source:tobytes() end
      local function plane(of, step) return of[{ {}, { pick(step), -1, step } }] end
      local usual, seen = pick(2, 3), {}
      local a = pick(3) > 1 and source * 3
        or cuda.stack({ plane(source, 2), plane(source + 1, 2) }, -1):reshape { 20, 60 }
      for i = 1, pick(8) do
        local step, kind = pick(6) > 1 and usual or pick(4), pick(6)
        local to, from = plane(a, step), plane(pick(2) == 1 and a or source + i, step)
        if kind == 1 then to:set(from) end
        if kind == 2 then to:fill(i) end
        if kind == 3 then to:sub(from[1], to) end
        if kind == 4 then to:set(from:roll(1, 2):maximum(to)) end
        if kind == 5 then to:set(from:max { axis = 2, keep = true }) end
        if kind == 6 and pick(3) == 1 then source:add(1, source) end
        seen[#seen + 1] = pick(3) == 1 and (pick(2) == 1 and a or to) + 1 or nil
        if pick(5) == 1 then a:tobytes() end
        if pick(8) == 1 then collectgarbage "step" end
      end
      seen[#seen + 1] = a
      for i, each in ipairs(seen) do seen[i] = each:tobytes() end
      return table.concat(seen)
    end, 250)
  end)
end)

describe("writes to the planes of a stored array that is being read", function()
  it("share a pass", function()
    local points, x, y = random(SIDE * SIDE, 2), { {}, 1 }, { {}, 2 }
    local function shear(p)
      p[x] = p[x] + 0.5 * p[y]
      p[y] = p[y] - 0.5 * p[x]
      return p
    end
    local expected = eagerly(shear, eagerly(points.copy, points))
    local spent = costs(shear, points)
    assert.same({ 1, 2 * points.nbytes }, { spent.launches, spent.bytes })
    assert.is_true(points:tobytes() == expected:tobytes())
  end)

  it("leave the bits of the other planes, whatever dtype those had", function()
    for dtype, other in pairs { int32 = "float32", int16 = "float16" } do
      local bits = cuda.randint(-100, 0, { SIDE * SIDE, 2 }, dtype)
      local expected, view = bits[{ {}, 2 }]:tobytes(), bits:reinterpret(other)
      view[{ {}, 1 }] = view[{ {}, 2 }]:eq(0):astype(other)
      assert.is_true(bits[{ {}, 2 }]:tobytes() == expected)
    end
  end)
end)

describe("a copy", function()
  it("is not stored for being read after a write", function()
    local u, v = random(SIDE, SIDE), random(SIDE, SIDE)
    local spent = costs(function()
      local old_u, old_v = u:copy(), v:copy()
      tap(u, 0, 0):set(laplacian(old_u) * tap(old_v, 0, 0))
      tap(v, 0, 0):set(laplacian(old_v) * tap(old_u, 0, 0))
    end)
    assert.near(6, spent.bytes / u.nbytes, 0.1)
  end)

  it("is stored if it keeps being read", function()
    local a = random(SIDE, SIDE)
    cuda.synchronize()
    local total, copy = a:sum(), a:copy()
    for _ = 1, 12 do assert.equal(total, copy:sum()) end
    assert.is_true(costs(function() a[1] = 0 end).bytes < a.nbytes)
    assert.equal(total, copy:sum())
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

  it("if it is slow, and tiled", function()
    takes(2, 5, function(a) return a:sin():tile(2) + 1 end)
  end)

  it("if it is costly, and broadcast", function()
    local long = random(1, SIDE * SIDE)
    takes(2, 11, function(a)
      return a:exp() + cuda.range(1, 8, 1, "float32"):reshape { 8, 1 }
    end, long)
  end)

  it("for a stencil if it takes much arithmetic, but not by a GPU in float32", function()
    local function smoothed(a)
      return neighbours((a / (a + 1) + a * 2):sqrt() / (a + 3))
    end
    local launches = support.device == "cpu" and 2 or 1
    takes(launches, 2 * launches, smoothed)
    takes(2, 4, smoothed, cuda.random { SIDE, SIDE })
    takes(2, 4, function(a) return neighbours(a % 0.7 // 0.1 % 3) end)
  end)

  it("if it tests its index often, and is read at several", function()
    takes(2, 4, function(a)
      local band, total = a:tril() * a:triu(-3) + a:tril(9), 0
      for k = 1, 4 do total = total + band:slice(k, k - 5) end
      return total
    end)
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

  it_lags("does so through a border on several axes", function()
    local _ <close> = support.lagging()
    local u = random(SIDE, SIDE)
    local function smooth() return laplacian(u:border(1)) end
    assert.is_true(costs(smooth).bytes >= 0.9 * eagerly(costs, smooth).bytes)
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

describe("a reduction with work on both sides", function()
  local function normalize(a, axis, keep)
    local mean = a:mean { axis = axis, keep = keep }
    local centred = a - mean
    return centred / ((centred * centred):sum { axis = axis, keep = keep } + 1):sqrt()
  end

  it("is one pass along any axes, if its lines fit on the chip", function()
    local a = random(16, 64, 8, 8)
    takes(1, 2.05, function() return normalize(a, { 3, 4 }, true) end, a)
    takes(1, 2.05, function() return normalize(a, 2, true) end, a)
    takes(1, 2.19, function() return normalize(a, 1) end, a)
    takes(1, 2, function() return normalize(a, { 1, 3, 4 }, true) end, a)
  end)

  it("is elementwise work if its lines are short", function()
    local a = random(4096, 8, 3)
    takes(1, 2.67, function() return a / (a * a):sum({ axis = 3, keep = true }):sqrt() end, a)
    local centres, points = random(8, 3), random(2048, 1, 3)
    takes(1, 0.09, function()
      local gaps = centres - points
      return (gaps * gaps):sum({ axis = 3, keep = true }):max(2)
    end, a)
    takes(1, 1.04, function() return (a:max(3) + 1):sum(2) end, a)
    a = random(2, SIDE, SIDE)
    takes(1, 1.5, function() return a:mean(1):roll(1, 2) * 2 end, a)
  end)

  it("is a fold if its short lines are gathered, which slices would have stored", function()
    local points, picks = random(64, 3), cuda.randint(1, 64, 1 << 14, "uint8")
    takes(1, 29, function()
      local picked = points[picks] - 0.5
      return picked / picked:abs():max { axis = 2, keep = true }
    end, picks)
  end)

  local has_fast_doubles = not core.is_slow_at_doubles()
  support.it_if(has_fast_doubles, "needs fast float64")("is so for short norms too", function()
    local a, norm = random(4096, 8, 3), cuda.linalg.vector_norm
    takes(1, 1.33, function() return norm(a + 1, 3) + a[{ {}, {}, 2 }] end, a)
    takes(1, 1.33, function() return norm(a, 3):roll(1, 2) * 2 end, a)
  end)

  it("gives a fold's bits if its lines are short", function()
    local odd = cuda.array { -0.0, 0, 0 / 0, 3e38, -3e38, 1e-45, 1, 1e8, -255, 0.1 }
    for dtype in ("float32 bfloat16 float16 uint8 int64 uint64 bool"):gmatch "%S+" do
      local values = odd:take(cuda.randint(1, #odd, { 2, 1100, 2, 4 })):astype(dtype)
      for _, name in ipairs { "sum", "mean", "min", "max", "vector_norm" } do
        for _, case in ipairs { { values, 4 }, { values, { 1, 3 } }, { values:flip(), 1 } } do
          local function bytes()
            local result = (cuda[name] or cuda.linalg[name])(case[1], { axis = case[2] })
            return result:isnan():where(result:ones_like(), result):tobytes()
          end
          assert.is_true(bytes() == eagerly(bytes), dtype .. " " .. name)
        end
      end
    end
  end)

  it("shares its pass with the same one in `var`", function()
    local outer = { axis = { 1, 3 }, keep = true }
    local a = random(4, 2, 1 << 14)
    local spent = costs(function() return (a - a:mean(outer)) / a:std(outer) end)
    assert.near(4, spent.bytes / a.nbytes, 0.1)
  end)

  local it_has_slots = support.it_if(not support.on_delayed, "needs more slots")
  it_has_slots("takes one pass for a deviation that leaves out NaN", function()
    local a = random(32, 4096)
    local spent = costs(function() return a:gt(0.1):where(a, 0 / 0):std(1, { skipnan = true }) end)
    assert.is_true(spent.bytes < 1.5 * a.nbytes, spent.bytes / a.nbytes)
  end)

  it("is right for elements that lie a few apart, from any place", function()
    for case = 0, 23 do
      local step, start, length = case % 3 + 2, case // 3 % 4 + 1, 300 + case // 12
      local size = 4 * length * step
      local flat = cuda.randint(-99, 99, size + 4):astype(case % 2 == 0 and "float32" or "int32")
      cuda.synchronize()
      local function products()
        local points = flat:slice(start, start + size - 1):reshape { 4, length, step }
        local function plane(i) return points[{ {}, {}, i }] end
        return (plane(step) * plane(1) + plane(2)):sum(2):tobytes()
      end
      local expected = eagerly(products)
      local _ <close> = support.mode "compiled"
      assert.is_true(products() == expected, case)
    end
  end)

  local LENGTHS = { 1, 2, 3, 4, 9, 16, 40, 130, 300 }

  agrees_with_eager(function(seed)
    math.randomseed(seed)
    cuda.randomseed(seed)
    local shape, axes, size = {}, {}, 1
    for d = 1, math.random(2, 4) do
      repeat shape[d] = LENGTHS[math.random(#LENGTHS)] until size * shape[d] <= 50000
      size, axes[#axes + 1] = size * shape[d], math.random(2) == 1 and d or nil
    end
    local a, along = cuda.randn(shape, seed % 3 == 0 and "float64" or "float32"),
      { axis = axes[1] and axes or 1, keep = axes[1] ~= nil }
    local top = a:max(along)
    local weights = (a - (top + top:flip())):abs() * a[1]
    local result = weights / (weights:sum(along) + 1) + normalize(a, along.axis, along.keep)
    return (seed % 2 == 0 and a:set(result) or result):tobytes() .. top:tobytes()
  end, 400)
end)

describe("a loop", function()
  support.it_on_delayed("composes each pair of indices once", function()
    local a, composed = random(SIDE, SIDE), require("cuda.delayed").composed
    local function step() return laplacian(a:border(1, { mode = "edge" })) end
    costs(step)
    local before = composed()
    costs(step)
    assert.is_true(composed() - before <= 2)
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

  agrees_with_eager(run, 1500)
end)
