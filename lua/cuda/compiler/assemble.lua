-- Packs typed code for the CPU's interpreter, in the layout of shared/parallel_for.h.
local Code = require "cuda.compiler.code"

---@param slot cuda.Slot
---@return string
local function constant_bytes(slot)
  local value = slot.constant
  return string.pack(slot.kind == "R" and "d" or "j", value == true and 1 or value or 0)
end

---@param loop cuda.Translation
---@return string bytes, integer constants, integer slots
return function(loop)
  local numbers, count, pieces, places, place = {}, 0, {}, {}, 0
  local function number(slot)
    if not numbers[slot] then
      numbers[slot], count = count, count + 1
    end
    return numbers[slot]
  end
  for _, list in ipairs { loop.indices, loop.words, loop.addresses } do
    for _, slot in ipairs(list) do
      number(slot)
    end
  end
  for _, step in ipairs(loop.steps) do
    places[step], place = place + 1, place + (step.name == "label" and 0 or 1)
    for _, slot in ipairs(step) do
      if slot.constant ~= nil and not numbers[slot] then
        pieces[#pieces + 1] = constant_bytes(slot)
        number(slot)
      end
    end
  end

  local constants = #pieces
  pieces[#pieces + 1] = ("\0"):rep(16) -- no step is at 0, which stands for nowhere
  for _, step in ipairs(loop.steps) do
    if step.name ~= "label" then
      local fields = {
        Code.KINDS[step.name].number, step.result and number(step.result) or 0,
        places[step.target] or 0,
      }
      for i = 1, 5 do
        fields[3 + i] = step[i] and number(step[i]) or 0
      end
      pieces[#pieces + 1] = string.pack("HHHHHHHH", table.unpack(fields))
    end
  end
  return table.concat(pieces), constants, count
end
