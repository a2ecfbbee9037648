-- Small jobs on large arrays cost what the job does.
local costs = require "spec.support.costs"
local cuda = require "cuda"
local support = require "spec.support"

describe("little work on a large array", function()
  it("adds to a few halves in place, and rounds each total once", function()
    local a = cuda.zeros({ 1 << 16, 2 }, "bfloat16")
    local indices = cuda.concat { cuda.full(300, 7), cuda.array { 9, 1 } }
    assert.is_true(costs(a.put, a, indices, 1, "add").bytes < a.nbytes // 2)
    assert.same({ 300, 1, 1, 604 }, { a[7][2], a[9][1], a[1][1], a:sum() })
    a:put(cuda.jagged { { 1, 1 }, { 2 } }, cuda.array { 1.0, 2.0 }, "add")
    assert.same({ { 3, 5 }, { 1, 2 } }, a:slice(1, 2):totable())
    support.raises("index 0 is out of range 1..65536 in 'put'", function()
      a:put({ 0, 3 }, 1, "add"):sum()
    end)
    assert.equal(615, a:sum())
  end)

  it("searches a table of any dtype and stride where it is", function()
    local numbers = cuda.range(1, 1 << 16)
    for _, sorted in ipairs {
      numbers, numbers:astype "float32", numbers:astype "bfloat16",
        numbers:repeat_each(2):slice(1, -1, { step = 2 }),
    } do
      local value, place = cuda.array(5.5), nil
      sorted:tobytes()
      assert.is_true(costs(function() place = sorted:searchsorted(value) end).bytes < 4096)
      assert.equal(6, place:item())
    end
  end)

  it("converts a matrix that is broadcast in a product once", function()
    local b = cuda.ones({ 64, 64, 1 }, "float32")
    for _, dtype in ipairs { "float16", "int8" } do
      local a, product = cuda.ones({ 64, 64 }, dtype), nil
      local repeated = a:broadcast_to { 64, 64, 64 }
      local bytes = costs(function() product = repeated:matmul(b) end).bytes
      assert.equal(costs(a.matmul, a, b).bytes, bytes)
      assert.equal(64 ^ 3, product:sum())
    end
  end)

  it("factorises a matrix once for all the sides that it meets", function()
    local a = cuda.eye(32) * 9 + cuda.random { 2, 1, 32, 32 }
    local b = cuda.random { 2, 50, 32, 1 }
    for _, solve in ipairs { cuda.linalg.solve, cuda.linalg.lstsq } do
      for _, case in ipairs {
        { a, b }, { a[1]:broadcast_to { 100, 32, 32 }, b:reshape { 100, 32, 1 } },
        { a:squeeze(2), b:transpose { 2, 1, 3, 4 } },
      } do
        local whole = case[1]:broadcast_to(cuda.broadcast_shapes(case[2].shape, 32)):copy()
        local x
        local bytes = costs(function() x = solve(case[1], case[2]) end).bytes
        assert.is_true(bytes < costs(solve, whole, case[2]).bytes / 3)
        assert.is_true(whole:matmul(x):allclose(case[2]))
      end
    end
  end)
end)
