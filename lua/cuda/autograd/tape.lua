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

local hold_snapshot, layout_of, node_of = core.hold_snapshot, layouts.of, core.node_of

---@class (private) cuda.Tape
---@field is_open boolean
---@field nodes cuda.Node[] in order, with the stand-ins first
---@field alone cuda.Tape[] a list of just this one
---@field mark integer after which arrays were made under it
---@field spare table made ahead, since closing must not fail

---An array as the tape knows it.
---@class (private) cuda.TapeEdge
---@field node cuda.Node
---@field layout cuda.ViewLayout

---It may give more than the input's shape and dtype, as a result that the input was broadcast and
---promoted to has. One that is in a table gets the input's cotangent too, and adds to that.
---@alias (private) cuda.Pull (fun(g: any, ...): any)|{ add: fun(g: any, total: any, ...) }

---Its list has for each edge the input's node and layout, the pull, the saved values, and their
---count. csrc/binding/ops/tape_edges.c writes and reads that.
---@class (private) cuda.Node
---@field [integer] any
---@field key integer of its buffer
---@field tapes cuda.Tape[] never changed, so that nodes can share it
---@field layout cuda.ViewLayout of its cotangent
---@field id integer? the key of its snapshots
---@field holders integer? how many of several tapes still need what it saved
---@field region cuda.ViewLayout? what it computed, if that is not all
---@field rows any the outline of a jagged result
---@field write cuda.Write?
---@field joint cuda.Joint?

---@class (private) cuda.Write
---@field [integer] any what was saved for `clear`
---@field previous cuda.Node the version that it leaves the rest of
---@field clear function? takes out of a cotangent what it has hidden
---@field hides_all boolean? of its region

---An operation with one pull for all its results and inputs.
---@class (private) cuda.Joint
---@field [integer] any what was saved for that
---@field results (cuda.Node|false)[]
---@field inputs (cuda.TapeEdge|false)[]
---@field pull fun(gs: any[], ...): any[]
---@field is_custom boolean?

local tape = {}

local CONSTANT = -1
local NO_TAPES = {}
local tracked = core.tape_tables() ---@type table<integer, cuda.Node|false>
local open_count, last_id = 0, CONSTANT

---@return boolean
function tape.is_any_open()
  return open_count > 0
end

---@param value any
---@return boolean
function tape.tracks(value)
  return node_of(value) and true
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
  for _, each in ipairs(tapes) do
    if each.is_open and not is_on(node, each) then
      local own = node.tapes[1] and { each, table.unpack(node.tapes) } or each.alone
      each.nodes[#each.nodes + 1], node.tapes = node, own
    end
  end
end

---@param node cuda.Node
---@return integer
local function id_of(node)
  if not node.id then
    last_id = last_id - 1
    node.id, tracked[last_id] = last_id, node
  end
  return node.id
end

---The tape's own snapshot of an array.
---@param array any
---@param stays_tracked boolean
---@return any
local function save(array, stays_tracked)
  local node = stays_tracked and node_of(array)
  local snapshot = hold_snapshot(array, node and id_of(node) or CONSTANT)
  if snapshot then
    return snapshot
  end
  local copy <close> = node and array:copy() or core.untracked(array.copy, array)
  return (save(copy, stays_tracked))
end
tape.save = save

-- Only another tape could follow what a pull does with it.
---@param array any
---@return any
local function save_for_pull(array)
  return (save(array, open_count > 1))
end

-- Replaces the arrays in a list.
---@param list any[]
local function save_all(list)
  for i = 1, #list do
    if type(list[i]) == "userdata" then
      list[i] = save_for_pull(list[i])
    end
  end
end

---The tape's own reference to a jagged array's rows.
---@param j any
---@return any
function tape.rows_of(j)
  local outline <close> = core.outline(j)
  return (save(outline, false))
end

---@param node cuda.Node
---@param layout cuda.ViewLayout
local function check_view(node, layout)
  if layout.part ~= node.layout.part then
    check.that(false, 0, "a tracked %s array cannot be seen as %s; %s", node.layout.dtype,
      layout.dtype, check.INSTEAD)
  end
end

---An edge to the value's node, if it is tracked.
---@param value any
---@return cuda.TapeEdge?
function tape.edge_to(value)
  local node, layout = node_of(value, true)
  if node then
    check_view(node, layout)
  end
  return node and { node = node, layout = layout } or nil
end

---Starts to track a new array, if it is of floats.
---@param array any
---@param tapes cuda.Tape[]
---@return cuda.Node?
local function track(array, tapes)
  local layout, key = layout_of(array)
  if not layout.part then
    return nil
  end
  local node = { key = key, tapes = NO_TAPES, layout = layout }
  if tapes[2] then
    join(node, tapes)
  else
    local nodes = tapes[1].nodes
    nodes[#nodes + 1], node.tapes = node, tapes
  end
  if not layout.is_contiguous then
    node.layout, node.region = layouts.whole(layout), layout
  end
  if layout.has_rows then
    node.rows = tape.rows_of(array)
  end
  tracked[key] = node
  return node
end

---Says that a new array depends on a value, if that is tracked and the array is of floats.
---The pull gets the values that follow it. All of a result's inputs have to be made before
---its first link.
---@type fun(result: any, input: any, pull: cuda.Pull, ...: any)
tape.link = core.make_link(check_view, track, join, save_for_pull)

-- Gives a node its only edge.
---@param node cuda.Node
---@param edge cuda.TapeEdge
---@param pull function
local function set_edge(node, edge, pull, ...)
  local count = select("#", ...)
  join(node, edge.node.tapes)
  table.move({ edge.node, edge.layout, pull, ... }, 1, 3 + count, 1, node)[4 + count] = count
  save_all(node)
end

---Links several results and inputs, with one pull. That gets a list with each result's cotangent or
---nil, and gives one for the inputs.
---@param results any[]
---@param inputs any[]
---@param pull fun(gs: any[], ...): any[]
---@return cuda.Joint?
function tape.link_all(results, inputs, pull, ...)
  local joint, tapes = { results = {}, inputs = {}, pull = pull, ... }, {}
  for i, input in ipairs(inputs) do
    local edge = tape.edge_to(input)
    joint.inputs[i] = edge or false
    local more = edge and edge.node.tapes or NO_TAPES
    table.move(more, 1, #more, #tapes + 1, tapes)
  end
  if not tapes[1] then
    return nil
  end
  for i, result in ipairs(results) do
    joint.results[i] = result and track(result, tapes) or false
  end
  save_all(joint)
  join({ key = 0, tapes = NO_TAPES, joint = joint, layout = layout_of(results[#results]) }, tapes)
  return joint
end

---Makes the next version of an array, which `how.write` then writes, untracked.
---@param target any
---@param source any
---@param how { write: function, pull: function, clear: function?, hides_all: boolean? }
---@param ... any for `pull` and `clear`
function tape.rewrite(target, source, how, ...)
  local old, given, region, key = tape.edge_to(target), tape.edge_to(source), layout_of(target)
  check.that(not (old and select(2, core.layout(target))), 0,
    "a tracked argument is read-only, as a broadcast is; write to its copy()")
  if not region.part or region.size == 0 or not (old or given) then
    return core.untracked(how.write)
  end
  local layout = old and old.node.layout or layouts.whole(region)
  local node = {
    key = key, tapes = NO_TAPES, layout = layout, region = region ~= layout and region or nil,
  }
  local is_all = region.size == layout.size and region.dtype == layout.dtype
  if old and not (how.hides_all and is_all) then
    local write = { previous = old.node, clear = how.clear, hides_all = how.hides_all, ... }
    join(node, old.node.tapes)
    save_all(write)
    node.write = write
  end
  if given then
    set_edge(node, given, how.pull, ...)
  end
  if node.tapes[1] then
    node.rows = region.has_rows and tape.rows_of(target) or nil
    -- The entry is made first, so that nothing can fail between the write and its record.
    tracked[key] = tracked[key] or false
  end
  core.untracked(how.write)
  tracked[key] = node.tapes[1] and node or nil
end

---@return cuda.Tape
function tape.new()
  local made = { is_open = false, nodes = {}, mark = 0, spare = {} }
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

---A read-only view of an array as it is now, for the script.
---@param array any
---@param stays_tracked boolean
---@return any
function tape.lend(array, stays_tracked)
  local node = stays_tracked and node_of(array)
  local view = core.snapshot(array, node and id_of(node) or CONSTANT)
  return view or node and array:copy() or snapshot_or_copy(array, CONSTANT)
end

---The same, but tracked by this tape, and by any that tracks the array.
---@param own cuda.Tape
---@param array any
---@return any
function tape.stand_in(own, array)
  local edge = tape.edge_to(array)
  local copy <close> = not core.layout(array) and core.untracked(array.copy, array) or nil
  last_id = last_id - 1
  local stand_in = snapshot_or_copy(copy or array, last_id)
  local node = assert(track(stand_in, own.alone))
  node.id = node.key
  if edge then
    set_edge(node, edge, tape.identity)
  end
  return stand_in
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
  local nodes, alone = own.nodes, own.alone
  -- Removing its keys would not shrink the table, and a large heap makes collections rare.
  if open_count == 0 then
    tracked = core.tape_tables(own.spare)
  end
  for i = 1, open_count == 0 and 0 or #nodes do
    local node = nodes[i]
    if node.tapes == alone or not is_still_tracked(node) then
      tracked[node.id or CONSTANT] = nil
      tracked[node.key] = tracked[node.key] ~= node and tracked[node.key] or nil
    end
  end
  local keys = {}
  for i = 1, #nodes do
    keys[nodes[i].key] = true
  end
  core.close_tracked(own.mark, keys, kept)
end

local close, close_all = core.close, core.close_all

---Takes the last node off a tape that will not be gone through again.
---@param own cuda.Tape
function tape.pop(own)
  local nodes = own.nodes
  local node = nodes[#nodes]
  nodes[#nodes] = nil
  if node.tapes[2] then
    node.holders = (node.holders or #node.tapes) - 1
    if node.holders > 0 then
      return
    end
  end
  close_all(node)
  if node.write or node.joint or node.rows then
    close_all(node.write or node.joint or NO_TAPES)
    close(node.rows)
  end
end

return tape
