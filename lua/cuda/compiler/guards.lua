-- Using nil is refused before the launch, unless the launch's own numbers and booleans can steer
-- every call past it, as in `if weighted then x = x * w[i] end`. Then it fails only if reached.
local Code = require "cuda.compiler.code"

-- A guard leads there only if both its branches do.
---@param before table<cuda.Step, cuda.Step[]>
---@param goal cuda.Step
---@return table<cuda.Step, true>
local function leading_to(before, goal)
  local leads, has_branch, due = { [goal] = true }, {}, { goal }
  while due[1] do
    for _, step in ipairs(before[table.remove(due)]) do
      if not leads[step] and (has_branch[step] or not step.is_guard) then
        leads[step], due[#due + 1] = true, step
      end
      has_branch[step] = true
    end
  end
  return leads
end

---@param code cuda.Code
return function(code)
  local steps, before = code.steps, nil
  for place, step in ipairs(steps) do
    if step.instead then
      before = before or Code.predecessors(steps)
      code:spend(#steps // 16)
      steps[place] = leading_to(before, step)[steps[1]] and step or step.instead
    end
  end
end
