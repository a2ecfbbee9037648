-- Whether each loop of typed code is entered only at its head, which a goto can spoil.

local LAST_IN_BLOCK = { jump = true, stop = true, fail = true }

-- A block goes by its label. Gives the blocks that lead to each, and those that jump back to it.
---@param steps cuda.Step[]
---@param first table stands for the first block's label
---@return table<table, table[]> predecessors, table<table, table[]> backward
local function edges_of(steps, first)
  local predecessors, backward, is_placed, block, falls = {}, {}, {}, first, true
  local function link(lists, label)
    lists[label] = lists[label] or {}
    table.insert(lists[label], block)
  end
  for _, step in ipairs(steps) do
    if step.name == "label" then
      if falls then
        link(predecessors, step)
      end
      block, is_placed[step] = step, true
    elseif step.target then
      link(predecessors, step.target)
      if is_placed[step.target] then
        link(backward, step.target)
      end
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
  for head, waiting in pairs(backward) do
    local seen = { [head] = true }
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
