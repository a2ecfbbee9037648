-- Results that fit their dtype are right, whatever would overflow or be rounded on the way.
local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

local A, L = cuda.array, cuda.linalg
local SIZES =
  { float32 = { 1e-42, 1e-30, 1e30, 3e38 }, float64 = { 1e-318, 1e-200, 1e200, 1.7e308 } }

-- Short lines, long ones and columns each have their own code on each device.
local function each_layout(values, dtype, visit)
  for _, times in ipairs { 1, 40, data.large and 300000 or 6000 } do
    local line = A(values, dtype):tile(times)
    visit(line, nil, times)
    visit(cuda.stack { line, line }, 2, times)
    visit(cuda.stack({ line, line, line }, 2), 1, times)
    visit(cuda.unflatten(line:tile(2), { #line, #line }), 2, times)
    visit(cuda.unflatten(cuda.stack({ line, line }, 2), { #line }), 2, times)
  end
end

local function assert_all(expected, got, label, tolerance)
  for _, value in ipairs(type(got) == "number" and { got } or data.flat(got)) do
    local is_near = math.abs(value - expected) <= (tolerance or 1e-6) * math.abs(expected)
    assert(value == expected or is_near, ("%s: %.17g, not %.17g"):format(label, value, expected))
  end
end

for _, mode in ipairs(support.on_gpu and { "eager", "interpreted", "compiled" } or { "eager" }) do
  local function it_so(name, body)
    it(("%s (%s)"):format(name, mode), function()
      local _ <close> = support.mode(mode)
      body()
    end)
  end

  describe("at the ends of the range", function()
    it_so("a sum or a mean is right", function()
      local most = 2.0 ^ 1023
      each_layout({ most, most, -most, -most }, "float64", function(a, axis)
        assert_all(0, a:sum(axis), "sum")
        assert_all(most, a:abs():mean(axis), "mean", 0)
        assert_all(math.huge, a:abs():sum(axis), "overflow")
      end)
      assert.equal(1e-320, A({ 1e308, 1e308, -1e308, -1e308, 1e-320 }):sum())
      local running = A({ -most, most, most, -most }):tile(3000):cumsum()
      assert.is_true(running:eq(A({ -most, 0, most, 0 }):tile(3000)):all())
      data.same({ math.huge, 0 / 0 }, A({ { math.huge, -most }, { math.huge, -math.huge } }):sum(2))
    end)

    it_so("a deviation or a norm is right", function()
      for dtype, sizes in pairs(SIZES) do
        for _, size in ipairs(sizes) do
          size = A(size, dtype):item()
          each_layout({ size, -size }, dtype, function(a, axis, times)
            assert_all(size, a:std(axis), data.label("std", dtype, size))
            assert_all(0, a:abs():var(axis), data.label("var", dtype, size))
            local norm = A(size * math.sqrt(2 * times), dtype):item()
            if cuda.type(a) == "array" then
              assert_all(norm, L.vector_norm(a, axis), data.label("norm", dtype, size), 1e-3)
            end
          end)
        end
      end
    end)

    it_so("a product is right, in any order", function()
      for dtype, large in pairs { float32 = 2.0 ^ 120, float64 = 2.0 ^ 1000 } do
        each_layout({ large, large, 1 / large, 1 / large }, dtype, function(a, axis)
          assert_all(1, a:prod(axis), dtype, 0)
          assert_all(1, a:sort(axis):prod(axis), dtype, 0)
        end)
        local running = A({ large, large, 1 / large, 1 / large }, dtype):tile(3000):cumprod()
        assert.is_true(running:eq(A({ large, math.huge, large, 1 }, dtype):tile(3000)):all())
      end
    end)
  end)
end

describe("at the ends of the range", function()
  it("a variance, or a norm of any kind, is right", function()
    assert_all(1e308, A({ 1e154, -1e154 }):var(), "var")
    assert_all(1.7e308 * math.sqrt(8 / 9), A({ 1.7e308, -1.7e308, 1.7e308 }):std(), "far apart")
    assert_all(5e200, A({ { re = 3e200, im = 4e200 }, { re = -3e200, im = -4e200 } }):std(),
      "complex")
    for _, size in ipairs { 1e-200, 1e200 } do
      local m = A { { 3, 4, 5 } } * size
      assert_all(6 * size, L.vector_norm(m, { ord = 3 }), "3")
      assert_all(size / math.sqrt(1 / 9 + 1 / 16 + 1 / 25), L.vector_norm(m, { ord = -2 }), "-2")
      assert_all(math.sqrt(50) * size, L.matrix_norm(m), "fro")
      assert_all(10 * size, L.vector_norm(cuda.complex(m, m)), "complex")
      assert_all(math.max(size, 1), L.vector_norm(A({ 1, size, 0 }):border(40)), "mixed")
    end
  end)

  it("a product or a power of complex numbers is right", function()
    for dtype, large in pairs { complex64 = 2.0 ^ 120, complex128 = 2.0 ^ 1000 } do
      local z = A({ { im = large }, 1 / large, { im = large }, 1 / large, 3 }, dtype)
      assert.same({ re = -3, im = 0 }, z:prod())
      z = z:take { 1, 3, 2, 4, 5 }
      assert.same({ re = -3, im = 0 }, z:cumprod()[5])
      assert.same({ re = -1, im = 0 }, cuda.unflatten(z, { 4, 1 }):prod(2)[1])
    end
    assert.same({ re = 0, im = 0 }, (A { { re = 1e200, im = 1e200 } } ^ -2)[1])
    assert.same({ re = 0, im = -2.0 ^ -1041 }, (A { { re = 2.0 ^ 520, im = 2.0 ^ 520 } } ^ -2)[1])
  end)

  it("a rank, an inverse or a solution is right", function()
    for dtype, size in pairs { float32 = 2.0 ^ 127, float64 = 2.0 ^ 1023 } do
      local a = A({ { 1.5, 1.5 }, { -1.5, 1.5 } }, dtype) * size
      local b = A({ 1.5, 0 }, dtype) * size
      assert.equal(2, L.matrix_rank(a):item())
      assert_all(0.5, L.solve(a, b), "solve")
      assert_all(0.5, L.lstsq(a, b), "lstsq")
      assert_all(1 / 3, L.inv(a):abs() * size, "inv", 1e-5)
      assert_all(1 / 3, L.pinv(a):abs() * size, "pinv", 1e-5)
    end
  end)

  it("logsumexp keeps what is small beside the greatest", function()
    assert_all(2.0611536e-9, A({ 0, -20 }, "float32"):logsumexp(), "float32")
    assert_all(math.exp(-200), A({ -200, 0 }):logsumexp(), "float64", 1e-14)
    assert_all(math.log(3) + 1, cuda.ones(3):logsumexp(), "ties", 1e-15)
    data.same({ math.huge, -math.huge, 0 / 0 },
      A({ { 1, math.huge }, { -math.huge, -math.huge }, { 0 / 0, 1 } }):logsumexp(2))
  end)
end)

describe("a wider out", function()
  it("gets a result that has not been rounded to the operands' dtype", function()
    local h, out = cuda.ones(257, "bfloat16"), cuda.zeros({}, "float32")
    local square = cuda.ones({ 257, 257 }, "bfloat16")
    assert.equal(257, h:matmul(h, out):item())
    assert.equal(257, square:matmul(square, cuda.zeros({ 257, 257 }, "float32")):min())
    assert.equal(257, h:sum({ out = out }):item())
    assert.equal(257 * 257, square:sum({ axis = { 1, 2 }, out = out }):item())
    assert.equal(257, cuda.add(h[1] * 256, h:slice(1, 1), cuda.zeros(1, "float32")):item())
    local third, wide = A({ 0, 0, 1 }, "float32"), cuda.zeros {}
    assert.equal(1 / 3, third:mean({ out = wide }):item())
    assert_all(2 / 9, third:var { out = wide }, "var", 1e-15)
    assert_all(1 / math.sqrt(2), A(2, "float32"):rsqrt(wide), "rsqrt", 1e-15)
    local large = A(2.0 ^ 100, "complex64")
    assert.equal(2.0 ^ 200, large:mul(large, cuda.zeros({}, "complex128")):item().re)
  end)

  it("gets one that has not wrapped", function()
    local a = A({ 100 }, "int8")
    for _, dtype in ipairs { "int16", "uint32", "int64", "float32", "complex64" } do
      local out = cuda.zeros(1, dtype)
      assert.is_true(a:mul(a, out):eq(10000):all(), dtype)
      assert.is_true(a:square(out):eq(10000):all(), dtype)
      assert.is_true(a:matmul(a:reshape { 1, 1 }, out):eq(10000):all(), dtype)
    end
    local large, float = A { 1 << 40, 1 << 40 }, cuda.zeros {}
    assert.equal(2.0 ^ 80, large:square(cuda.zeros(2))[1])
    assert.equal(2.0 ^ 81, large:matmul(large, float):item())
    assert.equal(2.0 ^ 80, large:prod({ out = float }):item())
    assert.equal(2.0 ^ 80, large:expand_dims(1):prod({ axis = { 1, 2 }, out = float }):item())
    for _, dtype in ipairs { "float64", "complex128" } do
      assert.is_true(A({ (1 << 60) + 1 }):sub(1 << 60, cuda.zeros(1, dtype)):eq(1):all(), dtype)
    end
    local bytes, out = A({ 1 }, "uint8"), cuda.zeros(1, "int32")
    assert.equal(-1, bytes:sub(bytes * 2, out)[1])
    assert.equal(1 << 24, bytes:shl(24, out)[1])
    assert.equal(254, bytes:bnot(out)[1])
    assert.equal(128, A({ -128 }, "int8"):abs(out)[1])
    local j = cuda.jagged({ { { 100 } } }, "int8")
    assert.same({ { 10000 } }, j:matmul(a, cuda.jagged { { 0 } }):totable())
  end)
end)

describe("a large integer", function()
  it("is rounded to a narrow float once", function()
    for dtype, digits in pairs { bfloat16 = 8, float32 = 24 } do
      local n, rounded = (1 << 60) + (1 << 60 - digits) + 1, 2.0 ^ 60 + 2.0 ^ (61 - digits)
      for i, a in ipairs {
        A({ n }):astype(dtype), A({ n }, "uint64"):astype(dtype), -A({ -n }):astype(dtype),
          A({ n }, dtype),
        cuda.full(1, n, dtype), cuda.range(n, n, 1, dtype), cuda.zeros(1, dtype):set { n },
        cuda.jagged({ { n } }, dtype).values,
      } do
        assert.equal(rounded, a[1], data.label(dtype, i))
      end
    end
    assert.equal(2.0 ^ 60 + 2.0 ^ 37, A({ (1 << 60) + (1 << 36) + 1 }, "complex64")[1].re)
  end)

  it("keeps its last bits in a variance, and in allclose", function()
    local large = 1 << 60
    assert.equal(1, A({ large + 1, large + 3 }):var())
    assert.equal(1, A({ -1, -3 }, "uint64"):std())
    assert.equal(1, A({ -large - 1, -large - 3 }):var())
    assert.is_false(cuda.allclose(A { large + 1 }, large, { rtol = 0 }))
    assert.is_true(cuda.allclose(A { large + 1 }, large, { rtol = 0, atol = 1 }))
  end)
end)

describe("searchsorted", function()
  it("counts as exact comparisons do, for every pair of dtypes", function()
    local numbers = cuda.concat {
      A { -math.huge, -1e300, -129.5, -1, -0.5, 0, 0.1, 1, 2.5, 255, 257, 1e10, 2.0 ^ 63, 1e300 },
      A { 2.0 ^ 53, 2.0 ^ 64, math.huge },
    }
    local function samples(dtype)
      local odd = A { (1 << 53) + 1, (1 << 24) + 1, math.maxinteger, math.mininteger }
      return cuda.concat { numbers:astype(dtype), odd:astype(dtype) }
    end
    local dtypes = { "float16", "bfloat16", table.unpack(support.dtypes) }
    for _, own in ipairs(dtypes) do
      local sorted = samples(own):sort { descending = true }:flip()
      for _, other in ipairs(dtypes) do
        local values = samples(other)
        for side, compare in pairs { left = cuda.lt, right = cuda.le } do
          local expected = compare(sorted, values:expand_dims(2)):sum(2) + 1
          data.same(expected:totable(), sorted:searchsorted(values, { side = side }),
            data.label(own, other, side))
        end
      end
      assert.equal(#sorted + 1, sorted:searchsorted(0 / 0))
    end
    assert.equal(1, A({ (1 << 53) + 1 }):searchsorted(2.0 ^ 53, { side = "right" }))
  end)
end)
