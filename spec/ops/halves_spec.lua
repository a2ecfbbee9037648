local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local support = require "spec.support"

local FORMATS = { float16 = { digits = 10, bias = 15 }, bfloat16 = { digits = 7, bias = 127 } }

local function value_of(bits, format)
  local exponent, fraction = (bits & 0x7fff) >> format.digits, bits % (1 << format.digits)
  local size = exponent == 2 * format.bias + 1 and (fraction == 0 and math.huge or 0 / 0)
    or (math.min(exponent, 1) + fraction / 2 ^ format.digits)
      * 2 ^ (math.max(exponent, 1) - format.bias)
  return bits >= 0x8000 and -size or size
end

for dtype, format in pairs(FORMATS) do
  describe(dtype, function()
    data.seed_each(31)
    local infinity = 2 * format.bias + 1 << format.digits

    it("has the right value for every bit pattern", function()
      local all = cuda.range(0, 0xffff, 1, "uint16"):reinterpret(dtype)
      local expected = lists.of(0x10000, function(i) return value_of(i - 1, format) end)
      data.same(expected, all, "read")
      data.same(expected, all:astype "float64", "widened")
      data.same(expected, cuda.array(expected, dtype), "uploaded")
      data.same(expected, all:astype("float32"):astype(dtype), "narrowed")
    end)

    it("rounds to the nearest, ties to even, and from float64 only once", function()
      local given, expected = {}, {}
      for low = 0, infinity - 2, 7 do
        local tie = (value_of(low, format) + value_of(low + 1, format)) / 2
        table.move({ tie * (1 - 2 ^ -40), tie, tie * (1 + 2 ^ -40) }, 1, 3, #given + 1, given)
        table.move({ low, low + low % 2, low + 1 }, 1, 3, #expected + 1, expected)
      end
      data.same(expected, cuda.array(given, dtype):reinterpret "uint16", "uploaded")
      data.same(expected, cuda.array(given):astype(dtype):reinterpret "uint16", "cast")
      assert.same({ math.huge, -math.huge }, cuda.array({ 1e39, -1e39 }):astype(dtype):totable())
    end)

    it("computes in float32 and rounds each operation, in any layout", function()
      for _, size in ipairs(data.sizes) do
        local layout = data.choose(data.flat_layouts)
        local a = data.zeros({ size }, dtype, layout):set(cuda.randn(size, dtype))
        local b, out = cuda.randn(size, dtype), cuda.alloc(size, dtype)
        local x, y = a:astype "float32", b:astype "float32"
        local sum = (x + y):astype(dtype)
        data.same(sum:totable(), a:add(b, out), data.label(size, layout))
        data.same((sum:astype "float32" * y):astype(dtype):totable(), (a + b) * b, layout)
        data.same(x:softmax():astype(dtype):totable(), a:softmax(), layout)
      end
    end)

    it("does not round a sum that it gives to Lua, nor its running total", function()
      local ones = cuda.ones(70001, dtype)
      assert.same({ 70001, 1 }, { ones:sum(), ones:mean() })
      assert.same({ dtype, 4096 }, { ones:sum({}).dtype, ones:cumsum()[4096] })
      assert.equal(4096, cuda.unflatten(ones, { 4096, 65905 }):sum(2)[1])
      assert.equal(4096, cuda.zeros(1, dtype):put(cuda.ones(4096, "int8"), 1, "add")[1])
    end)

    it("draws uniform numbers that stay below 1", function()
      local drawn = cuda.random(50000, dtype)
      assert.is_true(drawn:min() >= 0 and drawn:max() < 1)
      assert.near(0.5, drawn:mean(), 0.01)
    end)

    it("sorts, prints and makes jagged rows", function()
      local j = cuda.jagged({ { 0.5, -2, 0 / 0, -0.25 }, {}, { 3 } }, dtype)
      data.same({ -2, -0.25, 0.5, 0 / 0, 3 }, j:sort().values)
      assert.matches("\n%-inf +nan$", tostring(cuda.array({ -1 / 0, 0 / 0 }, dtype)))
      assert.matches(dtype .. " on [%w:]+\n0.1 +3$", tostring(cuda.array({ 0.1, 3 }, dtype)))
    end)

    it("prints enough digits to be read back", function()
      for first = 0, infinity, 4099 do
        local a =
          cuda.range(first, math.min(first + 999, infinity - 1), 3, "uint16"):reinterpret(dtype)
        local shown = {}
        for word in tostring(a):match("\n.*"):gmatch "%S+" do
          shown[#shown + 1] = tonumber(word)
        end
        data.same(a:totable(), cuda.array(shown, dtype))
      end
    end)

    support.it_on_gpu("reaches a user's kernel", function()
      local header, name = table.unpack(
        dtype == "float16" and { "cuda_fp16.h", "__half" } or { "cuda_bf16.h", "__nv_bfloat16" }
      )
      local source = "#include <%s>\n__global__ void twice(%s *a) { a[1] = a[0] + a[0]; }"
      local twice, a = cuda.kernel(source:format(header, name)), cuda.array({ 1.5, 0 }, dtype)
      twice:launch({ grid = 1, block = 1 }, a)
      assert.same({ 1.5, 3 }, a:totable())
      support.raises(dtype, twice.launch, twice, 1, cuda.zeros(2, "int16"))
    end)
  end)
end
