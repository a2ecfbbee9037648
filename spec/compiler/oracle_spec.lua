-- The plain loop is the oracle for parallel_for.
local core = require "cuda.core"
local cuda = require "cuda"
local data = require "spec.support.data"
local kernels = require "spec.support.kernels"
local opcodes = require "cuda.compiler.opcodes"
local random_source = require "spec.support.functions"
local support = require "spec.support"

local INTS = { 0, 1, -1, 5, -7, 64, 1 << 40, math.maxinteger, math.mininteger, (1 << 53) + 1 }
local REALS = { 0.0, -0.0, 1.5, -2.0, 3.0, 2.0 ^ 53, 2.0 ^ 63, math.huge, 0 / 0, -1e-300 }
local GRID, CALLS = { { 1, -2, 3, 4 }, { 5, 6, 7, 8 }, { 9, 0, 1, 2 } }, 12

local seen = {}

local function note_opcodes(fn)
  local prototype = require "cuda.compiler.chunk"(string.dump(fn))
  for pc = 1, #prototype.code do seen[opcodes.fields(prototype, pc)] = true end
end

local function cuda_c_of(fn, single)
  return require "cuda.compiler.cuda_c"(assert(require "cuda.compiler.translate"(fn, 1, single)))
end

local function same_bits(expected, array, source)
  for row, values in ipairs(array:totable()) do
    for column, got in ipairs(values) do
      local wanted = expected[row][column]
      local is_same = math.type(got) == "float" and (wanted ~= wanted and got ~= got
        or 1 / wanted == 1 / got and wanted + 0.0 == got)
        or math.type(got) == "integer" and wanted == got
      assert(is_same,
        ("at [%d][%d]: %s, not %s, from\n%s"):format(row, column, got, wanted, source))
    end
  end
end

local function compare(source, takes_lists)
  local make = assert(load(source, "=random"))
  local whole, real = cuda.zeros({ CALLS, 7 }, "int64"), cuda.zeros { CALLS, 5 }
  local wholes, reals, is_sound = whole:totable(), real:totable(), true
  local plain = make(INTS, REALS, GRID, wholes, reals)
  for i = 1, CALLS do is_sound = pcall(plain, i) and is_sound end
  local ints, reals_read = INTS, REALS
  if not takes_lists then ints, reals_read = cuda.array(INTS), cuda.array(REALS) end
  local fn = make(ints, reals_read, cuda.array(GRID, "int8"), whole, real)
  local translated, refusal = pcall(cuda.parallel_for, CALLS, fn)
  if not translated then -- it can tell that a constant fails
    assert(refusal:find "where it needs a number", refusal .. "\n" .. source)
    return
  end
  assert.equal(is_sound, (pcall(cuda.synchronize)), source)
  same_bits(wholes, whole, source)
  same_bits(reals, real, source)
  note_opcodes(fn)
  return fn
end

describe("parallel_for", function()
  it("gives the plain loop's bits, and fails where it does, on random functions", function()
    local count, compared = tonumber(os.getenv "LUA_CUDA_FUZZ") or support.on_gpu and 60 or 150, 0
    for seed = 1, count do
      math.randomseed(seed)
      compared = compared + (compare(random_source(), seed % 4 == 0) and 1 or 0)
    end
    assert.is_true(compared > 0.8 * count)
    math.randomseed(635) -- a loop with two entries, whose counter ptxas would share
    assert.is_function(compare(random_source()))
  end)

  local has_nvrtc = core.compile("", {}, {})
  support.it_if(has_nvrtc and not support.on_gpu,
    "needs NVRTC and no GPU")("writes CUDA C that compiles", function()
    local function check(fn, single)
      local source = cuda_c_of(fn, single)
      assert(core.compile(source, {}, {}))
      return source
    end
    for seed = 1, 6 do
      math.randomseed(seed)
      local fn = compare(random_source())
      assert.matches('\n#line %d+ "random"\n',
        fn and check(fn, seed % 2 == 0) or '\n#line 1 "random"\n')
    end
    for _, dtype in ipairs { "uint8", "int32", "uint64", "bfloat16", "float32" } do
      local a, flags = cuda.zeros(1, dtype), cuda.zeros(1, "bool")
      check(function(i)
        a[i] = cuda.atomic_add(a, i, 1.0) + cuda.atomic_max(a, i, a[i] ^ 3) + math.log(i, a[i])
        flags[i] = flags[i] or math.atan(i) < math.exp(math.sin(i))
      end, dtype == "float32")
      check(function(i)
        local either = flags[i] and i << 40 or 0.5
        a[i] = either * either
        cuda.atomic_add(a, math.min(either, 1), either)
      end, dtype ~= "float32")
    end
    for single, list in pairs { [false] = { 1, 2.5 }, [true] = { 0.5, 1 } } do
      local m, integers, floats = cuda.zeros { 2, 2 }, { 1 }, { 0.5 }
      local assert = _G.assert -- in place of busted's
      check(function(i)
        for k, x in ipairs(list) do
          m[i][k] = x * math.random() + math.random(integers[k], m.shape[k]) + floats[k]
          assert(math.random(i) > #floats, "too small")
        end
        error "too far"
      end, single)
    end
  end)

  support.it_if(has_nvrtc, "needs NVRTC")("is cautious only with code that is at risk", function()
    local is_at_risk = require("cuda.kernel.ptx").is_at_risk
    local function ptx_of(body, flag)
      local fn = kernels.load(body, { a = cuda.zeros(2, "int64"), f = cuda.zeros(2), n = 3 })
      return select(2, assert(core.compile(cuda_c_of(fn), { flag }, {})))
    end
    local by_hand = "a[i] = (a[i] < 0 and -a[i] or a[i]) % 12"
    for body, expected in pairs {
      ["local k, t = i, 0.0 while k > -n do k, t = k - 1, t + f[i] * k end f[i] = t"] = true,
      [by_hand] = true,
      ["a[i] = math.abs(a[i]) % 12"] = false,
      ["local t = 0.0 for k = -n, n do t = t + f[(i + k) % 2 + 1] end f[i] = t"] = false,
      ["f[i] = math.sin(f[i]) ^ f[1] + math.exp(f[i]) % math.log(f[i])"] = false,
    } do
      assert.equal(expected, is_at_risk(ptx_of(body)), body)
    end
    local cautious = ptx_of(by_hand, "-DLC_CAUTIOUS")
    assert.matches('} .pragma "nounroll";', cautious, 1, true)
    assert.not_matches("abs%.s", cautious)
  end)

  it("gives a loop one head if a goto enters it, and leaves other loops alone", function()
    for entry, has_head in pairs { ["goto middle"] = true, ["goto top"] = false } do
      local fn = kernels.load(([[
        if i > 1 then %s end
        ::top:: out[i] = out[i] * 2
        ::middle:: for _ = 1, i do out[i] = out[i] + 1 end
        if out[i] < 9 then goto top end]]):format(entry), { out = cuda.zeros(2) })
      assert.equal(has_head, cuda_c_of(fn):find "goto head" ~= nil)
    end
  end)

  it("has the functions of math", function()
    local x = cuda.array { 0.3, 0.9, -0.5, 0.01 }
    local out = x:copy()
    local names = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh rad ceil frexp"
    for name in names:gmatch "%S+" do
      local fn = math[name] or math.abs
      cuda.parallel_for(#x, function(i) out[i] = fn(x[i]) end)
      local expected = x:totable()
      for i, value in ipairs(expected) do expected[i] = fn(value) + 0.0 end
      data.same(expected, out, name, 1e-15)
    end
    cuda.parallel_for(1, function()
      out[1], out[2], out[3], out[4] = math.log(8, 2), math.atan(1, -1), (-3) ^ x[1] // 1 or 0,
        math.modf(-7.5)
      out[3] = (x[3] * 6) ^ 3
    end)
    data.same({ 3.0, math.atan(1, -1), -27.0, -7.0 }, out, "others", 1e-15)
  end)

  it("translates or refuses every opcode", function()
    local out, many = cuda.zeros(3), {}
    for k = 1, 140000 do many[k] = k + 0.5 end
    local rare = {
      "out[1] = (i > 0 and i or 2) ^ i; out[i + 1] = 2 ^ (i << i) + i ^ 0.5 // i",
      "local a, b; out[1], out[2] = a and 1 or 2, b or -(i / i % i)",
      "if i >= 0 then return end local t = { " .. table.concat(many, ",") .. " } out[1] = 0.25",
    }
    for _, body in ipairs(rare) do
      local fn = load("local out = ... return function(i) " .. body .. " end")(out)
      note_opcodes(fn)
      assert(pcall(cuda.parallel_for, 1, fn) or body:find "{")
    end
    local refused = {
      ["out = 1"] = "assigns to an upvalue", ["total = 1"] = "the global total",
      ["out.x = 1"] = "a string", ["local t = out t.x = 1"] = "a string",
      ["out[1] = i .. i"] = "makes a string",
      ["local t <close> = nil"] = "to-be-closed", ["for _ in out do end"] = "calls a 1-D",
      ["for _ in math.abs, 1, 2, out do end"] = "a value to close",
      ["do local k = 1 out[1] = function() return k end end"] = "makes a function",
      ["out[1] = select(1, ...)"] = "takes '...'", ["local t = { i }"] = "makes a table",
    }
    if _VERSION ~= "Lua 5.4" then refused["global fresh = 1"] = "declares a global" end
    for body, complaint in pairs(refused) do
      local parameters = body:find "%.%.%." and "..." or "i"
      local fn = load(("local out = ...\nreturn function(%s) %s end"):format(parameters, body),
        "=f.lua")(out)
      note_opcodes(fn)
      assert.matches("f.lua:2: ", support.raises(complaint, cuda.parallel_for, 1, fn), 1, true)
    end
    for seed = 1, 200 do
      math.randomseed(seed)
      note_opcodes(load(random_source())())
    end
    note_opcodes(function(i) return math.abs(i) end)
    note_opcodes(function(i) return i end)
    note_opcodes(_VERSION ~= "Lua 5.4" and load "return function(...t) return t[1] end"()
      or note_opcodes)
    local missed = {}
    for _, name in ipairs(opcodes.NAMES) do
      missed[#missed + 1] = not (opcodes.DECODERS[name] and seen[name]) and name or nil
    end
    assert.same({}, missed)
  end)
end)
