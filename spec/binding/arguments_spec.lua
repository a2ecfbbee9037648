local calls = require "spec.support.calls"
local cuda = require "cuda"
local support = require "spec.support"

local cycle = {}
cycle[1] = cycle
local thread = coroutine.create(print)

-- No string here names a file that could be written.
local PLAIN = table.pack(
  nil, true, 0, -1, 300, 1.5, 0 / 0, math.huge, 1 << 53, math.maxinteger, math.mininteger,
  "", "/dev/null/x", ("%s\0/"):rep(300),
  {}, { {}, {} }, { -1, 1 << 62 }, { "x" }, { 1, nil, 3 }, { unknown = 1 },
  { re = 1, im = 2 }, { [thread] = 1 }, cycle,
  setmetatable({}, { __index = error, __len = error, __name = "cuda.array" }),
  os.clock, thread, io.stdout, debug.upvalueid(support.raises, 1)
)

-- The module's own objects, made afresh because a call may free them.
local function objects()
  local freed, owner = cuda.zeros(3), cuda.zeros(3)
  local list = {
    freed, { freed }, owner:slice(1), cuda.zeros(0), cuda.zeros { 3, 0 }, cuda.array(true),
    cuda.full(3, math.mininteger), cuda.zeros(3):to "cpu", cuda.jagged {},
    cuda.ones(3, "complex64"), cuda.ones(3, "bfloat16"),
  }
  freed:free()
  owner:free()
  for _, make in pairs(calls.makers) do
    list[#list + 1] = make()
  end
  return list
end

-- Gives these any value at all, or hands it to the script's own function.
local TOLERANT = {
  "%.type$", "%.time$", "%.scope$", "__index$", "__call$", "__gc$", "%.into$", "%.load$", "%.save$",
  "%.profile$",
}

local function tolerant(name)
  for _, pattern in ipairs(TOLERANT) do
    if name:find(pattern) then
      return true
    end
  end
end

-- Under compute-sanitizer all the attempts would take many minutes, so it asks for every nth.
local STRIDE, counted = tonumber(os.getenv "LUA_CUDA_STRIDE") or 1, 0

local function due()
  counted = counted + 1
  return counted % STRIDE == 0
end

-- Makes the call from this file, which an error must then blame. Returns whether it succeeded.
local function attempt(label, fn, arguments)
  local ok, message = pcall(function()
    fn(table.unpack(arguments, 1, arguments.n))
    cuda.synchronize()
  end)
  local blamed = ok or message:find "^[^:]*arguments_spec.lua:%d+: " or message:find "calls.lua:"
  if not blamed or not ok and message:find "lua/cuda/" then
    error(("%s: %s"):format(label, message))
  end
  return ok
end

local function attempt_with(call, position, value)
  local arguments = call.arguments()
  arguments[position] = value
  return attempt(("%s, #%d = %s"):format(call.name, position, value), call.fn, arguments)
end

-- These hand further arguments to the script's own function.
local VARIADIC = {
  time = true, profile = true, scope = true, into = true, vjp = true, __call = true,
}

local INHERITANCES = {
  function(options) return setmetatable({}, { __index = options }) end,
  function(options)
    local class = setmetatable({ new = print }, { __index = options })
    class.__index = class
    return setmetatable({}, class)
  end,
  function(options) return setmetatable({},
    { __index = function(_, key) return options[key] end }) end,
}

-- The place of a sample's options, if they come last.
local function options_in(call)
  local arguments = call.arguments()
  local last = arguments[arguments.n]
  local key = type(last) == "table" and next(last)
  return type(key) == "string" and not (last.re or last.im) and arguments.n or nil
end

local function text_of(first)
  local kind = cuda.type(first) or type(first)
  return (kind == "array" or kind == "jagged" or kind == "number") and tostring(first) or kind
end

describe("every public function", function()
  local valid, uncalled, failures

  setup(function()
    valid, uncalled, failures = calls.valid()
  end)

  after_each(function()
    cuda.use(support.device)
    calls.release()
  end)

  it("has a sample call, but for those that always refuse or need a GPU", function()
    for _, name in ipairs(uncalled) do
      local refuses = name:find "__l[te]$" or name:find "__newindex$" or name:find "__index$"
      assert.is_truthy(refuses or (name:find "kernel" or name:find "module") and not support.on_gpu,
        ("%s: %s"):format(name, failures[name]))
    end
  end)

  it("raises a clean error or succeeds, whatever one argument is", function()
    for _, call in ipairs(valid) do
      for position = 1, call.arguments().n do
        for i = 1, PLAIN.n do
          local value = PLAIN[i]
          local ok = due() and attempt_with(call, position, value)
          if ok and (value == thread or value == io.stdout) and not tolerant(call.name) then
            error(("%s took a %s as #%d"):format(call.name, type(value), position))
          end
          cuda.set_memory_limit(nil)
        end
        for _, object in ipairs(due() and objects() or {}) do
          attempt_with(call, position, object)
        end
      end
    end
    assert.same({ 2, 3 }, (cuda.range(1, 2) + 1):totable())
  end)

  it("checks the values in its option tables and lists", function()
    -- These leave out what is no array, as grad does.
    local TAKE_PARAMETERS = { ["nn.adam"] = true, ["nn.sgd"] = true, ["nn.clip_norm"] = true }
    for _, call in ipairs(valid) do
      for position, argument in ipairs(call.arguments()) do
        for key in pairs(type(argument) == "table" and argument or {}) do
          for i = 1, PLAIN.n, STRIDE do
            local arguments, value = call.arguments(), PLAIN[i]
            arguments[position][key] = value
            local label = ("%s, #%d[%s] = %s"):format(call.name, position, key, value)
            local is_parameter = position == 1 and TAKE_PARAMETERS[call.name]
            assert(not attempt(label, call.fn, arguments) or value ~= thread or is_parameter
              or call.key == "__index" and not call.name:find "^array", label)
          end
        end
      end
    end
  end)

  it("refuses an argument too many, however far behind, but not a trailing nil", function()
    for _, call in ipairs(valid) do
      local arguments = call.arguments()
      local count = arguments.n
      arguments.n = count + 12
      assert.is_true(attempt(call.name, call.fn, arguments) or VARIADIC[call.key], call.name)
      for position =
        count + 1, not VARIADIC[call.key] and not call.key:find "^__" and count + 8 or 0 do
        for _, surplus in ipairs { thread, position > count + 4 and 1 or nil } do
          arguments = call.arguments()
          arguments[position], arguments.n = surplus, position
          assert.is_false(attempt(call.name, call.fn, arguments), call.name)
        end
      end
    end
  end)

  it("refuses an unknown option, own or inherited, and options that are not a table", function()
    for _, call in ipairs(valid) do
      local last = call.arguments().n
      local function refuses(position, options)
        local arguments = call.arguments()
        arguments[position], arguments.n = options, math.max(last, position)
        assert.is_false(attempt(call.name, call.fn, arguments), call.name)
      end
      -- A table with no keys of its own is one more shape.
      if not VARIADIC[call.key] and not call.key:find "^__" and call.key ~= "broadcast_shapes" then
        for position = options_in(call) or last + 1, options_in(call) or last + 3 do
          refuses(position, { bogus = 1 })
          refuses(position, setmetatable({}, { __index = { bogus = 1 } }))
          refuses(position, "bogus")
        end
      end
    end
  end)

  it("takes options that are inherited, from a table, a class or a function", function()
    local tried = 0
    for _, call in ipairs(valid) do
      local position = options_in(call)
      for _, inherit in ipairs(position and INHERITANCES or {}) do
        local function outcome(change)
          local arguments = call.arguments()
          arguments[position] = change(arguments[position])
          cuda.randomseed(1)
          return text_of(call.fn(table.unpack(arguments, 1, arguments.n)))
        end
        assert.equal(outcome(function(...) return ... end), outcome(inherit), call.name)
        local arguments = call.arguments()
        arguments[position][next(arguments[position])] = thread
        arguments[position] = inherit(arguments[position])
        assert.is_false(attempt(call.name, call.fn, arguments), call.name)
        tried = tried + 1
      end
    end
    assert.is_true(tried > 150)
  end)

  it("survives no arguments, and the wrong object in every place", function()
    for _, entry in ipairs(calls.functions()) do
      local name, _, fn = table.unpack(entry)
      attempt(name, fn, { n = 0 })
      for _, object in ipairs { io.stdout, table.unpack(due() and objects() or {}) } do
        attempt(name, fn, { object, object, object, n = 3 })
      end
    end
    assert.equal("file", io.type(io.stdout))
  end)
end)

describe("an argument too many", function()
  it("is an error that says what to write", function()
    local a = cuda.ones(3)
    for hint, mistakes in pairs {
      ["cuda.use"] = {
        { cuda.zeros, 3, "float32", "cpu" }, { cuda.array, { 1 }, "int8", "cpu" },
        { cuda.device, "cpu" }, { cuda.set_memory_limit, 1, "cpu" },
      },
      astype =
        { { a.copy, a, "int8" }, { a.to, a, "cpu", "int8" }, { cuda.permutation, 3, "int8" } },
      ["in a list"] = { { a.tile, a, 2, 1 }, { a.reshape, a, 3, 1 } },
      ["for filter(a, mask)"] = { { a.filter, a, a:gt(0), { axis = 1 } } },
      ["for counters())"] = { { cuda.counters, { reset = true } } },
    } do
      for _, mistake in ipairs(mistakes) do
        assert.matches(hint, support.raises("too many", table.unpack(mistake)), 1, true)
      end
    end
  end)
end)

describe("a table in place of an array", function()
  it("is an error that says how to make one", function()
    support.raises("got table; make one with cuda.array", cuda.add, cuda.ones(1), { 1 })
    support.raises("got table; make one with cuda.array", cuda.sum, { 1 })
  end)

  it("are answered with what to write, where another library would take them", function()
    local a, one = cuda.ones(2), cuda.array(1)
    support.raises("(a * 100):round() / 100", a.round, a, 2)
    support.raises("cuda.log(a) / cuda.log(base)", cuda.log, 8, 2)
    support.raises("array for the result expected", a.sqrt, a, 3)
    support.raises("[2]: an array of shape {} has no axis to join", cuda.concat, { a, one })
    support.raises("reshape(1)", one.sort, one)
    support.raises("axes count from 1", a.sum, a, 0)
    support.raises("cuda.randomseed", cuda.randn, 3, { seed = 1 })
    support.raises("keepdims is keep", a.sum, a, { keepdims = true })
    support.raises("cuda.stack", cuda.array, { a:sum {}, a:max {} })
  end)

  it("has its own metamethod called by an operator", function()
    local function second(_, other) return other end
    local a, t = cuda.ones(2), setmetatable({}, { __add = second, __shl = second, __lt = second })
    assert.same({ t, t, true }, { a + t, a << t, a < t })
    support.raises("got table", function() return a - t end)
    support.raises("got table", a.add, a, t)
  end)
end)

describe("a spelling that means something else in Lua or Python", function()
  it("does not overwrite an array that looks like one more operand", function()
    local a, b, c = cuda.full(2, 3.0), cuda.full(2, 4.0), cuda.full(2, 7.0)
    for name, advice in pairs { atan = "atan2", log = "another base" } do
      assert.matches("{out = c}", support.raises(advice, cuda[name], a, c), 1, true)
      support.raises(advice, cuda[name], a:astype "complex128", c)
    end
    for _, name in ipairs { "minimum", "maximum", "hypot" } do
      assert.matches("{out = c}", support.raises("three operands", cuda[name], a, b, c), 1, true)
    end
    assert.same({ 7, 7 }, c:totable())
    assert.equal(c, a:hypot(b, { out = c }))
    a:slice(2):maximum(c:slice(2), a:slice(2))
    assert.same({ 3, 5 }, a:totable())
  end)

  it("does not take a negative integer as a large uint64, but to wrap or to test equality",
    function()
    local u = cuda.array({ 6 }, "uint64")
    for name in ("div idiv mod lt le gt ge minimum maximum atan2 hypot copysign"):gmatch "%S+" do
      support.raises("ambiguous", cuda[name], u, -1)
      support.raises("ambiguous", cuda[name], -1, u)
    end
    support.raises("ambiguous", cuda.shl, u, -1)
    support.raises("ambiguous", u.clamp, u, -1, 9)
    support.raises("ambiguous", u.searchsorted, u, { 1, -1 })
    support.raises("ambiguous", u.put, u, 1, -1, "max")
    assert.same({ -6, 5, true, false }, { (u / -1.0)[1], (u + -1)[1], u:ge(-1.0)[1], u:eq(-1)[1] })
  end)

  it("does not slice backwards between bounds that are the wrong way round", function()
    local back, j = { step = -1 }, cuda.jagged { { 1, 2, 3 }, {}, { 4 } }
    support.raises("so write 1, 3", j.slice, j, 3, 1, back)
    support.raises("so write 1, -1", j.slice, j, -1, 1, { axis = 2, step = -1 })
    assert.same({ { 2 }, {}, {} }, j:slice(2, -2, { axis = 2, step = -1 }):totable())
    assert.same({}, cuda.zeros(0):slice(1, -1, back):totable())
  end)

  it("does not drop an option that is inside a list", function()
    local m = cuda.zeros { 2, 2 }
    support.raises("'axis' is inside the list", cuda.concat, { m, m, axis = 2 })
    support.raises("'dim' is inside the list", cuda.concat, { m, m, dim = 2 })
    support.raises("'axis' is inside the list", m.put, m, { 1, axis = 2 }, 0)
    support.raises("'dtype' is inside the list", cuda.array, { 1, 2, dtype = "int8" })
    assert.same({ 1, 2 }, cuda.array(table.pack(1, 2)):totable())
  end)

  it("does not spread a value for each row along vectors that happen to be as long", function()
    local j = cuda.jagged { { { 2, 4 }, { 6, 8 } }, { { 1, 3 } } }
    for _, per_row in ipairs {
      j:lengths(), j:lengths():maximum(1), j:sum(3):sum(2), j:sum { axis = { 2, 3 } },
      j.offsets:diff(),
    } do
      support.raises("does not broadcast", per_row.set, per_row, cuda.zeros(5, "int64"))
      support.raises("{#j, 1, 1}", j.div, j, per_row)
    end
    assert.same({ 1, 2 }, (j / j:lengths():reshape { 2, 1, 1 })[1][1]:totable())
    assert.same({ 1, 4 }, (j / cuda.array { 2, 1 })[1][1]:totable())
    assert.same({ 8, 18 }, (j + j:sum(3):pad(0)[1])[1][1]:totable())
    assert.same({ 1, 4 }, (j / j:lengths():set { 2, 1 })[1][1]:totable())
  end)

  it("takes a dtype in the place of a number that may be left out", function()
    assert.equal("int8", cuda.range(1, 3, "int8").dtype)
    support.raises("#4 to 'range' (one argument too many", cuda.range, 1, 3, "int8", 1)
  end)
end)
