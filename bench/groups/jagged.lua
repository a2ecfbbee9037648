-- Work on each row of a jagged array, for four patterns of row lengths.
local cuda = require "cuda"
local measure = require "bench.measure"
local work = require "bench.work"

local N = work.sizes.medium

-- The length of row i, for an array of i.
local SHAPES = {
  { "short", function(i) return i * 7 % 17 end },
  { "medium", function(i) return i * 7919 % 2001 end },
  { "skewed", function(i) return (N // 16) // (i * 7919 % (N // 64) + 1) end },
  { "giant", function(i) return cuda.where(i:eq(1), N // 2, 32) end },
}

-- Rows of N values in all, the last one cut to fit.
local function row_lengths(length_of)
  local lengths = length_of(cuda.range(1, N // 4))
  local ends = lengths:cumsum()
  local rows = ends:lt(N):sum() + 1
  lengths[rows] = lengths[rows] - (ends[rows] - N)
  return lengths:slice(1, rows)
end

local function copy(results)
  local source, target = work.random(work.sizes.large), work.random(work.sizes.large)
  results:copy("copy, large", 2 * source.nbytes, measure.seconds(function()
    target:set(source)
  end))
end

local function row_operations(results, shape, length_of)
  local j = cuda.unflatten(work.random(N), row_lengths(length_of))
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
  results:versus_copy("j + per_row, " .. shape, 0.5, measure.seconds(function()
    return j + per_row
  end), read + per_row.nbytes + j.values.nbytes)
  results:versus_copy("row cumsum, " .. shape, 0.5, measure.seconds(function()
    return j:cumsum(2)
  end), read + j.values.nbytes)
end

-- The graph has the short rows, and sources scattered by a formula that the peer shares.
local function pagerank(results)
  local lengths = row_lengths(SHAPES[1][2])
  local nodes, edge = #lengths, cuda.range(1, N)
  local sources = (edge * edge // 7 % nodes + 1):astype "int32"
  local incoming = cuda.unflatten(sources, lengths)
  local rank, share = work.random(nodes), work.random(nodes)
  local function step()
    return (rank * share):take(incoming):sum(2) + 0.15 / nodes
  end
  measure.warm("PageRank step", step)
  results:versus_peers("PageRank step", nil, measure.seconds(step))
end

---@param results bench.Results
return function(results)
  cuda.scope(copy, results)
  for _, shape in ipairs(SHAPES) do
    row_operations(results, table.unpack(shape))
  end
  pagerank(results)
  results:note("jagged: \"copy\" is the time that the bytes read and written, offsets included, "
    .. "take at the bandwidth of the fastest copy.")
end
