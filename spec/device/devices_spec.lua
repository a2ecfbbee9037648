local cuda = require "cuda"
local support = require "spec.support"
local raises = support.raises

describe("devices", function()
  local it_off_cpu = support.it_if(support.device ~= "cpu", "needs two devices")

  after_each(function()
    cuda.use(support.device)
  end)

  it("are listed with the CPU last", function()
    local devices, names = cuda.devices(), {}
    for _, device in ipairs(devices) do
      names[device.name] = true
      assert.is_string(device.model)
      assert.is_true(device.memory > 0)
      assert.is_true(device.capability ~= nil or not device.name:find "^cuda")
    end
    assert.equal("cpu", devices[#devices].name)
    assert.is_true(names[support.device])
  end)

  it("get new arrays after `use`, which returns the previous name", function()
    local before = cuda.zeros(1)
    assert.equal(support.device, cuda.use "cpu")
    assert.equal("cpu", cuda.device())
    assert.equal("cpu", cuda.zeros(1).device)
    assert.equal(support.device, (before + 1).device)
    assert.equal("cpu", cuda.use(support.device))
  end)

  support.it_on_gpu("take 'cuda' for 'cuda:0'", function()
    cuda.use "cuda"
    assert.equal("cuda:0", cuda.device())
  end)

  it("refuse names that are unknown or absent, and stay as they were", function()
    for _, name in ipairs { "gpu", "", "cpu:0", "cuda:", "cuda:-1", "cuda:0x" } do
      raises("unknown device", cuda.use, name)
    end
    raises("zero byte", cuda.use, "cpu\0")
    raises("not available", cuda.use, "cuda:999")
    raises("not available", cuda.zeros(1).to, cuda.zeros(1), "cuda:999")
    assert.equal(support.device, cuda.device())
  end)

  support.it_on_delayed("that are too old say so, and leave the default to the CPU", function()
    local output = support.child([[
      require("cuda.delayed").pretend_capability(61)
      print(cuda.ones(1).device, pcall(cuda.use, "delayed"))
    ]], "LUA_CUDA_DEVICE=")
    local cause = "the GPU is too old: it is sm_61, and the oldest that works is sm_75"
    assert.matches("cpu\tfalse\t.*" .. cause, output)
  end)

  it("get a copy from `to`, even of a view or from the same device", function()
    local a = cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int16")
    local there, here = a:transpose():to "cpu", a:to(support.device)
    a:fill(0)
    assert.same({ "cpu", "int16" }, { there.device, there.dtype })
    assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, there:to(support.device):totable())
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, here:totable())
  end)

  it_off_cpu("cannot be mixed in an operation, but can in `set`", function()
    local here = cuda.array { { 1, 2 }, { 3, 4 } }
    local there = cuda.array({ 8, 9 }, "int8"):to "cpu"
    assert.matches(support.device, raises("cpu", cuda.add, here, there), 1, true)
    raises("cpu", cuda.add, here[1], 1, there)
    assert.same({ { 8, 9 }, { 8, 9 } }, here:set(there):totable())
    assert.same({ 9, 10 }, there:set(here[1] + 1):totable())
  end)

  it("time a function, and pass on its arguments, results and errors", function()
    local results = table.pack(cuda.time(function(a, b)
      return a + b, nil, "last", nil
    end, cuda.ones(2), 2))
    assert.equal(5, results.n)
    assert.equal("float", math.type(results[1]))
    assert.same({ 3, 3 }, results[2]:totable())
    assert.equal("last", results[4])
    raises("stopped", cuda.time, error, "stopped")
  end)

  it("default to the CPU, with one line that says why, when there is no GPU", function()
    local hide = "CUDA_VISIBLE_DEVICES=-1"
    local source = "cuda.zeros(1) print(cuda.device())"
    local output = support.child(source, "LUA_CUDA_DEVICE=", hide)
    if cuda.devices()[1].name:find "^delayed" then
      assert.equal("delayed:0\n", output)
    else
      assert.matches("^lua%-cuda: using the CPU: [^\n]+\ncpu\n$", output)
    end
  end)

  it("never fall back from a GPU that was asked for, and start only when used", function()
    local output, status = support.child(
      "print(cuda._VERSION) io.stdout:flush() cuda.zeros(1)",
      "LUA_CUDA_DEVICE=cuda",
      "CUDA_VISIBLE_DEVICES=-1"
    )
    assert.equal(1, status)
    assert.equal(cuda._VERSION, output:match "[^\n]*")
    assert.matches("LUA_CUDA_DEVICE: device 'cuda' is not available", output, 1, true)
  end)
end)
