local costs = require "spec.support.costs"
local cuda = require "cuda"
local gradients = require "spec.support.gradients"
local networks = require "spec.support.networks"
local support = require "spec.support"

local nn, numbers, assert_close = cuda.nn, networks.numbers, networks.assert_close

local function model()
  local shared = numbers({ 4, 3 }, 1, "float32")
  return {
    embed = shared, head = shared, name = "model", counts = cuda.ones(2, "int64"),
    layers = { { w = numbers({ 1500 }, 2, "bfloat16") }, { w = numbers({ 3, 5 }, 3):transpose() } },
    rows = cuda.unflatten(numbers({ 5 }, 4, "float32"), { 2, 0, 3 }), none = cuda.ones(0),
    phase = cuda.complex(numbers({ 2 }, 5), 1), gain = cuda.ones({}, "float16"),
  }
end

local slope = cuda.grad(function(params)
  local total = cuda.zeros {}
  for _, leaf in ipairs(gradients.leaves(params)) do
    total = gradients.has_floats(leaf) and total + ((leaf - 0.3):abs() ^ 2):sum {} or total
  end
  return total
end)

local function bytes_of(params)
  return gradients.map(function(leaf)
    return gradients.has_floats(leaf) and (leaf.values or leaf):tobytes() or nil
  end, params)
end

for name, options in pairs { adam = { rate = 0.1 }, sgd = { rate = 0.05, momentum = 0.5 } } do
  local function new(params, state)
    return nn[name](params, { rate = options.rate, momentum = options.momentum, state = state })
  end

  local function train(params, optimizer, steps)
    for _ = 1, steps do optimizer:step((slope(params))) end
    return params
  end

  describe(name, function()
    it("updates arrays of any kind in place, and a shared one once", function()
      local params, alone = model(), { numbers({ 4, 3 }, 1, "float32") }
      local optimizer, other = new(params), new(alone)
      for _ = 1, 3 do
        local g = slope(params)
        optimizer:step(g)
        other:step { g.embed }
      end
      assert.is_true(alone[1]:eq(params.head):all())
      assert.is_true(select(2, slope(train(params, optimizer, 80))):item() < 0.1)
    end)

    it("resumes from a saved state, which it copies, to the same bits", function()
      local path = os.tmpname()
      finally(function() return os.remove(path), os.remove(path .. ".npz") end)
      local params, resumed = model(), model()
      local optimizer = new(params)
      train(params, optimizer, 3)
      train(resumed, new(resumed), 3)
      assert(cuda.save(path .. ".npz", optimizer.state))
      local state = assert(cuda.load(path .. ".npz"))
      assert.same(bytes_of(train(params, optimizer, 3)),
        bytes_of(train(resumed, new(resumed, state), 3)))
      assert.equal(3, state.steps:max())
      support.raises("is for other parameters", new, { params.embed }, state)
      local odd = { {} }
      state[odd] = true
      support.raises("the state has 'table", new, params, state)
      state[odd], state.steps = nil, cuda.zeros(1, "int64")
      support.raises("not int64 of shape 7", new, params, state)
    end)

    it("works in a graph and in scopes, with a rate that is an array", function()
      local params, expected, rate = model(), model(), cuda.zeros {}
      local optimizer, plain = new(params), new(expected)
      local graph <close> = cuda.graph(function()
        optimizer:step(slope(params), { rate = rate })
      end)
      for step = 1, 4 do
        rate:fill(0.1 / step)
        graph()
        cuda.scope(function() plain:step(slope(expected), { rate = 0.1 / step }) end)
      end
      assert.same(bytes_of(expected), bytes_of(params))
    end)

    it("keeps steps that a half cannot hold, until the half is written", function()
      local p, g = cuda.ones(2, "bfloat16"), cuda.ones(2, "bfloat16")
      local optimizer = nn[name](p, { rate = 2 ^ -12 })
      for _ = 1, 256 do optimizer:step(g) end
      assert.same({ 0.9375, 0.9375 }, p:totable())
      p[2] = 4
      optimizer:step(g, { rate = 0.5 })
      assert.same({ 0.4375, 3.5 }, p:totable())
    end)

    it("freezes what has false, and follows an array that has been replaced", function()
      local params = model()
      local optimizer, before, g = new(params), bytes_of(params), slope(params)
      g.layers, g.rows, params.gain = false, false, cuda.full({}, 2, "float16")
      optimizer:step(g)
      assert.same({ before.layers, before.rows },
        { bytes_of(params).layers, bytes_of(params).rows })
      assert.same({ 4, true }, { optimizer.state.steps:sum(), params.gain:item() < 2 })
    end)

    it("changes nothing when a gradient is wrong", function()
      local params = model()
      local optimizer, before = new(params), bytes_of(params)
      for message, spoil in pairs {
        ["gradient at .layers[2].w is missing"] = function(g) g.layers[2] = nil end,
        ["is float64 of shape 3x5"] = function(g) g.layers[2].w = cuda.ones { 3, 5 } end,
        ["is a number"] = function(g) g.gain = 1.0 end,
        ["is freed"] = function(g) g.none:free() end,
        ["only one has a gradient"] = function(g) g.head = false end,
      } do
        local g = slope(params)
        spoil(g)
        support.raises(message, optimizer.step, optimizer, g)
      end
      support.raises("tracked", cuda.grad(function(g) optimizer:step(g) end), (slope(params)))
      support.raises("not negative", optimizer.step, optimizer, slope(params), { rate = -1 })
      support.raises("write o:step", optimizer.step, (slope(params)))
      assert.same({ before, 0 }, { bytes_of(params), optimizer.state.steps:sum() })
    end)

    it("refuses tables that have gained, lost, tied or untied a parameter", function()
      for _, change in ipairs {
        function(p) p.more = cuda.ones(2) end,
        function(p) p.gain = nil end,
        function(p) p.head = p.head:copy() end,
        function(p) p.layers[1] = { w = cuda.ones(99) } end,
      } do
        local params = model()
        local optimizer, g = new(params), slope(params)
        change(params)
        support.raises("has changed since the optimizer was made", optimizer.step, optimizer, g)
        assert.equal(0, optimizer.state.steps:sum())
      end
      local params = { a = cuda.ones(2), b = cuda.ones(2) }
      local optimizer = new(params)
      params.b = params.a
      support.raises("at .a has changed", optimizer.step, optimizer, params)
      optimizer = new(params)
      optimizer.state.steps = cuda.ones(1, "int64")
      support.raises("the state's table has changed", optimizer.step, optimizer, params)
    end)

    it("takes views of one array only if they are apart, and rows only if they agree", function()
      local w = cuda.ones { 4, 4 }
      support.raises("share memory", new, { w, w:transpose() })
      support.raises("share memory", new, { w:slice(1, 3), w:flip(1):slice(1, 2) })
      local halves = { w:slice(1, 2, { axis = 2 }), w:slice(3, 4, { axis = 2 }) }
      new(halves):step(halves)
      assert.is_true(w:lt(1):all() and w:max() == w:min())
      local optimizer = new(cuda.jagged { { 1.0, 2 }, { 3 } })
      support.raises("row lengths", optimizer.step, optimizer, cuda.jagged { { 1.0 }, { 2, 3 } })
    end)

    it("outlives the scope that returns it, and stays on its parameters' device", function()
      local optimizer, params = cuda.scope(function()
        local own = { w = cuda.ones(2):to "cpu" }
        return new(own), own
      end)
      optimizer:step(params)
      assert.is_true(params.w:lt(1):all())
      support.raises("write o:step((", optimizer.step, optimizer, params, 0.5)
    end)

    it("refuses what it cannot update", function()
      support.raises("at .bias is a Lua number", new, { bias = 1.0 })
      support.raises("read-only", new, { cuda.ones(1):broadcast_to(2) })
      support.raises("no array of floats", new, {})
      support.raises("the name a.b", new, { a = { b = cuda.ones(1) }, ["a.b"] = cuda.ones(1) })
      support.raises("read-only; give rate to step", function() new(cuda.ones(1)).rate = 1 end)
    end)
  end)
end

describe("adam on many arrays", function()
  local function many(dtype, device)
    local list = {}
    for i = 1, 70 do list[i] = numbers({ i * 37 % 2100 + 1 }, i, dtype):to(device) end
    return list
  end

  it("gives what the CPU's composition does", function()
    for _, dtype in ipairs { "float64", "float32", "float16" } do
      local sides = { many(dtype, "cpu"), many(dtype, cuda.device()) }
      for _, params in ipairs(sides) do
        local optimizer = nn.adam(params, { rate = 0.1, decay = 0.1 })
        for step = 1, 3 do
          local grads = many(dtype, params[1].device)
          grads[step * 5] = false
          optimizer:step(grads)
        end
      end
      for i = 1, 70 do assert_close(sides[1][i], sides[2][i]) end
    end
  end)

  it("passes over each once, and but for the CPU, in a few launches", function()
    local params, grads = many("float32", cuda.device()), many("float32", cuda.device())
    local optimizer = nn.adam(params)
    local cost = costs(optimizer.step, optimizer, grads)
    assert.near(7, cost.bytes / cuda.concat(params).nbytes, 0.2)
    assert.is_true(support.device == "cpu" or cost.launches < 10)
  end)
end)

describe("clip_norm", function()
  it("scales all together, with a shared array counted once", function()
    local shared = cuda.array({ 2, 4 }, "float16")
    local grads =
      { a = shared, b = { shared, cuda.jagged({ { 2.0 }, {} }, "float32"), 1.0 }, c = false }
    local scaled, norm = nn.clip_norm(grads, 2.5)
    assert.same({ {}, "float32", 5 }, { norm.shape, norm.dtype, norm:item() })
    assert.same({ { 1, 2 }, "float16", false }, { scaled.a:totable(), scaled.a.dtype, scaled.c })
    assert.is_true(rawequal(scaled.a, scaled.b[1]))
    assert.near(1.5, scaled.b[2]:sum() + scaled.b[3], 1e-6)
    assert.same({ 2, 4 }, shared:totable())
    assert.same({ 2, 4 }, nn.clip_norm(shared, math.huge):totable())
  end)

  it("does not overflow, and waits for nothing", function()
    local grads = { cuda.full(4, 3e30, "float32"), cuda.full(4, 60000, "float16") }
    assert.near(6e30, select(2, nn.clip_norm(grads, 1)):item(), 1e24)
    assert.equal(0, costs(nn.clip_norm, grads, 1).waits)
  end)
end)
