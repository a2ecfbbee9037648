local installation = require "spec.support.installation"
local lfs = require "lfs"
local support = require "spec.support"

local it_compiles = support.it_if(installation.has_nvrtc and support.device == "cpu",
  "needs NVRTC, and runs with the CPU's specs")

-- Prints the value of VALUE, from the name of a template's instance.
local function compiling(source, ...)
  local flags = {}
  for i, flag in ipairs { ... } do flags[i] = ("%q"):format(flag) end
  return ([[
    local _, text = require("cuda.core").compile(%q .. "\ntemplate <int> __global__ void k() {}",
      { %s }, { "k<VALUE>" })
    io.write(text:match "^_Z1kILi(%%d+)" or text)
  ]]):format(source, table.concat(flags, ", "))
end

local SEVEN = compiling "#define VALUE 7"

describe("the disk cache", function()
  local copy

  before_each(function() copy = installation.has_nvrtc and installation.new() end)
  after_each(function() local _ <close> = copy end)

  -- What the chunk prints when only the cache can answer, or nil if it cannot.
  local function cached(source, ...)
    assert(os.rename(copy.worker, copy.root .. "/away"))
    local output = copy:run(source, ...)
    assert(os.rename(copy.root .. "/away", copy.worker))
    return not output:find "cannot start" and output or nil
  end

  it_compiles("answers for the same source, flags and libraries, and no others", function()
    local source = compiling("", "-DVALUE=7")
    assert.is_nil(cached(source))
    assert.same({ "7", "7" }, { copy:run(source), cached(source) })
    assert.is_nil(cached(compiling("", "-DVALUE=8")))
    assert.is_nil(cached(compiling(" ", "-DVALUE=7")))
    assert.is_nil(cached(compiling("", "-DVALUE=7", "-arch=sm_80")))
    assert.is_nil(cached(source, "LD_LIBRARY_PATH=/elsewhere"))
    assert.is_nil(cached(source, "LUA_CUDA_CACHE=0"))
  end)

  it_compiles("keeps a kernel, with all that is asked about it", function()
    local source = [[print(cuda.type(cuda.kernel [=[
      #include <cuda_fp16.h>
      // #include guards are /* ### includes ### */
      #if defined __has_include
      enum { none, /* or */
        included };
      #endif // __has_include
      /* We include nothing else. */ __global__ void k(half *x) { *x = M_PI; }]=]))]]
    assert.same({ "kernel\n", "kernel\n" }, { copy:run(source), cached(source) })
  end)

  it_compiles("sees a header change, however it is reached", function()
    assert(lfs.mkdir(copy.root .. "/first") and lfs.mkdir(copy.root .. "/second"))
    copy:write("second/outer.h", '#pragma once\n#include "outer.h"\n#  include "inner.h"\n')
    local second = copy.root .. "/second"
    for _, source in ipairs {
      compiling("#include <outer.h>", "-I" .. second),
      compiling("#include <outer.h>", "--include-path=" .. second),
      compiling(('#include "%s/outer.h"'):format(second)),
      compiling("", "--pre-include=" .. second .. "/outer.h"),
      compiling("#include <outer.h>", " -I" .. second .. "\n"),
      compiling("#include <outer.h>", "-I", " " .. second),
      compiling("#inc\\\nlude <outer.h>", "-I" .. second),
    } do
      copy:write("second/inner.h", "#define VALUE 1\n")
      assert.same({ "1", "1" }, { copy:run(source), cached(source) })
      copy:write("second/inner.h", "#define VALUE 2\n")
      assert.equal("2", (copy:run(source)))
    end
    local shadowed = compiling("#include <inner.h>", "-I" .. copy.root .. "/first", "-I" .. second)
    assert.equal("2", (copy:run(shadowed)))
    copy:write("first/inner.h", "#define VALUE 3\n")
    assert.equal("3", (copy:run(shadowed)))
  end)

  it_compiles("keeps nothing that depends on what it cannot see", function()
    copy:write("value.h", "#define VALUE 1\n")
    local named = ('#define NAME "%s/value.h"\n'):format(copy.root)
    for _, source in ipairs {
      named .. "#include NAME", named .. " %: include NAME", named .. "#/**/include NAME",
      named .. "#define VALUE __has_include(NAME)", "#define VALUE (__TIME__[2] == ':')",
    } do
      assert.equal("1", (copy:run(compiling(source))))
    end
    assert.matches("cannot open", copy:run(compiling "#include <absent.h>"))
    assert.same({}, copy:entries())
  end)

  it_compiles("compiles again what is damaged, and mends the entry", function()
    copy:run(SEVEN)
    local path = copy:entries()[1]
    local whole = io.lines(path, "a")()
    local function changed(at)
      return whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 1) .. whole:sub(at + 1)
    end
    for _, damaged in ipairs {
      "", whole:sub(1, 20), whole:sub(1, -2), whole .. "x", changed(1), changed(9), changed(17),
      changed(40), changed(#whole // 2), changed(#whole),
    } do
      copy:write(path:sub(#copy.root + 2), damaged)
      assert.is_nil(cached(SEVEN))
    end
    assert.same({ "7", "7" }, { copy:run(SEVEN), cached(SEVEN) })
  end)

  it_compiles("serves many processes at once", function()
    local waits = {}
    for i = 1, 12 do
      waits[i] = copy:start(support.lua, "-l", "cuda", "-e", compiling("#define VALUE " .. i % 2))
    end
    for i, wait in ipairs(waits) do assert.same({ tostring(i % 2), 0 }, { wait() }) end
    assert.equal(2, #copy:entries())
  end)

  it_compiles("leaves nothing behind where there is no room", function()
    assert.equal("7", (copy:run(SEVEN, "sh", "-c", 'ulimit -f 1; exec "$@"', "sh")))
    assert.same({}, copy:entries())
  end)

  it_compiles("is not used if others can write to it, or its owner cannot", function()
    copy:run(SEVEN)
    for _, mode in ipairs { "770", "707", "500" } do
      support.run("chmod", mode, copy.cache)
      assert.is_nil(cached(SEVEN), mode)
      assert.equal("8", (copy:run(compiling "#define VALUE 8")))
      assert.equal(1, #copy:entries())
    end
    assert.equal("7", (copy:run(SEVEN, "LUA_CUDA_CACHE=/dev/null/cache")))
  end)

  it_compiles("is in the XDG cache folder by default", function()
    copy:run(SEVEN, "LUA_CUDA_CACHE=", "XDG_CACHE_HOME=" .. copy.root .. "/x/y")
    copy:run(SEVEN, "LUA_CUDA_CACHE=", "XDG_CACHE_HOME=", "HOME=" .. copy.root)
    assert.equal(1, #copy:entries(copy.root .. "/x/y/lua-cuda"))
    assert.equal(1, #copy:entries(copy.root .. "/.cache/lua-cuda"))
  end)

  it_compiles("drops the entries used longest ago once it is full, and no other file", function()
    copy:run(SEVEN)
    local used = copy:entries()[1]
    local function add(name, time)
      local path = copy.cache .. "/" .. name
      support.run("truncate", "-s", "100M", path)
      assert(lfs.touch(path, time))
      return path
    end
    local kept = { used, add("notes.txt", 1), add(("b"):rep(16) .. ".jit", 4) }
    kept[4] = add(("c"):rep(16) .. ".jit", 5)
    local oldest = add(("a"):rep(16) .. ".jit", 3)
    assert(lfs.touch(used, 2))
    copy:run(SEVEN .. compiling "#define VALUE 8")
    assert.is_nil(lfs.attributes(oldest))
    for _, path in ipairs(kept) do assert.is_table(lfs.attributes(path), path) end
  end)
end)
