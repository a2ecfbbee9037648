local costs = require "spec.support.costs"
local cuda = require "cuda"
local gradients = require "spec.support.gradients"
local networks = require "spec.support.networks"
local support = require "spec.support"

local nn, numbers, assert_close = cuda.nn, networks.numbers, networks.assert_close

describe("a function along the last axis", function()
  local lengths = { 2, 0, 5, 1 }
  for name, fn in pairs {
    linear = function(x) return nn.linear(x, numbers({ 3, 6 }, 2), numbers({ 3 }, 3)) end,
    layer_norm = function(x) return nn.layer_norm(x, numbers({ 6 }, 2)) end,
    rms_norm = nn.rms_norm, relu = nn.relu, silu = nn.silu, gelu = nn.gelu,
    log_softmax = function(x) return nn.log_softmax(x, -1) end,
    dropout = function(x)
      cuda.randomseed(1)
      return nn.dropout(x, 0.5)
    end,
    cross_entropy = function(x)
      local labels = cuda.range(1, (x.values or x).shape[1]) % 6 + 1
      return nn.cross_entropy(x, x.values and cuda.from_offsets(labels, x.offsets) or labels,
        { reduce = false })
    end,
  } do
    it("gives jagged rows what it gives their vectors: " .. name, function()
      local x = numbers({ 8, 6 }, 1)
      local expected, got =
        networks.differentiate(fn, x), networks.differentiate(fn, cuda.unflatten(x, lengths))
      for i = 1, 2 do
        assert.same(lengths, got[i]:lengths():totable())
        assert_close(expected[i], got[i])
      end
    end)

    it("takes no vectors at all: " .. name, function()
      for _, x in ipairs { cuda.zeros { 0, 6 }, cuda.unflatten(cuda.zeros { 0, 6 }, { 0, 0 }) } do
        assert.same(x.shape, networks.differentiate(fn, x)[2].shape)
      end
    end)
  end

  it("goes within rows for log_softmax, as softmax does", function()
    local j = cuda.unflatten(numbers({ 8 }, 1), lengths)
    assert_close(j:softmax():log(), nn.log_softmax(j))
    gradients.check(nn.log_softmax, j)
  end)

  it("refuses rows of single values, and arrays that do not fit", function()
    local x = cuda.ones { 2, 3 }
    support.raises("rows of vectors expected", nn.layer_norm, cuda.jagged { { 1.0 } })
    support.raises("shape {out, 3} expected, got 3x2", nn.linear, x, x:transpose())
    support.raises("2 values expected, one for each row of the weight", nn.linear, x, x, x[1])
    support.raises("3 values expected", nn.rms_norm, x, cuda.ones(1))
    support.raises("must be finite and not negative", nn.layer_norm, x, { eps = -1 })
  end)
end)

describe("halves", function()
  it("are rounded once by linear, with the bias in them", function()
    for _, side in ipairs { 2, 260 } do
      local x = cuda.zeros({ side, side }, "bfloat16")
      x:slice(1, 1, { axis = 2 }):fill(256)
      x:slice(2, 2, { axis = 2 }):fill(1)
      local y = nn.linear(x, x:ones_like(), cuda.full(side, -256, "bfloat16"))
      assert.is_true(y:eq(1):all())
    end
  end)

  it("are normalized in float32", function()
    local x = cuda.array({ 60000, -60000 }, "float16")
    assert.same({ 1, -1 }, nn.layer_norm(x):totable())
    assert.same({ 1, -1 }, nn.rms_norm(x, cuda.ones(2, "float32")):totable())
  end)
end)

describe("an activation", function()
  it("has a finite value and slope far out", function()
    local x = cuda.array({ -1e30, -1000, 1000, 1e30 }, "float32")
    local function tanh_gelu(y) return nn.gelu(y, { approximate = "tanh" }) end
    for _, fn in ipairs { nn.relu, nn.silu, nn.gelu, tanh_gelu } do
      assert.same({ 0, 0, x[3], x[4] }, fn(x):totable())
      assert.same({ 0, 0, 1, 1 }, cuda.grad(function(y) return fn(y):sum() end)(x):totable())
    end
  end)
end)

describe("cross_entropy", function()
  it("keeps its digits for large logits, and takes -inf", function()
    local logits = cuda.array({ { 1e8, 1e8, -math.huge } }, "float32")
    local g, loss = cuda.grad(nn.cross_entropy)(logits, { 2 })
    assert.same({}, loss.shape)
    assert.near(math.log(2), loss:item(), 1e-6)
    assert.same({ { 0.5, -0.5, 0 } }, g:totable())
  end)

  it("reports a label that is out of range, with its line", function()
    for _, label in ipairs { 0, 4, -1, 1 << 32 | 1 } do
      local line = debug.getinfo(1, "l").currentline + 2
      local message = support.raises(("label %d is out of range 1..3"):format(label), function()
        return nn.cross_entropy(cuda.ones { 2, 3 }, { 1, label }):item()
      end)
      assert.matches("in 'cross_entropy' at .*functions_spec.lua:" .. line, message)
    end
    support.raises("shape 2 expected", nn.cross_entropy, cuda.ones { 2, 3 }, { 1 })
    support.raises("integers expected", nn.cross_entropy, cuda.ones { 2, 3 }, cuda.ones(2))
  end)

  it("lets nothing in an ignored row count", function()
    local logits = cuda.array { { 0, 0 }, { 0 / 0, 1 } }
    local g, loss = cuda.grad(nn.cross_entropy)(logits, { 1, -100 }, { ignore = -100 })
    assert.same({ { { -0.5, 0.5 }, { 0, 0 } }, math.log(2) }, { g:totable(), loss:item() })
    g, loss = cuda.grad(nn.cross_entropy)(logits, { 0, 0 }, { ignore = 0 })
    assert.same({ 0, true }, { g:abs():sum(), loss:isnan():item() })
  end)
end)

describe("batch_norm", function()
  local training = { training = true }

  it("refuses what it could not update", function()
    local x, var = numbers({ 4, 3 }, 1), cuda.ones(3)
    support.raises("cannot be tracked", cuda.grad(function(mean)
      return nn.batch_norm(x, mean, var, training):sum()
    end), cuda.zeros(3))
    support.raises("not read-only", nn.batch_norm, x, var, cuda.ones(1):broadcast_to(3), training)
    assert.same({ 1, 1, 1 }, var:totable())
    support.raises("more than one value", nn.batch_norm, x:slice(1, 1), var, var, training)
    support.raises("only training", nn.batch_norm, x)
  end)
end)

describe("dropout", function()
  it("drops that share, scales the rest, and has the gradient of what it kept", function()
    cuda.randomseed(3)
    local x = cuda.ones(100000, "float32")
    local g, _, y = cuda.grad(function(own)
      local dropped = nn.dropout(own, 0.75)
      return dropped:sum(), dropped
    end)(x)
    assert.same({ 0, 4 }, y:unique_values():totable())
    assert.near(0.75, y:eq(0):mean(), 0.01)
    assert.is_true(g:eq(y):all())
    assert.is_false(nn.dropout(x, 0.75):eq(y):all())
    assert.same({ 1, 0 }, { nn.dropout(x, 0):min(), nn.dropout(x / 0, 1):max() })
    support.raises("from 0 to 1", nn.dropout, x, 0 / 0)
  end)
end)

describe("a layer's traffic, in arrays' worth", function()
  local function traffic(fn, x, ...) return costs(fn, x, ...).bytes / x.nbytes end
  local function with_gradient(fn, x, ...)
    return traffic(function(...)
      local pull, y = cuda.vjp(fn, ...)
      return pull(y)
    end, x, ...)
  end

  it("is the least for halves, which are never stored as float32", function()
    local x, gain = numbers({ 512, 256 }, 1, "bfloat16"), numbers({ 256 }, 2, "bfloat16")
    assert.is_true(traffic(nn.layer_norm, x, gain, gain) < 2.1)
    assert.is_true(with_gradient(nn.layer_norm, x, gain, gain) < 5.2)
    assert.is_true(with_gradient(nn.gelu, x) < 5.1)
    assert.is_true(traffic(cuda.grad(nn.cross_entropy), x, cuda.ones(512, "int64")) < 3.3)
  end)

  it("has no pass for a large linear's bias, where a library adds that", function()
    local x, bias = numbers({ 260, 260 }, 1, "float32"), numbers({ 260 }, 2, "float32")
    assert.near(support.device == "cpu" and 5 or 3, traffic(nn.linear, x, x, bias), 0.1)
  end)
end)
