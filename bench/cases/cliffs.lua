-- Programs that deferral could make slower, against the same with it turned off.
local core = require "cuda.core"
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local STEPS = 20
local sizes, random = work.sizes, work.random
local CASES = { { "small", sizes.small }, { "large", sizes.program // 4 } }

-- Each gives a function that does STEPS steps.
local function k_means()
  local points, clusters = random(sizes.program // 128, 1, 8), cuda.range(1, 16)
  return function()
    local centres = points:slice(1, 16):reshape { 16, 8 }
    for _ = 1, STEPS do
      local nearest = ((points - centres) ^ 2):sum(3):argmin(2)
      local members = nearest:reshape({ -1, 1 }):eq(clusters):astype "float32"
      local totals = members:transpose():matmul(points:reshape { -1, 8 })
      centres = totals / members:sum(1):reshape({ 16, 1 }):maximum(1)
    end
  end
end

local function conjugate_gradients(n)
  local b = random(n)
  local function times_matrix(v)
    local product = 2.5 * v
    local upper, lower = product:slice(1, -2), product:slice(2)
    upper:sub(v:slice(2), upper)
    lower:sub(v:slice(1, -2), lower)
    return product
  end
  return function()
    local x, r, p, size = b * 0, b, b, (b * b):sum {}
    for _ = 1, STEPS do
      local q = times_matrix(p)
      local alpha, previous = size / (p * q):sum {}, size
      x, r = x + alpha * p, r - alpha * q
      size = (r * r):sum {}
      p = r + size / previous * p
    end
    return x:sum()
  end
end

local function reading_a_number(n)
  local x = random(n)
  return function()
    for _ = 1, STEPS do
      x = x + 1
      x:max()
    end
  end
end

local function changing_shapes()
  local x, n = random(sizes.program // 4), 1
  return function()
    for _ = 1, STEPS do
      n = (n * 48271) % (#x - 1)
      local part = x:slice(1, 1 + (n >> n % 12))
      local y = part * 2 + 1
      cuda.div(y, y:sum {})
    end
  end
end

local function row_by_row(columns)
  local m = random(STEPS + 1, columns)
  return function()
    for i = 2, #m do
      m[i] = m[i] * 0.5 + m[i - 1]:tanh()
    end
  end
end

local has_run = {}

---@param results bench.Results
return function(results)
  local function versus_eager(name, run)
    local ours = measure.seconds(run)
    local mode = core.set_mode "eager"
    local eager = measure.seconds(run)
    core.set_mode(mode)
    results:versus(name, 1 / 1.2, ours / STEPS, "eager", eager / STEPS)
  end

  -- A program is cold until it has been compiled.
  local function compare(name, run, also_cold)
    if also_cold and not has_run[name] then
      versus_eager(name .. ", cold", run)
      measure.warm(name, run)
    end
    has_run[name] = true
    versus_eager(name, run)
    collectgarbage()
  end

  compare("k-means", k_means(), true)
  compare("changing shapes", changing_shapes())
  for _, case in ipairs(CASES) do
    local label, n = case[1], case[2]
    compare("conjugate gradients, " .. label, conjugate_gradients(n), n > sizes.small)
    compare("a number each step, " .. label, reading_a_number(n), n > sizes.small)
    compare("row by row, " .. label, row_by_row(n))
  end

  -- Full collections come seldom and the pool grows slowly, so each side has a process to itself.
  for _, mode in ipairs(has_run.tables and {} or { "generational", "incremental" }) do
    for _, case in ipairs(CASES) do
      local name, n = ("a million tables, %s., %s"):format(mode:sub(1, 3), case[1]), case[2]
      local ours = measure.probe("large_heap", mode, n)
      results:versus(name, 1 / 1.2, ours, "eager", measure.eager_probe("large_heap", mode, n))
    end
  end
  has_run.tables = true
end
