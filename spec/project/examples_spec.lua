local cuda = require "cuda"
local files = require "spec.support.files"
local support = require "spec.support"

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
  local folder = files.new_folder_each()
  local scratch, picture

  before_each(function()
    scratch, picture = folder "scratch", folder "a.png"
  end)

  local function write_scratch(text) files.write(scratch, text) end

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
    run("kernels/lua/raytracer", picture, "64")
    assert.same({ 48, 64 }, cuda.load(picture).shape)
  end)

  it("classifies texts", function()
    assert.matches("^9%d%% of 300 unseen texts", run "ml/text_classifier")
  end)

  it("finds muon pairs in a Parquet file", function()
    local function pair(a, b) return cuda.jagged({ { a, b }, { a, a }, {} }, "float32") end
    assert(cuda.save(folder "a.parquet", {
      Muon_pt = pair(45, 45), Muon_eta = pair(0, 0), Muon_phi = pair(0, 3),
      Muon_charge = pair(1, -1), MET_pt = cuda.array { 20, 40, 60 },
    }))
    assert.matches("^1 of 3 events pass.* 30 GeV +1 #", run("science/muons", folder "a.parquet"))
    assert.matches("^%d%d%d%d%d? of 100000 events pass.* 45 GeV +%d+ ####", run "science/muons")
  end)

  it("trains a GPT, and resumes from its checkpoint to the same losses", function()
    local checkpoint = scratch .. ".safetensors"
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
    assert_holds("cells apart; theory says 16", run("science/turing", picture, "96"))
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
      local path = files.write(folder "a.csv", "to;weight;from\n70;0,5;0\n70;1;5\n")
      assert(cuda.contents(path))
      local expected = "node 70 +%.4f\nnode 0 +%.4f\nnode 5 +%.4f\n$"
      assert.matches(expected:format(2.7 / 4.7, 1 / 4.7, 1 / 4.7),
        run("science/pagerank", path, "from", "to"))
    end)

    it("stops at an id that is missing", function()
      local path = files.write(folder "a.csv", "source,target\n1,2\n3,\n")
      assert(cuda.contents(path))
      local output, status = support.run(support.lua, "examples/science/pagerank.lua", path)
      assert_holds("expected a whole number in each row of 'target'", output)
      assert.equal(1, status)
    end)
  end)

  describe("pictures", function()
    -- Gives a function from a place, as fractions of the width and height, to its brightness.
    local function read_picture(width, height)
      local pixels = assert(cuda.load(picture))
      assert.same({ height, width, 3 }, pixels.shape)
      return function(x, y)
        return pixels[{ y * height // 1 + 1, x * width // 1 + 1 }]:max()
      end
    end

    it("draws the Mandelbrot set black", function()
      run("science/mandelbrot", picture, "42")
      local brightness = read_picture(42, 31)
      assert.equal(0, brightness(0.65, 0.5))
      assert.is_true(brightness(0.95, 0.5) > 0)
    end)

    it("draws a hot planet on a cold plate", function()
      assert_holds("In 20 steps", run("science/heat", picture, "142"))
      local brightness = read_picture(142, 142)
      assert.is_true(brightness(0.35, 0.65) > 250)
      assert.equal(0, brightness(0.05, 0.05))
    end)
  end)
end)
