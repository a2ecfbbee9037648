-- Kinks, ties, complex numbers, linear algebra and transforms, as spec/oracle/gradients.py
-- recorded.
local cuda = require "cuda"

local function total(...)
  local sum = 0
  for _, y in ipairs { ... } do
    y = cuda.type(y) and y:reshape(-1) or cuda.full(1, y)
    sum = sum + ((y:real() - y:imag() / 2) * cuda.range(1, #y)):sum()
  end
  return sum
end

describe("a gradient is PyTorch's", function()
  for line in io.lines "spec/oracle/gradients.txt" do
    local source, point, expected = line:match "(.-)\t(.-)\t(.*)"
    local function value_of(text, x)
      local names = {
        x = x, cuda = cuda, linalg = cuda.linalg, fft = cuda.fft, math = math, select = select,
      }
      return assert(load("return " .. text, "=case", "t", names))()
    end
    it(("for %s at %s"):format(source, point:sub(1, 30)), function()
      local gradient = cuda.grad(function(x)
        return total(value_of(source, x))
      end)(cuda.array(value_of(point)))
      assert(cuda.allclose(gradient, cuda.array(value_of(expected)), { rtol = 1e-9, atol = 1e-11 }),
        tostring(gradient))
    end)
  end
end)
