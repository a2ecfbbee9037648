local shell = require "tools.shell"
local pin = ...

local function run(setting, source)
  return shell.run { "env", setting, os.getenv "LUA" or "lua5.4", "-l", "cuda", "-e", source }
end

pin("LUA_CUDA_DEVICE", run("LUA_CUDA_DEVICE=cpu", "io.write(cuda.zeros(1).device:upper())"))
pin("a missing device", run("LUA_CUDA_DEVICE=cuda:99", "io.write(tostring(pcall(cuda.zeros, 1)))"))
local TRACED = [[
  local a = cuda.ones(100)
  local b = a + 1
  for _, site in ipairs(cuda.allocations()) do print(site.where, site.bytes, site.buffers) end
]]
pin("LUA_CUDA_TRACE", run("LUA_CUDA_TRACE=1", TRACED))
pin("no trace", run("LUA_CUDA_TRACE=0", TRACED))

-- The build's variables, as make sees them.
local function builds_with(text, ...)
  local output = shell.run { "env", "MAKEFLAGS=", "make", "-n", "-B", "BUILD=build/unused", ... }
  return output:find(text, 1, true) ~= nil
end
pin("CUDA", builds_with("-DLC_WITH_CUDA", "CUDA=0"), builds_with("CPU only", "CUDA=0"))
pin("LUA_INCDIR", builds_with("/some/headers", "LUA_INCDIR=/some/headers"))
pin("CUDA_HOME", builds_with("/some/toolkit", "CUDA=1", "CUDA_HOME=/some/toolkit"))
pin("CUDA_ARCH", builds_with("CPU only") or builds_with("code=sm_86", "CUDA_ARCH=80,86"))
