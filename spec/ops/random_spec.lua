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

describe("the generator's state", function()
  it("brings the same numbers again", function()
    cuda.randomseed(-5)
    cuda.random(3)
    local state, expected = cuda.randomstate(), cuda.randn(9):totable()
    assert.equal("philox4x32-10 fffffffffffffffb 0000000000000001", state)
    cuda.randomseed(1)
    cuda.randomstate(state)
    assert.same(expected, cuda.randn(9):totable())
  end)

  it("means what it did when it was first saved", function()
    cuda.randomstate "philox4x32-10 0000000000000007 0000000000000005"
    assert.same({ 208725, 577770, 846667 }, cuda.randint(1, 1000000, 3):totable())
  end)

  it("is refused if it is damaged, and in a graph", function()
    local state = cuda.randomstate()
    for _, text in ipairs { "", "7", state:sub(1, -2), state .. "0", (state:gsub("10", "7", 1)) } do
      support.raises("not a state that randomstate gave", cuda.randomstate, text)
    end
    assert.equal(state, cuda.randomstate())
    support.raises("while recording a graph", cuda.graph, cuda.randomstate)
  end)
end)

describe("choice", function()
  it("draws each index as often as its weight says, in each line", function()
    cuda.randomseed(1)
    local lists = { { 0, 1, 0, 3, 0 }, { 1e300, 0, 1e300, 1e300, 1e300 }, { 0, 0, 0, 0, 1e-300 } }
    for _, weights in ipairs { cuda.array(lists), cuda.jagged(lists) } do
      local drawn = cuda.choice(weights, 20000)
      for line, list in ipairs(lists) do
        for i, weight in ipairs(list) do
          assert.near(weight / cuda.array(list):sum(), drawn[line]:eq(i):mean(), weight > 0
            and 0.015 or 0)
        end
      end
    end
  end)

  it("gives one for each line, with no wait", function()
    assert.same({ 2, 1 }, cuda.choice(cuda.jagged { { 0, 5 }, { 1 } }):totable())
    assert.same({ {}, { 2, 3 }, { 2, 0 } }, {
      cuda.choice(cuda.ones(4)).shape, cuda.choice(cuda.ones { 2, 3, 4 }).shape,
      cuda.choice(cuda.ones { 2, 4 }, 0).shape,
    })
    local graph <close> = cuda.graph(cuda.choice, cuda.ones(3, "bfloat16"))
    assert.equal(3, graph({ 0, 0, 1 }):item())
  end)

  it("reports weights that are no distribution", function()
    for _, line in ipairs { { 0.0, 0 }, { -1, 2 }, { 0 / 0, 1 }, { math.huge, 1 }, {} } do
      support.raises("weights must be finite, not negative, and not all 0 in 'choice'", function()
        return cuda.choice(cuda.jagged { { 1.0 }, line }):totable()
      end)
    end
    support.raises("nothing to choose from", cuda.choice, cuda.ones { 2, 0 })
  end)
end)
