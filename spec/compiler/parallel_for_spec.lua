local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local kernels = require "spec.support.kernels"
local lists = require "spec.support.lists"
local support = require "spec.support"

local parallel_for, translations = cuda.parallel_for, kernels.translations

describe("parallel_for", function()
  data.seed_each(16)

  it("calls the function once for each index, with the last count fastest", function()
    for _, shape in ipairs(data.plus_large(
      { { 1 }, { 257 }, { 1000 }, { 3, 700 }, { 300, 2 }, { 4, 5, 33 }, { 70, 1, 1 } },
      { { 17000000, 1 }, { 4200000, 1, 1 }, { 70000, 9, 33 } })) do
      local out = cuda.zeros(shape, "int64"):reshape(-1)
      local h, w = shape[#shape - 1] or 1, shape[#shape]
      parallel_for(shape, function(a, b, c)
        local z, y, x = 1, 1, a
        if c then z, y, x = a, b, c elseif b then y, x = a, b end
        local place = ((z - 1) * h + y - 1) * w + x
        cuda.atomic_add(out, place, place)
      end)
      assert(out:eq(cuda.range(1, #out)):all(), data.label(shape))
    end
    for _, none in ipairs { 0, -5, { 1 << 62, 0 } } do
      local out = cuda.zeros(1)
      parallel_for(none, function() out[1] = 1 end)
      assert.equal(0, out[1])
    end
  end)

  it("reads and writes every real dtype, in every layout", function()
    for _, dtype in ipairs { "float16", "bfloat16", table.unpack(support.dtypes) } do
      for _, layout in ipairs(data.layouts) do
        local values = data.values(12, dtype:find "float16" and "int8" or dtype)
        local from, to = data.array(values, dtype, layout, { 3, 4 }),
          data.zeros({ 4, 3 }, dtype, layout)
        parallel_for({ #from, #from[1] }, function(y, x) to[x][y] = from[y][x] end)
        data.same(values, to:transpose(), data.label(dtype, layout))
      end
    end
  end)

  it("walks jagged rows, of vectors too, and sliced", function()
    local j = cuda.jagged({ { 9 }, { 1, 2, 3 }, {}, { 4 } }, "int32"):slice(2)
    local vectors, out = cuda.jagged { { { 1, 2 }, { 3, 4 } }, {}, { { 5, 6 } } }, cuda.zeros(3)
    parallel_for(#j, function(r)
      local total = 0
      for k = 1, #j[r] do
        total = total + j[r][k]
        j[r][k] = total
      end
      out[r] = #j * 100 + #vectors[r] * 10 + (vectors[r][1] and vectors[r][1][2] or 0)
    end)
    assert.same({ { { 1, 3, 6 }, {}, { 4 } }, { 322, 300, 316 } }, { j:totable(), out:totable() })
  end)

  it("checks no index that a loop keeps within its own array", function()
    local a, short = cuda.zeros(3), cuda.zeros(2)
    local function checks(body)
      local fn = load("local a, short = ... return function() " .. body .. " end")(a, short)
      local count = 0
      for _, step in ipairs(require "cuda.compiler.translate"(fn, 1, false).steps) do
        count = count + (step.name == "within" and 1 or 0)
      end
      return count
    end
    assert.equal(0, checks "for k = 1, #a do a[k] = a[k] + 1 end")
    assert.equal(0, checks "for k = 2, #a, 3 do a[k] = 1 end")
    for _, body in ipairs {
      "for k = 0, #a do a[k] = 1 end", "for k = 1, #a do short[k] = 1 end",
      "for k = 9, #a, -1 do a[k] = 1 end", "for k = 1, #a do a[k + 1] = 1 end",
      "local at = 7 for k = 1, #a do a[at] = 1 at = k end",
      "local b = a for k = 1, #b do b[k] = 1 b = short end",
    } do
      assert.equal(1, checks(body), body)
    end
  end)

  it("takes the least integer for its own magnitude", function()
    local values = { math.mininteger, -5, 7 }
    for _, magnitude in ipairs { "math.abs(x)", "x < 0 and -x or x", "math.max(x, x * -1)" } do
      kernels.compare(("local x = values[i] out[i] = (%s) %% 12"):format(magnitude), #values,
        { values = values })
    end
  end)

  it("reads back the least int16 that it has stored", function()
    local wide, narrow = cuda.array({ 32768, 5 }, "int32"), cuda.zeros(2, "int16")
    parallel_for(2, function(i)
      narrow[i] = -wide[i]
      wide[i] = narrow[i]
    end)
    assert.same({ -32768, -5 }, wide:totable())
  end)

  it("counts down to a limit that is negated", function()
    kernels.compare([[
      local total, k = 0, i
      while k > -n do total, k = total + values[i] * k, k - 1 end
      out[i] = total]], 4, { n = 37, values = { 0.5, 1.5, 2.5, 3.5 } })
  end)

  it("keeps each call's own count in a loop that a goto enters", function()
    kernels.compare([[
      local total, turns = i, 0
      if i > n then goto middle end
      ::top::
      if i % 2 == 0 then for k = 1, i do total = total * 3 % 1001 + k end end
      ::middle::
      total, turns = total + 7, turns + 1
      if turns < 3 then goto top end
      out[i] = total]], 12, { n = 9 })
  end)

  it("can choose between arrays of one type", function()
    local odd, even = cuda.zeros(4, "int8"), cuda.zeros(8, "int8"):slice(1, -1, { step = 2 })
    local later = even + 1
    parallel_for(4, function(i) (i % 2 == 1 and odd or even)[i] = i end)
    assert.same({ { 1, 0, 3, 0 }, { 0, 2, 0, 4 }, 4 },
      { odd:totable(), even:totable(), later:sum() })
    local other = cuda.zeros(4)
    support.raises("different types", parallel_for, 4, function(i)
      (i > 1 and odd or other)[i] = 1
    end)
  end)

  it("computes floats in single precision on request", function()
    local x, out, tenth = cuda.random(100, "float32"), cuda.zeros(100), 0.1
    local function fn(i) out[i] = (x[i] * tenth + i) / 3 + 0.7 end
    parallel_for(100, fn, { float = "float32" })
    assert.is_true(out:eq((x * tenth + cuda.range(1, 100, 1, "float32")) / 3 + 0.7):all())
    parallel_for(100, fn)
    assert.is_true(out:eq((x:astype "float64" * tenth + cuda.range(1, 100)) / 3 + 0.7):all())
    support.raises("'float64' or 'float32'", parallel_for, 1, fn, { float = "float16" })
  end)

  it("reads its values at each launch, and translates again only for new types", function()
    local settings = setmetatable({}, { __index = { scale = 2 } })
    local function launch(out, shift, helper)
      parallel_for(#out, function(i) out[i] = helper(i) * settings.scale + shift end)
      return out:totable()
    end
    local function times(k) return function(i) return k * i end end
    assert.same({ 3, 5 }, launch(cuda.zeros(2), 1, times(1)))
    local before = translations()
    settings.scale = 3
    assert.equal(0, costs(function()
      assert.same({ 11, 17, 23 }, launch(cuda.zeros(3):flip(), 5, times(2)))
    end).compilations)
    assert.equal(before, translations())
    assert.same({ 3.5 }, launch(cuda.zeros(1), 0.5, times(1)))
    assert.same({ 4 }, launch(cuda.zeros(1, "int8"), 1, times(1)))
    assert.same({ 7 }, launch(cuda.zeros(1), 1, function(i) return i + 1 end))
    assert.same({ 1 }, launch(cuda.zeros(1), 1, math.log))
    assert.same({ 4 }, launch(cuda.zeros(1), 1, math.sqrt))
    assert.equal(before + 5, translations())
  end)

  it("keeps a bounded number of translations, and none of the script's arrays", function()
    local out = cuda.zeros(1):to "cpu"
    for k = 1, 600 do
      parallel_for(1, load(("local a = ... return function() a[1] = %d end"):format(k), "=k")(out))
    end
    assert.equal(600, out[1])
    assert.is_true(translations() <= 512)
  end)

  it("takes a stripped chunk, with its own globals", function()
    local out = cuda.zeros(3)
    local chunk = string.dump(load "local i = ... out[i] = i", false)
    support.raises("takes '...'", parallel_for, 3, load(chunk))
    local stripped = load(string.dump(load "return function(i) out[i] = math.pi * i end"(), true),
      "x", "b", { out = out, math = math })
    parallel_for(3, stripped)
    assert.equal(3 * math.pi, out[3])
    parallel_for(4, stripped)
    support.raises("index 4 is out of range 1..3 in 'parallel_for'", cuda.synchronize)
  end)

  it("takes a flag for an array, and a helper within itself with other functions", function()
    local out, weights = cuda.zeros(2), false
    local function apply(f, x) return f(x) end
    local function twice(x) return 2 * x end
    local function odd(x) return apply(twice, x) + 1 end
    parallel_for(2, function(i) out[i] = apply(odd, i) * (weights and weights[i] or 1) end)
    assert.same({ 3, 5 }, out:totable())
  end)

  it("reads nil at an index that is nil or a boolean", function()
    local a, out, list = cuda.array { 2, 9, 1 }, cuda.zeros({ 4, 4 }, "int64"), {}
    parallel_for(4, function(i)
      local x, row = a[i], out[i]
      row[1], row[2], row[3] = x or (a[x] or 3), a[x] or 4, a[i > 1 and i] or 5
      row[4] = x or list[x] or 6
    end)
    assert.same({ { 2, 9, 5, 2 }, { 9, 4, 9, 9 }, { 1, 2, 1, 1 }, { 3, 4, 5, 6 } }, out:totable())
  end)

  it("takes nil on a path that the launch's own values turn off", function()
    local out, settings = cuda.zeros(2), { weighted = false, mode = 1 }
    local function scaled(x, how, factor) return how == "twice" and 2 * x or x * factor end
    parallel_for(2, function(i)
      local x = scaled(i, "twice")
      if settings.weighted then x = x * settings.weights[i] end
      if settings.mode > 1 and x > 0 then x = settings.filter(x) + settings.shift end
      out[i] = out == 1 and 0 or x
    end)
    assert.same({ 2, 4 }, out:totable())
  end)

  it("knows a function by its code, however long the source of its chunk is", function()
    local fingerprint = require("cuda.core").fingerprint
    local long = load("return function() end" .. ("\n-- filler"):rep(10000))()
    assert.is_true(#fingerprint(long) < 300)
    assert.not_equal(fingerprint(load("", "=one")), fingerprint(load("", "=two")))
  end)

  it("runs in order with deferred work, as one launch, and in a graph", function()
    local x = cuda.ones(300)
    local before, doubled = x + 1, x * 2
    local function fn(i) x[i] = x[i] + doubled[i] end
    parallel_for(#x, fn)
    assert.same({ 600, 900 }, { before:sum(), x:sum() })
    assert.equal(1, costs(parallel_for, #x, fn).launches)
    local graph = cuda.graph(function()
      parallel_for(#x, function(i) x[i] = x[i] * 2 end)
      return x:sum {}
    end)
    graph()
    assert.equal(6000, graph():item())
  end)

  support.it_if(not support.on_gpu,
    "a GPU has its own order")("scrambles the calls, so that a race shows", function()
    for _, n in ipairs { 5, 256, 5000 } do
      local a = cuda.zeros(n)
      parallel_for(n, function(i) a[i] = (a[i - 1] or 0) + 1 end)
      assert.is_true(a[n] < n / 2 + 1)
    end
  end)
end)

describe("the atomics", function()
  it("give the old value, in a kernel as in plain Lua, for every dtype", function()
    for _, dtype in ipairs { "float16", "bfloat16", table.unpack(support.numbers) } do
      local function merge_into(totals, olds)
        return function(i)
          olds[cuda.atomic_add(totals, 2, 1) + 1] = 1
          cuda.atomic_min(totals, 3, (i * 7) % 100 + 3)
          cuda.atomic_max(totals, 4, (i * 7) % 100)
        end
      end
      local totals, olds = cuda.array({ 5, 0, 90, 1, 5 }, dtype), cuda.zeros(100, "int8")
      parallel_for(100, merge_into(totals, olds))
      assert.same({ { 5, 100, 3, 99, 5 }, 100 }, { totals:totable(), olds:sum() }, dtype)
      for _, plain in ipairs { cuda.array({ 5, 0, 90, 1, 5 }, dtype), { 5, 0, 90, 1, 5 } } do
        local fn = merge_into(plain, {})
        for i = 1, 3 do fn(i) end
        data.same({ 5, 3, 10, 21, 5 }, plain, dtype)
      end
    end
  end)

  it("keep subnormals", function()
    local total = cuda.zeros(1, "float32")
    parallel_for(100, function() cuda.atomic_add(total, 1, 2 ^ -149) end)
    assert.equal(100 * 2 ^ -149, total[1])
  end)

  it("wrap integers, let NaN win, and reach into rows", function()
    local bytes, reals = cuda.full({ 2, 2 }, 127, "int8"), cuda.zeros(2)
    parallel_for(1, function()
      cuda.atomic_add(bytes[2], 1, 1)
      cuda.atomic_min(reals, 1, 0 / 0)
      cuda.atomic_max(reals, 1, 1)
    end)
    data.same({ 127, 127, -128, 127 }, bytes)
    data.same({ 0 / 0, 0 }, reals)
    local list = { 5 }
    cuda.atomic_max(list, 1, 2.5)
    assert.equal("integer", math.type(list[1]))
    support.raises("no number at index 3", cuda.atomic_add, reals, 3, 1)
  end)
end)

describe("a kernel in Lua that goes wrong", function()
  it("touches no other memory, and names the cause and the line at the next wait", function()
    local whole = cuda.full(9, 7, "int8")
    local globals = {
      a = whole:slice(4, 6), m = cuda.zeros { 2, 2 }, j = cuda.jagged { { 1 }, {} }, math = math,
      cuda = cuda,
    }
    for body, message in pairs {
      ["a[i + 3] = 1"] = "index 4 is out of range 1..3",
      ["a[i - 1] = 1"] = "index 0 is out of range 1..3",
      ["a[math.mininteger] = 1"] = "index -9223372036854775808 is out of range 1..3",
      ["a[i] = a[i + 5] + 1"] = "index 6 is out of range 1..3",
      ["a[i] = a[a[i + 5]]"] = "index 6 is out of range 1..3",
      ["m[i + 2][1] = 1"] = "index 3 is out of range 1..2",
      ["a[i] = j[2][i]"] = "index 1 is out of range 1..0",
      ["a[i] = #j[i + 2]"] = "index 3 is out of range 1..2",
      ["cuda.atomic_add(a, i + 3, 1)"] = "index 4 is out of range 1..3",
      ["a[i] = 127 + i"] = "128 does not fit the array's dtype",
      ["a[i] = i / 2"] = "number has no integer representation",
      ["a[i / 2] = 1"] = "number has no integer representation",
      ["a[i] = a[i / 2]"] = "number has no integer representation",
      ["a[i] = m[i / 2][1]"] = "number has no integer representation",
      ["a[i] = a[i * 4.0]"] = "index 4 is out of range 1..3",
      ["a[i] = a[a[i / 2]]"] = "number has no integer representation",
      ["a[i] = a[i > 1 and i]"] = "attempt to use nil or a boolean as a number",
      ["a[i] = (i == 1 and 7 or 0.5) // 0"] = "attempt to divide an integer by zero",
      ["if #a == 3 then a[i] = absent[i] end"] = "attempt to use nil or a boolean as an array, "
        .. "table or function",
      ["a[i] = math.floor(i / 0)"] = "number has no integer representation",
      ["a[i] = i // (i - 1)"] = "attempt to divide an integer by zero",
      ["a[i] = i % 0"] = "attempt to divide an integer by zero",
      ["a[i] = i > 1 and i"] = "attempt to use nil or a boolean as a number",
      ["for _ = 1, 2, i - 1 do a[i] = 1 end"] = "'for' step is zero",
    } do
      parallel_for(1, load("return function(i)\n" .. body .. "\nend", "=k.lua", "t", globals)())
      support.raises(message .. " in 'parallel_for' at k.lua:2", cuda.synchronize)
      data.same(lists.of(9, function() return 7 end), whole, body)
    end
  end)

  it("has its line even once too many files have been named to keep", function()
    local output = support.child [[
      a = cuda.zeros(1)
      for k = 1, 300 do
        local fn = load("\nreturn function(i) a[i] = " .. k .. " end", "=file" .. k)()
        cuda.parallel_for(k // 300 + 1, fn)
      end
      print(pcall(cuda.synchronize))
      print(pcall(function() return a:take(cuda.array { 2 }):sum() end))]]
    assert.matches("in 'parallel_for' at %?:2\n.*in 'take' at %?:7", output)
  end)

  it("is refused before it runs, with its line and what to write", function()
    local out, freed = cuda.zeros(3), cuda.zeros(3)
    freed:free()
    local globals = {
      out = out, m = cuda.zeros { 2, 2 }, list = { 1, 2 }, name = "x", freed = freed, math = math,
      print = print, pairs = pairs, error = error, select = select, cuda = cuda, io = io,
      z = cuda.zeros(1, "complex64"), one = cuda.array(1), flags = cuda.zeros(1, "bool"),
      lazy = setmetatable({}, { __index = function(_, key) error("no " .. key, 0) end }),
    }
    function globals.again(i) return i < 1 and 0 or globals.again(i - 1) end
    for body, complaint in pairs {
      ["print(i)"] = "uses print, which is written in C; write the values to an array",
      ["io.write(i)"] = "uses io.write, which is written in C; write the values to an array",
      ["error(i)"] = "gives error a number as its message; write a constant string",
      ["out[i] = cuda.sqrt(i)"] = "use operators and math's functions",
      ["out[i] = select(1, i)"] = "the atomics and math's numeric ones)",
      ["cuda.atomic_add(m, i, i, 1)"] = "write (m[y], x, value)",
      ["out[i] = out[flags[i]]"] = "uses nil (out indexed by a boolean)",
      ["out[i] = out[m[i]]"] = "indexes an array with a 1-D array of float64",
      ["if out[i] > 0 then out[i] = list.rate end"] = "uses nil (list.rate)",
      ["for _ = 1, #out do out[i] = list.rate end"] = "uses nil (list.rate)",
      ["if #out > 1 then out[i] = 2 end out[i] = list.rate"] = "uses nil (list.rate)",
      ["math.randomseed(i)"] = "call cuda.randomseed before the launch",
      ["out[i] = #i"] = "takes the length of a number",
      ["out[i] = list.rate"] = "uses nil (list.rate) where it needs a number",
      ["out[i] = missing(i)"] = "calls nil (missing)",
      ["out[i] = name"] = "uses a string (name)",
      ["out[i] = out:sum()"] = "uses 'sum' of an array",
      ["out[i] = m[i] * 2"] = "uses a 1-D array of float64 where it needs a number",
      ["for k in pairs(list) do out[k] = 0 end"] = "with ipairs, or 'for i = 1, #a'",
      ["total = i"] = "assigns to the global total; declare it local",
      ["m[i] = 0"] = "write each value",
      ["flags[i] = 1"] = "write true or false",
      ["out[i] = freed[i]"] = "something that was freed (freed)",
      ["out[i] = z[i]"] = "use its real() and imag()",
      ["out[i] = one[1]"] = "reshape(1)",
      ["out[i] = lazy.x"] = "reads lazy.x, whose __index fails: no x",
    } do
      local fn =
        load("return function(i) out[1] = 1\n" .. body .. "\nend", "=k.lua", "t", globals)()
      assert.matches("k.lua:2: the function ", support.raises(complaint, parallel_for, 1, fn), 1,
        true)
    end
    support.raises("calls itself; write a loop", parallel_for, 1, globals.again)
    local offsets = cuda.jagged({ { 1 } }).offsets
    support.raises("read-only", parallel_for, 1, function(i) offsets[i] = 5 end)
    support.raises("Lua function expected", parallel_for, 1, print)
    support.raises("more than 2^38 calls", parallel_for, { 1 << 20, 1 << 20 }, function() end)
    assert.equal(0, out:sum())
  end)

  it("is refused quickly if it would be huge", function()
    local out = cuda.zeros(1)
    local function tower(height, fan)
      local below = height > 0 and tower(height - 1, fan)
      return below and fan(below) or function(x) return x + 1 end
    end
    for message, fn in pairs {
      ["is too long"] = tower(35, function(f) return function(x) return f(f(x)) end end),
      ["too long, with"] = tower(30, function(f)
        return function(x) local s = 0 for _ = 1, x do s = f(s) + 0.5 end return s end
      end),
      ["more than 40 deep"] = tower(300, function(f) return function(x) return f(x) end end),
    } do
      support.raises(message, parallel_for, 1, function(i) out[i] = fn(i) end)
    end
  end)
end)
