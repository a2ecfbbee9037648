local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

describe("take and put on a view", function()
  data.seed_each(21)

  it("agree with the same on its copy, in every layout", function()
    for _, layout in ipairs(data.layouts) do
      for _, shape in ipairs { { 5, 8 }, { 4, 3, 4 }, { 4, 2, 1, 3 } } do
        local dtype = data.choose(support.numbers)
        local view = data.array(data.values(model.size(shape), dtype), dtype, layout, shape)
        local copy, label = view:copy(), data.label(layout, shape, dtype)
        local picked = copy:take { 4, 1, 4 }
        data.same(data.flat(picked), view:take { 4, 1, 4 }, label)
        for _, a in ipairs { copy, view } do
          a:put({ 2, 3, 1 }, picked):put({ 4, 4, 2 }, picked, "add")
        end
        data.same(data.flat(copy), view, label)
      end
    end
  end)

  it("need no copy of it", function()
    local m = cuda.zeros { 300, 300 }
    collectgarbage()
    cuda.trim()
    cuda.set_memory_limit(cuda.memory().used + m.nbytes // 10)
    for _, view in ipairs { m:transpose(), m:slice(1, -1, { axis = 2, step = 2 }) } do
      view:put({ 7 }, 3)
      assert.equal(3 * view.shape[2], view:take({ 7 }):sum())
    end
  end)
end)

describe("an index that is out of range", function()
  it("is reported with the line of its call", function()
    local a = cuda.zeros(3)
    for name, call in pairs {
      take = function() return debug.getinfo(1).currentline, a:take { 4 } end,
      put = function() return debug.getinfo(1).currentline, a:put({ 4 }, 1) end,
    } do
      local line = call()
      a:take { 1 }
      local message = support.raises("in '" .. name .. "' at ", cuda.synchronize)
      assert.matches("indices_spec.lua:" .. line .. "$", message)
    end
  end)

  for _, ending in ipairs { "", "os.exit(0)", "os.exit(0, true)" } do
    it("is reported at exit if nothing waits: " .. ending, function()
      local output, status = support.child("\ncuda.zeros(3):take { 9 }\n" .. ending)
      local expected = "lua-cuda: nothing waited for this error: "
        .. "index 9 is out of range 1..3 in 'take' at (command line):2\n"
      assert.same({ expected, 0 }, { output, status })
      local heard = "cuda.zeros(3):take { 9 } pcall(cuda.synchronize) " .. ending
      assert.same({ "", 0 }, { support.child(heard) })
    end)
  end
end)

describe("nonzero", function()
  it("joins the pieces of a mask that is too long for its back end", function()
    local expected = lists.of(500, function(i) return 7 * i end)
    assert.same(expected, (cuda.range(1, 3501) % 7):eq(0):nonzero():totable())
    assert.same({ 2001 }, cuda.range(1, 4000):eq(2001):nonzero():totable())
  end)

  local roomy = support.on_gpu and cuda.memory().free > 4 << 30
  support.it_if(roomy, "needs a GPU")("counts past 2^31", function()
    local places = { 1, 1 << 30, (1 << 30) + 1, (1 << 31) + 5 }
    local mask <close> = cuda.zeros((1 << 31) + 9, "bool"):put(places, true)
    assert.same(places, mask:nonzero():totable())
  end)
end)
