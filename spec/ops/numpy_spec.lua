local cuda = require "cuda"
local data = require "spec.support.data"
local model = require "spec.support.model"

local constants = { ["true"] = true, nan = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do list[#list + 1] = word end
  return list
end

local function value_of(word) return word ~= "false" and (constants[word] or tonumber(word)) end

-- spec/oracle/generate.py writes this file and describes its lines.
local function each_answer(visit)
  for line in io.lines "spec/oracle/numpy.txt" do
    local name, operands, dtype, values = line:match "^(%S+) (.*) : (%S+) (.*)$"
    visit(name, words(operands), dtype, model.map(words(values), value_of), line)
  end
end

describe("NumPy 2", function()
  it("gives the same dtypes and values", function()
    local inputs, checked = {}, 0
    each_answer(function(name, operands, dtype, expected, line)
      if name == "input" then
        inputs[dtype] = cuda.array(expected, dtype)
        return
      end
      local a, b = inputs[operands[1]], operands[2]
      local result
      if b then
        result = cuda[name](a, tonumber(b) or inputs[b]:slice(1, -1, { step = -1 }))
      else
        result = #expected == 1 and a[name](a, 1) or a[name](a)
      end
      assert.equal(dtype, result.dtype, line)
      data.same(expected, result, line, data.tolerance[dtype])
      checked = checked + 1
    end)
    assert.is_true(checked > 0)
  end)
end)
