-- The tape. A node stands for one version of a buffer, so all views of a tracked array are tracked,
-- and a write makes a new node. Its edges lead to the nodes that it was computed from. Each has a
-- `pull`, which makes an input's cotangent from the result's and from the values that were saved.
--
-- A saved value is a snapshot, which no later write changes. So is a stand-in, and both are tracked
-- by a key of their own, since their buffer may go on to other versions.
--
-- A node is on every open tape that one of its inputs is on. A tape closes before its backward
-- pass, which any other that is still open then records.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local layouts = require "cuda.autograd.layouts"

local key_of = core.key_of

---@class (private) cuda.Tape
---@field is_open boolean
---@field nodes cuda.Node[] in order, with the stand-ins first
---@field alone cuda.Tape[] a list of just this one
---@field mark integer after which arrays were made under it

---@class (private) cuda.Edge
---@field node cuda.Node
---@field layout cuda.Layout of the input
---@field has_rows boolean
---@field pull function?
---@field saved table?
---@field adds boolean? `pull` gets the input's cotangent too, and adds to that

---@class (private) cuda.Node
---@field [integer] cuda.Edge
---@field key integer? of its buffer
---@field id integer? the key of its snapshots
---@field tapes cuda.Tape[] never changed, so that nodes can share it
---@field holders integer how many of those still need what it saved
---@field layout cuda.Layout of its cotangent
---@field region cuda.Layout? what it computed, if that is not all
---@field rows any the outline of a jagged result
---@field previous cuda.Node? the version that a write leaves the rest of
---@field clear function? takes out of a cotangent what the write has hidden
---@field hides_all boolean? of its region
---@field results (cuda.Node|false)[]? for an operation with one pull for all its edges
---@field pull function?
---@field saved table?
---@field is_custom boolean?

local tape = {}

local CONSTANT = -1
local NO_TAPES = {}
local tracked = core.tracked() ---@type table<integer, cuda.Node|false>
local open_count, last_id = 0, CONSTANT

---@return boolean
function tape.is_any_open()
  return open_count > 0
end

---@param value any
---@return boolean
function tape.tracks(value)
  return tracked[key_of(value)] and true or false
end

---@param node cuda.Node
---@param wanted cuda.Tape
---@return boolean
local function is_on(node, wanted)
  local tapes = node.tapes
  for i = 1, #tapes do
    if tapes[i] == wanted then
      return true
    end
  end
  return false
end
tape.is_on = is_on

-- Puts a node on those of the tapes that are open.
---@param node cuda.Node
---@param tapes cuda.Tape[]
local function join(node, tapes)
  for i = 1, node.tapes == tapes and 0 or #tapes do
    local each, own = tapes[i], node.tapes
    if each.is_open and not is_on(node, each) then
      own = own[1] and { each, table.unpack(own) } or each.alone
      each.nodes[#each.nodes + 1] = node
      node.tapes, node.holders = own, node.holders + 1
    end
  end
end

---@param node cuda.Node
---@return integer
local function id_of(node)
  if not node.id then
    last_id = last_id - 1
    tracked[last_id], node.id = node, last_id
  end
  return node.id
end

---The tape's own snapshot of an array. Any other value is itself.
---@param value any
---@param stays_tracked boolean
---@return any
function tape.save(value, stays_tracked)
  local key = key_of(value)
  if key == 0 then
    return value
  end
  local node = stays_tracked and tracked[key]
  local snapshot = core.hold_snapshot(value, node and id_of(node) or CONSTANT)
  if snapshot then
    return snapshot
  end
  local copy <close> = node and value:copy() or core.untracked(value.copy, value)
  return tape.save(copy, stays_tracked)
end

-- Only another tape could follow what a pull does with these.
---@return table?
local function save_all(...)
  local count = select("#", ...)
  local saved = count > 0 and { n = count, ... } or nil
  for i = 1, count do
    saved[i] = tape.save(saved[i], open_count > 1)
  end
  return saved
end

---An edge to the value's node, if it is tracked.
---@param value any
---@return cuda.Edge?
function tape.edge_to(value)
  local node = tracked[key_of(value)]
  if not node then
    return nil
  end
  local layout, has_rows = layouts.of(value)
  if layout.part ~= node.layout.part then
    check.that(false, 0, "a tracked %s array cannot be seen as %s; use detach for a constant, or "
      .. "custom_grad to give it a gradient", node.layout.dtype, layout.dtype)
  end
  return { node = node, layout = layout, has_rows = has_rows, pull = nil, saved = nil }
end

---The tape's own reference to a jagged array's rows.
---@param j any
---@return any
function tape.rows_of(j)
  local outline <close> = core.outline(j)
  return core.hold(outline)
end

---@param array any
---@return cuda.Node?
local function new_node(array)
  local layout, has_rows = layouts.of(array)
  local node = layout.part
    and { nil, key = key_of(array), tapes = NO_TAPES, holders = 0, layout = layout } or nil
  if node and not layout.is_contiguous then
    node.layout, node.region = layouts.whole(layout), layout
  end
  if node and has_rows then
    node.rows = tape.rows_of(array)
  end
  return node
end

---@param node cuda.Node
---@param edge cuda.Edge
---@param pull function
local function add_edge(node, edge, pull, ...)
  edge.pull, node[#node + 1] = pull, edge
  edge.saved = save_all(...)
end

---Says that a new array depends on a value, if that is tracked and the array is of floats.
---@param result any
---@param input any
---@param pull fun(g: any, ...): any gets the saved values too. It may give more than the input's
---shape and dtype, as a result that the input was broadcast and promoted to has.
---@return cuda.Edge?
function tape.link(result, input, pull, ...)
  local edge = tape.edge_to(input)
  local node = edge and (tracked[key_of(result)] or new_node(result))
  if not (edge and node) then
    return nil
  end
  join(node, edge.node.tapes)
  tracked[node.key] = node
  add_edge(node, edge, pull, ...)
  return edge
end

---The same for several of each, with one pull. That gets a list with each result's cotangent or
---nil, and gives one for the inputs.
---@param results any[]
---@param inputs any[]
---@param pull fun(gs: any[], ...): any[]
---@return cuda.Node?
function tape.link_all(results, inputs, pull, ...)
  local joint = { tapes = NO_TAPES, holders = 0, results = {}, pull = pull }
  local tapes = {}
  for i, input in ipairs(inputs) do
    joint[i] = tape.edge_to(input) or false
    local more = joint[i] and joint[i].node.tapes or NO_TAPES
    table.move(more, 1, #more, #tapes + 1, tapes)
  end
  for i, result in ipairs(tapes[1] and results or NO_TAPES) do
    local node = result and new_node(result)
    joint.results[i] = node or false
    if node then
      join(node, tapes)
      tracked[node.key] = node
    end
  end
  join(joint, tapes)
  joint.saved = tapes[1] and save_all(...) or nil
  return tapes[1] and joint
end

---Makes the next version of an array. `write` then writes it, untracked.
---@param target any
---@param source any
---@param how { write: function, pull: function, clear: function?, hides_all: boolean? }
---@param ... any for `pull` and `clear`
function tape.rewrite(target, source, how, ...)
  local key, old, edge = key_of(target), tape.edge_to(target), tape.edge_to(source)
  local region, has_rows = layouts.of(target)
  if not region.part or region.size == 0 or not (old or edge) then
    return core.untracked(how.write)
  end
  local layout = old and old.node.layout or layouts.whole(region)
  local is_all = how.hides_all and region.size == layout.size and region.dtype == layout.dtype
  local node = {
    key = key, tapes = NO_TAPES, holders = 0, layout = layout, clear = how.clear,
    hides_all = how.hides_all,
    region = region ~= layout and region or nil, previous = old and not is_all and old.node or nil,
  }
  join(node, node.previous and node.previous.tapes or NO_TAPES)
  join(node, edge and edge.node.tapes or NO_TAPES)
  if node.tapes[1] then
    node.rows, node.saved = has_rows and tape.rows_of(target) or nil, save_all(...)
    node[1] = edge
    -- The entry is made first, so that nothing can fail between the write and its record.
    tracked[key] = tracked[key] or false
  end
  if edge then
    edge.pull, edge.saved = how.pull, node.saved
  end
  core.untracked(how.write)
  tracked[key] = node.tapes[1] and node or nil
end

---@return cuda.Tape
function tape.new()
  local made = { is_open = false, nodes = {}, mark = 0 }
  made.alone = { made }
  return made
end

---@param own cuda.Tape
function tape.open(own)
  own.mark = core.count_tapes(1)
  own.is_open, open_count = true, open_count + 1
end

---@param array any
---@param key integer
---@return any
local function snapshot_or_copy(array, key)
  local view = core.snapshot(array, key)
  if view then
    return view
  end
  local copy <close> = core.untracked(array.copy, array)
  return core.snapshot(copy, key)
end

---A read-only view of an array as it is now, which is not tracked.
---@param array any
---@return any
function tape.constant(array)
  return snapshot_or_copy(array, CONSTANT)
end

---The same, but tracked by this tape, and by any that tracks the array.
---@param own cuda.Tape
---@param array any
---@return any stand_in
---@return cuda.Node
function tape.stand_in(own, array)
  local edge = tape.edge_to(array)
  local copy <close> = not core.layout(array) and core.untracked(array.copy, array) or nil
  last_id = last_id - 1
  local stand_in = snapshot_or_copy(copy or array, last_id)
  local node = assert(new_node(stand_in))
  node.id = node.key
  join(node, own.alone)
  tracked[node.key] = node
  if edge then
    join(node, edge.node.tapes)
    add_edge(node, edge, tape.identity)
  end
  return stand_in, node
end

---@param g any
---@return any
function tape.identity(g)
  return g
end

---@param node cuda.Node
---@return boolean
local function is_still_tracked(node)
  local tapes = node.tapes
  for i = 1, #tapes do
    if tapes[i].is_open then
      return true
    end
  end
  return false
end

---Ends the tracking, and closes the tracked arrays that were made meanwhile, but for a set.
---@param own cuda.Tape
---@param kept table<any, true>
function tape.close(own, kept)
  if not own.is_open then
    return
  end
  core.count_tapes(-1)
  own.is_open, open_count = false, open_count - 1
  for _, node in ipairs(own.nodes) do
    if node.key and not is_still_tracked(node) then
      tracked[node.id or CONSTANT] = nil
      tracked[node.key] = tracked[node.key] ~= node and tracked[node.key] or nil
    end
  end
  local keys = {}
  for _, node in ipairs(own.nodes) do
    keys[node.key or 0] = true
  end
  core.close_tracked(own.mark, keys, kept)
end

---@param saved table?
local function close_all(saved)
  for i = 1, saved and saved.n or 0 do
    core.close(saved[i])
  end
end

---Takes the last node off a tape that will not be gone through again.
---@param own cuda.Tape
function tape.pop(own)
  local node = table.remove(own.nodes)
  node.holders = node.holders - 1
  if node.holders == 0 then
    for i = 1, #node do
      close_all(node[i] and node[i].saved or nil)
    end
    close_all(node.saved)
    core.close(node.rows)
  end
end

return tape
