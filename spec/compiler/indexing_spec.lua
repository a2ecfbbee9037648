local costs = require "spec.support.costs"
local cuda = require "cuda"
local kernels = require "spec.support.kernels"
local lists = require "spec.support.lists"

describe("an array's shape in a kernel", function()
  it("is the one that plain Lua sees", function()
    for _, a in ipairs {
      cuda.zeros(5), cuda.zeros { 2, 0, 4 }, cuda.zeros({ 3, 7 }, "int8"):transpose(),
      cuda.jagged { { 1, 2, 3 }, {} }, cuda.jagged { { { 1, 2, 3, 4 } }, {}, {} },
    } do
      for _, body in ipairs {
        "out[i] = (a.shape[i - 2] or 100) + #a.shape * 1000",
        "out[i] = a.shape[1] + (a.shape[2] or 9) * 10 + (a.shape[3.0] or 9) * 100",
        "local s = a.shape for k = 1, #s do out[i] = out[i] * 10 + s[k] end",
        "for k, n in ipairs(a.shape) do out[i] = out[i] + k * n + (a.shape[i / 2] or 0) end",
      } do
        kernels.compare(body, 6, { a = a })
      end
    end
  end)

  it("is there for rows and for a choice of arrays, and is read at each launch", function()
    local globals = { j = cuda.jagged { { { 1, 2 } }, {}, { { 3, 4 }, { 5, 6 } } } }
    kernels.compare("out[i] = j[i].shape[1] * 10 + j[i].shape[2]", 3, globals)
    local body = "out[i] = (i > 1 and a.shape or b.shape)[2] * 10 + (i > 2 and a or b).shape[1]"
    kernels.compare(body, 3, { a = cuda.zeros { 1, 2 }, b = cuda.zeros { 3, 4 } })
    local before = kernels.translations()
    kernels.compare(body, 3, { a = cuda.zeros { 5, 6 }, b = cuda.zeros { 7, 8 } })
    assert.equal(before, kernels.translations())
  end)

  it("spares a loop up to it the checks", function()
    local fn = kernels.load("for y = 1, m.shape[1] do for x = 1, m.shape[2] do m[y][x] = i end end",
      { m = cuda.zeros { 2, 3 } })
    for _, step in ipairs(require "cuda.compiler.translate"(fn, 1, false).steps) do
      assert.not_equal("within", step.name)
    end
  end)

  it("has no other axes, and cannot be written", function()
    local globals = { m = cuda.zeros { 2, 3 } }
    for _, body in ipairs { "m[1][1] = m.shape[i + 2]", "m[1][1] = m[i + 2].shape[1]" } do
      kernels.fails(body, globals, "index 3 is out of range 1..2 in 'parallel_for' at k.lua:2")
    end
    kernels.is_refused("m.shape[1] = 4", globals, "writes to a shape (m.shape)")
    kernels.is_refused("m[1][1] = m.shape.n", globals, "indexes a shape (m.shape) with a string")
  end)
end)

describe("a list of numbers in a kernel", function()
  it("gives what it does in the plain loop", function()
    for _, list in ipairs {
      { 3, -1, 1 << 40 }, { 0.5, 2.0, -8.25, 1e300 }, { 1, 2.5, 1 << 40, 4.0, n = 4 }, {},
      cuda.zeros({ 2, 3 }).shape,
    } do
      for _, body in ipairs {
        "out[i] = (list[i - 1] or 7) + (list[i / 2] or 0) + (list[i > 2 and i] or #list)",
        "out[i] = (list[i] or 0) % 2 + (list[1] or 0)",
        "for k = 1, #list do out[i] = out[i] + list[k] * k * i end",
        "for k = #list, i, -1 do out[i] = out[i] * 2 + list[k] end",
        "local k = 1 while list[k] do out[i], k = out[i] + list[k], k + 1 end",
        "for k, x in ipairs(list) do if k > i then break end out[i] = out[i] - x // 2 end",
      } do
        kernels.compare(body, 6, { list = list })
      end
    end
  end)

  it("keeps each number's type, in single precision too", function()
    local big = (1 << 53) + 1
    local list, whole, real = { big, 0.1, 3, 3.0 }, cuda.zeros(4, "int64"), cuda.zeros(4)
    cuda.parallel_for(4, function(i)
      whole[i], real[i] = list[i] // 1, (list[i] + math.maxinteger < 0 and 1 or list[i])
    end, { float = "float32" })
    assert.same({ big, 0, 3, 3 }, whole:totable())
    assert.same({ 1, ("f"):unpack(("f"):pack(0.1)), 1, 3 }, real:totable())
  end)

  it("is copied by each launch, and compiled again only for new types", function()
    local settings, outs = { list = { 1, 2 } }, {}
    local function launch()
      local out = cuda.zeros(1)
      cuda.parallel_for(1, function()
        for k = 1, #settings.list do out[1] = out[1] * 10 + settings.list[k] end
      end)
      outs[#outs + 1] = out
    end
    local function assert_cached(...)
      local before = kernels.translations()
      for _, list in ipairs { ... } do
        settings.list = list
        launch()
        list[#list + 1] = 9
        launch()
      end
      assert.equal(before, kernels.translations())
    end
    launch()
    assert_cached(settings.list, {})
    settings.list = { 1, 0.5 }
    launch()
    assert_cached({ 0.5, 1 }, { 0.5 })
    assert.equal(0, costs(launch).compilations)
    assert.same({ 12, 12, 129, 0, 9, 10.5, 6, 69, 0.5, 14, 14 }, cuda.concat(outs):totable())
  end)

  it("may be longer than one transfer", function()
    local list = lists.of(70000, function(k) return k % 3 == 0 and k or k + 0.5 end)
    local out = cuda.zeros(#list)
    cuda.parallel_for(#list, function(i) out[i] = list[i] end)
    assert.is_true(out:eq(cuda.array(list)):all())
  end)

  it("goes to the device of the arrays", function()
    local out, list = cuda.zeros(2):to "cpu", { 5, 6 }
    cuda.parallel_for(2, function(i) out[i] = list[i] end)
    assert.same(list, out:totable())
  end)

  it("is fixed by a graph, as numbers are", function()
    local total, list = cuda.zeros(2), { 1, 2 }
    local graph = cuda.graph(function()
      for _ = 1, 2 do
        cuda.parallel_for(2, function(i) total[i] = total[i] + list[i] end)
        list[1] = list[1] * 10
      end
    end)
    for _ = 1, 2 do
      cuda.full(2, 7):sum()
      graph()
    end
    assert.same({ 22, 8 }, total:totable())
  end)

  it("is nil out of range, and cannot be written", function()
    local globals = { out = cuda.zeros(1), list = { 1, 2 }, cuda = cuda }
    kernels.fails("out[i] = list[i + 2]", globals,
      "index 3 is out of range 1..2 in 'parallel_for' at k.lua:2")
    kernels.is_refused("list[i] = 1", globals, "writes to a table (list); write to an array")
    kernels.is_refused("cuda.atomic_add(list, i, 1)", globals, "writes to a table (list)")
  end)

  it("is refused, with the cause, once it is no longer one", function()
    local out = cuda.zeros(1)
    for flaw, list in pairs {
      ["has a hole at [2]"] = { 1, nil, 3 }, ["has a hole at [3]"] = { 1, 2, [100] = 3 },
      ["has the key 0, and lists begin at 1"] = { [0] = 1, 2 },
      ["has a float as a key"] = { 1, [1.5] = 2 }, ["has a boolean as a key"] = { 1, [true] = 2 },
      ["has a string at [2]"] = { 1, "2" }, ["has a table at [1]"] = { { 1 } },
      ["has a userdata at [1]"] = { out },
      ["has the metamethod __index"] = setmetatable({ 1 }, { __index = { 1, 2 } }),
      ["has the metamethod __len"] = setmetatable({ 1 }, { __len = function() return 2 end }),
    } do
      for _, body in ipairs { "out[i] = list[i]", "out[i] = #list" } do
        kernels.compare(body, 1, { list = { 4 } })
        kernels.is_refused(body, { out = out, list = list }, "and it " .. flaw)
      end
    end
  end)

  it("leaves constant indices to any table", function()
    local globals = { t = { [0] = 2, [-1] = 3, { 4, 5 }, cuda.array { 6, 7 } } }
    function globals.at(t, k) return t[k] end
    kernels.compare("out[i] = t[0] + t[-1] * t[1][i] + at(t, 2)[i]", 2, globals)
  end)

  it("counts as an array towards the limit", function()
    local terms = lists.of(63, function(k) return ("t[%d][i]"):format(k) end)
    local globals = { t = lists.of(63, function(k) return { k } end) }
    kernels.compare("out[i] = " .. table.concat(terms, " + ", 2), 1, globals)
    for _, term in ipairs { terms[1], "math.random()" } do
      terms[1] = term
      kernels.is_refused("out[i] = " .. table.concat(terms, " + "), globals, "too many arrays")
    end
  end)
end)

describe("a generic for in a kernel", function()
  it("goes through arrays with ipairs, and calls iterators in Lua", function()
    local globals = {
      m = cuda.array { { 1, 2, 3 }, { 4, 5, 6 } }, j = cuda.jagged { { 1, 2 }, {}, { 3 } },
      flags = cuda.array { true, false, true }, list = { 2, 3 },
    }
    function globals.halve(least, n) if n > least then return n // 2, n % 2 end end
    function globals.flip(_, flag) if flag ~= false then return not flag end end
    for _, body in ipairs {
      "for y, row in ipairs(m) do for x, v in ipairs(row) do out[i] = out[i] + v * x - y end end",
      "for _, v in ipairs(j[i]) do for _, w in ipairs(list) do out[i] = out[i] + v * w end end",
      "for k, flag, none in ipairs(flags) do out[i] = out[i] * 3 + (none or flag and k or i) end",
      "for k in ipairs(list) do if k == i then return end out[i] = k end",
      "for n, bit in halve, 0, i * 11 do out[i] = out[i] * 2 + bit + n end",
      "for flag in flip do out[i] = out[i] * 3 + (flag and 1 or 2) end",
    } do
      kernels.compare(body, 3, globals)
    end
    kernels.is_refused("for _ in ipairs(i) do end", {}, "indexes a number")
  end)
end)
