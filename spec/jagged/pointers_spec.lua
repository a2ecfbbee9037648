local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"
local raises = support.raises

describe("a pointer table", function()
  it("reaches the rows of a jagged array, a matrix or a list, from either memory", function()
    local uneven, even = { {}, { 1, 2, 3 }, { 4 }, {} }, { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    for _, dtype in ipairs { "int8", "uint16", "float32", "int64" } do
      local separate = lists.of(#uneven, function(i)
        return cuda.array(uneven[i], dtype)
      end)
      for source, rows in pairs {
        [cuda.jagged(uneven, dtype)] = uneven,
        [cuda.array(even, dtype)] = even,
        [cuda.array(even, dtype):slice(1, -1, { step = -2 })] = { even[3], even[1] },
        [separate] = uneven,
      } do
        for _, pinned in ipairs { false, true } do
          local p <close> = cuda.pointers(source, { pinned = pinned })
          assert.same({ "pointers", #rows, rows }, { cuda.type(p), #p, p:totable() })
        end
      end
    end
    assert.same({}, cuda.pointers({}):totable())
  end)

  it("sees later writes, and keeps its rows from the collector", function()
    local rows = { cuda.range(1, 2), cuda.range(3, 5) }
    local p = cuda.pointers(rows)
    rows[1]:fill(9)
    rows[1], rows[2] = nil, nil
    collectgarbage()
    cuda.full(3, -1)
    assert.same({ { 9, 9 }, { 3, 4, 5 } }, p:totable())
  end)

  it("raises an error once it or a row is freed, and leaves the rows alone", function()
    local row, j = cuda.range(1, 2), cuda.jagged { { 1 } }
    local closed = cuda.pointers { row }
    closed:free()
    raises("freed", closed.totable, closed)
    assert.same({ 1, 2 }, row:totable())
    for owner, p in pairs { [row] = cuda.pointers { row }, [j] = cuda.pointers(j) } do
      owner:free()
      raises("freed", p.totable, p)
    end
  end)

  it("refuses rows that a kernel could not read", function()
    local row = cuda.zeros(4)
    raises("int8", cuda.pointers, { row, cuda.zeros(4, "int8") })
    raises("contiguous", cuda.pointers, { row:slice(1, 4, { step = 2 }) })
    raises("contiguous", cuda.pointers, cuda.zeros({ 2, 2 }):transpose())
    raises("[2]", cuda.pointers, { row, 5 })
    raises("bad argument #1", cuda.pointers, row)
    raises("host", cuda.pointers, { row }, { host = true })
    if support.device ~= "cpu" then
      raises("cpu", cuda.pointers, { row, row:to "cpu" })
    end
  end)
end)

describe("pinned memory", function()
  it("is used in place, and counts as a buffer but not as device memory", function()
    local before = cuda.memory()
    local a = cuda.pinned(3, "int32")
    assert.equal(before.used, cuda.memory().used)
    assert.equal(before.buffers + 1, cuda.memory().buffers)
    a:set({ 1, 2, 3 }):add(cuda.range(10, 30, 10), a)
    assert.same({ 11, 22, 33 }, a:totable())
  end)

  it("is not overwritten or reused while the device still reads it", function()
    local sums = lists.of(20, function(i)
      local a <close> = cuda.pinned(5000, "int32"):set(lists.range(i, i + 4999))
      local sum = a + 1
      a[5000] = 0
      return sum
    end)
    for i, sum in ipairs(sums) do
      assert.same({ i + 1, i + 5000 }, { sum[1], sum[5000] })
    end
  end)

  it("is not reused for staging while an upload is on its way", function()
    local texts = lists.of(12, function(i)
      return ("%07d"):format(i):rep(i % 4 == 0 and 700000 or i * 20000)
    end)
    local arrays = lists.of(#texts, function(i)
      return cuda.frombytes(texts[i], "uint8")
    end)
    for i, a in ipairs(arrays) do
      assert.is_true(a:tobytes() == texts[i])
    end
  end)
end)
