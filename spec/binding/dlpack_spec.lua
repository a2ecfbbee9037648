local cuda = require "cuda"
local probe = require "probe"
local support = require "spec.support"

local LAYOUT = "!I4I4 TT I8 T i4i4i4 BBI2 TT I8"
local FIELDS = {
  "major", "minor", "manager", "deleter", "flags", "data", "device_type", "device_id", "ndim",
  "code", "bits", "lanes", "shape", "strides", "byte_offset",
}
local DEVICE_TYPE = support.on_gpu and 2 or support.on_delayed and 12 or 1

local function fields_of(tensor)
  local fields = {}
  for i, value in ipairs { LAYOUT:unpack(probe.read(tensor, LAYOUT:packsize())) } do
    fields[FIELDS[i] or "end"] = value
  end
  return fields
end

-- Another library's description of the same memory, with some fields changed.
local function variant(tensor, changes)
  local fields, values = fields_of(tensor), {}
  for i, name in ipairs(FIELDS) do
    values[i] = changes[name] or fields[name]
  end
  return probe.tensor(LAYOUT:pack(table.unpack(values)))
end

describe("DLPack", function()
  before_each(probe.releases)

  it("gives back the same memory, for every dtype and layout", function()
    local all = { "float16", "bfloat16", "complex64", "complex128", table.unpack(support.dtypes) }
    for _, dtype in ipairs(all) do
      local whole = cuda.range(0, 23):reshape({ 2, 3, 4 }):astype(dtype)
      for _, view in ipairs {
        whole, whole:transpose(), whole[2]:slice(2, 4, { axis = 2, step = -2 }), whole:slice(3),
        whole[2][3]:slice(4):reshape {},
      } do
        local back = cuda.from_dlpack(view:to_dlpack())
        assert.same({ dtype, view.shape, view.device }, { back.dtype, back.shape, back.device })
        assert.equal(view:tobytes(), back:tobytes())
        assert.equal(view:fill(cuda.ones(1, dtype)[1]):tobytes(), back:tobytes())
      end
    end
  end)

  it("describes an export, which has its values and keeps read-only so", function()
    local a = cuda.range(1, 3, 1, "int32") * 2
    local tensor = a:to_dlpack()
    local f = fields_of(tensor)
    assert.same({ 1, 0, a:address(), DEVICE_TYPE, 0, 1, 0, 32, 1 },
      { f.major, f.flags, f.data, f.device_type, f.device_id, f.ndim, f.code, f.bits, f.lanes })
    assert.is_true(support.on_gpu or probe.read(f.data, 12) == ("iii"):pack(2, 4, 6))
    probe.delete(tensor)
    local offsets = cuda.from_dlpack(cuda.jagged({ { 1 } }).offsets:to_dlpack())
    support.raises("read-only", offsets.fill, offsets, 0)
    local pinned = cuda.from_dlpack(cuda.pinned(2):fill(3):to_dlpack())
    assert.same({ "cpu", 6 }, { pinned.device, pinned:sum() })
    support.raises("dense array expected", a.to_dlpack, cuda.jagged {})
  end)

  it("takes an export's block out of the pool, for its last holder to release", function()
    local a = cuda.full(1000, 5, "int8")
    local before = cuda.memory()
    local first, second = a:to_dlpack(), probe.to_dlpack(a)
    a:free()
    assert.same({ before.used - 1024, before.cached }, { cuda.memory().used, cuda.memory().cached })
    cuda.full(1000, 6, "int8"):free()
    probe.delete(first)
    local blocks = support.on_delayed and require("cuda.delayed").blocks
    local last = probe.from_dlpack(second)
    assert.equal(5000, last:sum())
    local held = blocks and blocks()
    last:free()
    assert.equal(held and held - 1, blocks and blocks())
  end)

  it("takes an offset, null strides and a newer minor version, and deletes once", function()
    local tensor = cuda.range(1, 6):slice(1, 4):reshape({ 2, 2 }):to_dlpack()
    local a = cuda.from_dlpack(variant(tensor, { minor = 99, byte_offset = 16, strides = 0 }))
    assert.same({ { 3, 4 }, { 5, 6 } }, a:totable())
    local again = a:to_dlpack()
    a:free()
    assert.equal(0, probe.releases())
    probe.delete(again)
    assert.equal(1, probe.releases())
    probe.delete(tensor)
  end)

  it("takes a negative stride as CuPy writes it", function()
    local tensor = cuda.range(1, 3):to_dlpack()
    local strides <close> = cuda.array({ -8 >> 3 }):to "cpu"
    local changes = { byte_offset = 16, strides = strides:address() }
    local a <close> = cuda.from_dlpack(variant(tensor, changes))
    assert.same({ 3, 2, 1 }, a:totable())
    a:free()
    probe.delete(tensor)
  end)

  support.it_on_delayed("takes managed memory as that of the device it was made on", function()
    cuda.use "delayed:1"
    finally(function() cuda.use(support.device) end)
    cuda.trim()
    local tensor = cuda.ones(3):to_dlpack()
    cuda.use(support.device)
    local a = cuda.from_dlpack(variant(tensor, { device_type = 13, device_id = 0 }))
    assert.same({ "delayed:1", 3 }, { a.device, a:sum() })
    a:free()
    probe.delete(tensor)
  end)

  support.it_on_gpu("asks the driver, not the tensor, whose managed memory is", function()
    local tensor = cuda.ones(3):to_dlpack()
    local a = cuda.from_dlpack(variant(tensor, { device_type = 13, device_id = 99 }))
    assert.same({ support.device, 3 }, { a.device, a:sum() })
    a:free()
    probe.delete(tensor)
  end)

  it("refuses by name what it cannot take, which the caller still owns", function()
    local tensor = cuda.zeros(4):to_dlpack()
    for text, changes in pairs {
      ["got version 2"] = { major = 2 },
      ["device type 10, number 0, is neither"] = { device_type = 10 },
      ["'cuda:99' is not available"] = { device_type = 2, device_id = 99 },
      ["have 4 lanes"] = { lanes = 4 },
      ["type code 10 with 8 bits"] = { code = 10, bits = 8 },
      ["type code 2 with 128 bits"] = { bits = 128 },
      ["not aligned"] = { byte_offset = 2 },
      ["dimensions, not 9"] = { ndim = 9 },
      ["the shape is a null pointer"] = { shape = 0 },
      ["the data is a null pointer"] = { data = 0 },
    } do
      local foreign = variant(tensor, changes)
      support.raises(text, cuda.from_dlpack, foreign)
      collectgarbage()
      assert.equal(0, probe.releases())
      probe.delete(foreign)
      probe.releases()
    end
    support.raises("null pointer", cuda.from_dlpack, cuda.null)
    support.raises("while recording", cuda.graph, function() cuda.from_dlpack(tensor) end)
    local a = cuda.from_dlpack(tensor)
    support.raises("while recording", cuda.graph, function() a:to_dlpack() end)
  end)

  local host = os.getenv "LUA_CUDA_HOST"
  local it_hosts = support.it_if(host, "needs LUA_CUDA_HOST")
  it_hosts("deletes on any thread, and after the state #threads", function()
    assert.same({ "deleted\n", 0 }, { support.run(host, "threads", "2", [[
      local probe = require "probe"
      for _ = 1, 20 do
        local a = cuda.ones(1000)
        probe.delete(a:to_dlpack(), a:to_dlpack(), a:to_dlpack(), function()
          assert(a:sum() == 1000)
          a:free()
        end)
      end
      if ... == 1 then probe.delete_at_exit(cuda.ones(1000):to_dlpack()) end
    ]]) })
  end)

  for _, peer in ipairs(support.on_gpu and { "torch", "cupy" } or { "numpy" }) do
    local python = os.getenv "PYTHON" or "python3"
    local has_peer = not support.on_delayed and not os.getenv "LUA_CUDA_SANITIZED"
      and support.run(python, "spec/host/peers.py", peer, "--check") == "ready\n"
    support.it_if(has_peer, "needs " .. peer .. " with DLPack 1")("trades with " .. peer, function()
      assert.same({ "ok\n", 0 }, { support.run(python, "spec/host/peers.py", peer) })
    end)
  end
end)
