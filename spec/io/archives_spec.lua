local cuda = require "cuda"
local data = require "spec.support.data"
local model = require "spec.support.model"
local support = require "spec.support"

local FORMS = { { ".npz" }, { ".npz", compress = true }, { ".safetensors" } }

local function safetensors(header, body) return string.pack("<s8", header) .. (body or "") end

local function entry(name, dtype, shape, from, to)
  return ('"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'):format(
    name,
    dtype,
    shape,
    from,
    to
  )
end

local function patch(bytes, at, text)
  return bytes:sub(1, at - 1) .. text .. bytes:sub(at + #text)
end

describe("archives", function()
  data.seed_each(41)

  local base
  before_each(function() base = os.tmpname() end)
  after_each(function()
    for _, extension in ipairs { "", ".npz", ".safetensors" } do
      os.remove(base .. extension)
    end
  end)

  local function read(path)
    local file <close> = assert(io.open(path, "rb"))
    return file:read "a"
  end

  local function bytes_of(form, entries, metadata)
    assert(cuda.save(base .. form[1], entries, { compress = form.compress, metadata = metadata }))
    return read(base .. form[1])
  end

  -- The file has no extension, so only its content tells the format.
  local function load(bytes, options)
    assert(assert(io.open(base, "wb")):write(bytes)):close()
    return cuda.load(base, options)
  end

  local function refused(text, bytes)
    local entries, message = load(bytes)
    assert.is_nil(entries)
    assert.matches(text, message, 1, true)
  end

  it("give back every dtype, layout and shape", function()
    for _, form in ipairs(FORMS) do
      local own = form[1] == ".npz" and "complex128" or "bfloat16"
      local entries = { one = cuda.array(5), none = cuda.zeros { 0, 3 } }
      entries.long = cuda.random(600000) -- more than one piece of a transfer
      for _, dtype in ipairs(model.join { support.dtypes, { "float16", "complex64", own } }) do
        entries[dtype] = data
          .zeros({ 3, 5 }, dtype, data.choose(data.layouts))
          :set(cuda.randint(0, 99, { 3, 5 }):astype(dtype))
      end
      local loaded, metadata = assert(load(bytes_of(form, entries)))
      assert.same({}, metadata)
      for name, a in pairs(entries) do
        assert.same({ a.dtype, a.shape }, { loaded[name].dtype, loaded[name].shape })
        assert.is_true(a:tobytes() == loaded[name]:tobytes(), name)
        loaded[name] = nil
      end
      assert.same({}, loaded)
    end
  end)

  it("keep names and metadata as text, whatever they contain", function()
    local texts =
      { "", "a/../b.npy", '"\\\n\0', "é😀", "os.exit() $(true)", "PK\5\6" .. ("\0"):rep(18) }
    for _, form in ipairs(FORMS) do
      local entries, metadata = {}, {}
      for i, text in ipairs(texts) do
        entries[text], metadata[text] = cuda.array(i), text
      end
      local loaded, found = assert(load(bytes_of(form, entries, metadata)))
      assert.same(metadata, found)
      for i, text in ipairs(texts) do
        assert.equal(i, loaded[text]:item())
      end
    end
  end)

  it("join jagged entries, list their contents, and load by name", function()
    local rows = { { 1, 2 }, {}, { 3 } }
    for _, form in ipairs(FORMS) do
      local bytes = bytes_of(form, { j = cuda.jagged(rows, "int8"), m = cuda.ones { 2, 1 } })
      local loaded, metadata = assert(load(bytes))
      assert.same({ rows, { ["j.layout"] = "jagged" } }, { loaded.j:totable(), metadata })
      local contents = cuda.contents(base)
      table.sort(contents, function(a, b) return a.name < b.name end)
      assert.same({
        { name = "j", dtype = "int8", shape = { 3, -1 } },
        { name = "m", dtype = "float64", shape = { 2, 1 } },
      }, contents)
      loaded = assert(load(bytes, { names = { "j.offsets" } }))
      assert.same({ { 0, 2, 2, 3 } }, { loaded["j.offsets"]:totable(), loaded.m })
      assert.matches("entry 'x': there is none", select(2, load(bytes, { names = { "x" } })))
      local unsound = { ["j.values"] = cuda.ones(3), ["j.offsets"] = cuda.array { 0, 4, 3 } }
      local function with_layout()
        return (bytes_of(form, unsound, { ["j.layout"] = "ragged" }):gsub("ragged", "jagged"))
      end
      refused("entry 'j': its offsets", with_layout())
      unsound["j.offsets"] = cuda.array { { 0, 3 } }
      refused("1-D offsets expected", with_layout())
      assert.matches("1-D offsets expected", select(2, cuda.contents(base)), 1, true)
    end
  end)

  it("hold strings in .npz, and more entries than a zip's short count", function()
    local entries = { format = "csr", other = "é", raw = "\255" }
    assert.same(entries, (load(bytes_of(FORMS[2], entries))))
    for i = 1, 0x10000 do
      entries["s" .. i] = "x"
    end
    assert.same({ s65536 = "x" }, (load(bytes_of(FORMS[1], entries), { names = { "s65536" } })))
  end)

  it("leave the old file alone when saving fails", function()
    for extension, dtype in pairs { [".npz"] = "bfloat16", [".safetensors"] = "complex128" } do
      local before = bytes_of({ extension }, { a = cuda.ones(2) })
      local ok, message =
        cuda.save(base .. extension, { a = cuda.ones(9), z = cuda.ones(1, dtype) })
      assert.is_nil(ok)
      assert.matches("entry 'z': .*" .. dtype, message)
      assert.equal(before, read(base .. extension))
    end
  end)

  it("name an entry whose dtype is unknown, unless it is left out", function()
    local header = entry("small", "F8_E4M3", "2", 0, 2) .. "," .. entry("b", "U8", "", 2, 3)
    local bytes = safetensors("{" .. header .. "}  ", "abc")
    refused("entry 'small': dtype 'F8_E4M3'", bytes)
    refused("list them in the option 'names'", bytes)
    assert.equal(99, load(bytes, { names = { "b" } }).b:item())
    bytes = bytes_of(FORMS[1], { dates = cuda.zeros(1), b = cuda.array(7) }):gsub("<f8", "<M8")
    refused("(dtype '<M8') are not supported; to load the others, list them in the option", bytes)
    assert.equal(7, load(bytes, { names = { "b" } }).b:item())
    local inherited = setmetatable({}, { __index = { "b" } })
    support.raises("plain table", cuda.load, base, { names = inherited })
  end)

  it("read JSON strictly", function()
    local function with_metadata(text) return safetensors('{"__metadata__":' .. text .. "}") end
    local escaped = [[ { "\"\\\/\b\f\n\r\t" : "a\u0000\u00E9\u20ac\ud83d\uDE00é" } ]]
    assert.same({ ['"\\/\b\f\n\r\t'] = "a\0é€😀é" }, select(2, load(with_metadata(escaped))))
    assert.same({ {}, {} }, { load(with_metadata "null") })
    for _, text in ipairs {
      "true", "false", "[]", "-0", "1.5e-3", "2E+400", "0." .. ("1"):rep(300), "[1 , [null]]",
    } do
      refused("not all strings", with_metadata('{"k":' .. text .. "}"))
    end
    for _, text in ipairs {
      "", "01", "-", "1.", ".5", "1e", "+1", "0x1", "nul", "nulll", "NaN", "[1,]", "[1 2]", "{,}",
      "{1:2}", '"a', '"\n"', '"\0"', '"\\x"', '"\\u12"', '"\\ud800"', '"\\udc00\\udc00"', '""}}',
      '""}}\0',
    } do
      refused("malformed JSON", with_metadata('{"k":' .. text .. "}"))
    end
    refused("malformed JSON at byte 19", with_metadata "[1;2]")
    for _, shape in ipairs { "1.0", "1e0", "-1", "9223372036854775808" } do
      refused("malformed header", safetensors("{" .. entry("a", "U8", shape, 0, 1) .. "}", "x"))
    end
  end)

  it("refuse a header that is past a limit without building it", function()
    local keys = {}
    for i = 1, 100002 do keys[i] = ('"%x":{}'):format(i) end
    for text, header in pairs {
      ["more than 100000 entries"] = table.concat(keys, ","),
      ["more than 1600000 values"] = '"a":[' .. ("[],"):rep(1599998) .. "[]]",
      ["nested more than 16"] = '"a":[' .. ("[],"):rep(500000) .. ("["):rep(15),
      ["malformed JSON"] = '"a":[' .. ("[],"):rep(500000),
    } do
      refused(text, safetensors("{" .. header .. "}"))
      collectgarbage "stop"
      local before = collectgarbage "count"
      cuda.load(base)
      local bytes = (collectgarbage "count" - before) * 1024
      collectgarbage "restart"
      assert.is_true(bytes < 3 * #header, text)
    end
    refused("more than 100000 entries", safetensors("{" .. table.concat(keys, ",", 2) .. "}"))
  end)

  it("are refused when cut at any byte", function()
    for _, form in ipairs(FORMS) do
      local whole = bytes_of(form, { a = cuda.range(1, 3) }, { k = "v" })
      for length = 0, #whole - 1 do
        refused(base, whole:sub(1, length))
      end
    end
  end)

  it("refuse an unsound safetensors header before any allocation", function()
    cuda.trim()
    cuda.set_memory_limit(1)
    local first = entry("a", "U8", "2", 0, 2) .. ","
    for text, header in pairs {
      ["entry 'b': it overlaps"] = first .. entry("b", "U8", "3", 1, 4),
      ["entry 'b': there is a gap"] = first .. entry("b", "U8", "1", 3, 4),
      ["entry 'b': truncated"] = first .. entry("b", "U8", 1 << 40, 2, (1 << 40) + 2),
      ["entry 'b': 2 bytes do not make"] = first .. entry("b", "F32", 1 << 40, 2, 4),
      ["entry 'b': shape is too large"] = first .. entry("b", "U8", "4294967296,4294967296", 2, 4),
      ["entry 'a': it is in the header twice"] = first .. entry("a", "U8", "2", 2, 4),
      ["belong to no entry"] = first:sub(1, -2),
      ["malformed JSON"] = first,
      ["not all strings"] = '"__metadata__":{"n":1}',
      ["nested more than 16"] = '"a":' .. ("["):rep(100000),
      ["header is longer"] = (" "):rep(16 << 20),
      ["not UTF-8"] = '"\255":1',
    } do
      refused(text, safetensors("{" .. header .. "}", "1234"))
    end
  end)

  it("refuse an .npz entry that is wrongly summed, overlapping or oversized", function()
    for _, form in ipairs { FORMS[1], FORMS[2] } do
      local whole = bytes_of(form, { a = cuda.range(1, 9), b = cuda.range(1, 9) })
      local record = whole:find("PK\1\2", 1, true)
      local size = record + 46 + #"a.npy" + 4
      refused("entry 'a': its checksum", patch(whole, record + 16, "1234"))
      refused("entry 'a.npy': it overlaps", patch(whole, size + 8, string.pack("<i8", 400)))
      refused("cannot hold its size", patch(whole, size, string.pack("<i8", 1 << 40)))
      refused("entry 'a': it is encrypted", patch(whole, record + 8, "\1"))
    end
  end)

  it("check a large entry's sum before it gets memory", function()
    local whole = bytes_of(FORMS[2], { a = cuda.zeros(65 << 20, "uint8") })
    collectgarbage()
    cuda.trim()
    cuda.set_memory_limit(1)
    refused("entry 'a': its checksum", patch(whole, whole:find("PK\1\2", 1, true) + 16, "1234"))
  end)

  it("give arrays or a message, whatever is changed in them", function()
    local pieces =
      { "", "\0", "\255\255\255\255", "-1", "9999999999999999999", '"', "\\u", "[", "," }
    local rounds, loads = tonumber(os.getenv "LUA_CUDA_FUZZ" or 700), 0
    for _, form in ipairs(FORMS) do
      local entries = { j = cuda.jagged { { 1 }, { 2, 3 } }, m = cuda.ones({ 2, 2 }, "float16") }
      local whole = bytes_of(form, entries, { note = "é\n" })
      for _ = 1, rounds do
        local bytes = whole
        for _ = 1, math.random(3) do
          local at = math.random(#bytes)
          local piece = math.random(2) == 1 and string.char(math.random(0, 255))
            or data.choose(pieces)
          bytes = math.random(4) > 1 and patch(bytes, at, piece)
            or bytes:sub(1, at) .. piece .. bytes:sub(at + math.random(3))
        end
        for _, outcome in ipairs { { load(bytes) }, { cuda.contents(base) } } do
          assert(outcome[1] or outcome[2]:find(base, 1, true))
          loads = loads + (outcome[1] and 1 or 0)
        end
      end
    end
    assert.is_true(loads > rounds / 10 and loads < 5 * rounds)
  end)
end)
