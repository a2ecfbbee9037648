-- Takes from typed code what does nothing, and joins steps that one can do.
local Code = require "cuda.compiler.code"

---@param step cuda.Step
---@return boolean
local function writes(step)
  return Code.KINDS[step.name] and Code.KINDS[step.name].writes
end

---@param steps cuda.Step[]
---@param keeps fun(step: cuda.Step, place: integer): any
---@return cuda.Step[]
local function filter(steps, keeps)
  local kept = {}
  for place, step in ipairs(steps) do
    kept[#kept + 1] = keeps(step, place) and step or nil
  end
  return kept
end

-- Failures go after all else, out of the way.
---@param steps cuda.Step[]
local function add_failures(steps)
  for place = 1, #steps do
    local step = steps[place]
    if step.failure then
      step.target = { name = "label" }
      table.move({ step.target, step.failure }, 1, 2, #steps + 1, steps)
    end
  end
end

---@param steps cuda.Step[]
---@return cuda.Step[]
local function drop_unreached(steps)
  local places, reached, due = {}, {}, { 1 }
  for place, step in ipairs(steps) do
    places[step] = place
  end
  while due[1] do
    local place = table.remove(due)
    while not reached[place] do
      local step = steps[place]
      reached[place], due[#due + 1] = true, places[step.target]
      place = Code.ENDS[step.name] and place or place + 1
    end
  end
  return filter(steps, function(_, place) return reached[place] end)
end

---@param steps cuda.Step[]
---@return cuda.Step[]
local function drop_unused(steps)
  local makers, needed, due = {}, {}, {}
  for _, step in ipairs(steps) do
    if step.result then
      makers[step.result] = makers[step.result] or {}
      table.insert(makers[step.result], step)
    end
    needed[step] = not step.result or step.target or writes(step)
    due[#due + 1] = needed[step] and step or nil
  end
  while due[1] do
    for _, slot in ipairs(table.remove(due)) do
      for _, maker in ipairs(makers[slot] or {}) do
        needed[maker], due[#due + 1] = true, not needed[maker] and maker or nil
      end
      makers[slot] = nil
    end
  end
  return filter(steps, function(step) return needed[step] end)
end

-- A jump goes straight to where its target would go on to, and is dropped if that is what follows.
---@param steps cuda.Step[]
---@return cuda.Step[]
local function shorten_jumps(steps)
  local onward, following, used = {}, {}, {}
  for place = #steps - 1, 1, -1 do
    local step, next = steps[place], steps[place + 1]
    if step.name == "label" then
      local further = next.name == "label" and next or next.name == "jump" and next.target
      onward[step] = further and (onward[further] or further) or step
    end
    following[step] = onward[next]
  end
  steps = filter(steps, function(step)
    step.target = step.target and onward[step.target]
    return step.name ~= "jump" or step.target ~= following[step]
  end)
  for _, step in ipairs(steps) do
    used[step.target or used] = true
  end
  return filter(steps, function(step) return step.name ~= "label" or used[step] end)
end

-- A boolean's own step can branch on it. A check may move up past steps that write nothing, if it
-- needs none of their results. An `assert` keeps its order among them, so that its message is the
-- one that Lua would give.
---@param steps cuda.Step[]
---@return cuda.Step[]
local function join_tests(steps)
  local made_at, barrier = {}, 0
  return filter(steps, function(step, place)
    local at = step.name == "test" and made_at[step[1]]
    local may_move = step.failure and not step.is_assert
    local joins = at and at > barrier and not steps[at].target and (may_move or at == place - 1)
    for _, slot in ipairs(joins and step.failure or {}) do
      joins = joins and (made_at[slot] or 0) < at
    end
    if joins then
      steps[at].target = step.target
    end
    if step.name == "label" or writes(step) or step.target and not may_move then
      barrier = place
    elseif step.result then
      made_at[step.result] = place
      barrier = step.name == "move" and place or barrier
    end
    return not joins
  end)
end

-- Where a value is made only to be moved, and nothing between looks at its destination, it is made
-- there.
---@param steps cuda.Step[]
---@return cuda.Step[]
local function join_moves(steps)
  local uses, made_at, seen_at, barrier = {}, {}, {}, 0
  for _, step in ipairs(steps) do
    for _, slot in ipairs(step) do
      uses[slot] = (uses[slot] or 0) + 1
    end
  end
  return filter(steps, function(step, place)
    local at = step.name == "move" and uses[step[1]] == 1 and not step[1].block and made_at[step[1]]
    if at and at > barrier and (seen_at[step.result] or 0) <= at then
      steps[at].result, seen_at[step.result] = step.result, place
      return false
    end
    for _, slot in ipairs(step) do
      seen_at[slot] = place
    end
    made_at[step.result or step], seen_at[step.result or step] = place, place
    barrier = (step.name == "label" or step.target) and place or barrier
    return true
  end)
end

---@param steps cuda.Step[]
---@return cuda.Step[]
return function(steps)
  add_failures(steps)
  steps = drop_unused(drop_unreached(steps))
  for _ = 1, 2 do
    steps = shorten_jumps(drop_unreached(steps))
  end
  return join_moves(join_tests(steps))
end
