local cuda = require "cuda"

local LEAST, NORMAL = 2 ^ -149, 2 ^ -126

describe("adding float32 atomically", function()
  local ways = {
    put = function(totals, indices, values)
      totals:put(indices, values, "add")
    end,
    atomic_add = function(totals, indices, values)
      cuda.parallel_for(#indices, function(i)
        cuda.atomic_add(totals, indices[i], values[i])
      end)
    end,
    bincount = function(totals, indices, values)
      totals:add(indices:bincount(#totals, { weights = values }), totals)
    end,
  }

  for name, add in pairs(ways) do
    it("keeps subnormal values, totals and results, by " .. name, function()
      local totals = cuda.array({ 0, LEAST, LEAST, 1.5 * NORMAL, LEAST, 2 ^ -102 }, "float32")
      add(totals, cuda.range(1, 6),
        cuda.array({ LEAST, 0, NORMAL, -NORMAL, 1, 2 ^ -126 - 2 ^ -102 }, "float32"))
      assert.same({ LEAST, LEAST, NORMAL + LEAST, NORMAL / 2, 1, NORMAL }, totals:totable())
    end)

    it("loses none of many that meet, by " .. name, function()
      for _, count in ipairs { 3000, 3 << 16 } do
        local totals = cuda.zeros(3, "float32")
        add(totals, cuda.range(1, count) % 3 + 1, cuda.full(count, LEAST, "float32"))
        local each = count // 3 * LEAST
        assert.same({ each, each, each }, totals:totable())
      end
    end)
  end

  it("gives each call the subnormal total before its own", function()
    local total, before = cuda.zeros(1, "float32"), cuda.zeros(1000, "float32")
    local step = cuda.full(1, LEAST, "float32")
    cuda.parallel_for(#before, function(i)
      before[i] = cuda.atomic_add(total, 1, step[1])
    end)
    assert.same(cuda.range(0, 999):totable(), (before:sort():astype "float64" / LEAST):totable())
  end)
end)
