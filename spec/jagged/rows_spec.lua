local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local rows = require "spec.support.rows"
local support = require "spec.support"

local nan, inf = 0 / 0, math.huge

local function check_reduction(name, values, dtype, lengths, label)
  local j, plain = rows.make(values, dtype, lengths)
  local result = j[name](j, 2)
  assert.equal(model.result_dtype(name, dtype), result.dtype)
  local expected = model.map(plain, function(row) return model[name](row, dtype) end)
  data.same(expected, result, data.label(name, dtype, label))
  if #values > 0 then data.same({ model[name](values, dtype) }, { j[name](j) }, label) end
end

local function check_per_row(name, values, dtype, lengths, label, descending)
  local j, plain = rows.make(values, dtype, lengths)
  local result = descending and j[name](j, 2, { descending = true }) or j[name](j)
  assert.equal(model.result_dtype(name, dtype), result.dtype)
  local expected = model.map(plain, function(row) return model[name](row, dtype, descending) end)
  rows.same(expected, result, data.label(name, dtype, label))
end

-- Every shape in float32 and another dtype, then every dtype on one shape.
local function each_case(visit)
  rows.each_shape(function(lengths, count, label)
    visit(count, "float32", lengths, label)
    visit(count, data.choose(support.dtypes), lengths, label)
  end)
  for _, dtype in ipairs(support.dtypes) do visit(140, dtype, { 0, 3, 70, 1, 0, 66, 0 }, "few") end
end

describe("per row of a jagged array", function()
  data.seed_each(12)

  for _, name in ipairs(model.reductions) do
    it(name .. " agrees with a loop", function()
      each_case(function(count, dtype, lengths, label)
        check_reduction(name, data.values_for(name, count, dtype), dtype, lengths, label)
      end)
    end)
  end

  it("cumsum agrees with a loop", function()
    each_case(function(count, dtype, lengths, label)
      check_per_row("cumsum", data.values(count, dtype), dtype, lengths, label)
    end)
  end)

  it("sort and argsort agree with a stable sort", function()
    each_case(function(count, dtype, lengths, label)
      local values = model.pick(data.values(200, dtype), data.indices(count, 200))
      local name = data.choose { "sort", "argsort" }
      check_per_row(name, values, dtype, lengths, label, math.random(2) == 1)
    end)
  end)

  it("NaN, infinities and ties stay within their row", function()
    rows.each_shape(function(lengths, count, label)
      local values = lists.of(count, function()
        return math.random(400) == 1 and data.choose { nan, inf, -inf } or math.random(3) + 0.0
      end)
      for _, name in ipairs { "sum", "min", "argmin", "argmax" } do
        check_reduction(name, values, "float64", lengths, label)
      end
      check_per_row("cumsum", values, "float64", lengths, label)
    end)
  end)

  it("a huge row costs its neighbour no precision", function()
    local j = cuda.jagged { { 1e300, 1e300 }, { 1, 2 } }
    assert.same({ 2e300, 3 }, j:sum(2):totable())
    assert.same({ 1, 3 }, j:cumsum(2):totable()[2])
  end)

  it("an empty row gives the identity", function()
    local j = cuda.jagged { {}, {} }
    assert.same({ 0, 0 }, j:sum(2):totable())
    assert.same({ inf, inf }, j:min(2):totable())
    assert.same({ -128, -128 }, j:astype("int8"):max(2):totable())
    local uneven = cuda.jagged { { 2, 1 }, { 1, 2 }, { 3, 2, 1 }, { 2, 1, 1 }, {} }
    assert.same({ 2, 1, 3, 2, 0 }, uneven:argmin(2):totable())
  end)

  it("extremes keep their sign and fraction", function()
    local j = cuda.jagged { { 1.5, 2.5 }, { 1.25, 2.25, -3.25 } }
    assert.same({ 1.5, -3.25 }, j:min(2):totable())
    assert.same({ -7.5, -7.75 }, (j - 10):max(2):totable())
  end)

  it("reductions take keep and out, and no other axis", function()
    local j = cuda.jagged { { 1, 2 }, {}, { 4 } }
    assert.same({ { 3 }, { 0 }, { 4 } }, j:sum({ axis = -1, keep = true }):totable())
    local out = data.zeros({ 3 }, "float32", "strided")
    assert.equal(out, j:sum { axis = 2, out = out })
    assert.same({ 3, 0, 4 }, out:totable())
    assert.same({ 3, 0, 4 }, j:sum({ axis = 2, out = j.values }):totable())
    for _, name in ipairs { "sum", "cumsum", "sort" } do support.raises("axis", j[name], j, 1) end
  end)

  it("one row may span " .. (data.large and "thousands" or "dozens") .. " of tiles", function()
    local long = 2048 * (data.large and 2500 or 40) + 11
    local values = cuda.range(1, long + 5)
    local j, last = cuda.unflatten(values, { 0, 3, long, 0, 2 }), long + 3
    local total = last * (last + 1) // 2 - 6
    assert.same({ 0, 6, total, 0, 2 * last + 3 }, j:sum(2):totable())
    assert.same({ 0, 6, total, 0, 2 * last + 3 }, j:astype("float64"):sum(2):totable())
    assert.same({ 0, 3, long, 0, 2 }, j:argmax(2):totable())
    assert.same({ 0, 1, 1, 0, 1 }, j:argmin(2):totable())
    local expected = values * (values + 1) // 2 - 6
    expected:put({ 1, 2, 3, last + 1, last + 2 }, cuda.array { 1, 3, 6, last + 1, 2 * last + 3 })
    assert.is_true(j:cumsum(2).values:eq(expected):all())
    assert.same({ 0, 3, total - 4 * long, 0, 1 }, (j - j:min(2)):sum(2):totable())
  end)

  data.it_if_large("carries cross groups of tiles", function()
    local group = 1024 * 512
    local lengths = { group - 1, 1, 0, group + 5, 7, 2048 * 3 }
    local values = data.values(model.sum(lengths), "float32")
    for _, name in ipairs { "sum", "argmax" } do
      check_reduction(name, values, "float32", lengths, "groups")
    end
    check_per_row("cumsum", values, "float64", lengths, "groups")
  end)

  support.it_on_gpu("carries hold where each block of them takes several groups", function()
    local lengths = cuda.concat { cuda.array { 70000001, 0 }, cuda.range(1, 20000) * 7919 % 9001 }
    local ends = lengths:cumsum()
    local starts = ends - lengths
    local j = cuda.unflatten(cuda.range(1, ends[#ends]), lengths)
    local function triangle(n) return n * (n + 1) // 2 end
    assert.is_true(j:sum(2):eq(triangle(ends) - triangle(starts)):all())
    assert.is_true(j:argmax(2):eq(lengths):all())
    assert.is_true(j:cumsum():eq(triangle(j) - triangle(starts)):all())
  end)

  it("float results repeat bit for bit", function()
    local lengths = data.indices(data.large and 2000 or 20, 5000)
    local values = cuda.randn(model.sum(lengths))
    local function results()
      local j = cuda.unflatten(values, lengths)
      return j:sum(2):tobytes() .. j:cumsum(2).values:slice(1, -1, { step = 97 }):tobytes()
    end
    local first = results()
    for _ = 1, 3 do assert.is_true(first == results()) end
  end)
end)
