local cuda = require "cuda"
local gradients = require "spec.support.gradients"
local scripts = require "spec.support.scripts"
local support = require "spec.support"

-- LUA_CUDA_SEEDS=100,200 tries those, in place of the usual few.
local first, last = (os.getenv "LUA_CUDA_SEEDS" or ""):match "(%d+),(%d+)"

describe("a random script under grad", function()
  it("sees the same values, and has the gradient that differences give, deferred or eager",
    function()
    local agreed, tried = 0, 0
    for seed = tonumber(first) or 1, tonumber(last) or 32 do
      local script = scripts.of_vector(seed, 25)
      local function objective(x) return gradients.summary(script(x)) end
      local x, direction = cuda.linspace(-1, 1, 50), cuda.linspace(1, 60, 50):sin()
      local function difference(step)
        return (objective(x + step * direction) - objective(x - step * direction)) / (2 * step)
      end
      local gradient, value = cuda.grad(objective)(x)
      assert.equal(objective(x), value, seed)
      local slope, fine, coarse = (gradient * direction):sum(), difference(1e-7), difference(1e-6)
      local bound = 1e-4 * (1 + math.abs(fine))
      -- Differences that disagree have met a jump. One NaN spreads through a product's gradient.
      if math.abs(fine - coarse) < bound and slope == slope then
        assert(math.abs(slope - fine) < bound, ("seed %d: %s, not %s"):format(seed, slope, fine))
        local _ <close> = support.mode "eager"
        assert(cuda.allclose(gradient, cuda.grad(objective)(x), { atol = 1e-6 * bound }), seed)
        agreed = agreed + 1
      end
      tried = tried + 1
    end
    assert(agreed > tried // 2, ("only %d of %d could be compared"):format(agreed, tried))
  end)
end)
