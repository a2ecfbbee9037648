local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

local function by_line(report)
  local lines = {}
  for _, line in ipairs(report) do lines[line.where] = line end
  return lines
end

local function chunk(source) return assert(load("local cuda, x = ...\n" .. source, "=loop")) end

describe("cuda.profile", function()
  it("gives each line's costs, which add up to the counters', then the results", function()
    local x, report, first, second = cuda.random(1 << 16), nil, nil, nil
    local fn = chunk [[
      local y = x * 2
      y = (y + 1):cumsum()
      for _ = 1, 3 do x:max() end
      return nil, y]]
    local total = costs(function() report, first, second = cuda.profile(fn, cuda, x) end)
    assert.same({ nil, { 1 << 16 } }, { first, second.shape })
    local lines, bytes, launches = by_line(report), 0, 0
    assert.is_nil(lines["loop:2"]) -- it has merged into the next
    assert.same({ 0, 3 }, { lines["loop:3"].waits, lines["loop:4"].waits })
    for i, line in ipairs(report) do
      bytes, launches = bytes + line.bytes, launches + line.launches
      assert.is_true(line.seconds > 0 and line.seconds <= (report[i - 1] or line).seconds)
    end
    assert.same({ total.bytes, total.launches }, { bytes, launches })
    assert.matches("^ +ms +share +launches +bytes +waits +where\n.* loop:%d\n.*was the limit%.$",
      tostring(report))
  end)

  it("counts work that is left pending for the line that made it", function()
    local report = cuda.profile(chunk "return x + 1", cuda, cuda.zeros(1000):set(cuda.random(1000)))
    assert.same({ 1, "loop:2", 1, 16000 }, {
      #report, report[1].where, report[1].launches, report[1].bytes,
    })
  end)

  support.it_on_delayed("times each command once, however many there are", function()
    local report = cuda.profile(chunk [[
      for _ = 1, 700 do x:cumsum() end
      for _ = 1, 5 do x:cumsum() cuda.synchronize() end]], cuda, cuda.ones(8):cumsum())
    assert.same({ 700, 5 }, { report[1].seconds, report[2].seconds })
  end)

  it("ends with an error in the function, and does not nest", function()
    support.raises("on purpose", cuda.profile, error, "on purpose")
    support.raises("already", cuda.profile, cuda.profile, print)
    support.raises("graph", cuda.graph, function() cuda.profile(print) end)
    assert.equal(0, #cuda.profile(function() end))
  end)
end)
