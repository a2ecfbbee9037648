-- The backward pass: one loop over a closed tape, from its last node to its first.
local core = require "cuda.core"
local define = require "cuda.internal.define"
local layouts = require "cuda.autograd.layouts"
local new_cotangents = require "cuda.autograd.cotangents"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local is_on, pop = tape.is_on, tape.pop
local pull_edges, sweep, unpack = core.pull_edges, core.sweep, table.unpack

---@class (private) cuda.Backward
---@field tape cuda.Tape
---@field cotangents cuda.Cotangents
---@field leaf_count integer
---@field place integer of the next node
---@field is_last boolean whether what was saved can go, as soon as it has served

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

-- The cotangent passes to the previous version with no copy, so a loop of small writes is linear.
---@param node cuda.Node
---@param write cuda.Write
---@param cotangents cuda.Cotangents
---@param own cuda.Tape
local function pull_write(node, write, cotangents, own)
  local rest = write.hides_all and cotangents:outside_region(node)
  local clear = not rest and write.clear
  if clear then
    cotangents:writable(node)
  end
  local g, source, layout, pull = of_result(node, cotangents), unpack(node, 1, 3)
  local pulled = source and is_on(source, own) and pull(g, unpack(node, 4, #node - 1))
  if clear then
    pulled = rawequal(pulled, g) and g:copy() or pulled
    clear(g, unpack(write))
  end
  cotangents:add_whole(write.previous, rest or cotangents[node])
  if not rest then
    core.close(not rawequal(g, cotangents[node]) and g)
    cotangents:set(node, nil)
  end
  if pulled then
    cotangents:add(source, layout, pulled)
  end
end

---@param joint cuda.Joint
---@param cotangents cuda.Cotangents
---@return any[]? for each input, unless no result has a cotangent
local function pull_all(joint, cotangents)
  local gs = {}
  for i, result in ipairs(joint.results) do
    gs[i] = result and cotangents[result] and of_result(result, cotangents) or nil
  end
  return next(gs) and joint.pull(gs, unpack(joint))
end

---@param edges (cuda.TapeEdge|false)[]
---@param gs any[]?
---@param pass cuda.Backward
local function add_all(edges, gs, pass)
  -- Holding them meanwhile has them closed afterwards, unless they become cotangents as they are.
  for _, g in pairs(gs or {}) do
    core.hold(g)
  end
  for i, edge in ipairs(gs and edges or {}) do
    if gs and gs[i] and edge and is_on(edge.node, pass.tape) then
      pass.cotangents:add(edge.node, edge.layout, gs[i])
    end
  end
  for _, g in pairs(gs or {}) do
    core.hold(nil, g)
  end
end

-- New arrays that nothing else shares.
---@param pass cuda.Backward
---@return any[]
local function take_gradients(pass)
  local gradients = {}
  for i = 1, pass.leaf_count do
    local leaf = pass.tape.nodes[i]
    local g = core.release(pass.cotangents:writable(leaf))
    gradients[i] = leaf.rows and core.with_rows(g, leaf.rows) or g
  end
  return gradients
end

local RestoringDevice = {
  __close = function(self)
    cuda.use(self[1])
  end,
}

-- Adds these cotangents, and goes on to the end, or to a script's own rule. It is a composed
-- operation, so that its work is fused and its temporaries can be closed.
define.composed("core.grad(pass: any, edges: any, gs: any)", function(pass, edges, gs)
  local own, cotangents, mark = pass.tape, pass.cotangents, sweep()
  local nodes, is_last, device = own.nodes, pass.is_last, cuda.device()
  local _ <close> = setmetatable({ device }, RestoringDevice)
  add_all(edges, gs, pass)
  for place = pass.place, pass.leaf_count + 1, -1 do
    local node = nodes[place]
    local g, joint = cotangents[node], node.joint
    if node.layout.device ~= device then
      device = node.layout.device
      cuda.use(device)
    end
    if joint and joint.is_custom then
      pass.place = place - 1
      return nil
    elseif joint then
      add_all(joint.inputs, pull_all(joint, cotangents), pass)
    elseif g and node.write and is_on(node.write.previous, own) then
      pull_write(node, node.write, cotangents, own)
    elseif g and (node.region or node.rows) then
      pull_edges(cotangents, node, of_result(node, cotangents), own)
    elseif g then
      pull_edges(cotangents, node, g, own, node.layout)
    end
    if g then
      cotangents:set(node, nil)
    end
    mark = sweep(mark)
    if is_last then
      pop(own)
    end
  end
  return take_gradients(pass)
end)

---Gives a gradient for each of the tape's first nodes.
---@param own cuda.Tape
---@param leaf_count integer
---@param edges cuda.TapeEdge[] to the results
---@param gs any[]? their cotangents
---@param is_last boolean
---@return any[]
return function(own, leaf_count, edges, gs, is_last)
  local cotangents <close> = new_cotangents()
  local pass = {
    tape = own, cotangents = cotangents, leaf_count = leaf_count, place = #own.nodes,
    is_last = is_last,
  }
  local gradients = core.grad(pass, edges, gs)
  -- The script's own code may yield, and keep what it makes, so it runs outside the operation.
  while not gradients do
    local joint = own.nodes[pass.place + 1].joint --[[@as cuda.Joint]]
    gs = pull_all(joint, cotangents)
    if is_last then
      pop(own)
    end
    gradients = core.grad(pass, joint.inputs, gs)
  end
  return gradients
end
