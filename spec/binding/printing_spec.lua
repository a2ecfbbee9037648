local cuda = require "cuda"
local support = require "spec.support"

local function shows(array, header, ...)
  assert.equal(table.concat({ header .. " on " .. support.device, ... }, "\n"), tostring(array))
end

describe("tostring", function()
  it("gives shape, dtype, device and aligned values", function()
    shows(cuda.array({ { 1, -20 }, { 100, 4 } }, "int8"), "array 2x2 int8", "  1  -20", "100    4")
    shows(cuda.array { true, false }, "array 2 bool", " true  false")
    shows(cuda.array(2.5), "array {} float64", "2.5")
    shows(cuda.zeros { 1 << 40, 0 }, "array 1099511627776x0 float64")
    shows(cuda.range(1, 4):reshape { 2, 1, 2 }, "array 2x1x2 int64", "1  2", "", "3  4")
    shows(cuda.jagged { { 1, 20 }, {}, { 3 } }, "jagged 3 rows, 3 int64", " 1  20", "(empty)", " 3")
  end)

  it("writes each dtype's values as they are", function()
    shows(cuda.array(-1, "uint64"), "array {} uint64", "18446744073709551615")
    for value, text in pairs { [0.1] = "0.1", [16777218] = "16777218", [-math.huge] = "-inf" } do
      shows(cuda.array(value, "float32"), "array {} float32", text)
    end
    shows(cuda.array { 0 / 0, -(0 / 0) }, "array 2 float64", "nan  nan")
  end)

  it("wraps long rows", function()
    local text = tostring(cuda.full(256, 7))
    assert.equal(256, select(2, text:gsub("7", "")))
    assert.is_nil(text:find(("[^\n]"):rep(101)))
  end)

  it("shows only the ends of a large array", function()
    local rows = cuda.range(1, 2002):reshape { 2, -1 }
    shows(rows, "array 2x1001 int64",
      "   1     2     3   ...   999  1000  1001", "1002  1003  1004   ...  2000  2001  2002")
    shows(rows[1]:reshape { -1, 1 }, "array 1001x1 int64",
      "   1", "   2", "   3", "...", " 999", "1000", "1001")
    shows(cuda.unflatten(rows[1], { 1, 0, 1000 }), "jagged 3 rows, 1001 int64",
      "   1", "(empty)", "   2     3     4   ...   999  1000  1001")
  end)

  support.it_on_delayed("fetches only what it shows", function()
    local delayed, large = require "cuda.delayed", cuda.alloc(64 << 20, "uint8")
    local before = delayed.submitted()
    assert.matches("...", tostring(large), 1, true)
    assert.equal(6, delayed.submitted() - before)
  end)
end)

describe("cuda.info", function()
  it("names the version, the libraries and every device", function()
    local text = cuda.info()
    for _, fragment in ipairs { cuda._VERSION, "BLAS", "new arrays go to: " .. support.device } do
      assert.matches(fragment, text, 1, true)
    end
    for _, device in ipairs(cuda.devices()) do
      assert.matches(device.name .. ": " .. device.model, text, 1, true)
    end
    assert.is_truthy(support.on_delayed or text:find "NVRTC.*cuBLAS" or text:find "CUDA Toolkit")
  end)

  it("works when the device that was asked for is missing", function()
    local output, status = support.child("print(cuda.info())", "LUA_CUDA_DEVICE=cuda:99")
    assert.equal(0, status)
    assert.matches("'cuda:99' is not available", output, 1, true)
  end)
end)

describe("cuda.set_print", function()
  it("sets digits and edges, and gives the settings before", function()
    local before = cuda.set_print { digits = 2, edge = 1 }
    finally(function() cuda.set_print(before) end)
    shows(cuda.range(1, 2000) / 3, "array 2000 float64", "   0.33      ...  6.7e+02")
    assert.same({ digits = 2, edge = 1 }, cuda.set_print(before))
    shows(cuda.array(0.125), "array {} float64", "0.125")
    support.raises("from 1 to 17", cuda.set_print, { digits = 0 })
  end)
end)

describe("the module's tables", function()
  it("print readably", function()
    assert.same({ "{ 2, 3 }", "{}" }, {
      tostring(cuda.ones { 2, 3 }.shape), tostring(cuda.array(1).shape),
    })
    assert.matches("^{\n  buffers = %d+\n.*\n  used = %d+\n}$", tostring(cuda.memory()))
    local counters = cuda.counters()
    counters.cycle, counters.long = counters, { ("é"):rep(99) }
    assert.matches("cycle = { ... }", tostring(counters), 1, true)
    assert.is_true(utf8.len(tostring(counters)) < 4000)
  end)
end)
