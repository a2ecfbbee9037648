-- Measurements that need a process of their own: `probe.lua NAME [ARGUMENT ...]` prints one number.
local cuda = require "cuda"
local work = require "bench.workloads.work"

-- The process's resident bytes, now and at their highest.
local function resident()
  local file <close> = assert(io.open "/proc/self/status")
  local status = file:read "a"
  local now = status:match "VmRSS:%s*(%d+)"
  return now * 1024, (status:match "VmHWM:%s*(%d+)" or now) * 1024
end

-- The most host memory that `make` needs, beyond its argument and the arrays that it returns.
local function extra_host_bytes(make, argument)
  cuda.zeros(1):sum()
  local before = resident()
  local made, bytes = assert(make(argument)), 0
  cuda.synchronize()
  local _, peak = resident()
  for _, array in pairs(cuda.type(made) and { made } or made) do
    bytes = bytes + array.nbytes
  end
  return math.max(0, peak - before - (work.on_gpu and 0 or bytes))
end

local probes = {}

function probes.first_result()
  return (cuda.ones(work.sizes.small, "float32") + 1):sum()
end

function probes.upload_memory()
  return extra_host_bytes(function(list)
    return cuda.array(list, "float32")
  end, work.random_list(work.sizes.list))
end

function probes.load_memory(path)
  return extra_host_bytes(cuda.load, path)
end

function probes.first_fused_call()
  local n = work.sizes.small
  local a, b, c = work.random(n), work.random(n), work.random(n)
  cuda.synchronize()
  return (cuda.time(cuda.fuse(work.formula), a, b, c))
end

function probes.first_loop()
  local x = work.random(work.sizes.small)
  return (cuda.time(cuda.parallel_for, #x, function(i) x[i] = math.sqrt(x[i]) + 1 end))
end

function probes.first_run(number)
  local program = require("bench.workloads.programs")[tonumber(number)]
  return (cuda.time(program.prepare(program.steps)))
end

-- Until a run has ended that took at most 15% more than a warm one, or else until it is given up.
function probes.full_speed(number, warm)
  local program, spent = require("bench.workloads.programs")[tonumber(number)], 0
  local run = program.prepare(program.steps)
  repeat
    local seconds = cuda.time(run)
    spent = spent + seconds
  until seconds <= 1.15 * tonumber(warm) or spent > 6
  return spent
end

function probes.large_heap(mode, size)
  local tables, steps = {}, work.on_gpu and 5000 or 500
  for i = 1, 1000000 do
    tables[i] = { i }
  end
  collectgarbage(mode)
  local x, v = work.random(tonumber(size)), work.random(tonumber(size))
  local seconds = cuda.time(function()
    for _ = 1, steps do
      v = v - 0.01 * x
      x = x + 0.01 * v
    end
  end)
  return seconds / steps, tables
end

print((probes[arg[1]](arg[2], arg[3])))
