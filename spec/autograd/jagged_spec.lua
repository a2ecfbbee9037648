local cuda = require "cuda"
local gradients = require "spec.support.gradients"

-- Each is written for one dense row, with `axis` 1, and for all rows at once, with `axis` 2. `s`
-- has
-- a value for each row.
local FORMULAS = {
  sum = function(x, s, axis) return (x * s):sin():sum(axis) end,
  mean = function(x, s, axis) return (x - x:mean { axis = axis, keep = true }) * s end,
  max = function(x, _, axis) return x:max(axis) + x:min(axis) * 2 end,
  prod = function(x, _, axis) return (1 + x / 1000):prod(axis) end,
  var = function(x, s, axis) return (x * s):var(axis) + x:std(axis) end,
  softmax = function(x, s, axis) return (x * s):softmax(axis) * x end,
  logsumexp = function(x, s, axis) return (x / (s + 2)):logsumexp(axis) end,
  scans = function(x, _, axis) return x:cumsum(axis):tanh() + (1 + x / 1000):cumprod(axis) end,
  sort = function(x, _, axis) return x:sort(axis) * x:flip(axis) end,
  median = function(x, _, axis) return x:median(axis) end,
}

local LENGTHS = { 0, 3, 0, 0, 70001, 1, 17, 0 }

describe("a jagged gradient equals that of a loop over dense rows", function()
  for name, formula in pairs(FORMULAS) do
    it("for " .. name .. ", with empty rows and a giant one", function()
      for _, inner in ipairs { {}, { 2 } } do
        cuda.randomseed(1)
        local j = cuda.unflatten(cuda.randn { 70022, table.unpack(inner) }, LENGTHS)
        local point = { j = j, s = cuda.random { #j, table.unpack(inner) } }
        local function total(y)
          return cuda.where(y:isfinite(), y, 0):atan():sum()
        end
        local together = cuda.grad(function(p) return total(formula(p.j, p.s, 2)) end)(point)
        local by_rows = cuda.grad(function(p)
          local sum = 0
          for r, length in ipairs(LENGTHS) do
            sum = sum + (length > 0 and total(formula(p.j[r], p.s[r], 1)) or 0)
          end
          return sum
        end)(point)
        assert.same(LENGTHS, together.j:lengths():totable())
        assert.is_true(together.j:abs():max() > 0)
        gradients.map(function(a, b)
          assert.is_true(cuda.allclose(a, b, { rtol = 1e-7, atol = 1e-10 }))
        end, together, by_rows)
      end
    end)
  end
end)
