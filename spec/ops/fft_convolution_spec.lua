local core = require "cuda.core"
local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

local fft = cuda.fft

local function assert_near(expected, actual, label)
  assert.same(expected.shape, actual.shape, label)
  local allowed = 30 * cuda.finfo(actual).eps * expected:abs():max()
  assert((expected - actual):abs():max() <= allowed, label)
end

-- Straight from the definition, along the last axis.
local function by_definition(a)
  local n = a.shape[a.ndim]
  local k = cuda.range(0, n - 1)
  return a:matmul(cuda.complex(0, k:expand_dims(2) * k % n * (-2 * math.pi / n)):exp())
end

describe("cuda.fft", function()
  data.seed_each(15)
  before_each(function() cuda.randomseed(15) end)

  it("follows the definition and comes back, at any length, layout and norm", function()
    for _, n in ipairs(data.plus_large({ 1, 2, 3, 9, 16, 17, 131 }, { 1024, 2003 })) do
      for _, layout in ipairs(data.layouts) do
        local dtype, norm = data.choose(support.floats),
          data.choose { "backward", "ortho", "forward" }
        local values, label = cuda.randn({ 3, n }, dtype), data.label(n, layout, dtype, norm)
        local a, options = data.zeros({ 3, n }, dtype, layout):set(values), { norm = norm, n = n }
        local expected = by_definition(a) / n ^ ({ backward = 0, ortho = 0.5, forward = 1 })[norm]
        local whole, half = fft.fft(a, options), fft.rfft(a, options)
        local kept = half:copy()
        assert_near(expected, whole, label)
        assert_near(expected:slice(1, n // 2 + 1, { axis = 2 }), half, label)
        assert_near(a, fft.ifft(whole, options), label)
        assert_near(a, fft.irfft(half, options), label)
        assert_near(a, fft.hfft(fft.ihfft(a, options), options), label)
        assert(half:eq(kept):all() and a:eq(values):all(), label .. ": an input changed")
      end
    end
  end)

  it("gives results that can be reshaped, and takes empty batches", function()
    assert.equal(12, #fft.fft(cuda.ones { 3, 4 }, { axis = 1 }):reshape(-1))
    assert.equal(1, fft.fftshift(cuda.array(1)):item())
    assert.same({ 0, 3 }, fft.rfft(cuda.ones { 0, 4 }).shape)
    assert.same({ 0, 2, 6 }, fft.irfftn(cuda.ones { 0, 2, 4 }, { axes = { 2, 3 } }).shape)
  end)

  it("transforms the last axes of a contiguous array with no copy", function()
    local z = cuda.ones({ 2, 4, 8 }, "complex64")
    assert.equal(1, costs(fft.fftn, z, { axes = { 3, 2 } }).launches)
    assert.equal(1, costs(fft.rfftn, cuda.ones { 2, 4, 8 }).launches)
  end)

  it("says what is wrong", function()
    support.raises("cannot transform 0 values along axis 1", fft.fft, cuda.ones(0))
    support.raises("cannot transform 0 values", fft.irfft, cuda.ones(1))
    support.raises("real numbers expected", fft.rfft, cuda.ones(2, "complex64"))
    support.raises("'norm': 'backward', 'ortho' or 'forward'", fft.fft, cuda.ones(2),
      { norm = "none" })
    support.raises("a length for each axis", fft.fftn, cuda.ones { 2, 2 },
      { s = { 2, 2 }, axes = 1 })
    support.raises("axis 1 is repeated", fft.fftn, cuda.ones { 2, 2 }, { axes = { 1, -2 } })
  end)

  it("works in a graph that has more plans than the device keeps", function()
    local a, results = cuda.zeros { 2, 40 }, {}
    local graph = cuda.graph(function()
      for n = 2, 21 do results[n] = fft.irfftn(fft.rfftn(a, { s = { 2, n } }), { s = { 2, n } }) end
    end)
    cuda.trim()
    for _ = 1, 2 do
      a:set(cuda.randn { 2, 40 })
      graph()
      for n, result in pairs(results) do assert_near(a:slice(1, n, { axis = 2 }), result) end
    end
  end)

  support.it_on_delayed("keeps the latest 16 plans, until a trim", function()
    local plans = require("cuda.delayed").plans
    cuda.trim()
    local _, before = plans()
    for n = 3, 40 do
      fft.fft(cuda.ones(2))
      fft.fft(cuda.ones(n))
    end
    assert.same({ 16, before + 39 }, { plans() })
    cuda.trim()
    assert.equal(0, (plans()))
  end)
end)

describe("convolution", function()
  before_each(function() cuda.randomseed(15) end)

  -- The valid part of a correlation, as sums over windows.
  local function by_windows(a, kernel)
    local axes = {}
    for d, taps in ipairs(kernel.shape) do a, axes[d] = a:windows(taps, d), -d end
    return (a * kernel:conj()):sum { axis = axes }
  end

  local function margins(kernel)
    local widths = kernel.shape
    for d, taps in ipairs(widths) do widths[d] = taps - 1 end
    return widths
  end

  it("agrees with sums over windows, for few taps and for many", function()
    for _, dtype in ipairs { "int64", "float32", "float64", "complex128" } do
      for _, shapes in ipairs {
        { { 1 }, { 1 } }, { { 4099 }, { 9 } }, { { 700 }, { 601 } }, { { 19, 35 }, { 7, 7 } },
        { { 1, 30 }, { 1, 17 } }, { { 30, 1 }, { 17, 1 } }, { { 20, 2 }, { 1, 9 } },
        { { 6, 9, 3 }, { 2, 4, 1 } },
        { { 30, 27 }, { 24, 23 } }, { { 3, 9, 5 }, { 2, 10, 3 } }, { { 5, 1, 11 }, { 2, 1, 3 } },
      } do
        local function draw(shape)
          return dtype == "int64" and cuda.randint(-1 << 40, 1 << 40, shape)
            or cuda.randn(shape, dtype)
        end
        local a, kernel, label = draw(shapes[1]), draw(shapes[2]),
          data.label(dtype, table.unpack(shapes))
        local expected, got = by_windows(a:border(margins(kernel)), kernel), a:correlate(kernel)
        assert.equal(dtype, got.dtype)
        if dtype == "int64" then
          assert(expected:eq(got):all(), label)
        else
          assert_near(expected, got, label)
          assert_near(expected, kernel:conj():flip():convolve(a), label)
        end
      end
    end
  end)

  it("keeps the same part of the result by transforms as tap by tap", function()
    local a, kernel = cuda.randint(-9, 9, { 30, 26 }), cuda.randint(-9, 9, { 24, 23 })
    for _, mode in ipairs { "same", "valid" } do
      local options = { mode = mode }
      assert_near(a:convolve(kernel, options), (a * 1.0):convolve(kernel, options), mode)
      assert_near(kernel:convolve(a, options), (kernel * 1.0):convolve(a, options), mode)
    end
  end)

  it("goes tap by tap in one pass up to 512 taps, whichever operand is shorter", function()
    local long, short = cuda.ones(5000), cuda.ones(512)
    assert.equal(1, costs(cuda.correlate, long, short).launches)
    long[1] = 0 / 0
    assert.equal(512, short:convolve(long):isnan():sum())
    assert.equal(1, costs(cuda.correlate, long, long, { method = "direct" }).launches)
  end)

  it("has errors that depend only on the values that a result covers", function()
    for _, dtype in ipairs { "float32", "float64", "complex64" } do
      local a, kernel = cuda.ones(2000, dtype), cuda.ones(513, dtype)
      local function distant(values)
        return values:convolve(kernel):slice(514, 2000)
      end
      assert.is_true(distant(a * 1e33):allclose(513e33))
      for _, first in ipairs { 1e12, 1e38, math.huge, 0 / 0 } do
        a[1] = first
        assert.is_true(distant(a):eq(513):all(), data.label(dtype, first))
      end
      assert.equal(513, a:convolve(kernel):isnan():sum())
    end
    local picture, kernel = cuda.randint(1, 9, { 90, 200 }), cuda.randint(-9, 9, { 24, 23 })
    picture:slice(40):slice(70, 130, { axis = 2 }):fill(0)
    for _, mode in ipairs { "full", "same", "valid" } do
      local options = { mode = mode }
      local exact, terms =
        picture:convolve(kernel, options), picture:convolve(kernel:abs(), options)
      local got = picture:astype("float32"):convolve(kernel:astype "float32", options)
      assert.is_true((got - exact):abs():le(terms * 1e-5):all(), mode)
    end
  end)

  it("does not transform values so small that they would lose digits", function()
    local a, kernel = cuda.randint(1, 9, 2000), cuda.randint(1, 9, 600)
    local got = (a:astype "float32" * 2.0 ^ -149):convolve(kernel:astype "float32" * 2.0 ^ 100)
    assert.is_true((got * 2.0 ^ 49):eq(a:convolve(kernel)):all())
  end)

  it("gives 0 where a result covers only zeros, without going through the taps", function()
    local a, wanted = cuda.zeros(9000):put({ 1, 9000 }, 1), nil
    local correlate = core.correlate
    finally(function() core.correlate = correlate end)
    function core.correlate(...)
      wanted = select(5, ...):sum()
      return correlate(...)
    end
    assert.equal(1200, a:convolve(cuda.ones(600)):count_nonzero())
    assert.equal(0, wanted)
  end)

  it("goes by transforms where those are accurate, and everywhere when asked", function()
    local a, kernel = cuda.random(5000), cuda.random(600)
    local options = { mode = "valid", method = "fft" }
    local transformed = a:convolve(kernel, options):tobytes()
    assert.equal(transformed, a:convolve(kernel, { mode = "valid" }):tobytes())
    assert.not_equal(transformed,
      a:convolve(kernel, { mode = "valid", method = "direct" }):tobytes())
    a[1] = 0 / 0
    assert.is_true(a:convolve(kernel:slice(1, 3), options):isnan():all())
    support.raises("would round integers", cuda.convolve, cuda.range(1, 3), cuda.range(1, 2),
      options)
  end)

  it("spreads a NaN among the taps only to where it meets a value", function()
    data.same({ 0 / 0, 0 / 0, 0 / 0, 3 }, cuda.array({ 0 / 0, 1 }):convolve(cuda.array { 1, 2, 3 }))
  end)

  it("works in a graph", function()
    local a, few, many = cuda.zeros(600), nil, nil
    local graph = cuda.graph(function() few, many = a:convolve(a:slice(1, 3)), a:convolve(a) end)
    a:fill(1)
    graph()
    assert.same({ 3, 600 }, { few:max(), many:round():max() })
  end)

  it("says what is wrong", function()
    local row, column = cuda.ones { 1, 3 }, cuda.ones { 3, 1 }
    support.raises("1x3 and 3x1 has to cover", cuda.convolve, row, column, { mode = "valid" })
    support.raises("2 dimensions expected, got 1", cuda.convolve, row, row[1])
    support.raises("1 to 3 dimensions", cuda.convolve, cuda.array(1), cuda.array(1))
    support.raises("is empty", cuda.correlate, cuda.ones(2), cuda.ones(0))
    support.raises("'mode': 'full', 'same' or 'valid'", cuda.convolve, row, row, { mode = "wrap" })
  end)
end)
