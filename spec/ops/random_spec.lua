local cuda = require "cuda"
local data = require "spec.support.data"
local support = require "spec.support"

describe("random numbers", function()
  it("start with Philox4x32-10's known answer for a zero key and counter", function()
    local words = { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }
    cuda.randomseed(0)
    for i, value in ipairs(cuda.random(4, "float32"):totable()) do
      assert.equal(words[i] >> 8, value * 2 ^ 24)
    end
    cuda.randomseed(0)
    assert.equal((words[1] << 32 | words[2]) >> 11, cuda.random(1):item() * 2 ^ 53)
  end)

  it("repeat for a seed, and differ between draws and seeds", function()
    local function two_draws(seed)
      cuda.randomseed(seed)
      return { cuda.random(9):tobytes(), cuda.random(9):tobytes(), cuda.randn(9):tobytes() }
    end
    local draws = two_draws(1)
    assert.same(draws, two_draws(1))
    assert.not_equal(draws[1], draws[2])
    assert.not_equal(draws[1], two_draws(1 + (1 << 32))[1])
  end)

  support.it_if(support.device ~= "cpu", "needs a second device")("are the CPU's too", function()
    local function draw(device, size, dtype)
      cuda.use(device)
      cuda.randomseed(size)
      cuda.random(3)
      return cuda.random(size, dtype)
    end
    finally(function() cuda.use(support.device) end)
    for _, size in ipairs(data.plus_large(data.sizes, { 300007 })) do
      for _, dtype in ipairs(support.floats) do
        data.same(draw("cpu", size, dtype):totable(), draw(support.device, size, dtype), size)
      end
    end
  end)

  for _, dtype in ipairs(support.floats) do
    it("are uniform or normal in " .. dtype, function()
      cuda.randomseed(5)
      local size = 100003
      local uniform, normal = cuda.random(size, dtype), cuda.randn(size, dtype)
      assert.same({ dtype, dtype }, { uniform.dtype, normal.dtype })
      assert.is_true(uniform:min() >= 0 and uniform:max() < 1)
      for tenth = 1, 9 do assert.near(tenth / 10, uniform:lt(tenth / 10):mean(), 0.01) end
      assert.near(0, normal:mean(), 0.02)
      assert.near(1, (normal * normal):mean(), 0.02)
      assert.near(0.6827, normal:abs():lt(1):mean(), 0.01)
      assert.near(0, (normal:slice(2) * normal:slice(1, -2)):mean(), 0.02)
    end)
  end

  it("come in any shape, but only as floats", function()
    assert.same({ 2, 0, 3 }, cuda.randn({ 2, 0, 3 }).shape)
    support.raises("float", cuda.random, 3, "int32")
  end)
end)
