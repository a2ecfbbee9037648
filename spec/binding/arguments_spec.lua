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

describe("every public function", function()
  local valid, uncalled

  setup(function()
    valid, uncalled = calls.valid()
  end)

  after_each(function()
    cuda.use(support.device)
    calls.release()
  end)

  it("has a sample call, but for those that always refuse or need a GPU", function()
    for _, name in ipairs(uncalled) do
      local refuses = name:find "__l[te]$" or name:find "__newindex$" or name:find "__index$"
      assert.is_truthy(refuses or (name:find "kernel" or name:find "module") and not support.on_gpu,
        name)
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
    for _, call in ipairs(valid) do
      for position, argument in ipairs(call.arguments()) do
        for key in pairs(type(argument) == "table" and argument or {}) do
          for i = 1, PLAIN.n, STRIDE do
            local arguments, value = call.arguments(), PLAIN[i]
            arguments[position][key] = value
            local label = ("%s, #%d[%s] = %s"):format(call.name, position, key, value)
            assert(not attempt(label, call.fn, arguments) or value ~= thread, label)
          end
        end
      end
    end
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
  it("is an error where it would seem to choose a device, a dtype or an `out`", function()
    local a = cuda.ones(3)
    for hint, mistakes in pairs {
      ["cuda.use"] = {
        { cuda.zeros, 3, "float32", "cpu" }, { cuda.array, { 1 }, "int8", "cpu" },
        { cuda.device, "cpu" }, { cuda.memory, "cpu" }, { cuda.set_memory_limit, 1, "cpu" },
      },
      astype = { { a.copy, a, "int8" }, { a.to, a, "cpu", "int8" }, { cuda.load, "", "int8" } },
      ["new array"] = {
        { cuda.concat, { a }, 1, a }, { a.sort, a, 1, {}, a }, { a.cumsum, a, 1, a },
      },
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
    support.raises("a:log() / math.log(base)", cuda.log, 8, 2)
    support.raises("array for the result expected", a.sqrt, a, 3)
    support.raises("[2]: an array of shape {} has no axis to join", cuda.concat, { a, one })
    support.raises("reshape(1)", one.sort, one)
    support.raises("axes count from 1", a.sum, a, 0)
  end)
end)
