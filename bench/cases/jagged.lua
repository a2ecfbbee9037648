-- Work on each row of a jagged array, for four patterns of row lengths.
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local rows = require "bench.workloads.row_lengths"
local work = require "bench.workloads.work"

local N, WIDTH = work.sizes.medium, 64

local function copy(results)
  local source, target = work.random(work.sizes.large), work.random(work.sizes.large)
  results:copy(
    "copy, large",
    2 * source.nbytes,
    measure.seconds(function()
      target:set(source)
    end)
  )
end

local function row_operations(results, shape)
  local j = rows.divide(shape, work.random(N))
  local per_row = work.random(#j)
  local read = j.values.nbytes + j.offsets.nbytes

  for _, reduction in ipairs { "sum", "max" } do
    local name = ("row %s, %s"):format(reduction, shape)
    local seconds = measure.seconds(function()
      return j[reduction](j, 2)
    end)
    results:versus_peers(name, 1.5, seconds)
    results:versus_copy(name, 0.5, seconds, read + per_row.nbytes)
  end
  local function add()
    return j + per_row
  end
  measure.warm("j + per_row", add)
  results:versus_copy(
    "j + per_row, " .. shape,
    0.5,
    measure.seconds(add),
    read + per_row.nbytes + j.values.nbytes
  )
  results:versus_copy(
    "row cumsum, " .. shape,
    0.5,
    measure.seconds(function()
      return j:cumsum(2)
    end),
    read + j.values.nbytes
  )
  results:versus_copy(
    "row softmax, " .. shape,
    1 / 3,
    measure.seconds(function()
      return j:softmax()
    end),
    2 * j.nbytes
  )
  local mask = j:gt(0.5)
  results:versus_copy(
    "filter, " .. shape,
    1 / 2.5,
    measure.seconds(function()
      return j:filter(mask)
    end),
    2 * j.nbytes
  )
end

local function time_warm(results, name, target, fn)
  measure.warm(name:match "^[^,]*", fn)
  results:versus_peers(name, target, measure.seconds(fn))
end

local function vectors(results, shape)
  local j = rows.divide(shape, work.random(N // 16, WIDTH))
  time_warm(results, "sum of vectors, " .. shape, 1, function()
    return j:sum(2)
  end)
  local embeddings, words =
    work.random(N // 64, WIDTH), rows.divide(shape, rows.scattered(N // 16, N // 64))
  time_warm(results, "bags of embeddings, " .. shape, 1, function()
    return embeddings:take(words):sum(2)
  end)
end

local function sparse_product(results, shape)
  local x, columns = work.random(N // 64), rows.divide(shape, rows.scattered(N, N // 64))
  local weights = columns:alloc_like("float32")
  weights.values:set(work.random(N))
  time_warm(results, "sparse product, " .. shape, 1.1, function()
    return (weights * x:take(columns)):sum(2)
  end)
end

local function pagerank(results)
  local nodes = #rows.divide("short", cuda.alloc(N, "bool"))
  local incoming = rows.divide("short", rows.scattered(N, nodes))
  local rank, share = work.random(nodes), work.random(nodes)
  time_warm(results, "PageRank step", 1.1, function()
    return (rank * share):take(incoming):sum(2) + 0.15 / nodes
  end)
end

local function sorting(results, shape)
  local j, path = rows.divide(shape, work.random(N)), work.directory .. "/offsets"
  assert(assert(io.open(path, "wb")):write(j.offsets:tobytes())):close()
  local theirs = work.on_gpu and measure.number_from { work.directory .. "/segmented_sort", path }
  os.remove(path)
  results:versus(
    "row sort, " .. shape,
    1,
    measure.seconds(function()
      return j:sort()
    end),
    "CUB",
    theirs or nil
  )
end

---@param results bench.Results
return function(results)
  cuda.scope(copy, results)
  for _, part in ipairs { row_operations, vectors, sparse_product, sorting } do
    for _, shape in ipairs(rows.SHAPES) do
      part(results, shape)
    end
  end
  pagerank(results)
  results:note(
    'jagged: "copy" is the time that the bytes read and written, offsets included, '
      .. "take at the bandwidth of the fastest copy; for softmax and filter, a copy of the values."
  )
end
