-- Whether each loop of typed code is entered only at its head, which a goto can spoil.
local Code = require "cuda.compiler.code"

---@param steps cuda.Step[]
---@return boolean
return function(steps)
  local before, is_passed = Code.predecessors(steps), {}
  for _, head in ipairs(steps) do
    local seen, waiting = { [head] = true }, {}
    for _, step in ipairs(before[head]) do
      waiting[#waiting + 1] = not is_passed[step] and step or nil -- it jumps back
    end
    for _, step in ipairs(waiting) do
      local earlier = not seen[step] and before[step] or {}
      seen[step] = true
      table.move(earlier, 1, #earlier, #waiting + 1, waiting)
    end
    if head ~= steps[1] and seen[steps[1]] then
      return false
    end
    is_passed[head] = true
  end
  return true
end
