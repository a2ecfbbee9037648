local cuda = require "cuda"
local support = require "spec.support"

package.path = "examples/lib/?.lua;" .. package.path
local edges = require "edges"

-- Runs an example in this process, and returns what it printed.
local function run(name, ...)
  local path, lines = "examples/" .. name .. ".lua", {}
  local globals = setmetatable({ arg = { [0] = path, ... } }, { __index = _G })
  function globals.print(value)
    table.insert(lines, tostring(value) .. "\n")
  end
  local search_path = package.path
  local ok, message = pcall(assert(loadfile(path, "t", globals)))
  package.path = search_path
  assert(ok, message)
  return table.concat(lines)
end

local function assert_holds(fragment, text)
  assert.matches(fragment, text, 1, true)
end

describe("examples", function()
  local scratch

  before_each(function()
    scratch = os.tmpname()
  end)

  after_each(function()
    os.remove(scratch)
  end)

  local function write_scratch(text)
    local file <close> = assert(io.open(scratch, "wb"))
    assert(file:write(text))
  end

  it("has a demo that names its device", function()
    assert_holds("Running on " .. support.device, run "demo")
  end)

  for name, expected in pairs {
    fill = "^" .. ("7 "):rep(255) .. "7\n$",
    add = "^2 %+ 7 = 9\n$",
    pointers = "^1.0 2.0 .* 10.0\n20.0 21.0 .* 29.0\n$",
    pairs = "out of memory.*\nBoth arrays are intact",
  } do
    it("runs basics/" .. name, function()
      assert.matches(expected, run("basics/" .. name))
    end)

    support.it_on_gpu("runs kernels/" .. name, function()
      assert.matches(expected, run("kernels/cuda_c/" .. name))
    end)
  end

  it("runs the kernels in Lua", function()
    assert.equal(run "basics/fill", run "kernels/lua/fill")
    assert.equal(run "basics/pointers", run "kernels/lua/pointers")
    assert.matches("8 +7 +6 +5 +4", run "kernels/lua/rows")
    assert_holds("64 by 48", run("kernels/lua/raytracer", scratch, "64"))
  end)

  it("classifies texts, and finds muon pairs", function()
    assert.matches("^9%d%% of 300 unseen texts", run "ml/text_classifier")
    assert.matches("^%d%d%d%d? of 5000 events pass.* 45 GeV +%d+ ####",
      run("science/muons", "5000"))
  end)

  it("trains a GPT, and resumes from its checkpoint to the same losses", function()
    local checkpoint = scratch .. ".safetensors"
    finally(function() os.remove(checkpoint) end)
    local function train(steps)
      local losses = {}
      for loss in run("ml/train_gpt", scratch, checkpoint, steps,
        "tiny"):gmatch "step %d+: loss ([%d.]+)" do
        losses[#losses + 1] = tonumber(loss)
      end
      return losses
    end
    write_scratch(("the quick brown fox jumps over the lazy dog. "):rep(20))
    local whole = train "40"
    assert.is_true(#whole == 4 and whole[4] < whole[1] / 2)
    assert.same({}, train "40")
    os.remove(checkpoint)
    assert.equal(2, #train "15")
    local resumed = train "40"
    assert.equal(3, #resumed)
    -- A GPU adds the embeddings' gradients in any order.
    for i, loss in ipairs(resumed) do assert.near(whole[i + 1], loss, 1e-4) end
  end)

  it("recovers a simulation's parameters", function()
    assert_holds("drift  is 0.2000, and was found as 0.", run "science/inverse")
  end)

  it("grows stripes by a spectral method", function()
    assert_holds("cells apart; theory says 16", run("science/turing", scratch, "96"))
  end)

  it("runs basics/rows", function()
    local output = run "basics/rows"
    assert_holds("  0 1 2 3\n  4 5 6 7\n  8 9 10 11\n  12 13 14 15\n  16 17 18 19\n", output)
    assert_holds("  0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19\n", output)
    assert_holds("  0 1 2\n  3\n  \n  4 5 6 7 8\n", output)
  end)

  -- The device prints to the process's own stdout, so this one needs a child.
  support.it_on_gpu("runs kernels/rows", function()
    local output, status = support.run(support.lua, "examples/kernels/cuda_c/rows.lua")
    assert_holds("row 3: 12 13 14 15\nrow 4: 16 17 18 19\n", output)
    assert_holds("row 0: 0 1 2\nrow 1: 3\nrow 2:\nrow 3: 4 5 6 7 8\n", output)
    assert.equal(0, status)
  end)

  it("finds the centres with k-means", function()
    assert_holds("Settled after", run "ml/kmeans")
  end)

  it("takes the softmax of uneven rows", function()
    assert_holds("0.665", run "ml/softmax")
  end)

  describe("logistic regression", function()
    it("finds the weights that made its data", function()
      assert_holds("The data was made with", run "ml/logistic_regression")
    end)

    it("fits a file whose features are off centre or constant", function()
      local samples = { { 1001, 5, 0 }, { 1002, 5, 0 }, { 1003, 5, 0 }, { 1004, 5, 1 } }
      assert(cuda.save(scratch, cuda.array(samples)))
      assert_holds("100.0% of 4 samples", run("ml/logistic_regression", scratch))
    end)

    it("refuses data that it cannot fit", function()
      for text, samples in pairs {
        ["only 0 and 1"] = { { 1, 2 } },
        ["expected a matrix"] = { 1, 0 },
        ["no NaN"] = { { 0 / 0, 1 } },
      } do
        assert(cuda.save(scratch, cuda.array(samples)))
        support.raises(text, run, "ml/logistic_regression", scratch)
      end
    end)
  end)

  describe("PageRank", function()
    it("ranks a generated graph", function()
      assert_holds("5000 nodes, 50000 edges", run "science/pagerank")
    end)

    it("ranks a file's nodes under their own ids", function()
      -- Two nodes link to a dead end. Each has rank r = (0.15 + 0.85 (1 - 2r)) / 3, or 1 / 4.7.
      write_scratch "from,to\n0,70\n5,70\n"
      local expected = "node 70 +%.4f\nnode 0 +%.4f\nnode 5 +%.4f\n$"
      assert.matches(expected:format(2.7 / 4.7, 1 / 4.7, 1 / 4.7), run("science/pagerank", scratch))
    end)

    it("stops at a line that it cannot read", function()
      write_scratch "1 2\n3 x\n"
      local output, status = support.run(support.lua, "examples/science/pagerank.lua", scratch)
      assert_holds(scratch .. ": line 2: ", output)
      assert.equal(1, status)
    end)
  end)

  describe("pictures", function()
    -- Gives a function from a place, as fractions of the width and height, to its brightness.
    local function read_picture(width, height)
      local file <close> = assert(io.open(scratch, "rb"))
      local bytes = file:read "a"
      local magic, size, _, start, _, columns, rows = string.unpack("<c2I4I4I4I4i4i4", bytes)
      local stride = (width + 3) // 4 * 4
      assert.same({ "BM", #bytes, width, -height }, { magic, size, columns, rows })
      assert.equal(stride * height, size - start)
      return function(x, y)
        return bytes:byte(start + 1 + y * height // 1 * stride + x * width // 1)
      end
    end

    it("draws the Mandelbrot set black", function()
      run("science/mandelbrot", scratch, "42")
      local brightness = read_picture(42, 31)
      assert.equal(0, brightness(0.65, 0.5))
      assert.is_true(brightness(0.95, 0.5) > 0)
    end)

    it("draws a hot planet on a cold plate", function()
      assert_holds("In 20 steps", run("science/heat", scratch, "142"))
      local brightness = read_picture(142, 142)
      assert.is_true(brightness(0.35, 0.65) > 250)
      assert.equal(0, brightness(0.05, 0.05))
    end)
  end)
end)

describe("the PageRank example's reader", function()
  local BANNER = "%%MatrixMarket matrix coordinate "

  it("takes edge lists as people save them", function()
    local expected = { nodes = 3, ids = { 0, 7, 30 }, sources = { 1, 2 }, targets = { 2, 3 } }
    for _, text in ipairs {
      "0 7\n7 30\n",
      "0 7\n7 30",
      "0\t7\r\n7\t30\r\n",
      "0 7\r7 30\r",
      "  0   7  \n\n\n7 30\n\n",
      "# a comment\n% another\n0 7 # and one more\n7 30\n",
      "\u{FEFF}0,7\n7, 30\n,\n",
      "0;7;0,5\n7;30;1,5\n",
      "0 7 0.5\n7 30 1.5\n",
      '0 7\t0.5\n7 30 {"weight": 3, "c": 1}\n',
      "0\t\t7\n7\t\t30\n",
      "0.0e+00 7.0e+00\n7.0e+00 3.0e+01\n",
      "FromNodeId\tToNodeId\n0\t7\n7\t30\n",
      '"a","b"\n"0","7"\n"7","30"\n',
      "weight,Target,Source\n1,7,0\n1,30,7\n",
      "timestamp,src_id,dst_id\n99,0,7\n98,7,30\n",
      "src_port,ToNodeId,FromNodeId\n1,7,0\n1,30,7\n",
      "0.000000000000000000e+00 7.000000000000000000e+00\n7 3.0e1\n",
      "source_id,source,target\n9,0,7\n9,7,30\n",
      "unixtime,dstid,source_idx\n9,7,0\n9,30,7\n",
      "# timestamp,src_id,dst_id\n9,0,7\n9,7,30\n",
      "#,source,target\n1,0,7\n2,7,30\n",
      "id_a,id_b,note\n0,7,x\n7,30,y\n",
      "follower,followee,weight\n0,7,1\n7,3e+01,1\n",
      "Unnamed: 0,a,b\n0,0,7\n1,7,30\n",
      ",a,b\n0,0,7\n1,7,30\n",
    } do
      assert.same({ expected }, { edges.parse(text) }, text)
    end
  end)

  it("keeps a matrix's unlinked nodes, and mirrors a symmetric one off its diagonal", function()
    local entries = "\r\n% a comment\r\n\r\n4 4 2\r\n2 1 0.5\r\n3 3 -1\r\n"
    local general = edges.parse(BANNER .. "real general" .. entries)
    assert.same({ nodes = 4, sources = { 2, 3 }, targets = { 1, 3 } }, general)
    local symmetric = edges.parse(BANNER .. "real Symmetric" .. entries)
    assert.same({ nodes = 4, sources = { 2, 1, 3 }, targets = { 1, 2, 3 } }, symmetric)
  end)

  it("says which line it cannot read, and why", function()
    local matrix = BANNER .. "pattern general\n"
    for text, expected in pairs {
      ["1 2\r\n\r\n3\r\n"] = "line 3: expected two node ids",
      ["1 x\n2 3\n"] = "line 1: expected two node ids",
      ["1 2\n2.5 3\n"] = "line 2: expected two node ids",
      ["1,1.23457E+11\n"] = "a spreadsheet may have dropped digits",
      ["epoch,sender,receiver\n7,1,2\n"] = "line 1: expected columns called source and target",
      ["1,9007199254740993.0\n"] = "line 1: expected two node ids",
      ["1,18446744073709551616\n"] = "line 1: expected two node ids",
      ["time,a,b\n7,1,2\n"] = "line 1: expected columns called source and target",
      ["1;12.000\n"] = "line 1: expected two node ids",
      ["1,2\n#REF!,3\n"] = "line 2: expected two node ids",
      ["1O 2O\n2 3\n"] = "line 1: expected two node ids",
      ["id,a,b\n7,1,2\n"] = "line 1: expected columns called source and target",
      ["Edges\nfrom,to\n1,2\n"] = "if line 1 is a title",
      ["1,,2\n"] = "line 1: expected two node ids",
      ["1 2\nfrom to\n"] = "line 2: expected two node ids",
      ["ann bob\nbob cy\n"] = "line 2: expected two node ids",
      ["from to\n1 5 6\n"] = "line 2: expected no more columns than the header on line 1",
      ["# nothing\n"] = "no edges",
      ["1\0 \0002\0"] = "not plain text",
      ["%%MatrixMarket matrix array real general\n"] = "line 1: expected a 'matrix coordinate'",
      [matrix] = "size is missing",
      [matrix .. "2 3 1\n1 1\n"] = "line 2: expected the rows, columns and entries of a square",
      [matrix .. "2 2 1\n0 1\n"] = "line 3: expected a row and a column from 1 to 2",
      [matrix .. "2 2 1\n1 3\n"] = "line 3: expected a row and a column from 1 to 2",
      [matrix .. "2 2 3\n1 2\n"] = "line 2: promises 3 entries, but 1 follow",
    } do
      local graph, message = edges.parse(text)
      assert.is_nil(graph, text)
      assert_holds(expected, message)
    end
  end)

  it("gets through runs of spaces that a quadratic search would take hours for", function()
    local gap = (" "):rep(1 << 20)
    for _, text in ipairs { "1" .. gap .. "2", "1,2,a" .. gap .. "b", gap .. "\n1;2" .. gap } do
      assert.same({ 1, 2 }, edges.parse(text).ids)
    end
  end)

  it("names a file that it cannot open or read", function()
    assert_holds("examples/absent: No such file", select(2, edges.read "examples/absent"))
    assert_holds("examples: Is a directory", select(2, edges.read "examples"))
  end)
end)
