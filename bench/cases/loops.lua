-- Kernels in Lua: on a GPU against the same in CUDA C, and on the CPU against the plain loop.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local rows = require "bench.workloads.row_lengths"
local work = require "bench.workloads.work"

local SINGLE, BINS = { float = "float32" }, 4096
local floor, atomic_add = math.floor, cuda.atomic_add

local function patches(side)
  return { grid = { side // 32, side // 8 }, block = { 32, 8 } }
end

-- Each gives its counts, its arrays with the result last, a maker of its function from those or
-- from tables, and the arguments of its twin's launch.
local cases = {}

function cases.saxpy(n)
  local xs, ys, a = work.random(n), work.random(n), 0.5
  return { n }, { xs, ys }, function(x, y)
    return function(i) y[i] = a * x[i] + y[i] end
  end, { n, n, a, xs, ys }
end

function cases.mandelbrot(_, side)
  local out = cuda.zeros({ side, side }, "int32")
  return out.shape, { out }, function(counts)
    return function(row, column)
      local cx, cy, x, y, count = 3 * column / side - 2, 3 * row / side - 1.5, 0.0, 0.0, 0
      while count < 100 and x * x + y * y <= 4 do
        x, y, count = x * x - y * y + cx, 2 * x * y + cy, count + 1
      end
      counts[row][column] = count
    end
  end, { patches(side), side, out }
end

function cases.stencil(_, side)
  local from, to = work.random(side, side), work.random(side, side)
  return { side - 2, side - 2 }, { from, to }, function(m, out)
    return function(y, x)
      out[y + 1][x + 1] = 0.25 * (m[y][x + 1] + m[y + 2][x + 1] + m[y + 1][x] + m[y + 1][x + 2])
    end
  end, { patches(side), side, from, to }
end

function cases.histogram(n)
  local values, totals = work.random(n), cuda.zeros(BINS, "int32")
  return { n }, { values, totals }, function(x, counts)
    return type(counts) == "table" and function(i)
      local bin = floor(x[i] * BINS) + 1
      counts[bin] = counts[bin] + 1
    end or function(i) atomic_add(counts, floor(x[i] * BINS) + 1, 1) end
  end, { n, n, values, BINS, totals }
end

function cases.rows(n)
  local jagged = rows.divide("short", work.random(n))
  local sums = work.random(#jagged)
  return { #jagged }, { jagged, sums }, function(j, out)
    return function(r)
      local row, total = j[r], 0.0
      for k = 1, #row do
        total = total + row[k] * row[k]
      end
      out[r] = total
    end
  end, { #jagged, #jagged, jagged.offsets, jagged.values, sums }
end

local function plain_loop(counts, arrays, make)
  local tables = {}
  for i, array in ipairs(arrays) do
    tables[i] = array:totable()
  end
  local fn, height, width = make(table.unpack(tables)), counts[1], counts[2]
  return function()
    for y = 1, height do
      if width then
        for x = 1, width do
          fn(y, x)
        end
      else
        fn(y)
      end
    end
  end
end

local function compare(results, name, module)
  local counts, arrays, make, launch = cases[name](work.sizes.medium, work.sizes.grid)
  local fn, label, out = make(table.unpack(arrays)), "Lua kernel: " .. name, arrays[#arrays]
  local function ours()
    cuda.parallel_for(counts, fn, SINGLE)
  end
  if not module then
    local theirs = measure.seconds(plain_loop(counts, arrays, make))
    return results:versus(label, 1, measure.seconds(ours), "plain loop", theirs)
  end
  local kernel <close> = module:kernel(name)
  local function by_hand()
    kernel:launch(table.unpack(launch))
  end
  for who, run in pairs { ours = ours, ["CUDA C"] = by_hand } do
    out:fill(0)
    run()
    results:answer(label, who, out:mean())
  end
  results:versus(label, 1 / 1.25, measure.seconds(ours), "CUDA C", measure.seconds(by_hand))
end

local function launches(results, module)
  local counts, arrays, make, launch = cases.saxpy(work.sizes.small)
  local fn, kernel = make(table.unpack(arrays)), module:kernel "saxpy"
  results:versus("Lua kernel: launch", 1 / 1.5, measure.seconds(function()
    cuda.parallel_for(counts[1], fn, SINGLE)
  end), "CUDA C", measure.seconds(function()
    kernel:launch(table.unpack(launch))
  end))
end

---@param results bench.Results
return function(results)
  local file <close> = assert(io.open "bench/workloads/loops.cu")
  local module <close> = work.on_gpu and cuda.module(file:read "a")
  for _, name in ipairs { "saxpy", "mandelbrot", "stencil", "histogram", "rows" } do
    cuda.scope(compare, results, name, module)
  end
  results:under("Lua kernel: first call", 0.4, measure.probe "first_loop", "seconds")
  if module then
    launches(results, module)
  end
end
