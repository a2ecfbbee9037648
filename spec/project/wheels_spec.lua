-- The real Makefile and tools/wheels, in a checkout without sources and on a PATH of stubs.
local lfs = require "lfs"
local support = require "spec.support"

local it = support.it_if(support.device == "cpu", "needs the CPU's turn")

local TOOLS = [[
sh make nproc find sort sed grep head tail cut cmp uname du mkdir mv rm ln cp touch install]]

local NVCC = [[
case $1 in --version) echo "release 13.0, V13.0.88" ;; --list-gpu-code) echo sm_80 sm_90 ;; esac]]

local CC = [[while [ "$1" != -o ]; do shift; done; touch "$2"]]

local NVIDIA_SMI = [[
if [ $# = 0 ]; then echo "| Driver Version: 1.2  $BANNER  |"; else echo "$GPUS"; fi]]

local PYTHON = [[
[ "$3" = install ] || exit "${NO_PIP:-0}"
echo "pip $*"
mkdir -p "$5/nvidia/cudnn/lib" "$5/nvidia/cudnn/include" "$5/nvidia_cublas.dist-info"
cp -RH stub-toolkit "$5/nvidia/cu13"
cd "$5/nvidia"
touch cudnn/lib/libcudnn.so.9 cudnn/include/cudnn.h
eval "$PIP_ENDS"]]

local machine = {}
machine.__index = machine

function machine:__close() support.run("rm", "-rf", self.root) end

function machine:script(name, text)
  local path = self.checkout .. "/" .. name
  support.run("install", "-D", "/dev/null", path)
  local file <close> = assert(io.open(path, "w"))
  file:write("#!/bin/sh\n", text, "\n")
end

function machine:has(name) return lfs.attributes(self.checkout .. "/" .. name) ~= nil end

-- Words with an equals sign are make's variables, and so reach the stubs too.
function machine:make(...)
  local words = { "env", "-i", "PATH=" .. self.root .. "/bin", "BANNER=" .. self.banner,
    "GPUS=" .. self.gpus, "make", "-C", self.checkout, "SYSTEM_TOOLKIT=../system", "LUA=echo", ... }
  return support.run(table.unpack(words))
end

local function new_machine(banner, gpus)
  local root = support.new_folder()
  local self = setmetatable({
    root = root, checkout = root .. "/a checkout",
    banner = banner or "CUDA Version: 13.0", gpus = gpus or "9.0",
  }, machine)
  self:script("../bin/cc", CC)
  self:script("../bin/nvidia-smi", NVIDIA_SMI)
  self:script("../bin/python3", PYTHON)
  self:script("tools/setup", 'echo "setup: $*"')
  self:script("stub-toolkit/bin/nvcc", NVCC)
  self:script("stub-toolkit/bin/__nvcc_device_query", "echo 90")
  self:script("stub-toolkit/include/cuda.h", "")
  self:script("stub-toolkit/include/nvrtc.h", "")
  for name in ("libcublas.so.13 libcurand.so.10 libcudart_static.a"):gmatch "%S+" do
    self:script("stub-toolkit/lib/" .. name, "")
  end
  self:script("csrc/backends.c", "")
  self:script("lua/cuda/init.lua", "")
  support.run("cp", "--parents", "Makefile", "tools/wheels", self.checkout)
  support.run("sh", "-c", 'for tool in $1; do ln -s "$(command -v $tool)" "$2"; done', "sh",
    TOOLS, root .. "/bin")
  return self
end

local function assert_says(text, output) assert.matches(text, output, 1, true) end

local function assert_fetches(version, output, status)
  assert.equal(0, status, output)
  assert.matches("%d GB to download.*pip .*cuda%-toolkit%b[]==" .. version .. "%.%*", output)
  assert_says("core.so with CUDA", output)
end

local function assert_only_says(text, expected_status, output, status)
  assert.equal(expected_status, status, output)
  assert_says(text, output)
  assert.not_matches("Fetching", output)
end

describe("a toolkit from NVIDIA's wheels", function()
  it("is fetched after the system's packages, and used, in one command", function()
    local m <close> = new_machine()
    local output, status = m:make("setup", "demo")
    assert_fetches("13.0", output, status)
    assert.matches("setup: \nFetching .*Fetched .*with CUDA\nexamples/demo.lua\n", output)
    assert_says("sm_90", support.run("cat", m.checkout .. "/build/options"))
    assert.is_true(m:has "build/cuda/toolkit/lib/libcudnn.so.9")
    assert.is_false(m:has "build/wheels.part")
  end)

  it("is fetched once for all builds, which then need no driver", function()
    local m <close> = new_machine()
    assert_fetches("13.0", m:make())
    os.remove(m.root .. "/bin/nvidia-smi")
    assert_only_says("with CUDA", 0, m:make "BUILD=build/other")
  end)

  it("is installed with the module, less what only the build needs", function()
    local m <close> = new_machine()
    assert_fetches("13.0", m:make("install", "INST_LIBDIR=../a tree", "INST_LUADIR=../a tree"))
    support.run("rm", "-r", m.checkout)
    assert.equal("libcublas.so.13\nlibcudnn.so.9\n",
      (support.run("ls", "-L", m.root .. "/a tree/cuda/toolkit/lib")))
    assert.is_truthy(lfs.attributes(m.root .. "/a tree/cuda/toolkit/include/cuda.h"))
  end)

  for banner, version in pairs {
    ["CUDA Version: 13.1"] = "13.1",
    ["CUDA UMD Version: 13.3"] = "13.3",
    ["CUDA UMD Version: 13.10"] = "13.5",
    ["CUDA UMD Version: 14.0"] = "13.5",
  } do
    it(("is %s for %s"):format(version, banner), function()
      local m <close> = new_machine(banner, "6.1\n12.0")
      assert_fetches(version, m:make())
    end)
  end

  for text, driver in pairs {
    ["update the driver to 580"] = { "CUDA Version: 12.9" },
    ["the driver is for CUDA 9.2"] = { "CUDA Version: 9.2", "Field is not valid" },
    ["reports no CUDA version"] = { "CUDA Version: N/A" },
    ["compute capability is 7.0"] = { "CUDA Version: 13.0", "7.0\n6.1" },
  } do
    it("gives way to the CPU, and says: " .. text, function()
      local m <close> = new_machine(table.unpack(driver))
      assert_says(text, (m:make "setup"))
      assert_only_says("for the CPU only", 0, m:make())
      assert_only_says(text, 2, m:make "CUDA=1")
    end)
  end

  it("is not fetched without a driver", function()
    local m <close> = new_machine()
    os.remove(m.root .. "/bin/nvidia-smi")
    assert_only_says("for the CPU only: there is no ../system/bin/nvcc", 0, m:make("setup", "demo"))
  end)

  it("is not fetched for the CPU, for a dry run, or for what compiles nothing", function()
    local m <close> = new_machine()
    assert_only_says("rm -rf", 0, m:make "clean")
    assert_only_says("core.so", 0, m:make "-n")
    assert_only_says("for the CPU only: CUDA=0", 0, m:make("setup", "demo", "CUDA=0"))
    assert_only_says("for the CPU only: CUDA=0", 0, m:make("BUILD=build/rock", "ROCK_CUDA=0"))
  end)

  it("is not fetched where there is a toolkit, unless CUDA_HOME asks for it", function()
    local m <close> = new_machine()
    assert_only_says("with CUDA", 0, m:make("BUILD=named", "CUDA_HOME=stub-toolkit"))
    support.run("mv", m.checkout .. "/stub-toolkit", m.root .. "/other")
    lfs.link(m.root .. "/other", m.checkout .. "/stub-toolkit", true)
    lfs.link("../other/bin/nvcc", m.root .. "/bin/nvcc", true)
    assert_only_says("with CUDA", 0, m:make "BUILD=on-path")
    os.remove(m.root .. "/bin/nvcc")
    lfs.link("other", m.root .. "/system", true)
    assert_only_says("with CUDA", 0, m:make "BUILD=system")
    assert_only_says("there is no typo/bin/nvcc", 0, m:make "CUDA_HOME=typo")
    assert_only_says("has a space", 2, m:make "CUDA_HOME=a toolkit")
    assert_fetches("13.0", m:make "CUDA_HOME=build/wheels")
  end)

  for text, setting in pairs {
    ["pip failed"] = "PIP_ENDS=exit 1",
    ["it was interrupted"] = "PIP_ENDS=kill $$PPID",
    ["the wheels have no nvcc"] = "PIP_ENDS=rm cu13/bin/nvcc",
    ["python3 has no pip"] = "NO_PIP=1",
  } do
    it("leaves nothing, and can be fetched again, after: " .. text, function()
      local m <close> = new_machine()
      local output, status = m:make("demo", setting)
      assert.equal(2, status)
      assert_says("The toolkit was not fetched: " .. text, output)
      assert.is_false(m:has "build/wheels" or m:has "build/wheels.part" or m:has "build/cuda")
      assert_fetches("13.0", m:make())
    end)
  end

  it("is fetched afresh after a fetch that was killed", function()
    local m <close> = new_machine()
    assert.equal(2, select(2, m:make "PIP_ENDS=kill -9 $$PPID"))
    assert.is_false(m:has "build/wheels")
    assert_fetches("13.0", m:make())
  end)

  it("is not passed over for the CPU when part of it has been deleted", function()
    local m <close> = new_machine()
    assert_fetches("13.0", m:make())
    os.remove(m.checkout .. "/build/wheels/bin/nvcc")
    assert_only_says("build/wheels has no bin/nvcc; remove it", 2, m:make "CUDA=1")
    assert_only_says("rm -rf", 0, m:make "clean")
    assert_fetches("13.0", m:make())
  end)

  it("has make setup install pip, if that is missing", function()
    local m <close> = new_machine()
    assert_says("setup: python3-pip\n", (m:make("setup", "NO_PIP=1")))
  end)
end)
