-- Numbers that are integers on some paths through a kernel, and floats on others.
local cuda = require "cuda"
local translate = require "cuda.compiler.translate"

local function kernel(body, a, o)
  return assert(load("local a, o = ... return function(i) " .. body .. " end"))(a, o)
end

describe("a number of either type in a kernel", function()
  for float, big in pairs { float64 = (1 << 53) + 1, float32 = (1 << 24) + 1 } do
    it("has the plain loop's value, in " .. float, function()
      for _, body in ipairs {
        "local b = math.huge; if a[i] < b then b = a[i] end; o[i] = b",
        "o[i] = math.min(a[i], math.huge)", "o[i] = math.max(-math.huge, 0.5, a[i]) * 2 // 1",
        "o[i] = i > 0 and a[i] or 0.5", "o[i] = a[i + 1] or 2.0",
        "o[i] = math.modf(2 ^ 60) + a[i]", "o[i] = math.modf(a[i] or 0.5)",
        "o[i] = math.floor(a[i] or 0.5)", "o[i] = math.abs(-(a[i] or 0.5)) % 10",
        "o[i] = (a[i] or 0.5) & 3", "o[i] = math.tointeger(a[i] or 0.5)",
        "o[i] = (a[i] or 0.5) == a[i] - 1 and 1 or 0",
        "local x = i > 0 and 4097 or 0.5; o[i] = x * x * x * x * x",
        "local x = i > 0 and 0 or 0.5; o[i] = 1 / -x > 0 and 1 / (x * -1) > 0 and 1 or 0",
        "o[i] = (i > 0 and math.maxinteger or 0.5) + 1",
        "local s = 0; for k = 1, 3 do s = s + (a[k] or 0.5) end; o[i] = s",
        "for k = a[i] or 0.5, a[i] + 2 do o[i] = o[i] + k % 7 end",
        "for k = a[i] - 2, math.min(a[i], math.huge) do o[i] = k end",
      } do
        local list, expected = { big, 3, big + 2 }, { 0, 0, 0 }
        local out = cuda.zeros(3, "int64")
        for i = 1, 3 do kernel(body, list, expected)(i) end
        cuda.parallel_for(3, kernel(body, cuda.array(list), out), { float = float })
        assert.same(expected, out:totable(), body)
      end
    end)
  end

  it("is rounded once on its way into an array of floats", function()
    for _, case in ipairs {
      { "float64", "float32", (1 << 24) + 1, 2 ^ 24 + 1 },
      { "float32", "float64", (1 << 60) + (1 << 36) + 1, 2 ^ 60 + 2 ^ 37 },
      { "bfloat16", "float64", -(1 << 60) - (1 << 52) - 1, -2 ^ 60 - 2 ^ 53 },
    } do
      local dtype, float, integer, rounded = table.unpack(case)
      local out = cuda.zeros(5, dtype)
      cuda.parallel_for(1, function(i)
        local either = i > 0 and integer or 0.5
        out[1], out[2], out[3] = integer, either, i < 0 and integer or 0.5
        cuda.atomic_add(out, 4, integer)
        cuda.atomic_add(out, 5, either)
      end, { float = float })
      assert.same({ rounded, rounded, 0.5, rounded, rounded }, out:totable(), dtype)
    end
  end)

  it("costs no more than a float where a float serves", function()
    local a, o = cuda.zeros(3, "float32"), cuda.zeros(3, "float32")
    for _, body in ipairs {
      "local s = 0Z; for k = 1, #a do s = s + a[k] end; o[i] = s",
      "local s = 0Z; for k = 1, #a do if a[k] > s then s = a[k] end end; o[i] = s",
      "local x, y = 0Z, 0Z; while x * x + y * y < 4 do "
        .. "x, y = x * x - y * y + a[i], 2 * x * y + a[i] end; o[i] = x",
      "o[math.floor(math.max(1Z, math.min(a[i] * 3, 3Z)))] = (a[i - 1] or 0Z) + (a[i + 1] or 0Z)",
      "o[i] = math.abs(a[i - 1] or 0Z) % 2",
    } do
      for _, single in ipairs { false, true } do
        local function steps(suffix)
          return #translate(kernel(body:gsub("Z", suffix), a, o), 1, single).steps
        end
        assert.equal(steps ".0", steps "", body)
      end
    end
  end)
end)
