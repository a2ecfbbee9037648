local installation = require "spec.support.installation"
local support = require "spec.support"

local host = os.getenv "LUA_CUDA_HOST"
local it_compiles = support.it_if(installation.has_nvrtc and support.device == "cpu",
  "needs NVRTC, and runs with the CPU's specs")
local it_jits = support.it_if(
  host and installation.has_nvrtc and (support.on_gpu or support.on_delayed),
  "needs NVRTC, and a GPU or the delayed back end"
)

local KERNEL = 'cuda.kernel "__global__ void k(float *x) { *x = 1; }"'
-- It takes NVRTC many minutes.
local ENDLESS = [[
  io.open(%q, "w"):write(io.open("/proc/self/stat"):read "n"):close()
  local function compile(source) assert(require("cuda.core").compile(source, {}, {})) end
  print(pcall(compile, [=[
    template <int N, int M> __device__ float f(float x) {
      if constexpr (N == 0) return sinf(x + M);
      else return f<N - 1, 2 * M>(f<N - 1, 2 * M + 1>(x));
    }
    __global__ void k(float *x) { *x = f<16, 1>(*x); }]=]))
]]

describe("a worker", function()
  -- Gives what the script prints, and its status, once the signal has gone to it or to its worker.
  local function disturb(signal, goes_to_worker)
    local copy <close> = installation.new()
    local path = copy.root .. "/process"
    local finish = copy:start("--default-signal=INT", support.lua, "-l", "cuda", "-e",
      ENDLESS:format(path) .. "print(cuda.type(" .. KERNEL .. "))")
    local worker = copy:await_workers(1)[1]
    local process = goes_to_worker and worker or io.lines(path)()
    support.run("sh", "-c", 'kill -"$0" "$1"', signal, process)
    local output, status = finish()
    copy:await_workers(0)
    return output, status
  end

  it_compiles("that is killed is an error, after which compiling works", function()
    assert.matches("^false\t.*crashed or was killed\nkernel\n$", (disturb("KILL", true)))
  end)

  it_compiles("is not waited for after Ctrl-C, and ends", function()
    assert.matches("^false\t.*interrupted!\nkernel\n$", (disturb "INT"))
  end)

  it_compiles("leaves SIGTERM to end the script, and ends too", function()
    local output, status = disturb "TERM"
    assert.is_nil(output:find "kernel")
    assert.not_equal(0, status)
  end)

  it_compiles("that is missing is an error which gives its path", function()
    local copy <close> = installation.new()
    assert(os.remove(copy.worker))
    assert.matches("cannot start " .. copy.worker .. ": No such file", copy:run(KERNEL), 1, true)
  end)

  it_compiles("is started past what a profiler preloads", function()
    local copy <close> = installation.new()
    copy:write("profiler.c", [[
      #include <stdlib.h>
      #include <string.h>
      extern char *program_invocation_name;
      void posix_spawn(void) { abort(); }
      void execve(void) { abort(); }
      __attribute__((constructor)) static void attach(void) {
        if (strstr(program_invocation_name, "nvrtc-worker")) abort();
      }]])
    local library = copy.root .. "/profiler.so"
    support.run("cc", "-w", "-shared", "-fPIC", "-o", library, copy.root .. "/profiler.c")
    local output = copy:run("print(cuda.type(" .. KERNEL .. "))", "LD_PRELOAD=" .. library)
    assert.equal("kernel\n", output)
  end)

  it_compiles("is found after the script has changed its folder", function()
    local copy <close> = installation.new()
    local source = ([[
      local lfs, checkout = require "lfs", require("lfs").currentdir()
      package.path = checkout .. "/lua/?.lua;" .. checkout .. "/lua/?/init.lua"
      package.cpath = "./?.so"
      lfs.chdir %q
      cuda = require "cuda"
      lfs.chdir "/"
    ]]):format(copy.root)
    assert.same({ "", 0 }, { copy:start(support.lua, "-e", source .. KERNEL)() })
  end)

  it_compiles("leaves the host no signal, child, handler, limit or file", function()
    local copy <close> = installation.new()
    local source = [[
      local function state()
        local status, files = io.open("/proc/self/status"):read "a", 0
        local children = io.open "/proc/thread-self/children"
        local text = table.concat {
          status:match "SigPnd.*SigCgt[^\n]*", io.open("/proc/self/limits"):read "a",
          children and children:read "a" or "",
        }
        children = nil
        collectgarbage()
        for _ in require("lfs").dir "/proc/self/fd" do files = files + 1 end
        return text .. files
      end
      cuda.ones(1):sum()
      local before = state()
    ]] .. KERNEL .. " assert(before == state(), before .. state())"
    for _, setting in ipairs { "--block-signal=CHLD", "--ignore-signal=CHLD" } do
      assert.same({ "", 0 }, { copy:run(source, setting, "LUA_CUDA_CACHE=0") })
    end
  end)

  it_compiles("works for a host that has closed its standard files", function()
    local copy <close> = installation.new()
    assert.same({ "", 0 }, { copy:run(KERNEL, "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh") })
  end)
end)

-- `run(n, size)` is a program that gets longer with n.
local PROGRAMS = [[
  on_gpu = cuda.device():find "^cuda"
  if not on_gpu then require("cuda.delayed").compile_in_background() end
  local values = cuda.ones(1 << 20, "float32"):cumsum() / (1 << 20)
  cuda.synchronize()
  function run(n, size)
    local x = values:slice(1, size or -1)
    for _ = 1, n do x = x:sin() + 1 end
    cuda.synchronize()
    return x
  end
  function compiled() return cuda.counters().compilations end
]]
local STARTED = PROGRAMS .. "for _ = 1, 200 do run(1) end "
local FINISHED = "for _ = 1, 1e6 do if compiled() == 0 then run(1) end end assert(compiled() > 0)"

describe("compiling in the background #threads", function()
  for how, ending in pairs { returns = "", exits = "os.exit(0)", waits = FINISHED } do
    it_jits("is quiet when the script " .. how, function()
      local output, status =
        support.run("env", "LUA_CUDA_CACHE=0", host, "states", 1, STARTED .. ending)
      assert.same({ "", 0 }, { output:gsub("^%-?%d+\n$", ""), status })
    end)
  end

  it_jits("lets states close, on any thread", function()
    assert.same({ "", 0 }, { support.run("env", "LUA_CUDA_CACHE=0", host, "threads", 3, STARTED) })
  end)

  it_jits("leaves a forked child the CPU, and goes on in its parent", function()
    local child = "cuda.use 'cpu' assert((cuda.ones(2) * 2 + 1):sum() == 6)"
    assert.same({ "", 0 },
      { support.run("env", "LUA_CUDA_CACHE=0", host, "fork", STARTED, child, FINISHED) })
  end)
end)

describe("a program", function()
  -- In place of the worker, this notes that it has started, and then never answers.
  local function stall_workers(copy)
    local script = "#!/bin/sh\necho >> %s/started\nexec cat <&3\n"
    copy:write("cuda/nvrtc-worker", script:format(copy.root))
  end

  local function count_started(copy)
    support.run("sleep", "0.5")
    local file <close> = io.open(copy.root .. "/started")
    return file and #file:read "a" or 0
  end

  it_jits("is compiled once it recurs, and exit does not wait for that", function()
    local copy <close> = installation.new()
    stall_workers(copy)
    assert.same({ "", 0 }, { copy:run(PROGRAMS .. "for n = 1, 20 do run(n) end") })
    assert.equal(0, count_started(copy))
    assert.same({ "", 0 }, { copy:run(STARTED) })
    assert.equal(1, count_started(copy))
  end)

  it_jits("is compiled beside others, where there are cores for that", function()
    local copy <close> = installation.new()
    stall_workers(copy)
    local output = copy:run(PROGRAMS .. [[
      for _ = 1, 20 do for n = 1, 10 do run(n) end end]])
    local cores = support.child("print(cuda.info())", "LUA_CUDA_THREADS="):match "threads: (%d+)"
    assert.same({ "", math.max(math.min(cores - 1, 8), 1) }, { output, count_started(copy) })
  end)

  it_jits("goes on interpreted if its worker dies or is missing", function()
    local copy <close> = installation.new()
    local source = STARTED .. "assert(compiled() == 0 and run(1)[1] > 1)"
    copy:write("cuda/nvrtc-worker", "#!/bin/sh\nkill -SEGV $$\n")
    assert.same({ "", 0 }, { copy:run(source) })
    assert(os.remove(copy.worker))
    assert.same({ "", 0 }, { copy:run(source) })
  end)

  it_jits("comes from the disk at its first run, with the same bits", function()
    local copy <close> = installation.new()
    local source = PROGRAMS .. "print(run(1):sum { dtype = 'float64' }, compiled() > 0)"
    local interpreted = copy:run(source)
    assert.same({ "", 0 }, { copy:run(STARTED) })
    copy:await_workers(0)
    assert(os.remove(copy.worker))
    assert.equal(interpreted:gsub("false", "true"), (copy:run(source)))
    assert.matches("false", interpreted)
  end)

  support.it_if(installation.has_nvrtc and support.on_delayed,
    "needs NVRTC and the delayed back end")("is compiled before cheaper ones", function()
    local copy <close> = installation.new()
    local output = copy:run(PROGRAMS .. [[
      local steps = {}
      while #steps < 3 do
        for _, case in ipairs { { 1, 8 }, { 2, 16 }, { 3, 1024 } } do
          run(table.unpack(case))
          steps[compiled()] = require("cuda.delayed").compiled_steps()
        end
      end
      print(steps[1] > steps[2] or steps[2] > steps[3])]], "taskset", "-c", "0")
    assert.equal("true\n", output)
  end)
end)
