local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"
local support = require "spec.support"

local function descr_of(dtype, order)
  local width = model.bits(dtype) // 8
  return (width == 1 and "|" or order) .. dtype:sub(1, 1) .. width
end

local function header(descr, shape, fortran)
  return ("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }")
    :format(descr:find "^%[" and descr or "'" .. descr .. "'", fortran and "True" or "False", shape)
end

local function file_bytes(text, body, version)
  version = version or 1
  return "\x93NUMPY" .. string.pack(version == 1 and "<BBs2" or "<BBs4", version, 0, text .. "\n")
    .. body
end

local function packed(values, dtype, order)
  return table.concat(model.map(values, function(value)
    return string.pack(order .. model.formats[dtype], value == true and 1 or value or 0)
  end))
end

describe(".npy files", function()
  data.seed_each(11)

  local path
  before_each(function() path = os.tmpname() end)
  after_each(function() os.remove(path) end)

  local function load_bytes(bytes)
    assert(assert(io.open(path, "wb")):write(bytes)):close()
    return cuda.load(path)
  end

  local function saved_bytes()
    local file <close> = assert(io.open(path, "rb"))
    return file:read "a"
  end

  local function refused(text, bytes)
    local array, message = load_bytes(bytes)
    assert.is_nil(array)
    assert.matches(path, message, 1, true)
    assert.matches(text, message, 1, true)
  end

  it("load under NumPy's other spellings of a dtype", function()
    for descr, dtype in pairs {
      ["<d"] = "float64", [">f"] = "float32", ["<q"] = "int64", ["?"] = "bool", ["|b"] = "int8",
      float64 = "float64", uint16 = "uint16", B = "uint8", ["=i"] = "int32", double = "float64",
      [">H"] = "uint16", L = "uint64", bool_ = "bool",
    } do
      local values = data.values(3, dtype)
      local body = packed(values, dtype, descr:match "^[<>]" or "=")
      local a = assert(load_bytes(file_bytes(header(descr, "3,"), body)))
      assert.same({ dtype, values }, { a.dtype, a:totable() }, descr)
    end
    refused("floats of this width (dtype '<g')", file_bytes(header("<g", "0,"), ""))
    refused("complex numbers", file_bytes(header("G", "0,"), ""))
  end)

  it("load in every version, byte order and memory order", function()
    for _, dtype in ipairs(support.dtypes) do
      local values = data.values(24, dtype)
      local by_column = lists.of(24, function(i)
        return values[(i - 1) % 2 * 12 + (i - 1) // 2 % 3 * 4 + (i - 1) // 6 + 1]
      end)
      for version = 1, 3 do
        for _, order in ipairs { "<", ">" } do
          for fortran, stored in pairs { [false] = values, [true] = by_column } do
            local text = header(descr_of(dtype, order), "2, 3, 4", fortran)
            local a = assert(load_bytes(file_bytes(text, packed(stored, dtype, order), version)))
            assert.same({ dtype, { 2, 3, 4 } }, { a.dtype, a.shape })
            data.same(values, a, text)
          end
        end
      end
    end
  end)

  it("load with one value, with none, and with other writers' headers", function()
    local body = string.pack("<i2", -300)
    assert.same({}, load_bytes(file_bytes(header("<i2", ""), body)).shape)
    assert.same({ 0, 3 }, load_bytes(file_bytes(header("<i2", "0, 3"), "")).shape)
    for _, text in ipairs {
      header("<i2", "1L, 1L"),
      [[{"shape":(1,1),"fortran_order":False,"descr":"<i2"}]],
    } do
      assert.same({ { -300 } }, assert(load_bytes(file_bytes(text, body))):totable())
    end
  end)

  it("load any nonzero byte as one true", function()
    assert.equal(2, load_bytes(file_bytes(header("|b1", "3,"), "\0\2\255")):sum())
  end)

  it("are refused by name when they hold other types", function()
    for descr, name in pairs {
      ["<c32"] = "complex", ["|O"] = "object", ["<f16"] = "f16", ["<U3"] = "U3",
      ["[('a', '<i4'), ('b', '<f4')]"] = "record",
    } do
      refused(name, file_bytes(header(descr, "1,"), ("\0"):rep(16)))
    end
  end)

  it("are refused when cut at any byte", function()
    local whole = file_bytes(header("<i4", "2,"), "12345678")
    for length = 0, #whole - 1 do refused("", whole:sub(1, length)) end
  end)

  it("are refused when more follows the array, since that would be lost", function()
    local whole = file_bytes(header("<i4", "2,"), "12345678")
    refused("4 bytes follow the array", whole .. "9abc")
    refused("follow the array", whole .. whole)
    refused("follow the array", (whole:gsub("\n", "\r\n")))
  end)

  it("have no entries for `names` to pick", function()
    assert(cuda.save(path, cuda.ones(1)))
    assert.matches("nothing to pick", select(2, cuda.load(path, { names = { "a" } })))
  end)

  it("are refused before anything is allocated when they claim too much", function()
    cuda.trim()
    cuda.set_memory_limit(1)
    for _, shape in ipairs {
      "3,", "1000000000000,", "4294967296, 4294967296", "2305843009213693953,", ("9"):rep(30),
    } do
      refused("", file_bytes(header("<f8", shape), ("\0"):rep(16)))
    end
    refused("", "\x93NUMPY\2\0\255\255\255\255{")
  end)

  it("are refused when malformed or missing", function()
    local body = ("\0"):rep(8)
    refused("npy", "x,y\n1,2\n3,4\n5,6\n")
    refused("version", file_bytes(header("<f8", "1,"), body, 4))
    for _, shape in ipairs { "-1,", "1.5,", "n,", ("1,"):rep(9), ",", "1,,1" } do
      refused("", file_bytes(header("<f8", shape), body))
    end
    refused("", file_bytes("{'descr': '<f8'}", body))
    refused("malformed", file_bytes(header("<f8", "1,"):gsub("}", "'descr': '<i8'}"), body))
    assert.matches("No such file", select(2, cuda.load(path .. ".missing")))
  end)

  it("are saved as NumPy saves them, from any layout", function()
    for _, dtype in ipairs(support.dtypes) do
      local values = data.values(6, dtype)
      for text, shape in pairs { ["6,"] = { 6 }, ["2, 3"] = { 2, 3 } } do
        assert.is_true(cuda.save(path, data.array(values, dtype, data.choose(data.layouts), shape)))
        local padded = header(descr_of(dtype, "<"), text)
        padded = padded .. (" "):rep(-(#padded + 11) % 64)
        assert.equal(file_bytes(padded, packed(values, dtype, "<")), saved_bytes())
      end
    end
  end)

  it("come back whole when they are longer than a chunk", function()
    local a = cuda.range(1, 3 * 1500001):reshape({ 3, -1 })
    for _, view in ipairs { a, a:transpose(), cuda.array(2.5), cuda.zeros { 0, 2 } } do
      assert(cuda.save(path, view))
      local loaded <close> = assert(cuda.load(path))
      assert.same(view.shape, loaded.shape)
      assert.is_true(loaded:eq(view):all())
    end
  end)

  it("come back with the largest shape that an array can have", function()
    assert(cuda.save(path, cuda.zeros({ 0, math.maxinteger // 2 }, "int16")))
    assert.same({ 0, math.maxinteger // 2 }, assert(cuda.load(path)).shape)
  end)

  it("keep their permissions and their links when saved again", function()
    local link = path .. ".link"
    finally(function() os.remove(link) end)
    support.run("chmod", "640", path)
    support.run("ln", "-s", path, link)
    assert(cuda.save(link, cuda.range(1, 3)))
    assert.same({ 1, 2, 3 }, cuda.load(path):totable())
    assert.equal("640\n777\n", (support.run("stat", "-c", "%a", path, link)))
    assert.same({ nil, "spec: not a regular file" }, { cuda.save("spec", cuda.ones(1)) })
  end)

  it("are made where a link points, and a loop of links is refused", function()
    local link = path .. ".link"
    finally(function() os.remove(link) end)
    os.remove(path)
    support.run("ln", "-s", path:match "[^/]*$", link)
    assert(cuda.save(link, cuda.range(1, 3)))
    assert.same({ 1, 2, 3 }, cuda.load(path):totable())
    os.remove(path)
    support.run("ln", "-s", link, path)
    assert.matches("symbolic links", select(2, cuda.save(link, cuda.range(1, 3))))
    os.remove(path)
  end)

  it("are replaced only by someone who may write to them", function()
    assert(cuda.save(path, cuda.range(1, 3)))
    support.run("chmod", "444", path)
    finally(function() support.run("chmod", "600", path) end)
    local writable <close> = io.open(path, "ab") -- as it is for root
    assert.equal(writable and true, (cuda.save(path, cuda.range(1, 2))))
    assert.equal(writable and 2 or 3, #cuda.load(path))
  end)

  it("stay as they were when a save fails", function()
    assert(cuda.save(path, cuda.range(1, 3)))
    local before, freed = saved_bytes(), cuda.ones(5)
    freed:free()
    support.raises("freed", cuda.save, path, freed)
    assert.equal(before, saved_bytes())
    local saved, message = cuda.save(path .. "/below.npy", cuda.ones(1))
    assert.is_nil(saved)
    assert.matches("below.npy", message, 1, true)
  end)

  local host, counts <close> = os.getenv "LUA_CUDA_HOST", io.open "/proc/thread-self/io"
  local it_shares = support.it_if(host and counts and tonumber((support.run "nproc")) > 1,
    "needs two cores, and Linux's counts of what a thread has read")
  it_shares("are read by several threads when they are long #threads", function()
    assert.same({ "", 0 }, { support.run(host, "threads", 1, ([[
      local function bytes_read()
        local file <close> = assert(io.open "/proc/thread-self/io")
        return tonumber(file:read("a"):match "rchar: (%%d+)")
      end
      local a, path = cuda.range(1, 1300001), %q
      assert(cuda.save(path, a))
      for _ = 1, 500 do
        local before = bytes_read()
        assert(cuda.load(path):eq(a):all())
        if bytes_read() - before < a.nbytes then return end
      end
      error "one thread read it all"]]):format(path)) })
  end)

  support.it_on_gpu("load with under 64 MiB of extra host memory", function()
    local size = 256 << 20
    local file = assert(io.open(path, "wb"))
    file:write(file_bytes(header("|u1", size .. ","), ""))
    file:seek("cur", size - 1)
    file:write("\7"):close()
    local function resident()
      local status <close> = assert(io.open "/proc/self/status")
      return tonumber(status:read("a"):match "VmRSS:%s*(%d+)") << 10
    end
    local before, peak = resident(), 0
    debug.sethook(function() peak = math.max(peak, resident()) end, "r")
    local a <close> = cuda.load(path)
    debug.sethook()
    assert.equal(7, a:sum())
    assert.is_true(peak > 0 and peak - before < 64 << 20, "grew by " .. peak - before)
  end)
end)
