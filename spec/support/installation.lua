-- A copy of the module in a folder of its own, with its own disk cache, for child processes. Its
-- worker can be told from others' by its path, and be taken away.
local core = require "cuda.core"
local lfs = require "lfs"
local support = require "spec.support"

local installation = {}
installation.__index = installation

installation.has_nvrtc = core.compile("", {}, {}) ~= nil

function installation.new()
  local root = support.new_folder()
  local built = package.searchpath("cuda.core", package.cpath):match "^.*/"
  support.run("cp", "-rP", built, root .. "/cuda")
  support.run("cp", "--remove-destination", built .. "nvrtc-worker", root .. "/cuda")
  support.run("ln", "-sfnr", built .. "toolkit", root .. "/cuda/toolkit")
  return setmetatable({
    root = root, cache = root .. "/cache", worker = root .. "/cuda/nvrtc-worker",
  }, installation)
end

function installation:__close()
  support.run("chmod", "-R", "u+w", self.root)
  support.run("rm", "-rf", self.root)
end

-- Starts a command in which `cuda` is this copy. The words may begin with settings for env.
function installation:start(...)
  return support.start("env", ("LUA_CPATH=%s/?.so;%s"):format(self.root, package.cpath),
    "LUA_CUDA_CACHE=" .. self.cache, "env", ...)
end

-- Runs a chunk, after any such settings or a command that wraps it. Gives its output and status.
function installation:run(source, ...)
  local words = { ... }
  table.move({ support.lua, "-l", "cuda", "-e", source }, 1, 5, #words + 1, words)
  return self:start(table.unpack(words))()
end

function installation:write(name, text)
  local file <close> = assert(io.open(self.root .. "/" .. name, "wb"))
  assert(file:write(text))
end

function installation:entries(folder)
  local paths = {}
  folder = folder or self.cache
  for name in (lfs.attributes(folder) and support.run("ls", folder) or ""):gmatch "%S+" do
    paths[#paths + 1] = folder .. "/" .. name
  end
  return paths
end

-- The numbers of the processes that run its worker.
function installation:workers()
  local found = {}
  local links = support.run("find", "/proc", "-maxdepth", 2, "-name", "exe", "-lname", self.worker)
  for number in ("\n" .. links):gmatch "\n/proc/(%d+)/exe" do found[#found + 1] = number end
  return found
end

function installation:await_workers(count)
  for _ = 1, 600 do
    local workers = self:workers()
    if #workers == count then return workers end
    support.run("sleep", "0.05")
  end
  error(("%d workers, not %d"):format(#self:workers(), count))
end

return installation
