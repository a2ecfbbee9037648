-- The backward pass: one loop over a closed tape, from its last node to its first.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local layouts = require "cuda.autograd.layouts"
local new_cotangents = require "cuda.autograd.cotangents"
local tape = require "cuda.autograd.tape"

local NOTHING = { n = 0 }
local is_on, unpack = tape.is_on, table.unpack

-- Each step is a composed operation, so that it is fused and its temporaries are closed.
define.composed("core.grad(g: any, step: function, node: any, cotangents: any, tape: any)",
  function(g, step, node, cotangents, own)
    return step(node, cotangents, own, g)
  end)
local run_step = core.grad

-- The cotangent of what the node's operation gave, or wrote.
---@param node cuda.Node
---@param cotangents cuda.Cotangents
---@return any
local function of_result(node, cotangents)
  local g = cotangents[node]
  if node.region then
    g = layouts.view(core.layout(g) and g or cotangents:writable(node), node.region, node.layout)
  end
  return node.rows and core.with_rows(g, node.rows) or g
end

---@param node cuda.Node
---@param cotangents cuda.Cotangents
---@param own cuda.Tape
local function pull_edges(node, cotangents, own)
  local g = of_result(node, cotangents)
  for i = 1, #node do
    local edge = node[i]
    local saved = edge.saved or NOTHING
    if edge.adds and is_on(edge.node, own) then
      cotangents:scatter(edge, edge.pull, g, unpack(saved, 1, saved.n))
    elseif is_on(edge.node, own) then
      cotangents:add(edge, edge.pull(g, unpack(saved, 1, saved.n)))
    end
  end
end

-- The cotangent passes to the previous version with no copy, so a loop of small writes is linear.
---@param node cuda.Node
---@param cotangents cuda.Cotangents
---@param own cuda.Tape
local function pull_write(node, cotangents, own)
  local rest = node.hides_all and cotangents:outside_region(node)
  local clear = not rest and node.clear
  if clear then
    cotangents:writable(node)
  end
  local g, edge, saved = of_result(node, cotangents), node[1], node.saved or NOTHING
  local pulled = edge and is_on(edge.node, own) and edge.pull(g, unpack(saved, 1, saved.n))
  if clear then
    pulled = rawequal(pulled, g) and g:copy() or pulled
    clear(g, unpack(saved, 1, saved.n))
  end
  cotangents:add_whole(node.previous, rest or cotangents[node])
  if not rawequal(pulled, g) then
    core.close(g)
    cotangents:set(node, nil)
  end
  if pulled then
    cotangents:add(edge, pulled)
  end
end

---@param joint cuda.Node
---@param cotangents cuda.Cotangents
---@return any[]
local function pull_all(joint, cotangents)
  local gs, saved = {}, joint.saved or NOTHING
  for i, result in ipairs(joint.results) do
    gs[i] = result and cotangents[result] and of_result(result, cotangents) or nil
  end
  return joint.pull(gs, unpack(saved, 1, saved.n))
end

---@param joint cuda.Node
---@param cotangents cuda.Cotangents
---@param own cuda.Tape
---@param pulled any[]
local function add_all(joint, cotangents, own, pulled)
  for i = 1, #joint do
    if joint[i] and pulled[i] and is_on(joint[i].node, own) then
      cotangents:add(joint[i], pulled[i])
    end
  end
end

local function pull_joint(joint, cotangents, own)
  add_all(joint, cotangents, own, pull_all(joint, cotangents))
end

---@param joint cuda.Node
---@param cotangents cuda.Cotangents
---@param own cuda.Tape
local function pass_joint(joint, cotangents, own)
  local some
  for _, result in ipairs(joint.results) do
    some = some or cotangents[result]
  end
  if some and joint.is_custom then
    -- The script's own code may yield, and keep what it makes.
    run_step(pull_all(joint, cotangents), add_all, joint, cotangents, own)
  elseif some then
    run_step(some, pull_joint, joint, cotangents, own)
  end
  for _, result in ipairs(joint.results) do
    cotangents:set(result, nil)
  end
end

local function add_seed(edge, cotangents, _, g)
  cotangents:add(edge, g)
end

-- A new array that nothing else shares.
---@param leaf cuda.Node
---@param cotangents cuda.Cotangents
---@return any
local function take_gradient(leaf, cotangents)
  local g = core.release(cotangents:writable(leaf))
  return leaf.rows and core.with_rows(g, leaf.rows) or g
end

---Gives a gradient for each of the tape's first nodes.
---@param own cuda.Tape
---@param leaf_count integer
---@param edges cuda.Edge[] to the results
---@param seeds any[] their cotangents
---@param is_last boolean whether what was saved can go, as soon as it has served
---@return any[]
return function(own, leaf_count, edges, seeds, is_last)
  local cotangents <close> = new_cotangents()
  for i, edge in ipairs(edges) do
    run_step(seeds[i], add_seed, edge, cotangents)
  end
  local nodes, gradients = own.nodes, {}
  for i = #nodes, leaf_count + 1, -1 do
    local node = nodes[i]
    local g = cotangents[node]
    if node.results then
      pass_joint(node, cotangents, own)
    elseif g then
      local is_write = node.previous and is_on(node.previous, own)
      run_step(g, is_write and pull_write or pull_edges, node, cotangents, own)
      cotangents:set(node, nil)
    end
    if is_last then
      tape.pop(own)
    end
  end
  for i = 1, leaf_count do
    gradients[i] = run_step(cotangents[nodes[i]], take_gradient, nodes[i], cotangents)
  end
  return gradients
end
