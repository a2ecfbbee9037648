rockspec_format = "3.0"
package = "lua-cuda"
version = "dev-1"

-- `luarocks make` builds the checkout and ignores this. `make rock` fills in the checkout's path.
source = { url = "git+file:///path/to/lua-cuda" }

description = {
  summary = "GPU arrays for Lua 5.4 and 5.5",
  detailed = [[
Dense and jagged arrays on NVIDIA GPUs, with garbage collection, automatic fusion, linear algebra,
and kernels in Lua or CUDA C. Without a GPU, programs run on the CPU. Where there is an NVIDIA
driver and no CUDA Toolkit, the build fetches one of 1.7 GB from NVIDIA's wheels, unless CUDA=0.]],
  license = "MIT",
  labels = { "cuda", "gpu", "array", "math" },
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.6" }

build = {
  type = "make",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    INST_LIBDIR = "$(LIBDIR)",
    INST_LUADIR = "$(LUADIR)",
    -- Under other names, since one that is not given would hide the environment's.
    ROCK_CUDA = "$(CUDA)",
    ROCK_CUDA_ARCH = "$(CUDA_ARCH)",
    ROCK_CUDA_HOME = "$(CUDA_HOME)",
  },
  copy_directories = { "docs", "examples", "include" },
}

test = { type = "command", command = "make test" }
