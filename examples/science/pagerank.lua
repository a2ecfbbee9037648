-- Rank the nodes of a graph with PageRank.
--
--   lua5.4 pagerank.lua [edges.csv or edges.parquet [SOURCE TARGET]]
--
-- An edge runs from the id in the column "source" to that in "target", or in the two that you name.
-- With no file, the graph is a random one in which low ids are popular.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local check = require "check"
local cuda = require "cuda"

local DAMPING = 0.85

local function random_edges(nodes)
  cuda.randomseed(1)
  local count = 10 * nodes
  local popular = cuda.random(count) * cuda.random(count) * nodes
  return cuda.randint(1, nodes, count), popular:astype "int64" + 1
end

local function read_edges(path, source, target)
  local edges = check(cuda.load(path, { names = { source, target } }))
  for name, ids in pairs(edges) do
    check(cuda.type(ids) == "array" and ids.dtype:find "int" and ids.ndim == 1 and #ids > 0,
      ("%s: expected a whole number in each row of '%s'"):format(path, name))
  end
  return edges[source], edges[target]
end

local edges = arg[1] and { read_edges(arg[1], arg[2] or "source", arg[3] or "target") }
  or { random_edges(5000) }
local ids, ends = cuda.stack(edges):unique_inverse() -- the nodes are numbered from 1
local n, sources, targets = #ids, ends[1], ends[2]

-- Row i of `incoming` lists the nodes that link to node i.
local incoming = cuda.group(sources, targets, n)
local links_out = cuda.zeros(n):put(sources, 1, "add")
local share, dead_end = 1 / links_out:maximum(1), links_out:eq(0)

local rank = cuda.full(n, 1 / n)
repeat
  local previous = rank
  local followed = (rank * share)[incoming]:sum(2)
  local stranded = (rank * dead_end):sum() -- a node with no links shares its rank among all
  rank = DAMPING * (followed + stranded / n) + (1 - DAMPING) / n
until (rank - previous):abs():sum() < 1e-10

print(("%d nodes, %d edges"):format(n, #sources))
for _, node in ipairs(rank:argsort(1, { descending = true }):slice(1, 5):totable()) do
  print(("node %-8d %.4f"):format(ids[node], rank[node]))
end
assert(math.abs(rank:sum() - 1) < 1e-9, "rank was lost or made along the way")
