-- Whether each loop of typed code is entered only at its head, which a goto can spoil.

local LAST_IN_BLOCK = { jump = true, stop = true, fail = true }

-- A block goes by its label. Gives the blocks that lead to each, and the jumps that go back.
---@param steps cuda.Step[]
---@param first table stands for the first block's label
---@return table<table, table[]> predecessors, { from: table, to: table }[] backward
local function edges_of(steps, first)
  local predecessors, backward, is_placed, block, falls = {}, {}, {}, first, true
  local function link(label)
    predecessors[label] = predecessors[label] or {}
    table.insert(predecessors[label], block)
  end
  for _, step in ipairs(steps) do
    if step.name == "label" then
      if falls then
        link(step)
      end
      block, is_placed[step] = step, true
    elseif step.target then
      link(step.target)
      backward[#backward + 1] = is_placed[step.target] and { from = block, to = step.target } or nil
    end
    falls = not LAST_IN_BLOCK[step.name]
  end
  return predecessors, backward
end

---@param steps cuda.Step[]
---@return boolean
return function(steps)
  local first = {}
  local predecessors, backward = edges_of(steps, first)
  for _, jump in ipairs(backward) do
    local seen, waiting = { [jump.to] = true }, { jump.from }
    for _, block in ipairs(waiting) do
      local earlier = not seen[block] and predecessors[block] or {}
      seen[block] = true
      table.move(earlier, 1, #earlier, #waiting + 1, waiting)
    end
    if seen[first] then
      return false
    end
  end
  return true
end
