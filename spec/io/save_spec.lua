local core = require "cuda.core"
local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local lists = require "spec.support.lists"
local support = require "spec.support"

local function listing_of(folder) return (support.run("env", "LC_ALL=C", "ls", "-A", folder())) end

describe("saving", function()
  data.seed_each(23)
  local folder = files.new_folder_each()

  local function raises(text, name, ...)
    support.raises(text, cuda.save, folder(name), ...)
    assert.equal("", listing_of(folder))
  end

  local function refused(text, name, entries, metadata)
    local saved, message = cuda.save(folder(name), entries, { metadata = metadata })
    assert.is_nil(saved)
    assert.matches(text, message, 1, true)
    assert.equal("", listing_of(folder))
  end

  it("refuses an extension that names another format", function()
    local a = cuda.ones(2)
    for extension in ("gif TIFF xlsx json txt h5 pt mat npy.gz mp4 7z"):gmatch "%S+" do
      local text =
        ("cannot write .%s files; there are .npy"):format(extension:match("%w+$"):lower())
      raises(text, "a." .. extension, a)
      raises(text, "a." .. extension, { a = a })
    end
    for _, name in ipairs { "a.npz", "a.NPZ", "a.safetensors" } do
      raises("put the array in a table", name, a)
      raises("put the array in a table", name, cuda.jagged { { 1 } })
    end
    raises("ends in .npz, .safetensors, .parquet or .csv", "a.npy", { a = a })
  end)

  it("writes one array as .npy under any other name", function()
    support.run("mkdir", folder "b.png")
    for _, name in ipairs { "a", "png", "a.NPY", "a.png.npy", "a.bin", "a.0001", "b.png/a" } do
      assert(cuda.save(folder(name), cuda.range(1, 2), { compress = false, metadata = {} }))
      assert.same({ 1, 2 }, cuda.load(folder(name)):totable())
    end
  end)

  it("refuses options that the format cannot honour", function()
    local a = cuda.ones(2)
    raises(".npy has no metadata", "a.npy", a, { metadata = { k = "v" } })
    raises(".npy has no metadata", "a", a, { metadata = { k = "v" } })
    raises("only .npz can be compressed", "a.npy", a, { compress = true })
    raises("only .npz can be compressed", "a.safetensors", { a = a }, { compress = true })
  end)

  it("refuses a table with content that only its metatable gives", function()
    local a = cuda.ones(2)
    local function proxies(value)
      return {
        setmetatable({}, { __index = function() return value end }),
        setmetatable({ own = value }, { __index = { inherited = value } }),
        setmetatable({ own = value }, { __pairs = function() return next, { other = value } end }),
      }
    end
    for _, entries in ipairs(proxies(a)) do raises("plain table", "a.npz", entries) end
    for _, metadata in ipairs(proxies "text") do
      raises("plain table", "a.npz", { a = a }, { metadata = metadata })
    end
    local object = setmetatable({ a = a }, { __index = { class = "Layer", forward = print } })
    assert(cuda.save(folder "a.npz", object, { metadata = setmetatable({}, {}) }))
  end)

  it("refuses names that would not come back", function()
    local a, j = cuda.range(0, 1), cuda.jagged { { 1 } }
    local parts = { ["j.values"] = j.values, ["j.offsets"] = j.offsets }
    for _, name in ipairs { "a.npz", "a.safetensors" } do
      refused("entry 'j.values': a jagged array needs", name, { j = j, ["j.values"] = j })
      refused("entry 'j.offsets': a jagged array needs", name, { j = j, ["j.offsets"] = a })
      refused("another layout", name, { j = j }, { ["j.layout"] = "dense" })
      refused("'j.layout' would make two entries", name, parts, { ["j.layout"] = "jagged" })
      refused("is not UTF-8", name, { a = a }, { k = "\255" })
      refused("is not UTF-8", name, { ["\255"] = j })
    end
    refused("the format keeps that name", "a.npz", { ["__MACOSX/._a"] = a })
    refused("the format keeps that name", "a.safetensors", { __metadata__ = a })
  end)

  it("refuses what is past a limit", function()
    local a, many, long = cuda.zeros(0), {}, {}
    for i = 1, 100001 do many["a" .. i] = a:slice(1) end
    for i = 1, 260 do long[("n"):rep(65000) .. i] = a:slice(1) end
    refused("more than 100000 entries", "a.npz", many)
    refused("directory is longer than 16777216", "a.npz", long)
    refused("header is longer than 16777216", "a.safetensors", long)
    refused("its name is longer than 65535", "a.npz", { [("n"):rep(65532)] = a })
    refused("metadata is longer than 65535", "a.npz", {}, { k = ("\n"):rep(11000) })
    refused("metadata is longer than 16777216", "a.safetensors", {}, { k = ("x"):rep(16 << 20) })
    refused("a string is longer than 1048576", "a.npz", { s = ("\255"):rep((1 << 20) + 1) })
    refused("is longer than 1048576", "a.npz", { s = ("x"):rep((1 << 18) + 1) })
    refused("cannot end in a zero byte", "a.npz", { s = "x\0" })
  end)

  it("refuses a header with more values than loading takes", function()
    local a, entries, metadata = cuda.zeros { 0, 1, 1, 1, 1, 1, 1, 1 }, {}, {}
    for i = 1, 100000 do entries[("%x"):format(i)] = a end
    for i = 1, 200000 do metadata[("%x"):format(i)] = "" end
    refused("more than 1600000 values", "a.safetensors", entries, metadata)
  end)

  it("keeps only what loading gives back whole", function()
    local STEMS = { "j", "j", "j", "", "é", "\255", "\0", "__metadata__", "__MACOSX/._", "d/" }
    local ENDINGS = { "", "", ".values", ".offsets", ".layout", ".npy", ".values.offsets" }
    local TEXTS = { "jagged", "jagged", "", "é\n\"", "\255", "a\0b", "a\0", "\u{d800}", "PK\5\6" }
    local DTYPES = { "bool", "uint8", "int64", "float16", "bfloat16", "complex64", "complex128" }
    local function name() return data.choose(STEMS) .. data.choose(ENDINGS) end
    local function value()
      local kind = math.random(8)
      local shape = lists.of(math.random(0, 7), function() return data.choose { 0, 1, 1, 2, 2 } end)
      local items = cuda.randint(0, 3, { 3, table.unpack(shape) }):astype(data.choose(DTYPES))
      return kind == 1 and data.choose(TEXTS)
        or kind <= 4 and pcall(cuda.unflatten, items, { 3 })
          and cuda.unflatten(items, { 1, 0, 2 }):slice(math.random(4))
        or kind <= 6 and items[2] and #shape > 0 and items[2]:transpose()
        or data.choose { cuda.array { 0, 3 }, cuda.array(5), items }
    end
    local function plain(values)
      local tables = {}
      for key, a in pairs(values) do
        tables[key] = type(a) == "string" and a or { cuda.type(a), a.dtype, a.shape, a:totable() }
      end
      return tables
    end

    local ROUNDS, kept = 600, 0
    for _ = 1, ROUNDS do
      local entries, metadata = {}, {}
      for _ = 1, math.random(0, 4) do entries[name()] = value() end
      for _ = 1, math.random(0, 2) do metadata[name()] = data.choose(TEXTS) end
      if math.random(5) == 1 then
        entries["j.values"], entries["j.offsets"], metadata["j.layout"] = value(), value(), "jagged"
      end
      local path = folder(data.choose { "a.npz", "a.safetensors" })
      local compress = path:find "npz$" and math.random(2) == 1
      if cuda.save(path, entries, { metadata = metadata, compress = compress }) then
        local loaded, found = assert(cuda.load(path))
        for key, a in pairs(entries) do
          if cuda.type(a) == "jagged" then metadata[key .. ".layout"] = "jagged" end
        end
        assert.same({ plain(entries), metadata }, { plain(loaded), found })
        kept = kept + 1
      end
    end
    assert.is_true(kept > ROUNDS / 5 and kept < ROUNDS * 0.8, kept .. " were kept")
  end)
end)

describe("a save's draft", function()
  local folder = files.new_folder_each()

  -- As on a file system that has no anonymous files.
  local NAMED_ONLY = [[
    local core = require "cuda.core"
    local open = core.open_draft
    function core.open_draft(path, kind, ...) return kind == "named" and open(path, kind, ...) end
  ]]

  -- Saves in a child process, which runs a shell command halfway.
  local function save_with(prelude, command)
    return support.child(prelude .. ([[
      local core = require "cuda.core"
      local write, calls = core.write_entry, 0
      function core.write_entry(...)
        calls = calls + 1
        if calls == 2 then os.execute(%q) end
        return write(...)
      end
      assert(cuda.save(%q, { new = cuda.ones(100000) }))
    ]]):format(command, folder "a.npz"))
  end

  local function names_in(path) return cuda.contents(path)[1].name end

  local has_anonymous_files <close> = core.open_draft("/tmp/", "anonymous")
  support.it_if(has_anonymous_files, "needs O_TMPFILE")("vanishes with a killed process", function()
    assert(cuda.save(folder "a.npz", { old = cuda.ones(1) }))
    save_with("", "kill -9 $PPID")
    assert.same({ "a.npz\n", "old" }, { listing_of(folder), names_in(folder "a.npz") })
  end)

  it("that has a name is removed by the next save to the folder, if its writer died", function()
    assert(cuda.save(folder "a.npz", { old = cuda.ones(1) }))
    save_with(NAMED_ONLY, "kill -9 $PPID")
    assert.matches("^%.lua%-cuda%-draft%-", listing_of(folder))
    assert(cuda.save(folder "b.npy", cuda.ones(1)))
    assert.same({ "a.npz\nb.npy\n", "old" }, { listing_of(folder), names_in(folder "a.npz") })
  end)

  it("is left alone while it is being written, and takes the old file's permissions", function()
    assert(cuda.save(folder "a.npz", { old = cuda.ones(1) }))
    support.run("chmod", "640", folder "a.npz")
    local other = ("cuda.save([[%sb.npy]], cuda.ones(1))"):format(folder())
    save_with(NAMED_ONLY, ("%s -l cuda -e '%s'"):format(support.lua, other))
    assert.same({ "a.npz\nb.npy\n", "new" }, { listing_of(folder), names_in(folder "a.npz") })
    assert.equal("640\n", (support.run("stat", "-c", "%a", folder "a.npz")))
  end)

  it("that has a name is removed when the save fails", function()
    local source = ("io.write(type(cuda.save(%q, { s = '\\0' })))"):format(folder "a.npz")
    assert.matches("nil$", (support.child(NAMED_ONLY .. source)))
    assert.equal("", listing_of(folder))
  end)

  local ELSEWHERE = ".lua-cuda-draft-0123456789abcdef-another.machine"

  it("from another machine is removed only after a day", function()
    support.run("touch", "-d", "2 days ago", folder ".lua-cuda-draft-notes")
    support.run("touch", "-d", "2 hours ago", folder(ELSEWHERE))
    assert(cuda.save(folder "a.npy", cuda.ones(1)))
    assert.matches(ELSEWHERE, listing_of(folder), 1, true)
    support.run("touch", "-d", "2 days ago", folder(ELSEWHERE))
    assert(cuda.save(folder "a.npy", cuda.ones(1)))
    assert.equal(".lua-cuda-draft-notes\na.npy\n", listing_of(folder))
  end)

  it("is looked for in a large folder only now and then", function()
    for i = 1, 100 do assert(io.open(folder(i), "w")):close() end
    assert(cuda.save(folder "a.npy", cuda.ones(1)))
    support.run("touch", "-d", "2 days ago", folder(ELSEWHERE))
    local is_there = lists.of(4, function()
      assert(cuda.save(folder "a.npy", cuda.ones(1)))
      return listing_of(folder):find(ELSEWHERE, 1, true) ~= nil
    end)
    assert.same({ true, true, true, false }, is_there)
  end)
end)
