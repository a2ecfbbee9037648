local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local lists = require "spec.support.lists"
local support = require "spec.support"

describe("CSV", function()
  data.seed_each(29)
  local folder = files.new_folder_each()

  local function load(text, options)
    return cuda.load(files.write(folder "a.csv", text), options)
  end

  local function reads(expected, text, options)
    assert.same(expected, files.plain(assert(load(text, options))), text)
  end

  local function refuses(cause, text, options) files.refused(cause, load(text, options)) end

  local CLEAN = {
    n = { "int64", { 1, 20 } }, x = { "float64", { 0.5, -2.25 } }, s = { "é", "b c" },
  }

  local function utf16(text)
    return (text:gsub(utf8.charpattern, function(c) return ("<I2"):pack(utf8.codepoint(c)) end))
  end

  it("gives the clean file's result however it was saved", function()
    for _, case in ipairs {
      { "n,x,s\n1,0.5,é\n20,-2.25,b c\n" },
      { "n,x,s\r\n1,0.5,é\r\n20,-2.25,b c" },
      { "n,x,s\r1,0.5,é\r20,-2.25,b c\r" },
      { "\u{FEFF}n;x;s\n1;0,5;é\n20;-2,25;b c\n" },
      { "sep=;\nn;x;s\n1;0.5;é\n20;-2.25;b c\n" },
      { "n\tx\ts\n1\t.5\té\n+20\t-225e-2\tb c\n" },
      { "\n\nn|x|s\n\n1| 0.5 |é\n\n20|-2.25|b c\n\n\n" },
      { '"n","x","s"\n"1","0.5","é"\n"20","-2.25","b c"\n' },
      { "n,x,s,\n1,0.5,é,\n20,-2.25,b c,\n" },
      { utf16 "\u{FEFF}n\tx\ts\r\n1\t0.5\té\r\n20\t-2.25\tb c\r\n" },
      { "n,x,s\n1,0.5,\233\n20,-2.25,b c\n", { encoding = "windows-1252" } },
      { "Rain\n\nn,x,s\n1,0.5,é\n20,-2.25,b c\n", { skip = 1 } },
      { "# a, b\nn,x,s\n1,0.5,é\n# c\n20,-2.25,b c\n", { comment = "#" } },
      { 'n,x,s\n1,"0,5",é\n20,"-2,25",b c\n', { decimal = ",", separator = "," } },
      { 'n x s\n1 0.5 é\n20 -2.25 "b c"\n', { separator = " " } },
      { "n,x,s\n0,0,a\n1,0.5,é\n20,-2.25,b c\nTotal,,\n", { rows = { 2, 3 } } },
      { "n,x,s\n1,0.5,é\n\n20,-2.25,b c\nSource: a gauge\n", { rows = { 1, 2 } } },
    } do
      reads(CLEAN, table.unpack(case))
    end
  end)

  it("begins at the right line, whatever stands above it", function()
    local LINES = {
      "Rain", "", "# a", '# "a', 'a 24" b', "p,q,r,s", "t # c", " ", '"a,b"', 'a,"b\nc"',
    }
    for _ = 1, 60 do
      local above =
        table.concat(lists.of(math.random(4), function() return data.choose(LINES) .. "\n" end))
      local comment, header = math.random(2) == 1 and "#" or nil, math.random(2) == 1
      local below = data.choose { "", "\n", comment and "# a\n\n" } or ""
      local text = above .. below .. (header and "n,x\n" or "") .. "1,2\n3,4\n"
      reads({
        [header and "n" or 1] = { "int64", { 1, 3 } },
        [header and "x" or 2] = { "int64", { 2, 4 } },
      },
        (text:gsub("\n", data.choose { "\n", "\r\n" })),
        { skip = select(2, above:gsub("\n", "")), comment = comment, header = header })
    end
    refuses("a quote in the lines that are skipped", '"Rain\nn\n1\n', { skip = 1 })
  end)

  it("names the cause, and the option that settles it", function()
    for text, cause in pairs {
      ["Rain\nn,x\n1,2\n3,4\n"] = "give skip",
      ["Rain,,\nn,x,y\n1,2,3\n"] = "give skip",
      ["n,x\n1,2\n3\n"] = "line 3 has fewer cells",
      ["n,x\n" .. ("1,2\n"):rep(999) .. "1,2,3\n"] = "line 1001 has more cells",
      ["1,2\n3,4\n"] = "header = false",
      ["n,n\n1,2\n"] = "column 'n': there are two",
      ["n\n1\n#N/A\n2\n"] = 'na = "#N/A"',
      ['n,x\n1,"0,5"\n2,"1,5"\n'] = 'decimal = ","',
      ["n;x\n1;1.234\n2;12.000\n"] = 'decimal = "."',
      ['n\n"1,234.5"\n7\n'] = "groups of digits",
      ["n\n9007199254740993\n0.5\n"] = "would be rounded",
      ["n\n1e999\n"] = "would be rounded",
      ["n,x\n9007199254740993,1\n,2\n"] = "missing = { n = VALUE }",
      ["b,x\ntrue,1\n,2\n"] = "bool has no NaN",
      ["n,x\n1,2\n,\n3,4\n"] = "row 2 is empty",
      ["n,s\n1,\233\n"] = "give the option encoding",
      [utf16 "n,x\n1,2\n"] = "UTF-16LE",
      ['n,s\n1,"a\n2,b\n'] = "quote",
      ["n x\n1.5 2.5\n3.5 4.5\n"] = 'separator = " "',
      ["x y\n1 2\n3 4\n"] = 'separator = " "',
      [",\na,b\n1,2\n"] = "its header is empty; give skip",
      ["1,Up,a|b\n2,Go,c|d\n"] = 'could be "|" or ","',
      ["n\r\n1\n2\r\n"] = "lines end in different ways",
      ["n\n1\r\n2\n"] = "lines end in different ways",
      ["\n\n"] = "no line of cells",
      [("x,"):rep(10000) .. "x\n"] = "more than 10000 columns",
    } do
      refuses(cause, text)
    end
    refuses("int8 cannot hold", "n\n300\n", { dtypes = { n = "int8" } })
    refuses("column 'm': there is none", "n\n1\n", { names = { "m" } })
    refuses("line 4 has fewer", "n,x\n\n1,2\n3\n4,5\n", { rows = { 1, 2 } })
    refuses("'a' in row 4", "n\n1\n2\n3\na\n", { rows = { 2, 4 } })
    refuses("int64 cannot hold", "n\n9007199254740993.0\n", { dtypes = { n = "int64" } })
    refuses('decimal = "."', "a\tb\n1.234\t2,5\n", { names = { "a" } })
    files.refused("option separator", cuda.load(files.write(folder "a.tsv", "x\n1,5\n")))
    refuses("no-such", "n\n1\n", { encoding = "no-such" })
  end)

  it("takes types from every row", function()
    local t = assert(load("n,x,w\n" .. ("1,1,1\n"):rep(40000) .. "2,2.5,18446744073709551615\n"))
    assert.same({ "int64", 40002, "float64", 2.5, "uint64", -1 },
      { t.n.dtype, t.n:sum(), t.x.dtype, t.x[40001], t.w.dtype, t.w[40001] })
  end)

  local has_cores = support.on_delayed and tonumber((support.run "nproc")) > 1
  support.it_if(has_cores, "needs the delayed back end and two cores")("is converted and read on "
    .. "several threads when it is long", function()
    local shared, rows = require("cuda.delayed").shared, ("1\n"):rep(15000)
    local before = shared()
    refuses("'a' in row 15001", "n\n" .. rows .. "a\n" .. rows .. "b\n")
    assert.equal(2, shared() - before)
  end)

  it("is fetched in batches of 2^19 values for each thread", function()
    local core = require "cuda.core"
    local file <close> = assert(io.tmpfile())
    local handle <close> = assert(core.open_database(file, 1))
    assert(core.query(handle, "SELECT range, range, range FROM range(1000000)"))
    core.fetch_rows(handle)
    -- A row counts as a value too.
    assert.equal((1 << 19) // 4, core.fetch_rows(handle))
  end)

  it("keeps names exactly, and leading zeros as text", function()
    reads({ x = { "007", "12" }, X = { "bool", { true, false } }, [" a'b"] = { "1a", "x" } },
      "x,X, a'b\n007,TRUE,1a\n12,false,x\n")
    reads({ { "int64", { 1, 3 } }, { "a", "b" } }, "1,a\n3,b\n", { header = false })
    reads({ ["a\n(kg)"] = { "x\ny" }, b = { "z" } }, '"a\n(kg)",b\r\n"x\ny",z\r\n')
    reads({ { "float64", { 1.5 } }, { "float64", { 2.5 } } }, "1,5;2,5\n", { header = false })
    reads({ ["2020"] = { "int64", { 5 } } }, "2020\n5\n", { header = true })
  end)

  it("makes missing numbers NaN, or what it is told", function()
    local text = "n,s\n1,NA\n,a\nNA,\n-,b\n"
    reads({ n = { "float64", { 1, "nan", "nan", "nan" } }, s = { false, "a", false, "b" } }, text,
      { na = "-" })
    reads({ n = { "int8", { 1, -1, -1, -1 } }, s = { "NA", "a", "?", "b" } }, text,
      { na = { "-" }, dtypes = { n = "int8", s = "string" }, missing = { n = -1, s = "?" } })
  end)

  it("reads ISO dates and times, with their unit", function()
    local t, metadata = assert(load("d,m,f,t\n1969-12-31,2000-03-01T01:00:00+01:00,"
      .. "1970-01-01 00:00:01.25,01:02:03\n"))
    assert.same({ -1, 951868800, 1250, 3723 }, { t.d[1], t.m[1], t.f[1], t.t[1] })
    assert.same({ ["d.unit"] = "days", ["m.unit"] = "s", ["f.unit"] = "ms", ["t.unit"] = "s" },
      metadata)
    reads({ d = { "2023-02-29", "01/02/2024" } }, "d\n2023-02-29\n01/02/2024\n")
  end)

  it("reads floats as Lua does, to the last bit", function()
    local texts = lists.of(3000, function()
      local x = (math.random() - 0.5) * 10.0 ^ math.random(-30, 30)
      return data.choose({ "%.17e", "%.5e", "%.14e", "%.22e" }):format(x)
    end)
    local expected = lists.of(#texts, function(i) return tonumber(texts[i]) end)
    assert.same(expected, assert(load("x\n" .. table.concat(texts, "\n"))).x:totable())
  end)

  it("takes a path as it is", function()
    support.run("mkdir", folder "n=7")
    files.write(folder "n=7/b.csv", "n\n2\n")
    for _, name in ipairs { "n=7/*.csv", "n=7/it's [b].csv", "n=7/b.gz" } do
      local t = assert(cuda.load(files.write(folder(name), "n\n1\n"), { format = "csv" }))
      assert.same({ n = { "int64", { 1 } } }, files.plain(t))
    end
  end)

  it("comes back as it was saved, in order", function()
    local t = {
      z = cuda.array { 0.1, 0 / 0, -math.huge }, a = cuda.array { math.mininteger, 0, 7 },
      ["x,y"] = { 'a "b"\n', false, "é;" }, b = cuda.array { true, false, true },
      at = cuda.array { 1, -1, 86400001 },
    }
    local order, units = { "z", "x,y", "a", "b", "at" }, { ["at.unit"] = "ms" }
    for _, name in ipairs { "a.csv", "a.tsv" } do
      assert(cuda.save(folder(name), t, { names = order, metadata = units }))
      local loaded, metadata = assert(cuda.load(folder(name)))
      assert.same({ files.plain(t), units }, { files.plain(loaded), metadata })
      assert(cuda.save(folder(name), loaded))
      local listed = cuda.contents(folder(name))
      assert.same(order, lists.of(#listed, function(i) return listed[i].name end))
    end
  end)

  it("is saved so that its separator is found again", function()
    for _, t in ipairs {
      { s = { "a;b", "c;d" } }, { ['a|"b'] = cuda.range(1, 2) }, { ["=a;b"] = { "x;y", "z\tw" } },
    } do
      assert(cuda.save(folder "a.csv", t))
      assert.same(files.plain(t), files.plain(assert(cuda.load(folder "a.csv"))))
    end
    assert(cuda.save(folder "a.csv", { s = { "a", "", "b" } }))
    assert.same({ "a", false, "b" }, cuda.load(folder "a.csv").s)
  end)

  it("keeps a spreadsheet from running text", function()
    local t = { ["=n"] = { "=1+1", "'@a", "-b", "'c" } }
    assert(cuda.save(folder "a.csv", t))
    assert.equal("'=n\n'=1+1\n''@a\n'-b\n'c\n", files.read(folder "a.csv"))
    assert.same(t, files.plain(cuda.load(folder "a.csv")))
    assert(cuda.save(folder "a.csv", t, { formulas = true }))
    assert.equal("=n\n=1+1\n'@a\n-b\n'c\n", files.read(folder "a.csv"))
  end)

  it("keeps the old file when it refuses to save", function()
    local path, one = files.write(folder "a.csv", "old"), cuda.ones(1)
    files.refused("one real value in each row", cuda.save(path, { j = cuda.jagged { { 1 } } }))
    files.refused("not UTF-8", cuda.save(path, { s = { "\255" } }))
    files.refused("only in case", cuda.save(path, { x = one, X = one }))
    support.raises("1 rows expected, got 2", cuda.save, path, { a = one, b = cuda.ones(2) })
    support.raises("no place for 'k'", cuda.save, path, { a = one }, { metadata = { k = "v" } })
    support.raises("CSV does not take it", cuda.save, path, { a = one }, { heat = true })
    assert.equal("old", files.read(path))
  end)
end)
