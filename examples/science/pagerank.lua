-- Rank the nodes of a graph with PageRank.
--
--   lua5.4 pagerank.lua [edges.csv or graph.mtx]
--
-- An edge runs from the first id on its line to the second, and weights are ignored.
-- With no file, the graph is a random one in which low ids are popular.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local cuda = require "cuda"
local edges = require "edges"

local DAMPING = 0.85

local function random_graph(nodes)
  local graph = { nodes = nodes, sources = {}, targets = {} }
  math.randomseed(1)
  for edge = 1, 10 * nodes do
    graph.sources[edge] = math.random(nodes)
    graph.targets[edge] = math.random(math.random(nodes))
  end
  return graph
end

local function read_graph(path)
  local graph, message = edges.read(path)
  if not graph then
    io.stderr:write(message, "\n")
    os.exit(1)
  end
  return graph
end

local graph = arg[1] and read_graph(arg[1]) or random_graph(5000)
local n = graph.nodes
local sources, targets = cuda.array(graph.sources, "int64"), cuda.array(graph.targets, "int64")

-- Row i of `incoming` lists the nodes that link to node i.
local incoming = cuda.group(sources, targets, n)
local links_out = cuda.zeros(n):put(sources, 1, "add")
local share, dead_end = 1 / links_out:maximum(1), links_out:eq(0)

local rank = cuda.full(n, 1 / n)
repeat
  local previous = rank
  local followed = (rank * share):take(incoming):sum(2)
  local stranded = (rank * dead_end):sum() -- a node with no links shares its rank among all
  rank = DAMPING * (followed + stranded / n) + (1 - DAMPING) / n
until (rank - previous):abs():sum() < 1e-10

print(("%d nodes, %d edges"):format(n, #sources))
for _, node in ipairs(rank:argsort(1, { descending = true }):slice(1, 5):totable()) do
  print(("node %-8d %.4f"):format(graph.ids and graph.ids[node] or node, rank[node]))
end
assert(math.abs(rank:sum() - 1) < 1e-9, "rank was lost or made along the way")
