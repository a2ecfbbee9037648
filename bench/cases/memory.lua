-- What it costs to leave dead arrays to the collector: `x = x + y` against the in-place add.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local STEPS_IN_SCOPE = 4

-- Each loop does `steps` additions, beginning from a copy of y.
local loops = {}

function loops.in_place(y, steps)
  local x = y:copy()
  for _ = 1, steps do
    x:add(y, x)
  end
end

function loops.plain(y, steps)
  local x = y:copy()
  for _ = 1, steps do
    x = x + y
  end
  return x
end

-- Lua counts whatever is stored in an old closure's variable as old, beyond a young collection.
function loops.upvalue(y, steps)
  local function stepper(x)
    return function()
      x = x + y
    end
  end
  local step = stepper(y:copy())
  for _ = 1, steps do
    step()
  end
end

-- A scope closes what it made but not what it was given, so `<close>` sees to that.
function loops.scope(y, steps)
  local x = y:copy()
  for _ = 1, steps // STEPS_IN_SCOPE do
    local _ <close> = x
    cuda.scope(function()
      for _ = 1, STEPS_IN_SCOPE do
        x = x + y
      end
      return x
    end)
  end
  x:free()
end

function loops.ring(y, steps)
  local ring = { y, y, y, y }
  for step = 1, steps do
    ring[step % #ring + 1] = ring[(step - 1) % #ring + 1] + y
  end
  return ring
end

local function pool_bytes()
  local memory = cuda.memory()
  return memory.used + memory.cached
end

-- Gives the seconds that an addition takes, and how many arrays the pool grew to hold.
local function run(loop, bytes)
  collectgarbage()
  cuda.trim()
  local before = pool_bytes()
  local y = work.random(bytes // 4)
  -- Loops are long enough that a median cannot hide the occasional full collection.
  local steps = work.on_gpu and math.min((128 << 30) // bytes, 10000) or 40
  local seconds = measure.seconds(function()
    loop(y, steps)
  end) / steps
  return seconds, (pool_bytes() - before) / bytes
end

local BIG, SMALL = work.on_gpu and 256 << 20 or 16 << 20, work.on_gpu and 4 << 20 or 1 << 20

-- `within` and `small_within` bound the time, with BIG and SMALL arrays; `peak` bounds the memory.
local SMALL_HEAP = {
  { mode = "generational", loop = "plain", within = 1.1, small_within = 1.3, peak = 8 },
  { mode = "incremental", loop = "plain", within = 1.1, small_within = 1.3, peak = 8 },
  { mode = "generational", loop = "ring", peak = 16 },
  { mode = "incremental", loop = "ring", peak = 16 },
}
local LARGE_HEAP = {
  { mode = "generational", loop = "plain", within = 1.1, small_within = 1.3, peak = 8 },
  { mode = "generational", loop = "upvalue" },
  { mode = "incremental", loop = "plain", within = 6 },
  { mode = "incremental", loop = "scope", within = 1.1 },
}

local function run_cases(results, heap, cases, in_place)
  for _, case in ipairs(cases) do
    local name = ("%s, %s, %s."):format(case.loop, heap, case.mode:sub(1, 3))
    local function compare(bytes, within, seconds)
      local label = ("%s, %d MiB"):format(name, bytes >> 20)
      results:versus(label, within and 1 / within, seconds, "in place", in_place[bytes])
    end

    local mode = collectgarbage(case.mode)
    local seconds, peak = run(loops[case.loop], BIG)
    if case.within or not case.peak then
      compare(BIG, case.within, seconds)
    end
    if case.small_within then
      compare(SMALL, case.small_within, (run(loops[case.loop], SMALL)))
    end
    if case.peak then
      results:under(name .. ", peak", case.peak, peak, "arrays")
    end
    collectgarbage(mode)
  end
end

---@param results bench.Results
return function(results)
  local in_place = { [BIG] = run(loops.in_place, BIG), [SMALL] = (run(loops.in_place, SMALL)) }
  run_cases(results, "small heap", SMALL_HEAP, in_place)

  local tables = {}
  for i = 1, 1000000 do
    tables[i] = { i }
  end
  run_cases(results, "large heap", LARGE_HEAP, in_place)

  results:note(("memory: plain is `x = x + y` on a local, and upvalue the same on a closure's "
    .. "variable; scope runs %d such steps in each `cuda.scope` and "
    .. "holds the x that went in as `<close>`; ring keeps the last four results. The large heap is "
    .. "%d live tables. Peak is all that the pool grew to."):format(STEPS_IN_SCOPE, #tables))
end
