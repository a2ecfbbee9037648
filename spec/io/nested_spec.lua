local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local lists = require "spec.support.lists"
local support = require "spec.support"

local ARCHIVES = { "a.npz", "a.safetensors" }

describe("nested tables", function()
  data.seed_each(29)
  local folder = files.new_folder_each()

  local function round_trip(name, t, options)
    assert(cuda.save(folder(name), t))
    return assert(cuda.load(folder(name), options))
  end

  -- Unlike assert.same, it tells 1 from 1.0 and 0.0 from -0.0.
  local function text_of(value)
    if type(value) ~= "table" then
      return cuda.type(value) and tostring(value) or ("%q"):format(value)
    end
    local texts = {}
    for key, item in pairs(value) do texts[#texts + 1] = text_of(key) .. "=" .. text_of(item) end
    table.sort(texts)
    return "{" .. table.concat(texts, ",") .. "}"
  end

  it("come back whole, or are refused for a collision", function()
    local KEYS = { 1, 2, "1", "a", "a.1", "", " %\"\\", 0.5, true, -7, "é" }
    local LEAVES = { 1, 1.0, -0.0, math.huge, 0 / 0, math.mininteger, false, "", "} \0\255%41" }
    local function value(depth)
      local kind, t = depth == 0 and 4 or math.random(depth < 3 and 5 or 3), {}
      for _ = 1, kind > 3 and math.random(0, 4) or 0 do t[data.choose(KEYS)] = value(depth + 1) end
      return kind == 1 and cuda.random(2) or kind == 2 and cuda.jagged { { depth }, {} }
        or kind > 3 and t or data.choose(LEAVES)
    end
    local kept = 0
    for _ = 1, 300 do
      local t, path = { value(0) }, folder(data.choose(ARCHIVES))
      local saved, message = cuda.save(path, t)
      if saved then
        assert.equal(text_of(t), text_of(cuda.load(path)))
        kept = kept + 1
      else
        assert.matches("two places have that name", message)
      end
    end
    assert.is_true(kept > 250)
  end)

  it("keep arrays shared, and load by prefixes", function()
    local w = cuda.ones(2)
    for _, name in ipairs(ARCHIVES) do
      local t = { head = { w = w }, layers = { { w = w, n = 1 }, { n = 2 } }, step = 3 }
      local loaded, metadata = round_trip(name, t)
      assert.is_true(rawequal(loaded.head.w, loaded.layers[1].w) and not next(metadata))
      assert.same(files.plain { layers = { t.layers[1] }, step = 3 },
        files.plain(round_trip(name, t, { names = { "layers.1", "step" } })))
      files.refused("entry 'lay': there is none", cuda.load(folder(name), { names = { "lay" } }))
    end
  end)

  it("leave a flat table flat, and as large as it may be", function()
    local t = { tied = cuda.ones(1) }
    for i = 1, 3000 do t[("a.long.name.for.layer.%d"):format(i)] = cuda.zeros(1) end
    t.also = t.tied
    local loaded = round_trip("a.npz", t, { names = { "tied", "also", "a.long.name.for.layer.7" } })
    assert.is_true(rawequal(loaded.tied, loaded.also))
    assert.equal(0, loaded["a.long.name.for.layer.7"][1])
    assert.equal(3002, #cuda.contents(folder "a.npz"))
    t = { w = t.tied, ["w.scale"] = t.tied, ["w.bias"] = cuda.zeros(1) }
    assert.same(files.plain { w = t.w }, files.plain(round_trip("a.npz", t, { names = { "w" } })))
  end)

  it("are refused with a cycle, a function or too much depth", function()
    local cycle, deep, path = { {} }, {}, folder "a.npz"
    cycle[1].up = cycle
    for _ = 1, 100 do deep = { deep } end
    support.raises("entry '1.up': a table holds itself", cuda.save, path, cycle)
    support.raises("entry 'a.f': array, table", cuda.save, path, { a = { f = print } })
    support.raises("a table cannot be a key", cuda.save, path, { [{}] = 1 })
    support.raises("more than 100 deep", cuda.save, path, deep)
    files.refused("make arrays of long lists", cuda.save(path, { lists.range(1, 20000) }))
  end)

  files.it_with_python "numpy, safetensors"("are arrays with dotted names to others", function()
    for _, name in ipairs(ARCHIVES) do
      assert(cuda.save(folder(name), { layers = { { w = cuda.range(1, 2) } }, step = 5 }))
    end
    assert.equal(("{'layers.1.w': array([1, 2])}\n"):rep(2), files.python([[
import sys, numpy, safetensors.numpy
print(dict(numpy.load(sys.argv[1])))
print(safetensors.numpy.load_file(sys.argv[2]))]], folder "a.npz", folder "a.safetensors"))
  end)
end)

describe("sharded safetensors", function()
  local folder = files.new_folder_each()

  local function load(map, options)
    assert(cuda.save(folder "1.safetensors", { a = cuda.array { 1 }, stale = cuda.ones(1) }))
    assert(cuda.save(folder "2.safetensors", { b = cuda.array { 2 } }, { metadata = { k = "v" } }))
    local index = ('{"metadata": {"total_size": 16}, "weight_map": {%s}}'):format(map)
    return cuda.load(files.write(folder "model.safetensors.index.json", index), options)
  end

  it("load as one table, by their index", function()
    assert.same({
      { a = { "int64", { 1 } }, b = { "int64", { 2 } } }, { total_size = "16", k = "v" },
    },
      files.plain { load '"a": "1.safetensors", "b": "2.safetensors"' })
    assert.equal("b", cuda.contents(folder "model.safetensors.index.json")[2].name)
    assert.equal(2, load('"a": "gone", "b": "2.safetensors"', { names = { "b" } }).b[1])
  end)

  it("give a message for a part that is missing, or elsewhere", function()
    files.refused("gone: No such file", load '"a": "1.safetensors", "b": "gone"')
    files.refused("1.safetensors: entry 'b': there is none", load '"b": "1.safetensors"')
    files.refused("not beside the index", load '"a": "../1.safetensors"')
    files.refused("has a weight_map", cuda.load(files.write(folder "config.json", "{}")))
  end)
end)
