local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local support = require "spec.support"

local it_with_pyarrow = files.it_with_python "pyarrow"

describe("Parquet", function()
  data.seed_each(29)
  local folder = files.new_folder_each()

  local function round_trip(t, options)
    assert(cuda.save(folder "a.parquet", t))
    return (assert(cuda.load(folder "a.parquet", options)))
  end

  it("gives back every dtype and shape", function()
    local t = { text = { "", false, "é'" }, bytes = { "\255\0", "a", false } }
    local dtypes = {
      "float16", "bfloat16", "complex64", "complex128", table.unpack(support.dtypes),
    }
    for _, dtype in ipairs(dtypes) do
      for i, inner in ipairs { {}, { 2 }, { 1, 3 }, { 0 }, { 2, 0 } } do
        local a = cuda.randint(0, 3, { 3, table.unpack(inner) }):astype(dtype)
        t[dtype .. i], t[dtype .. i .. "j"] = a:flip(1), cuda.unflatten(a, { 2, 0, 1 })
      end
    end
    for _, rows in ipairs { { 1, 3 }, { 2, 2 }, { 4, 3 } } do
      for name, column in pairs(round_trip(t, { rows = rows })) do
        local expected = cuda.type(column) and t[name]:slice(rows[1], rows[2])
          or table.move(t[name], rows[1], rows[2], 1, {})
        assert.same({ files.plain(expected), expected.shape, cuda.type(expected) },
          { files.plain(column), column.shape, cuda.type(column) }, name)
      end
    end
  end)

  it("joins many batches, and picks rows across them", function()
    local count = 300000
    local lengths = cuda.randint(0, 3, count)
    local t = { i = cuda.range(1, count), j = cuda.unflatten(cuda.random(lengths:sum()), lengths) }
    for _, rows in ipairs { { 1, count }, { 131000, 270001 } } do
      local loaded, j = round_trip(t, { rows = rows }), t.j:slice(table.unpack(rows))
      assert.is_true(loaded.i:eq(cuda.range(table.unpack(rows))):all() and loaded.j:eq(j):all())
    end
  end)

  it("keeps times with their unit, and metadata as text", function()
    local t, notes = {}, { ["it's"] = "'); DROP TABLE given; --" }
    for unit in ("days s ms us ns"):gmatch "%S+" do
      t[unit], notes[unit .. ".unit"] = cuda.array { -1, 12345 }, unit
    end
    assert(cuda.save(folder "a.parquet", t, { metadata = notes }))
    local loaded, metadata = assert(cuda.load(folder "a.parquet"))
    assert.same({ files.plain(t), notes }, { files.plain(loaded), metadata })
  end)

  it("lists its columns, and converts those that it is asked to", function()
    local t = { b = cuda.jagged { { 1 }, {} }, a = cuda.array { 1.0, 300.0 }, c = { "x", "y" } }
    assert(cuda.save(folder "a.parquet", t, { names = { "b", "c", "a" } }))
    assert.same({
      { name = "b", dtype = "int64", shape = { 2, -1 } },
      { name = "c", dtype = "string", shape = { 2 } },
      { name = "a", dtype = "float64", shape = { 2 } },
    }, (cuda.contents(folder "a.parquet")))
    local function load_as(dtype)
      return cuda.load(folder "a.parquet", { names = { "a" }, dtypes = { a = dtype } })
    end
    assert.same({ a = { "int16", { 1, 300 } } }, files.plain(load_as "int16"))
    files.refused("column 'a': int8 cannot hold", load_as "int8")
    support.raises("Parquet does not take it", cuda.load, folder "a.parquet", { skip = 1 })
  end)

  it_with_pyarrow("reads what pyarrow writes", function()
    files.python([==[
import sys, decimal, pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({
  "gaps": pa.array([1, None], pa.int32()), "wide": [2**53 + 1, None], "rows": [None, [1.5, None]],
  "points": [[{"x": 1, "y": [2, 3]}], []],
  "outer": [{"inner": {"v": True}}, {"inner": {"v": False}}],
  "kind": pa.array(["a", None]).dictionary_encode(), "price": [decimal.Decimal("1.25"), None],
  "at": pa.array([5, 6], pa.timestamp("ns")), "X": [1, 2], "x": [3, 4],
  "uneven": [[[1], [2, 3]], []], "words": [["a"], []],
  "id": pa.array([2**53 + 1, 5], pa.decimal128(38, 0)),
  "long": pa.array([1, 2], pa.decimal256(40, 2)),
  "zoned": pa.array([1, 2], pa.timestamp("ns", "UTC")),
}), sys.argv[1], row_group_size=1)]==], folder "a.parquet")
    local expected = {
      gaps = { "float64", { 1, "nan" } }, rows = { "float64", { {}, { 1.5, "nan" } } },
      ["points.x"] = { "int64", { { 1 }, {} } }, ["points.y"] = { "int64", { { { 2, 3 } }, {} } },
      ["outer.inner.v"] = { "bool", { true, false } }, kind = { "a", false },
      price = { "float64", { 1.25, "nan" } }, at = { "int64", { 5, 6 } },
      X = { "int64", { 1, 2 } }, x = { "int64", { 3, 4 } },
    }
    local function load(name, missing)
      return cuda.load(folder "a.parquet", { names = { name }, missing = missing })
    end
    for name, column in pairs(expected) do
      assert.same({ [name] = column }, files.plain(assert(load(name))))
    end
    assert.same({ (1 << 53) + 1, -1 }, load("wide", -1).wide:totable())
    files.refused("float64 would round", load "wide")
    files.refused("column 'uneven': its inner lists have different lengths", load "uneven")
    files.refused("column 'words': it holds lists of text", load "words")
    files.refused("would drop its nanoseconds", load "zoned")
    files.refused("more than 38 digits", load "long")
    files.refused("float64 would round it", load "id")
    local ids = cuda.load(folder "a.parquet", { names = { "id" }, dtypes = { id = "int64" } })
    assert.same({ (1 << 53) + 1, 5 }, ids.id:totable())
  end)

  it_with_pyarrow("checks the sizes and checksums of the pages that it reads", function()
    files.python([[
import sys, pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({"a": [b"first", b"other"], "b": [1, 2]}), sys.argv[1],
  write_page_checksum=True, data_page_version="2.0", use_dictionary=False, write_statistics=False,
  row_group_size=1)]], folder "a.parquet")
    local bytes = files.read(folder "a.parquet")
    local function load(from, to, options)
      return cuda.load(files.write(folder "a.parquet", (bytes:gsub(from, to, 1))), options)
    end
    files.refused("the page at byte 4 is damaged", load("^(PAR1\21\6\21).", "%1\6"))
    files.refused("checksum", load("other", "otter"))
    assert.same({ "first" }, load("other", "otter", { rows = { 1, 1 } }).a)
    assert.equal(3, load("other", "otter", { names = { "b" } }).b:sum())
  end)

  it_with_pyarrow("writes what pyarrow reads", function()
    assert(cuda.save(folder "a.parquet", {
      d = cuda.array { 0, 1 }, j = cuda.jagged({ { 1, 2 }, {} }, "uint8"),
      m = cuda.eye(2, "float16"),
      s = { "é", false },
    }, { metadata = { ["d.unit"] = "days" } }))
    assert.equal("{'d': [datetime.date(1970, 1, 1), datetime.date(1970, 1, 2)], 'j': [[1, 2], []], "
      .. "'m': [[1.0, 0.0], [0.0, 1.0]], 's': ['\\xe9', None]}\n", files.python(
      "import sys, pyarrow.parquet as pq; print(ascii(pq.read_table(sys.argv[1]).to_pydict()))",
      folder "a.parquet"))
  end)
end)
