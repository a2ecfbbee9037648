local cuda = require "cuda"
local support = require "spec.support"

local function value(re, im) return { re = re, im = im } end

for dtype, part in pairs { complex64 = "float32", complex128 = "float64" } do
  describe(dtype, function()
    local function pair() return cuda.array({ value(1, -2), 3 }, dtype) end

    it("crosses as tables with re and im", function()
      local z = pair()
      assert.same({ value(1, -2), value(3, 0) }, z:totable())
      z[2] = { im = 4 }
      assert.same({ value(0, 4), value(1, 2), value(0.5, 1) }, { z[2], z:sum(), z:mean() })
      assert.same(value(7, 8), z:fill(value(7, 8)):slice(2):item())
      assert.equal("complex128", cuda.array({ 1, value(1, 1) }).dtype)
      support.raises("{ re = number, im = number }", z.fill, z, { re = "1" })
    end)

    it("has its parts as views", function()
      local z = pair()
      z:imag():fill(5)
      assert.same({ part, { value(1, 5), value(3, 5) } }, { z:real().dtype, z:totable() })
      assert.same({ 1, 5, 3, 5 }, z:reinterpret(part):totable())
    end)

    it("reads its operands before it writes one of them", function()
      local z = pair()
      assert.same({ value(-3, -4), value(9, 0) }, z:mul(z, z):totable())
      z = pair()
      assert.same({ value(4, -2), value(4, -2) }, z:put({ 2, 1 }, z, "add"):totable())
    end)

    it("makes jagged rows", function()
      local j = cuda.jagged({ { value(0, 1), 2 }, {}, { value(1, 1) } }, dtype)
      assert.same({ { value(-1, 0), value(4, 0) }, {}, { value(0, 2) } }, (j * j):totable())
      assert.same({ value(2, 1), value(0, 0), value(1, 1) }, j:sum(2):totable())
      assert.same({ value(0, 2), value(1, 0), value(1, 1) }, j:prod(2):totable())
      assert.same({ value(1, 1), value(9, 0) }, j:pad(9)[3]:totable())
    end)

    it("has no order, and does not turn real unasked", function()
      local z, real = pair(), cuda.zeros(2)
      for name in ("sort argsort min argmax median softmax floor"):gmatch "%S+" do
        support.raises("complex", z[name], z)
      end
      support.raises("complex", z.lt, z, z)
      support.raises("complex", z.astype, z, part)
      support.raises("complex", real.set, real, z)
      support.raises("complex", z.add, z, 1, real)
      assert.same({ 0, 0 }, real:totable())
    end)

    it("has a sign however large it is", function()
      local most = cuda.finfo(dtype).max
      local signs = cuda.array({ value(0.75 * most, -most), value(math.huge, 1), 0 }, dtype):sign()
      assert.is_true(signs:allclose(cuda.array { value(0.6, -0.8), 1, 0 }))
    end)

    it("prints", function() assert.matches("\n1%-2i +3%+0i$", tostring(pair())) end)

    it("works in a graph", function()
      local z = pair()
      local turn = cuda.graph(function() return z:mul(value(0, 1), z):abs():sum {} end)
      turn()
      assert.near(3 + math.sqrt(5), turn():item(), 1e-5)
      assert.same({ value(-1, 2), value(-3, 0) }, z:totable())
    end)

    support.it_on_gpu("reaches a user's kernel", function()
      local source = "#include <cuComplex.h>\n__global__ void copy(%s *z) { z[1] = z[0]; }"
      local z = pair()
      cuda.kernel(source:format(part == "float32" and "cuFloatComplex" or "cuDoubleComplex"))
        :launch({ grid = 1, block = 1 }, z)
      assert.same(value(1, -2), z[2])
    end)
  end)
end

describe("complex arithmetic that recurs", function()
  it("gives the bits that it gives into `out`, and makes no userdata on the way", function()
    local odd = cuda.array({ 0, -0.0, 1.5, -math.huge, 3e38 }, "float32")
    local z, w = cuda.complex(odd, odd:flip()), cuda.complex(odd:reshape { 5, 1 }, -2)
    local function bits(a)
      a = a:reinterpret "float32"
      return a:isnan():where(7, a):tobytes()
    end
    local function choose(a, b, out) return cuda.where(odd:gt(0), a, b, out) end
    for _, fn in ipairs { cuda.add, cuda.sub, cuda.mul, choose } do
      for _, pair in ipairs { { z, w }, { z, odd }, { odd, w }, { 2, z }, { w, -0.5 },
        { z, { im = 0.1 } }, { { re = 3, im = -1e-3 }, w } } do
        for _ = 1, 3 do
          local result = fn(pair[1], pair[2])
          assert.equal(bits(fn(pair[1], pair[2], result:alloc_like())), bits(result))
        end
      end
    end
    assert.equal(bits(z:abs(odd:alloc_like())), bits(z:abs()))

    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    local c = { re = 2, im = 1 }
    local function bytes_for(count)
      local before = collectgarbage "count"
      for _ = 1, count do local _ = z * w + c end
      return (collectgarbage "count" - before) * 1024
    end
    bytes_for(3)
    assert.is_true(bytes_for(100) < 200 * 100)
  end)
end)
