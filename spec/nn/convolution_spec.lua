local costs = require "spec.support.costs"
local cuda = require "cuda"
local networks = require "spec.support.networks"
local support = require "spec.support"

local nn, numbers, assert_close = cuda.nn, networks.numbers, networks.assert_close
local it_with_library = support.it_if(networks.has_library, "needs cuDNN")

describe("conv", function()
  it("takes any memory order, and gives rows", function()
    for _, dtype in ipairs { "float32", "bfloat16" } do
      local x = numbers({ 2, 7, 5, 9 }, 1, dtype):slice(2, -1, { axis = 4 }):transpose { 1, 4, 2,
        3 }
      local w = numbers({ 3, 3, 8, 4 }, 2, dtype):transpose():flip(3)
      local y = nn.conv(x, w)
      assert_close(nn.conv(x:astype "float64", w:astype "float64"), y)
      y:reshape(-1):fill(1)
      assert.equal(y.size, y:sum())
    end
  end)

  it("keeps all the digits of float32", function()
    local x = cuda.full({ 4, 32, 12, 12 }, 1 + 2 ^ -14, "float32")
    local w = cuda.ones({ 32, 32, 3, 3 }, "float32")
    for i, y in ipairs(networks.differentiate(nn.conv, x, w)) do
      local exact = networks.differentiate(nn.conv, x:astype "float64", w:astype "float64")[i]
      assert_close(exact, y, 1e-5)
    end
  end)

  it("takes an empty batch, and no channels", function()
    local w = cuda.ones { 4, 3, 2 }
    local results = networks.differentiate(nn.conv, cuda.ones { 0, 3, 5 }, w)
    assert.same({ { 0, 4, 4 }, 0 }, { results[1].shape, results[3]:abs():sum() })
    assert.equal(32, nn.conv(cuda.ones { 2, 0, 5 }, cuda.ones { 4, 0, 2 }, cuda.ones(4)):sum())
  end)

  it("says what does not fit", function()
    local x, w = cuda.ones { 1, 4, 5, 5 }, cuda.ones { 6, 4, 3, 3 }
    support.raises("with 1 to 3 more axes", nn.conv, x[1][1], w)
    support.raises("4 dimensions expected", nn.conv, x, w[1])
    support.raises("takes 4 in each of 2 groups", nn.conv, x, w, { groups = 2 })
    support.raises("does not divide into 4 groups", nn.conv, x, w, { groups = 4 })
    support.raises("reaches over 7 values", nn.conv, x, w, { dilation = 3 })
    support.raises("0 is out of range", nn.conv, x, w, { stride = 0 })
    support.raises("one value or 2 expected", nn.conv, x, w, { padding = { 1, 1, 1 } })
    support.raises("needs a stride of 1", nn.conv, x, w, { padding = "same", stride = 2 })
    support.raises("'same' or 'valid'", nn.conv, x, w, { padding = "full" })
    support.raises("the weight takes 6", nn.conv_transpose, x, w)
    support.raises("less than the stride", nn.conv_transpose, x, w:moveaxis(1, 2),
      { output_padding = 1 })
    support.raises("more than half a window", nn.max_pool, x, 3, { padding = 2 })
    support.raises("does not fit in axis 4", nn.avg_pool, x, 6)
  end)

  support.it_if(support.device == "cpu", "needs the CPU")("unfolds a large batch in parts",
    function()
    local x, w = numbers({ 7, 1, 260, 260 }, 1, "float32"), numbers({ 1, 1, 11, 11 }, 2, "float32")
    local function loss(arrays) return (nn.conv(arrays[1], arrays[2]) ^ 2):sum() end
    collectgarbage()
    local before = cuda.memory({ reset = true }).used
    local g = cuda.grad(loss) { x, w }
    assert.is_true(cuda.memory().peak - before < 0.5 * 121 * x.nbytes)
    local to_w = 0
    for i = 1, #x do
      local own = cuda.grad(loss) { x:slice(i, i), w }
      assert_close(own[1], g[1]:slice(i, i))
      to_w = own[2] + to_w
    end
    assert_close(to_w, g[2])
  end)

  it_with_library("is one launch for each of its three forms, in a graph too", function()
    local x, w = numbers({ 2, 8, 16, 16 }, 1, "float32"), numbers({ 8, 8, 3, 3 }, 2, "float32")
    local function both(a, b)
      local pull, y =
        cuda.vjp(function(p) return nn.conv(p[1], p[2], { padding = 1 }) end, { a, b })
      return table.unpack(pull(y))
    end
    assert.equal(3, costs(both, x, w).launches)
    local graph <close> = cuda.graph(both, x, w)
    assert_close(both(x * 2, w), (graph(x * 2, w)))
  end)

  it_with_library("does not read what a kernel of one value skips", function()
    local x, w = numbers({ 2, 8, 32, 32 }, 1, "float32"), numbers({ 1, 8, 1, 1 }, 2, "float32")
    assert.is_true(costs(nn.conv, x, w, nil, { stride = 4 }).bytes < x.nbytes / 2)
  end)

  it_with_library("on halves, has the layers between two go in one pass", function()
    local x, w = numbers({ 4, 16, 32, 32 }, 1, "float16"), numbers({ 16, 16, 1, 1 }, 2, "float16")
    local ones = cuda.ones(16, "float16")
    local function layers(count)
      local y = x
      for _ = 1, count do y = nn.relu(nn.batch_norm(nn.conv(y, w), ones, ones, ones, ones)) end
    end
    assert.near(4, (costs(layers, 3).bytes - costs(layers, 2).bytes) / x.nbytes, 0.1)
  end)

  support.it_on_delayed("is composed where the library is missing", function()
    local output = support.child [[
      cuda.ones { 99, 99 }:matmul(cuda.ones { 99, 99 }):sum()
      require("cuda.delayed").hide_libraries()
      local x = cuda.ones({ 1, 1, 16, 16 }, "float16")
      print(cuda.nn.conv(x, x):item(), cuda.nn.attention(x, x, x):sum(),
        select(2, require("cuda.delayed").plans()))]]
    assert.equal("256.0\t256.0\t0\n", output)
  end)
end)

describe("max_pool", function()
  it("keeps integers and NaN, and lets no padding win", function()
    assert.same({ { { -5, -5, -7 } } },
      nn.max_pool(cuda.array({ { { -5, -9, -7 } } }, "int8"), 3,
        { stride = 1, padding = 1 }):totable())
    for _, size in ipairs { 2, 6 } do
      local x = cuda.array { { { 1, 0 / 0, 3, 4, 5, 6 } } }
      local g, _, y = cuda.grad(function(own)
        return nn.max_pool(own, size):sum(), nn.max_pool(own, size)
      end)(x)
      assert.same({ true, true, 1 },
        { y:isnan()[1][1][1], nn.max_pool(x, size):isnan()[1][1][1], g[1][1][2] })
    end
  end)
end)

describe("the constants for cuDNN", function()
  local folder = cuda.info():match "built with toolkit %S+ in (.-), for"
  local header = folder and io.open(folder .. "/include/cudnn_graph.h")
  local text = header and header:read "a"
  support.it_if(header and header:close(), "needs cuDNN's header")("are its header's", function()
    local count = 0
    for line in io.lines "csrc/cuda/libraries/cudnn_abi.h" do
      local name, value = line:match "(CUDNN_[%w_]+) = (%d+)"
      count = count + (name and 1 or 0)
      assert.equal(value, name and text:match(name .. "%s[%u_%s]*= (%d+)"), name)
    end
    assert.is_true(count > 100)
  end)
end)
