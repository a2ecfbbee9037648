-- Work on float32 keeps its accuracy, and on a GPU that is slow at float64 does without it.
local calls = require "spec.support.calls"
local cuda = require "cuda"
local gradients = require "spec.support.gradients"
local support = require "spec.support"

-- Lines whose totals are exact in float64, and so have one right rounding.
local CHECK_TOTALS = [==[
  local cuda = require "cuda"
  local MOST, LEAST = 0x1.fffffep127, 0x1p-149
  local LINES = {
    { 0x1p30, 1, -0x1p30 }, { 1, 0x1p-24, 0x1p-40 }, { 1, 0x1p-24, 0 }, { 1 + 0x1p-23, 0x1p-24, 0 },
    { MOST, MOST, -MOST }, { -MOST, -MOST, MOST / 2 }, { MOST, MOST, MOST }, { MOST, 0x1p102, 0 },
    { MOST, -0x1.8p104, 0 }, { LEAST, LEAST, LEAST * 5 }, { 0x1p-120, 0x1p-140, -0x1p-120 },
    { math.huge, 1, 2 }, { 1, math.huge, -math.huge }, { 0 / 0, 1, 1 }, { -0.0, -0.0, -0.0 },
    { 1, 0x1p-8, 0x1p-30 }, { 3, 3 * 0x1p-8, 0x1p-30 }, { 1, 0x1p-8, -0x1p-30 }, { 0.1, 0.1, 0.1 },
  }
  local function check(what, got, wide)
    local wanted = wide:astype(got.dtype)
    local same = got:eq(wanted) & got:signbit():eq(wanted:signbit()) | got:isnan() & wanted:isnan()
    assert(same:all(), ("%s of %s: %s"):format(what, got.dtype, got[~same]))
  end
  for _, dtype in ipairs { "float32", "bfloat16" } do
    local few = cuda.array(LINES, "float64")
    few = (dtype == "float32" and few or few / 2):astype(dtype)
    for _, shape in ipairs { { 1, 3 }, { 1000, 3 }, { 1000, 4 }, { 2, 700 }, { 1, 30000 } } do
      local times, length = table.unpack(shape)
      local x = cuda.zeros({ times * #few, length }, dtype)
      x:put({ 1, length // 2 + 1, length }, few:tile { times, 1 }, { axis = 2 })
      local wide, lengths = x:astype "float64", cuda.full(#x, length, "int64")
      local rows = cuda.unflatten(x:reshape(-1), lengths)
      local vectors = cuda.unflatten(x:reshape { -1, 1 }:tile { 1, 2 }, lengths)
      for _, name in ipairs { "sum", "mean" } do
        local wanted = wide[name](wide, 2)
        check(name, x[name](x, 2), wanted)
        check(name .. " down columns", cuda[name](x:transpose():copy(), 1), wanted)
        check(name .. " of rows", rows[name](rows, 2), wanted)
        check(name .. " of vectors", vectors[name](vectors, 2), cuda.stack({ wanted, wanted }, 2))
      end
      if dtype == "float32" then check("cumsum", x:cumsum(2), wide:cumsum(2)) end
    end
  end
]==]

describe("totals of float32", function()
  it("are rounded once, on cancellation and at the ends of the range", function()
    assert(load(CHECK_TOTALS))()
  end)

  support.it_on_delayed("are so too where short sums are in pairs", function()
    local pretend = 'require("cuda.delayed").pretend_capability(86)'
    assert.equal("", (support.child(pretend .. CHECK_TOTALS)))
  end)

  it("of squares and products are right to the last place, whatever their scale", function()
    cuda.randomseed(30)
    local base = cuda.random({ 6, 5000 }, "float32") + 0.54
    local x = base * cuda.array({ 1, 1e-12, 1e-30, 1e-42, 1e19, 1e35 }, "float32"):reshape { 6, 1 }
    local function assert_rounded(got, wide)
      assert.same(wide:astype("float32"):totable(), got:totable())
    end
    assert_rounded(cuda.linalg.vector_norm(x, 2), cuda.linalg.vector_norm(x:astype "float64", 2))
    local factors = cuda.concat({ base * 0x1p60, base:flip(2) * 0x1p-60 }, 2)
    factors = factors:reshape { 6, 2, 25, 200 }:moveaxis(2, 3):reshape { -1, 400 }
    assert_rounded(factors:prod(2), factors:astype("float64"):prod(2))
  end)

  it("have all the digits of float64 if they go into that", function()
    local x = cuda.array({ 1, 0x1p-26, 0x1p-52 }, "float32")
    local wanted = 1 + 0x1p-26 + 0x1p-52
    assert.equal(wanted, x:sum { out = cuda.zeros {} }:item())
    assert.equal(wanted, x:sum { dtype = "float64" }:item())
  end)
end)

describe("a GPU that is slow at float64", function()
  after_each(calls.release)

  support.it_on_delayed("has short sums without it, where another has them with", function()
    local source = [[
      local delayed = require "cuda.delayed"
      delayed.pretend_capability(%d)
      cuda.random({ 9000, 3 }, "float32"):mean(2):sum()
      print(delayed.doubles() > 0)]]
    assert.equal("false\n", (support.child(source:format(86))))
    assert.equal("true\n", (support.child(source:format(90))))
  end)

  -- In turn: those that are defined in it, those that have it only for each result or each row's
  -- length, and those whose samples convert Lua's numbers or make files.
  local NEEDING = {}
  for name in ([[
    array.bincount array.histogram linalg.lstsq cuda.linspace fft.fftfreq fft.rfftfreq
    array.median array.quantile array.std array.var array.repeat_each cuda.choice nn.attention
    array.isin cuda.graph cuda.load cuda.save
  ]]):gmatch "%S+" do NEEDING[name] = true end

  local function as_singles(value)
    local is_real = (cuda.type(value) == "array" or cuda.type(value) == "jagged")
      and not value.dtype:find "complex"
    return is_real and value:astype "float32" or value
  end

  -- Gives nil unless the call works, on floats and with no doubles among its arrays.
  local function takes_doubles(call, convert)
    local doubles, given = require("cuda.delayed").doubles, call.arguments()
    local arguments = gradients.map(convert, given)
    cuda.synchronize()
    local before = doubles()
    local results = { pcall(call.fn, table.unpack(arguments, 1, given.n)) }
    local is_narrow = pcall(cuda.synchronize) and results[1] and gradients.leaves(arguments)[1]
    for _, leaf in ipairs(gradients.leaves { arguments, results }) do
      is_narrow = is_narrow and not (gradients.has_floats(leaf)
        and (leaf.dtype == "float64" or leaf.dtype == "complex128"))
    end
    if is_narrow then return doubles() > before end
  end

  support.it_on_delayed("gets none from a function whose arrays and results have none", function()
    local found, tried = {}, 0
    for _, call in ipairs((calls.valid())) do
      local takes = takes_doubles(call, as_singles)
      if takes == nil then takes = takes_doubles(call, function(value) return value end) end
      tried = tried + (takes == nil and 0 or 1)
      found[#found + 1] = takes and not NEEDING[call.name] and call.name or nil
    end
    assert.same({}, found)
    assert.is_true(tried > 200, tried)
  end)
end)
